//! What an edit to the policy does, and whether any verdict becomes milder by it.

mod rehearsal;
mod settings;
mod verdicts;

pub use self::rehearsal::{Effect, Rehearsed, RehearsedFlow, side_effects};
pub use self::settings::{List, Topic};
use crate::finding::{Rule, Severity};
use crate::grant::{self, Shift};
use crate::inputs::catalog::Catalog;
use crate::policy::Policy;

pub struct Edit {
    pub shift: Shift<Topic>,
    pub loosens: bool,
}

/// `catalogs` are the pinned tools, and `gating` is the lowest severity that fails a check.
pub fn compare(old: &Policy, new: &Policy, catalogs: &[&Catalog], gating: Severity) -> Vec<Edit> {
    let mut shifts = grant::compare_values(&settings::grants(old), &settings::grants(new));
    // An allowlist that comes or goes is one edit, whatever is on it.
    shifts.retain(|shift| match shift.about.topic {
        Topic::Item { list, .. } => list.is_in(old) && list.is_in(new),
        _ => true,
    });
    let modules = verdicts::milder_modules(old, new, gating);
    let tools = verdicts::milder_tools(old, new, catalogs);
    let excluded = verdicts::milder_exclusions(old, new);
    let ignored = verdicts::milder_ignores(old, new);
    let mut edits = Vec::new();
    for shift in shifts {
        let loosens = match &shift.about.topic {
            Topic::RuleLevel(rule) => verdicts::is_milder_level(*rule, old, new),
            Topic::Allowlist(List::Modules) => shift.widens() || modules.is_any(),
            Topic::Item {
                list: List::Modules,
                item,
            } => modules.blames(item),
            Topic::Item {
                list: List::Tools,
                item,
            } => tools.blames(item),
            Topic::Item {
                list: List::Exclude,
                item,
            } => shift.widens() && excluded.blames(item),
            Topic::Item {
                list: List::Ignore,
                item,
            } => shift.widens() && ignored.blames(item),
            // A scan has nothing to compare a server with once its pins are gone.
            Topic::Item {
                list: List::Servers,
                item,
            } if shift.after.is_none() => {
                catalogs.iter().any(|catalog| catalog.server.value == *item)
            }
            _ => shift.widens(),
        };
        edits.push(Edit { shift, loosens });
    }
    edits
}

/// Whether going back to `old` would need a consent that `new` no longer lets anyone give.
pub fn bars_its_revert(
    old: &Policy,
    new: &Policy,
    catalogs: &[&Catalog],
    gating: Severity,
) -> bool {
    can_be_loosened(old)
        && !can_be_loosened(new)
        && compare(new, old, catalogs, gating)
            .iter()
            .any(|edit| edit.loosens)
}

fn can_be_loosened(policy: &Policy) -> bool {
    match policy.level_of(Rule::PolicyChanged) {
        Some(Severity::Error) => false,
        Some(Severity::Review) => !policy.consent.bars_everyone(),
        _ => true,
    }
}
