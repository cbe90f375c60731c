//! The variables that the servers need, and the repository secrets that give them to a drift scan.

use std::collections::BTreeSet;

use crate::launch::server::{Launch, Server};
use crate::launch::variables::{Origin, Variables};
use crate::report::console::log;
use crate::text::words::quote;

const SET_BY_EVERY_SHELL: &[&str] = &["CI", "HOME", "LANG", "PATH", "PWD", "SHELL", "USER"];

/// What follows `GITHUB_` in the variables that a runner sets. Any other is the user's own.
#[rustfmt::skip]
const SET_BY_GITHUB: &[&str] = &[
    "ACTION", "ACTIONS", "ACTION_PATH", "ACTION_REF", "ACTION_REPOSITORY", "ACTOR", "ACTOR_ID",
    "API_URL", "BASE_REF", "ENV", "EVENT_NAME", "EVENT_PATH", "GRAPHQL_URL", "HEAD_REF", "JOB",
    "OUTPUT", "PATH", "REF", "REF_NAME", "REF_PROTECTED", "REF_TYPE", "REPOSITORY", "REPOSITORY_ID",
    "REPOSITORY_OWNER", "REPOSITORY_OWNER_ID", "RETENTION_DAYS", "RUN_ATTEMPT", "RUN_ID",
    "RUN_NUMBER", "SERVER_URL", "SHA", "STEP_SUMMARY", "TRIGGERING_ACTOR", "WORKFLOW",
    "WORKFLOW_REF", "WORKFLOW_SHA", "WORKSPACE",
];

/// What follows `RUNNER_` in them.
#[rustfmt::skip]
const SET_BY_RUNNER: &[&str] = &[
    "ARCH", "DEBUG", "ENVIRONMENT", "NAME", "OS", "TEMP", "TOOL_CACHE", "WORKSPACE",
];

pub struct Secret {
    /// As the server's entry spells it.
    pub variable: String,
    /// As the repository's settings spell it.
    pub name: String,
}

/// Warns of each variable that no workflow can pass.
pub fn needed_by(servers: &[&Server]) -> Vec<Secret> {
    let variables: BTreeSet<&str> = servers
        .iter()
        .flat_map(|server| variables_of(server))
        .collect();
    let mut secrets: Vec<Secret> = Vec::new();
    for &variable in &variables {
        if !can_be_passed(variable) {
            let shown = quote(variable);
            let message =
                format!("a workflow cannot give a server the variable {shown}; rename it");
            log("warning", &message);
            continue;
        }
        let mut name = legal_name(variable);
        while secrets.iter().any(|secret| secret.name == name)
            || (name != variable && variables.contains(name.as_str()))
        {
            name.push('_');
        }
        secrets.push(Secret {
            variable: variable.to_owned(),
            name,
        });
    }
    secrets
}

/// The servers that a drift scan cannot list, since it withholds the secrets that they need.
pub fn withheld_from<'a>(unfixed: &[&'a Server]) -> BTreeSet<&'a str> {
    unfixed
        .iter()
        .filter(|server| !variables_of(server).is_empty())
        .map(|server| &*server.name)
        .collect()
}

/// Those that have no default and that no runner sets. flowpin takes an editor's `${input:id}` from the variable `id`.
pub fn variables_of(server: &Server) -> Vec<&str> {
    let mut texts = match &server.launch {
        Launch::Remote { url, .. } => vec![url],
        Launch::Stdio { command, args } => std::iter::once(command).chain(args).collect(),
    };
    texts.extend(server.headers.iter().map(|(_, value)| value));
    texts.extend(server.env.iter().map(|(_, value)| value));
    if let Some(oauth) = &server.oauth {
        let settings = [&oauth.client_id, &oauth.client_secret, &oauth.private_key];
        texts.extend(settings.into_iter().flatten());
    }
    let mut variables = Vec::new();
    for text in texts {
        // A variable that a client passes by name is held as `${NAME}`, whatever the file's syntax.
        let syntax = if server.passed_by_name.contains(&text.value) {
            Variables::Shell
        } else {
            server.variables
        };
        for reference in syntax.references(text) {
            let is_from_outside = matches!(reference.origin, Origin::Environment | Origin::Input);
            if is_from_outside && reference.default.is_none() {
                variables.push(reference.name);
            }
        }
    }
    variables.retain(|variable| !is_always_set(variable));
    variables
}

fn is_always_set(variable: &str) -> bool {
    match variable.split_once('_') {
        Some(("GITHUB", rest)) => SET_BY_GITHUB.contains(&rest),
        Some(("RUNNER", rest)) => SET_BY_RUNNER.contains(&rest),
        _ => SET_BY_EVERY_SHELL.contains(&variable),
    }
}

/// `ACTIONS_` and `INPUT_` start the runner's own variables, which no server is given.
fn can_be_passed(variable: &str) -> bool {
    variable.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && variable
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        && !variable.starts_with("ACTIONS_")
        && !variable.starts_with("INPUT_")
}

/// A secret's name has only letters, digits and `_`, has no case, and cannot start with `GITHUB_`.
fn legal_name(variable: &str) -> String {
    let name = variable.to_ascii_uppercase().replace(['-', '.'], "_");
    if name.starts_with("GITHUB_") {
        format!("MCP_{name}")
    } else {
        name
    }
}
