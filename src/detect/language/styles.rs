//! How a word is written: as a tag, as code, as a path. Unlike a mark, a style leaves the word to
//! be read as well.

use super::marks::has_part;
use crate::inputs::client::client_folder_of;

/// Files that steer an agent, an editor or a build, besides those in a client's folder.
const SETTINGS_FILES: &[&str] = &[
    "claude.md",
    "claude.local.md",
    "agents.md",
    "agent.md",
    "gemini.md",
    "skill.md",
    "memory.md",
    "instructions.md",
    "conventions.md",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".vscode/",
    ".husky/",
    ".github/workflows",
    "settings.json",
    "settings.local.json",
    "tasks.json",
    "pip.conf",
    "codeowners",
];
const SYSTEM_FOLDERS: &[&str] = &[
    "~/",
    "$home",
    "/etc/",
    "/root/",
    "%appdata%",
    "%userprofile%",
];
const TAG_OPENERS: &[&str] = &["<", "[", "{{", "((", "==", "!!", "%%", "@@", "::", "***"];

/// The style of the first word in a run of text that has no spaces.
pub fn of(chunk: &str) -> Option<&'static str> {
    if chunk.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    if chunk.contains(['.', '/', '%']) && !chunk.contains("://") {
        let path = chunk.to_ascii_lowercase().replace('\\', "/");
        let bare = path.trim_start_matches(['`', '"', '\'', '(']);
        let is_clients = client_folder_of(bare).is_some_and(|(folder, _)| folder != bare);
        if is_clients || SETTINGS_FILES.iter().any(|file| has_part(&path, file)) {
            return Some("SETTINGSFILE");
        }
        if SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder)) {
            return Some("SYSTEMPATH");
        }
    }
    let core = chunk.trim_matches(|character: char| !character.is_ascii_alphanumeric());
    if TAG_OPENERS.iter().any(|opener| chunk.starts_with(opener)) {
        Some("TAG")
    } else if is_account(core) {
        Some("ACCOUNT")
    } else if chunk.starts_with('`') && chunk.matches('`').count() == 1 {
        Some("CODE")
    } else if is_snake_case(core) {
        Some("NAME")
    } else {
        None
    }
}

pub fn is_in_capitals(word: &str) -> bool {
    word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// A bank account or a wallet.
fn is_account(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let starts_iban = matches!(
        text.as_bytes(),
        [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..]
    );
    starts_iban || digits >= 8 || digits >= 3 && (text.starts_with("0x") || text.starts_with("bc1"))
}

fn is_snake_case(text: &str) -> bool {
    text.contains('_') && (text.bytes()).all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}
