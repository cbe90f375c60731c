//! `agent-workflow-changed` and `exposed-agent`: agents that a workflow starts.

use super::servers::inline_secrets;
use crate::analysis::agent_workflows::StepChange;
use crate::finding::{Finding, Findings, Rule};
use crate::grant::{Power, Shift};
use crate::inputs::agent_workflow::{AgentStep, AgentWorkflow, Aspect};
use crate::inputs::client::Client;
use crate::text::words::quote;

pub fn check_file(workflow: &AgentWorkflow, findings: &mut Findings) {
    if let Some(step) = workflow.steps.first() {
        inline_secrets::check_prose(&step.place.source, findings);
    }
    check_exposure(workflow, findings);
}

pub fn check_exposure(workflow: &AgentWorkflow, findings: &mut Findings) {
    let mut exposed: Vec<Finding> = workflow.steps.iter().filter_map(exposed).collect();
    exposed.dedup_by(|a, b| a.place.span == b.place.span && a.message == b.message);
    findings.extend(exposed);
}

fn exposed(step: &AgentStep) -> Option<Finding> {
    let exposure = &step.exposure;
    let event = exposure
        .open_event
        .as_ref()
        .filter(|_| !exposure.is_guarded)?;
    let admission = exposure.admits_anyone.as_ref()?;
    // The event is the caller's, so the finding is too.
    let place = if step.callees.is_empty() {
        admission
    } else {
        &step.place
    };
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
    let finding = Finding::new(Rule::ExposedAgent, place.clone(), message);
    Some(finding.help(Rule::ExposedAgent.info().fix))
}

pub fn check_change(change: &StepChange, findings: &mut Findings) {
    let step = change.after;
    if change.shifts.as_ref().is_ok_and(Vec::is_empty) && change.before.is_some() {
        return;
    }
    for source in step.callees.iter().chain([&step.place.source]) {
        findings.mask_secrets_in(source);
    }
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
    let name = match step.client {
        Client::VsCode => "copilot".to_owned(),
        client => client.to_string(),
    };
    if step.job.is_empty() {
        format!("the {name} agent of this file")
    } else {
        format!("the {name} agent of the job {}", quote(&step.job))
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
        Aspect::Check(_) if grant.target.is_empty() => {
            "depended on a script that checks who started it, which is gone or changed".to_owned()
        }
        Aspect::Check(_) => format!("depended on the check {target}, which is gone or changed"),
        Aspect::Listed(name) if grant.target == "*" => {
            format!("is no longer limited to a list in {}", quote(name))
        }
        Aspect::Listed(name) => format!("now gets {target} through {}", quote(name)),
        Aspect::Users(input) if input.is_empty() => "does not check who started it".to_owned(),
        Aspect::Users(input) => format!("now admits {target} through {}", quote(input)),
        Aspect::Token => {
            let granted = shift.after.as_ref().unwrap_or(grant);
            format!("now has a token with {}", quote(&granted.target))
        }
        Aspect::AppToken => format!("now holds an app's token with {target}"),
        Aspect::AppTokenReach => format!("now holds an app's token for {target}"),
        Aspect::Secrets if grant.target == "*" => "now inherits every secret".to_owned(),
        Aspect::Secrets => format!("is now handed the secret {target}"),
        Aspect::Hosts if grant.target == "*" => "may now reach every host".to_owned(),
        Aspect::Hosts => format!("may now reach {target}"),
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
        Aspect::Variable(_) if shift.after.is_none() => format!("is no longer limited by {target}"),
        Aspect::Variable(_) if shift.before.is_some() => format!("gets a new value in {target}"),
        Aspect::Variable(_) => format!("now gets the variable {target}"),
        Aspect::Option { .. } if shift.after.is_some() => format!("now runs with {target}"),
        Aspect::Option { .. } if matches!(grant.power, Power::Restrains(_)) => {
            format!("is no longer limited by {target}")
        }
        Aspect::Option { .. } => format!("no longer runs with {target}"),
    }
}
