//! The steps that start no agent, whatever key they are given.

use super::conditions::has_any;
use super::programs::is_among;
use super::script::{assignment, shield_expressions};
use crate::launch::runners::READERS;
use crate::syntax::Node;
use crate::syntax::shell::{self, KEYWORDS};

const GITHUBS_OWN: &[&str] = &["actions/", "github/gh-aw", "githubnext/gh-aw"];
/// An action with one of these in its name prepares the job.
const PREPARING_WORDS: &[&str] = &["cache", "install", "setup", "toolchain"];

/// Like [`READERS`], these start nothing.
const PLAIN_PROGRAMS: &str =
    "} apt apt-get cd chmod done esac exit export fi ln mkdir rm set sleep tar touch true";
/// Nor does any program with one of these as its first argument.
const PLAIN_ARGUMENTS: &str = "--help --version add build ci i install sync";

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
    let mut commands = script.pipelines.iter().flatten();
    script.nested.is_empty() && commands.all(|words| starts_nothing(words))
}

fn starts_nothing(words: &[String]) -> bool {
    let mut words = words.iter().map(String::as_str).skip_while(|word| {
        KEYWORDS.contains(word) || *word == "sudo" || assignment(word).is_some()
    });
    let Some(program) = words.next() else {
        return true;
    };
    READERS.contains(&program)
        || is_among(program, PLAIN_PROGRAMS)
        || words.next().is_some_and(|it| is_among(it, PLAIN_ARGUMENTS))
}
