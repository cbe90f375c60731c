//! What a change does to flows, whether or not it touches their files: `flow-escalated`, and
//! `unknown-tool` for a pin that is gone.

use super::{about, hashes, permissions};
use crate::analysis::flows::impact::{self, FlowChange};
use crate::analysis::flows::{Analysis, describe_step};
use crate::finding::{Finding, Findings, Rule};
use crate::policy::SideEffect;
use crate::rules::Change;
use crate::text::words::quote;

pub fn check(
    change: &Change,
    base: &Analysis,
    head: &Analysis,
    findings: &mut Findings,
) -> Vec<FlowChange> {
    change
        .touched
        .flows
        .iter()
        .for_each(|pair| hashes::check(pair, findings));
    if change
        .touched
        .catalogs
        .iter()
        .any(|pair| pair.old.is_some())
    {
        check_unpinned(base, head, findings);
    }
    let changes = impact::flow_changes(base, head, change.renames);
    changes
        .iter()
        .for_each(|flow| check_escalation(head, flow, findings));
    changes
}

/// With its pin gone such a tool would pass for a local one.
fn check_unpinned(base: &Analysis, head: &Analysis, findings: &mut Findings) {
    for (flow, model) in head.flows().iter().enumerate() {
        for call in (0..model.steps.len()).flat_map(|step| head.calls(flow, step)) {
            if call
                .tool
                .is_some_and(|tool| tool.pinned().is_some() || tool.missing_from.is_some())
            {
                continue;
            }
            let Some(was) = base
                .toolbox
                .servers
                .resolve(&model.source.path, call.name)
                .ok()
                .and_then(|pins| pins.first().copied())
            else {
                continue;
            };
            let message = format!(
                "{} is no longer pinned, but {} calls it",
                quote(call.name),
                describe_step(model, call.step)
            );
            let finding = Finding::new(Rule::UnknownTool, call.place(), message)
                .related(was.place(), "it was pinned here");
            findings.push(finding.server(&was.catalog.server).tool(&was.tool.name));
        }
    }
}

fn check_escalation(head: &Analysis, change: &FlowChange, findings: &mut Findings) {
    let (Some(before), Some(after), Some(index)) = (change.before, change.after, change.index)
    else {
        return;
    };
    let flow = head.flows()[index];
    let name = quote(flow.display_name());
    let safety = flow.safety.as_ref();
    // From nothing known, only a level that does more than read is news.
    let rise = |old: Option<SideEffect>, new: Option<SideEffect>| {
        let new = new.filter(|&new| new > old.unwrap_or(SideEffect::Read))?;
        Some(format!(
            "the side effects of {name} rise from {} to `{new}`",
            old.map_or("unknown".to_owned(), |old| format!("`{old}`"))
        ))
    };
    if let Some((message, call)) =
        rise(before.side_effects, after.side_effects).zip(head.strongest(index))
    {
        let reaches_it = |step: &&crate::inputs::flow::Step| {
            head.composition
                .callee(index, step)
                .is_some_and(|callee| head.reach[callee].side_effects() == after.side_effects)
        };
        let message = format!("{message}, through {}", quote(call.name));
        let finding = match flow
            .steps
            .iter()
            .find(reaches_it)
            .and_then(|step| step.sub_flow.as_ref())
        {
            Some(sub_flow) if !std::ptr::eq(call.flow, flow) => {
                Finding::new(Rule::FlowEscalated, flow.source.at(sub_flow.span), message)
                    .related(call.place(), "called here")
            }
            _ => Finding::new(Rule::FlowEscalated, call.place(), message),
        };
        let levels = call
            .tool
            .and_then(|tool| tool.side_effects.as_ref())
            .into_iter();
        findings.push(about(call, levels.fold(finding, permissions::with_level)));
    } else if let Some(message) = rise(before.level(), after.level()) {
        let span = safety
            .and_then(|safety| safety.side_effects.as_ref())
            .map_or(flow.anchor(), |level| level.span);
        findings.push(Finding::new(
            Rule::FlowEscalated,
            flow.source.at(span),
            message,
        ));
    }
    if before.requires_approval && !after.requires_approval {
        let span = safety.map_or(flow.anchor(), |safety| {
            safety
                .requires_approval
                .as_ref()
                .map_or(safety.key, |flag| flag.span)
        });
        findings.push(Finding::new(
            Rule::FlowEscalated,
            flow.source.at(span),
            format!("{name} no longer requires approval"),
        ));
    }
}
