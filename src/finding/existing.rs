//! Which findings a change caused, and which its base had already.

use std::collections::HashMap;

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
