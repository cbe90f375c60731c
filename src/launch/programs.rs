//! What one command is: a wrapper, a shell, a downloader or a bridge, and what it is given.

use base64::Engine;

use super::package;
use crate::text::source::{Span, Text};

#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "exec", "nohup", "nice", "time", "timeout", "stdbuf", "command", "wsl", "busybox",
    "xargs", "call", "start", "cross-env", "setsid", "then", "do", "else", "if", "{",
];
pub const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "zsh",
    "dash",
    "ash",
    "ksh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
];
const EVALUATORS: &[&str] = &["eval", "source", ".", "iex", "invoke-expression"];
const INTERPRETERS: &[&str] = &[
    "python", "python3", "node", "perl", "ruby", "php", "deno", "bun",
];
pub const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
    "fetch",
];
/// Local programs that pass everything on to the URL that they are given.
pub const BRIDGES: &[&str] = &["mcp-remote", "mcp-proxy", "supergateway", "fastmcp"];

/// `C:\nodejs\NPX.cmd` is `npx`.
pub fn program_name(word: &str) -> String {
    let name = word
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .trim()
        .to_ascii_lowercase();
    [".exe", ".cmd", ".bat", ".ps1"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .unwrap_or(&name)
        .to_owned()
}

pub fn is_url(word: &str) -> bool {
    let start = word.get(..8).unwrap_or_default().to_ascii_lowercase();
    ["http:", "https:", "ws:", "wss:"]
        .iter()
        .any(|scheme| start.starts_with(scheme))
}

pub fn runs_code(name: &str) -> bool {
    [SHELLS, EVALUATORS, INTERPRETERS]
        .iter()
        .any(|names| names.contains(&name))
}

/// Whether `word` is replaced by what a download gives.
pub fn is_download(word: &str) -> bool {
    let Some(inner) = word.strip_prefix("$(") else {
        return false;
    };
    let first = inner.split_whitespace().next().unwrap_or_default();
    DOWNLOADERS.contains(&program_name(first).as_str())
        || inner.to_ascii_lowercase().contains("downloadstring")
}

pub fn is_bridge(program: &str) -> bool {
    BRIDGES.contains(&program_name(program).as_str())
}

/// Whether the program runs what is piped to it.
pub fn runs_its_input(name: &str, args: &[Text]) -> bool {
    if SHELLS.contains(&name) {
        return !args.iter().any(|arg| arg.value == "-c");
    }
    let operand = args
        .iter()
        .find(|arg| !arg.starts_with('-') || arg.value == "-");
    runs_code(name) && operand.is_none_or(|operand| matches!(&**operand, "-" | "/dev/stdin"))
}

/// Whether a downloader saves to the file that follows this flag.
pub fn names_saved_file(flag: &str) -> bool {
    (is_short_flag(flag) && flag.ends_with(['o', 'O']))
        || matches!(flag, ">" | "--output" | "--output-document" | "-OutFile")
}

fn is_short_flag(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--")
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.contains(['/', '(', ' ']))
}

fn is_of_interest(word: &Text) -> bool {
    let name = program_name(word);
    let is_listed = [DOWNLOADERS, BRIDGES, package::RUNNERS]
        .iter()
        .any(|names| names.contains(&name.as_str()));
    !is_assignment(word) && word.value != "." && (is_listed || runs_code(&name))
}

/// The command without the variables and wrappers before it.
pub fn unwrapped(words: &[Text]) -> &[Text] {
    let words = &words[words.iter().take_while(|word| is_assignment(word)).count()..];
    let is_wrapped = words
        .first()
        .is_some_and(|first| WRAPPERS.contains(&program_name(first).as_str()));
    if !is_wrapped {
        return words;
    }
    // A wrapper's options differ, so look for the first program of interest after it.
    match words.iter().position(is_of_interest) {
        Some(start) => &words[start..],
        None => words,
    }
}

/// One text for several words, which points at them all.
pub fn joined(words: &[Text]) -> Text {
    let value = words
        .iter()
        .map(|word| &**word)
        .collect::<Vec<_>>()
        .join(" ")
        .into();
    let span = words
        .iter()
        .map(|word| word.span)
        .reduce(Span::to)
        .unwrap_or_default();
    Text { value, span }
}

/// The script that a shell is given in its arguments.
pub fn script_of(name: &str, args: &[Text]) -> Option<Text> {
    match name {
        "eval" => Some(joined(args)),
        "env" => after_flag(args, |flag| flag == "-s" || flag == "--split-string").map(joined),
        "cmd" => after_flag(args, |flag| flag == "/c" || flag == "/k").map(cmd_script),
        "powershell" | "pwsh" => Some(powershell_script(args)),
        _ if SHELLS.contains(&name) => {
            let rest = after_flag(args, |flag| is_short_flag(flag) && flag.contains('c'))?;
            rest.iter().find(|arg| !arg.starts_with('-')).cloned()
        }
        _ => None,
    }
}

/// `is_wanted` gets each argument in lower case.
fn after_flag(args: &[Text], is_wanted: fn(&str) -> bool) -> Option<&[Text]> {
    let flag = args
        .iter()
        .position(|arg| is_wanted(&arg.to_ascii_lowercase()))?;
    Some(&args[flag + 1..])
}

/// In `cmd`, a `#` starts no comment.
fn cmd_script(words: &[Text]) -> Text {
    let script = joined(words);
    Text {
        value: script.replace('#', "\"\"#").into(),
        span: script.span,
    }
}

fn powershell_script(args: &[Text]) -> Text {
    let encoded = after_flag(args, |flag| {
        flag == "-ec" || abbreviates(flag, "-encodedcommand")
    });
    if let Some(script) = encoded.and_then(|rest| decoded(rest.first()?)) {
        return script;
    }
    let flags = args.iter().take_while(|arg| arg.starts_with('-')).count();
    joined(after_flag(args, |flag| abbreviates(flag, "-command")).unwrap_or(&args[flags..]))
}

fn abbreviates(flag: &str, whole: &str) -> bool {
    flag.len() > 1 && whole.starts_with(flag)
}

/// PowerShell's `-EncodedCommand`, which is UTF-16 in Base64.
fn decoded(text: &Text) -> Option<Text> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(text.as_bytes())
        .ok()?;
    let units: Vec<u16> = bytes
        .chunks_exact(2)
        .map(|pair| u16::from_le_bytes([pair[0], pair[1]]))
        .collect();
    Some(Text {
        value: String::from_utf16_lossy(&units).into(),
        span: text.span,
    })
}
