//! What `flowpin guard` would have done with a call, by the guard's own functions.

use serde_json::Value as Json;

use super::cast::Cast;
use super::wire::Call;
use crate::analysis::flows::ruling::Ruling;
use crate::analysis::flows::servers::Pinned;
use crate::finding::{Finding, Findings};
use crate::guard::pins::Offer;
use crate::policy::{Permission, Policy};
use crate::syntax::{self, Budget, Language};
use crate::text::source::{Side, Source};

pub struct Guarded<'a> {
    /// `None` for a stand-in, and for a tool that the model made up.
    tool: Option<(Pinned<'a>, Ruling)>,
    /// Why the guard would refuse these arguments, if it would.
    misfit: Option<&'static str>,
}

impl<'a> Guarded<'a> {
    pub fn of(cast: &Cast<'a>, call: &Call, policy: &Policy) -> Self {
        let pinned = cast.part_named(&call.name).and_then(|it| it.actor.pinned);
        let ruling = pinned.and_then(|it| Ruling::of_name(it.catalog, &it.tool.name, policy));
        Self {
            tool: pinned.zip(ruling),
            misfit: pinned.and_then(|pinned| misfit(pinned, call, policy)),
        }
    }

    /// The least is the call that would get furthest.
    pub fn strictness(&self) -> (bool, Option<Ruling>, bool) {
        let ruling = self.tool.map(|(_, ruling)| ruling);
        (ruling.is_none(), ruling, self.misfit.is_some())
    }

    /// Adds the verdict and, unless the policy stops such calls, the line that would.
    pub fn explain(&self, finding: Finding, policy: &Policy) -> Finding {
        let Some((pinned, ruling)) = self.tool else {
            return finding.detail("`flowpin guard` would have stopped this call, but only because its tool is not pinned");
        };
        let verdict = match (ruling.permission(), self.misfit) {
            (Permission::Deny, _) => format!("have stopped this call, as {ruling}"),
            (Permission::Prompt, _) => {
                format!("have stopped this call to ask a person, as {ruling}")
            }
            (Permission::Allow, Some(reason)) => {
                format!("have stopped this call, but only because {reason}")
            }
            (Permission::Allow, None) => format!("not have stopped this call, as {ruling}"),
        };
        let finding = finding.detail(format!("`flowpin guard` would {verdict}"));
        if ruling != Ruling::Allowed {
            return finding;
        }
        let name = format!("{}__{}", pinned.catalog.server, pinned.tool.name);
        let key = globset::escape(&name);
        let line = format!("{}: {{policy: prompt}}", Json::from(key.as_str()));
        let help = format!("to stop such calls, put `{line}` under `tools` in the policy");
        // A key that is given twice makes the policy invalid.
        let mut entries = policy.entries_for(&[&name]).into_iter();
        match entries.find(|entry| entry.pattern.text.value == key) {
            Some(entry) => finding
                .help(format!("{help}, merged into the entry that has this key"))
                .related(entry.place.clone(), "set `policy: prompt` here"),
            None => finding.help(help),
        }
    }
}

fn misfit(pinned: Pinned, call: &Call, policy: &Policy) -> Option<&'static str> {
    let source = Source::new("arguments", call.text.as_str(), Side::Head);
    let (mut budget, mut faults) = (Budget::new(policy.limits.parse), Findings::default());
    let arguments = syntax::parse(&source, Language::Json, &mut budget, &mut faults);
    let offer = Offer::new(pinned.tool.definition.as_ref()?.value.clone(), false);
    let checked = offer.check(arguments.as_ref().filter(|_| faults.is_empty()));
    checked.err().map(|misfit| misfit.reason)
}
