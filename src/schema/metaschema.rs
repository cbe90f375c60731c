//! Checks a schema against the metaschema of its draft. Building a validator is slow, so one is
//! built only for a schema that is not plainly valid.

use std::collections::HashSet;

use super::keywords::{Holds, holds};
use crate::syntax::json::pointer_key;
use crate::syntax::{Node, Value};
use crate::text::source::Span;
use crate::text::words::shorten;

fn is_plainly_valid(schema: &Node) -> bool {
    let Some(entries) = schema.as_map() else {
        return schema.as_bool().is_some();
    };
    entries.iter().all(|entry| {
        let value = &entry.value;
        let has_items = !value.items().is_empty();
        match holds(entry.name()) {
            Holds::Schema => is_plainly_valid(value),
            Holds::Schemas => has_items && value.items().iter().all(is_plainly_valid),
            Holds::NamedSchemas => value
                .as_map()
                .is_some_and(|all| all.iter().all(|named| is_plainly_valid(&named.value))),
            Holds::Types => {
                is_type(value)
                    || has_items && value.items().iter().all(is_type) && are_distinct(value)
            }
            Holds::Names => are_distinct(value),
            Holds::Choices => has_items && are_distinct(value),
            Holds::List => value.as_list().is_some(),
            Holds::Text => value.as_str().is_some(),
            Holds::Flag => value.as_bool().is_some(),
            Holds::Number => value.as_f64().is_some(),
            Holds::Count => matches!(&value.value, Value::Int(digits) if !digits.starts_with('-')),
            Holds::Other => false,
            Holds::Anything => true,
        }
    })
}

fn is_type(node: &Node) -> bool {
    matches!(
        node.as_str(),
        Some("object" | "array" | "string" | "integer" | "number" | "boolean" | "null")
    )
}

/// Whether this is a list of strings, each different.
fn are_distinct(list: &Node) -> bool {
    let mut seen = HashSet::new();
    list.as_list().is_some_and(|items| {
        items
            .iter()
            .all(|item| item.as_str().is_some_and(|text| seen.insert(text)))
    })
}

pub struct Fault {
    pub span: Span,
    pub pointer: String,
    pub why: String,
}

/// A schema that names no known draft is read as 2020-12. Nothing is fetched.
pub fn first_fault(schema: &Node) -> Option<Fault> {
    let draft = schema
        .get("$schema")
        .and_then(Node::as_str)
        .unwrap_or_default();
    if !draft.contains("draft-04") && is_plainly_valid(schema) {
        return None;
    }
    let validator = match () {
        () if draft.contains("draft-04") => jsonschema::draft4::meta::validator(),
        () if draft.contains("draft-06") => jsonschema::draft6::meta::validator(),
        () if draft.contains("draft-07") => jsonschema::draft7::meta::validator(),
        () if draft.contains("2019-09") => jsonschema::draft201909::meta::validator(),
        () => jsonschema::draft202012::meta::validator(),
    };
    let value = schema.to_serde();
    // A `format` only annotates, and dialects of regular expression differ.
    let error = validator
        .iter_errors(&value)
        .find(|error| error.kind().keyword() != "format")?;
    let pointer = error.instance_path().to_string();
    let node = pointer.split('/').skip(1).try_fold(schema, |node, step| {
        node.get(&pointer_key(step))
            .or_else(|| node.items().get(step.parse::<usize>().ok()?))
    });
    let node = node.unwrap_or(schema);
    let why = match error.kind().keyword() {
        "anyOf" => format!("{} is not allowed there", node.brief()),
        _ => shorten(&error.masked_with(node.brief()).to_string(), 200).into_owned(),
    };
    Some(Fault {
        span: node.anchor(),
        pointer,
        why,
    })
}
