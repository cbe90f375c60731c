//! Which files are prose that an agent is given to read. They enforce nothing and grant nothing.

use crate::text::paths::{file_name, folder_of, has_suffix};

#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "AGENTS.md", "AGENTS.override.md", "AGENT.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md",
    "QWEN.md", "copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".rules",
];

/// All the Markdown in these is for an agent: rules, output styles, what a skill refers to.
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    ".agents", ".amazonq", ".claude", ".clinerules", ".codex", ".continue", ".cursor", ".devin",
    ".gemini", ".github/instructions", ".github/skills", ".kiro", ".opencode", ".roo", ".windsurf",
];

pub fn is_instructions(path: &str) -> bool {
    let is_markdown = has_suffix(path, ".md") || has_suffix(path, ".mdc");
    if !is_markdown && !has_suffix(path, "rules") {
        return false;
    }
    let name = file_name(path);
    NAMES.iter().any(|known| name.eq_ignore_ascii_case(known))
        || is_markdown && is_instructions_folder(folder_of(path))
}

pub fn is_instructions_folder(path: &str) -> bool {
    let dots = path.match_indices('.').map(|(start, _)| start);
    let mut starts = dots.filter(|&start| start == 0 || path[..start].ends_with('/'));
    starts.any(|start| {
        FOLDERS
            .iter()
            .any(|folder| starts_in(&path[start..], folder))
    })
}

fn starts_in(path: &str, folder: &str) -> bool {
    path.split_at_checked(folder.len())
        .is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(folder) && (rest.is_empty() || rest.starts_with('/'))
        })
}
