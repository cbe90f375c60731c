//! A `.env` file, as a mapping from name to value.

use super::{Budget, Entry, Node, Problem, Value};
use crate::finding::Rule;
use crate::text::source::Span;

/// Readers differ on a value that goes on past its line, so a file with one is refused.
pub fn parse(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    let mut entries = Vec::new();
    let mut names = std::collections::HashSet::new();
    let mut start = 0;
    for line in text.split(['\n', '\r']) {
        let span = Span::new(start, start + line.len());
        start += line.len() + 1;
        let is_plain = !line.contains(['\u{2028}', '\u{2029}']);
        let line = line.trim_start_matches('\u{feff}').trim();
        if is_plain && (line.is_empty() || line.starts_with('#')) {
            continue;
        }
        let found = assignment(line).filter(|&(name, _)| is_plain && names.insert(name));
        let Some((name, value)) = found else {
            let message = "expected `NAME=value` on one line, and each name once";
            return Err(Problem::new(Rule::ParseError, span, message));
        };
        budget.value(2, span)?;
        budget.string(line, span)?;
        let [key, value] = [name, value].map(|text| Node {
            value: Value::Str(text.into()),
            span,
        });
        entries.push(Entry { key, value });
    }
    Ok(Node {
        value: Value::Map(entries.into()),
        span: Span::new(0, text.len()),
    })
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line
        .strip_prefix("export ")
        .unwrap_or(line)
        .split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let is_name = name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let (inner, rest) = value[1..].split_once(quote)?;
            let is_closed = !inner.ends_with('\\');
            is_closed.then_some(if rest.is_empty() { inner } else { value })?
        }
        _ => value,
    };
    is_name.then_some((name, value))
}
