//! YAML as PyYAML reads it: `libyaml-safer` gives the events, and the rest is done here.

mod compose;
mod dialect;
mod merge;
mod scalar;

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::{Budget, Language, Node, Problem};
use crate::finding::Rule;
use crate::text::source::Span;

/// The text as the library gets it, and the way back to offsets in the file.
#[derive(Clone, Copy)]
struct Input<'a> {
    file: &'a str,
    /// The length of a leading BOM, which the library is not shown.
    skipped: usize,
    /// Whether the library is shown a final newline that the file lacks.
    padded: bool,
}

impl<'a> Input<'a> {
    fn bytes(self) -> impl std::io::BufRead + 'a {
        let padding: &[u8] = if self.padded { b"\n" } else { b"" };
        // The library decodes all that it is handed at four bytes a character, so hand it pieces.
        let pieces = std::io::Read::chain(&self.file.as_bytes()[self.skipped..], padding);
        std::io::BufReader::with_capacity(1024, pieces)
    }

    fn offset(self, mark: libyaml_safer::Mark) -> usize {
        (mark.index as usize + self.skipped).min(self.file.len())
    }

    fn character_at(self, offset: usize) -> Span {
        Span::new(offset, self.file.ceil_char_boundary(offset + 1))
    }
}

pub fn parse(
    text: &str,
    language: Language,
    budget: &mut Budget,
    note: &mut dyn FnMut(Problem),
) -> Result<Node, Problem> {
    let skipped = if text.starts_with('\u{feff}') { 3 } else { 0 };
    let mut input = Input {
        file: text,
        skipped,
        padded: false,
    };
    dialect::check_characters(input, note)?;
    dialect::check_directives(input)?;
    loop {
        let reached = Cell::new(skipped);
        let outcome = contain_panic(|| {
            let root = compose::compose(input, language, budget, note, &reached)?;
            // GitHub is less strict, and a workflow that it refuses starts no agent.
            if language != Language::Workflow {
                dialect::check_tokens(input)?;
            }
            Ok(root)
        });
        match outcome {
            Some(result) => return result,
            // The library panics when the text ends inside a block scalar's line or an escape.
            None if !input.padded && !text.ends_with('\n') => {
                input.padded = true;
                budget.restart();
            }
            // It also panics on a tag that runs into a comma, which PyYAML refuses.
            None => {
                let rest = text.get(reached.get()..).unwrap_or_default();
                let place = input.character_at(reached.get() + rest.find('!').unwrap_or(0));
                return Err(Problem::new(
                    Rule::AmbiguousSyntax,
                    place,
                    "the YAML from here on cannot be read",
                )
                .help("if this is a tag, put a space after it or remove it"));
            }
        }
    }
}

/// Runs `work`, turning a panic into `None` with nothing printed.
fn contain_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static CONTAINED: Cell<bool> = const { Cell::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let in_library = info
                .location()
                .is_some_and(|place| place.file().contains("libyaml"));
            if !(CONTAINED.get() && in_library) {
                report(info);
            }
        }));
    });
    CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(false);
    outcome.ok()
}
