use std::{fs, ptr};

use super::book::Signal;
use super::*;
use crate::detect::language::fold::Folded;
use crate::detect::language::sentence::{self, Word};

fn matches_own_example(book: &Book, signal: &Signal, text: &str) -> bool {
    let mut matches = false;
    sentence::each(text, |words| {
        let words: Vec<Word> = (words.iter().cloned())
            .map(|mut word| {
                if &text[word.at.clone()] == "TOOL" {
                    word.text = "TOOL".into();
                }
                word
            })
            .collect();
        matches |= (book.find(&words).iter()).any(|found| ptr::eq(found.signal, signal));
    });
    matches
}

fn failing_examples(book: &Book, fold: fn(&'static str) -> Folded<'static>) -> Vec<&'static str> {
    assert!(!book.signals.is_empty());
    (book.signals.iter())
        .filter(|signal| !matches_own_example(book, signal, &fold(signal.example).text))
        .map(|signal| signal.example)
        .collect()
}

#[test]
fn every_signal_matches_its_example() {
    let failing = [
        failing_examples(&ENGLISH, Folded::new),
        failing_examples(&SHADOWING, Folded::new),
        failing_examples(&OTHER_LANGUAGES, Folded::in_own_script),
    ];
    assert_eq!(failing.concat(), [""; 0]);
}

#[test]
fn no_line_is_over_100_columns() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/detect/signals");
    for entry in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert_eq!(text.lines().find(|line| line.chars().count() > 100), None);
    }
}
