//! Which files are prose that an agent is given to read. They enforce nothing and grant nothing.

use super::client::client_folder_of;
use crate::syntax::mentions::mentions;
use crate::text::paths::{file_name, folder_of, has_suffix, joined};
use crate::text::source::Source;

#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "AGENTS.md", "AGENTS.override.md", "AGENT.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md",
    "QWEN.md", "copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules", ".rules",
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

/// All the Markdown in a client's folder is for an agent: rules, styles, what a skill refers to.
pub fn is_instructions_folder(path: &str) -> bool {
    client_folder_of(path).is_some()
}

/// The paths from the root of the files that `source` may bring in with `@path`.
pub fn imports_of(source: &Source) -> impl Iterator<Item = String> {
    let paths = mentions(&source.text);
    let inside = paths.filter(|path| !path.is_empty() && !path.starts_with(['/', '~']));
    inside.filter_map(|path| joined(source.folder(), &path))
}
