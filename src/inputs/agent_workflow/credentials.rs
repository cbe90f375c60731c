//! What a step holds: its job's token, the secrets that it is handed, and its variables.

use std::collections::HashSet;

use super::files::{Call, NamedFile, Purpose};
use super::harmless::is_harmless_variable;
use super::job::Site;
use super::remote::action_name;
use super::{AgentStep, Aspect, as_given};
use crate::expression;
use crate::grant::{Power, digest_of_text};
use crate::inputs::variables::{is_safe_to_drop, is_weighty, restriction};
use crate::shell::loaders::line_loaded_by;
use crate::shell::{Walk, names_in};
use crate::syntax::{Node, Value};
use crate::text::source::{Span, Text};

/// The agents' programs act on variables whose names start like this.
const AGENTS_PREFIXES: &[&str] = &[
    "ANTHROPIC_",
    "CLAUDE_",
    "CODEX_",
    "OPENAI_",
    "GEMINI_",
    "GOOGLE_",
    "CURSOR_",
    "OPENCODE_",
    "COPILOT_",
];

const OWN_OWNER: &str = "${{ github.repository_owner }}";
const OWN_NAME: &str = "${{ github.event.repository.name }}";

const NONE: u64 = 0;
const READ: u64 = 1;
const WRITE: u64 = 2;

/// A called workflow has its caller's token, and can only take from it.
pub fn read_token(agent: &mut AgentStep, site: &Site) {
    let mut stated: Vec<(&Site, &Node)> = Vec::new();
    for site in site.outwards() {
        let own = site.job.node.given("permissions");
        let permissions = own.or_else(|| site.job.workflow.given("permissions"));
        stated.extend(permissions.map(|permissions| (site, permissions)));
    }
    let mut limits = stated.iter();
    let limit = limits.find(|(_, permissions)| rank_of(permissions, "*") != WRITE);
    let Some(&(holder, permissions)) = limit.or(stated.last()) else {
        if site.outwards().any(|site| !site.job.name.is_empty()) {
            // The repository's default may be to write, but never includes an identity token.
            let (target, span) = ("the repository's default permissions", agent.place.span);
            agent.rule(Aspect::Token, "*", WRITE, target, span);
            agent.rule(Aspect::Token, "id-token", NONE, target, span);
        }
        return;
    };
    agent.place = holder.place.clone();
    if let Some(all) = permissions.as_str() {
        let rank = rank_of(permissions, "*");
        agent.exposure.can_write = rank == WRITE;
        agent.rule(Aspect::Token, "*", rank, all, permissions.span);
    }
    /// GitHub has fewer, and each is looked up in every caller's.
    const MOST_SCOPES: usize = 64;
    for (index, scope) in permissions.entries().iter().enumerate() {
        let name = scope.name();
        if name == "id-token" && signs_in_by_identity(site) {
            continue;
        }
        let ranks = stated.iter().map(|(_, limit)| rank_of(limit, name));
        let rank = ranks
            .take_while(|_| index < MOST_SCOPES)
            .min()
            .unwrap_or(WRITE);
        let is_for_repository = !matches!(name, "id-token" | "copilot-requests");
        agent.exposure.can_write |= rank == WRITE && is_for_repository;
        let target = format!("{name}: {}", ["none", "read", "write"][rank as usize]);
        let span = scope.key.span.to(scope.value.span);
        agent.rule(Aspect::Token, name, rank, &target, span);
    }
}

/// Claude's action then trades the identity token for a key, and hides from the agent how to ask for one.
fn signs_in_by_identity(site: &Site) -> bool {
    let action = site.uses().map(action_name).unwrap_or_default();
    let rule = site
        .step
        .get("with")
        .and_then(|with| with.given("anthropic_federation_rule_id"));
    action.starts_with("anthropics/claude-code-") && rule.is_some()
}

fn rank_of(permissions: &Node, scope: &str) -> u64 {
    let access = match permissions.as_map() {
        Some(_) => permissions.get(scope),
        None => Some(permissions),
    };
    match access.map_or(Some("none"), Node::as_str) {
        Some("none") => NONE,
        Some("read" | "read-all") => READ,
        _ => WRITE,
    }
}

/// For a step before the agent. `inputs` are by lower-case name.
pub fn read_app_token(agent: &mut AgentStep, site: &Site, action: &str, inputs: &[(String, Text)]) {
    if action == "actions/create-github-app-token" {
        agent.place = site.place.clone();
        read_app_scopes(agent, inputs, site.step.anchor());
        read_app_repositories(agent, inputs);
    }
}

fn read_app_scopes(agent: &mut AgentStep, inputs: &[(String, Text)], maker: Span) {
    let mut is_limited = false;
    for (name, access) in inputs {
        if let Some(scope) = name.strip_prefix("permission-") {
            is_limited = true;
            let rank = rank_of(&Node::detached(Value::Str(access.value.clone())), scope);
            let target = format!("{name}: {}", access.value);
            agent.rule(Aspect::AppToken, scope, rank, &target, access.span);
        }
    }
    if !is_limited {
        let target = "all of the app's permissions";
        agent.rule(Aspect::AppToken, "*", WRITE, target, maker);
    }
}

/// With neither input, the token is for the workflow's own repository.
fn read_app_repositories(agent: &mut AgentStep, inputs: &[(String, Text)]) {
    let [owner, listed] = ["owner", "repositories"].map(|wanted| {
        let input = inputs.iter().find(|(name, _)| name == wanted);
        input.map(|(_, value)| value)
    });
    let Some(given) = listed.or(owner) else {
        return;
    };
    let owner = owner.map_or(OWN_OWNER, |owner| owner);
    let names = listed.map_or("*", |listed| listed).split([',', '\n']);
    for name in names.map(str::trim).filter(|name| !name.is_empty()) {
        let target = format!("{owner}/{name}");
        let pattern = target.to_lowercase();
        if pattern != format!("{OWN_OWNER}/{OWN_NAME}") {
            agent.rule(Aspect::AppTokenReach, &pattern, 1, &target, given.span);
        }
    }
}

/// For the first call, since a workflow in between can pass on only what it was handed. Each secret
/// is known by where it comes from, whatever the called workflow names it.
pub fn read_secrets(agent: &mut AgentStep, site: &Site) {
    let Some(secrets) = site.step.given("secrets") else {
        return;
    };
    if secrets.as_map().is_none() {
        agent.rule(Aspect::Secrets, "*", 1, "*", secrets.span);
    }
    for secret in secrets.entries() {
        let origin = expression::canonical(&as_given(&secret.value)).replace('*', "\u{ff0a}");
        agent.rule(Aspect::Secrets, &origin, 1, secret.name(), secret.key.span);
    }
}

/// An action has the variables of the step that calls it.
pub fn read_variables(agent: &mut AgentStep, site: &Site) {
    if let Some(caller) = site.job.caller.filter(|caller| !caller.is_whole_job()) {
        read_variables(agent, caller);
    }
    if site.is_whole_job() {
        return;
    }
    agent.place = site.place.clone();
    let own = ["run", "with"].map(|key| site.step.get(key).map(as_given).unwrap_or_default());
    let named: HashSet<&str> = own.iter().flat_map(|text| names_in(text)).collect();
    for scope in [site.job.workflow, site.job.node, site.step] {
        let Some(variables) = scope.get("env") else {
            continue;
        };
        if variables.as_map().is_none() {
            read_variable(agent, "env", &as_given(variables), variables.span);
        }
        for variable in variables.entries() {
            let (name, span) = (variable.name(), variable.key.span);
            let value = site.variables().env(name).unwrap_or_default();
            let is_only_for_step = named.contains(name) && is_only_for_step(name, value);
            if is_only_for_step || is_harmless_variable(name, value) {
                agent.note_tuning(name, value, site.job.source.at(span));
            }
            if !is_only_for_step {
                read_variable(agent, name, value, span);
            }
            if let Some(line) = line_loaded_by(name, value) {
                let walk = Walk::of(&Text {
                    value: line.into(),
                    span,
                });
                agent.calls.push(Call::at(site, walk.invocations));
            }
        }
    }
}

/// Such a variable is judged by what the step does with it, as in `--allowedTools "$TOOLS"`.
fn is_only_for_step(name: &str, value: &str) -> bool {
    !is_weighty(name)
        && !AGENTS_PREFIXES.iter().any(|start| name.starts_with(start))
        && expression::secrets_in(value).is_empty()
}

pub fn read_variable(agent: &mut AgentStep, name: &str, value: &str, span: Span) {
    let is_safe_to_drop = is_safe_to_drop(name) || !expression::secrets_in(value).is_empty();
    let power = if is_safe_to_drop {
        Power::Gives
    } else {
        Power::Decides
    };
    let power = restriction(name, value).unwrap_or_else(|| power(digest_of_text(value)));
    if !is_harmless_variable(name, value) {
        agent.grant(Aspect::Variable(name.into()), power, name, span);
    }
    if value.contains("://") {
        let place = agent.place.source.at(span);
        agent.addresses.push((name.into(), value.into(), place));
    }
    match name {
        "CLAUDE_CONFIG_DIR" => {
            let path = format!("{value}/settings.json");
            agent.files.push(NamedFile::new(Purpose::Settings, &path));
        }
        "CODEX_HOME" => agent.files.push(NamedFile::new(Purpose::CodexHome, value)),
        "OPENCODE_CONFIG_CONTENT" => agent.note_inline("opencode.json", value.to_owned(), span),
        "OPENCODE_PERMISSION" => {
            agent.note_inline(
                "opencode.json",
                format!(r#"{{"permission": {value}}}"#),
                span,
            );
        }
        "OPENCODE_CONFIG" => agent.files.push(NamedFile::new(Purpose::OpenCode, value)),
        _ => {}
    }
}
