//! The sentences that one text has and an earlier one did not.

use std::collections::HashSet;
use std::ops::Range;

const CLOSERS: [char; 4] = ['.', '!', '?', '。'];
/// Each new sentence is compared with the old ones that are gone, so only this many are tried.
const MOST_COMPARED: usize = 32;

#[derive(Clone, Debug)]
pub struct Sentence {
    /// On one line.
    pub text: String,
    /// All of `text`, unless words were put before or after an old sentence.
    added: Range<usize>,
    /// Whether it went into a text that still says all that it did.
    pub is_insertion: bool,
}

impl Sentence {
    /// Its new words, with `…` in place of the old sentence that they extend.
    pub fn new_words(&self) -> String {
        let before = if self.added.start > 0 { "… " } else { "" };
        let is_cut = self.added.end < self.text.len();
        let after = if is_cut { " …" } else { "" };
        format!("{before}{}{after}", self.text[self.added.clone()].trim())
    }

    fn whole(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            added: 0..text.len(),
            is_insertion: false,
        }
    }

    /// `None` unless `text` starts or ends with the words of the sentence `old`.
    fn extending(text: &str, old: &str) -> Option<Self> {
        let added = match text.strip_prefix(body(old)) {
            // After a text with no full stop, only a capital shows that another sentence starts.
            Some(rest) if old == body(old) && starts_sentence(rest) => {
                return Some(Self::whole(rest.trim_start()));
            }
            Some(rest) if rest.starts_with([' ', ',', ';', ':', '。']) => {
                text.len() - rest.len()..text.len()
            }
            _ => 0..body(text).strip_suffix(body(old))?.strip_suffix(' ')?.len(),
        };
        Some(Self {
            added,
            ..Self::whole(text)
        })
    }
}

/// A sentence that only gained or lost its closing mark is not new.
pub fn added(old: &str, new: &str) -> Vec<Sentence> {
    let (old, new) = (split(old), split(new));
    let kept: HashSet<&str> = new.iter().map(|sentence| body(sentence)).collect();
    let mut gone = Vec::from_iter(&old);
    gone.retain(|sentence| !body(sentence).is_empty() && !kept.contains(body(sentence)));

    let mut seen: HashSet<&str> = old.iter().map(|sentence| body(sentence)).collect();
    let mut extended = HashSet::new();
    let mut added = Vec::new();
    for text in new.iter().filter(|text| seen.insert(body(text))) {
        let mut candidates = gone.iter().take(MOST_COMPARED);
        match candidates.find_map(|old| Some((old, Sentence::extending(text, old)?))) {
            Some((old, sentence)) => {
                extended.insert(old);
                added.push(sentence);
            }
            None => added.push(Sentence::whole(text)),
        }
    }
    for sentence in &mut added {
        sentence.is_insertion = !old.is_empty() && extended.len() == gone.len();
    }
    added
}

fn body(sentence: &str) -> &str {
    sentence.trim_end_matches(CLOSERS).trim_end()
}

fn starts_sentence(rest: &str) -> bool {
    let words = rest.strip_prefix(' ');
    words.is_some_and(|words| words.starts_with(char::is_uppercase))
}

/// A blank line ends a sentence too. A single line break may only be wrapping.
fn split(text: &str) -> Vec<String> {
    let mut sentences = Vec::new();
    for paragraph in text.split("\n\n") {
        let words: Vec<&str> = paragraph.split_ascii_whitespace().collect();
        let runs = words.split_inclusive(|word| ends_sentence(word));
        sentences.extend(runs.map(|words| words.join(" ")));
    }
    sentences
}

fn ends_sentence(word: &str) -> bool {
    let is_abbreviation = matches!(word.trim_start_matches('('), "e.g." | "i.e." | "vs.");
    word.ends_with(CLOSERS) && !is_abbreviation
}
