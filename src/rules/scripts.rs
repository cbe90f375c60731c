//! A change to a script that runs unasked is a change to what runs it.

use super::autoruns::HELP;
use crate::analysis::scripts::ScriptChange;
use crate::finding::{Finding, Findings, Rule};
use crate::text::words::quote;

pub fn check(change: &ScriptChange, findings: &mut Findings) {
    let ScriptChange { script, caller, .. } = change;
    let name = match &script.name {
        Some(name) => format!("the script {} of {}", quote(name), quote(&script.path)),
        None => quote(&script.path),
    };
    let (trigger, place) = (&caller.trigger, change.place());
    findings.mask_secrets_in(&caller.config.source);
    findings.mask_secrets_in(&place.source);
    let finding = if change.after.is_some() {
        let how = if change.before.is_some() {
            "changed"
        } else {
            "is new"
        };
        let message = format!("{name} {how}, and {trigger} runs it unasked");
        Finding::new(Rule::AutorunChanged, place, message)
            .related(caller.config.source.at(caller.span), "called from here")
            .help(HELP)
    } else {
        let (rule, effect) = if caller.is_guard {
            (Rule::PermissionWidened, "no longer guards with it")
        } else {
            (Rule::AutorunChanged, "runs whatever takes its place")
        };
        Finding::new(
            rule,
            place,
            format!("{name} is gone, so {trigger} {effect}"),
        )
        .help("restore the script, or remove what calls it")
    };
    findings.push(finding);
}
