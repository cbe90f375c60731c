//! What a tool's schemas say for certain about its inputs and outputs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;

use super::document::{Document, address, weight};
use super::shape::alternatives;
use super::slot::Slot;
use super::types::{Kind, Types};
use crate::syntax::Node;
use crate::text::source::Span;
use crate::text::work::Work;

/// Steps of work for each value in a schema, and to spare.
const STEPS_PER_VALUE: usize = 20;
const SPARE_STEPS: usize = 10_000;

pub struct Signature<'a> {
    pub inputs: Fields<'a>,
    pub outputs: Fields<'a>,
}

/// The named values that go into or come out of a tool.
#[derive(Default)]
pub struct Fields<'a> {
    pub all: Vec<Field<'a>>,
    index: HashMap<&'a str, usize>,
    /// The items of `required`.
    pub required: Vec<&'a Node>,
    /// Whether a name that is not declared may still be right.
    pub is_open: bool,
}

pub struct Field<'a> {
    pub name: &'a str,
    /// Its key in the pin file, unless ChainWeaver supplies it.
    pub span: Option<Span>,
    pub slot: Option<Slot<'a>>,
    pub types: Option<Types>,
    validator: OnceLock<Option<Validator>>,
}

impl<'a> Signature<'a> {
    /// `definition` is a tool as its server lists it.
    pub fn of(definition: &'a Node) -> Option<Self> {
        let outputs = definition.given("outputSchema");
        Some(Self {
            inputs: Fields::of(definition.given("inputSchema")?),
            outputs: outputs.map_or_else(Fields::unstructured, Fields::of),
        })
    }
}

impl<'a> Fields<'a> {
    fn of(root: &'a Node) -> Self {
        let document = Arc::new(Document::new(root));
        let work = Work::new(SPARE_STEPS + STEPS_PER_VALUE * weight(root));
        let (parts, has_choices) = certain_parts(&document, &work);
        let mut fields = Self {
            is_open: has_choices || takes_others(&document, &parts),
            ..Self::default()
        };
        for part in parts {
            let required = document.keyword(part, "required");
            fields
                .required
                .extend(required.into_iter().flat_map(Node::items));
            for entry in document
                .keyword(part, "properties")
                .into_iter()
                .flat_map(Node::entries)
            {
                let field = fields.declare(entry.name(), Some(entry.key.span));
                let slot = field.slot.get_or_insert_with(|| Slot {
                    document: Arc::clone(&document),
                    schemas: Vec::new(),
                });
                slot.schemas.push(&entry.value);
            }
        }
        for field in &mut fields.all {
            field.types = field
                .slot
                .as_ref()
                .and_then(|slot| slot.types_within(&work));
        }
        fields
    }

    /// What ChainWeaver makes of the result of a tool with no `outputSchema`.
    fn unstructured() -> Self {
        let mut fields = Self::default();
        fields.declare("content", None).types = Types::of(&[Kind::String]);
        fields.declare("structured", None).types = Types::of(&[Kind::Object, Kind::Null]);
        fields.declare("is_error", None).types = Types::of(&[Kind::Boolean]);
        fields
    }

    fn declare(&mut self, name: &'a str, span: Option<Span>) -> &mut Field<'a> {
        let position = *self.index.entry(name).or_insert(self.all.len());
        if position == self.all.len() {
            self.all.push(Field {
                name,
                span,
                slot: None,
                types: None,
                validator: OnceLock::new(),
            });
        }
        &mut self.all[position]
    }

    pub fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.index.get(name).map(|&index| &self.all[index])
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.all.iter().map(|field| field.name)
    }

    pub fn requires(&self, name: &str) -> bool {
        self.required
            .iter()
            .any(|required| required.as_str() == Some(name))
    }
}

/// The schemas that apply to the whole value whichever alternative it takes, through any `$ref`
/// and `allOf`, and whether others may apply as well.
fn certain_parts<'a>(document: &Document<'a>, work: &Work) -> (Vec<&'a Node>, bool) {
    let shapes = alternatives(document, &[document.root], work).unwrap_or_default();
    let Some((first, others)) = shapes.split_first() else {
        return (vec![document.root], true);
    };
    let mut parts = first.parts.clone();
    for other in others {
        let shared: HashSet<usize> = other.parts.iter().copied().map(address).collect();
        parts.retain(|part| shared.contains(&address(part)));
    }
    (parts, !others.is_empty())
}

/// Servers that list their parameters seldom bother to forbid others.
fn takes_others(document: &Document, parts: &[&Node]) -> bool {
    let (mut declares_some, mut forbids_others) = (false, false);
    for part in parts {
        let is_unresolved = part
            .get("$ref")
            .is_some_and(|reference| document.resolve(reference).is_none());
        let others = document.keyword(part, "additionalProperties");
        let defines_more = ["patternProperties", "if", "dependentSchemas"]
            .iter()
            .any(|keyword| part.get(keyword).is_some());
        if is_unresolved
            || defines_more
            || others.is_some_and(|others| others.as_bool() != Some(false))
        {
            return true;
        }
        forbids_others |= others.is_some();
        declares_some |= document
            .keyword(part, "properties")
            .is_some_and(|all| all.as_map().is_some());
    }
    !declares_some && !forbids_others
}

impl Field<'_> {
    /// Why `literal` fails this field's schema, if it certainly does.
    pub fn refusal(&self, literal: &Node) -> Option<String> {
        let validator = self
            .validator
            .get_or_init(|| self.slot.as_ref()?.validator());
        let instance = literal.to_serde();
        let error = validator.as_ref()?.validate(&instance).err()?;
        let path = error.instance_path().to_string();
        let subject = if path.is_empty() {
            "it".to_owned()
        } else {
            format!("`{path}`")
        };
        Some(error.masked_with(subject).to_string())
    }
}
