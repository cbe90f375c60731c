//! `autorun-changed`: something that runs unasked, or its environment, is added or changed.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::SmolStr;

use super::agents::{place_of, setting_in_words, with_origin};
use super::permissions;
use crate::analysis::agents::AgentChange;
use crate::finding::{Finding, Rule};
use crate::grant::{GrantKind, Shift};
use crate::inputs::client::{Role, Topic};
use crate::text::words::quote;

pub const HELP: &str = "read what it does: it runs with each developer's rights";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Trigger<'c> {
    pub file: &'c SmolStr,
    pub name: &'c SmolStr,
}

/// The widest shift of each action, by trigger.
#[derive(Default)]
pub struct AutorunChanges<'c>(BTreeMap<(Trigger<'c>, &'c SmolStr), (Role, &'c Shift<Topic>)>);

impl<'c> AutorunChanges<'c> {
    /// Shifts come in order of topic, so the first of an action has its weightiest role.
    pub fn add(
        &mut self,
        trigger: Trigger<'c>,
        action: &'c SmolStr,
        role: Role,
        shift: &'c Shift<Topic>,
    ) {
        self.0.entry((trigger, action)).or_insert((role, shift));
    }

    pub fn findings(self, change: &AgentChange) -> Vec<Finding> {
        let mut by_trigger: BTreeMap<Trigger, Vec<(Role, &Shift<Topic>)>> = BTreeMap::new();
        for ((trigger, _), shift) in self.0 {
            by_trigger.entry(trigger).or_default().push(shift);
        }
        let known: BTreeSet<&Topic> = change.before.grants().map(|grant| &grant.topic).collect();
        let mut findings = Vec::new();
        for (trigger, shifts) in by_trigger {
            // One guard for another is an edit, and needs only one finding.
            if let [(Role::Runs, new), (Role::Guards, old)]
            | [(Role::Guards, old), (Role::Runs, new)] = shifts[..]
            {
                let detail = format!("it replaces the guard {}", quote(&old.about.target));
                findings.push(runs(change, trigger, new, &known).detail(detail));
                continue;
            }
            findings.extend(shifts.into_iter().map(|(role, shift)| match role {
                Role::Runs => runs(change, trigger, shift, &known),
                _ => disarmed(change, trigger, role, shift),
            }));
        }
        findings
    }
}

fn runs(
    change: &AgentChange,
    trigger: Trigger,
    shift: &Shift<Topic>,
    known: &BTreeSet<&Topic>,
) -> Finding {
    let is_known = known.contains(&shift.about.topic);
    let when = if is_known { "in more cases" } else { "unasked" };
    let action = quote(&shift.about.target);
    changed(
        change,
        shift,
        format!("{} now runs {action} {when}", trigger.name),
    )
}

fn disarmed(change: &AgentChange, trigger: Trigger, role: Role, shift: &Shift<Topic>) -> Finding {
    let effect = match role {
        Role::Hurried => "has less time, and lets the agent go on when that runs out",
        Role::Refused => "is in a file without `\"version\": 1`, which the client may not load",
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
    changed(change, shift, format!("{what}, {effect}"))
}

pub fn code(change: &AgentChange, shift: &Shift<Topic>) -> Finding {
    let how = if shift.before.is_some() {
        "changed"
    } else {
        "is new"
    };
    changed(
        change,
        shift,
        format!("this plugin code {how}, and the client loads it unasked"),
    )
}

fn changed(change: &AgentChange, shift: &Shift<Topic>, message: String) -> Finding {
    let finding = Finding::new(Rule::AutorunChanged, place_of(change, shift), message);
    with_origin(finding, shift).help(HELP)
}
