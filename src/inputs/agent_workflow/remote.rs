//! What cannot be read: another repository's workflow or action, or an unknown program. Only the
//! call shows whether an agent is behind it.

use super::actions::Action;
use super::arguments::Options;
use super::credentials::has_harmless_name;
use super::job::Site;
use super::programs::PROGRAMS;
use super::{AgentStep, as_given, chores};
use crate::inputs::client::Client;
use crate::syntax::Node;
use crate::text::paths::file_name;
use crate::text::work::{Bounded, Work};

/// Tests and builds use these too, so one alone shows nothing.
const MODEL_KEYS: &[(&str, Client)] = &[
    ("ANTHROPIC_API_KEY", Client::Claude),
    ("OPENAI_API_KEY", Client::Codex),
    ("GEMINI_API_KEY", Client::Gemini),
];

/// Only an agent has a use for these.
const AGENT_KEYS: &[(&str, Client)] = &[
    ("CLAUDE_CODE_OAUTH_TOKEN", Client::Claude),
    ("CODEX_API_KEY", Client::Codex),
    ("COPILOT_GITHUB_TOKEN", Client::VsCode),
    ("CURSOR_API_KEY", Client::Cursor),
    ("OPENCODE_API_KEY", Client::OpenCode),
];

/// What an input does cannot be known, so only one with such a word in its name needs review.
#[rustfmt::skip]
const POTENT_WORDS: &[&str] = &[
    "allow", "approv", "arg", "auto", "bot", "command", "deny", "endpoint", "env", "flag", "fork",
    "hook", "mcp", "mode", "permission", "plugin", "push", "sandbox", "script", "server", "setting",
    "shell", "token", "tool", "unsafe", "url", "user", "write", "yolo",
];

pub fn names_key(text: &str) -> bool {
    key_in(&text.to_ascii_uppercase(), AGENT_KEYS).is_some()
}

/// `call` is the job or the step.
pub fn agent_behind(uses: &str, call: &Node) -> Option<Client> {
    let path = called_path(uses);
    if chores::is_githubs_own(&path) {
        return None;
    }
    let handed = ["secrets", "with", "env"]
        .into_iter()
        .filter_map(|key| call.get(key));
    let handed: String = handed
        .map(|node| as_given(node).to_ascii_uppercase())
        .collect();
    let inherits = call.get("secrets").and_then(Node::as_str) == Some("inherit");
    let named = agent_named_in(file_name(&path)).filter(|_| inherits);
    let with_key = key_in(&handed, MODEL_KEYS).and_then(|_| agent_named_in(&path));
    key_in(&handed, AGENT_KEYS).or(with_key).or(named)
}

/// A step that is given an agent's key by `holder`, and never names it, leaves it to a program
/// that it starts.
pub fn agent_inheriting_key(holder: &Node, step: &Node) -> Option<Client> {
    let variables = holder.get("env")?;
    let script = step.get("run").and_then(Node::as_str).unwrap_or_default();
    let mut keys = AGENT_KEYS.iter();
    let (_, client) =
        keys.find(|(key, _)| variables.get(key).is_some() && !script.contains(key))?;
    (!chores::is_chore(step)).then_some(*client)
}

fn key_in(text: &str, keys: &[(&str, Client)]) -> Option<Client> {
    let found = keys.iter().find(|(key, _)| text.contains(key));
    found.map(|&(_, client)| client)
}

fn agent_named_in(path: &str) -> Option<Client> {
    let found = PROGRAMS.iter().find(|program| path.contains(program.name));
    found.map(|program| program.client)
}

fn is_potent(input: &str) -> bool {
    let mut parts = input
        .split(['_', '-'])
        .filter(|part| !matches!(*part, "author" | "toolkit"));
    !has_harmless_name(input)
        && parts.any(|part| POTENT_WORDS.iter().any(|word| part.starts_with(word)))
}

/// Its version is silent, as an action's is.
fn called_path(uses: &str) -> String {
    let path = uses.split('@').next().unwrap_or_default();
    path.trim().to_lowercase()
}

pub fn read_into(agent: &mut AgentStep, uses: &str, site: &Site, work: &Work) -> Bounded<()> {
    let action = Action::of(agent.client);
    let mut options = Options::new(agent);
    options.decide("uses", &called_path(uses), site.place.span);
    for input in site.inputs() {
        let name = input.name().to_ascii_lowercase();
        let mut value = as_given(&input.value);
        value.value = site.variables.expand(&value, work)?.into();
        match action.filter(|action| action.knows(&name)) {
            Some(action) => action.read_input(&mut options, &name, &value),
            None if is_potent(&name) => options.other(&name, &value, value.span),
            None => {}
        }
    }
    options.finish();
    Ok(())
}
