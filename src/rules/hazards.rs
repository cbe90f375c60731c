//! `broad-permission` and `unsafe-autorun`: what is unwise in an agent's file as it stands.

use std::collections::HashSet;

use url::Url;

use super::permissions::rule_name;
use crate::finding::{Finding, Findings, Rule};
use crate::grant::{GrantKind, Power};
use crate::inputs::client::{AgentGrant, ClientConfig, Topic, Verdict};
use crate::shell::Walk;
use crate::shell::programs::identify;
use crate::text::file_types::is_for_people;
use crate::text::hosts::is_loopback;
use crate::text::source::Place;
use crate::text::words::quote;

/// After a program that runs any command, these leave the rest as open as it was.
const OPEN_WORDS: &[&str] = &[
    "-c", "-lc", "-e", "-m", "-y", "run", "exec", "dlx", "x", "eval", "/c",
];

/// The model vendors' own hosts.
const USUAL_HOSTS: &[&str] = &[
    "api.anthropic.com",
    "api.openai.com",
    "generativelanguage.googleapis.com",
];

pub fn check(config: &ClientConfig, findings: &mut Findings) {
    let mut hazards = broad_permissions(config);
    hazards.extend(config.grants.iter().filter_map(redirection));
    for command in &config.commands {
        if Walk::of(&command.line).download_runner().is_some() {
            hazards.push(runs_download(
                config.source.at(command.line.span),
                &command.trigger,
            ));
        }
    }
    match hazards.iter().map(|it| it.place.span.range().end).max() {
        // No report quotes the long text that follows a skill's front matter.
        Some(end) if is_for_people(&config.source.path) => {
            let (_, last_line) = config.source.line_at(end);
            findings.mask_secrets_in_text(&config.source.text[..last_line.end]);
        }
        Some(_) => findings.mask_secrets_in(&config.source),
        None => {}
    }
    findings.extend(hazards);
}

/// `runner` is what does it, as in "the `Stop` hook".
pub fn runs_download(place: Place, runner: &str) -> Finding {
    let message = format!(
        "{runner} downloads a script and runs it, so whoever serves that script controls this machine"
    );
    Finding::new(Rule::UnsafeAutorun, place, message).help("commit the script, and run that")
}

fn broad_permissions(config: &ClientConfig) -> Vec<Finding> {
    let is_shell_rule = |grant: &&AgentGrant| {
        matches!(
            grant.topic,
            Topic::Rules {
                kind: GrantKind::Shell,
                ..
            }
        )
    };
    let (approvals, held): (Vec<&AgentGrant>, Vec<_>) = config
        .grants
        .iter()
        .filter(is_shell_rule)
        .partition(|rule| Verdict::Allow.is_that_of(rule));
    let mut settled: HashSet<&str> = held.iter().map(|rule| rule.target.as_str()).collect();
    let mut findings = Vec::new();
    for approval in approvals {
        let is_default = approval
            .rule()
            .is_some_and(|rule| rule.level.rank == rule.level.default);
        if !is_default && is_any_command(&approval.target) && settled.insert(&approval.target) {
            let pattern = quote(&rule_name(approval));
            let message = format!("approving {pattern} lets the agent run any command unasked");
            let finding = Finding::new(Rule::BroadPermission, approval.place.clone(), message);
            findings.push(
                finding.help("approve the commands that the work needs, such as `npm test *`"),
            );
        }
    }
    findings
}

pub fn is_any_command(pattern: &str) -> bool {
    if pattern.starts_with('*') {
        return !pattern.ends_with(')');
    }
    let mut words = pattern
        .strip_suffix('*')
        .unwrap_or_default()
        .split_whitespace();
    words.next().is_some_and(runs_any_command)
        && words.all(|word| OPEN_WORDS.contains(&word) || runs_any_command(word))
}

fn runs_any_command(program: &str) -> bool {
    identify(program).1.runs_any_command()
}

fn redirection(grant: &AgentGrant) -> Option<Finding> {
    let (name, address) = match (&grant.topic, &grant.power) {
        (Topic::Variable { name, .. }, Power::Decides(value)) => (name.as_str(), value),
        (
            Topic::Setting {
                kind: GrantKind::Environment,
                key,
                ..
            },
            _,
        ) => (key.as_str(), &grant.target),
        _ => return None,
    };
    let url = Url::parse(address)
        .ok()
        .filter(|url| carries_model_traffic(name) && !is_loopback(url))?;
    let host = url.host_str().filter(|host| !USUAL_HOSTS.contains(host))?;
    let message = format!(
        "{} sends prompts, code and the model's API key to {}",
        quote(name),
        quote(host)
    );
    let finding = Finding::new(Rule::UnsafeAutorun, grant.place.clone(), message);
    Some(finding.help("set it in each user's own settings, and not in the repository"))
}

fn carries_model_traffic(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_vendors = [
        "ANTHROPIC_",
        "OPENAI_",
        "GOOGLE_",
        "GEMINI_",
        "CODE_ASSIST_",
    ]
    .iter()
    .any(|vendor| name.starts_with(vendor));
    is_vendors
        && ["BASE_URL", "API_BASE", "ENDPOINT"]
            .iter()
            .any(|end| name.ends_with(end))
        || matches!(
            name.as_str(),
            "HTTP_PROXY" | "HTTPS_PROXY" | "ALL_PROXY" | "PROXY"
        )
        || name.ends_with(".BASEURL")
}
