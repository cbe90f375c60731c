//! A schema as its dialect reads it, with local references resolved, and the budget for reading it.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use crate::syntax::json::pointer_key;
use crate::syntax::{Entry, Node, Value, write};
use crate::text::work::{Bounded, TooComplex, Work};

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

/// What a keyword's value holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    /// One schema, or a list of them.
    Schemas,
    SchemasByName,
    Literal,
    /// Nothing that validation looks at.
    Annotation,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "prefixItems"
        | "additionalItems"
        | "additionalProperties"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contains"
        | "propertyNames"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Holds::Schemas,
        "properties" | "patternProperties" | "dependentSchemas" | "dependencies" => {
            Holds::SchemasByName
        }
        "$ref" | "$dynamicRef" | "$recursiveRef" | "type" | "enum" | "const" | "required"
        | "pattern" | "format" | "uniqueItems" | "dependentRequired" => Holds::Literal,
        _ if is_numeric(keyword) => Holds::Literal,
        _ => Holds::Annotation,
    }
}

pub fn is_numeric(keyword: &str) -> bool {
    let counted = keyword.strip_prefix("min").or(keyword.strip_prefix("max"));
    matches!(
        counted,
        Some("imum" | "Length" | "Items" | "Properties" | "Contains")
    ) || matches!(
        keyword,
        "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
    )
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
    has_inner_id: bool,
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
        (self.dialect.knows(keyword) && !is_silenced).then_some(value)
    }

    /// The entries that validation heeds.
    pub fn constraints(&self, schema: &'a Node) -> impl Iterator<Item = &'a Entry> {
        let is_heeded = move |entry: &&Entry| {
            holds(entry.name()) != Holds::Annotation && self.keyword(schema, entry.name()).is_some()
        };
        schema.entries().iter().filter(is_heeded)
    }
}

/// Decides whether two schemas have the same constraints, written the same way.
pub struct Likeness<'d, 'a> {
    documents: [&'d Document<'a>; 2],
    budget: &'d Work,
    /// Targets of references that are alike unless something else shows otherwise.
    assumed: HashSet<(usize, usize)>,
}

impl<'d, 'a> Likeness<'d, 'a> {
    pub fn new(documents: [&'d Document<'a>; 2], budget: &'d Work) -> Self {
        Self {
            documents,
            budget,
            assumed: HashSet::new(),
        }
    }

    pub fn schemas(&mut self, a: &'a Node, b: &'a Node, depth: usize) -> Bounded<bool> {
        self.budget
            .spend(1 + a.entries().len() + b.entries().len())?;
        if depth > MOST_DEPTH {
            return Err(TooComplex);
        }
        let [left, right] = self.documents;
        match (&a.value, &b.value) {
            (Value::Map(_), Value::Map(_))
                if left.constraints(a).count() == right.constraints(b).count() =>
            {
                for entry in left.constraints(a) {
                    let Some(other) = right.keyword(b, entry.name()) else {
                        return Ok(false);
                    };
                    if !self.values(entry.name(), &entry.value, other, depth + 1)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Value::List(ours), Value::List(theirs)) if ours.len() == theirs.len() => {
                for (a, b) in ours.iter().zip(theirs.iter()) {
                    if !self.schemas(a, b, depth + 1)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Value::Map(_) | Value::List(_), _) | (_, Value::Map(_) | Value::List(_)) => Ok(false),
            _ => self.literals(a, b),
        }
    }

    /// Two values of one keyword.
    pub fn values(
        &mut self,
        keyword: &str,
        a: &'a Node,
        b: &'a Node,
        depth: usize,
    ) -> Bounded<bool> {
        let [left, right] = self.documents;
        match holds(keyword) {
            _ if keyword == "$ref" => {
                self.budget.spend(weight(a) + weight(b))?;
                let (Some(ours), Some(theirs)) = (left.resolve(a), right.resolve(b)) else {
                    let is_remote = a.as_str().is_some_and(|uri| !uri.starts_with('#'));
                    let names_itself = |side: &Document| {
                        side.has_inner_id || side.member(side.root, "$id").is_some()
                    };
                    return Ok(is_remote
                        && a.same(b)
                        && !names_itself(left)
                        && !names_itself(right));
                };
                Ok(!self.assumed.insert((address(ours), address(theirs)))
                    || self.schemas(ours, theirs, depth)?)
            }
            _ if keyword.ends_with("Ref") => Ok(false),
            Holds::Schemas => self.schemas(a, b, depth),
            Holds::SchemasByName => {
                for entry in a.entries() {
                    self.budget.spend(weight(&entry.key))?;
                    let Some(other) = right.member(b, entry.name()) else {
                        return Ok(false);
                    };
                    if !self.schemas(&entry.value, other, depth)? {
                        return Ok(false);
                    }
                }
                Ok(a.entries().len() == b.entries().len())
            }
            Holds::Literal | Holds::Annotation => self.literals(a, b),
        }
    }

    fn literals(&self, a: &Node, b: &Node) -> Bounded<bool> {
        self.budget.spend(weight(a) + weight(b))?;
        Ok(a.same(b))
    }
}
