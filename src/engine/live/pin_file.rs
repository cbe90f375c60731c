//! The tree and the text of the pin file that a listing gives.

use std::collections::BTreeMap;

use crate::inputs::catalog::{Catalog, FORMAT_VERSION, Fingerprint};
use crate::mcp::{Client, Listing, Revision};
use crate::syntax::{Entry, Node, Value, write};
use crate::text::invisible::is_invisible;
use crate::text::words::Word;

const LISTED_WITH: &str = "listed_with";
const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];
/// Shorter ones would match ordinary words.
const SHORTEST_CREDENTIAL: usize = 8;

/// A pin file's top-level fields.
#[derive(Clone)]
pub struct PinFile {
    fields: BTreeMap<String, Node>,
}

impl PinFile {
    /// Starts from the `pinned` file, so that fields which this release does not know stay. Without
    /// a `client` the listing is a saved one, and says nothing of what it leaves out.
    pub fn new(listed: &Catalog, client: Option<Client>, pinned: Option<&Catalog>) -> Self {
        let kept = pinned
            .map(|pinned| pinned.root.entries())
            .unwrap_or_default();
        let mut file = Self {
            fields: kept
                .iter()
                .map(|entry| (entry.name().to_owned(), entry.value.clone()))
                .collect(),
        };
        let definitions = listed
            .tools
            .iter()
            .filter_map(|tool| Some((&*tool.name, tool.definition.clone()?.value)));
        file.set_definitions(object(definitions));
        if client.is_some() || listed.root.get("instructions").is_some() {
            file.set(
                "instructions",
                listed.instructions.as_ref().map(|text| string(text)),
            );
        }
        if client.is_some() || listed.root.get("prompts").is_some() {
            let prompts = object(
                listed
                    .prompts
                    .iter()
                    .map(|(name, prompt)| (&**name, prompt.clone())),
            );
            file.set(
                "prompts",
                Some(prompts).filter(|_| !listed.prompts.is_empty()),
            );
        }
        if let Some(Client {
            revision: Some(revision),
            elicitation,
        }) = client
        {
            let capabilities = object(elicitation.then(|| ("elicitation", object([]))));
            let ours = [
                ("client_capabilities", capabilities),
                ("protocol_version", string(revision.word())),
            ];
            let known = file
                .get(LISTED_WITH)
                .map(Node::entries)
                .unwrap_or_default()
                .iter();
            let all: BTreeMap<_, _> = known
                .map(|entry| (entry.name(), entry.value.clone()))
                .chain(ours)
                .collect();
            file.set(LISTED_WITH, Some(object(all)));
        }
        file
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.fields.get(key)
    }

    pub fn set(&mut self, key: &str, value: Option<Node>) {
        match value {
            Some(value) => self.fields.insert(key.to_owned(), value),
            None => self.fields.remove(key),
        };
    }

    /// Sets the fingerprints too, so that each is always that of the definition shown.
    pub fn set_definitions(&mut self, definitions: Node) {
        let fingerprint = |tool: &Entry| string(&Fingerprint::of(&tool.value).to_string());
        self.set(
            "tools",
            Some(object(
                definitions
                    .entries()
                    .iter()
                    .map(|tool| (tool.name(), fingerprint(tool))),
            )),
        );
        self.set("definitions", Some(definitions));
    }

    fn root(&self) -> Node {
        object(
            self.fields
                .iter()
                .map(|(key, value)| (key.as_str(), value.clone())),
        )
    }

    /// The pinned file's own text if that says the same; otherwise new text, with a new `pinned_at`.
    pub fn text(mut self, server: &str, pinned: Option<&Catalog>) -> String {
        if let Some(pinned) = pinned.filter(|pinned| pinned.root.same(&self.root())) {
            return pinned.source.text.clone();
        }
        let now = jiff::Timestamp::now()
            .strftime("%Y-%m-%dT%H:%M:%S+00:00")
            .to_string();
        self.set("pinned_at", Some(string(&now)));
        self.set("server", Some(string(server)));
        self.set(
            "format_version",
            Some(Node::detached(Value::Int(
                FORMAT_VERSION.to_string().into(),
            ))),
        );
        let text = pretty(&self.root());
        // A checkout with CRLF should not show every line as changed.
        if pinned.is_some_and(|pinned| pinned.source.text.contains("\r\n")) {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }
}

/// How the pinned definitions were listed, if the file says.
pub fn recorded_client(pinned: &Catalog) -> Option<Client> {
    let record = pinned.root.given(LISTED_WITH)?;
    Some(Client {
        revision: record
            .get("protocol_version")
            .and_then(Node::as_str)
            .and_then(Revision::from_word),
        elicitation: record
            .get("client_capabilities")
            .and_then(|all| all.given("elicitation"))
            .is_some(),
    })
}

/// A live listing as the text of a saved one, without the credentials that the server echoed. A
/// schema stays as it is, since ChainWeaver hashes what the server sends.
pub fn saved_form(listing: &Listing, credentials: &[String]) -> String {
    let mut credentials: Vec<&str> = long_enough(credentials).collect();
    credentials.sort_by_key(|credential| std::cmp::Reverse(credential.len()));
    let tool = |tool: &Node| match tool.as_map() {
        Some(fields) => object(fields.iter().map(|field| {
            let is_schema = SCHEMAS.contains(&field.name());
            (
                field.name(),
                if is_schema {
                    field.value.clone()
                } else {
                    redact(&field.value, &credentials)
                },
            )
        })),
        None => tool.clone(),
    };
    let lists = [
        (
            "tools",
            Node::detached(Value::List(listing.tools.iter().map(tool).collect())),
        ),
        (
            "prompts",
            redact(
                &Node::detached(Value::List(listing.prompts.as_slice().into())),
                &credentials,
            ),
        ),
    ];
    let instructions = listing
        .instructions
        .as_ref()
        .map(|text| ("instructions", redact(text, &credentials)));
    pretty(&object(lists.into_iter().chain(instructions)))
}

fn long_enough(credentials: &[String]) -> impl Iterator<Item = &str> {
    credentials
        .iter()
        .map(String::as_str)
        .filter(|credential| credential.len() >= SHORTEST_CREDENTIAL)
}

pub fn holds_credential(text: &str, credentials: &[String]) -> bool {
    long_enough(credentials)
        .any(|credential| text.contains(pretty(&string(credential)).trim_end().trim_matches('"')))
}

fn redact(node: &Node, credentials: &[&str]) -> Node {
    match &node.value {
        _ if credentials.is_empty() => node.clone(),
        Value::Str(text) => string(&credentials.iter().fold(text.to_string(), |text, secret| {
            text.replace(secret, "[redacted]")
        })),
        Value::List(items) => Node::detached(Value::List(
            items.iter().map(|item| redact(item, credentials)).collect(),
        )),
        Value::Map(entries) => object(
            entries
                .iter()
                .map(|entry| (entry.name(), redact(&entry.value, credentials))),
        ),
        _ => node.clone(),
    }
}

fn string(text: &str) -> Node {
    Node::detached(Value::Str(text.into()))
}

pub fn object<'k>(pairs: impl IntoIterator<Item = (&'k str, Node)>) -> Node {
    Node::detached(Value::Map(
        pairs
            .into_iter()
            .map(|(key, value)| Entry {
                key: string(key),
                value,
            })
            .collect(),
    ))
}

/// Keys are sorted, numbers keep their spelling, and what a reviewer could not see is escaped.
fn pretty(node: &Node) -> String {
    let mut out = String::new();
    write_pretty(node, 0, &mut out);
    out + "\n"
}

fn write_pretty(node: &Node, depth: usize, out: &mut String) {
    let new_line = |depth, out: &mut String| {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth));
    };
    let (members, [open, close]): (Vec<(Option<&Node>, &Node)>, _) = match &node.value {
        Value::Null | Value::Bool(_) => return out.push_str(&write::canonical(node)),
        Value::Int(spelling) | Value::Float(spelling) => return out.push_str(spelling),
        Value::Str(text) | Value::Date(text) => {
            return write::write_string(text, out, is_invisible);
        }
        Value::List(items) => (items.iter().map(|item| (None, item)).collect(), ['[', ']']),
        Value::Map(entries) => (
            write::sorted(entries)
                .into_iter()
                .map(|entry| (Some(&entry.key), &entry.value))
                .collect(),
            ['{', '}'],
        ),
    };
    out.push(open);
    for (index, (key, value)) in members.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        new_line(depth + 1, out);
        if let Some(key) = key {
            write_pretty(key, depth, out);
            out.push_str(": ");
        }
        write_pretty(value, depth + 1, out);
    }
    if !members.is_empty() {
        new_line(depth, out);
    }
    out.push(close);
}
