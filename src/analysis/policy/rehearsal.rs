//! What a policy edit that only tightens on paper does to the verdict on the files that are there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::finding::{Finding, Severity};
use crate::policy::{Policy, SideEffect};

/// One revision, judged under one policy.
pub struct Rehearsed {
    pub findings: Vec<Finding>,
    pub unread: BTreeSet<String>,
    pub pin_files: BTreeSet<String>,
    /// By its path, the strongest side effects that a flow can reach.
    pub reach: BTreeMap<String, SideEffect>,
}

pub enum Effect {
    /// This finding gated, and no longer does.
    Hides(Box<Finding>),
    /// This file was read, and no longer is.
    LeavesUnread(String),
    /// This file was exempt, and holds an error or pins. Nobody had to review those, and from now
    /// on they would count as existing wherever they are moved.
    Uncovers(String),
    /// This flow counts as stronger, so a later change could give it a tool that really is.
    Raises { path: String, level: SideEffect },
}

pub fn side_effects(
    old: &Policy,
    before: &Rehearsed,
    after: &Rehearsed,
    gating: Severity,
) -> Vec<Effect> {
    let newly_unread = after
        .unread
        .difference(&before.unread)
        .filter(|path| !old.excludes(path));
    let mut effects: Vec<Effect> = newly_unread.cloned().map(Effect::LeavesUnread).collect();

    // By place, not by rule: a stricter policy may report the same thing under another rule.
    let mut gravest = HashMap::new();
    for finding in &after.findings {
        let severity = gravest
            .entry((finding.place.path(), finding.place.span))
            .or_insert(finding.severity);
        *severity = finding.severity.max(*severity);
    }
    for finding in before
        .findings
        .iter()
        .filter(|finding| finding.severity >= gating)
    {
        let is_in_policy = old
            .source()
            .is_some_and(|source| source.path == finding.place.path());
        let now = gravest.get(&(finding.place.path(), finding.place.span));
        if !is_in_policy && now.is_none_or(|&now| now < finding.severity) {
            effects.push(Effect::Hides(Box::new(finding.clone())));
        }
    }

    let gates = after
        .findings
        .iter()
        .filter(|finding| finding.severity >= gating);
    let faulty = gates
        .filter(|finding| was_exempt_by_path(old, finding))
        .map(|finding| finding.place.path());
    let pins = after
        .pin_files
        .difference(&before.pin_files)
        .map(String::as_str);
    let uncovered: BTreeSet<&str> = faulty
        .chain(pins.filter(|path| old.excludes(path)))
        .collect();
    effects.extend(
        uncovered
            .into_iter()
            .map(|path| Effect::Uncovers(path.to_owned())),
    );
    effects.extend(raised_flows(before, after));
    effects
}

fn raised_flows(before: &Rehearsed, after: &Rehearsed) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (path, &level) in &after.reach {
        if before.reach.get(path).is_some_and(|&old| old < level) {
            let path = path.clone();
            effects.push(Effect::Raises { path, level });
        }
    }
    effects
}

fn was_exempt_by_path(old: &Policy, finding: &Finding) -> bool {
    let path = finding.place.path();
    old.excludes(path)
        || old
            .ignores_matching(finding, path)
            .any(|ignore| ignore.path.is_some())
}
