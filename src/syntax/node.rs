//! The tree that every input format is read into. Cloning a node is cheap.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::vec::Drain;

use smol_str::SmolStr;

use super::{Problem, write};
use crate::finding::Rule;
use crate::text::source::{Span, Text};
use crate::text::words::quote;

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    /// Decimal digits with an optional `-`, of any size.
    Int(SmolStr),
    /// As spelt in JSON, which here includes `NaN` and `Infinity`.
    Float(SmolStr),
    Str(SmolStr),
    /// A YAML date or timestamp, as written.
    Date(SmolStr),
    List(Arc<[Node]>),
    /// In file order, each key once.
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Always a string in JSON; any scalar in YAML.
    pub key: Node,
    pub value: Node,
}

impl Entry {
    /// The key, or "" if it is not a string.
    pub fn name(&self) -> &str {
        self.key.as_str().unwrap_or_default()
    }

    /// Equal for keys that are equal in a Python `dict`, where `1`, `1.0` and `True` are one key.
    pub(super) fn key_identity(&self) -> (bool, Cow<'_, str>) {
        match &self.key.value {
            Value::Str(text) => (true, Cow::Borrowed(text)),
            Value::Date(text) => (false, Cow::Borrowed(text)),
            Value::Bool(value) => (false, Cow::Borrowed(if *value { "1" } else { "0" })),
            _ => (
                false,
                self.key
                    .as_f64()
                    .map_or(Cow::Borrowed("null"), |n| (n + 0.0).to_string().into()),
            ),
        }
    }
}

impl Node {
    /// A node that stands nowhere in a file.
    pub fn detached(value: Value) -> Self {
        Self {
            value,
            span: Span::default(),
        }
    }

    /// A mapping in which, as in Python, the last of two equal keys wins. Each repeat is noted.
    pub(super) fn mapping(entries: Drain<Entry>, note: &mut dyn FnMut(Problem)) -> Arc<[Entry]> {
        if are_few_and_distinct(entries.as_slice()) {
            return entries.collect();
        }
        let entries = entries.as_slice();
        let mut unique: Vec<Entry> = Vec::with_capacity(entries.len());
        let mut positions = HashMap::with_capacity(entries.len());
        for entry in entries {
            let position = *positions
                .entry(entry.key_identity())
                .or_insert(unique.len());
            if let Some(earlier) = unique.get_mut(position) {
                let message = format!("the key {} is given twice", entry.key.brief());
                note(
                    Problem::new(Rule::AmbiguousSyntax, entry.key.span, message).help(
                        "keep one: the runtime takes the last, and a reviewer may read the first",
                    ),
                );
                *earlier = entry.clone();
            } else {
                unique.push(entry.clone());
            }
        }
        unique.into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = &self.value {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_text(&self) -> Option<Text> {
        if let Value::Str(text) = &self.value {
            Some(Text {
                value: text.clone(),
                span: self.span,
            })
        } else {
            None
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self.value {
            Some(value)
        } else {
            None
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Value::Int(text) | Value::Float(text) = &self.value {
            text.parse().ok()
        } else {
            None
        }
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_map(&self) -> Option<&[Entry]> {
        if let Value::Map(entries) = &self.value {
            Some(entries)
        } else {
            None
        }
    }

    /// A list's items; nothing for any other value.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    /// A mapping's entries; nothing for any other value.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().unwrap_or_default()
    }

    /// Searches in order, so index a large mapping before looking up many keys.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries()
            .iter()
            .find(|entry| entry.key.as_str() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// Like [`Self::get`], for a field where null means absent.
    pub fn given(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|value| !value.is_null())
    }

    /// Where to point at the node as a whole: a mapping's first key, or else all of it.
    pub fn anchor(&self) -> Span {
        let own = |key: &Span| self.span.start <= key.start && key.end <= self.span.end;
        self.entries()
            .iter()
            .map(|entry| entry.key.span)
            .find(own)
            .unwrap_or(self.span)
    }

    /// Whether both hold the same value, whatever the key order and number spelling.
    pub fn same(&self, other: &Node) -> bool {
        write::canonical(self) == write::canonical(other)
    }

    /// "a string", "a list" and so on.
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a number",
            Value::Str(_) => "a string",
            Value::Date(_) => "a date",
            Value::List(_) => "a list",
            Value::Map(_) => "a mapping",
        }
    }

    /// A scalar quoted for a message, or the kind of a collection.
    pub fn brief(&self) -> String {
        match &self.value {
            Value::Bool(value) => format!("`{value}`"),
            Value::Int(text) | Value::Float(text) | Value::Str(text) | Value::Date(text) => {
                quote(text)
            }
            _ => self.kind().to_owned(),
        }
    }

    /// For libraries that take `serde_json` values. Numbers beyond its range become null.
    pub fn to_serde(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Int(text) | Value::Float(text) => serde_json::from_str(text).unwrap_or_default(),
            Value::Str(text) | Value::Date(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Node::to_serde).collect(),
            Value::Map(entries) => entries
                .iter()
                .map(|entry| (entry.name(), entry.value.to_serde()))
                .collect(),
        }
    }
}

/// The items of a list, or else the value itself.
pub fn one_or_many(node: &Node) -> &[Node] {
    node.as_list().unwrap_or(std::slice::from_ref(node))
}

/// Most mappings are, and then need no table to find a repeated key.
fn are_few_and_distinct(entries: &[Entry]) -> bool {
    const FEW: usize = 12;
    entries.len() <= FEW
        && entries.iter().enumerate().all(|(index, entry)| {
            let mut earlier = entries[..index].iter();
            entry
                .key
                .as_str()
                .is_some_and(|key| earlier.all(|other| other.key.as_str() != Some(key)))
        })
}
