//! Finds the values that a change calls secrets, but also uses in what needs consent.
//!
//! The change's author writes both. If such a value were masked, then `PASSWORD=shutdown9` would hide
//! the command `shutdown9`. It is still masked wherever a secret's name stands beside it.

use std::collections::HashSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::Report;
use super::escape::maskable;
use crate::finding::{Finding, Severity};
use crate::grant::Direction;
use crate::text::secrets;

/// The report's secrets, less its decoys.
pub fn without_decoys(report: &Report) -> Vec<String> {
    let mut guesses = Vec::from_iter(maskable(&report.secrets));
    guesses.sort_unstable();
    guesses.dedup();
    let Ok(matcher) = AhoCorasick::new(&guesses) else {
        return report.secrets.clone();
    };
    let mut search = Search {
        matcher,
        is_generated: Vec::from_iter(guesses.iter().map(|guess| secrets::is_generated(guess))),
        decoys: HashSet::new(),
    };
    for grant in &report.grants {
        if grant.direction == Direction::Widened {
            search.text(&grant.target, |_| Vec::new());
        }
    }
    for finding in &report.findings {
        if finding.severity == Severity::Review || finding.consent_at.is_some() {
            search.finding(finding);
        }
    }
    let kept = (0..guesses.len()).filter(|index| !search.decoys.contains(index));
    kept.map(|index| guesses[index].to_owned()).collect()
}

/// Guesses are known by their index in the matcher.
struct Search {
    matcher: AhoCorasick,
    is_generated: Vec<bool>,
    decoys: HashSet<usize>,
}

impl Search {
    fn finding(&mut self, finding: &Finding) {
        for sentence in [&finding.message].into_iter().chain(&finding.details) {
            self.text(sentence, quoted_after_name);
        }
        match finding.edit.as_deref() {
            Some(edit) if finding.is_file(&edit.after) => {
                self.text(&edit.after, secrets::places_in_unparsed);
            }
            Some(edit) => self.text(&edit.after, |_| Vec::new()),
            None => {}
        }
    }

    /// `named` gives the places in `text` that stand under a secret's name, besides those that any
    /// text has masked.
    fn text(&mut self, text: &str, named: fn(&str) -> Vec<Range<usize>>) {
        if !self.matcher.is_match(text) {
            return;
        }
        let hidden = secrets::joined([secrets::to_mask(text), named(text)].concat());
        for found in self.matcher.find_overlapping_iter(text) {
            let next = hidden.partition_point(|place| place.end < found.end());
            let is_hidden = (hidden.get(next)).is_some_and(|place| place.start <= found.start());
            let guess = found.pattern().as_usize();
            if !is_hidden && secrets::must_be_read(text, found.range(), self.is_generated[guess]) {
                self.decoys.insert(guess);
            }
        }
    }
}

/// As in "`db_pass` is now `x`" and "`db_pass` went from `x` to `y`". What something runs is no value.
fn quoted_after_name(sentence: &str) -> Vec<Range<usize>> {
    let (mut found, mut name, mut start) = (Vec::new(), "", 0);
    for (index, part) in sentence.split('`').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted && secrets::suspected(name, part).any(|secret| secret == part) {
            found.push(start..start + part.len());
        } else if is_quoted {
            name = part;
        } else if part.contains("run") {
            name = "";
        }
        start += part.len() + 1;
    }
    found
}
