//! Compares two JSON schemas by meaning. `explain` says what differs, and `subset` which of those
//! differences can break a caller.

mod explain;
mod keywords;

use std::collections::{HashMap, HashSet};

use self::explain::Explained;
use super::Trust;
use super::difference::Difference;
use super::edit::{SchemaEdit, SchemaSide};
use crate::schema::Compatibility;
use crate::schema::document::{Document, weight};
use crate::schema::outline::{self, Outlined};
use crate::schema::subset::{self, Fault};
use crate::schema::types::Kind;
use crate::syntax::Node;
use crate::text::names::words_in;
use crate::text::work::{Bounded, TooComplex, Work};

/// Steps of work allowed for each value in the two schemas.
const SUBSET_STEPS: usize = 100;
const OUTLINE_STEPS: usize = 10;
/// Large schemas get the lower rate for both, and this much more.
const SPARE_STEPS: usize = 50_000;

/// For two schemas that are not written the same; there is always at least one difference.
pub fn compare(old: &Node, new: &Node, side: SchemaSide) -> Vec<Difference> {
    let size = weight(old) + weight(new);
    let (before, after) = (Document::new(old), Document::new(new));
    let work = Work::new(OUTLINE_STEPS * size);
    let Ok((old_outline, new_outline)) =
        outlines(&before, &after, Some(&work)).or_else(|_| outlines(&before, &after, None))
    else {
        return vec![too_complex(side, Trust::Unknown).at(new.anchor())];
    };
    let mut explained = explain::explain(&old_outline, &new_outline, side);

    let work = Work::new((SUBSET_STEPS * size).min(SPARE_STEPS + OUTLINE_STEPS * size));
    let faults = match side {
        SchemaSide::Input => subset::faults(&before, &after, Some(Kind::Object), &work),
        SchemaSide::Output => subset::faults(&after, &before, None, &work),
    };
    let left_over = match faults {
        Ok(faults) => grade(&mut explained, &faults, side),
        Err(TooComplex) => Some(too_complex(side, Trust::Same)),
    };
    let mut differences: Vec<Difference> =
        explained.into_iter().map(|one| one.difference).collect();
    differences.extend(left_over.map(|difference| difference.at(new.anchor())));
    differences.extend(new_definition_names(
        &old_outline,
        &new_outline,
        &before,
        side,
    ));
    if differences.is_empty() {
        let edit = side.at("").edit(SchemaEdit::Rewritten);
        differences.push(Difference::new(edit, Trust::Same).at(new.anchor()));
    }
    differences
}

fn outlines<'a>(
    before: &Document<'a>,
    after: &Document<'a>,
    work: Option<&Work>,
) -> Bounded<(Outlined<'a>, Outlined<'a>)> {
    Ok((
        outline::outline(before, work)?,
        outline::outline(after, work)?,
    ))
}

fn too_complex(side: SchemaSide, trust: Trust) -> Difference {
    Difference::new(side.at("").edit(SchemaEdit::TooComplex), trust).graded(Compatibility::Unknown)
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
fn grade(explained: &mut [Explained], faults: &[Fault], side: SchemaSide) -> Option<Difference> {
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
    let edit = SchemaEdit::Incompatible {
        keyword: worst.keyword,
        is_certain: worst.verdict == Compatibility::Breaking,
    };
    Some(Difference::new(side.at(&worst.path).edit(edit), Trust::Same).graded(worst.verdict))
}

/// Moving a schema under `$defs` has to give it a name, which the model reads too. Names that only
/// repeat a parameter's are structure, and so is one more word; beyond that they are text.
fn new_definition_names(
    old: &Outlined,
    new: &Outlined,
    before: &Document,
    side: SchemaSide,
) -> Option<Difference> {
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
    if names.iter().all(|name| is_identifier(name))
        && novel.len() <= 1
        && novel.concat().len() <= 12
    {
        return None;
    }
    let edit = SchemaEdit::DefinitionNames(names.iter().map(|&name| name.to_owned()).collect());
    let difference = Difference::new(side.at("").edit(edit), Trust::Changed);
    Some(difference.screened("", &names.join("\n")).at(span))
}

fn is_identifier(name: &str) -> bool {
    name.len() <= 64
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
