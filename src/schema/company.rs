//! The company of a text is the constraints that stand beside it, in one alternative of an `anyOf`
//! or `oneOf`. "A safe preview" beside `const: list` means something else beside `const: wipe`.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use super::document::value_key;
use super::keywords::constrains;
use crate::syntax::Node;

/// Its keys are random, so that no schema can be written to give two sums that collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

pub fn hash(value: impl Hash) -> u64 {
    HASHER.hash_one(value)
}

/// Sums of hashes, so that order does not count. All are zero outside any alternative.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Company {
    /// Of each `const`, each item of an `enum`, and each `if`.
    values: u64,
    /// Of the types, and the names that are required.
    form: u64,
    /// Of every constraint.
    all: u64,
}

impl Company {
    /// `path` is a hash of the way to the schema that has the keyword.
    pub fn of(path: u64, keyword: &str, value: &Node) -> Self {
        if !constrains(keyword) {
            return Self::default();
        }
        let all = hash((path, keyword, value_key(value)));
        Self {
            values: if matches!(keyword, "enum" | "if") {
                all
            } else {
                0
            },
            form: if matches!(keyword, "type" | "required") {
                all
            } else {
                0
            },
            all,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.values = self.values.wrapping_add(other.values);
        self.form = self.form.wrapping_add(other.form);
        self.all = self.all.wrapping_add(other.all);
    }
}

/// The alternatives of one schema.
#[derive(Default)]
pub struct Alternatives {
    /// By the number that facts know them by. Number 0 stands for no alternative.
    pub companies: Vec<Company>,
    forms: HashSet<u64>,
    wholes: HashSet<u64>,
}

impl Alternatives {
    pub fn new(companies: Vec<Company>) -> Self {
        Self {
            forms: companies.iter().map(|company| company.form).collect(),
            wholes: companies.iter().map(|company| company.all).collect(),
            companies,
        }
    }

    /// Whether a text that stood in `was`, one of these, has other neighbours in `now`, one of `later`.
    ///
    /// An alternative that only loosened a bound is still the same one. It is another if its values
    /// differ, or if what it was, or what it is, also stands on the other side.
    pub fn moved(&self, was: &HashSet<Company>, later: &Self, now: &HashSet<Company>) -> bool {
        later.tells_apart(was, now) || self.tells_apart(now, was)
    }

    /// Whether `theirs`, from the other side, holds an alternative that is not among `ours`.
    fn tells_apart(&self, theirs: &HashSet<Company>, ours: &HashSet<Company>) -> bool {
        let mut other_values = differences(theirs, ours, |company| company.values);
        let mut other_forms = differences(theirs, ours, |company| company.form);
        let mut other_wholes = differences(theirs, ours, |company| company.all);
        other_values.next().is_some()
            || other_forms.any(|form| self.forms.contains(&form))
            || other_wholes.any(|whole| self.wholes.contains(&whole))
    }
}

fn differences(
    ours: &HashSet<Company>,
    theirs: &HashSet<Company>,
    part: fn(&Company) -> u64,
) -> impl Iterator<Item = u64> {
    let theirs: HashSet<u64> = theirs.iter().map(part).collect();
    ours.iter()
        .map(part)
        .filter(move |sum| !theirs.contains(sum))
}
