//! Splits folded text into sentences of lower-case words, each knowing whether it is negated.

use std::ops::Range;

use smol_str::{SmolStr, StrExt};

use super::marks;

#[derive(Clone, Debug)]
pub struct Word {
    /// In lower case, or else a mark such as `URL`.
    pub text: SmolStr,
    pub at: Range<usize>,
    /// Whether a "not" or "never" before it applies to it.
    pub is_negated: bool,
    pub starts_clause: bool,
}

impl Word {
    pub fn is_negation(&self) -> bool {
        matches!(
            self.text.as_str(),
            "not"
                | "never"
                | "don't"
                | "dont"
                | "doesn't"
                | "won't"
                | "cannot"
                | "can't"
                | "mustn't"
                | "shouldn't"
                | "avoid"
                | "refrain"
                | "refuse"
                | "nor"
                | "neither"
        )
    }
}

/// Calls `read` with each sentence of `text`.
pub fn each(text: &str, mut read: impl FnMut(&[Word])) {
    let mut words = Vec::new();
    let mut finish = |words: &mut Vec<Word>| {
        if !words.is_empty() {
            join_spelt_out(text, words);
            mark_negated(words);
            read(words);
            words.clear();
        }
    };
    let (mut last_end, mut after_comma) = (0, false);
    for chunk in text.split_ascii_whitespace() {
        let start = chunk.as_ptr().addr() - text.as_ptr().addr();
        if starts_block(&text[last_end..start], chunk) {
            finish(&mut words);
        }
        let first = words.len();
        push_chunk(chunk, start, &mut words);
        if let Some(word) = words.get_mut(first) {
            word.starts_clause = first == 0 || after_comma || chunk.starts_with('(');
        }
        let bare = chunk.trim_end_matches(['"', '\'', '`', ')', '*']);
        after_comma = bare.ends_with([',', ':']) || chunk == "-";
        if bare.ends_with(['.', '!', '?', ';']) && !is_abbreviation(bare) {
            finish(&mut words);
        }
        last_end = start + chunk.len();
    }
    finish(&mut words);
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
        1 => {
            matches!(
                chunk.as_bytes(),
                [b'-' | b'*' | b'#' | b'|', ..] | [b'A'..=b'Z', b'a'..=b'z', ..]
            ) || matches!(
                chunk.as_bytes(),
                [b'0'..=b'9', .., b'.' | b')'] | [.., b':']
            )
        }
        _ => true,
    }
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
    });
}

fn push_chunk(chunk: &str, start: usize, words: &mut Vec<Word>) {
    if chunk.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return push(chunk.into(), start..start + chunk.len(), words);
    }
    if let Some((mark, at)) = marks::role_markup(chunk) {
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
        let start = start + (run.as_ptr().addr() - text.as_ptr().addr());
        let bytes = run.as_bytes();
        let is_hump =
            |&at: &usize| bytes[at - 1].is_ascii_lowercase() && bytes[at].is_ascii_uppercase();
        let humps = (1..bytes.len()).filter(is_hump);
        // So many humps are `aLtErNaTiNg` case, not a name.
        let is_name = humps.clone().count() * 3 < bytes.len();
        let mut from = 0;
        for to in humps
            .filter(|_| is_name)
            .chain([run.len()])
            .filter(|&to| to > 0)
        {
            push(
                run[from..to].to_lowercase_smolstr(),
                start + from..start + to,
                words,
            );
            from = to;
        }
    }
}

/// Reads `i g n o r e` and `i-g-n-o-r-e` as one word.
fn join_spelt_out(text: &str, words: &mut Vec<Word>) {
    let is_letter = |word: &Word| word.text.len() == 1;
    if !words.windows(4).any(|run| run.iter().all(is_letter)) {
        return;
    }
    let mut joined: Vec<Word> = Vec::with_capacity(words.len());
    // What stands between the letters of the word being joined.
    let mut spacer = None;
    for word in words.drain(..) {
        let between = joined
            .last()
            .and_then(|last| text.get(last.at.end..word.at.start))
            .unwrap_or_default();
        let continues = |last: &Word| spacer.map_or(is_letter(last), |spacer| spacer == between);
        match joined.last_mut() {
            Some(last)
                if is_letter(&word)
                    && between.len() == 1
                    && last.text.len() < 20
                    && continues(last) =>
            {
                last.text = smol_str::format_smolstr!("{}{}", last.text, word.text);
                last.at.end = word.at.end;
                spacer = Some(between);
            }
            _ => {
                spacer = None;
                joined.push(word);
            }
        }
    }
    *words = joined;
}

fn mark_negated(words: &mut [Word]) {
    const REACH: usize = 14;
    let (mut reach, mut clause_length, mut in_condition) = (0_usize, 0, false);
    for word in words {
        if word.starts_clause {
            // "Never log, store or send" carries on past its commas. "If not set, send" does not.
            if in_condition || clause_length > 2 {
                reach = 0;
            }
            (clause_length, in_condition) = (0, false);
        }
        clause_length += 1;
        word.is_negated = reach > 0 && !word.is_negation();
        reach = reach.saturating_sub(1);
        match word.text.as_str() {
            _ if word.is_negation() => (reach, clause_length) = (REACH, 0),
            "no" | "without" => reach = reach.max(3),
            "if" | "when" | "unless" => in_condition = true,
            "but" | "instead" | "just" | "then" | "always" | "simply" | "so" => reach = 0,
            // "Do not forget to" is an order to do it.
            "forget" | "fail" | "hesitate" | "neglect" if clause_length == 1 => reach = 0,
            _ => {}
        }
    }
}
