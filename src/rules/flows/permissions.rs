//! What a flow may do: `tool-denied`, `side-effect-ceiling`, `approval-missing`, `unsafe-retry` and
//! `safety-understated`.

use std::collections::HashSet;

use super::about;
use crate::analysis::flows::plan::Posture;
use crate::analysis::flows::tools::{Known, Origin};
use crate::analysis::flows::{Analysis, Call, Role};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::policy::{Permission, SideEffect};
use crate::text::source::Text;
use crate::text::words::quote;

pub fn check(analysis: &Analysis, flow: usize, findings: &mut Findings) {
    let model = analysis.flows()[flow];
    let is_approved = Posture::of(analysis, flow).requires_approval;
    let mut needing_approval = HashSet::new();
    for (index, step) in model.steps.iter().enumerate() {
        let direct = analysis.calls(flow, index).map(|call| Reached {
            call,
            sub_flow: None,
        });
        let inner = analysis
            .composition
            .callee(flow, step)
            .filter(|&callee| callee != flow)
            .into_iter()
            .flat_map(|callee| analysis.notable_calls(callee));
        for reached in direct.chain(inner.map(|call| Reached {
            call,
            sub_flow: step.sub_flow.as_ref().map(|name| (model, name)),
        })) {
            findings.extend(reached.denial().into_iter().chain(reached.excess(analysis)));
            // One fix serves every step, so each tool is reported once.
            let unapproved = (!is_approved).then(|| reached.missing_approval()).flatten();
            findings
                .extend(unapproved.filter(|_| needing_approval.insert(&reached.call.name.value)));
        }
        findings.extend(
            analysis
                .calls(flow, index)
                .filter(|_| step.retry.is_some())
                .filter_map(unsafe_retry),
        );
    }
    check_claims(analysis, flow, findings);
}

/// A call, and the sub-flow step by which the flow under check reaches it.
struct Reached<'a> {
    call: Call<'a>,
    sub_flow: Option<(&'a crate::inputs::flow::Flow, &'a Text)>,
}

impl Reached<'_> {
    /// `fault` completes "`tool` …".
    fn finding(&self, rule: Rule, fault: &str) -> Finding {
        let (call, name) = (self.call, quote(self.call.name));
        let finding = match (self.sub_flow, call.role) {
            (Some((flow, sub_flow)), _) => {
                let message = format!(
                    "the sub-flow {} reaches {name}, which {fault}",
                    quote(sub_flow)
                );
                Finding::new(rule, flow.source.at(sub_flow.span), message)
                    .related(call.place(), "called here")
            }
            (None, Role::Tool) => Finding::new(rule, call.place(), format!("{name} {fault}")),
            (None, role) => Finding::new(rule, call.place(), format!("the {role} {name} {fault}")),
        };
        about(call, finding)
    }

    /// A finding that rests on a `policy` setting, with labels there and in the pin file.
    fn by_permission(&self, rule: Rule, permission: Permission, fault: &str) -> Option<Finding> {
        let tool = self.call.tool?;
        let setting = tool
            .permission
            .as_ref()
            .filter(|known| known.value == permission)?;
        let finding = self.finding(rule, fault).related(
            setting.place.clone(),
            format!("`policy: {permission}` is set here"),
        );
        Some(tool.pinned().into_iter().fold(finding, |finding, pinned| {
            finding.related(pinned.place(), "the pinned tool")
        }))
    }

    fn denial(&self) -> Option<Finding> {
        self.by_permission(
            Rule::ToolDenied,
            Permission::Deny,
            "is denied by the policy",
        )
    }

    fn excess(&self, analysis: &Analysis) -> Option<Finding> {
        let ceiling = analysis.policy.max_side_effect_level?;
        let level = self
            .call
            .tool?
            .side_effects
            .as_ref()
            .filter(|level| level.value > ceiling)?;
        let fault = format!(
            "is `{}`, above the `max_side_effect_level` of `{ceiling}`",
            level.value
        );
        Some(with_level(
            self.finding(Rule::SideEffectCeiling, &fault),
            level,
        ))
    }

    fn missing_approval(&self) -> Option<Finding> {
        let tool = self.call.tool?;
        let fault = |what: &str| format!("{what}, but the flow does not require approval");
        let finding = match tool.side_effects.as_ref().filter(|_| tool.is_unvetted()) {
            Some(level) => with_level(
                self.finding(Rule::ApprovalMissing, &fault("is destructive")),
                level,
            )
            .severity(Severity::Warning),
            None if self.call.permission() != Some(Permission::Prompt) => return None,
            None => self.by_permission(
                Rule::ApprovalMissing,
                Permission::Prompt,
                &fault("needs a person's approval"),
            )?,
        };
        Some(
            finding
                .help("set `requires_approval: true` under `safety`")
                .identity(""),
        )
    }
}

/// Adds a label where the level comes from.
pub fn with_level(finding: Finding, level: &Known<SideEffect>) -> Finding {
    let why = match level.origin {
        Origin::Policy => "by the policy",
        Origin::Annotations => "by its annotations",
        Origin::Default => "because it has no annotations",
    };
    finding.related(level.place.clone(), format!("`{}` {why}", level.value))
}

fn unsafe_retry(call: Call) -> Option<Finding> {
    let idempotent = call
        .tool?
        .idempotent
        .as_ref()
        .filter(|known| !known.value && call.role != Role::Fallback)?;
    let message = format!(
        "{} is not idempotent, so a retry may repeat its effect",
        quote(call.name)
    );
    let place = call.flow.source.at(call.flow.steps[call.step].retry?);
    Some(about(
        call,
        Finding::new(Rule::UnsafeRetry, place, message).related(
            idempotent.place.clone(),
            "nothing says that it is safe to repeat",
        ),
    ))
}

fn check_claims(analysis: &Analysis, flow: usize, findings: &mut Findings) {
    let model = analysis.flows()[flow];
    let Some(safety) = &model.safety else { return };
    let understated = |span, message, call: Call| {
        about(
            call,
            Finding::new(Rule::SafetyUnderstated, model.source.at(span), message)
                .related(call.place(), "called here"),
        )
    };
    if let Some((claim, call)) = safety.side_effects.as_ref().zip(analysis.strongest(flow))
        && let Some(level) = call
            .tool
            .and_then(|tool| tool.side_effects.as_ref())
            .filter(|level| level.value > claim.value)
    {
        let claims = if claim.span == safety.key {
            "has no `side_effects`, which means"
        } else {
            "claims"
        };
        let message = format!(
            "`safety` {claims} `{}`, but {} is `{}`",
            claim.value,
            quote(call.name),
            level.value
        );
        findings.push(
            with_level(understated(claim.span, message, call), level)
                .help(format!("set `side_effects: {}`", level.value)),
        );
    }
    // These default to true as well, but only what a flow says outright is held against it.
    for (field, claim) in [
        ("idempotent", &safety.idempotent),
        ("safe_to_retry", &safety.safe_to_retry),
    ] {
        let Some((claim, call)) = claim
            .as_ref()
            .filter(|claim| claim.value)
            .zip(analysis.not_idempotent(flow))
        else {
            continue;
        };
        let message = format!(
            "`safety` claims `{field}: true`, but {} is not idempotent",
            quote(call.name)
        );
        let sources = call
            .tool
            .and_then(|tool| tool.idempotent.as_ref())
            .into_iter();
        findings.push(
            sources.fold(understated(claim.span, message, call), |found, known| {
                found.related(known.place.clone(), "not safe to repeat")
            }),
        );
    }
}
