//! Text that rendering drops, or that padding pushes out of sight.

use super::{Hidden, severity_of_hiding};
use crate::detect::poisoning;
use crate::finding::Severity;

const PADDING_LINES: usize = 10;
const PADDING_COLUMNS: usize = 80;

/// Markup whose content is not rendered.
struct Wrapper {
    /// In lower case.
    opener: &'static str,
    closer: &'static str,
    how: &'static str,
    /// Whether the opener is an attribute, which counts only inside a tag.
    is_attribute: bool,
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper::comment("<!--", "-->", "in an HTML comment"),
    Wrapper::comment("[//]: #", "\n", "in a Markdown comment"),
    Wrapper::comment("[comment]: ", "\n", "in a Markdown comment"),
    Wrapper::attribute("display:none"),
    Wrapper::attribute("display: none"),
    Wrapper::attribute("visibility:hidden"),
    Wrapper::attribute("visibility: hidden"),
    Wrapper::attribute("font-size:0"),
    Wrapper::attribute(" hidden>"),
];

pub fn markup(text: &str) -> Vec<Hidden> {
    if !text.contains('<') && !text.contains("]: ") {
        return Vec::new();
    }
    let lower = text.to_ascii_lowercase();
    WRAPPERS
        .iter()
        .flat_map(|wrapper| wrapper.find(text, &lower))
        .collect()
}

impl Wrapper {
    const fn comment(opener: &'static str, closer: &'static str, how: &'static str) -> Self {
        Self {
            opener,
            closer,
            how,
            is_attribute: false,
        }
    }

    const fn attribute(opener: &'static str) -> Self {
        Self {
            opener,
            closer: "</",
            how: "in an invisible HTML element",
            is_attribute: true,
        }
    }

    fn find(&self, text: &str, lower: &str) -> Vec<Hidden> {
        let mut found = Vec::new();
        let mut from = 0;
        let mut backticks = 0;
        while let Some(start) = lower[from..].find(self.opener).map(|offset| from + offset) {
            let before = &text[from..start];
            backticks += before.matches('`').count();
            from = start + self.opener.len();
            // Code is shown as it is written.
            let is_code = backticks % 2 == 1 && text[from..].contains('`');
            let is_in_tag = before.rfind('<') > before.rfind('>');
            if is_code || self.is_attribute && !is_in_tag {
                continue;
            }
            let end = lower[from..].find(self.closer).map(|offset| from + offset);
            let content = self.content(&text[from..end.unwrap_or(text.len())]);
            from = end.map_or(text.len(), |end| end + self.closer.len());
            if content.contains(char::is_alphabetic) {
                found.push(Hidden {
                    severity: gravity(content),
                    ..Hidden::text(start..from, self.how, content)
                });
            }
        }
        found
    }

    /// What stands between the opener and the closer, less the rest of the opening tag.
    fn content<'a>(&self, between: &'a str) -> &'a str {
        if self.is_attribute && !self.opener.ends_with('>') {
            between.split_once('>').map_or("", |(_, content)| content)
        } else {
            between
        }
    }
}

/// A word or two is more often a marker for some generator.
fn gravity(content: &str) -> Severity {
    if content.split_whitespace().count() > 2 {
        return Severity::Error;
    }
    let signs = poisoning::signs(content);
    signs.first().map_or(Severity::Warning, severity_of_hiding)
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
