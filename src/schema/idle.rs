//! Keywords that constrain nothing, which schema generators add and drop between releases.

use crate::syntax::Node;

/// A pattern may match anywhere, so these match every string. `^.*$` refuses line breaks.
const PATTERNS_FOR_ALL: &[&str] = &["", ".*", "^.*", ".*$", "^", "$", r"^[\s\S]*$", r"[\s\S]*"];

/// Whether the keyword refuses no value wherever it stands, and has no words for a model to read.
pub fn is_blank(keyword: &str, value: &Node) -> bool {
    match keyword {
        "propertyNames" => accepts_all(value) || accepts_all_strings(value),
        "not" | "uniqueItems" => value.as_bool() == Some(false),
        "minLength" | "minItems" | "minProperties" => value.as_f64() == Some(0.0),
        "pattern" => value
            .as_str()
            .is_some_and(|text| PATTERNS_FOR_ALL.contains(&text)),
        "patternProperties" | "dependentRequired" | "dependentSchemas" | "dependencies" => {
            is_empty_object(value)
        }
        _ => false,
    }
}

/// Whether the keyword has no effect beside those of its schema, for which `has` answers. Each of
/// these can still tell an `unevaluated*` keyword elsewhere to let a value through.
pub fn is_idle(keyword: &str, value: &Node, has: impl Fn(&str) -> bool) -> bool {
    match keyword {
        "unevaluatedProperties" | "unevaluatedItems" => accepts_all(value),
        "if" => !has("then") && !has("else"),
        "then" | "else" => !has("if"),
        "minContains" | "maxContains" => !has("contains"),
        _ => false,
    }
}

/// Whether a reader learns nothing from the keyword. Validation may still have a use for it.
pub fn says_nothing(keyword: &str, value: &Node) -> bool {
    match keyword {
        "unevaluatedProperties" | "unevaluatedItems" => is_empty_object(value),
        "if" | "then" | "else" => accepts_all(value),
        _ => is_blank(keyword, value),
    }
}

pub fn accepts_all(schema: &Node) -> bool {
    schema.as_bool() == Some(true) || is_empty_object(schema)
}

fn accepts_all_strings(schema: &Node) -> bool {
    schema.entries().len() == 1 && schema.get("type").and_then(Node::as_str) == Some("string")
}

fn is_empty_object(node: &Node) -> bool {
    node.as_map().is_some_and(<[_]>::is_empty)
}
