//! Command lines as patterns. As in a client's rules, each is matched with a space after it.

use crate::grant::{Glob, Wildcards};
use crate::launch::package::RUNNERS;
use crate::shell::programs::Kind;
use crate::shell::{Invocation, Syntax, Walk, Walker, is_flag, joined};
use crate::text::source::Text;
use crate::text::words::is_among;

/// How many words may stand between a program and its subcommand.
const MOST_LEADING_WORDS: usize = 8;

pub fn pattern_of(line: &str, wildcards: Wildcards) -> Glob {
    let is_open = wildcards != Wildcards::None && line.ends_with('*');
    Glob::new(line, wildcards).then(if is_open { "" } else { " " }, Wildcards::None)
}

/// What a script surely starts, itself or through another program.
pub fn started_by(walk: &Walk) -> Vec<Invocation> {
    let mut started = Vec::new();
    for invocation in walk.invocations.iter().filter(|it| it.is_certain) {
        // `_` stands for code in another language, and its arguments for the command that it starts.
        let handed_on = if invocation.name == "_" {
            &invocation.arguments[..]
        } else {
            started.push(invocation.clone());
            server_added_by(invocation)
        };
        if !handed_on.is_empty() {
            let inner = Walker::new(Syntax::Shell, &|_| None).command(handed_on);
            started.extend(inner.invocations.into_iter().filter(|it| it.is_certain));
        }
    }
    started
}

/// The command in `claude mcp add NAME -- COMMAND`, which other clients spell alike.
fn server_added_by(invocation: &Invocation) -> &[Text] {
    match &invocation.arguments[..] {
        [first, second, rest @ ..] if first.value == "mcp" && second.value == "add" => {
            let dashes = rest.iter().position(|word| word.value == "--");
            dashes.map_or(&[], |at| &rest[at + 1..])
        }
        _ => &[],
    }
}

/// The line as written first. `/usr/bin/git -C app push` is also `git push`.
pub fn spellings_of(invocation: &Invocation) -> Vec<String> {
    let arguments = &invocation.arguments;
    let line = |program: &str, first: usize| {
        let line = format!("{program} {}", joined(&arguments[first..]));
        line.trim_end().to_owned()
    };
    let mut spellings = vec![line(&invocation.program, 0), line(&invocation.name, 0)];
    let mut may_be_value = false;
    for (index, word) in arguments.iter().enumerate().take(MOST_LEADING_WORDS) {
        let is_last = index + 1 == arguments.len();
        if is_last || is_among(word, "--version --help -v -h") || !is_flag(word) && !may_be_value {
            break;
        }
        may_be_value = is_flag(word) && !word.contains('=') && !word.starts_with("--no-");
        spellings.push(line(&invocation.name, index + 1));
    }
    spellings.dedup();
    spellings
}

/// Whether it is a shell or a plain wrapper, with nothing after it but options and a wildcard.
pub fn runs_anything(invocation: &Invocation) -> bool {
    let passes_on = match invocation.kind {
        Kind::Shell => true,
        Kind::Evaluator => invocation.name == "eval",
        Kind::Wrapper { verbs, has_target } => {
            verbs.is_empty() && !has_target && !RUNNERS.contains(&&*invocation.name)
        }
        _ => false,
    };
    let mut words = invocation.arguments.iter().filter(|word| !is_flag(word));
    passes_on && words.next().is_some_and(|word| word.value == "*")
}
