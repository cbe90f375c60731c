//! What a policy edit that only tightens on paper does to the verdict on the files that are there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::finding::{Finding, Severity};
use crate::policy::{Policy, SideEffect};

/// One revision, judged under one policy.
pub struct Rehearsed {
    pub findings: Vec<Finding>,
    pub unread: BTreeSet<String>,
    pub pin_files: BTreeSet<String>,
    /// By path.
    pub flows: BTreeMap<String, RehearsedFlow>,
}

pub struct RehearsedFlow {
    pub name: String,
    /// The strongest side effects that it can reach.
    pub reach: SideEffect,
}

pub enum Effect {
    /// This finding gated, and no longer does.
    Hides(Box<Finding>),
    /// This file was read, and no longer is.
    LeavesUnread(String),
    /// This file was exempt, and holds an error, pins or another version of a flow. Nobody had to
    /// review those, and from now on they would count as existing wherever they are moved.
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
        .chain(
            pins.chain(new_namesakes(before, after))
                .filter(|path| old.excludes(path)),
        )
        .collect();
    effects.extend(
        uncovered
            .into_iter()
            .map(|path| Effect::Uncovers(path.to_owned())),
    );
    effects.extend(raised_flows(before, after));
    effects
}

/// The paths of the flows that only `after` reads, and that have the name of one that both do.
fn new_namesakes<'a>(before: &Rehearsed, after: &'a Rehearsed) -> Vec<&'a str> {
    let names: BTreeSet<&String> = before.flows.values().map(|flow| &flow.name).collect();
    let namesakes = after
        .flows
        .iter()
        .filter(|&(path, flow)| names.contains(&flow.name) && !before.flows.contains_key(path));
    namesakes.map(|(path, _)| path.as_str()).collect()
}

fn raised_flows(before: &Rehearsed, after: &Rehearsed) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (path, flow) in &after.flows {
        if before
            .flows
            .get(path)
            .is_some_and(|old| old.reach < flow.reach)
        {
            effects.push(Effect::Raises {
                path: path.clone(),
                level: flow.reach,
            });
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
