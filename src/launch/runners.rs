//! The programs that run a repository's scripts, and how they take their arguments.

use super::programs::{SHELLS, program_name, runs_code};
use crate::syntax::shell::KEYWORDS;

/// Programs that run the file or the command which they are given.
#[rustfmt::skip]
pub const RUNNERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "fish", "cmd", "powershell", "pwsh", "source", ".", "eval",
    "python", "py", "node", "nodejs", "deno", "bun", "tsx", "ts-node", "vite-node", "ruby", "perl",
    "php", "lua", "rscript", "java", "go", "dotnet", "swift", "elixir", "bb", "osascript", "uv",
    "uvx", "npx", "bunx", "poetry", "pipenv", "pdm", "hatch", "bundle", "fastmcp", "mcp", "env",
    "exec", "sudo", "nohup", "nice", "time", "timeout", "command", "xargs", "cross-env", "setsid",
    "--",
];

/// Programs whose arguments are data, even if one of them is a runner's name.
#[rustfmt::skip]
pub const READERS: &[&str] = &[
    "echo", "printf", "cat", "grep", "rg", "sed", "awk", "jq", "git", "ls", "cp", "mv", "test", "[",
    "[[", "for", "case", "which",
];

#[rustfmt::skip]
pub const CODE_ENDINGS: &[&str] = &[
    "sh", "bash", "zsh", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "pyc", "rb",
    "pl", "pm", "php", "lua", "go", "ps1", "psm1", "cmd", "bat", "so", "node",
];

pub const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
pub const JUSTFILES: &[&str] = &["justfile", "Justfile", ".justfile"];
pub const BUILD_FILE_OPTIONS: &[&str] = &["-f", "--file", "--makefile", "--justfile"];

/// Options whose value is a script, though not the main one.
#[rustfmt::skip]
pub const LOADING_OPTIONS: &[&str] = &[
    "-r", "--require", "--import", "--loader", "--experimental-loader", "--preload", "--config",
];
pub const WORKSPACE_OPTIONS: &[&str] = &["--filter", "-F", "--workspace", "-w", "workspace"];
pub const EVERY_WORKSPACE: &[&str] = &["-r", "--recursive", "--workspaces", "-ws", "workspaces"];

pub const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun"];
pub const SUBCOMMANDS: &[&str] = &[
    "run",
    "run-script",
    "exec",
    "x",
    "dlx",
    "watch",
    "foreach",
    "/c",
];
pub const FOLDER_OPTIONS: &[&str] = &[
    "--directory",
    "--project",
    "--prefix",
    "--cwd",
    "--dir",
    "-C",
];
pub const INSTALL_SCRIPTS: &[&str] = &["install", "prepare"];

/// These take no value, so the next word is the program.
pub const BARE_OPTIONS: &[&str] = &[
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--no-install",
    "--no-sync",
    "--frozen",
    "--",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunBy {
    /// It is the command, so it must be executable.
    Itself,
    Shell,
    Other,
}

pub fn is_runner(name: &str) -> bool {
    RUNNERS.contains(&name) || PACKAGE_MANAGERS.contains(&name)
}

pub fn run_by(runner: &str) -> RunBy {
    match runner {
        "" | "env" | "exec" | "sudo" | "nohup" | "nice" | "time" | "timeout" => RunBy::Itself,
        "source" | "." | "eval" => RunBy::Shell,
        _ if SHELLS.contains(&runner) => RunBy::Shell,
        _ => RunBy::Other,
    }
}

/// Whether the program is still to come after `word`, which is an option's value or the like.
pub fn precedes_program(word: &str, runner: &str, previous: &str) -> bool {
    let is_value = if is_code(word) {
        LOADING_OPTIONS.contains(&previous)
    } else if runner == "python" || SHELLS.contains(&runner) {
        previous.ends_with(['o', 'O', 'W', 'X']) || previous == "--rcfile"
    } else {
        previous != "-m" && !BARE_OPTIONS.contains(&previous)
    };
    previous.starts_with('-') && is_value
        || SUBCOMMANDS.contains(&word)
        || word == "workspace"
        || word.starts_with(|first: char| first.is_ascii_digit()) && !is_code(word)
}

/// The program in `command` that runs its input as code, as in `sudo bash -e`.
pub fn runner_of_input(command: &[String]) -> Option<String> {
    let words = without_redirections(command);
    let start = words
        .iter()
        .position(|word| runs_code(&runner_name(word)))?;
    let is_wrapped = words[..start].iter().all(|word| {
        RUNNERS.contains(word)
            || KEYWORDS.contains(word)
            || word.starts_with('-')
            || word.contains('=')
    });
    let operand = words[start + 1..]
        .iter()
        .find(|word| !word.starts_with('-') || matches!(**word, "-" | "-s"));
    let reads_input = operand.is_none_or(|word| matches!(*word, "-" | "-s" | "/dev/stdin"));
    (is_wrapped && reads_input).then(|| runner_name(words[start]))
}

pub fn without_redirections(command: &[String]) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = command.iter();
    while let Some(word) = rest.next() {
        let operator = word.trim_start_matches(|first: char| first.is_ascii_digit());
        if !operator.starts_with(['<', '>']) {
            words.push(word.as_str());
        } else if operator.ends_with(['<', '>']) {
            rest.next();
        }
    }
    words
}

/// `python3.12` is `python`.
pub fn runner_name(word: &str) -> String {
    let name = program_name(word);
    match name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
        "python" => "python".to_owned(),
        _ => name,
    }
}

pub fn is_code(path: &str) -> bool {
    let ending = path.rsplit_once('.');
    ending.is_some_and(|(_, ending)| CODE_ENDINGS.contains(&ending))
}
