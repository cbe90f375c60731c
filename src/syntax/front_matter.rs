//! The YAML at the top of a Markdown file. Clients accept much there that is not YAML, such as an
//! unquoted colon, so where the whole does not parse, each key is read on its own.

use std::ops::Range;

use super::{Budget, Entry, Language, Node, Problem, Value, yaml};
use crate::finding::Rule;
use crate::text::source::Span;

const FENCE: &str = "---";

/// Always a mapping, which is empty if there is no front matter. Only a limit makes it fail.
pub fn parse(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    let Some(Block { language, inside }) = block(text) else {
        return Ok(mapping(&[], 0..0));
    };
    // One library runs a block that opens with `---js`, so such a block is kept whole.
    if !matches!(text[language.clone()].trim(), "" | "yaml" | "yml") {
        let entry = Entry {
            key: string(FENCE, language),
            value: string(&text[inside.clone()], inside.clone()),
        };
        return Ok(mapping(&[entry], inside));
    }
    if let Some(root) = strict(text, inside.clone(), budget)? {
        return Ok(root);
    }
    budget.restart();
    let mut entries = Vec::new();
    for part in parts(text, inside.clone()) {
        budget.value(1, Span::new(part.start, part.end))?;
        match strict(text, part.clone(), budget)? {
            Some(parsed) => entries.extend_from_slice(parsed.entries()),
            None => entries.extend(loose(text, part)),
        }
    }
    Ok(mapping(&entries, inside))
}

struct Block {
    /// What follows the opening fence on its line.
    language: Range<usize>,
    inside: Range<usize>,
}

/// A block that is never closed runs to the end, as it does for some clients.
fn block(text: &str) -> Option<Block> {
    let opened = text.trim_start_matches('\u{feff}').trim_start();
    let start = text.len() - opened.strip_prefix(FENCE)?.len();
    let line_end = start + text[start..].find('\n')?;
    let word = text[start..line_end].trim();
    if !word.chars().all(char::is_alphanumeric) {
        return None;
    }
    let length = text[line_end..].find("\n---");
    Some(Block {
        language: start..line_end,
        inside: line_end + 1..length.map_or(text.len(), |length| line_end + length + 1),
    })
}

/// `None` if that part of the text is not a YAML mapping.
fn strict(text: &str, part: Range<usize>, budget: &mut Budget) -> Result<Option<Node>, Problem> {
    match yaml::parse(&text[part.clone()], Language::Workflow, budget, &mut drop) {
        Ok(root) if root.as_map().is_some() => Ok(Some(moved(&root, part.start))),
        Err(problem) if problem.rule == Rule::ParseLimit => Err(Problem {
            span: moved_span(problem.span, part.start),
            ..problem
        }),
        _ => Ok(None),
    }
}

fn moved_span(span: Span, by: usize) -> Span {
    Span::new(span.range().start + by, span.range().end + by)
}

fn moved(node: &Node, by: usize) -> Node {
    let value = match &node.value {
        Value::List(items) => Value::List(items.iter().map(|item| moved(item, by)).collect()),
        Value::Map(entries) => {
            let entries = entries.iter().map(|entry| Entry {
                key: moved(&entry.key, by),
                value: moved(&entry.value, by),
            });
            Value::Map(entries.collect())
        }
        scalar => scalar.clone(),
    };
    Node {
        value,
        span: moved_span(node.span, by),
    }
}

/// Each outermost key with the lines that belong to it.
fn parts(text: &str, inside: Range<usize>) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    let mut outermost = usize::MAX;
    for line in lines(text, inside) {
        let content = text[line.clone()].trim_start_matches([' ', '\t']);
        let indent = line.len() - content.len();
        if indent <= outermost && !content.starts_with(['#', '-']) && content.contains(':') {
            outermost = indent;
            parts.push(line);
        } else if let Some(part) = parts.last_mut() {
            part.end = line.end;
        }
    }
    parts
}

fn lines(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut end = part.start;
    text[part].split_inclusive('\n').map(move |line| {
        end += line.len();
        end - line.len()..end
    })
}

/// A key with a list of lines, or else with all that follows it as one string.
fn loose(text: &str, part: Range<usize>) -> Option<Entry> {
    let colon = part.start + text[part.clone()].find(':')?;
    let rest = colon + 1..part.end;
    let value = match dashed_items(text, rest.clone()) {
        Some(items) => Node {
            value: Value::List(items.into()),
            span: Span::new(rest.start, rest.end),
        },
        None => unquoted(text, rest),
    };
    Some(Entry {
        key: unquoted(text, part.start..colon),
        value,
    })
}

fn dashed_items(text: &str, part: Range<usize>) -> Option<Vec<Node>> {
    let mut items = Vec::new();
    for line in lines(text, part) {
        let content = text[line.clone()].trim_start();
        if !content.is_empty() && !content.starts_with('#') {
            let item = content.strip_prefix("- ")?;
            items.push(unquoted(text, line.end - item.len()..line.end));
        }
    }
    (!items.is_empty()).then_some(items)
}

fn unquoted(text: &str, part: Range<usize>) -> Node {
    let written = text[part.clone()].trim_start();
    let start = part.end - written.len();
    let written = written.trim_end();
    let mut quotes = ['"', '\''].into_iter();
    let inner = quotes.find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
    string(inner.unwrap_or(written), start..start + written.len())
}

fn string(value: &str, at: Range<usize>) -> Node {
    Node {
        value: Value::Str(value.into()),
        span: Span::new(at.start, at.end),
    }
}

fn mapping(entries: &[Entry], at: Range<usize>) -> Node {
    Node {
        value: Value::Map(Node::mapping(entries, &mut drop)),
        span: Span::new(at.start, at.end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{Limits, write};

    #[test]
    fn loose_yaml_hides_no_key() {
        #[rustfmt::skip]
        let cases = [
            ("# Title\n---\na: b\n---\n", "{}"),
            ("---\n---\na: b\n", "{}"),
            ("\u{feff}\n--- \r\na: b\r\n---\r\nc: d", r#"{"a":"b"}"#),
            ("---\na: b", r#"{"a":"b"}"#),
            ("---\na: Use when: é\nb: [c]\n---\n", r#"{"a":"Use when: \u00e9","b":["c"]}"#),
            ("---\n  a: [x] [y]\n  b:\n    c: 1\n---\n", r#"{"a":"[x] [y]","b":{"c":1}}"#),
            ("---\na: \"open\nb: c\n---\n", r#"{"a":"\"open","b":"c"}"#),
            ("---\na:\n\t- *x\n# y\n\t- 'z'\n---\n", r#"{"a":["*x","z"]}"#),
            ("---\na:b\n---\n", r#"{"a":"b"}"#),
            ("---js\nrun()\n---\n", r#"{"---":"run()\n"}"#),
        ];
        for (text, expected) in cases {
            let root = parse(text, &mut Budget::new(Limits::default())).unwrap();
            assert_eq!(write::canonical(&root), expected, "{text}");
        }
    }

    #[test]
    fn spans_are_those_of_the_file() {
        for text in ["---\na: b\nc: d\n---\n", "---\na: b: b\nc: d\n---\n"] {
            let root = parse(text, &mut Budget::new(Limits::default())).unwrap();
            assert_eq!(&text[root.get("c").unwrap().span.range()], "d");
        }
    }
}
