//! `autorun-changed`: something that runs unasked, or its environment, is added or changed.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::agents::{place_of, setting_in_words, with_origin, with_values};
use super::permissions;
use crate::analysis::agent::AgentChange;
use crate::finding::{Finding, Rule};
use crate::grant::{GrantKind, Power, Shift};
use crate::inputs::client::{AgentGrant, Role, Topic};
use crate::text::words::quote;

pub const HELP: &str = "read what it does: it runs with each developer's rights";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trigger<'c> {
    pub file: &'c SmolStr,
    pub name: &'c SmolStr,
}

pub struct AutorunChanges<'c> {
    /// The widest shift of each action, by trigger.
    widened: BTreeMap<(Trigger<'c>, &'c SmolStr), (Role, &'c Shift<Topic>)>,
    /// The commands that each trigger no longer runs. An edited one is among them.
    dropped: BTreeMap<Trigger<'c>, Vec<&'c AgentGrant>>,
}

impl<'c> AutorunChanges<'c> {
    pub fn new(shifts: &'c [Shift<Topic>]) -> Self {
        let mut dropped: BTreeMap<Trigger, Vec<&AgentGrant>> = BTreeMap::new();
        for shift in shifts.iter().filter(|shift| !shift.widens()) {
            if let Topic::Autorun {
                file,
                trigger: name,
                role: Role::Runs,
                ..
            } = &shift.about.topic
            {
                let commands = dropped.entry(Trigger { file, name }).or_default();
                commands.push(&shift.about);
            }
        }
        Self {
            widened: BTreeMap::new(),
            dropped,
        }
    }

    /// Shifts come in order of topic, so the first of an action has its weightiest role.
    pub fn add(
        &mut self,
        trigger: Trigger<'c>,
        action: &'c SmolStr,
        role: Role,
        shift: &'c Shift<Topic>,
    ) {
        self.widened
            .entry((trigger, action))
            .or_insert((role, shift));
    }

    pub fn findings(self, change: &AgentChange) -> Vec<Finding> {
        let mut by_trigger: BTreeMap<Trigger, Vec<(Role, &Shift<Topic>)>> = BTreeMap::new();
        for ((trigger, _), shift) in self.widened {
            by_trigger.entry(trigger).or_default().push(shift);
        }
        let known: BTreeSet<&Topic> = change.before.grants().map(|grant| &grant.topic).collect();
        let mut shown_files = BTreeSet::new();
        let mut findings = Vec::new();
        for (trigger, shifts) in by_trigger {
            let dropped = self.dropped.get(&trigger).map_or(&[][..], Vec::as_slice);
            let mut runs = |shift: &'c Shift<Topic>| {
                let is_known = known.contains(&shift.about.topic);
                let finding = runs(change, trigger, shift, is_known);
                let replaced = most_alike(&shift.about.target, dropped).filter(|_| !is_known);
                with_command_edit(finding, replaced, &shift.about, &mut shown_files)
            };
            // One guard for another is an edit, and needs only one finding.
            if let [(Role::Runs, new), (Role::Guards, old)]
            | [(Role::Guards, old), (Role::Runs, new)] = shifts[..]
            {
                let detail = format!("it replaces the guard {}", quote(&old.about.target));
                findings.push(runs(new).detail(detail));
                continue;
            }
            findings.extend(shifts.into_iter().map(|(role, shift)| match role {
                Role::Runs => runs(shift),
                _ => disarmed(change, trigger, role, shift),
            }));
        }
        findings
    }
}

fn runs(change: &AgentChange, trigger: Trigger, shift: &Shift<Topic>, is_known: bool) -> Finding {
    let when = if is_known { "in more cases" } else { "unasked" };
    let command = quote(&shift.about.target);
    let message = format!("{} now runs {command} {when}", trigger.name);
    changed(change, shift, message)
}

/// If the command is as it was, what changed is beside it, such as its variables or its folder.
/// Then the edit is that of its file, which is shown once.
fn with_command_edit<'c>(
    finding: Finding,
    replaced: Option<&AgentGrant>,
    new: &'c AgentGrant,
    shown_files: &mut BTreeSet<&'c str>,
) -> Finding {
    match replaced {
        None => finding.edit("", &new.target),
        Some(old) if old.target != new.target => finding.edit(&old.target, &new.target),
        Some(old) if shown_files.insert(new.place.path()) => Finding {
            place: new.place.clone(),
            ..finding.edit(&old.place.source.text, &new.place.source.text)
        },
        Some(_) => finding,
    }
}

/// The candidate that starts and ends with the most of `command`.
fn most_alike<'c>(command: &str, candidates: &[&'c AgentGrant]) -> Option<&'c AgentGrant> {
    /// Keeps the cost linear. A poor match only makes the edit look larger.
    const MOST_COMPARED: usize = 20;
    let candidates = candidates.iter().copied().take(MOST_COMPARED);
    candidates.max_by_key(|candidate| {
        let (old, new) = (candidate.target.bytes(), command.bytes());
        let start = old.clone().zip(new.clone()).take_while(|(a, b)| a == b);
        let end = old.rev().zip(new.rev()).take_while(|(a, b)| a == b);
        start.count() + end.count()
    })
}

fn disarmed(change: &AgentChange, trigger: Trigger, role: Role, shift: &Shift<Topic>) -> Finding {
    let effect = match role {
        Role::ShortTimeout => "has less time, and lets the agent go on when that runs out",
        Role::FailsClosed => "no longer stops the agent when it fails",
        Role::Runs | Role::Guards => "no longer guards all that it did",
    };
    let message = format!("{} {} {effect}", trigger.name, quote(&shift.about.target));
    permissions::widened(change, shift, message)
        .help("keep the guard unless the work no longer needs it")
}

pub fn setting(
    change: &AgentChange,
    shift: &Shift<Topic>,
    kind: GrantKind,
    key: &str,
    is_item: bool,
) -> Finding {
    let effect = match kind {
        GrantKind::Environment => "which can redirect the agent's traffic or change what it runs",
        GrantKind::Plugin => "which can bring in code that runs unasked",
        _ => "which changes what runs unasked",
    };
    let what = setting_in_words(shift, key, is_item);
    with_values(changed(change, shift, format!("{what}, {effect}")), shift)
}

/// `key` leads to the mapping of variables.
pub fn variable(change: &AgentChange, shift: &Shift<Topic>, key: &str) -> Finding {
    if shift.after.is_some() && matches!(shift.about.power, Power::Decides(_)) {
        return setting(change, shift, GrantKind::Environment, key, true);
    }
    let what = setting_in_words(shift, key, true);
    let finding = permissions::widened(
        change,
        shift,
        format!("{what}, which may have held the agent back"),
    );
    finding.help("keep it unless nothing depends on it")
}

pub fn code(change: &AgentChange, shift: &Shift<Topic>) -> Finding {
    let how = if shift.before.is_some() {
        "changed"
    } else {
        "is new"
    };
    let message = format!("this plugin code {how}, and the client loads it unasked");
    let [before, after] = [&shift.before, &shift.after]
        .map(|grant| grant.as_ref().map_or("", |grant| &grant.place.source.text));
    with_file_edit(changed(change, shift, message), before, after)
}

/// For a file that is there. One that was not read has no text, and must not look emptied.
pub fn with_file_edit(finding: Finding, before: &str, after: &str) -> Finding {
    if after.is_empty() {
        finding.detail("it has no text to show: it is empty, binary or too large")
    } else {
        finding.edit(before, after)
    }
}

fn changed(change: &AgentChange, shift: &Shift<Topic>, message: String) -> Finding {
    let finding = Finding::new(Rule::AutorunChanged, place_of(change, shift), message);
    with_origin(finding, shift).help(HELP)
}
