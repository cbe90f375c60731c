//! A schema as its dialect reads it, and the one resolver of `$ref`.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use super::idle;
use super::keywords::constrains;
use crate::syntax::json::pointer_key;
use crate::syntax::{Entry, Node, Value, write};

/// How deep references and subschemas are followed.
pub const MOST_DEPTH: usize = 100;

/// The steps that it takes to read all of a value.
pub fn weight(node: &Node) -> usize {
    match &node.value {
        Value::Str(text) | Value::Int(text) | Value::Float(text) => 1 + text.len() / 64,
        Value::List(items) => 1 + items.iter().map(weight).sum::<usize>(),
        Value::Map(entries) => {
            1 + entries
                .iter()
                .map(|entry| weight(&entry.key) + weight(&entry.value))
                .sum::<usize>()
        }
        _ => 1,
    }
}

pub fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

/// Equal for values that JSON Schema calls equal, such as `1` and `1.0`.
pub fn value_key(node: &Node) -> String {
    match (&node.value, node.as_f64()) {
        (Value::Float(_), Some(number)) if number.fract() == 0.0 => format!("{:.0}", number + 0.0),
        _ => write::canonical(node),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Draft7,
    Draft2019,
    Draft2020,
}

impl Dialect {
    pub fn named(uri: &str) -> Option<Self> {
        let rest = uri
            .strip_prefix("https://")
            .or(uri.strip_prefix("http://"))?;
        match rest
            .strip_suffix('#')
            .unwrap_or(rest)
            .strip_prefix("json-schema.org/")?
            .strip_suffix("/schema")?
        {
            "draft-04" | "draft-06" | "draft-07" => Some(Self::Draft7),
            "draft/2019-09" => Some(Self::Draft2019),
            "draft/2020-12" => Some(Self::Draft2020),
            _ => None,
        }
    }

    fn knows(self, keyword: &str) -> bool {
        match keyword {
            "prefixItems" => self == Self::Draft2020,
            "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
            | "unevaluatedItems"
            | "unevaluatedProperties" => self > Self::Draft7,
            _ => true,
        }
    }
}

pub struct Document<'a> {
    pub root: &'a Node,
    dialect: Dialect,
    /// Each value by its parent's address and its key, so that a pointer resolves in linear time.
    members: HashMap<(usize, &'a str), &'a Node>,
    /// Every name under a `properties`, at any depth.
    pub property_names: HashSet<&'a str>,
    /// An inner `$id` moves what `#` stands for, and then no reference is followed.
    pub has_inner_id: bool,
    /// Whether some `unevaluated*` keyword can refuse a value.
    limits_unevaluated: bool,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Node) -> Self {
        let dialect = root
            .get("$schema")
            .and_then(Node::as_str)
            .and_then(Dialect::named);
        let mut document = Self {
            root,
            dialect: dialect.unwrap_or(Dialect::Draft2020),
            members: HashMap::new(),
            property_names: HashSet::new(),
            has_inner_id: false,
            limits_unevaluated: false,
        };
        document.index(root);
        document
    }

    fn index(&mut self, node: &'a Node) {
        node.items().iter().for_each(|item| self.index(item));
        for entry in node.entries() {
            self.members
                .insert((address(node), entry.name()), &entry.value);
            if entry.name() == "properties" {
                self.property_names
                    .extend(entry.value.entries().iter().map(Entry::name));
            }
            let is_base = entry.name() == "$id"
                && entry.value.as_str().is_some_and(|id| !id.starts_with('#'));
            self.has_inner_id |= is_base && address(node) != address(self.root);
            self.limits_unevaluated |=
                entry.name().starts_with("unevaluated") && !idle::accepts_all(&entry.value);
            self.index(&entry.value);
        }
    }

    pub fn member(&self, node: &Node, key: &str) -> Option<&'a Node> {
        self.members.get(&(address(node), key)).copied()
    }

    /// The target of a `$ref` that is a JSON pointer into this schema.
    pub fn resolve(&self, reference: &Node) -> Option<&'a Node> {
        let pointer = reference
            .as_str()?
            .strip_prefix('#')
            .filter(|_| !self.has_inner_id)?;
        let pointer = percent_decode_str(pointer).decode_utf8().ok()?;
        let mut keys = pointer.split('/');
        keys.next().filter(|anchor| anchor.is_empty())?;
        keys.try_fold(self.root, |node, key| match node.as_list() {
            Some(items) => items.get(key.parse::<usize>().ok()?),
            None => self.member(node, &pointer_key(key)),
        })
    }

    /// A keyword's value, if validation heeds it. Up to draft 7, `$ref` silences its siblings.
    pub fn keyword(&self, schema: &Node, keyword: &str) -> Option<&'a Node> {
        let value = self.member(schema, keyword)?;
        let is_silenced = self.dialect == Dialect::Draft7
            && keyword != "$ref"
            && self.member(schema, "$ref").is_some();
        let is_heeded = self.dialect.knows(keyword) && !is_silenced;
        (is_heeded && !self.constrains_nothing(schema, keyword, value)).then_some(value)
    }

    fn constrains_nothing(&self, schema: &Node, keyword: &str, value: &Node) -> bool {
        idle::is_blank(keyword, value)
            || !self.limits_unevaluated
                && idle::is_idle(keyword, value, |other| self.member(schema, other).is_some())
    }

    /// The entries that validation heeds.
    pub fn constraints(&self, schema: &'a Node) -> impl Iterator<Item = &'a Entry> {
        let is_heeded = move |entry: &&Entry| {
            constrains(entry.name()) && self.keyword(schema, entry.name()).is_some()
        };
        schema.entries().iter().filter(is_heeded)
    }
}
