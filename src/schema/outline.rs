//! A schema as a reader sees it: a tree of parameters, each with all that is said about it.

use std::collections::{BTreeMap, HashSet};

use super::company::{self, Alternatives, Company};
use super::document::{Document, MOST_DEPTH, address, weight};
use super::idle;
use super::keywords::{DEFINITIONS, Holds, holds};
use super::path::Step;
use crate::syntax::{Node, one_or_many};
use crate::text::source::Span;
use crate::text::work::{Bounded, TooComplex, Work};

#[derive(Clone, Copy)]
pub struct Fact<'a> {
    pub value: &'a Node,
    /// The number of its alternative of an `anyOf` or `oneOf`; 0 outside any.
    pub branch: usize,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// Its name, or else its schema.
    pub span: Span,
    /// A hash of the steps that lead to it.
    pub path: u64,
    /// Its entry in `required`.
    pub required: Option<Span>,
    /// Whether only some branches have it.
    pub is_in_branch: bool,
    /// By keyword. Each item of `type` and `enum` is a fact of its own, and `const` is an `enum`.
    pub facts: BTreeMap<&'a str, Vec<Fact<'a>>>,
    /// By keyword, the items of the lists that run parallel to an `enum`.
    pub labels: BTreeMap<&'a str, Vec<Fact<'a>>>,
    pub children: BTreeMap<Step<'a>, Outline<'a>>,
}

/// An outline, and the names under `$defs` that it leaves out because it shows their schemas in place.
pub struct Outlined<'a> {
    pub root: Outline<'a>,
    pub inlined: Vec<&'a Node>,
    pub alternatives: Alternatives,
}

/// With `budget`, references are followed. Without, they are text, and the work is linear.
pub fn outline<'a>(document: &Document<'a>, budget: Option<&Work>) -> Bounded<Outlined<'a>> {
    let mut builder = Builder {
        document,
        budget,
        open: Vec::new(),
        reached: HashSet::new(),
        companies: vec![Company::default()],
    };
    let mut root = Outline {
        span: document.root.anchor(),
        ..Outline::default()
    };
    builder.add(&mut root, document.root, 0)?;
    let mut inlined = Vec::new();
    let reached = std::mem::take(&mut builder.reached);
    // A definition that nothing refers to still reaches the model. Its own references stay text.
    builder.budget = None;
    for keyword in DEFINITIONS {
        for entry in document
            .member(document.root, keyword)
            .into_iter()
            .flat_map(Node::entries)
        {
            if reached.contains(&address(&entry.value)) {
                inlined.push(&entry.key);
            } else {
                builder.add_child(
                    &mut root,
                    Step::Definition(entry.name()),
                    entry.key.span,
                    &entry.value,
                    0,
                )?;
            }
        }
    }
    Ok(Outlined {
        root,
        inlined,
        alternatives: Alternatives::new(builder.companies),
    })
}

struct Builder<'d, 'a> {
    document: &'d Document<'a>,
    budget: Option<&'d Work>,
    /// The schemas being read, outermost first.
    open: Vec<usize>,
    reached: HashSet<usize>,
    /// By branch.
    companies: Vec<Company>,
}

impl<'a> Builder<'_, 'a> {
    fn spend(&self, node: &Node) -> Bounded<()> {
        self.budget
            .map_or(Ok(()), |budget| budget.spend(weight(node)))
    }

    fn add(&mut self, outline: &mut Outline<'a>, schema: &'a Node, branch: usize) -> Bounded<()> {
        if let Some(budget) = self.budget {
            budget.spend(1)?;
            if self.open.len() > MOST_DEPTH {
                return Err(TooComplex);
            }
        }
        if schema.as_map().is_none() {
            return self.note(outline, "schema", schema, branch);
        }
        self.open.push(address(schema));
        for entry in schema.entries() {
            self.spend(&entry.key)?;
            self.add_keyword(outline, entry.name(), &entry.value, branch)?;
        }
        self.open.pop();
        self.note_value_labels(outline, schema)
    }

    fn add_keyword(
        &mut self,
        outline: &mut Outline<'a>,
        keyword: &'a str,
        value: &'a Node,
        branch: usize,
    ) -> Bounded<()> {
        let (is_map, is_list) = (value.as_map().is_some(), value.as_list().is_some());
        match keyword {
            _ if idle::says_nothing(keyword, value) => {}
            "$ref" => match self.budget.and_then(|_| self.document.resolve(value)) {
                Some(target) => {
                    self.spend(value)?;
                    self.reached.insert(address(target));
                    if !self.open.contains(&address(target)) {
                        self.add(outline, target, branch)?;
                    }
                }
                None => self.note(outline, keyword, value, branch)?,
            },
            _ if DEFINITIONS.contains(&keyword)
                && is_map
                && self.open.last() == Some(&address(self.document.root)) => {}
            "allOf" | "anyOf" | "oneOf" if is_list => {
                let is_choice = keyword != "allOf" && value.items().len() > 1;
                for part in value.items() {
                    // What stands beside an `if` holds only in that case.
                    if is_choice || part.get("if").is_some() {
                        self.add_alternative(outline, part, branch)?;
                    } else {
                        self.add(outline, part, branch)?;
                    }
                }
            }
            "properties" if is_map => {
                for entry in value.entries() {
                    self.spend(&entry.key)?;
                    self.add_child(
                        outline,
                        Step::Property(entry.name()),
                        entry.key.span,
                        &entry.value,
                        branch,
                    )?;
                }
            }
            "required" if is_list && value.items().iter().all(|name| name.as_str().is_some()) => {
                self.spend(value)?;
                for name in value.items() {
                    let step = Step::Property(name.as_str().unwrap_or_default());
                    child(outline, step, name.span, branch).required = Some(name.span);
                    self.accompany(branch, Company::of(outline.path, keyword, name));
                }
            }
            "items" | "prefixItems" if is_list => {
                for (index, item) in value.items().iter().enumerate() {
                    self.add_child(outline, Step::Item(index), item.anchor(), item, branch)?;
                }
            }
            "items" | "additionalItems" if is_map => {
                self.add_child(outline, Step::Items, value.anchor(), value, branch)?
            }
            "additionalProperties" if is_map => {
                self.add_child(outline, Step::Others, value.anchor(), value, branch)?
            }
            "type" | "enum" => {
                one_or_many(value)
                    .iter()
                    .try_for_each(|item| self.note(outline, keyword, item, branch))?;
            }
            "const" => self.note(outline, "enum", value, branch)?,
            _ => self.note(outline, keyword, value, branch)?,
        }
        Ok(())
    }

    fn add_alternative(
        &mut self,
        outline: &mut Outline<'a>,
        schema: &'a Node,
        outer: usize,
    ) -> Bounded<()> {
        let branch = self.companies.len();
        self.companies.push(Company::default());
        self.add(outline, schema, branch)?;
        self.accompany(outer, self.companies[branch]);
        Ok(())
    }

    fn accompany(&mut self, branch: usize, company: Company) {
        if branch != 0 {
            self.companies[branch].add(company);
        }
    }

    /// A list such as `enumDescriptions` says something of each value by its position.
    fn note_value_labels(&mut self, outline: &mut Outline<'a>, schema: &'a Node) -> Bounded<()> {
        let Some(values) = schema.get("enum").and_then(Node::as_list) else {
            return Ok(());
        };
        for list in schema
            .entries()
            .iter()
            .filter(|entry| holds(entry.name()) == Holds::Anything)
        {
            for (value, label) in values.iter().zip(list.value.items()) {
                self.spend(value)?;
                let branch = self.companies.len();
                self.companies
                    .push(Company::of(outline.path, "enum", value));
                let labels = outline.labels.entry(list.name()).or_default();
                labels.push(Fact {
                    value: label,
                    branch,
                });
            }
        }
        Ok(())
    }

    fn add_child(
        &mut self,
        parent: &mut Outline<'a>,
        step: Step<'a>,
        span: Span,
        schema: &'a Node,
        branch: usize,
    ) -> Bounded<()> {
        let outline = child(parent, step, span, branch);
        if outline.required == Some(outline.span) {
            outline.span = span;
        }
        self.add(outline, schema, branch)
    }

    fn note(
        &mut self,
        outline: &mut Outline<'a>,
        keyword: &'a str,
        value: &'a Node,
        branch: usize,
    ) -> Bounded<()> {
        outline
            .facts
            .entry(keyword)
            .or_default()
            .push(Fact { value, branch });
        if branch != 0 {
            self.accompany(branch, Company::of(outline.path, keyword, value));
        }
        self.spend(value)
    }
}

fn child<'o, 'a>(
    parent: &'o mut Outline<'a>,
    step: Step<'a>,
    span: Span,
    branch: usize,
) -> &'o mut Outline<'a> {
    let outline = parent.children.entry(step).or_insert(Outline {
        span,
        path: company::hash((parent.path, step)),
        is_in_branch: true,
        ..Outline::default()
    });
    outline.is_in_branch &= branch != 0;
    outline
}
