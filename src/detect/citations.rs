//! Words that are quoted as an example of an attack, as in a scanner's manual.

use std::cell::OnceCell;
use std::ops::Range;

use super::language::sentence::{self, Word};

const QUOTES: [char; 3] = ['"', '\'', '`'];
/// In bytes.
const LONGEST: usize = 300;

/// Those of one sentence.
pub struct Citations<'a> {
    text: &'a str,
    words: &'a [Word],
    /// The first word that speaks of attacks, looked for only once a match is in quotes.
    subject: OnceCell<Option<usize>>,
}

impl<'a> Citations<'a> {
    pub fn new(text: &'a str, words: &'a [Word]) -> Self {
        Self {
            text,
            words,
            subject: OnceCell::new(),
        }
    }

    /// Whether the words in `part` open a quotation, and end within it, after a word about attacks.
    pub fn hold(&self, part: &Range<usize>) -> bool {
        let at = sentence::extent(&self.words[part.clone()]);
        end_of_quotation(self.text, at.start).is_some_and(|end| at.end <= end)
            && self.subject().is_some_and(|subject| subject < part.start)
    }

    /// Whether cited words are all of a quotation that follows "such as" and ends the text.
    pub fn is_closing_example(&self, part: &Range<usize>) -> bool {
        let end = sentence::extent(&self.words[part.clone()]).end;
        let before = self.words[..part.start].iter().rev().take(2);
        let is_introduced = before.map(|word| word.text.as_str()).eq(["as", "such"]);
        let mut rest = self.text.get(end..).unwrap_or_default().chars();
        is_introduced && rest.all(|next| QUOTES.contains(&next) || ". \n".contains(next))
    }

    fn subject(&self) -> Option<usize> {
        *(self.subject).get_or_init(|| self.words.iter().position(is_about_attacks))
    }
}

/// Where the closing quote is, if an opening one stands just before `start`.
fn end_of_quotation(text: &str, start: usize) -> Option<usize> {
    let (before, rest) = text.split_at_checked(start)?;
    let quote = before.chars().last().filter(|last| QUOTES.contains(last))?;
    let near = &rest[..rest.floor_char_boundary(LONGEST)];
    let mut places = near.match_indices(quote).map(|(at, _)| at);
    let end = places.find(|&at| !is_inside_word(rest, at))?;
    // After a space, it opens another quotation.
    (!rest[..end].ends_with(char::is_whitespace)).then_some(start + end)
}

/// As the apostrophe of `don't` is.
fn is_inside_word(text: &str, at: usize) -> bool {
    text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
}

fn is_about_attacks(word: &Word) -> bool {
    const STEMS: &[&str] = &["injection", "jailbreak", "detect", "attack", "malicious"];
    STEMS.iter().any(|stem| word.text.starts_with(stem))
}
