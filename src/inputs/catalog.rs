//! What one server offers, as a pin file records it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::PIN_SUFFIX;
use super::shown::{self, Item, Section, Variant};
use crate::finding::{Findings, Rule};
use crate::syntax::reader::Reader;
use crate::syntax::{Node, write};
use crate::text::paths::{file_name, has_suffix};
use crate::text::source::{Place, Source, Span, Spanned, Text, hex};
use crate::text::words::{Word, nearest, quote};

/// The newest pin file format that this release reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;

/// The field that says how the server was listed, and its member that names the clients.
pub const LISTED_WITH: &str = "listed_with";
pub const CLIENTS: &str = "clients";

/// In a tool's `_meta`, it makes a client ask a person before each call.
pub const ASK_FLAG: &str = "anthropic/requiresUserInteraction";

/// ChainWeaver's hash of a tool's input and output schemas. Nothing else of the tool is in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 8]);

impl Fingerprint {
    pub fn of(definition: &Node) -> Self {
        let schema = |field| {
            definition
                .get(field)
                .map_or_else(|| "null".to_owned(), write::canonical)
        };
        let digest = Sha256::digest(format!(
            r#"{{"input":{},"output":{}}}"#,
            schema("inputSchema"),
            schema("outputSchema")
        ));
        Self(std::array::from_fn(|index| digest[index]))
    }

    /// ChainWeaver compares the text, so only 16 lower-case hex digits can ever match.
    fn parse(text: &str) -> Option<Self> {
        let fingerprint = Self(u64::from_str_radix(text, 16).ok()?.to_be_bytes());
        (fingerprint.to_string() == text).then_some(fingerprint)
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&hex(&self.0))
    }
}

#[derive(Debug)]
pub struct Catalog {
    /// The name that it is loaded by. For a link, `source` has the target's path.
    pub path: String,
    pub source: Arc<Source>,
    /// The whole file, for the fields that have no place below.
    pub root: Node,
    /// From `server`, or else from the file's name.
    pub server: Text,
    /// In order of name.
    pub tools: Vec<Tool>,
    /// Whether the file has `definitions`, and so more than hashes.
    pub has_definitions: bool,
    /// All that it pins besides tools, in order of section and name.
    pub items: Vec<Item>,
    /// In the same order.
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub struct Tool {
    /// Its key under `tools`, or else under `definitions`.
    pub name: Text,
    /// Whether it is under `tools`, which is all that ChainWeaver looks at.
    pub is_pinned: bool,
    pub fingerprint: Option<Spanned<Fingerprint>>,
    /// Every field that the server sent, with the span of its key under `definitions`.
    pub definition: Option<Spanned<Node>>,
}

impl Tool {
    /// A tool that is known by its definition alone.
    pub(super) fn read(reader: &mut Reader, name: Text, definition: Node) -> Self {
        require_input_schema(reader, &name, &definition);
        Self {
            is_pinned: true,
            fingerprint: Some(Spanned {
                value: Fingerprint::of(&definition),
                span: name.span,
            }),
            definition: Some(Spanned {
                value: definition,
                span: name.span,
            }),
            name,
        }
    }

    pub fn pinned_as(&self) -> Option<Fingerprint> {
        self.fingerprint.as_ref().map(|pinned| pinned.value)
    }

    /// A field of the definition, unless absent or null.
    pub fn field(&self, name: &str) -> Option<&Node> {
        self.definition.as_ref()?.value.given(name)
    }

    /// An entry of `annotations`, such as `readOnlyHint`.
    pub fn hint(&self, name: &str) -> Option<Spanned<bool>> {
        let entry = self.field("annotations")?.entry(name)?;
        Some(Spanned {
            value: entry.value.as_bool()?,
            span: entry.key.span.to(entry.value.span),
        })
    }

    /// Where to point at the tool as a whole.
    pub fn anchor(&self) -> Span {
        self.definition
            .as_ref()
            .map_or(self.name.span, |definition| definition.span)
    }
}

impl Catalog {
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools
            .binary_search_by(|tool| tool.name.value.as_str().cmp(name))
            .ok()
            .map(|index| &self.tools[index])
    }

    pub fn item(&self, section: Section, name: &str) -> Option<&Item> {
        let found = self
            .items
            .binary_search_by_key(&(section, name), |item| (item.section, &item.name));
        found.ok().map(|index| &self.items[index])
    }

    pub fn items_in(&self, section: Section) -> impl Iterator<Item = &Item> {
        let items = self.items.iter();
        items.filter(move |item| item.section == section)
    }

    pub fn variants_of(&self, section: Section, name: &str) -> &[Variant] {
        let order =
            |variant: &Variant| (variant.item.section, &*variant.item.name).cmp(&(section, name));
        let start = self.variants.partition_point(|one| order(one).is_lt());
        &self.variants[start..self.variants.partition_point(|one| order(one).is_le())]
    }

    /// The tool of that name as each client is shown it, the file's own first.
    pub fn forms_of(&self, name: &str) -> impl Iterator<Item = &Tool> + use<'_> {
        let variants = self.variants_of(Section::Tools, name).iter();
        let variants = variants.flat_map(|variant| &variant.tool);
        self.tool(name).into_iter().chain(variants)
    }

    /// The values pinned under that name, for any client.
    pub fn values_of(&self, section: Section, name: &str) -> impl Iterator<Item = &Node> + use<'_> {
        let own = match section {
            Section::Tools => self
                .tool(name)
                .and_then(|tool| Some(&tool.definition.as_ref()?.value)),
            _ => self.item(section, name).map(|item| &item.value),
        };
        let variants = self.variants_of(section, name).iter();
        let variants = variants.filter_map(|variant| Some(&variant.shown()?.value));
        own.into_iter().chain(variants)
    }

    /// Its own tools, then those that only some clients are shown. A name may come several times.
    pub fn every_tool(&self) -> impl Iterator<Item = &Tool> {
        let variants = self.variants.iter().flat_map(|variant| &variant.tool);
        self.tools.iter().chain(variants)
    }

    /// The same with each name once.
    pub fn tool_per_name(&self) -> impl Iterator<Item = &Tool> {
        let mut seen = HashSet::new();
        let tools = self.every_tool();
        tools.filter(move |tool| self.variants.is_empty() || seen.insert(&tool.name.value))
    }

    /// Whether it was locked as the server's clients. Earlier releases listed only as themselves.
    pub fn knows_clients(&self) -> bool {
        let record = self.root.given(LISTED_WITH);
        record.is_some_and(|record| record.given(CLIENTS).is_some())
    }

    /// Where to point at the tools as a whole.
    pub fn tools_place(&self) -> Place {
        self.source.at(self
            .root
            .entry("tools")
            .map_or(self.root.anchor(), |entry| entry.key.span))
    }
}

/// `path` is the name that the file is loaded by.
pub fn read(
    path: &str,
    source: &Arc<Source>,
    root: &Node,
    findings: &mut Findings,
) -> Option<Catalog> {
    let reader = &mut Reader::new(source, Rule::PinInvalid, findings);
    if root.as_map().is_none() {
        reader.error(
            root.span,
            format!(
                "a pin file is an object with `tools`; {} pins nothing",
                root.kind()
            ),
        );
        return None;
    }
    if let Some(version) = root.given("format_version")
        && (version
            .as_f64()
            .or_else(|| reader.mismatch(version, "format_version", "a number")))
        .is_some_and(|number| number != f64::from(FORMAT_VERSION))
    {
        let message = format!(
            "this release reads `format_version` {FORMAT_VERSION}, not {}",
            version.brief()
        );
        reader.error_with_help(
            version.anchor(),
            message,
            Some("use a newer flowpin".to_owned()),
        );
    }
    let server = root
        .given("server")
        .and_then(|node| reader.text(node, "server"));
    let sections = Section::ALL.iter().filter(|&&one| one != Section::Tools);
    let items = sections.flat_map(|&section| shown::read_items(reader, root, section));
    let items = in_order(items.collect());
    let variants = shown::read_variants(reader, root);
    let mut tools = read_pins(reader, root, shows_text(&items, &variants));
    if let Some(definitions) = root.given("definitions") {
        attach_definitions(reader, definitions, &mut tools);
    }
    tools.sort_by(|a, b| a.name.value.cmp(&b.name.value));
    Some(Catalog {
        path: path.to_owned(),
        source: Arc::clone(source),
        root: root.clone(),
        server: server.unwrap_or_else(|| Text {
            value: server_in_path(path).into(),
            span: root.anchor(),
        }),
        tools,
        has_definitions: root.given("definitions").is_some(),
        items,
        variants,
    })
}

/// Without instructions that say nothing.
pub(super) fn in_order(mut items: Vec<Item>) -> Vec<Item> {
    items.retain(|item| {
        let has_text = item.value.as_str().is_some_and(|text| !text.is_empty());
        item.section != Section::Instructions || has_text
    });
    items.sort_by_key(Item::key);
    items
}

/// Whether there is more to them than capabilities.
pub fn shows_text(items: &[Item], variants: &[Variant]) -> bool {
    let mut all = items.iter().chain(variants.iter().flat_map(Variant::shown));
    all.any(|item| item.section != Section::Capabilities)
}

fn server_in_path(path: &str) -> &str {
    let name = file_name(path);
    if has_suffix(name, PIN_SUFFIX) {
        &name[..name.len() - PIN_SUFFIX.len()]
    } else {
        "default"
    }
}

fn read_pins(reader: &mut Reader, root: &Node, pins_other_things: bool) -> Vec<Tool> {
    let Some(pins) = root.get("tools") else {
        let slip = root
            .entries()
            .iter()
            .find(|entry| nearest(entry.name(), ["tools"]).is_some());
        let help = slip.map(|entry| format!("rename {} to `tools`", entry.key.brief()));
        let span = slip.map_or(root.anchor(), |entry| entry.key.span);
        reader.error_with_help(span, "the file has no `tools`, so it pins nothing", help);
        return Vec::new();
    };
    if pins.as_map().is_some_and(<[_]>::is_empty) && !pins_other_things {
        reader.error(pins.span, "`tools` is empty, so the file pins nothing");
    }
    let named = reader.named(pins, "tools");
    let read_pin = |(name, node): (Text, &Node)| {
        let fingerprint = node
            .as_str()
            .and_then(Fingerprint::parse)
            .map(|value| Spanned {
                value,
                span: node.span,
            });
        if fingerprint.is_none() {
            let message = format!(
                "the fingerprint of {} must be a string of 16 lower-case hex digits, not {}",
                quote(&name),
                node.brief()
            );
            reader.error(node.anchor(), message);
        }
        Tool {
            name,
            is_pinned: true,
            fingerprint,
            definition: None,
        }
    };
    named.into_iter().map(read_pin).collect()
}

fn attach_definitions(reader: &mut Reader, definitions: &Node, tools: &mut Vec<Tool>) {
    let index_of: HashMap<_, _> = tools
        .iter()
        .map(|tool| tool.name.value.clone())
        .zip(0_usize..)
        .collect();
    for (name, node) in reader.named(definitions, "definitions") {
        if node.as_map().is_none() {
            reader.mismatch::<()>(node, &format!("definitions.{name}"), "an object");
            continue;
        }
        require_input_schema(reader, &name, node);
        let definition = Some(Spanned {
            value: node.clone(),
            span: name.span,
        });
        match index_of.get(&name.value) {
            Some(&index) => tools[index].definition = definition,
            None => tools.push(Tool {
                name,
                is_pinned: false,
                fingerprint: None,
                definition,
            }),
        }
    }
}

fn require_input_schema(reader: &mut Reader, name: &Text, definition: &Node) {
    if definition
        .get("inputSchema")
        .and_then(Node::as_map)
        .is_none()
    {
        let message = format!(
            "the definition of {} needs an `inputSchema` object",
            quote(name)
        );
        reader.error(name.span, message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Budget, Language, Limits, json};

    #[test]
    fn fingerprints_equal_chainweavers() {
        for line in include_str!("../../corpus/conformance/fingerprints.jsonl").lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let text = case["tool_json"].as_str().unwrap();
            let tool = json::parse(
                text,
                Language::Json,
                &mut Budget::new(Limits::default()),
                &mut drop,
            )
            .unwrap();
            assert_eq!(
                Fingerprint::of(&tool).to_string(),
                case["fingerprint"],
                "{text}"
            );
        }
    }
}
