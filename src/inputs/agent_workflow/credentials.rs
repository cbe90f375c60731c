//! What a step holds: its job's token, the secrets that it is handed, and its variables.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::files::{NamedFile, Purpose};
use super::formula::{canonical_expressions, compact};
use super::job::Site;
use super::programs::is_among;
use super::{AgentStep, Aspect, as_given};
use crate::grant::{Level, Power, digest};
use crate::syntax::{Node, Value, write};
use crate::text::source::{Span, Text};
use crate::text::work::{Bounded, Work};

/// Variables that the agents' programs act on, by how their names start.
#[rustfmt::skip]
const POTENT_VARIABLES: &[&str] = &[
    "ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_", "GEMINI_", "GOOGLE_GEMINI_", "CURSOR_", "OPENCODE_",
    "COPILOT_ALLOW", "COPILOT_API_URL", "COPILOT_HOME", "COPILOT_PROVIDER", "NODE_OPTIONS", 
    "BASH_ENV", "LD_PRELOAD", "HTTP_PROXY", "HTTPS_PROXY",
];

/// A variable or an input with one of these in its name grants nothing.
#[rustfmt::skip]
const HARMLESS_WORDS: &[&str] = &[
    "MODEL", "PROMPT", "INSTRUCTION", "VERSION", "TIMEOUT", "TURNS", "EFFORT",
];

/// So does a variable whose name ends with one of these: it is a budget, or holds what was said.
const HARMLESS_ENDINGS: &str = "ATTEMPTS AUTOUPDATER BUDGET DEBUG LENGTH LOG OUT OUTPUT REPORT \
                                RESPONSE RESULT RETRIES REVIEW STATUS SUMMARY TOKENS TRAFFIC";

/// Switches that hold an agent back. What holds when one is not set depends on other settings.
const LIMITING_VARIABLES: &str = "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB GEMINI_SANDBOX";

const OWN_OWNER: &str = "${{ github.repository_owner }}";
const OWN_NAME: &str = "${{ github.event.repository.name }}";

const NONE: u64 = 0;
const READ: u64 = 1;
const WRITE: u64 = 2;

pub fn has_harmless_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    HARMLESS_WORDS.iter().any(|word| name.contains(word))
}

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

/// Only those whose output the step names.
pub fn read_app_tokens(agent: &mut AgentStep, site: &Site, work: &Work) -> Bounded<()> {
    let mut makers = site
        .earlier_steps()
        .iter()
        .filter(|step| makes_app_token(step))
        .peekable();
    if makers.peek().is_none() {
        return Ok(());
    }
    let handed = canonical_expressions(&write::canonical(site.step)).to_lowercase();
    let handed = handed.replace("['", ".").replace("']", "");
    let holders = handed.split("steps.").filter_map(|rest| {
        let (id, output) = rest.split_once('.')?;
        let is_about_app = ["outputs.app-slug", "outputs.installation-id"]
            .iter()
            .any(|name| output.starts_with(name));
        (!is_about_app).then_some(id)
    });
    let outputs: HashSet<&str> = holders.collect();
    for maker in makers {
        let id = maker.get("id").and_then(Node::as_str).unwrap_or_default();
        if outputs.contains(&*id.to_lowercase()) {
            let inputs = app_inputs(site, maker, work)?;
            read_app_scopes(agent, &inputs, maker.anchor());
            read_app_repositories(agent, &inputs);
        }
    }
    Ok(())
}

fn makes_app_token(step: &Node) -> bool {
    let action = step.get("uses").and_then(Node::as_str).unwrap_or_default();
    action
        .to_lowercase()
        .starts_with("actions/create-github-app-token@")
}

/// Those that have a value, by lower-case name.
fn app_inputs(site: &Site, maker: &Node, work: &Work) -> Bounded<Vec<(String, Text)>> {
    let scopes = [site.job.workflow, site.job.node, maker];
    let variables = site.variables.within(scopes, work)?;
    let mut inputs = Vec::new();
    for input in maker.get("with").map(Node::entries).unwrap_or_default() {
        let value = variables.expand(&as_given(&input.value), work)?;
        let (value, span) = (SmolStr::from(value.trim()), input.key.span);
        if !value.is_empty() {
            inputs.push((input.name().to_ascii_lowercase(), Text { value, span }));
        }
    }
    Ok(inputs)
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
        let pattern = compact(&target);
        if pattern != compact(&format!("{OWN_OWNER}/{OWN_NAME}")) {
            agent.rule(Aspect::AppTokenReach, &pattern, 1, &target, given.span);
        }
    }
}

/// Each is known by where it comes from, whatever the called workflow names it.
pub fn read_secrets(agent: &mut AgentStep, site: &Site) {
    // A workflow in between can pass on only what it was handed.
    let Some(secrets) = site.step.given("secrets").filter(|_| site.caller.is_none()) else {
        return;
    };
    if secrets.as_map().is_none() {
        agent.rule(Aspect::Secrets, "*", 1, "*", secrets.span);
    }
    for secret in secrets.entries() {
        let origin =
            compact(&canonical_expressions(&as_given(&secret.value))).replace('*', "\u{ff0a}");
        agent.rule(Aspect::Secrets, &origin, 1, secret.name(), secret.key.span);
    }
}

/// An action has the variables of the step that calls it.
pub fn read_variables(agent: &mut AgentStep, site: &Site) {
    if let Some(caller) = site.caller.filter(|caller| !caller.is_whole_job()) {
        read_variables(agent, caller);
    }
    if site.is_whole_job() {
        return;
    }
    agent.place = site.place.clone();
    for scope in [site.job.workflow, site.job.node, site.step] {
        for variable in scope.get("env").map(Node::entries).unwrap_or_default() {
            let value = site.variables.env(variable.name()).unwrap_or_default();
            read_variable(agent, variable.name(), value, variable.key.span);
        }
    }
}

pub fn read_variable(agent: &mut AgentStep, name: &str, value: &str, span: Span) {
    let upper = name.to_ascii_uppercase();
    let is_known = POTENT_VARIABLES
        .iter()
        .any(|start| upper.starts_with(start));
    let stem = upper.trim_end_matches("_FILE");
    let ending = stem.rsplit('_').next().unwrap_or_default();
    let is_withheld = name == "GEMINI_CLI_TRUST_WORKSPACE" && value == "false";
    let is_harmless = has_harmless_name(name) || is_among(ending, HARMLESS_ENDINGS) || is_withheld;
    let aspect = Aspect::Variable(name.into());
    if is_among(name, LIMITING_VARIABLES) {
        let is_on = is_among(value, "1 true docker podman");
        let rank = if is_on { 0 } else { 2 };
        agent.grant(aspect, Power::Level(Level { rank, default: 1 }), name, span);
    } else if is_known && !is_harmless || holds_secret(value) {
        let value = Value::Str(canonical_expressions(value).into());
        agent.grant(
            aspect,
            Power::Gives(digest(&Node::detached(value))),
            name,
            span,
        );
    }
    match name {
        "CLAUDE_CONFIG_DIR" => {
            let path = format!("{value}/settings.json");
            agent.files.push(NamedFile::new(Purpose::Settings, &path));
        }
        "CODEX_HOME" => agent.files.push(NamedFile::new(Purpose::CodexHome, value)),
        "OPENCODE_CONFIG" => agent.files.push(NamedFile::new(Purpose::OpenCode, value)),
        _ => {}
    }
}

pub fn holds_secret(value: &str) -> bool {
    value.split("${{").skip(1).any(|rest| {
        let expression = compact(rest.split("}}").next().unwrap_or_default());
        expression.contains("secrets") || expression.replace(".tokens", "").contains(".token")
    })
}
