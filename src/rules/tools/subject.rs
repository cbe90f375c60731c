//! The parts of a pin file that a model reads, and the strings in each.

use std::ops::Range;

use crate::finding::{Finding, Rule};
use crate::inputs::catalog::{Catalog, Tool};
use crate::syntax::{Node, json};
use crate::text::source::Span;
use crate::text::words::quote;

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Tool(&'a Tool),
    Prompt(&'a str, &'a Node),
    /// The server's instructions, or a field that this release does not know.
    Field(&'a str, &'a Node),
}

pub struct Subject<'a> {
    pub catalog: &'a Catalog,
    pub part: Part<'a>,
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
        const NOT_PROSE: &[&str] = &[
            "tools",
            "definitions",
            "prompts",
            "pinned_at",
            "source",
            "format_version",
        ];
        let tools = catalog.tools.iter().map(Part::Tool);
        let prompts = catalog
            .prompts
            .iter()
            .map(|(name, prompt)| Part::Prompt(name, prompt));
        let fields = catalog
            .root
            .entries()
            .iter()
            .filter(|entry| !NOT_PROSE.contains(&entry.name()));
        let fields = fields.map(|entry| Part::Field(entry.name(), &entry.value));
        tools
            .chain(prompts)
            .chain(fields)
            .map(|part| Self { catalog, part })
            .collect()
    }

    /// How a message starts.
    pub fn name(&self) -> String {
        match self.part {
            Part::Tool(tool) => quote(&tool.name),
            Part::Prompt(name, _) => format!("the prompt {}", quote(name)),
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
            Part::Prompt(name, node) | Part::Field(name, node) => {
                collect(node, name, &mut passages)
            }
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
