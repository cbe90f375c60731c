//! `agent-workflow-changed` and `exposed-agent`: agents that a workflow starts.

use super::servers::inline_secrets;
use crate::analysis::agent_workflows::StepChange;
use crate::finding::{Finding, Findings, Rule};
use crate::grant::{Power, Shift};
use crate::inputs::agent_workflow::{AgentStep, AgentWorkflow, Aspect};
use crate::text::words::quote;

pub fn check_file(workflow: &AgentWorkflow, findings: &mut Findings) {
    if let Some(step) = workflow.steps.first() {
        inline_secrets::check_prose(&step.place.source, findings);
    }
    findings.extend(workflow.steps.iter().filter_map(exposed));
}

fn exposed(step: &AgentStep) -> Option<Finding> {
    let exposure = &step.exposure;
    let event = exposure
        .open_event
        .as_ref()
        .filter(|_| !exposure.is_guarded)?;
    let place = step.place.source.at(exposure.admits_anyone?);
    let power = match (exposure.has_shell, exposure.can_write) {
        (true, true) => "a shell and a token that can write",
        (true, false) => "a shell",
        (false, true) => "a token that can write",
        (false, false) => return None,
    };
    let message = format!(
        "anyone can start {} through {}, and it has {power}",
        subject(step),
        quote(event)
    );
    let finding = Finding::new(Rule::ExposedAgent, place, message);
    Some(finding.help(Rule::ExposedAgent.info().fix))
}

pub fn check_change(change: &StepChange, findings: &mut Findings) {
    let step = change.after;
    findings.mask_secrets_in(&step.place.source);
    let Ok(shifts) = &change.shifts else {
        let message = format!(
            "{} has too many overlapping rules to compare",
            subject(step)
        );
        return findings.push(Finding::new(
            Rule::AgentWorkflowChanged,
            step.place.clone(),
            message,
        ));
    };
    if change.before.is_none() && !step.is_unreadable() {
        return findings.push(added(step, shifts));
    }
    for shift in shifts.iter().filter(|shift| shift.widens()) {
        let place = shift
            .after
            .as_ref()
            .map_or(&step.place, |grant| &grant.place);
        let message = format!("{} {}", subject(step), clause(shift));
        findings.push(Finding::new(
            Rule::AgentWorkflowChanged,
            place.clone(),
            message,
        ));
    }
}

fn added(step: &AgentStep, shifts: &[Shift<Aspect>]) -> Finding {
    let message = format!("this change adds {}", subject(step));
    let mut finding = Finding::new(Rule::AgentWorkflowChanged, step.place.clone(), message);
    finding
        .details
        .extend(shifts.iter().map(|shift| format!("it {}", clause(shift))));
    finding.details.dedup();
    finding
}

fn subject(step: &AgentStep) -> String {
    if step.job.is_empty() {
        format!("the {} agent of this file", step.client)
    } else {
        format!("the {} agent of the job {}", step.client, quote(&step.job))
    }
}

fn clause(shift: &Shift<Aspect>) -> String {
    let grant = &shift.about;
    let target = quote(&grant.target);
    match &grant.topic {
        Aspect::Unreadable => "may have changed, but the file cannot be read".to_owned(),
        Aspect::Event(_) if shift.before.is_some() => {
            format!("now starts on types of {target} that anyone can cause")
        }
        Aspect::Event(_) => format!("now starts on {target}"),
        Aspect::Condition(_) => format!("no longer depends on {target}"),
        Aspect::Users(input) if input.is_empty() => "does not check who started it".to_owned(),
        Aspect::Users(input) => format!("now admits {target} through {}", quote(input)),
        Aspect::Token => {
            let granted = shift.after.as_ref().unwrap_or(grant);
            format!("now has a token with {}", quote(&granted.target))
        }
        Aspect::Checkout => format!("now works in a pull request's own code, {target}"),
        Aspect::Tools if AgentStep::approves(&grant.power) && grant.target == "*" => {
            "may now use every tool".to_owned()
        }
        Aspect::Tools if AgentStep::approves(&grant.power) => format!("may now use {target}"),
        Aspect::Tools => format!("is no longer denied {target}"),
        Aspect::Mode(name) if shift.after.is_some() => {
            format!("now has {target} as its {}", quote(name))
        }
        Aspect::Mode(name) => format!("no longer has {target} as its {}", quote(name)),
        Aspect::Variable(_) if shift.before.is_some() => format!("gets a new value in {target}"),
        Aspect::Variable(_) => format!("now gets the variable {target}"),
        Aspect::Option { .. } if shift.after.is_some() => format!("now runs with {target}"),
        Aspect::Option { .. } if matches!(grant.power, Power::Restrains(_)) => {
            format!("is no longer limited by {target}")
        }
        Aspect::Option { .. } => format!("no longer runs with {target}"),
    }
}
