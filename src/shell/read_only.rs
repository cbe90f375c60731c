//! Command lines that only look at the project.

use super::split::{Command, Syntax, split};
use super::word::{Part, Word};

/// No option makes one of these write, or run another program.
#[rustfmt::skip]
const VIEWERS: &[&str] = &[
    "ls", "cat", "echo", "pwd", "head", "tail", "grep", "wc", "which", "diff", "stat", "du", "true",
    "basename", "dirname", "tr", "cut",
];

#[rustfmt::skip]
const GIT_VIEWERS: &[&str] = &[
    "status", "log", "diff", "show", "blame", "rev-parse", "rev-list", "ls-files", "ls-tree",
    "describe", "shortlog", "merge-base",
];

/// With only these, `git branch` and `git tag` list.
#[rustfmt::skip]
const LISTING_OPTIONS: &[&str] = &[
    "--show-current", "--list", "--all", "--remotes", "--merged", "--no-merged", "-a", "-r", "-v",
    "-vv",
];

/// The starts of the options with which `find` or `git` does more. Git takes abbreviations.
const ACTING_OPTIONS: &[&str] = &[
    "-exec", "-ok", "-delete", "-fprint", "-fls", "--ou", "--ext", "--textc",
];

const IDLE_REDIRECTIONS: &[&str] = &["2>/dev/null", ">/dev/null", "2>&1"];

/// Stands for a client's variable that holds the project's folder, or a plugin's or a skill's.
const FOLDER: char = '\0';

/// Whether `script` surely writes nothing, runs no other program, and names no file outside the
/// project and no `.env`.
pub fn only_looks(script: &str) -> bool {
    // Shells differ on these.
    !script.contains(['\\', '#', FOLDER])
        && (split(script, Syntax::Shell).commands.iter()).all(command_only_looks)
}

/// What the program receives, and whether that is a glob. `None` if only the run knows.
fn plain_text(word: &Word) -> Option<(String, bool)> {
    let (mut text, mut is_glob) = (String::new(), false);
    for part in &word.parts {
        match part {
            Part::Quoted(quoted) => text.push_str(quoted),
            Part::Bare(bare) if !bare.contains(['{', '[', '?', '\'', '"']) => {
                is_glob |= bare.contains('*');
                text.push_str(bare);
            }
            _ if part.is_client_folder() => text.push(FOLDER),
            _ => return None,
        }
    }
    // A glob that starts a name with `.` could match `..` or `.env`.
    let mut names = text.split('/');
    let may_leave = is_glob && names.any(|name| name.starts_with('.') && name.contains('*'));
    (!may_leave).then_some((text, is_glob))
}

fn command_only_looks(command: &Command) -> bool {
    let are_idle = command.redirections.iter().all(|redirection| {
        let target = redirection.target.text();
        let written = [&redirection.descriptor, redirection.operator, &target].concat();
        IDLE_REDIRECTIONS.contains(&written.as_str())
    });
    let plain: Option<Vec<_>> = command.words.iter().map(plain_text).collect();
    let Some(plain) = plain.filter(|_| are_idle) else {
        return false;
    };
    let has_glob = plain.iter().any(|(_, is_glob)| *is_glob);
    let words: Vec<&str> = plain.iter().map(|(text, _)| text.as_str()).collect();
    let is_viewer = match words[..] {
        [] => true,
        // A search of whole folders prints what `.env` holds.
        ["grep" | "diff", ref rest @ ..] if rest.iter().any(|word| recurses(word)) => false,
        [program, ..] if VIEWERS.contains(&program) => true,
        // A glob could match a file that is named like an option.
        _ if has_glob || words.iter().any(|word| acts(word)) => false,
        ["find", ..] => true,
        ["date", ref options @ ..] => options.iter().all(|option| formats_date(option)),
        ["git", ref rest @ ..] => git_only_looks(rest),
        _ => false,
    };
    is_viewer && words.iter().all(|word| stays_in_project(word))
}

fn git_only_looks(arguments: &[&str]) -> bool {
    let arguments = arguments.strip_prefix(&["--no-pager"]).unwrap_or(arguments);
    match arguments {
        ["branch" | "tag", options @ ..] => options
            .iter()
            .all(|option| LISTING_OPTIONS.contains(option) || option.starts_with("--sort=")),
        ["stash" | "worktree", "list"] => true,
        [command, ..] => GIT_VIEWERS.contains(command),
        [] => false,
    }
}

fn recurses(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(option) => ["rec", "der", "di"].iter().any(|it| option.starts_with(it)),
        None => word.starts_with('-') && word.contains(['r', 'R', 'd']),
    }
}

fn acts(word: &str) -> bool {
    ACTING_OPTIONS.iter().any(|start| word.starts_with(start))
}

fn formats_date(option: &str) -> bool {
    option.starts_with('+') || option.starts_with("-I") || option == "-u"
}

fn stays_in_project(word: &str) -> bool {
    // A client puts the user's arguments in the place of these, whatever quotes they are in.
    let is_filled_in = word.contains('$') || word.contains("{{");
    let is_option_with_path = word.starts_with('-') && (word.contains('/') || word.ends_with(".."));
    let is_beside_folder = word
        .split(FOLDER)
        .skip(1)
        .any(|rest| !rest.is_empty() && !rest.starts_with('/'));
    !(is_filled_in
        || is_option_with_path
        || is_beside_folder
        || word.starts_with(['/', '~'])
        || word.contains(":/")
        || word.contains(".env")
        || word.split('/').any(|part| part == ".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_is_told_from_acting() {
        for line in [
            "git status --short; git diff HEAD~1 main..HEAD | head -20",
            "git branch --show-current 2>/dev/null || echo 'no branch'",
            "date +%F\nls docs/*.md",
            "find . -name '*.rs' | wc -l",
            "cat ${CLAUDE_SKILL_DIR}/notes.md",
        ] {
            assert!(only_looks(line), "{line}");
        }
        for line in [
            "git status && make",
            "ls\nmake",
            "ls & make",
            "ls;make",
            "ls $(make)",
            "ls <(make)",
            "ls > a",
            "./ls",
            "PAGER=make git log",
            "git -c core.pager=make log",
            "git diff --output=a",
            "git branch -D main",
            "git diff $ARGUMENTS",
            "echo '$ARGUMENTS'",
            "echo $TOKEN",
            "find . -delete",
            "find . -name *",
            "date -s now",
            "cat ~/.netrc",
            "cat /etc/passwd",
            "cat a/../../b",
            "cat .*/b",
            "cat .env",
            "grep -rn KEY .",
            "cat ${CLAUDE_PROJECT_DIR}-other/a",
            "grep -f/etc/passwd a",
        ] {
            assert!(!only_looks(line), "{line}");
        }
    }
}
