//! Keeps untrusted text as text: no workflow command, terminal escape, Markdown, HTML, link or
//! mention comes alive, nothing is invisible, and no secret is shown.

use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use aho_corasick::{AhoCorasick, MatchKind};

use crate::syntax::write::write_unicode_escape;
use crate::text::invisible::is_invisible;
use crate::text::secrets;
use crate::text::words::shorten;

const LONGEST_LINE: usize = 600;
/// How many bytes of a secret's start are looked for before a `…`. Fewer would be in any word.
const CUT_SECRET: RangeInclusive<usize> = 4..=128;

/// Whether the character at `at` completes `::` or `##[`, which GitHub's runner obeys in any log.
fn completes_command(text: &str, at: usize) -> bool {
    let (before, after) = text.as_bytes().split_at(at);
    match after {
        [b'[', ..] => before.ends_with(b"##"),
        // `[::1]` is only an address.
        [b':', b'1', b']', ..] if before.ends_with(b"[:") => false,
        [b':', ..] => before.ends_with(b":"),
        _ => false,
    }
}

/// Appends `text[part]` with invisible characters and commands written as `\u{…}`.
pub fn push_visible(text: &str, part: Range<usize>, out: &mut String) {
    for (offset, character) in text[part.clone()].char_indices() {
        if is_invisible(character) || completes_command(text, part.start + offset) {
            let _ = write!(out, "\\u{{{:x}}}", u32::from(character));
        } else {
            out.push(character);
        }
    }
}

/// JSON text that is safe in a log. Its values are unchanged.
pub fn json(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 1);
    for (offset, character) in text.char_indices() {
        if character != '\n' && (is_invisible(character) || completes_command(text, offset)) {
            write_unicode_escape(character, &mut out);
        } else {
            out.push(character);
        }
    }
    out + "\n"
}

/// The message of a workflow command, from lines that are already safe.
pub fn command_data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

pub fn command_property(text: &str) -> String {
    command_data(text).replace(':', "%3A").replace(',', "%2C")
}

#[derive(Default)]
pub struct Escaper {
    /// Values that flowpin was given, or sent to a server.
    credentials: Option<AhoCorasick>,
    /// Values that the checked files seem to hold as secrets.
    guesses: Option<AhoCorasick>,
    /// Both, in order, to look up by their starts.
    sorted: Vec<String>,
}

/// Masking a very short value would blank out ordinary words.
pub(super) fn maskable(secrets: &[String]) -> impl Iterator<Item = &str> {
    let secrets = secrets.iter().filter(|secret| secret.len() >= 6);
    secrets.map(|secret| &secret[..secret.floor_char_boundary(512)])
}

fn matcher(patterns: Vec<&str>) -> Option<AhoCorasick> {
    if patterns.is_empty() {
        return None;
    }
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(MatchKind::LeftmostLongest)
        .build(patterns)
        .ok()
}

impl Escaper {
    /// Masks `credentials` wherever they are, besides whatever looks like a secret.
    pub fn new(credentials: &[String]) -> Self {
        Self::with_guesses(credentials, &[])
    }

    /// Also masks `guesses`, which a change's author may have chosen, except where that would hide
    /// a command or a host.
    pub fn with_guesses(credentials: &[String], guesses: &[String]) -> Self {
        // A long one is also known by its start, since messages cut what they quote.
        let starts = maskable(credentials).map(|whole| &whole[..whole.floor_char_boundary(32)]);
        // A guess that starts like a command line would hide one that its author ends in `…`.
        let words = maskable(guesses).filter(|guess| secrets::is_one_word(guess));
        let all = maskable(credentials).chain(words);
        let mut sorted: Vec<String> = all.map(str::to_owned).collect();
        sorted.sort_unstable();
        Self {
            credentials: matcher(maskable(credentials).chain(starts).collect()),
            guesses: matcher(maskable(guesses).collect()),
            sorted,
        }
    }

    /// `text` with each byte of a secret turned into `*`, so that offsets still hold.
    pub fn mask(&self, text: &str) -> String {
        let guessed = (self.guesses.iter())
            .flat_map(|guesses| guesses.find_iter(text))
            .map(|found| found.range())
            .filter(|place| secrets::stands_as_secret(text, place.clone()));
        let mut masked = secrets::masked(text, guessed).into_bytes();
        let known = (self.credentials.iter())
            .flat_map(|known| known.find_iter(text))
            .map(|found| found.start()..found.end() + rest_of_token(&text[found.end()..]).len());
        let cut = (text.match_indices('…')).filter_map(|(cut, _)| self.secret_cut_at(text, cut));
        for secret in known.chain(cut) {
            masked[secret].fill(b'*');
        }
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// The longest start of a known secret that ends at `cut`.
    fn secret_cut_at(&self, text: &str, cut: usize) -> Option<Range<usize>> {
        let starts = CUT_SECRET
            .rev()
            .filter_map(|length| cut.checked_sub(length));
        starts.map(|start| start..cut).find(|part| {
            text.get(part.clone())
                .is_some_and(|part| self.starts_secret(part))
        })
    }

    fn starts_secret(&self, text: &str) -> bool {
        let next = self.sorted.partition_point(|secret| secret.as_str() < text);
        (self.sorted.get(next)).is_some_and(|secret| secret.starts_with(text))
    }

    /// One bounded line that is safe in a terminal or a log.
    pub fn line(&self, text: &str) -> String {
        let masked = self.mask(&shorten(text, 4 * LONGEST_LINE));
        let mut visible = String::with_capacity(masked.len());
        push_visible(&masked, 0..masked.len(), &mut visible);
        shorten(&visible, LONGEST_LINE).into_owned()
    }

    /// Several lines, such as an error message.
    pub fn lines(&self, text: &str) -> String {
        text.split('\n')
            .take(40)
            .map(|line| self.line(line))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Inline Markdown that is safe in a paragraph or list item. Text in backticks stays
    /// code. So does any other word that could mean something, since GitHub finds mentions and links
    /// even in escaped text, though never in code.
    pub fn markdown(&self, text: &str) -> String {
        let line = self.line(text);
        let mut out = String::with_capacity(line.len() + 16);
        for (index, part) in line.split('`').enumerate() {
            if index % 2 == 1 {
                push_code(part, &mut out);
                continue;
            }
            for piece in part.split_inclusive(' ') {
                let word = piece.trim_end_matches(' ');
                if is_plain_word(word, out.trim_start().is_empty()) {
                    out.push_str(word);
                } else {
                    push_code(word, &mut out);
                }
                out.push_str(&piece[word.len()..]);
            }
        }
        out.trim().to_owned()
    }

    /// A name or path as one Markdown code span.
    pub fn code(&self, text: &str) -> String {
        let mut out = String::new();
        push_code(&self.line(text).replace('`', "'"), &mut out);
        out
    }

    /// The same for a table, where a bare pipe ends the cell even inside code.
    pub fn cell(&self, text: &str) -> String {
        // Renderers differ on whether a pipe after two backslashes is escaped.
        let code = self.code(text).replace("\\|", "\\\\u{7c}");
        code.replace('|', "\\|")
    }
}

/// The start of `text` that could continue a bearer token, but for a sentence's full stop.
fn rest_of_token(text: &str) -> &str {
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && !"-_+/=.~".contains(next));
    text[..end.unwrap_or(text.len())].trim_end_matches('.')
}

fn is_plain_word(word: &str, starts_line: bool) -> bool {
    let core = word
        .trim_start_matches(['(', '"', '\''])
        .trim_end_matches([')', ',', '.', ';', ':', '?', '"', '\'']);
    let is_simple = matches!(core, "e.g" | "i.e")
        || core.chars().all(|character| {
            character.is_alphanumeric() || matches!(character, '-' | '\'' | ',' | '…' | '→')
        });
    // `-` and `1.` start a list, `GH-1` is a reference, and so is a commit id.
    let starts_block = starts_line
        && !word.is_empty()
        && !word.starts_with(char::is_alphabetic)
        && (core != word || word.starts_with('-'));
    let lower = core.to_ascii_lowercase();
    let mut after_gh = lower.split("gh-").skip(1);
    let is_reference = after_gh.any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        || core.len() >= 7 && core.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_simple && !starts_block && !is_reference
}

/// `text` has no backtick and no line break.
fn push_code(text: &str, out: &mut String) {
    if text.trim().is_empty() {
        return;
    }
    // Two spans that touch would read as one run of backticks.
    if out.ends_with('`') {
        out.push(' ');
    }
    let _ = write!(out, "`{text}`");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_survives_a_cut() {
        let secret = "granted.for~listing.and~for.nothing~else.at!all";
        let escaper = Escaper::new(&[secret.to_owned()]);
        for kept in *CUT_SECRET.start()..secret.len() {
            let masked = escaper.mask(&format!("got {}", shorten(secret, kept)));
            assert_eq!(masked, format!("got {}…", "*".repeat(kept)));
        }
        let masked = escaper.mask(&format!("{}.", &secret[..40]));
        assert_eq!(masked, "*".repeat(40) + ".");
        assert_eq!(escaper.mask("a grand…"), "a grand…");
    }
}
