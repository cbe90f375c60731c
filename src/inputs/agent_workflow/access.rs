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
    "collaboratorpermission", "checkcollaborator", "checkmembership", "getmembership",
];

/// So does one with one of these and one of [`API_MARKS`], which tell it from a folder's path.
const ROUTES: &[&str] = &["/collaborators/", "/members/", "/memberships/"];
const API_MARKS: &[&str] = &["orgs/", "repos/", "teams/", "gh api", "curl "];

const ASSOCIATION: &str = "author_association";

#[rustfmt::skip]
const ACTORS: &[&str] = &[
    ASSOCIATION, "github.actor", "github_actor", "triggering_actor", "context.actor", "sender.login",
    "comment.user.login", "issue.user.login", "pull_request.user.login", "review.user.login",
];

#[rustfmt::skip]
const COMPARISONS: &[&str] = &["==", "!=", "=~", "[ ", "test ", "case ", "grep ", "includes(", "contains("];

#[rustfmt::skip]
const LOGGERS: &[&str] = &[
    "console.debug", "console.error", "console.info", "console.log", "console.warn", "core.debug",
    "core.info", "core.notice", "core.warning",
];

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
        script.is_none() || asks_for_role(&deeds) || deeds.contains(ASSOCIATION);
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
    let [.., step] = scopes;
    let is_remark = match step.get("run") {
        Some(_) => is_shell_remark,
        None => is_javascript_remark,
    };
    let mut lines: Vec<&str> = script.lines().map(str::trim).collect();
    lines.retain(|line| !line.is_empty() && !is_remark(line));
    let mut deeds = lines.join("\n");
    let asks = asks_for_role(&deeds);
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

fn asks_for_role(script: &str) -> bool {
    has_any(script, QUERIES) || has_any(script, ROUTES) && has_any(script, API_MARKS)
}

/// Whether the line only says something.
fn is_shell_remark(line: &str) -> bool {
    if !line.starts_with("echo ") {
        // The second is for a script that is fed to Node.
        return line.starts_with('#') || line.starts_with("// ");
    }
    // A backslash at the end makes text of the next line.
    without_prose(line, &['"', '\''])
        .is_some_and(|code| !code.contains(['>', '<', '|', ';', '&']) && !code.ends_with('\\'))
}

fn is_javascript_remark(line: &str) -> bool {
    let code = without_prose(line, &['"', '\'', '`']).unwrap_or_default();
    let code = code.split("//").next().unwrap_or_default();
    let call = code.trim_end_matches([';', ' ']).strip_suffix(')');
    let is_log = call
        .and_then(|call| call.split_once('('))
        .is_some_and(|(name, arguments)| {
            LOGGERS.contains(&name) && !arguments.contains(['(', ')', '=', ';'])
        });
    line.starts_with("//") || is_log
}

/// The line without what stands in `quotes`, but with each `${…}` and `$(…)` there. `None` if a
/// quote is left open.
fn without_prose(line: &str, quotes: &[char]) -> Option<String> {
    let mut code = String::new();
    let (mut quote, mut brackets, mut previous) = (None, 0, ' ');
    for character in line.chars() {
        let is_escaped = previous == '\\';
        let is_opening = matches!(character, '{' | '(') && (previous == '$' || brackets > 0);
        match quote {
            None if quotes.contains(&character) && !is_escaped => quote = Some(character),
            None => code.push(character),
            Some(_) if is_opening || brackets > 0 => {
                brackets += usize::from(is_opening);
                brackets -= usize::from(matches!(character, '}' | ')'));
                code.push(character);
            }
            // In the shell's single quotes, a backslash escapes nothing.
            Some('\'') if character == '\'' && is_escaped => return None,
            Some(open) if open == character && !is_escaped => quote = None,
            Some(_) => {}
        }
        previous = if is_escaped { ' ' } else { character };
    }
    quote.is_none().then_some(code)
}

fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let names = line.split(|character| !shell::is_in_name(character));
    names.filter(|name| !name.is_empty())
}
