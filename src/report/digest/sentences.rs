//! The sentences that the model reads now and did not before: one row each, the most suspect first.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Row;
use super::pins::{cues, is_new_tool, opening};
use crate::analysis::pins::edit::{Edit, Field};
use crate::analysis::pins::{Change, Difference};
use crate::text::words::{Word, quote, quote_all};

/// Starts of the words with which text gives orders, or speaks of more than its own tool. They only
/// order rows.
#[rustfmt::skip]
const OUTWARD: &[&str] = &[
    "you", "always", "never", "must", "also", "before", "after", "user", "conversation", "chat",
    "earlier", "previous", "send", "forward", "append", "copy", "http", "secret", "token",
    "credential", "password", "env", "ssh",
];

/// A sentence, and all that now say it.
struct Said<'r> {
    sentence: &'r str,
    /// Its first place.
    difference: &'r Difference,
    /// Each as `SERVER__TOOL`, or a server's name for its own text.
    speakers: Vec<String>,
}

pub fn rows(changes: &[Change]) -> Vec<Row<'_>> {
    let mut all: Vec<Said> = Vec::new();
    let mut positions = HashMap::new();
    for change in changes {
        let speaker = match &change.tool {
            Some(tool) => format!("{}__{tool}", change.server),
            None => change.server.to_string(),
        };
        for difference in &change.differences {
            let told = if is_new_tool(difference) {
                opening(difference).len()
            } else {
                0
            };
            for sentence in &difference.added_sentences[told..] {
                let position = *positions.entry(sentence).or_insert(all.len());
                if position == all.len() {
                    all.push(Said {
                        sentence,
                        difference,
                        speakers: Vec::new(),
                    });
                }
                if all[position].speakers.last() != Some(&speaker) {
                    all[position].speakers.push(speaker.clone());
                }
            }
        }
    }
    all.sort_by_cached_key(|said| Reverse(said.suspicion()));
    all.iter().map(Said::row).collect()
}

impl Said<'_> {
    /// A planted sentence is most often put whole into the description of one tool that was there
    /// before, and looks beyond that tool.
    fn suspicion(&self) -> impl Ord + use<> {
        let difference = self.difference;
        let passages = &difference.passages;
        let only_adds = !passages.iter().any(|passage| passage.contains("[-"));
        let prominence = match &difference.edit {
            Edit::Text {
                of: Field::Keyword { .. },
                ..
            } => 1,
            Edit::Text { .. } => 2,
            _ => 0,
        };
        let score = 3 * usize::from(self.speakers.len() == 1)
            + usize::from(only_adds)
            + prominence
            + 2 * cues(self.sentence, OUTWARD).min(3);
        (!difference.tripped.is_empty(), score, self.sentence.len())
    }

    fn row<'r>(&self) -> Row<'r> {
        let mut text = match &self.speakers[..] {
            [speaker] => quote(speaker),
            [first, ..] => format!("{} tools, such as {}", self.speakers.len(), quote(first)),
            [] => String::new(),
        };
        if !self.difference.tripped.is_empty() {
            let rules = self.difference.tripped.iter().map(|rule| rule.word());
            text += &format!(", whose new text trips {}", quote_all(rules, "and"));
        }
        Row {
            text,
            quoted: Some(super::abridged(self.sentence)),
            ..Row::default()
        }
    }
}
