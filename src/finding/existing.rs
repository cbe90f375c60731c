//! Which findings a change caused, and which its base had already.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::{Finding, Rule, Severity};

/// What two findings must share to be the same one.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    rule: Rule,
    severity: Severity,
    path: &'a str,
    identity: &'a str,
    server: Option<&'a str>,
    tool: Option<&'a str>,
    lines: Vec<&'a str>,
}

impl<'a> Likeness<'a> {
    fn of(finding: &'a Finding, path: &'a str, lines: usize) -> Self {
        Self {
            rule: finding.rule,
            severity: finding.severity,
            path,
            identity: finding.identity.as_ref().unwrap_or(&finding.message),
            server: finding.server.as_deref(),
            tool: finding.tool.as_deref(),
            lines: lines_up_to(finding, lines).collect(),
        }
    }
}

/// What is kept of a finding past the cap: enough to know it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark(u64);

impl Mark {
    pub fn of(finding: &Finding) -> Self {
        // The key is random, so nobody can prepare two findings with one mark.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(HASHER.hash_one(Likeness::of(finding, "", 0)))
    }

    fn all_in(finding: &Finding) -> Vec<Self> {
        if finding.unlisted.is_empty() {
            vec![Self::of(finding)]
        } else {
            finding.unlisted.clone()
        }
    }
}

/// Marks the findings that the base has too. `renames` maps a head path to its path in the base.
pub fn mark_existing(head: &mut [Finding], base: &[Finding], renames: &HashMap<&str, &str>) {
    let mut unmatched: Vec<&Finding> = base.iter().collect();
    // When a change repeats an old fault, blame the copy whose surroundings the base lacks.
    for lines in (0..=4).rev() {
        let mut twins: HashMap<Likeness, Vec<&Finding>> = HashMap::new();
        for &finding in unmatched.iter().rev() {
            let likeness = Likeness::of(finding, finding.place.path(), lines);
            twins.entry(likeness).or_default().push(finding);
        }
        let mut existing = Vec::new();
        for (index, finding) in head.iter().enumerate().filter(|(_, finding)| finding.new) {
            let path = finding.place.path();
            let likeness = Likeness::of(finding, renames.get(path).unwrap_or(&path), lines);
            if twins.get_mut(&likeness).and_then(Vec::pop).is_some() {
                existing.push(index);
            }
        }
        unmatched = twins.into_values().flatten().collect();
        unmatched.sort_by_key(|finding| finding.place.span.start);
        for index in existing {
            head[index].new = false;
        }
    }
    if head
        .iter()
        .chain(base)
        .any(|finding| !finding.unlisted.is_empty())
    {
        mark_across_the_cap(head, &unmatched, renames);
    }
}

/// Mending one fault of many moves the next from past the cap into the list.
fn mark_across_the_cap(
    head: &mut [Finding],
    unmatched: &[&Finding],
    renames: &HashMap<&str, &str>,
) {
    let mut left: HashMap<&str, HashMap<Mark, usize>> = HashMap::new();
    for finding in unmatched {
        let in_file = left.entry(finding.place.path()).or_default();
        for mark in Mark::all_in(finding) {
            *in_file.entry(mark).or_default() += 1;
        }
    }
    for finding in head.iter_mut().filter(|finding| finding.new) {
        let path = finding.place.path();
        let Some(in_file) = left.get_mut(renames.get(path).copied().unwrap_or(path)) else {
            continue;
        };
        let is_known = Mark::all_in(finding).iter().all(|mark| {
            let count = in_file.get_mut(mark).filter(|count| **count > 0);
            count.map(|count| *count -= 1).is_some()
        });
        finding.new = !is_known;
    }
}

/// The finding's line and those before it, nearest first, as far as they lie close by.
fn lines_up_to(finding: &Finding, count: usize) -> impl Iterator<Item = &str> {
    let (source, offset) = (&finding.place.source, finding.place.span.start as usize);
    let end = source
        .text
        .floor_char_boundary(source.line_at(offset).1.end.min(offset + 200));
    source.text[source.text.floor_char_boundary(end.saturating_sub(600))..end]
        .lines()
        .rev()
        .take(count)
        .map(str::trim)
}
