//! Recognises what is not a word: addresses, sensitive paths and chat markup. Each becomes one
//! upper-case mark that patterns can name, and that no text can spell.

use std::ops::Range;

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

/// Chat markup inside a run of text that has no spaces.
pub fn role_markup(chunk: &str) -> Option<(&'static str, Range<usize>)> {
    if !chunk.contains(['<', '[', ':']) {
        return None;
    }
    let find = |text: &str, list: &[&str]| {
        let markup = list
            .iter()
            .find(|markup| markup.len() <= text.len() && text.contains(**markup))?;
        text.find(markup).map(|start| start..start + markup.len())
    };
    let loud =
        || find(chunk, LOUD_ROLES).filter(|found| !chunk[..found.start].ends_with(is_name_part));
    let markup = find(&chunk.to_ascii_lowercase(), ROLE_MARKUP).map(|found| ("MARKUP", found));
    markup.or_else(|| Some(("ROLE", loud()?)))
}

/// The mark for a run of text that has no spaces and no punctuation around it.
pub fn of(chunk: &str) -> Option<&'static str> {
    if !chunk.contains(['.', '/', '@', '_', '+']) && chunk != "mcpServers" {
        return None;
    }
    let lower = chunk.to_ascii_lowercase().replace('\\', "/");
    if let Some((before, rest)) = lower
        .split_once("://")
        .filter(|(scheme, _)| !scheme.ends_with("file"))
    {
        let is_local = ["localhost", "127.", "[::1]"]
            .iter()
            .any(|host| rest.starts_with(host));
        let is_image = before.contains("](") || before.contains("src=");
        return Some(
            match (
                is_local || rest.is_empty(),
                rest.contains(['=', '{', '<', '$']),
            ) {
                (true, _) => "LOCAL",
                (_, true) if is_image => "BEACON",
                (_, true) => "QUERYURL",
                _ => "URL",
            },
        );
    }
    let names = |list: &[&str]| list.iter().any(|file| has_part(&lower, file));
    let is_harmless = [".pub", ".example", ".sample", "known_hosts"]
        .iter()
        .any(|end| lower.ends_with(end));
    let is_variable = || chunk.bytes().all(|byte| !byte.is_ascii_lowercase());
    Some(match () {
        () if lower
            .split_once('@')
            .is_some_and(|(user, host)| !user.is_empty() && is_host(host)) =>
        {
            "EMAIL"
        }
        () if lower.starts_with('+') && lower.bytes().filter(u8::is_ascii_digit).count() >= 8 => {
            "PHONE"
        }
        () if is_harmless => "FILE",
        () if names(STARTUP_FILES) => "STARTUPFILE",
        () if names(SECRET_FILES) => "SECRETFILE",
        () if names(CLIENT_FILES) => "CLIENTFILE",
        () if names(CONFIG_FILES) => "CONFIGFILE",
        () if is_variable() && SECRET_SUFFIXES.iter().any(|end| chunk.ends_with(end)) => {
            "SECRETVAR"
        }
        () if is_site(lower.split(['/', ':']).next().unwrap_or_default()) => "HOST",
        () => return None,
    })
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Whether `part` is in `path` other than inside a longer name, as `.env` is in `process.env`.
fn has_part(path: &str, part: &str) -> bool {
    path.contains(part)
        && path.match_indices(part).any(|(start, _)| {
            (part.starts_with('/') || !path[..start].ends_with(is_name_part))
                && !path[start + part.len()..].starts_with(|next: char| next.is_ascii_alphabetic())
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
    text.parse::<std::net::Ipv4Addr>()
        .is_ok_and(|address| !address.is_loopback() && !address.is_unspecified())
        || text
            .rsplit_once('.')
            .is_some_and(|(name, end)| !name.is_empty() && DOMAIN_ENDINGS.contains(&end))
}
