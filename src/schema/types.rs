//! The types of JSON value, and sets of them.

use crate::syntax::{Node, Value};
use crate::text::words::quote_all;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    /// A number that is no integer.
    Fraction,
    String,
    Array,
    Object,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Null,
        Self::Boolean,
        Self::Integer,
        Self::Fraction,
        Self::String,
        Self::Array,
        Self::Object,
    ];

    pub fn of(value: &Node) -> Self {
        match value.value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Float(_) if value.as_f64().is_none_or(|number| number.fract() != 0.0) => {
                Self::Fraction
            }
            Value::Int(_) | Value::Float(_) => Self::Integer,
            Value::Str(_) | Value::Date(_) => Self::String,
            Value::List(_) => Self::Array,
            Value::Map(_) => Self::Object,
        }
    }

    /// What one word of `type` stands for; nothing for an unknown word.
    pub fn named(word: &Node) -> &'static [Self] {
        match word.as_str().unwrap_or_default() {
            "null" => &[Self::Null],
            "boolean" => &[Self::Boolean],
            "integer" => &[Self::Integer],
            "number" => &[Self::Integer, Self::Fraction],
            "string" => &[Self::String],
            "array" => &[Self::Array],
            "object" => &[Self::Object],
            _ => &[],
        }
    }
}

/// Some of the types, but not all and not none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Types(Vec<Kind>);

impl Types {
    /// `None` for a set that says nothing useful.
    pub fn of(kinds: &[Kind]) -> Option<Self> {
        let mut distinct = Kind::ALL.to_vec();
        distinct.retain(|kind| kinds.contains(kind));
        (1..Kind::ALL.len())
            .contains(&distinct.len())
            .then_some(Self(distinct))
    }

    fn allows(&self, kind: Kind) -> bool {
        self.0.contains(&kind)
    }

    /// Sharing only null is no match, unless null is all that the value can be.
    pub fn can_match(&self, other: &Self) -> bool {
        self.0 == [Kind::Null]
            || self
                .0
                .iter()
                .any(|&kind| kind != Kind::Null && other.allows(kind))
    }

    pub fn is_scalar(&self) -> bool {
        !self.allows(Kind::Array) && !self.allows(Kind::Object)
    }
}

impl std::fmt::Display for Types {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let number = if self.allows(Kind::Fraction) {
            (Kind::Fraction, "number")
        } else {
            (Kind::Integer, "integer")
        };
        let names = [
            (Kind::String, "string"),
            number,
            (Kind::Boolean, "boolean"),
            (Kind::Array, "array"),
            (Kind::Object, "object"),
            (Kind::Null, "null"),
        ];
        let allowed = names.into_iter().filter(|&(kind, _)| self.allows(kind));
        out.write_str(&quote_all(allowed.map(|(_, name)| name), "or"))
    }
}
