//! What `flowpin guard` would have done with a call, by the guard's own functions.

use serde_json::Value as Json;

use super::cast::Cast;
use super::wire::Call;
use crate::analysis::flows::ruling::Ruling;
use crate::analysis::flows::servers::Pinned;
use crate::analysis::flows::tools::ToolFacts;
use crate::finding::{Finding, Findings};
use crate::guard::pins::Offer;
use crate::policy::{Permission, Policy};
use crate::syntax::{self, Budget, Language};
use crate::text::source::{Side, Source};

pub enum Guarded<'a> {
    Passed(Pinned<'a>),
    /// The policy allows the tool, and the arguments are refused for this reason.
    Misfit(Pinned<'a>, &'static str),
    Asked(Ruling),
    Denied(Ruling),
    Unpinned,
}

impl<'a> Guarded<'a> {
    pub fn of(cast: &Cast<'a>, call: &Call, policy: &Policy) -> Self {
        let Some(pinned) = cast.part_named(&call.name).and_then(|it| it.actor.pinned) else {
            return Self::Unpinned;
        };
        let forms = pinned.catalog.forms_of(&pinned.tool.name);
        let rulings = forms.map(|tool| Ruling::of_pinned(Pinned { tool, ..pinned }, policy));
        let ruling = rulings.fold(Ruling::Allowed, Ruling::max);
        match (ruling.permission(), misfit(pinned, call, policy)) {
            (Permission::Deny, _) => Self::Denied(ruling),
            (Permission::Prompt, _) => Self::Asked(ruling),
            (Permission::Allow, Some(reason)) => Self::Misfit(pinned, reason),
            (Permission::Allow, None) => Self::Passed(pinned),
        }
    }

    pub fn strictness(&self) -> u8 {
        match self {
            Self::Passed(_) => 0,
            Self::Misfit(..) => 1,
            Self::Asked(_) => 2,
            Self::Denied(_) => 3,
            Self::Unpinned => 4,
        }
    }

    /// Adds the verdict and, unless the policy stops such calls, the line that would.
    pub fn explain(&self, finding: Finding, policy: &Policy) -> Finding {
        let verdict = match self {
            Self::Passed(_) => format!("not have stopped this call, as {}", Ruling::Allowed),
            Self::Misfit(_, reason) => format!("have stopped this call, but only because {reason}"),
            Self::Asked(ruling) => format!("have stopped this call to ask a person, as {ruling}"),
            Self::Denied(ruling) => format!("have stopped this call, as {ruling}"),
            Self::Unpinned => {
                "have stopped this call, but only because its tool is not pinned".into()
            }
        };
        let finding = finding.detail(format!("`flowpin guard` would {verdict}"));
        let &(Self::Passed(pinned) | Self::Misfit(pinned, _)) = self else {
            return finding;
        };
        let name = format!("{}__{}", pinned.catalog.server, pinned.tool.name);
        let line = format!("{}: {{policy: prompt}}", Json::from(globset::escape(&name)));
        let finding = finding.help(format!(
            "to stop such calls, put `{line}` under `tools` in the policy"
        ));
        match ToolFacts::of_pinned(pinned, policy).permission {
            Some(allowing) => finding.related(allowing.place, "this entry allows it"),
            None => finding,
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
