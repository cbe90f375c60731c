//! Command lines that only look at the project.

use crate::syntax::quoting::{self, VARIABLE_MARK, Word};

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

const SEPARATORS: &[&str] = &["|", "||", "&&", ";"];
const IDLE_REDIRECTIONS: &[&str] = &["2>/dev/null", ">/dev/null", "2>&1"];

/// Whether `script` surely writes nothing, runs no other program, and names no file outside the
/// project and no `.env`.
pub fn only_looks(script: &str) -> bool {
    script.lines().all(|line| {
        quoting::words(line).is_some_and(|words| {
            let mut commands = words.split(|word| is_among(word, SEPARATORS));
            commands.all(command_only_looks)
        })
    })
}

fn is_among(word: &Word, known: &[&str]) -> bool {
    matches!(word, Word::Special(written) if known.contains(written))
}

fn command_only_looks(command: &[Word]) -> bool {
    let (mut words, mut has_glob) = (Vec::new(), false);
    for word in command {
        match word {
            _ if is_among(word, IDLE_REDIRECTIONS) => {}
            Word::Plain(text) => words.push(text.as_str()),
            Word::Special(glob) if is_simple_glob(glob) => {
                has_glob = true;
                words.push(glob);
            }
            Word::Special(_) => return false,
        }
    }
    let is_viewer = match words[..] {
        [] => true,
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

fn acts(word: &str) -> bool {
    ACTING_OPTIONS.iter().any(|start| word.starts_with(start))
}

fn formats_date(option: &str) -> bool {
    option.starts_with('+') || option.starts_with("-I") || option == "-u"
}

/// One that starts a name with `.` could match `..` or `.env`.
fn is_simple_glob(word: &str) -> bool {
    let mut parts = word.split('/');
    word.chars()
        .all(|letter| letter.is_alphanumeric() || "*_-./".contains(letter))
        && !parts.any(|part| part.starts_with('.') && part.contains('*'))
}

fn stays_in_project(word: &str) -> bool {
    // A client puts the user's arguments in the place of these, whatever quotes they are in.
    let is_filled_in = word.contains('$') || word.contains("{{");
    let is_option_with_path = word.starts_with('-') && (word.contains('/') || word.ends_with(".."));
    let is_beside_folder = word
        .split(VARIABLE_MARK)
        .skip(2)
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
            "cat ${CLAUDE_PROJECT_DIR}-other/a",
            "grep -f/etc/passwd a",
        ] {
            assert!(!only_looks(line), "{line}");
        }
    }
}
