//! File text, byte spans into it, and the lines and columns that people see.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};
use smol_str::SmolStr;

/// A byte range in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self {
            start: narrow(start),
            end: narrow(end.max(start)),
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end.max(self.end),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// A string and where it was written.
pub type Text = Spanned<SmolStr>;

impl Text {
    /// Text that stands in no file.
    pub fn detached(value: &str) -> Self {
        Self::default().with(value)
    }

    /// Text that was made from this, and so points at the same place.
    pub fn with(&self, value: &str) -> Self {
        Self {
            value: value.into(),
            span: self.span,
        }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.value)
    }
}

/// Which text a source holds. Only `Head` text is at its path for a reader to open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Head,
    Base,
}

/// Lines and columns count from 1; columns count code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

#[derive(Debug)]
pub struct Source {
    /// Relative to the root, with `/`.
    pub path: String,
    pub text: String,
    pub side: Side,
    line_starts: OnceLock<Vec<u32>>,
}

impl Source {
    pub fn new(path: impl Into<String>, text: impl Into<String>, side: Side) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text: text.into(),
            side,
            line_starts: OnceLock::new(),
        })
    }

    pub fn at(self: &Arc<Self>, span: Span) -> Place {
        Place {
            source: Arc::clone(self),
            span,
        }
    }

    /// The folder that holds the file; empty at the root.
    pub fn folder(&self) -> &str {
        super::paths::folder_of(&self.path)
    }

    /// Tells one text from another, whichever line ends a checkout gave it.
    pub fn digest(&self) -> String {
        hex(&Sha256::digest(self.text.replace("\r\n", "\n")))
    }

    /// Where lines start. As on GitHub only LF ends a line, except in a file that has none.
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
            let first = if self.text.starts_with('\u{feff}') {
                3
            } else {
                0
            };
            let later = memchr::memchr_iter(line_end, bytes).map(|offset| offset as u32 + 1);
            std::iter::once(first).chain(later).collect()
        })
    }

    /// The line that holds `offset`: its number, and its bytes without the line end.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts();
        let number = starts
            .partition_point(|&start| start as usize <= offset)
            .max(1);
        let start = starts[number - 1] as usize;
        let end = starts
            .get(number)
            .map_or(self.text.len(), |&next| next as usize);
        let line = &self.text[start..end];
        let line = line.strip_suffix('\n').unwrap_or(line);
        (
            number,
            start..start + line.strip_suffix('\r').unwrap_or(line).len(),
        )
    }

    pub fn position(&self, offset: usize) -> Position {
        let (line, bytes) = self.line_at(offset);
        let offset = self
            .text
            .floor_char_boundary(offset.clamp(bytes.start, bytes.end));
        Position {
            line,
            column: self.text[bytes.start..offset].chars().count() + 1,
        }
    }
}

/// A span in a particular file.
#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Place {
    pub fn path(&self) -> &str {
        &self.source.path
    }

    /// What is written there.
    pub fn text(&self) -> &str {
        self.source.text.get(self.span.range()).unwrap_or_default()
    }

    /// The first line here that has `word` and is no comment.
    pub fn line_with(&self, word: &str) -> Option<Self> {
        let mut start = self.span.range().start;
        self.text().split_inclusive('\n').find_map(|line| {
            let (indent, code) = (line.len() - line.trim_start().len(), line.trim());
            let span = Span::new(start + indent, start + indent + code.len());
            start += line.len();
            (code.contains(word) && !code.starts_with('#')).then(|| self.source.at(span))
        })
    }

    pub fn start(&self) -> Position {
        self.source.position(self.span.start as usize)
    }

    /// Exclusive, and always after the start, so that an empty span still marks a column.
    pub fn end(&self) -> Position {
        let (start, end) = (self.start(), self.source.position(self.span.end as usize));
        if end == start {
            Position {
                column: start.column + 1,
                ..start
            }
        } else {
            end
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Position { line, column } = self.start();
        write!(out, "{}:{line}:{column}", self.path())
    }
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes
        .iter()
        .flat_map(|byte| [digit(byte >> 4), digit(byte & 15)])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_code_points_and_skip_the_bom() {
        let source = Source::new("a", "\u{feff}é: x\r\nb", Side::Head);
        assert_eq!(source.position(0), Position { line: 1, column: 1 });
        assert_eq!(source.position(7), Position { line: 1, column: 4 });
        assert_eq!(source.position(10), Position { line: 2, column: 1 });
    }

    #[test]
    fn offsets_inside_a_character_or_past_the_end_still_have_a_position() {
        let source = Source::new("a", "é", Side::Head);
        assert_eq!(source.position(1).column, 1);
        assert_eq!(source.position(99).column, 2);
    }
}
