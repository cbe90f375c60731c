//! `@path` in Markdown, by which a client brings in another file.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::source::{Span, Text};

/// Claude Code takes out emphasis, code, links, tables and tags before it looks for mentions.
const MARKUP: &str = "*[])|<>`";

/// Each that starts a word, in code and comments too, since clients differ on those. One that comes
/// straight after an opening backtick is no mention to any of them.
pub fn mentions(text: &str) -> impl Iterator<Item = Text> {
    let mut enclosures = Enclosures::of(text);
    let marks = memchr::memchr_iter(b'@', text.as_bytes());
    let starts = Vec::from_iter(marks.filter(|&at| {
        match text[..at].trim_end_matches(['_', '~']).chars().next_back() {
            Some('`') => enclosures.at(at).is_none(),
            before => before.is_none_or(|it| it.is_whitespace() || MARKUP.contains(it)),
        }
    }));
    (0..starts.len()).flat_map(move |index| {
        let next = starts.get(index + 1).copied().unwrap_or(text.len());
        readings(&text[starts[index] + 1..next], starts[index])
    })
}

/// Markup may end the path, as in `[@a](b)`, or be part of it, as in `@app/[id]/a`.
fn readings(rest: &str, at: usize) -> Vec<Text> {
    let word = rest.split(char::is_whitespace).next().unwrap_or(rest);
    let whole = word.split('#').next().unwrap_or(word);
    let cut = whole
        .split(|it| MARKUP.contains(it))
        .next()
        .unwrap_or(whole);
    let is_trailing = |it| MARKUP.contains(it) || ".,;:!?\"_~".contains(it);
    let paths = [cut, whole].map(|it| it.trim_start_matches('"').trim_end_matches(is_trailing));
    let mut readings = Vec::from(paths.map(|path| Text {
        value: path.into(),
        span: Span::new(at, at + 1 + word.len()),
    }));
    readings.dedup_by(|a, b| a.value == b.value);
    readings
}

/// Follows the code and comments of a text, in which some clients ignore a mention.
pub struct Enclosures<'t> {
    text: &'t str,
    read_up_to: usize,
    open: Option<&'t str>,
}

impl<'t> Enclosures<'t> {
    pub fn of(text: &'t str) -> Self {
        Self {
            text,
            read_up_to: 0,
            open: None,
        }
    }

    /// The mark that opened what `offset` stands in. Offsets must come in order.
    pub fn at(&mut self, offset: usize) -> Option<&'t str> {
        // An indent is code or a nested list, so its mark takes in the start of a list's item.
        #[allow(clippy::expect_used, reason = "the pattern is a constant")]
        static MARK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"`+|~~~+|<!--|-->|\n((    |\t)[ \t]*[-*+0-9]?)?").expect("a valid pattern")
        });
        for found in MARK.find_iter(&self.text[self.read_up_to..offset]) {
            let mark = found.as_str();
            let line_is_over = |open: &&str| open.starts_with('\n') && mark.starts_with('\n');
            self.open = match (self.open.filter(|open| !line_is_over(open)), mark) {
                (None, "\n" | "-->") | (Some("<!--"), "-->") => None,
                (None, _) => Some(mark),
                (Some(open), _) if open == mark && open != "<!--" => None,
                (open, _) => open,
            };
        }
        self.read_up_to = offset;
        self.open
    }
}
