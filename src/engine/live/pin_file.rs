//! The tree and the text of the pin file that a listing gives.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::inputs::catalog::{Catalog, FORMAT_VERSION, Fingerprint};
use crate::inputs::shown::Section;
use crate::launch::provenance::{self, Provenance};
use crate::mcp::Listing;
use crate::syntax::{Entry, Node, Value, write};
use crate::text::invisible::is_invisible;
use crate::text::words::Word;

pub const REDACTED: &str = "[redacted]";
const SCHEMAS: [&str; 2] = ["inputSchema", "outputSchema"];
/// Shorter ones would match ordinary words.
const SHORTEST_CREDENTIAL: usize = 8;

/// A pin file's top-level fields.
#[derive(Clone)]
pub struct PinFile {
    fields: BTreeMap<String, Node>,
}

impl PinFile {
    /// Starts from the `pinned` file, so that fields which this release does not know stay. A saved
    /// listing, unlike a live one, says nothing of what it leaves out.
    pub fn new(listed: &Catalog, is_live: bool, pinned: Option<&Catalog>) -> Self {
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
        if is_live || listed.root.get("instructions").is_some() {
            file.set(
                "instructions",
                listed
                    .root
                    .given("instructions")
                    .filter(|text| text.as_str().is_some())
                    .cloned(),
            );
        }
        if is_live || listed.root.get("prompts").is_some() {
            let prompts = listed.items_in(Section::Prompts);
            let prompts = object(prompts.map(|prompt| (&*prompt.name, prompt.value.clone())));
            file.set_unless_empty("prompts", Some(&prompts));
        }
        for section in Section::LIVE_ONLY.into_iter().filter(|_| is_live) {
            file.set_unless_empty(section.word(), listed.root.get(section.word()));
        }
        file
    }

    fn set_unless_empty(&mut self, key: &str, items: Option<&Node>) {
        let items = items.filter(|items| !items.entries().is_empty());
        self.set(key, items.cloned());
    }

    pub fn set_provenance(&mut self, source: &Provenance) {
        self.set(
            provenance::FIELD,
            without_blanks(&serde_json::json!(source)),
        );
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
        let tools = definitions.entries().iter();
        let tools = object(tools.map(|tool| (tool.name(), fingerprint(&tool.value))));
        self.set("tools", Some(tools));
        self.set("definitions", Some(definitions));
    }

    pub fn root(&self) -> Node {
        object(
            self.fields
                .iter()
                .map(|(key, value)| (key.as_str(), value.clone())),
        )
    }

    /// The pinned file's own text if that says the same, or else new text with a new `pinned_at`.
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

fn fingerprint(definition: &Node) -> Node {
    string(&Fingerprint::of(definition).to_string())
}

/// A tree of strings, without the members that are null or empty.
fn without_blanks(value: &Json) -> Option<Node> {
    match value {
        Json::String(text) => Some(string(text)),
        Json::Array(items) if !items.is_empty() => {
            Some(list(items.iter().filter_map(without_blanks)))
        }
        Json::Object(fields) => {
            Some(object(fields.iter().filter_map(|(key, value)| {
                Some((key.as_str(), without_blanks(value)?))
            })))
        }
        _ => None,
    }
}

/// A live listing as the text of a saved one, without the credentials that the server echoed. A
/// schema stays as it is, since ChainWeaver hashes what the server sends.
pub fn saved_form(listing: &Listing, credentials: &[String]) -> String {
    let credentials = longest_first(credentials);
    let lists = &listing.lists;
    let tools = lists.tools.iter();
    let tools = list(tools.map(|tool| redact_tool(tool, &credentials)));
    let redacted = |items: &[Node]| list(items.iter().map(|item| redact(item, &credentials)));
    let mut fields = vec![("tools", tools), ("prompts", redacted(&lists.prompts))];
    for (section, items, key) in [
        (Section::Skills, &lists.skills, "uri"),
        (
            Section::ResourceTemplates,
            &lists.resource_templates,
            "uriTemplate",
        ),
    ] {
        fields.push((section.word(), keyed(redacted(items).items(), key)));
    }
    if let Some(declared) = &listing.capabilities {
        let declared = without_idle_groups(&redact(declared, &credentials));
        fields.push((Section::Capabilities.word(), declared));
    }
    if let Some(text) = &listing.instructions {
        fields.push(("instructions", redact(text, &credentials)));
    }
    pretty(&object(fields))
}

/// The items by their `key`. Clients list all that share one, so the later ones are numbered.
fn keyed(items: &[Node], key: &str) -> Node {
    let distinct = BTreeMap::from_iter(items.iter().map(|item| (write::canonical(item), item)));
    let (mut named, mut uses) = (BTreeMap::new(), BTreeMap::new());
    for item in distinct
        .into_values()
        .filter(|item| item.as_map().is_some())
    {
        let own = item.get(key).and_then(Node::as_str).unwrap_or_default();
        let mut name = own.to_owned();
        while named.contains_key(&name) {
            let count = uses.entry(own).or_insert(1_usize);
            *count += 1;
            name = format!("{own} ({count})");
        }
        named.insert(name, item.clone());
    }
    object(named.iter().map(|(name, item)| (&**name, item.clone())))
}

/// SDKs differ on whether they write a capability that is absent, or a group with none in it.
fn without_idle_groups(capabilities: &Node) -> Node {
    let declared = capabilities.entries().iter().filter(|entry| {
        let is_group = matches!(entry.name(), "experimental" | "extensions");
        let is_empty = entry.value.as_map().is_some_and(<[_]>::is_empty);
        !(entry.value.is_null() || is_group && is_empty)
    });
    object(declared.map(|entry| (entry.name(), entry.value.clone())))
}

/// One item as [`saved_form`] has it.
pub fn without_credentials(section: Section, item: &Node, credentials: &[String]) -> Node {
    match section {
        Section::Tools => redact_tool(item, &longest_first(credentials)),
        _ => redact(item, &longest_first(credentials)),
    }
}

fn longest_first(credentials: &[String]) -> Vec<&str> {
    let mut credentials: Vec<&str> = long_enough(credentials).collect();
    credentials.sort_by_key(|credential| std::cmp::Reverse(credential.len()));
    credentials
}

fn redact_tool(tool: &Node, credentials: &[&str]) -> Node {
    let Some(fields) = tool.as_map() else {
        return tool.clone();
    };
    object(fields.iter().map(|field| match field.name() {
        name if SCHEMAS.contains(&name) => (name, field.value.clone()),
        name => (name, redact(&field.value, credentials)),
    }))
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
            text.replace(secret, REDACTED)
        })),
        Value::List(items) => list(items.iter().map(|item| redact(item, credentials))),
        Value::Map(entries) => object(
            entries
                .iter()
                .map(|entry| (entry.name(), redact(&entry.value, credentials))),
        ),
        _ => node.clone(),
    }
}

pub fn string(text: &str) -> Node {
    Node::detached(Value::Str(text.into()))
}

pub fn list(items: impl Iterator<Item = Node>) -> Node {
    Node::detached(Value::List(items.collect()))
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
    match &node.value {
        Value::Null | Value::Bool(_) => out.push_str(&write::canonical(node)),
        Value::Int(spelling) | Value::Float(spelling) => out.push_str(spelling),
        Value::Str(text) | Value::Date(text) => write::write_string(text, out, is_invisible),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                start_member(index, depth + 1, out);
                write_pretty(item, depth + 1, out);
            }
            if !items.is_empty() {
                new_line(depth, out);
            }
            out.push(']');
        }
        Value::Map(entries) => {
            out.push('{');
            for (index, entry) in write::sorted(entries).into_iter().enumerate() {
                start_member(index, depth + 1, out);
                write_pretty(&entry.key, depth, out);
                out.push_str(": ");
                write_pretty(&entry.value, depth + 1, out);
            }
            if !entries.is_empty() {
                new_line(depth, out);
            }
            out.push('}');
        }
    }
}

fn start_member(index: usize, depth: usize, out: &mut String) {
    if index > 0 {
        out.push(',');
    }
    new_line(depth, out);
}

fn new_line(depth: usize, out: &mut String) {
    out.push('\n');
    out.extend(std::iter::repeat_n("  ", depth));
}
