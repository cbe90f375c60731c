//! The repository's files that a step hands to its agent.

use super::formula::with_fallbacks;
use super::job::Site;
use crate::syntax::Node;
use crate::text::paths::joined;

const LONGEST_PATH: usize = 1024;
const WORKSPACE: &[&str] = &[
    "${{github.workspace}}",
    "${GITHUB_WORKSPACE}",
    "$GITHUB_WORKSPACE",
    "$PWD",
    "${PWD}",
    "$(pwd)",
];
const ACTION_FOLDER: &[&str] = &[
    "${{github.action_path}}",
    "${GITHUB_ACTION_PATH}",
    "$GITHUB_ACTION_PATH",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Servers,
    Settings,
    OpenCode,
    /// A folder.
    CodexHome,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NamedFile {
    /// As written, until it is [`located`](Self::located).
    path: String,
    purpose: Purpose,
}

/// One file, and the name that tells a client's reader what it holds.
pub struct Reading {
    pub path: String,
    /// No checkout has a file there, so it forms a project of its own.
    pub name: String,
}

impl NamedFile {
    pub(super) fn new(purpose: Purpose, path: &str) -> Self {
        let printed = path
            .strip_prefix("$(cat ")
            .and_then(|rest| rest.strip_suffix(')'));
        let path = printed.unwrap_or(path).trim_matches([' ', '\n', '"']);
        Self {
            path: with_fallbacks(path),
            purpose,
        }
    }

    /// From the root. `None` if it lies outside the repository, or is known only to the run.
    pub(super) fn located(self, site: &Site) -> Option<Self> {
        let written = self.path.replace("${{ ", "${{").replace(" }}", "}}");
        let (folder, path) = if let Some(path) = after_any(&written, WORKSPACE) {
            ("", path)
        } else if let Some(path) = after_any(&written, ACTION_FOLDER) {
            (site.job.source.folder(), path)
        } else if written.starts_with(['/', '~']) {
            return None;
        } else {
            (working_folder(site), written.as_str())
        };
        let path = joined(folder, path)?;
        let is_plain = path.len() <= LONGEST_PATH && !path.contains(['$', '{', '\n']);
        is_plain.then_some(Self { path, ..self })
    }

    pub fn readings(&self) -> Vec<Reading> {
        let parts: &[(&str, &str)] = match self.purpose {
            Purpose::Servers => &[("", ".mcp.json")],
            Purpose::Settings => &[("", ".claude/settings.json")],
            Purpose::OpenCode => &[("", "opencode.json")],
            Purpose::CodexHome => &[
                ("config.toml", ".codex/config.toml"),
                ("hooks.json", ".codex/hooks.json"),
                (".env", ".codex/.env"),
                ("rules/default.rules", ".codex/rules/default.rules"),
            ],
        };
        let readings = parts.iter().filter_map(|(inner, usual)| {
            let path = joined(&self.path, inner)?;
            let name = format!("{path}/{usual}");
            Some(Reading { path, name })
        });
        readings.collect()
    }
}

impl Reading {
    /// Whether the file is where its client would find it unasked, and so is checked already.
    pub fn is_in_usual_place(&self) -> bool {
        let usual = &self.name[self.path.len()..];
        format!("/{}", self.path).ends_with(usual)
    }
}

fn after_any<'t>(text: &'t str, starts: &[&str]) -> Option<&'t str> {
    starts.iter().find_map(|start| text.strip_prefix(start))
}

fn working_folder<'a>(site: &Site<'a>) -> &'a str {
    if site.step.get("run").is_none() {
        return "";
    }
    let defaults = [site.job.node, site.job.workflow].into_iter();
    let defaults = defaults.filter_map(|scope| scope.get("defaults")?.get("run"));
    let mut scopes = [site.step].into_iter().chain(defaults);
    let folder = scopes.find_map(|scope| scope.get("working-directory"));
    let folder = folder.and_then(Node::as_str).unwrap_or_default();
    // An expression there is most often the workspace.
    folder.rsplit("}}").next().unwrap_or_default()
}
