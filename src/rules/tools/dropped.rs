//! `tool-schema-invalid`, for schemas that are valid JSON Schema but make clients drop the tool.

use std::collections::HashSet;

use super::subject::Subject;
use crate::finding::{Finding, Rule};
use crate::inputs::catalog::{LISTED_WITH, Tool};
use crate::inputs::shown::Era;
use crate::schema::keywords::{Holds, holds};
use crate::syntax::{Entry, Node};
use crate::text::source::Span;

const HEADER: &str = "x-mcp-header";
/// From this revision on, an output need not be an object.
const FREE_OUTPUT_SINCE: &str = "2026-07-28";

pub fn check(subject: &Subject, tool: &Tool, found: &mut Vec<Finding>) {
    let Some(definition) = tool.definition.as_ref().map(|definition| &definition.value) else {
        return;
    };
    for schema in definition
        .entries()
        .iter()
        .filter(|entry| entry.value.as_map().is_some())
    {
        let faults = match schema.name() {
            "inputSchema" => [root_fault(schema), header_fault(&schema.value)],
            "outputSchema" if needs_object_output(subject) => [root_fault(schema), None],
            _ => continue,
        };
        for Fault { span, text } in faults.into_iter().flatten() {
            let message = format!("the `{}` of {} {text}", schema.name(), subject.name());
            let finding = subject.finding(Rule::ToolSchemaInvalid, span, message);
            found.push(finding.help(Rule::ToolSchemaInvalid.info().fix));
        }
    }
}

struct Fault {
    span: Span,
    text: String,
}

fn needs_object_output(subject: &Subject) -> bool {
    if let Some(audience) = subject.audience {
        return audience.iter().all(|viewer| viewer.era == Era::Handshake);
    }
    let listed_with = subject.catalog.root.get(LISTED_WITH);
    let revision = listed_with.and_then(|record| record.get("protocol_version")?.as_str());
    revision.is_none_or(|revision| revision < FREE_OUTPUT_SINCE)
}

fn root_fault(schema: &Entry) -> Option<Fault> {
    let stated = schema.value.get("type");
    (stated.and_then(Node::as_str) != Some("object")).then(|| Fault {
        span: stated.map_or(schema.key.span, Node::anchor),
        text: "lacks `\"type\": \"object\"` at its root, so clients drop the tool or refuse the \
               whole list"
            .to_owned(),
    })
}

pub fn has_invalid_header(definition: &Node) -> bool {
    definition
        .get("inputSchema")
        .and_then(header_fault)
        .is_some()
}

fn header_fault(root: &Node) -> Option<Fault> {
    Headers::default().first_fault(root, Position::Root)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Root,
    /// Reached from the root through `properties` alone.
    Parameter,
    Elsewhere,
}

/// The names met so far, in lower case.
#[derive(Default)]
struct Headers(HashSet<String>);

impl Headers {
    fn first_fault(&mut self, schema: &Node, position: Position) -> Option<Fault> {
        if let Some(header) = schema.get(HEADER)
            && let Some(objection) = self.objection(header, schema, position)
        {
            return Some(Fault {
                span: header.anchor(),
                text: format!("has an `{HEADER}` that {objection}, so HTTP clients drop the tool"),
            });
        }
        schema.entries().iter().find_map(|keyword| {
            let inner = if keyword.name() == "properties" && position != Position::Elsewhere {
                Position::Parameter
            } else {
                Position::Elsewhere
            };
            subschemas(keyword)
                .into_iter()
                .find_map(|schema| self.first_fault(schema, inner))
        })
    }

    fn objection(&mut self, header: &Node, schema: &Node, at: Position) -> Option<&'static str> {
        let Some(name) = header.as_str().filter(|name| is_token(name)) else {
            return Some("is not a valid header name");
        };
        let kind = schema.get("type").and_then(Node::as_str);
        if at != Position::Parameter {
            Some("is not on a parameter reached through `properties` alone")
        } else if !matches!(kind, Some("string" | "integer" | "boolean")) {
            Some("is not on a string, an integer or a boolean")
        } else if !self.0.insert(name.to_ascii_lowercase()) {
            Some("repeats another")
        } else {
            None
        }
    }
}

fn subschemas(keyword: &Entry) -> Vec<&Node> {
    let value = &keyword.value;
    match holds(keyword.name()) {
        Holds::Schema => vec![value],
        Holds::Schemas => value.items().iter().collect(),
        Holds::NamedSchemas => value.entries().iter().map(|named| &named.value).collect(),
        _ => Vec::new(),
    }
}

/// As RFC 9110 defines it.
fn is_token(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}
