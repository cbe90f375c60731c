//! The steps that start no agent, whatever key they are given.

use super::conditions::has_any;
use super::programs::is_among;
use super::script::{assignment, shield_expressions};
use crate::launch::runners::READERS;
use crate::syntax::Node;
use crate::syntax::shell::{self, KEYWORDS, Script};

const GITHUBS_OWN: &[&str] = &["actions/", "github/gh-aw", "githubnext/gh-aw"];
/// An action with one of these in its name prepares the job.
const PREPARING_WORDS: &[&str] = &["cache", "install", "setup", "toolchain"];

/// Like [`READERS`], these start nothing.
const PLAIN_PROGRAMS: &str = "} apt apt-get cd chmod corepack date done esac exit export fi ln \
                              mkdir pwd rm set sleep tar touch true";
/// Nor do these, when one of [`TASKS`] follows them.
const TOOLCHAINS: &str =
    "bun cargo docker go make node npm pip pip3 pipx pnpm poetry python python3 uv yarn";
const TASKS: &str = "add build ci i install lint sync test";
/// What may stand between the two.
const FILLERS: &str = "-m pip run tool";

/// GitHub's own actions run no agent, though they may check that its key is there.
pub fn is_githubs_own(action: &str) -> bool {
    GITHUBS_OWN.iter().any(|owner| action.starts_with(owner))
}

pub fn is_chore(step: &Node) -> bool {
    if let Some(uses) = step.get("uses").and_then(Node::as_str) {
        let action = uses.to_lowercase();
        return is_githubs_own(&action) || has_any(&action, PREPARING_WORDS);
    }
    let script = step.get("run").and_then(Node::as_str).unwrap_or_default();
    let script = shell::split(&shield_expressions(script));
    let is_plain = |script: &Script| {
        script
            .pipelines
            .iter()
            .flatten()
            .all(|it| starts_nothing(it))
    };
    let mut nested = script.nested.iter().map(|inner| shell::split(inner));
    is_plain(&script) && nested.all(|inner| inner.nested.is_empty() && is_plain(&inner))
}

fn starts_nothing(words: &[String]) -> bool {
    let mut words = words.iter().map(String::as_str).skip_while(|word| {
        KEYWORDS.contains(word) || *word == "sudo" || assignment(word).is_some()
    });
    let Some(program) = words.next() else {
        return true;
    };
    let task = words
        .find(|word| !is_among(word, FILLERS))
        .unwrap_or_default();
    // Alone, `-v` asks for the version. Before a task or a program, it only asks for more output.
    let is_harmless = |next: &str| is_among(next, TASKS) || next.contains('>');
    let is_plain_v = task == "-v" && words.next().is_none_or(is_harmless);
    READERS.contains(&program)
        || is_among(program, PLAIN_PROGRAMS)
        || is_among(task, "--help --version")
        || is_among(program, TOOLCHAINS) && (is_plain_v || is_among(task, TASKS))
}
