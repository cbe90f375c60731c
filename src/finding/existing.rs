//! Which findings a change caused, and which its base had already.

use std::collections::HashMap;

use super::{Finding, Rule, Severity};

/// Marks the findings that the base has too. `renames` maps a head path to its path in the base.
pub fn mark_existing(head: &mut [Finding], base: &[Finding], renames: &HashMap<&str, &str>) {
    type Key = (Rule, Severity, String, String);
    let key = |finding: &Finding, path: &str| -> Key {
        let identity = finding.identity.as_ref().unwrap_or(&finding.message);
        (
            finding.rule,
            finding.severity,
            path.to_owned(),
            format!("{identity} {:?} {:?}", finding.server, finding.tool),
        )
    };
    let mut unmatched: HashMap<Key, Vec<&Finding>> = HashMap::new();
    for finding in base {
        unmatched
            .entry(key(finding, finding.place.path()))
            .or_default()
            .push(finding);
    }
    // When a change repeats an old fault, blame the copy whose surroundings the base lacks.
    for lines_compared in (0..=4).rev() {
        for finding in head.iter_mut().filter(|finding| finding.new) {
            let path = finding.place.path();
            let Some(twins) = unmatched.get_mut(&key(finding, renames.get(path).unwrap_or(&path)))
            else {
                continue;
            };
            let is_alike = |twin: &&Finding| {
                lines_up_to(twin, lines_compared).eq(lines_up_to(finding, lines_compared))
            };
            if let Some(index) = twins.iter().position(is_alike) {
                twins.remove(index);
                finding.new = false;
            }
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
