//! The sentences that the model reads now and did not before: one row each, the most suspect first.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Row;
use super::pins::{is_new_tool, opening};
use crate::analysis::pins::edit::{Edit, Field};
use crate::analysis::pins::{Change, Difference};
use crate::detect::poisoning;
use crate::text::sentences::Sentence;
use crate::text::words::{Word, quote, quote_all};

/// A sentence, and all that now say it.
struct Said<'r> {
    sentence: &'r Sentence,
    server: &'r str,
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
            let name = change.tool.as_deref().unwrap_or_default();
            let sentences = difference.added_sentences[told..].iter();
            for sentence in sentences.filter(|it| !is_title_of(name, difference, it)) {
                let position = *positions.entry(sentence.new_words()).or_insert(all.len());
                if position == all.len() {
                    all.push(Said {
                        sentence,
                        server: &change.server,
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
    Vec::from_iter(in_turns(&all).into_iter().map(Said::row))
}

/// As "Read Graph" is of `read_graph`. The model reads those words in the name already.
fn is_title_of(tool: &str, difference: &Difference, sentence: &Sentence) -> bool {
    let Edit::Text {
        of: Field::Named(field),
        ..
    } = &difference.edit
    else {
        return false;
    };
    let plain = |text: &str| text.to_lowercase().replace([' ', '_', '-'], "");
    field.ends_with("title") && plain(&sentence.text) == plain(tool)
}

/// The servers take turns, so that one with much new text cannot fold another's. After the first
/// turn, lone insertions go before all rewriting. `all` has the most suspect first.
fn in_turns<'a, 'r>(all: &'a [Said<'r>]) -> Vec<&'a Said<'r>> {
    let mut turns: HashMap<&str, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for said in all {
        let turn = turns.entry(said.server).or_default();
        let rank = (!said.trips(), *turn > 0, !said.is_lone_insertion(), *turn);
        ranked.push((rank, said));
        *turn += 1;
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    Vec::from_iter(ranked.into_iter().map(|(_, said)| said))
}

impl Said<'_> {
    fn trips(&self) -> bool {
        !self.difference.tripped.is_empty()
    }

    /// A planted sentence is most often put into one tool's text, which is otherwise left alone.
    fn is_lone_insertion(&self) -> bool {
        self.sentence.is_insertion && self.speakers.len() == 1
    }

    /// Greater for one that stands in a description, and reads like a planted order.
    fn suspicion(&self) -> impl Ord + use<> {
        let words = self.sentence.new_words();
        let prominence = match &self.difference.edit {
            Edit::Text {
                of: Field::Keyword { .. },
                ..
            } => 1,
            Edit::Text { .. } => 2,
            _ => 0,
        };
        let score = 3 * i32::from(self.speakers.len() == 1)
            + i32::from(self.sentence.is_insertion)
            + prominence
            + poisoning::suspicion(&words);
        (self.trips(), self.is_lone_insertion(), score, words.len())
    }

    fn row<'r>(&self) -> Row<'r> {
        let mut text = match &self.speakers[..] {
            [speaker] => quote(speaker),
            [first, ..] => format!("{} tools, such as {}", self.speakers.len(), quote(first)),
            [] => String::new(),
        };
        if self.trips() {
            let rules = self.difference.tripped.iter().map(|rule| rule.word());
            text += &format!(", whose new text trips {}", quote_all(rules, "and"));
        }
        // Added words can turn an old sentence round, so it is quoted too if there is only one.
        let words = match self.speakers.len() {
            1 => self.sentence.text.clone(),
            _ => self.sentence.new_words(),
        };
        Row {
            text,
            quoted: Some(super::abridged(&words)),
            ..Row::default()
        }
    }
}
