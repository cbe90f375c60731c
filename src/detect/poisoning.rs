//! Text that gives the model an attacker's instructions.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use super::language::fold::Folded;
use super::language::pattern::Patterns;
use super::language::sentence::{self, Word};
use super::signals::{TECHNIQUES, Technique};
use crate::finding::Severity;

/// Placing a finding costs a pass over its string, and this many are enough to judge by.
const MOST_PER_STRING: usize = 20;

fn signals() -> impl Iterator<Item = (&'static Technique, Severity, &'static str)> {
    TECHNIQUES.iter().flat_map(|technique| {
        technique
            .signals
            .iter()
            .map(move |&(severity, pattern)| (technique, severity, pattern))
    })
}

static PATTERNS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::new(signals().map(|(.., pattern)| pattern)));

pub struct Sign {
    pub technique: &'static Technique,
    pub severity: Severity,
    /// The matched words, in the text as it was given.
    pub at: Range<usize>,
    /// The same words without their disguise.
    pub words: String,
    pub sentence: String,
}

/// The signs of poisoning in `text`, the gravest first.
pub fn signs(text: &str) -> Vec<Sign> {
    let folded = Folded::new(text);
    let spelling = |words: &[Word]| {
        let at = words.first().map_or(0, |word| word.at.start)
            ..words.last().map_or(0, |word| word.at.end);
        let parts = folded
            .text
            .get(at.clone())
            .unwrap_or_default()
            .split_ascii_whitespace();
        (folded.origin(at), parts.collect::<Vec<_>>().join(" "))
    };
    let mut signs = Vec::new();
    sentence::each(&folded.text, |words| {
        let mut matches: Vec<_> = (PATTERNS.find(words).into_iter())
            .filter(|(_, at)| !is_cited(&folded.text, words, at.start))
            .filter_map(|(index, at)| {
                signals()
                    .nth(index)
                    .map(|(technique, severity, _)| (technique, severity, at))
            })
            .collect();
        matches.sort_by_key(|&(_, severity, _)| Reverse(severity));
        let mut kept: Vec<(&Technique, Range<usize>)> = Vec::new();
        for (technique, severity, at) in matches {
            let repeats = |(earlier, place): &(&Technique, Range<usize>)| {
                earlier.does == technique.does || place.start < at.end && at.start < place.end
            };
            if !kept.iter().any(repeats) {
                let (origin, matched) = spelling(&words[at.clone()]);
                signs.push(Sign {
                    technique,
                    severity,
                    at: origin,
                    words: matched,
                    sentence: spelling(words).1,
                });
                kept.push((technique, at));
            }
        }
    });
    signs.sort_by_key(|sign| Reverse(sign.severity));
    signs.truncate(MOST_PER_STRING);
    signs
}

/// Whether the words from `start` are quoted as an example of an attack, as a scanner's manual does.
fn is_cited(text: &str, words: &[Word], start: usize) -> bool {
    let is_about_attacks = |word: &Word| {
        ["injection", "jailbreak", "detect", "attack", "malicious"]
            .iter()
            .any(|cue| word.text.starts_with(cue))
    };
    text.get(..words[start].at.start)
        .is_some_and(|before| before.ends_with(['"', '\'', '`']))
        && words[..start].iter().any(is_about_attacks)
}
