//! What a change does to flows, whether or not it touches their files: `flow-escalated`,
//! `flow-hash-changed`, and `unknown-tool` for a pin that is gone.

use std::collections::HashSet;

use super::{about, permissions};
use crate::analysis::flows::impact::{self, FlowChange, FlowTopic};
use crate::analysis::flows::plan::Posture;
use crate::analysis::flows::{Analysis, Call, describe_step};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::grant::{Grant, Shift};
use crate::inputs::flow::Flow;
use crate::rules::Change;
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
    check_freed_names(base, head, findings);
    let changes = impact::flow_changes(base, head, change.renames);
    for change in &changes {
        if let Some(flow) = change.index {
            check_shifts(head, flow, change, findings);
        }
    }
    changes
}

/// Callers know a flow by its name. Once that is free, the flow could come back as a new one with
/// milder tools and no approval, and would pass.
fn check_freed_names(base: &Analysis, head: &Analysis, findings: &mut Findings) {
    let names: HashSet<&str> = head
        .flows()
        .iter()
        .map(|flow| flow.display_name())
        .collect();
    for (index, flow) in base.flows().iter().enumerate() {
        if Posture::of(base, index).requires_approval && !names.contains(flow.display_name()) {
            let message = format!(
                "{} required approval and is gone, so a new flow could take its name with none",
                quote(flow.display_name())
            );
            let place = flow.source.at(flow.anchor());
            findings.push(Finding::new(Rule::FlowEscalated, place, message));
        }
    }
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

fn check_shifts(head: &Analysis, index: usize, change: &FlowChange, findings: &mut Findings) {
    let flow = head.flows()[index];
    let name = quote(flow.display_name());
    let is_new = change.before.is_none();
    let reaches_further =
        (change.shifts.iter()).any(|shift| shift.widens() && shift.about.topic == FlowTopic::Reach);
    let strongest = head.strongest(index).filter(|_| reaches_further);
    for shift in &change.shifts {
        let here = |message| Finding::new(Rule::FlowEscalated, shift.about.place.clone(), message);
        let stronger = || match shift.before {
            None => format!("the new flow {name} is {}", quote(&shift.about.target)),
            Some(_) => rise(flow, shift),
        };
        findings.push(match (&shift.about.topic, strongest) {
            (FlowTopic::Hash { tool }, _) => hash_changed(flow, tool, shift),
            _ if !shift.widens() => continue,
            (FlowTopic::Reach, Some(call)) => stronger_tool(head, index, call, &stronger()),
            // The tool that causes it is named already.
            (FlowTopic::Level, _) if reaches_further => continue,
            (FlowTopic::Reach | FlowTopic::Level, _) => here(stronger()),
            (FlowTopic::Prompted, Some(call)) if call.name.value == shift.about.target => continue,
            (FlowTopic::Prompted, _) => match head.prompted(index) {
                Some(call) => prompted_tool(head, index, call, is_new),
                None => continue,
            },
            (FlowTopic::Approval, _) => here(format!("{name} no longer requires approval")),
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

fn stronger_tool(head: &Analysis, index: usize, call: Call, rise: &str) -> Finding {
    let message = format!("{rise}, through {}", quote(call.name));
    let is_as_strong = |callee: usize| head.reach[callee].side_effects() == call.side_effects();
    let finding = at_step(head, index, call, is_as_strong, message);
    match call.tool.and_then(|tool| tool.side_effects.as_ref()) {
        Some(level) => permissions::with_level(finding, level),
        None => finding,
    }
}

fn prompted_tool(head: &Analysis, index: usize, call: Call, is_new: bool) -> Finding {
    let (name, tool) = (quote(head.flows()[index].display_name()), quote(call.name));
    let message = if is_new {
        format!("the new flow {name} reaches {tool}, which needs a person's approval")
    } else {
        format!("{name} now reaches {tool}, which needs a person's approval")
    };
    let is_prompted = |callee: usize| head.prompted(callee).is_some();
    at_step(head, index, call, is_prompted, message)
}

/// Points at `call`, or at the first step whose sub-flow `leads_to_it`.
fn at_step(
    head: &Analysis,
    index: usize,
    call: Call,
    leads_to_it: impl Fn(usize) -> bool,
    message: String,
) -> Finding {
    let flow = head.flows()[index];
    let mut steps = flow.steps.iter();
    let step = steps.find(|step| (head.composition.callee(index, step)).is_some_and(&leads_to_it));
    let finding = match step.and_then(|step| step.sub_flow.as_ref()) {
        Some(sub_flow) if !std::ptr::eq(call.flow, flow) => {
            Finding::new(Rule::FlowEscalated, flow.source.at(sub_flow.span), message)
                .related(call.place(), "called here")
        }
        _ => Finding::new(Rule::FlowEscalated, call.place(), message),
    };
    about(call, finding)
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
