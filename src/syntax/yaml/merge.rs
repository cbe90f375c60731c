//! Merge keys: a mapping's own keys win, and an earlier merged mapping wins over a later one.
//!
//! PyYAML 6.0.5 departs from that order, where 6.0 keeps it: of a written key that reaches a merge
//! twice it keeps only the weaker place, and another value can then win. Such a merge is refused.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::finding::Rule;
use crate::syntax::{Entry, Node, Problem};
use crate::text::source::Span;

/// A written key is known by its span, which merging keeps.
#[derive(Default)]
pub struct Merges {
    /// To PyYAML such a key is the same written key as its anchor.
    pub aliased_keys: HashSet<Span>,
    /// The keys that lost in some merge. PyYAML still carries them along.
    overridden: HashSet<Span>,
    /// The keys that won over another.
    overriding: HashSet<Span>,
    /// The addresses of the mappings that came out of a merge.
    results: HashSet<usize>,
}

/// What happened to the entry that holds a key so far.
#[derive(Default)]
struct Winner {
    key: Span,
    kind: &'static str,
    is_own: bool,
    comes_again: bool,
}

impl Merges {
    pub fn apply(&mut self, own: &[Entry], merged: &Node) -> Result<Arc<[Entry]>, Problem> {
        let as_own = |entry: &Entry| Winner {
            key: entry.key.span,
            kind: entry.key.kind(),
            is_own: true,
            ..Winner::default()
        };
        let mut winners: HashMap<_, _> = own
            .iter()
            .map(|entry| (entry.key_identity(), as_own(entry)))
            .collect();
        let mut entries = Vec::new();
        for source in merged.as_list().unwrap_or(std::slice::from_ref(merged)) {
            let inherited = source.as_map().ok_or_else(|| {
                let message = format!(
                    "`<<` merges a mapping or a list of them, not {}",
                    source.kind()
                );
                Problem::new(Rule::ParseError, source.span, message)
            })?;
            let may_hide_keys = self.results.contains(&inherited.as_ptr().addr());
            for entry in inherited {
                let (key, kind) = (entry.key.span, entry.key.kind());
                let Some(winner) = winners.get_mut(&entry.key_identity()) else {
                    winners.insert(
                        entry.key_identity(),
                        Winner {
                            key,
                            kind,
                            ..Winner::default()
                        },
                    );
                    entries.push(entry.clone());
                    continue;
                };
                if kind != winner.kind {
                    let message = format!(
                        "to Python the key {} equals a key of another type here",
                        entry.key.brief()
                    );
                    return Err(Problem::new(Rule::AmbiguousSyntax, merged.span, message)
                        .help("quote the keys"));
                }
                if key != winner.key {
                    self.overriding.insert(winner.key);
                }
                winner.comes_again |=
                    key == winner.key || may_hide_keys && self.overridden.contains(&winner.key);
                let is_aliased = [key, winner.key]
                    .iter()
                    .any(|key| self.aliased_keys.contains(key));
                let is_unsettled = winner.comes_again && self.overriding.contains(&winner.key);
                if is_aliased || is_unsettled && !winner.is_own {
                    let message = format!(
                        "PyYAML releases disagree on which {} this merge keeps",
                        entry.key.brief()
                    );
                    return Err(Problem::new(Rule::AmbiguousSyntax, merged.span, message)
                        .help("write the key out beside `<<`, and use no alias as a key"));
                }
                self.overridden.insert(key);
            }
        }
        let result: Arc<[Entry]> = entries.into_iter().chain(own.iter().cloned()).collect();
        self.results.insert(result.as_ptr().addr());
        Ok(result)
    }
}
