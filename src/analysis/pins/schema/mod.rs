//! Compares two JSON schemas by meaning. `explain` says what differs, and `subset` which of those
//! differences can break a caller.

mod explain;

use std::collections::{HashMap, HashSet};

use self::explain::Explained;
use super::Trust;
use super::difference::Difference;
use crate::schema::Compatibility;
use crate::schema::document::{Document, weight};
use crate::schema::outline::{self, Outlined};
use crate::schema::subset::{self, Fault};
use crate::schema::types::Kind;
use crate::syntax::Node;
use crate::text::names::words_in;
use crate::text::words::{quote, quote_all};
use crate::text::work::{TooComplex, Work};

/// Steps of work allowed for each value in the two schemas.
const SUBSET_STEPS: usize = 100;
const OUTLINE_STEPS: usize = 10;
/// Large schemas get the lower rate for both, and this much more.
const SPARE_STEPS: usize = 50_000;

/// Inputs may widen, and outputs may narrow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

impl Direction {
    fn name(self, path: &str) -> String {
        match (self, path) {
            (Self::Input, "") => "the input".to_owned(),
            (Self::Output, "") => "the output".to_owned(),
            (Self::Input, _) => quote(path),
            (Self::Output, _) => format!("output {}", quote(path)),
        }
    }
}

/// For two schemas that are not written the same; there is always at least one difference.
pub fn compare(old: &Node, new: &Node, direction: Direction) -> Vec<Difference> {
    let size = weight(old) + weight(new);
    let (before, after) = (Document::new(old), Document::new(new));
    let budget = Work::new(OUTLINE_STEPS * size);
    let outlines = |budget| {
        Ok::<_, TooComplex>((
            outline::outline(&before, budget)?,
            outline::outline(&after, budget)?,
        ))
    };
    let whole = direction.name("");
    let undecided = |trust| {
        let headline = format!("{whole} schema is too complex to tell whether callers still work");
        Difference::new(headline, trust)
            .graded(Compatibility::Unknown)
            .at(new.anchor())
    };
    let Ok((old_outline, new_outline)) = outlines(Some(&budget)).or_else(|_| outlines(None)) else {
        return vec![undecided(Trust::Unknown)];
    };
    let mut explained = explain::explain(&old_outline, &new_outline, direction);
    let budget = Work::new((SUBSET_STEPS * size).min(SPARE_STEPS + OUTLINE_STEPS * size));
    let faults = match direction {
        Direction::Input => subset::faults(&before, &after, Some(Kind::Object), &budget),
        Direction::Output => subset::faults(&after, &before, None, &budget),
    };
    let unexplained = match faults {
        Ok(faults) => {
            grade(&mut explained, &faults, direction).map(|difference| difference.at(new.anchor()))
        }
        Err(TooComplex) => Some(undecided(Trust::Same)),
    };
    let mut differences: Vec<Difference> =
        explained.into_iter().map(|one| one.difference).collect();
    differences.extend(unexplained);
    differences.extend(new_definition_names(&old_outline, &new_outline, &before));
    if differences.is_empty() {
        let headline = format!("{whole} schema was rewritten, and breaks no caller");
        differences.push(Difference::new(headline, Trust::Same).at(new.anchor()));
    }
    differences
}

/// Keywords that a fault does not tell apart.
fn family(keyword: &str) -> &str {
    match keyword {
        "exclusiveMinimum" => "minimum",
        "exclusiveMaximum" => "maximum",
        "then" | "else" => "if",
        "schema" => "type",
        _ => keyword,
    }
}

/// Grades each difference by the faults that it accounts for. If the worst fault is left over, as
/// when only a combinator changed, it becomes a difference of its own.
fn grade(
    explained: &mut [Explained],
    faults: &[Fault],
    direction: Direction,
) -> Option<Difference> {
    let mut verdicts: HashMap<(&str, Option<&str>), Compatibility> = HashMap::new();
    for fault in faults {
        for keyword in [None, Some(fault.keyword)] {
            let verdict = verdicts
                .entry((&fault.path, keyword))
                .or_insert(fault.verdict);
            *verdict = fault.verdict.max(*verdict);
        }
    }
    for Explained {
        difference,
        paths,
        keyword,
    } in explained.iter_mut()
    {
        let found = paths
            .iter()
            .filter_map(|path| verdicts.get(&(path.as_str(), keyword.map(family))).copied());
        difference.compatibility = found.fold(difference.compatibility, Ord::max);
    }
    let worst = faults.iter().rev().max_by_key(|fault| fault.verdict)?;
    if explained
        .iter()
        .any(|one| one.difference.compatibility >= worst.verdict)
    {
        return None;
    }
    let effect = match (direction, worst.verdict) {
        (Direction::Input, Compatibility::Breaking) => "no longer accepts all that it did",
        (Direction::Input, _) => "may no longer accept all that it did",
        (Direction::Output, Compatibility::Breaking) => "can hold values that it could not",
        (Direction::Output, _) => "may hold values that it could not",
    };
    let headline = format!(
        "{} {effect}, by its {}",
        direction.name(&worst.path),
        quote(worst.keyword)
    );
    Some(Difference::new(headline, Trust::Same).graded(worst.verdict))
}

/// Moving a schema under `$defs` has to give it a name, which the model reads too. Names that only
/// repeat a parameter's are structure, and so is one more word; beyond that they are text.
fn new_definition_names(old: &Outlined, new: &Outlined, before: &Document) -> Option<Difference> {
    let known: HashSet<&str> = old
        .inlined
        .iter()
        .filter_map(|name| name.as_str())
        .collect();
    let added: Vec<&Node> = new
        .inlined
        .iter()
        .copied()
        .filter(|name| !known.contains(name.as_str().unwrap_or_default()))
        .collect();
    let span = added.first()?.span;
    let names: Vec<&str> = added.iter().filter_map(|name| name.as_str()).collect();
    let parameters: HashSet<Vec<String>> = before
        .property_names
        .iter()
        .map(|name| words_in(name))
        .collect();
    let novel: Vec<String> = names
        .iter()
        .map(|name| words_in(name))
        .filter(|words| !parameters.contains(words))
        .flatten()
        .collect();
    let is_plain = |name: &&str| {
        name.len() <= 64
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let is_structure = names.iter().all(is_plain) && novel.len() <= 1 && novel.concat().len() <= 12;
    let headline = format!("`$defs` now has {}", quote_all(&names, "and"));
    (!is_structure).then(|| {
        Difference::new(headline, Trust::Changed)
            .screened("", &names.join("\n"))
            .at(span)
    })
}
