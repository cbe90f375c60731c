//! A schema as a list of alternatives, each free of references and combinators.

use std::collections::BTreeMap;

use super::document::{Document, MOST_DEPTH, value_key, weight};
use super::types::Kind;
use crate::syntax::{Node, one_or_many};
use crate::text::work::{Bounded, TooComplex, Work};

/// One end of a range. An upper end is negated, so that greater is always stricter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Bound {
    pub limit: f64,
    pub is_exclusive: bool,
}

/// The values that satisfy the plain keywords of all of `parts`.
pub struct Shape<'d, 'a> {
    pub document: &'d Document<'a>,
    pub parts: Vec<&'a Node>,
    pub kinds: Vec<Kind>,
    /// What `enum` and `const` leave, by [`value_key`].
    pub values: Option<BTreeMap<String, &'a Node>>,
}

/// The alternatives of a value that must satisfy all of `schemas`. `oneOf` is read as `anyOf`.
pub fn alternatives<'d, 'a>(
    document: &'d Document<'a>,
    schemas: &[&'a Node],
    budget: &Work,
) -> Bounded<Vec<Shape<'d, 'a>>> {
    let mut all = vec![Vec::new()];
    for schema in schemas {
        all = expand(document, schema, all, budget, 0)?;
    }
    all.into_iter()
        .map(|parts| Shape::new(document, parts, budget))
        .collect()
}

fn expand<'a>(
    document: &Document<'a>,
    schema: &'a Node,
    mut so_far: Vec<Vec<&'a Node>>,
    budget: &Work,
    depth: usize,
) -> Bounded<Vec<Vec<&'a Node>>> {
    budget.spend(1 + so_far.len() + schema.entries().len())?;
    if depth > MOST_DEPTH {
        return Err(TooComplex);
    }
    if schema.as_bool() == Some(false) {
        return Ok(Vec::new());
    }
    so_far.iter_mut().for_each(|parts| parts.push(schema));
    let reference = document.keyword(schema, "$ref");
    budget.spend(reference.map_or(0, weight))?;
    let target = reference.and_then(|reference| document.resolve(reference));
    for part in target.into_iter().chain(
        document
            .keyword(schema, "allOf")
            .into_iter()
            .flat_map(Node::items),
    ) {
        so_far = expand(document, part, so_far, budget, depth + 1)?;
    }
    for branches in ["anyOf", "oneOf"]
        .into_iter()
        .filter_map(|keyword| document.keyword(schema, keyword))
    {
        let mut chosen = Vec::new();
        for branch in branches.items() {
            budget.spend(so_far.iter().map(Vec::len).sum())?;
            chosen.extend(expand(document, branch, so_far.clone(), budget, depth + 1)?);
        }
        so_far = chosen;
    }
    Ok(so_far)
}

impl<'d, 'a> Shape<'d, 'a> {
    fn new(document: &'d Document<'a>, parts: Vec<&'a Node>, budget: &Work) -> Bounded<Self> {
        let mut shape = Self {
            document,
            parts,
            kinds: Kind::ALL.to_vec(),
            values: None,
        };
        let mut kinds = Kind::ALL.to_vec();
        for words in shape.each("type").map(one_or_many) {
            budget.spend(words.len())?;
            kinds.retain(|kind| words.iter().any(|word| Kind::named(word).contains(kind)));
        }
        if shape
            .each("multipleOf")
            .any(|step| Kind::of(step) == Kind::Integer)
        {
            kinds.retain(|&kind| kind != Kind::Fraction);
        }
        let mut values: Option<BTreeMap<String, &Node>> = None;
        for listed in shape
            .each("enum")
            .map(Node::items)
            .chain(shape.each("const").map(std::slice::from_ref))
        {
            budget.spend(listed.iter().map(weight).sum())?;
            let listed = listed
                .iter()
                .filter(|value| kinds.contains(&Kind::of(value)));
            let is_kept =
                |(key, _): &(String, _)| values.as_ref().is_none_or(|kept| kept.contains_key(key));
            values = Some(
                listed
                    .map(|value| (value_key(value), value))
                    .filter(is_kept)
                    .collect(),
            );
        }
        if let Some(values) = &values {
            kinds.retain(|&kind| values.values().any(|value| Kind::of(value) == kind));
        }
        (shape.kinds, shape.values) = (kinds, values);
        Ok(shape)
    }

    /// The keyword's value in each part that has it.
    pub fn each(&self, keyword: &str) -> impl Iterator<Item = &'a Node> {
        self.parts
            .iter()
            .filter_map(move |part| self.document.keyword(part, keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.each(keyword).next().is_some()
    }

    /// What reading the shape's own keywords once costs.
    pub fn cost(&self) -> usize {
        let lists = self
            .each("required")
            .chain(self.each("pattern"))
            .chain(self.each("format"))
            .map(weight);
        let names = self
            .each("properties")
            .flat_map(Node::entries)
            .map(|entry| weight(&entry.key));
        let keywords = self.parts.iter().map(|part| 1 + part.entries().len());
        lists.chain(names).chain(keywords).sum()
    }

    /// The strictest bound that `keyword`, such as `minimum` or `maxItems`, and its exclusive form set.
    pub fn bound(&self, keyword: &str, is_whole: bool) -> Option<Bound> {
        let sign = if keyword.starts_with("max") {
            -1.0
        } else {
            1.0
        };
        let exclusive = match keyword {
            "minimum" => Some("exclusiveMinimum"),
            "maximum" => Some("exclusiveMaximum"),
            _ => None,
        };
        let bounds = self.parts.iter().flat_map(|part| {
            let exclusive = exclusive.and_then(|keyword| self.document.keyword(part, keyword));
            // In draft 4 the exclusive form is a flag on the other.
            let flag = exclusive.and_then(Node::as_bool) == Some(true);
            [
                (self.document.keyword(part, keyword), flag),
                (exclusive, true),
            ]
        });
        let bounds = bounds.filter_map(|(limit, is_exclusive)| {
            let limit = limit?.as_f64()? * sign;
            Some(match (is_whole, is_exclusive) {
                (true, true) => Bound {
                    limit: limit.floor() + 1.0,
                    is_exclusive: false,
                },
                (true, false) => Bound {
                    limit: limit.ceil(),
                    is_exclusive: false,
                },
                _ => Bound {
                    limit,
                    is_exclusive,
                },
            })
        });
        bounds.reduce(|a, b| if b > a { b } else { a })
    }

    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.each("required")
            .flat_map(Node::items)
            .filter_map(Node::as_str)
    }

    pub fn properties(&self) -> impl Iterator<Item = &'a str> {
        self.each("properties")
            .flat_map(Node::entries)
            .map(|entry| entry.name())
    }

    /// The schemas for a property, or with `None` for any that no part names. A part with
    /// `patternProperties` may not apply `additionalProperties`, so `past_patterns` says whether to.
    pub fn property(&self, name: Option<&str>, past_patterns: bool) -> Vec<&'a Node> {
        let in_part = |part: &&'a Node| {
            let keyword = |keyword| self.document.keyword(part, keyword);
            let declared = name.and_then(|name| self.document.member(keyword("properties")?, name));
            let applies = past_patterns || keyword("patternProperties").is_none();
            declared.or_else(|| keyword("additionalProperties").filter(|_| applies))
        };
        self.parts.iter().filter_map(in_part).collect()
    }

    /// The schemas of the leading items, and the one for the rest.
    fn layout(&self, part: &Node) -> (&'a [Node], Option<&'a Node>) {
        let keyword = |keyword| self.document.keyword(part, keyword);
        match keyword("items").and_then(Node::as_list) {
            Some(leading) => (leading, keyword("additionalItems")),
            None => (
                keyword("prefixItems").map(Node::items).unwrap_or_default(),
                keyword("items"),
            ),
        }
    }

    pub fn leading_items(&self) -> usize {
        self.parts
            .iter()
            .map(|part| self.layout(part).0.len())
            .max()
            .unwrap_or(0)
    }

    pub fn item(&self, index: usize) -> Vec<&'a Node> {
        let layouts = self.parts.iter().map(|part| self.layout(part));
        layouts
            .filter_map(|(leading, rest)| leading.get(index).or(rest))
            .collect()
    }

    /// The most items that an array can have.
    pub fn most_items(&self) -> f64 {
        let layouts = self.parts.iter().map(|part| self.layout(part));
        let closed = layouts.filter(|(_, rest)| rest.and_then(Node::as_bool) == Some(false));
        let stated = self
            .bound("maxItems", true)
            .map_or(f64::INFINITY, |bound| -bound.limit);
        closed
            .map(|(leading, _)| leading.len() as f64)
            .fold(stated, f64::min)
    }

    /// Whether no value fits both, as far as types, listed values and required properties show.
    pub fn excludes(&self, other: &Self, budget: &Work, depth: usize) -> Bounded<bool> {
        budget.spend(1)?;
        let shared: Vec<Kind> = self
            .kinds
            .iter()
            .copied()
            .filter(|kind| other.kinds.contains(kind))
            .collect();
        if let (Some(ours), Some(theirs)) = (&self.values, &other.values) {
            budget.spend(ours.values().copied().map(weight).sum())?;
            // Two spellings of one list or object can have different keys.
            let may_be_shared = |(key, value): (&String, &&Node)| {
                theirs.contains_key(key) || matches!(Kind::of(value), Kind::Array | Kind::Object)
            };
            return Ok(shared.is_empty() || !ours.iter().any(may_be_shared));
        }
        if shared != [Kind::Object] || depth > 1 {
            return Ok(shared.is_empty());
        }
        budget.spend(self.cost() + other.cost())?;
        for name in self.required().chain(other.required()) {
            let [ours, theirs] = [self, other].map(|shape| {
                budget.spend(shape.parts.len())?;
                alternatives(shape.document, &shape.property(Some(name), false), budget)
            });
            if all_exclude(&ours?, &theirs?, budget, depth + 1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub fn all_exclude<'d, 'a>(
    ours: &[Shape<'d, 'a>],
    theirs: &[Shape<'d, 'a>],
    budget: &Work,
    depth: usize,
) -> Bounded<bool> {
    for shape in ours {
        for other in theirs {
            if !shape.excludes(other, budget, depth)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
