//! The text of the files that `init` writes.

use std::str::FromStr;

use super::secrets::Secret;
use crate::launch::server::{Launch, Server};
use crate::text::paths::file_name;

/// A release build is told where it is published. Any other names an owner that nobody can register,
/// since GitHub allows no `_` there, so a workflow left as written never runs a stranger's code.
pub const DEFAULT_ACTION: &str = match option_env!("FLOWPIN_ACTION") {
    Some(action) => action,
    None => concat!("YOUR_ORG/flowpin@v", env!("CARGO_PKG_VERSION")),
};
const CHECKOUT: &str = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1";

/// Where the action is published.
#[derive(Clone)]
pub struct Action {
    repository: String,
    revision: String,
    /// Whether to use the composite action in `native/`, and not the container.
    pub is_native: bool,
}

impl FromStr for Action {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (path, revision) = text.split_once('@').unwrap_or_default();
        let repository = path
            .strip_suffix("/native")
            .filter(|repository| repository.contains('/'))
            .unwrap_or(path);
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        if is_name(owner) && is_name(name) && revision.split('/').all(is_name) {
            Ok(Self {
                repository: repository.to_owned(),
                revision: revision.to_owned(),
                is_native: repository != path,
            })
        } else {
            Err("expected OWNER/REPO@REF, where REF is a commit or a tag")
        }
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl Action {
    pub fn is_placeholder(&self) -> bool {
        self.repository.starts_with("YOUR_ORG/")
    }

    fn uses(&self) -> String {
        let is_commit = matches!(self.revision.len(), 40 | 64)
            && self.revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        let remark = if is_commit {
            ""
        } else {
            " # zizmor: ignore[unpinned-uses] until pinned to a commit"
        };
        let folder = if self.is_native { "/native" } else { "" };
        format!("{}{folder}@{}{remark}", self.repository, self.revision)
    }

    fn fill(&self, template: &str) -> String {
        template
            .replace("%CHECKOUT%", CHECKOUT)
            .replace("%ACTION%", &self.uses())
    }
}

pub fn policy(action: &Action, modules: &[&str]) -> String {
    // Quoted, since a module may be called `on` or `null`.
    let items: String = modules
        .iter()
        .map(|module| format!("\n    - \"{module}\""))
        .collect();
    let policy = include_str!("policy.yml")
        .replace("%ALLOWLIST%", if items.is_empty() { " []" } else { &items });
    if action.is_placeholder() {
        return policy;
    }
    let home = format!(
        "https://raw.githubusercontent.com/{}/{}",
        action.repository, action.revision
    );
    format!("# yaml-language-server: $schema={home}/schema/policy.schema.json\n\n{policy}")
}

pub fn pull_request_workflow(action: &Action) -> String {
    action.fill(include_str!("pull-request.yml"))
}

pub fn drift_workflow(action: &Action, servers: &[&Server], secrets: &[Secret]) -> String {
    let programs = Vec::from_iter(servers.iter().filter_map(|server| match &server.launch {
        Launch::Stdio { command, .. } => Some(file_name(command)),
        Launch::Remote { .. } => None,
    }));
    let mut workflow = include_str!("drift.yml").to_owned();
    let mut environment = String::new();
    // GitHub's runners have Node, Python and Docker, but no uv.
    if programs.contains(&"uv") || programs.contains(&"uvx") {
        workflow += include_str!("drift-uv.yml");
    }
    if programs.is_empty() {
        workflow += include_str!("drift-remote.yml");
    } else if action.is_native {
        workflow += include_str!("drift-native.yml");
    } else {
        workflow += include_str!("drift-stdio.yml");
        // flowpin looks here first, and GITHUB_TOKEN may be a server's.
        environment += &assignment("INPUT_TOKEN", "github.token");
    }
    if servers.is_empty() {
        workflow += include_str!("drift-unpinned.yml");
    }
    for Secret { variable, name } in secrets {
        environment += &assignment(variable, &format!("secrets.{name}"));
    }
    if !environment.is_empty() {
        workflow += "        env:\n";
        workflow += &environment;
    }
    action.fill(&workflow)
}

fn assignment(variable: &str, expression: &str) -> String {
    format!("          {variable}: ${{{{ {expression} }}}}\n")
}
