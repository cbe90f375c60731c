//! The one table of keywords: what each holds, and whether validation heeds it.

/// What a keyword's value must be, in every draft since the sixth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Schema,
    Schemas,
    NamedSchemas,
    Types,
    Names,
    Choices,
    List,
    Text,
    Flag,
    Number,
    Count,
    /// Rare, or different from draft to draft: left to the validator.
    Other,
    Anything,
}

pub fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "additionalProperties"
        | "additionalItems"
        | "unevaluatedProperties"
        | "unevaluatedItems"
        | "propertyNames"
        | "contains"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contentSchema" => Holds::Schema,
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => Holds::Schemas,
        "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas" => {
            Holds::NamedSchemas
        }
        "type" => Holds::Types,
        "required" => Holds::Names,
        "enum" => Holds::Choices,
        "examples" => Holds::List,
        "title" | "description" | "format" | "pattern" | "$ref" | "$schema" | "$comment"
        | "contentEncoding" | "contentMediaType" => Holds::Text,
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => Holds::Flag,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Holds::Number,
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties"
        | "minContains" | "maxContains" => Holds::Count,
        "multipleOf" | "dependencies" | "dependentRequired" => Holds::Other,
        _ if keyword.starts_with('$') => Holds::Other,
        _ => Holds::Anything,
    }
}

/// Whether the keyword can make a value invalid. `format` does under some validators.
pub fn constrains(keyword: &str) -> bool {
    match holds(keyword) {
        Holds::Anything => keyword == "const",
        Holds::List => false,
        Holds::Text => matches!(keyword, "$ref" | "pattern" | "format"),
        Holds::Flag => keyword == "uniqueItems",
        Holds::Other => {
            !keyword.starts_with('$') || matches!(keyword, "$dynamicRef" | "$recursiveRef")
        }
        _ => !DEFINITIONS.contains(&keyword) && keyword != "contentSchema",
    }
}

pub fn is_numeric(keyword: &str) -> bool {
    matches!(holds(keyword), Holds::Number | Holds::Count) || keyword == "multipleOf"
}

/// These hold schemas for references to point at.
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
