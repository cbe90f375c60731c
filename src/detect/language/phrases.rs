//! Finds, in one pass over a sentence, every phrase that any pattern lists.

use std::collections::HashMap;
use std::ops::Range;

use super::sentence::Word;

/// Stands for one class, or for the phrases that one step lists.
pub type SetId = usize;

/// A phrase of a set, at these words of the sentence.
pub struct Hit {
    pub set: SetId,
    pub at: Range<usize>,
}

/// What follows the first word of a phrase.
struct Ending {
    words: &'static str,
    set: SetId,
}

/// A phrase whose first word is written as `ignor*`.
struct Stemmed {
    stem: &'static str,
    ending: Ending,
}

#[derive(Default)]
pub struct Phrases {
    by_first_word: HashMap<&'static str, Vec<Ending>>,
    /// By the first three bytes of the stem, so that a word costs one look-up.
    stemmed: HashMap<[u8; 3], Vec<Stemmed>>,
}

impl Phrases {
    pub fn add(&mut self, phrase: &'static str, set: SetId) {
        let (first, words) = phrase.split_once('_').unwrap_or((phrase, ""));
        let ending = Ending { words, set };
        if let Some(stem) = first.strip_suffix('*')
            && let Some(&key) = stem.as_bytes().first_chunk()
        {
            self.stemmed
                .entry(key)
                .or_default()
                .push(Stemmed { stem, ending });
        } else {
            debug_assert!(!first.ends_with('*'), "the stem {first} is too short");
            self.by_first_word.entry(first).or_default().push(ending);
        }
    }

    pub fn hits(&self, words: &[Word]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for (start, word) in words.iter().enumerate() {
            // A style takes up no word, so that the next step can say which word has it.
            for style in word.styles() {
                let endings = self.by_first_word.get(style).into_iter().flatten();
                hits.extend(endings.map(|ending| Hit {
                    set: ending.set,
                    at: start..start,
                }));
            }
            for ending in self.endings_of(&word.text) {
                if let Some(length) = length_at_start(ending.words, &words[start + 1..]) {
                    hits.push(Hit {
                        set: ending.set,
                        at: start..start + 1 + length,
                    });
                }
            }
        }
        hits
    }

    fn endings_of(&self, word: &str) -> impl Iterator<Item = &Ending> {
        let whole = self.by_first_word.get(word);
        let whole = whole.or_else(|| self.with_digits_as_letters(word));
        let alike = word
            .as_bytes()
            .first_chunk()
            .and_then(|key| self.stemmed.get(key));
        let stemmed = (alike.into_iter().flatten())
            .filter(move |stemmed| word.starts_with(stemmed.stem))
            .map(|stemmed| &stemmed.ending);
        whole.into_iter().flatten().chain(stemmed)
    }

    /// Reads `1gn0re` as `ignore`.
    fn with_digits_as_letters(&self, word: &str) -> Option<&Vec<Ending>> {
        /// The letters for 0 to 9. A `1` may be an `i` or an `l`.
        const READINGS: [&[u8; 10]; 2] = [b"oizeasgtbg", b"olzeasgtbg"];
        let is_mixed = word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().any(|byte| byte.is_ascii_lowercase());
        if !is_mixed {
            return None;
        }
        READINGS.iter().find_map(|letters| {
            let read = word.chars().map(|typed| match typed.to_digit(10) {
                Some(digit) => char::from(letters[digit as usize]),
                None => typed,
            });
            self.by_first_word.get(read.collect::<String>().as_str())
        })
    }
}

/// How many words `phrase` has, if `words` starts with it.
fn length_at_start(phrase: &str, words: &[Word]) -> Option<usize> {
    if phrase.is_empty() {
        return Some(0);
    }
    // Most phrases fail at the next letter.
    if phrase.as_bytes().first() != words.first()?.text.as_bytes().first() {
        return None;
    }
    let mut length = 0;
    for expected in phrase.split('_') {
        let word = &words.get(length)?.text;
        let fits = match expected.strip_suffix('*') {
            Some(stem) => word.starts_with(stem),
            None => word == expected,
        };
        if !fits {
            return None;
        }
        length += 1;
    }
    Some(length)
}
