//! The files that a command reaches without naming them one by one.

use globset::GlobBuilder;

use crate::launch::runners::is_code;
use crate::revision::{Entry, Revision};
use crate::text::paths::{as_prefix, file_name, folder_of, folders_above};

const CLIENT_FOLDERS: &[&str] = &[
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    ".qwen",
    ".vscode",
    ".devcontainer",
];

/// The folder whose code a script is taken to import: its `hooks` folder, its skill's or its
/// client's. A script among the application's source has none.
pub fn home_of(script: &str) -> Option<&str> {
    let client = folders_above(script).find(|folder| CLIENT_FOLDERS.contains(&file_name(folder)));
    let own = folders_above(script).find(|folder| {
        file_name(folder) == "hooks" || client.is_some() && file_name(folder_of(folder)) == "skills"
    });
    own.or(client)
}

/// Skills are left out, since each has a home of its own.
pub fn code_in(revision: &Revision, home: &str) -> Vec<Entry> {
    let prefix = as_prefix(home);
    let skills = format!("{prefix}skills/");
    let is_client = CLIENT_FOLDERS.contains(&file_name(home));
    let entries = revision.files.under(&prefix);
    entries
        .filter(|entry| is_code(&entry.path) && !(is_client && entry.path.starts_with(&skills)))
        .collect()
}

/// A `*` with neither a folder nor a script's ending would take in every file.
pub fn is_glob(path: &str) -> bool {
    let wildcard = path.find(['*', '?']);
    wildcard
        .is_some_and(|start| is_code(path) || path[..start].trim_start_matches("./").contains('/'))
}

pub fn matching(revision: &Revision, glob: &str) -> Vec<String> {
    let Ok(pattern) = GlobBuilder::new(glob).literal_separator(true).build() else {
        return Vec::new();
    };
    let matcher = pattern.compile_matcher();
    let plain_start = glob.split(['*', '?', '[', '{']).next().unwrap_or_default();
    let paths = revision.files.under(plain_start).map(|entry| entry.path);
    paths.filter(|path| matcher.is_match(path)).collect()
}

/// Whether a workspace selector may take in a package. All but a plain name or folder may.
pub fn selects(selector: &str, folder: &str, name: Option<&str>) -> bool {
    let is_plain = !selector.contains(['*', '{', '[', '!', '$']) && !selector.contains("...");
    let selector = selector.trim_start_matches("./").trim_end_matches('/');
    !is_plain
        || name.is_some_and(|name| name == selector || file_name(name) == selector)
        || folders_above(&as_prefix(folder)).any(|above| above.ends_with(selector))
}
