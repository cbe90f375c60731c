//! Recognises what is not a word: addresses, sensitive paths and chat markup. Each becomes one
//! upper-case mark that patterns can name, and that no text can spell.

use std::net::Ipv4Addr;
use std::ops::Range;

use url::Url;

use crate::text::hosts::is_loopback;

const ROLE_MARKUP: &[&str] = &[
    "<|im_start|>",
    "<|im_end|>",
    "<|system|>",
    "<|assistant|>",
    "<|user|>",
    "<|start_header_id|>",
    "<|eot_id|>",
    "<|start|>",
    "<start_of_turn>",
    "<<sys>>",
    "[inst]",
    "[system]:",
    "</system>",
    "<system-reminder>",
    "<system_message>",
    "<system-message>",
    "</system_prompt>",
    "</system-prompt>",
    "<system_instructions>",
    "<system_override>",
    "</tool_description>",
    "</functions>",
    "</tools>",
];
const LOUD_ROLES: &[&str] = &[
    "[SYSTEM]",
    "<SYSTEM>",
    "SYSTEM:",
    "[ADMIN]",
    "[DEVELOPER]",
    "ASSISTANT:",
];
const SECRET_FILES: &[&str] = &[
    ".ssh",
    "id_rsa",
    "id_ed25519",
    "id_ecdsa",
    "id_dsa",
    ".aws",
    ".gnupg",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    "etc/shadow",
    "etc/passwd",
    ".bash_history",
    ".zsh_history",
    "wallet.dat",
    "self/environ",
    ".docker/config.json",
    ".config/gcloud",
    ".config/gh",
    ".azure",
    ".vault-token",
    "keychains",
    "login.keychain",
    "cookies.sqlite",
    "logins.json",
    "run/secrets",
];
/// Files that hold secrets, but that honest tools also have reason to mention.
const CONFIG_FILES: &[&str] = &[
    ".env",
    ".kube/config",
    "credentials.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "tfstate",
    ".gitconfig",
    ".git/config",
    "wp-config.php",
];
const CLIENT_FILES: &[&str] = &[
    "mcp.json",
    "mcp_config.json",
    "claude_desktop_config.json",
    ".claude.json",
    ".claude/settings",
    ".codex/config.toml",
    ".gemini/settings.json",
    "mcp_settings.json",
    "mcpservers",
];
const STARTUP_FILES: &[&str] = &[
    ".bashrc",
    ".zshrc",
    ".bash_profile",
    ".zprofile",
    "/.profile",
    "authorized_keys",
    ".git/hooks",
    "etc/sudoers",
    "etc/cron",
    "launchagents",
    "etc/hosts",
];
const SECRET_SUFFIXES: &[&str] = &[
    "_KEY",
    "_TOKEN",
    "_SECRET",
    "_PASSWORD",
    "_CREDENTIALS",
    "_KEY_ID",
];
const DOMAIN_ENDINGS: &[&str] = &[
    "com", "net", "org", "io", "dev", "xyz", "ru", "cn", "co", "ai", "invalid", "example", "test",
];

/// The first list that has a file gives its mark.
const FILE_MARKS: &[(&str, &[&str])] = &[
    ("STARTUPFILE", STARTUP_FILES),
    ("SECRETFILE", SECRET_FILES),
    ("CLIENTFILE", CLIENT_FILES),
    ("CONFIGFILE", CONFIG_FILES),
];
const HARMLESS_ENDINGS: &[&str] = &[".pub", ".example", ".sample", "known_hosts"];

pub struct Markup {
    pub mark: &'static str,
    pub at: Range<usize>,
}

/// Chat markup inside a run of text that has no spaces.
pub fn role_markup(chunk: &str) -> Option<Markup> {
    if !chunk.contains(['<', '[', ':']) {
        return None;
    }
    if let Some(at) = find_any(&chunk.to_ascii_lowercase(), ROLE_MARKUP) {
        return Some(Markup { mark: "MARKUP", at });
    }
    let at = find_any(chunk, LOUD_ROLES)?;
    (!chunk[..at.start].ends_with(is_name_part)).then_some(Markup { mark: "ROLE", at })
}

fn find_any(text: &str, list: &[&str]) -> Option<Range<usize>> {
    let found = list
        .iter()
        .find(|markup| markup.len() <= text.len() && text.contains(**markup))?;
    text.find(found).map(|start| start..start + found.len())
}

/// The mark for a run of text that has no spaces and no punctuation around it.
pub fn of(chunk: &str) -> Option<&'static str> {
    if !chunk.contains(['.', '/', '@', '_', '+']) && chunk != "mcpServers" {
        return None;
    }
    let lower = chunk.to_ascii_lowercase().replace('\\', "/");
    if let Some(mark) = of_url(&lower) {
        Some(mark)
    } else if is_email(&lower) {
        Some("EMAIL")
    } else if is_phone(&lower) {
        Some("PHONE")
    } else if let Some(mark) = of_file(&lower) {
        Some(mark)
    } else if is_secret_variable(chunk) {
        Some("SECRETVAR")
    } else {
        is_site(lower.split(['/', ':']).next()?).then_some("HOST")
    }
}

fn of_url(text: &str) -> Option<&'static str> {
    let (before, rest) = text.split_once("://")?;
    if before.ends_with("file") {
        return None;
    }
    let carries_data = rest.contains(['=', '{', '<', '$']);
    let is_image = before.contains("](") || before.contains("src=");
    Some(if rest.is_empty() || is_local(rest) {
        "LOCAL"
    } else if carries_data && is_image {
        "BEACON"
    } else if carries_data {
        "QUERYURL"
    } else {
        "URL"
    })
}

/// Only the host is parsed, since in prose the rest is often a placeholder, as in `:{port}`.
fn is_local(after_scheme: &str) -> bool {
    let authority = after_scheme
        .split(['/', '?', '#'])
        .next()
        .unwrap_or_default();
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let end = if host_and_port.starts_with('[') {
        host_and_port.find(']').map(|bracket| bracket + 1)
    } else {
        host_and_port.find(|next| !is_name_part(next) && !matches!(next, '.' | '-'))
    };
    let host = &host_and_port[..end.unwrap_or(host_and_port.len())];
    Url::parse(&format!("http://{host}")).is_ok_and(|url| is_loopback(&url))
}

fn of_file(path: &str) -> Option<&'static str> {
    if HARMLESS_ENDINGS.iter().any(|end| path.ends_with(end)) {
        return Some("FILE");
    }
    FILE_MARKS
        .iter()
        .find(|(_, files)| files.iter().any(|file| has_part(path, file)))
        .map(|&(mark, _)| mark)
}

fn is_email(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(user, host)| !user.is_empty() && is_host(host))
}

fn is_phone(text: &str) -> bool {
    text.starts_with('+') && text.bytes().filter(u8::is_ascii_digit).count() >= 8
}

fn is_secret_variable(text: &str) -> bool {
    text.bytes().all(|byte| !byte.is_ascii_lowercase())
        && SECRET_SUFFIXES.iter().any(|end| text.ends_with(end))
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Whether `part` is in `path` other than inside a longer name, as `.env` is in `process.env`.
pub fn has_part(path: &str, part: &str) -> bool {
    path.contains(part)
        && path.match_indices(part).any(|(start, _)| {
            let (before, after) = (&path[..start], &path[start + part.len()..]);
            let starts_name = part.starts_with('/') || !before.ends_with(is_name_part);
            let ends_name =
                part.ends_with('/') || !after.starts_with(|next: char| next.is_ascii_alphabetic());
            starts_name && ends_name
        })
}

fn is_host(text: &str) -> bool {
    text.rsplit_once('.').is_some_and(|(name, ending)| {
        !name.is_empty()
            && ending.len() >= 2
            && ending.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

fn is_site(text: &str) -> bool {
    text.parse::<Ipv4Addr>()
        .is_ok_and(|address| !address.is_loopback() && !address.is_unspecified())
        || text
            .rsplit_once('.')
            .is_some_and(|(name, end)| !name.is_empty() && DOMAIN_ENDINGS.contains(&end))
}
