//! What a change does to flows, whether or not it touches their files: `flow-escalated`,
//! `flow-hash-changed`, and `unknown-tool` for a pin that is gone.

use super::{about, permissions};
use crate::analysis::flows::impact::{self, FlowChange, FlowTopic};
use crate::analysis::flows::{Analysis, describe_step};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::grant::{Grant, Shift};
use crate::inputs::flow::Flow;
use crate::rules::Change;
use crate::text::source::Text;
use crate::text::words::quote;

pub fn check(
    change: &Change,
    base: &Analysis,
    head: &Analysis,
    findings: &mut Findings,
) -> Vec<FlowChange> {
    if change
        .touched
        .catalogs
        .iter()
        .any(|pair| pair.old.is_some())
    {
        check_unpinned(base, head, findings);
    }
    let changes = impact::flow_changes(base, head, change.renames);
    for change in &changes {
        if let Some(flow) = change.index {
            check_shifts(head, flow, &change.shifts, findings);
        }
    }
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
                .resolve(&model.path, call.name)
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

fn check_shifts(
    head: &Analysis,
    index: usize,
    shifts: &[Shift<FlowTopic>],
    findings: &mut Findings,
) {
    let flow = head.flows()[index];
    let reaches_further = shifts
        .iter()
        .any(|shift| shift.widens() && shift.about.topic == FlowTopic::Reach);
    for shift in shifts {
        let place = shift.about.place.clone();
        findings.push(match &shift.about.topic {
            FlowTopic::Hash { tool } => hash_changed(flow, tool, shift),
            _ if !shift.widens() => continue,
            FlowTopic::Reach => stronger_tool(head, index, shift),
            // The tool that causes it is named already.
            FlowTopic::Level if reaches_further => continue,
            FlowTopic::Level => Finding::new(Rule::FlowEscalated, place, rise(flow, shift)),
            FlowTopic::Approval => {
                let message = format!("{} no longer requires approval", quote(flow.display_name()));
                Finding::new(Rule::FlowEscalated, place, message)
            }
        });
    }
}

fn rise(flow: &Flow, shift: &Shift<FlowTopic>) -> String {
    let name = quote(flow.display_name());
    let (from, to) = (
        level_of(shift.before.as_ref()),
        level_of(shift.after.as_ref()),
    );
    format!("the side effects of {name} rise from {from} to {to}")
}

fn level_of(grant: Option<&Grant<FlowTopic>>) -> String {
    match grant {
        Some(grant) if !grant.target.is_empty() => quote(&grant.target),
        _ => "unknown".to_owned(),
    }
}

fn stronger_tool(head: &Analysis, index: usize, shift: &Shift<FlowTopic>) -> Finding {
    let flow = head.flows()[index];
    let Some(call) = head.strongest(index) else {
        return Finding::new(
            Rule::FlowEscalated,
            shift.about.place.clone(),
            rise(flow, shift),
        );
    };
    let message = format!("{}, through {}", rise(flow, shift), quote(call.name));
    let mut finding = match sub_flow_that_reaches(head, index) {
        Some(sub_flow) if !std::ptr::eq(call.flow, flow) => {
            Finding::new(Rule::FlowEscalated, flow.source.at(sub_flow.span), message)
                .related(call.place(), "called here")
        }
        _ => Finding::new(Rule::FlowEscalated, call.place(), message),
    };
    if let Some(level) = call.tool.and_then(|tool| tool.side_effects.as_ref()) {
        finding = permissions::with_level(finding, level);
    }
    about(call, finding)
}

/// The first sub-flow whose side effects are as strong as the flow's own.
fn sub_flow_that_reaches<'a>(head: &Analysis<'a>, index: usize) -> Option<&'a Text> {
    let level = head.reach[index].side_effects();
    let step = head.flows()[index].steps.iter().find(|step| {
        let callee = head.composition.callee(index, step);
        callee.is_some_and(|callee| head.reach[callee].side_effects() == level)
    });
    step?.sub_flow.as_ref()
}

fn hash_changed(flow: &Flow, tool: &str, shift: &Shift<FlowTopic>) -> Finding {
    let subject = format!("the schema hash of {}", quote(tool));
    let (hash, place) = (quote(&shift.about.target), shift.about.place.clone());
    let finding = match (&shift.before, &shift.after) {
        (Some(before), Some(_)) => {
            let message = format!("{subject} changed from {} to {hash}", quote(&before.target));
            Finding::new(Rule::FlowHashChanged, place, message)
        }
        // A hash where there was none only turns a check on.
        (None, _) => Finding::new(
            Rule::FlowHashChanged,
            place,
            format!("{subject} is now recorded as {hash}"),
        )
        .severity(Severity::Note),
        (Some(_), None) => {
            let span = flow
                .tool_hashes
                .first()
                .map_or(flow.anchor(), |(first, _)| first.span);
            let message = format!("{subject} ({hash}) was removed, which turns its check off");
            Finding::new(Rule::FlowHashChanged, flow.source.at(span), message)
                .related(place, "it was here")
        }
    };
    finding.tool(tool)
}
