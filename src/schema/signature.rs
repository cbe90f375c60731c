//! What a tool's schemas say for certain about its inputs and outputs. Doubt gives `None`.

use std::collections::HashMap;
use std::sync::OnceLock;

use jsonschema::{PatternOptions, Validator};
use serde_json::Value as Json;

use crate::syntax::json::pointer_key;
use crate::syntax::{Entry, Node, Value};
use crate::text::source::Span;
use crate::text::words::join;

/// A set of JSON types. `number` includes `integer`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    const NAMES: [(&str, u8); 7] = [
        ("string", 1),
        ("number", 6),
        ("integer", 2),
        ("boolean", 8),
        ("array", 16),
        ("object", 32),
        ("null", 64),
    ];
    const NULL: u8 = 64;

    fn named(name: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|&(_, bits)| Self(bits))
    }

    fn union(all: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        all.map(|types| types.map(|types| types.0))
            .try_fold(0, |sum, bits| Some(sum | bits?))
            .filter(|&bits| bits != 0)
            .map(Self)
    }

    /// Sharing only null is no match, unless null is all that the value can be.
    pub fn can_match(self, other: Self) -> bool {
        self.0 & other.0 & !Self::NULL != 0 || self.0 == Self::NULL
    }

    pub fn is_scalar(self) -> bool {
        self.0 & 48 == 0
    }
}

impl std::fmt::Display for Types {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let is_shown = |&&(name, bits): &&(&str, u8)| {
            self.0 & bits == bits && (name != "integer" || self.0 & 4 == 0)
        };
        out.write_str(&join(
            Self::NAMES
                .iter()
                .filter(is_shown)
                .map(|(name, _)| format!("`{name}`")),
            "or",
        ))
    }
}

/// A schema, with the root that its `$ref`s point into.
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a> {
    root: &'a Node,
    node: &'a Node,
}

impl<'a> Shape<'a> {
    fn with(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    fn target(self, reference: &str) -> Option<Self> {
        let mut keys = reference
            .strip_prefix('#')
            .filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))?
            .split('/')
            .skip(1);
        keys.try_fold(self.root, |node, key| node.get(&pointer_key(key)))
            .map(|node| self.with(node))
    }

    fn resolved(self) -> Option<Self> {
        let reference = |shape: &Self| shape.node.get("$ref").and_then(Node::as_str);
        let mut chain =
            std::iter::successors(Some(self), |shape| shape.target(reference(shape)?)).take(8);
        chain.find(|shape| reference(shape).is_none())
    }

    pub fn types(self) -> Option<Types> {
        self.types_within(2)
    }

    fn types_within(self, depth: usize) -> Option<Types> {
        let node = self.resolved()?.node;
        if let Some(named) = node.get("type") {
            let names = named.as_list().unwrap_or(std::slice::from_ref(named));
            return Types::union(
                names
                    .iter()
                    .take(16)
                    .map(|name| Types::named(name.as_str()?)),
            );
        }
        let branches = node.get("anyOf").or_else(|| node.get("oneOf"))?.items();
        let depth = depth.checked_sub(1).filter(|_| branches.len() <= 16)?;
        Types::union(
            branches
                .iter()
                .map(|branch| self.with(branch).types_within(depth)),
        )
    }

    /// The shape of the value at one step of a JSON pointer.
    pub fn child(self, key: &str) -> Option<Self> {
        let node = self.resolved()?.node;
        let item = || {
            node.get("items")
                .filter(|_| key.parse::<usize>().is_ok() && node.get("prefixItems").is_none())
        };
        node.get("properties")
            .and_then(|properties| properties.get(key))
            .or_else(item)
            .map(|child| self.with(child))
    }

    /// A copy with every `$ref` written out, unless that would be large or endless. The validator
    /// is given only such copies, so no schema can make it loop or fetch.
    fn expanded(self, room: &mut usize, depth: usize) -> Option<Json> {
        *room = room.checked_sub(1).filter(|_| depth < 64)?;
        let mut expand = |node| self.with(node).expanded(room, depth + 1);
        match &self.node.value {
            Value::Map(_)
                if self
                    .node
                    .get("$ref")
                    .is_some_and(|reference| reference.as_str().is_some()) =>
            {
                expand(self.resolved()?.node)
            }
            Value::Map(entries)
                if entries
                    .iter()
                    .any(|entry| matches!(entry.name(), "$dynamicRef" | "$recursiveRef")) =>
            {
                None
            }
            Value::Map(entries) => entries
                .iter()
                .map(|entry| Some((entry.name(), expand(&entry.value)?)))
                .collect(),
            Value::List(items) => items.iter().map(expand).collect(),
            _ => Some(self.node.to_serde()),
        }
    }
}

pub struct Field<'a> {
    pub name: &'a str,
    /// Its key in the pin file, unless ChainWeaver supplies it.
    pub span: Option<Span>,
    pub shape: Option<Shape<'a>>,
    pub types: Option<Types>,
    validator: OnceLock<Option<Validator>>,
}

impl<'a> Field<'a> {
    fn new(root: &'a Node, entry: &'a Entry) -> Self {
        let shape = Shape {
            root,
            node: &entry.value,
        };
        Self {
            name: entry.name(),
            span: Some(entry.key.span),
            shape: Some(shape),
            types: shape.types(),
            validator: OnceLock::new(),
        }
    }

    /// Why `literal` fails this field's schema, if it certainly does.
    pub fn refusal(&self, literal: &Node) -> Option<String> {
        let build = || {
            let shape = self.shape?;
            let mut schema = shape.expanded(&mut 2000, 0).or_else(|| {
                Some(serde_json::json!({"type": shape.resolved()?.node.get("type")?.to_serde()}))
            })?;
            let draft = shape
                .root
                .get("$schema")
                .and_then(Node::as_str)
                .filter(|draft| draft.contains("json-schema.org/draft"));
            schema
                .as_object_mut()?
                .extend(draft.map(|draft| ("$schema".to_owned(), draft.into())));
            jsonschema::options()
                .should_validate_formats(false)
                .with_pattern_options(PatternOptions::regex())
                .build(&schema)
                .ok()
        };
        let instance = literal.to_serde();
        let error = self
            .validator
            .get_or_init(build)
            .as_ref()?
            .validate(&instance)
            .err()?;
        let path = error.instance_path().to_string();
        let subject = if path.is_empty() {
            "it".to_owned()
        } else {
            format!("`{path}`")
        };
        Some(error.masked_with(subject).to_string())
    }
}

/// The named values that go into or come out of a tool.
pub struct Fields<'a> {
    pub all: Vec<Field<'a>>,
    index: HashMap<&'a str, usize>,
    /// Whether a name that is not declared may still be right.
    pub is_open: bool,
}

impl<'a> Fields<'a> {
    fn new(all: Vec<Field<'a>>, is_open: bool) -> Self {
        Self {
            index: all.iter().map(|field| field.name).zip(0..).collect(),
            all,
            is_open,
        }
    }

    fn of(root: &'a Node) -> Self {
        let properties = root.get("properties").and_then(Node::as_map);
        let defines_more = [
            "patternProperties",
            "$ref",
            "allOf",
            "anyOf",
            "oneOf",
            "if",
            "dependentSchemas",
        ];
        let takes_others = root
            .get("additionalProperties")
            .map_or(properties.is_none(), |others| {
                others.as_bool() != Some(false)
            });
        let is_open = takes_others
            || defines_more
                .iter()
                .any(|keyword| root.get(keyword).is_some());
        Self::new(
            properties
                .unwrap_or_default()
                .iter()
                .map(|entry| Field::new(root, entry))
                .collect(),
            is_open,
        )
    }

    /// What ChainWeaver makes of the result of a tool with no `outputSchema`.
    fn unstructured() -> Self {
        let field = |(name, bits)| Field {
            name,
            span: None,
            shape: None,
            types: Some(Types(bits)),
            validator: OnceLock::new(),
        };
        Self::new(
            [
                ("content", 1),
                ("structured", 32 | Types::NULL),
                ("is_error", 8),
            ]
            .map(field)
            .into(),
            false,
        )
    }

    pub fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.index.get(name).map(|&index| &self.all[index])
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all.iter().map(|field| field.name)
    }
}

pub struct Signature<'a> {
    pub inputs: Fields<'a>,
    pub required: &'a [Node],
    pub outputs: Fields<'a>,
}

impl<'a> Signature<'a> {
    /// `definition` is a tool as its server lists it.
    pub fn of(definition: &'a Node) -> Option<Self> {
        let input = definition.given("inputSchema")?;
        Some(Self {
            inputs: Fields::of(input),
            required: input.get("required").map(Node::items).unwrap_or_default(),
            outputs: definition
                .given("outputSchema")
                .map_or_else(Fields::unstructured, Fields::of),
        })
    }
}
