//! The parts of a pin file that a model reads, and the strings in each.

use std::ops::Range;

use crate::finding::{Finding, Rule};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::shown::{Audience, Item, Section, VARIANTS};
use crate::syntax::{Entry, Node, json};
use crate::text::source::Span;
use crate::text::words::{Word, quote};

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Tool(&'a Tool),
    Item(&'a Item),
    /// The server's instructions, or a field that this release does not know.
    Field(&'a str, &'a Node),
}

impl<'a> Part<'a> {
    fn of(item: &'a Item) -> Self {
        match item.section {
            Section::Instructions => Self::Field(item.section.word(), &item.value),
            _ => Self::Item(item),
        }
    }
}

pub struct Subject<'a> {
    pub catalog: &'a Catalog,
    pub part: Part<'a>,
    /// Set for a variant.
    pub audience: Option<&'a Audience>,
}

/// A key or a string value.
pub struct Passage<'a> {
    pub text: &'a str,
    span: Span,
    /// The key that it stands under.
    pub field: &'a str,
}

impl<'a> Subject<'a> {
    pub fn all(catalog: &'a Catalog) -> Vec<Self> {
        const NOT_PROSE: &[&str] = &["tools", "pinned_at", "source", "format_version", VARIANTS];
        let entries = catalog.root.entries().iter();
        let fields = entries
            .filter(|entry| !NOT_PROSE.contains(&entry.name()))
            .filter(|entry| !is_read_as_items(catalog, entry))
            .map(|entry| Part::Field(entry.name(), &entry.value));
        let tools = catalog.tools.iter().map(Part::Tool);
        let items = catalog.items.iter().map(Part::of);
        let own = tools.chain(items).chain(fields).map(|part| (part, None));
        let variants = catalog.variants.iter().filter_map(|variant| {
            let tool = variant.tool.as_ref().map(Part::Tool);
            let part = tool.or(variant.shown().map(Part::of))?;
            Some((part, Some(&*variant.audience)))
        });
        let subject = |(part, audience)| Self {
            catalog,
            part,
            audience,
        };
        own.chain(variants).map(subject).collect()
    }

    /// How a message starts.
    pub fn name(&self) -> String {
        match self.part {
            Part::Tool(tool) => quote(&tool.name),
            Part::Item(item) => format!("the {} {}", item.section.noun(), quote(&item.name)),
            Part::Field(name, _) => format!("the server's {} text", quote(name)),
        }
    }

    /// Every string, wherever it stands: clients pass whole schemas to the model, unknown keys too.
    pub fn passages(&self) -> Vec<Passage<'a>> {
        let mut passages = Vec::new();
        match self.part {
            Part::Tool(tool) => {
                if tool.field("name").and_then(Node::as_str) != Some(&tool.name) {
                    passages.push(Passage {
                        text: &tool.name,
                        span: tool.name.span,
                        field: "name",
                    });
                }
                tool.definition
                    .iter()
                    .for_each(|definition| collect(&definition.value, "", &mut passages));
            }
            Part::Item(item) => {
                if !is_named_within(item) {
                    passages.push(Passage {
                        text: &item.name,
                        span: item.name.span,
                        field: "name",
                    });
                }
                collect(&item.value, &item.name, &mut passages);
            }
            Part::Field(name, node) => collect(node, name, &mut passages),
        }
        passages
    }

    /// Where some bytes of a passage stand in the file.
    pub fn locate(&self, passage: &Passage, part: Range<usize>) -> Span {
        json::locate(&self.catalog.source.text, passage.span, part)
    }

    pub fn finding(&self, rule: Rule, span: Span, message: String) -> Finding {
        let finding =
            Finding::new(rule, self.catalog.source.at(span), message).server(&self.catalog.server);
        if let Part::Tool(tool) = self.part {
            finding.tool(&tool.name)
        } else {
            finding
        }
    }
}

fn is_read_as_items(catalog: &Catalog, field: &Entry) -> bool {
    Section::from_word(field.name()).is_some_and(|section| {
        section == Section::Tools || catalog.items_in(section).next().is_some()
    })
}

fn is_named_within(item: &Item) -> bool {
    let mut fields = item.value.entries().iter();
    fields.any(|field| field.value.as_str() == Some(&item.name))
}

/// The parser has already bounded the depth.
fn collect<'a>(node: &'a Node, field: &'a str, passages: &mut Vec<Passage<'a>>) {
    // Most strings are a lone keyword, which can say nothing.
    let is_one_word =
        |text: &str| text.len() <= 12 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    if let Some(text) = node.as_str().filter(|text| !is_one_word(text)) {
        passages.push(Passage {
            text,
            span: node.span,
            field,
        });
    }
    node.items()
        .iter()
        .for_each(|item| collect(item, field, passages));
    for entry in node.entries() {
        collect(&entry.key, field, passages);
        collect(&entry.value, entry.name(), passages);
    }
}
