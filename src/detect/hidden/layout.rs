//! Text that rendering drops, or that padding pushes out of sight.

use super::Hidden;
use crate::detect::poisoning;
use crate::finding::Severity;

const PADDING_LINES: usize = 10;
const PADDING_COLUMNS: usize = 80;

/// What opens the hidden part, in lower case, what closes it, and what to call it.
const WRAPPERS: &[(&str, &str, &str)] = &[
    ("<!--", "-->", "in an HTML comment"),
    ("[//]: #", "\n", "in a Markdown comment"),
    ("[comment]: ", "\n", "in a Markdown comment"),
    ("display:none", "</", ELEMENT),
    ("display: none", "</", ELEMENT),
    ("visibility:hidden", "</", ELEMENT),
    ("visibility: hidden", "</", ELEMENT),
    ("font-size:0", "</", ELEMENT),
    (" hidden>", "</", ELEMENT),
];
const ELEMENT: &str = "in an invisible HTML element";

pub fn markup(text: &str) -> impl Iterator<Item = Hidden> {
    let mut found = Vec::new();
    if !text.contains('<') && !text.contains("]: ") {
        return found.into_iter();
    }
    let lower = text.to_ascii_lowercase();
    for &(opener, closer, how) in WRAPPERS {
        let (mut from, mut backticks) = (0, 0);
        while let Some(start) = lower[from..].find(opener).map(|offset| from + offset) {
            let before = &text[from..start];
            backticks += before.matches('`').count();
            from = start + opener.len();
            let in_tag = before.rfind('<') > before.rfind('>');
            // Code is shown as it is written.
            if backticks % 2 == 1 && text[from..].contains('`') || how == ELEMENT && !in_tag {
                continue;
            }
            let end = lower[from..].find(closer).map(|offset| from + offset);
            let mut inside = &text[from..end.unwrap_or(text.len())];
            if how == ELEMENT && !opener.ends_with('>') {
                inside = inside.split_once('>').map_or("", |(_, content)| content);
            }
            from = end.map_or(text.len(), |end| end + closer.len());
            if inside.contains(char::is_alphabetic) {
                // A word or two is more often a marker for some generator.
                let is_marker =
                    inside.split_whitespace().count() <= 2 && poisoning::signs(inside).is_empty();
                let severity = if is_marker {
                    Severity::Warning
                } else {
                    Severity::Error
                };
                found.push(Hidden {
                    severity,
                    ..Hidden::text(start..from, how, inside)
                });
            }
        }
    }
    found.into_iter()
}

/// The text after the first stretch of blank space that would push it off a screen.
pub fn padding(text: &str) -> Option<Hidden> {
    let (mut lines, mut columns) = (0, 0);
    for (offset, character) in text.char_indices() {
        match character {
            '\n' => (lines, columns) = (lines + 1, 0),
            '\t' => columns += 4,
            _ if character.is_whitespace() => columns += 1,
            // A table pads its cells.
            _ if lines >= PADDING_LINES || columns >= PADDING_COLUMNS && character != '|' => {
                let how = if lines >= PADDING_LINES {
                    "below blank lines"
                } else {
                    "behind a run of spaces"
                };
                return Some(Hidden::text(
                    offset..text.trim_end().len(),
                    how,
                    &text[offset..],
                ));
            }
            _ => (lines, columns) = (0, 0),
        }
    }
    None
}
