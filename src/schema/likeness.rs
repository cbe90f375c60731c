//! Whether two schemas have the same constraints, written the same way.

use std::collections::HashSet;

use super::document::{Document, MOST_DEPTH, address, weight};
use super::keywords::{Holds, holds};
use crate::syntax::{Node, Value};
use crate::text::work::{Bounded, TooComplex, Work};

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
            Holds::Schema | Holds::Schemas => self.schemas(a, b, depth),
            holds if holds == Holds::NamedSchemas || keyword == "dependencies" => {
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
            _ => self.literals(a, b),
        }
    }

    fn literals(&self, a: &Node, b: &Node) -> Bounded<bool> {
        self.budget.spend(weight(a) + weight(b))?;
        Ok(a.same(b))
    }
}
