//! `description-length`, `tool-schema-limit` and `tool-schema-invalid`.

use std::collections::HashSet;

use super::subject::Subject;
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::Tool;
use crate::policy::AllLimits;
use crate::schema::keywords::{self, Holds};
use crate::schema::metaschema;
use crate::syntax::{Entry, Node, Value};
use crate::text::source::Span;
use crate::text::words::quote;

pub fn check(subject: &Subject, tool: &Tool, limits: &AllLimits, found: &mut Vec<Finding>) {
    let Some(definition) = tool.definition.as_ref().map(|definition| &definition.value) else {
        return;
    };
    if let Some(description) = definition.entry("description") {
        let length = description
            .value
            .as_str()
            .map_or(0, |text| text.chars().count());
        let most = limits.max_description_length;
        if length > most {
            let message = format!(
                "the description of {} has {length} characters; `max_description_length` is {most}",
                subject.name()
            );
            let finding = subject.finding(Rule::DescriptionLength, description.key.span, message);
            found.push(
                finding
                    .identity("description")
                    .help(Rule::DescriptionLength.info().fix),
            );
        }
    }
    let schemas = ["inputSchema", "outputSchema"]
        .into_iter()
        .filter_map(|field| definition.entry(field));
    for schema in schemas.filter(|schema| !schema.value.is_null()) {
        let mut survey = Survey::default();
        survey.visit(&schema.value, 0, schema.key.span);
        check_limits(subject, schema, &survey, limits, found);
        check_validity(subject, schema, &survey, found);
    }
}

/// The greatest of some measure, and where it is reached.
#[derive(Clone, Copy, Default)]
struct Peak(usize, Span);

impl Peak {
    fn raise(&mut self, value: usize, span: Span) {
        if value > self.0 {
            *self = Self(value, span);
        }
    }
}

#[derive(Default)]
struct Survey<'a> {
    properties: Peak,
    required: Peak,
    depth: Peak,
    references: Vec<&'a Node>,
    ids: HashSet<&'a str>,
}

impl<'a> Survey<'a> {
    /// `depth` counts the properties and items that lead to `schema`, whose key is at `key`.
    fn visit(&mut self, schema: &'a Node, depth: usize, key: Span) {
        self.depth.raise(depth, key);
        schema
            .items()
            .iter()
            .for_each(|item| self.visit(item, depth, key));
        for entry in schema.entries() {
            let (keyword, value) = (entry.name(), &entry.value);
            match keyword {
                "properties" => self.properties.raise(value.entries().len(), entry.key.span),
                "required" => self.required.raise(value.items().len(), entry.key.span),
                "$ref" | "$dynamicRef" | "$recursiveRef" => self.references.push(value),
                "$id" => self
                    .ids
                    .extend(value.as_str().map(|id| id.trim_end_matches('#'))),
                "default" | "const" | "enum" | "examples" | "example" => continue,
                _ => {}
            }
            let inner_depth = match keyword {
                "properties" | "patternProperties" | "items" | "prefixItems" => depth + 1,
                "additionalProperties" if value.as_map().is_some() => depth + 1,
                "$defs" | "definitions" => 0,
                _ => depth,
            };
            if keywords::holds(keyword) == Holds::NamedSchemas {
                value
                    .entries()
                    .iter()
                    .for_each(|named| self.visit(&named.value, inner_depth, named.key.span));
            } else {
                // Unknown keywords too, since a local `$ref` can make a schema of what they hold.
                self.visit(value, inner_depth, entry.key.span);
            }
        }
    }
}

/// The length of a value as compact JSON, with each character of a string counted once.
fn length(node: &Node) -> usize {
    match &node.value {
        Value::Null | Value::Bool(true) => 4,
        Value::Bool(false) => 5,
        Value::Int(text) | Value::Float(text) => text.len(),
        Value::Str(text) | Value::Date(text) => text.chars().count() + 2,
        Value::List(items) => 1 + items.len().max(1) + items.iter().map(length).sum::<usize>(),
        Value::Map(entries) => {
            let pairs = entries
                .iter()
                .map(|entry| length(&entry.key) + 1 + length(&entry.value));
            1 + entries.len().max(1) + pairs.sum::<usize>()
        }
    }
}

fn check_limits(
    subject: &Subject,
    schema: &Entry,
    survey: &Survey,
    limits: &AllLimits,
    found: &mut Vec<Finding>,
) {
    use Severity::{Error, Warning};
    let size = Peak(length(&schema.value), schema.key.span);
    let measures = [
        (
            size,
            "characters",
            "max_schema_chars",
            limits.max_schema_chars,
            Error,
        ),
        (
            survey.properties,
            "properties in one object",
            "max_schema_properties",
            limits.max_schema_properties,
            Error,
        ),
        (
            survey.required,
            "required properties",
            "max_schema_required",
            limits.max_schema_required,
            Error,
        ),
        (
            survey.depth,
            "levels of nesting",
            "max_schema_depth",
            limits.max_schema_depth,
            Warning,
        ),
    ];
    for (Peak(value, span), unit, limit, most, severity) in measures {
        if value > most {
            let message = format!(
                "the `{}` of {} has {value} {unit}; `{limit}` is {most}",
                schema.name(),
                subject.name()
            );
            let finding = subject
                .finding(Rule::ToolSchemaLimit, span, message)
                .severity(severity);
            // A schema that was already over the limit is not a new fault each time it is edited.
            found.push(
                finding
                    .identity(format!("{} {limit}", schema.name()))
                    .help(Rule::ToolSchemaLimit.info().fix),
            );
        }
    }
}

fn check_validity(subject: &Subject, schema: &Entry, survey: &Survey, found: &mut Vec<Finding>) {
    let report = |span, fault: String| {
        let message = format!("the `{}` of {} {fault}", schema.name(), subject.name());
        subject
            .finding(Rule::ToolSchemaInvalid, span, message)
            .help(Rule::ToolSchemaInvalid.info().fix)
    };
    for reference in &survey.references {
        let document = reference
            .as_str()
            .and_then(|target| target.split('#').next())
            .unwrap_or_default();
        if !document.is_empty() && !survey.ids.contains(document) {
            let fault = format!(
                "has a remote `$ref` to {}, which can change while the pin does not",
                reference.brief()
            );
            found.push(report(reference.span, fault).severity(Severity::Error));
        }
    }
    if let Some(fault) = metaschema::first_fault(&schema.value) {
        let place = if fault.pointer.is_empty() {
            String::new()
        } else {
            format!(" at {}", quote(&fault.pointer))
        };
        found.push(report(
            fault.span,
            format!("is not valid JSON Schema{place}: {}", fault.why),
        ));
    }
}
