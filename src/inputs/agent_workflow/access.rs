//! The steps that test who started the run before the agent may start. What such a step lets
//! through cannot be known, so it is held to what it does now.

use super::conditions::has_any;
use super::credentials::holds_secret;
use super::formula::canonical_expressions;
use super::job::{Site, steps_of};
use super::{AgentStep, Aspect, as_given};
use crate::grant::{Power, digest};
use crate::syntax::{Node, Value, shell, write};
use crate::text::work::{Bounded, Work};

/// An action or a workflow with one of these in its name is a check.
#[rustfmt::skip]
const CHECKERS: &[&str] = &[
    "-permission", "permission-", "/permission", "membership", "-member", "collaborator", "authoriz",
    "check-access", "check-actor", "check-user",
];

/// A script with one of these in it asks GitHub for someone's role.
#[rustfmt::skip]
const QUERIES: &[&str] = &[
    "/collaborators/", "/members/", "/memberships/", "collaboratorpermission", "checkcollaborator",
    "checkmembership", "getmembership",
];

const ASSOCIATION: &str = "author_association";

#[rustfmt::skip]
const ACTORS: &[&str] = &[
    ASSOCIATION, "github.actor", "github_actor", "triggering_actor", "context.actor", "sender.login",
    "comment.user.login", "issue.user.login", "pull_request.user.login", "review.user.login",
];

#[rustfmt::skip]
const COMPARISONS: &[&str] = &["==", "!=", "=~", "[ ", "test ", "case ", "grep ", "includes(", "contains("];

/// A line that starts so only says something.
#[rustfmt::skip]
const REMARKS: &[&str] = &["#", "//", "echo ", "console.", "core.info", "core.debug", "core.notice"];

/// `awaited` are the other jobs without which the site's does not run.
pub fn read(agent: &mut AgentStep, site: &Site, awaited: &[&Node], work: &Work) -> Bounded<()> {
    let workflow = site.job.workflow;
    for job in awaited {
        for step in steps_of(job) {
            read_step(agent, [workflow, job, step], work)?;
        }
    }
    for step in site.earlier_steps() {
        read_step(agent, [workflow, site.job.node, step], work)?;
    }
    Ok(())
}

/// `scopes` are the workflow, the job and the step.
fn read_step(agent: &mut AgentStep, scopes: [&Node; 3], work: &Work) -> Bounded<()> {
    let [.., step] = scopes;
    let uses = step.get("uses").and_then(Node::as_str).unwrap_or_default();
    let action = uses.split('@').next().unwrap_or_default().to_lowercase();
    let script = step.get("run").or_else(|| step.get("with")?.get("script"));
    let deeds = match script.and_then(Node::as_str) {
        Some(script) => deeds_of_script(script, scopes, work)?,
        // The second only watches what the job's token is used for.
        None if has_any(&action, CHECKERS) && !action.contains("actions-permissions") => {
            Some(deeds_of_action(&action, step))
        }
        None => None,
    };
    let Some(mut deeds) = deeds else {
        return Ok(());
    };
    agent.exposure.is_guarded |=
        script.is_none() || has_any(&deeds, QUERIES) || deeds.contains(ASSOCIATION);
    for key in ["if", "continue-on-error"] {
        let value = step.get(key).map(as_given).unwrap_or_default();
        deeds.extend(["\n", &value]);
    }
    let name = step.get("name").or_else(|| step.get("id"));
    let name = name.and_then(Node::as_str).unwrap_or(&action);
    let identity = digest(&Node::detached(Value::Str(
        canonical_expressions(&deeds).into(),
    )));
    let power = Power::Restrains(Default::default());
    agent.grant(Aspect::Check(identity), power, name, step.span);
    Ok(())
}

fn deeds_of_action(action: &str, step: &Node) -> String {
    let mut deeds = action.to_owned();
    let inputs = step.get("with").map(Node::entries).unwrap_or_default();
    for input in write::sorted(inputs) {
        let value = as_given(&input.value);
        if !holds_secret(&value) {
            deeds.extend(["\n", input.name(), "=", &value]);
        }
    }
    deeds
}

/// Its code and the variables that it names. `None` if it is no check.
fn deeds_of_script(script: &str, scopes: [&Node; 3], work: &Work) -> Bounded<Option<String>> {
    let script = script.to_lowercase();
    let lines = script.lines().map(str::trim).filter(|line| is_code(line));
    let lines: Vec<&str> = lines.collect();
    let mut deeds = lines.join("\n");
    let asks = has_any(&deeds, QUERIES);
    if !asks && !has_any(&deeds, COMPARISONS) {
        return Ok(None);
    }
    let words: Vec<&str> = lines.iter().flat_map(|line| names_in(line)).collect();
    let mut holders = Vec::new();
    for scope in scopes {
        for variable in scope.get("env").map(Node::entries).unwrap_or_default() {
            work.spend(1 + words.len() / 16)?;
            let name = variable.name().to_lowercase();
            if !words.contains(&name.as_str()) {
                continue;
            }
            let value = as_given(&variable.value).to_lowercase();
            work.spend(value.len())?;
            if !holds_secret(&value) {
                deeds.extend(["\n", &name, "=", &value]);
            }
            holders.extend(has_any(&value, ACTORS).then_some(name));
        }
    }
    Ok((asks || compares_actor(&lines, holders, work)?).then_some(deeds))
}

/// `holders` are the variables that say who the actor is.
fn compares_actor(lines: &[&str], mut holders: Vec<String>, work: &Work) -> Bounded<bool> {
    // A workflow that looks for its own name only avoids answering itself.
    for line in lines
        .iter()
        .filter(|it| !it.contains("github-actions[bot]"))
    {
        work.spend(holders.len() * line.len())?;
        if !has_any(line, ACTORS) && !names_in(line).any(|name| holders.iter().any(|it| it == name))
        {
            continue;
        }
        let mut comparisons = COMPARISONS.iter().flat_map(|sign| line.match_indices(sign));
        // `pytest ` is not `test `.
        if comparisons.any(|(start, sign)| {
            !sign.ends_with(' ') || !line[..start].ends_with(shell::is_in_name)
        }) {
            return Ok(true);
        }
        let assigned = line
            .split_once('=')
            .and_then(|(left, _)| names_in(left).last());
        holders.extend(assigned.map(str::to_owned));
    }
    Ok(false)
}

fn is_code(line: &str) -> bool {
    let is_remark = REMARKS.iter().any(|start| line.starts_with(start));
    let does_more = line.starts_with("echo ") && line.contains(['>', '|', ';', '&']);
    !line.is_empty() && (!is_remark || does_more)
}

fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let names = line.split(|character| !shell::is_in_name(character));
    names.filter(|name| !name.is_empty())
}
