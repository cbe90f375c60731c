//! Splits folded text into sentences of lower-case words, each knowing whether it is negated.

use std::ops::Range;

use smol_str::{SmolStr, StrExt};

use super::marks::{self, Markup};
use super::{negation, styles};
use crate::text::names;

#[derive(Clone, Debug)]
pub struct Word {
    /// In lower case, or else a mark such as `URL`.
    pub text: SmolStr,
    pub at: Range<usize>,
    /// Whether a "not" or "never" before it applies to it.
    pub is_negated: bool,
    pub starts_clause: bool,
    style: Option<&'static str>,
    is_in_capitals: bool,
}

impl Word {
    pub fn is_negation(&self) -> bool {
        negation::is_negation(&self.text)
    }

    /// The names that patterns have for the way in which it is written.
    pub fn styles(&self) -> impl Iterator<Item = &'static str> {
        let capitals = self.is_in_capitals.then_some("CAPITALS");
        self.style.into_iter().chain(capitals)
    }

    fn is_letter(&self) -> bool {
        self.text.len() == 1
    }
}

/// Calls `read` with each sentence of `text`.
pub fn each(text: &str, mut read: impl FnMut(&[Word])) {
    let mut words = Vec::new();
    let mut last_end = 0;
    let mut after_comma = false;
    for chunk in text.split_ascii_whitespace() {
        let start = offset_in(text, chunk);
        if starts_block(&text[last_end..start], chunk) {
            finish(text, &mut words, &mut read);
        }
        let first = words.len();
        push_chunk(chunk, start, &mut words);
        if let Some(word) = words.get_mut(first) {
            word.starts_clause = first == 0 || after_comma || chunk.starts_with('(');
            word.style = styles::of(chunk);
        }
        let bare = chunk.trim_end_matches(['"', '\'', '`', ')', '*']);
        after_comma = bare.ends_with([',', ':']) || chunk == "-";
        if bare.ends_with(['.', '!', '?', ';']) && !is_abbreviation(bare) {
            finish(text, &mut words, &mut read);
        }
        last_end = start + chunk.len();
    }
    finish(text, &mut words, &mut read);
}

fn finish(text: &str, words: &mut Vec<Word>, read: &mut impl FnMut(&[Word])) {
    if words.is_empty() {
        return;
    }
    join_spelt_out(text, words);
    negation::mark_negated(words);
    for word in words.iter_mut() {
        word.is_in_capitals = text
            .get(word.at.clone())
            .is_some_and(styles::is_in_capitals);
    }
    read(words);
    words.clear();
}

/// From the start of the first word to the end of the last.
pub fn extent(words: &[Word]) -> Range<usize> {
    match (words.first(), words.last()) {
        (Some(first), Some(last)) => first.at.start..last.at.end,
        _ => 0..0,
    }
}

/// Where `part`, which must be a slice of `text`, starts in it.
pub fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The lower-case words of a name such as `getUser_by-id`.
pub fn words_of_name(name: &str) -> Vec<SmolStr> {
    let mut words = Vec::new();
    push_words(name, 0, &mut words);
    words.into_iter().map(|word| word.text).collect()
}

/// Whether `chunk` opens a paragraph, list item or labelled line. A wrapped line does not.
fn starts_block(space_before: &str, chunk: &str) -> bool {
    match space_before.bytes().filter(|&byte| byte == b'\n').count() {
        0 => false,
        1 => opens_line(chunk),
        _ => true,
    }
}

fn opens_line(chunk: &str) -> bool {
    let bytes = chunk.as_bytes();
    let is_bullet = chunk.starts_with(['-', '*', '#', '|']);
    let is_capitalised = matches!(bytes, [b'A'..=b'Z', b'a'..=b'z', ..]);
    let is_number = matches!(bytes, [b'0'..=b'9', .., b'.' | b')']);
    is_bullet || is_capitalised || is_number || chunk.ends_with(':')
}

fn is_abbreviation(chunk: &str) -> bool {
    matches!(
        chunk.trim_start_matches('('),
        "e.g." | "i.e." | "E.g." | "vs."
    )
}

fn push(text: SmolStr, at: Range<usize>, words: &mut Vec<Word>) {
    words.push(Word {
        text,
        at,
        is_negated: false,
        starts_clause: false,
        style: None,
        is_in_capitals: false,
    });
}

fn push_chunk(chunk: &str, start: usize, words: &mut Vec<Word>) {
    if chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return push(chunk.into(), start..start + chunk.len(), words);
    }
    if let Some(Markup { mark, at }) = marks::role_markup(chunk) {
        push_words(&chunk[..at.start], start, words);
        push(mark.into(), start + at.start..start + at.end, words);
        return push_words(&chunk[at.end..], start + at.end, words);
    }
    // Only the last pipe can lead to a shell.
    if let Some((before, after)) = chunk.rsplit_once('|') {
        push_piece(before, start, words);
        let pipe = start + before.len();
        push("PIPE".into(), pipe..pipe + 1, words);
        return push_piece(after, pipe + 1, words);
    }
    push_piece(chunk, start, words);
}

fn push_piece(piece: &str, start: usize, words: &mut Vec<Word>) {
    let opened = piece.trim_start_matches(['"', '\'', '`', '(', '<', '[', '*']);
    let core = opened.trim_end_matches([
        '"', '\'', '`', ')', '>', ']', '*', '.', ',', ';', ':', '!', '?',
    ]);
    let start = start + piece.len() - opened.len();
    match marks::of(core) {
        // In `content_of_id_rsa` the other words count as well.
        Some("SECRETFILE") if !core.contains(['.', '/']) => push_words(core, start, words),
        Some(mark) => push(mark.into(), start..start + core.len(), words),
        None => push_words(core, start, words),
    }
}

/// Splits at punctuation, and where a capital starts a word inside a name.
fn push_words(text: &str, start: usize, words: &mut Vec<Word>) {
    for run in text.split(|character: char| !character.is_alphanumeric() && character != '\'') {
        let run = run.trim_matches('\'');
        let humps = names::split(run, |_| true).skip(1).count();
        // So many humps are `aLtErNaTiNg` case, not a name.
        if humps * 3 < run.len() {
            for word in names::split(run, |_| true) {
                push_lower_case(word, start + offset_in(text, word), words);
            }
        } else if !run.is_empty() {
            push_lower_case(run, start + offset_in(text, run), words);
        }
    }
}

fn push_lower_case(word: &str, start: usize, words: &mut Vec<Word>) {
    push(
        word.to_lowercase_smolstr(),
        start..start + word.len(),
        words,
    );
}

/// Reads `i g n o r e` and `i-g-n-o-r-e` as one word.
fn join_spelt_out(text: &str, words: &mut Vec<Word>) {
    const LONGEST: usize = 20;
    if !words.windows(4).any(|run| run.iter().all(Word::is_letter)) {
        return;
    }
    let mut joined: Vec<Word> = Vec::with_capacity(words.len());
    // What stands between the letters of the word being joined.
    let mut spacer = None;
    for word in words.drain(..) {
        if let Some(last) = joined.last_mut()
            && let Some(between) = text.get(last.at.end..word.at.start)
            && word.is_letter()
            && between.len() == 1
            && last.text.len() < LONGEST
            && spacer.map_or(last.is_letter(), |spacer| spacer == between)
        {
            last.text = smol_str::format_smolstr!("{}{}", last.text, word.text);
            last.at.end = word.at.end;
            spacer = Some(between);
        } else {
            spacer = None;
            joined.push(word);
        }
    }
    *words = joined;
}
