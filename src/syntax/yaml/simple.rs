//! A short cut for the simple block style in which ChainWeaver and most people write flows. The
//! library's scanner is most of the time of a check, and this is several times quicker.
//!
//! It decides nothing. At the first thing that is not plainly simple it gives up, and the library
//! reads the whole file. A property test holds that the two give one tree, spans included.

use std::borrow::Cow;

use super::compose::Composer;
use crate::syntax::{Budget, Node};
use crate::text::source::Span;

/// YAML limits how long a key may be. This is well within that.
const LONGEST_KEY: usize = 128;

/// `None` says nothing about the text, and leaves `budget` partly spent.
pub fn read(text: &str, budget: &mut Budget) -> Option<Node> {
    // A fold has no early exit, so the compiler can look at many bytes at once.
    let is_ascii = text
        .bytes()
        .fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'));
    if !is_ascii {
        return None;
    }
    let mut is_remarkable = false;
    let mut note = |_| is_remarkable = true;
    let mut reader = Reader {
        text,
        tree: Composer::new(budget, &mut note),
        line: None,
    };
    reader.go_to_line(0);
    reader.mapping(0)?;
    let root = reader.tree.finish().ok()?;
    (!is_remarkable).then_some(root)
}

struct Reader<'a> {
    text: &'a str,
    tree: Composer<'a>,
    /// `None` at the end of the text.
    line: Option<Line<'a>>,
}

/// What is left of a line that is neither blank nor a comment.
#[derive(Clone, Copy)]
struct Line<'a> {
    /// With no spaces at either end.
    rest: &'a str,
    offset: usize,
    column: usize,
    /// Where the next line starts.
    next: usize,
    follows_gap: bool,
}

impl Line<'_> {
    /// Without its first `length` bytes and the spaces after them.
    fn after(self, length: usize) -> Self {
        let rest = self.rest[length..].trim_ascii_start();
        let skipped = self.rest.len() - rest.len();
        Self {
            rest,
            offset: self.offset + skipped,
            column: self.column + skipped,
            ..self
        }
    }

    fn span(&self, length: usize) -> Span {
        Span::new(self.offset, self.offset + length)
    }

    fn is_item(&self) -> bool {
        self.rest.starts_with("- ")
    }

    /// The length of the key that it starts with.
    fn key_length(&self) -> Option<usize> {
        let bytes = self.rest.as_bytes();
        let length = bytes
            .iter()
            .position(|&byte| !byte.is_ascii_alphanumeric() && !b"_-.".contains(&byte))?;
        let is_key = matches!(bytes[length..], [b':'] | [b':', b' ', ..]);
        (is_key && bytes[0].is_ascii_alphanumeric() && length <= LONGEST_KEY).then_some(length)
    }

    /// Whether all of it is text that needs no quotes.
    fn is_plain(&self) -> bool {
        let bytes = self.rest.as_bytes();
        let ends_key = |at: usize| matches!(bytes.get(at + 1), None | Some(b' '));
        bytes
            .first()
            .is_some_and(|&first| first.is_ascii_alphanumeric() || first == b'/')
            && bytes
                .iter()
                .enumerate()
                .all(|(at, &byte)| byte != b'#' && (byte != b':' || !ends_key(at)))
    }
}

impl<'a> Reader<'a> {
    fn go_to_line(&mut self, first: usize) {
        let mut start = first;
        self.line = None;
        while start < self.text.len() {
            let length = memchr::memchr(b'\n', &self.text.as_bytes()[start..]);
            let end = length.map_or(self.text.len(), |length| start + length);
            let whole = Line {
                rest: self.text[start..end].trim_ascii_end(),
                offset: start,
                column: 0,
                next: end + 1,
                follows_gap: start > first,
            };
            let line = whole.after(0);
            if !line.rest.is_empty() && !line.rest.starts_with('#') {
                self.line = Some(line);
                return;
            }
            start = end + 1;
        }
    }

    /// The current line, unless it belongs to a collection further out than `column`.
    fn line_within(&self, column: usize) -> Option<Line<'a>> {
        self.line.filter(|line| line.column >= column)
    }

    fn mapping(&mut self, column: usize) -> Option<()> {
        self.tree.open(true, None, None, self.line?.span(0)).ok()?;
        while let Some(line) = self.line_within(column) {
            let length = line.key_length().filter(|_| line.column == column)?;
            self.tree
                .scalar(&line.rest[..length], true, None, None, line.span(length))
                .ok()?;
            let value = line.after(length + 1);
            if value.rest.is_empty() {
                self.go_to_line(line.next);
                self.nested(column)?;
            } else {
                self.value(value, column)?;
            }
        }
        self.tree.close(Span::default()).ok()
    }

    /// The collection on the lines below a key. A list may stand at the key's own column.
    fn nested(&mut self, key_column: usize) -> Option<()> {
        let line = self.line_within(key_column)?;
        if line.is_item() {
            self.list(line.column)
        } else if line.column > key_column {
            self.mapping(line.column)
        } else {
            None
        }
    }

    fn list(&mut self, column: usize) -> Option<()> {
        self.tree.open(false, None, None, self.line?.span(0)).ok()?;
        while let Some(line) = self
            .line
            .filter(|line| line.column == column && line.is_item())
        {
            let item = line.after(1);
            if item.key_length().is_some() {
                self.line = Some(item);
                self.mapping(item.column)?;
            } else {
                self.value(item, column)?;
            }
        }
        self.tree.close(Span::default()).ok()
    }

    /// A value that ends its line, in a collection at `column`.
    fn value(&mut self, line: Line<'a>, column: usize) -> Option<()> {
        self.go_to_line(line.next);
        match line.rest.as_bytes() {
            b"{}" | b"[]" => {
                self.tree
                    .open(line.rest == "{}", None, None, line.span(1))
                    .ok()?;
                self.tree.close(line.after(1).span(1)).ok()
            }
            [open @ (b'\'' | b'"'), inner @ .., close]
                if open == close && !inner.contains(open) && !inner.contains(&b'\\') =>
            {
                let span = line.span(line.rest.len());
                self.tree
                    .scalar(&line.rest[1..=inner.len()], false, None, None, span)
                    .ok()
            }
            _ => self.plain(line, column),
        }
    }

    /// Long text is wrapped over deeper lines, which are joined by spaces.
    fn plain(&mut self, first: Line<'a>, column: usize) -> Option<()> {
        let mut text = Cow::Borrowed(first.is_plain().then_some(first.rest)?);
        let mut span = first.span(first.rest.len());
        while let Some(line) = self.line_within(column + 1) {
            if line.follows_gap || !line.is_plain() {
                return None;
            }
            text.to_mut().extend([" ", line.rest]);
            span = span.to(line.span(line.rest.len()));
            self.go_to_line(line.next);
        }
        self.tree.scalar(&text, true, None, None, span).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::syntax::{Language, Limits};

    #[rustfmt::skip]
    const VALUES: &[&str] = &[
        "", "", "", "b", "b c", "b  c ", "1", "0o7", "1_0", "1:30", "1.5e3", "yes", "null", "2024-01-02",
        "a:b", "a: b", "a:", "a #b", "a#b", "a, [b]", "a ? b", "a - b", "/a", "-1", "- b", "'b'", "''",
        "'a''b'", "'a: #'", "\"b\"", "\"a\\n\"", "'b' c", "'", "{}", "[]", "{a: 1}", "|", "&x b", "*x",
        "!t b", "=", "<<", "~", "...", "---", "# c",
    ];

    fn text() -> impl Strategy<Value = String> {
        let indent = select(&["", "", "", "  ", "  ", "  ", "    ", " ", "   "][..]);
        let dash = select(&["", "", "", "", "- ", "- ", "-   ", "-"][..]);
        let key = select(
            &[
                "a: ", "b: ", "c: ", "d:  ", "e.f-g: ", "on: ", "1: ", "h:", "i : ", "", "",
            ][..],
        );
        let line = (indent, dash, key, select(VALUES))
            .prop_map(|(indent, dash, key, value)| format!("{indent}{dash}{key}{value}"));
        let start = select(
            &[
                "z: y\n",
                "z:\n",
                "z:\n- y: x\n",
                "z:\n  y:\n  - x\n",
                "# c\n\nz:\n  y: x\n",
            ][..],
        );
        (
            start,
            prop::collection::vec(line, 1..4),
            select(&["", "\n"][..]),
        )
            .prop_map(|(start, lines, end)| format!("{start}{}{end}", lines.join("\n")))
    }

    #[test]
    fn whatever_it_reads_the_library_reads_alike() {
        let config = Config {
            cases: 30_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let taken = Cell::new(0);
        let outcome = TestRunner::new(config).run(&text(), |text| {
            let (mut own, mut theirs) = (
                Budget::new(Limits::default()),
                Budget::new(Limits::default()),
            );
            if let Some(root) = read(&text, &mut own) {
                taken.set(taken.get() + 1);
                let expected =
                    super::super::parse_fully(&text, Language::Yaml, &mut theirs, &mut |problem| {
                        panic!("{problem:?}")
                    });
                prop_assert_eq!(
                    format!("{root:?} {own:?}"),
                    format!("{:?} {theirs:?}", expected.unwrap())
                );
            }
            Ok(())
        });
        outcome.unwrap();
        assert!(taken.get() > 1000, "it read only {}", taken.get());
    }
}
