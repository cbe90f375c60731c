//! The YAML at the top of a Markdown file. Clients accept much there that is not YAML, such as an
//! unquoted colon, so where the whole does not parse, each key is read on its own.

use std::collections::HashMap;
use std::ops::Range;

use super::{Budget, Entry, Language, Limits, Node, Problem, Value, yaml};
use crate::finding::Rule;
use crate::text::source::Span;

const FENCE: &str = "---";

/// All that any client may find: a mapping, which is empty if there is no front matter. Only a
/// limit makes it fail.
pub fn parse(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    let mut block = block_of(text, budget)?;
    // To some clients a carriage return alone ends a line, and to others it does not.
    if let Some(text) = with_line_feeds(text) {
        let other = block_of(&text, budget)?;
        block.entries.extend(other.entries);
        block.place = other.place.start..other.place.end.max(block.place.end);
    }
    Ok(mapping(with_repeats_numbered(block.entries), block.place))
}

#[derive(Default)]
struct Block {
    entries: Vec<Entry>,
    place: Range<usize>,
}

/// The text with a line feed for each carriage return that stands alone, if any does.
fn with_line_feeds(text: &str) -> Option<String> {
    let mut rests = text.split('\r').skip(1);
    rests.any(|rest| !rest.starts_with('\n')).then(|| {
        let lines = text.split("\r\n").map(|line| line.replace('\r', "\n"));
        Vec::from_iter(lines).join("\r\n")
    })
}

fn block_of(text: &str, budget: &mut Budget) -> Result<Block, Problem> {
    let Some(Opening { language, start }) = opening(text) else {
        return Ok(Block::default());
    };
    let ends = ends(text, start);
    let whole = start..ends.last().copied().unwrap_or(start);
    // One library runs a block that opens with `---js`, so such a block is kept whole.
    if !matches!(text[language.clone()].trim(), "" | "yaml" | "yml") {
        let entry = Entry {
            key: string(FENCE, language),
            value: string(&text[whole.clone()], whole.clone()),
        };
        return Ok(Block {
            entries: vec![entry],
            place: whole,
        });
    }
    let mut entries = Vec::new();
    for end in ends {
        budget.restart();
        if end == text.len() {
            entries.extend(read_unclosed(text, start, budget)?);
        } else {
            entries.extend(read(text, start..end, budget)?.entries);
        }
    }
    Ok(Block {
        entries,
        place: whole,
    })
}

/// What one client makes of a block.
#[derive(Default)]
pub struct Reading {
    pub entries: Vec<Entry>,
    /// Whether it takes more than quotes round a line's value to make it YAML.
    pub is_broken: bool,
}

/// What the least forgiving client finds. For it, a bare fence opens the file, and the next three
/// dashes close the block, wherever they stand.
pub fn strictest_reading(text: &str) -> Reading {
    let opening = opening(text).filter(|opening| text[..opening.start].trim_end() == FENCE);
    let reading = opening.and_then(|Opening { start, .. }| {
        let end = start + text[start..].find(FENCE)?;
        read(text, start..end, &mut Budget::new(Limits::default())).ok()
    });
    reading.unwrap_or_default()
}

/// Why opencode finds no front matter in a file that has some.
pub enum Fault {
    RepeatedKey(Span),
    Other,
}

/// opencode wants YAML, except that an outermost value on one line may have a colon in it.
pub fn opencode_fault(text: &str) -> Option<Fault> {
    let Opening { language, start } = opening(text)?;
    let is_at_top = text[..language.start].trim_start_matches('\u{feff}') == FENCE;
    let length = text[start - 1..].find("\n---");
    let Some(length) = length.filter(|_| is_at_top && text[language.start..start].trim() == "")
    else {
        return Some(Fault::Other);
    };
    let block = &text[start..start + length];
    let fault_in = |block: &str| {
        let mut repeat = None;
        let mut budget = Budget::new(Limits::default());
        let parsed = yaml::parse(block, Language::FrontMatter, &mut budget, &mut |note| {
            if note.message.ends_with("is given twice") {
                repeat = Some(Fault::RepeatedKey(moved_span(note.span, start)));
            }
        });
        parsed.map_or(Some(Fault::Other), |_| repeat)
    };
    let fault = fault_in(block)?;
    let mended: String = block
        .split_inclusive('\n')
        .map(without_loose_value)
        .collect();
    // A mended block has the rules that were read only if none of them was on such a line.
    let loses_rules = mended.contains("permission: x") || mended.contains("tools: x");
    fault_in(&mended).or(loses_rules.then_some(fault))
}

/// Blanks out a value that opencode would take as text. The line keeps its length.
fn without_loose_value(line: &str) -> String {
    let is_key = |key: &str| {
        key.bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    match line.trim_end().split_once(':') {
        Some((key, value))
            if is_key(key)
                && value.contains(':')
                && !value.trim_start().starts_with(['"', '\'']) =>
        {
            let end = &line[line.trim_end().len()..];
            format!("{key}: {}{end}", "x".repeat(value.len() - 1))
        }
        _ => line.to_owned(),
    }
}

struct Opening {
    /// What follows the fence on its line, up to any comment.
    language: Range<usize>,
    /// Of the next line.
    start: usize,
}

fn opening(text: &str) -> Option<Opening> {
    let opened = text.trim_start_matches('\u{feff}').trim_start();
    let (line, _) = opened.strip_prefix(FENCE)?.split_once('\n')?;
    let after_fence = text.len() - opened.len() + FENCE.len();
    let word = line.split('#').next()?;
    word.trim()
        .chars()
        .all(char::is_alphanumeric)
        .then_some(Opening {
            language: after_fence..after_fence + word.len(),
            start: after_fence + line.len() + 1,
        })
}

/// Where clients end the block: at any three dashes, at a line that starts with them, or at a line
/// of nothing else. Without such a line, some read to the end of the text.
fn ends(text: &str, start: usize) -> Vec<usize> {
    let mut fences = lines(text, start..text.len())
        .filter(|line| text[line.clone()].starts_with(FENCE))
        .peekable();
    let Some(first) = fences.peek().map(|line| line.start) else {
        let anywhere = text[start..].find(FENCE).map(|offset| start + offset);
        return anywhere.into_iter().chain([text.len()]).collect();
    };
    let anywhere = text[start..].find(FENCE).map_or(first, |at| start + at);
    // To a client that wants a line break before the closing fence, a doubled opening one is YAML.
    let second = fences.clone().nth(1).filter(|_| first == start);
    let bare = fences.find(|line| text[line.clone()].trim_end() == FENCE);
    let mut ends = vec![anywhere, first];
    ends.extend(bare.map(|line| line.start));
    ends.extend(second.map(|line| line.start));
    ends.sort_unstable();
    ends.dedup();
    ends
}

fn read(text: &str, block: Range<usize>, budget: &mut Budget) -> Result<Reading, Problem> {
    let mut reading = Reading::default();
    if let Some(root) = as_yaml(text, block.clone(), budget)? {
        reading.entries = root.entries().to_vec();
        return Ok(reading);
    }
    budget.restart();
    let mut needs_quotes = false;
    let parts = parts(text, block.clone());
    let lead = &text[block.start..parts.first().map_or(block.end, |part| part.start)];
    reading.is_broken = !lead.lines().all(is_blank);
    for part in parts {
        budget.value(1, Span::new(part.start, part.end))?;
        if let Some(parsed) = as_yaml(text, part.clone(), budget)? {
            reading.entries.extend_from_slice(parsed.entries());
        } else {
            needs_quotes = true;
            reading.is_broken |= !is_mended_by_quotes(&text[part.clone()]);
            reading.entries.extend(loose(text, part));
        }
    }
    // If each key parses alone, the fault lies between them, as when one is repeated.
    let keys = Node::mapping(reading.entries.clone().drain(..), &mut drop).len();
    reading.is_broken |= !needs_quotes || keys < reading.entries.len();
    Ok(reading)
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

/// Claude Code quotes a value of one line that has one of YAML's marks, unless it seems quoted already.
fn is_mended_by_quotes(part: &str) -> bool {
    let mut lines = part.lines();
    let key = lines.next().and_then(|line| line.split_once(": "));
    let gets_quotes = |value: &str| {
        let seems_quoted = ['"', '\'']
            .iter()
            .any(|&it| value.starts_with(it) && value.ends_with(it));
        !seems_quoted && (value.contains(": ") || value.contains(|it| "{}[]*&#!|>%@`".contains(it)))
    };
    key.is_some_and(|(key, value)| is_plain_key(key) && gets_quotes(value.trim()))
        && lines.all(is_blank)
}

/// As clients spell their own keys.
fn is_plain_key(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_lowercase())
        && key
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
}

/// A fence that is never closed is more often a rule above prose, in which a colon makes no key.
fn read_unclosed(text: &str, start: usize, budget: &mut Budget) -> Result<Vec<Entry>, Problem> {
    let mut reading = read(text, start..text.len(), budget)?;
    if reading.is_broken {
        let blank = lines(text, start..text.len()).find(|line| text[line.clone()].trim() == "");
        reading = read(
            text,
            start..blank.map_or(text.len(), |line| line.start),
            budget,
        )?;
    }
    reading.entries.retain(|entry| is_plain_key(entry.name()));
    Ok(reading.entries)
}

/// Clients differ on which value of a key counts. The last keeps the key, and the others become
/// `KEY#1` and so on, so that none is lost.
fn with_repeats_numbered(mut entries: Vec<Entry>) -> Vec<Entry> {
    let mut later: HashMap<String, (Node, usize)> = HashMap::new();
    for entry in entries.iter_mut().rev() {
        let Some((last, count)) = later.get_mut(entry.name()) else {
            later.insert(entry.name().to_owned(), (entry.value.clone(), 0));
            continue;
        };
        if !last.same(&entry.value) {
            *count += 1;
            let numbered = format!("{}#{count}", entry.name());
            entry.key = string(&numbered, entry.key.span.range());
        }
    }
    entries
}

/// `None` if that part of the text is not a YAML mapping, or repeats an outermost key.
fn as_yaml(text: &str, part: Range<usize>, budget: &mut Budget) -> Result<Option<Node>, Problem> {
    let written = &text[part.clone()];
    let mut repeats_key = false;
    let parsed = yaml::parse(written, Language::FrontMatter, budget, &mut |note| {
        let before = written.get(..note.span.range().start).unwrap_or_default();
        repeats_key |= note.rule == Rule::AmbiguousSyntax && before.ends_with('\n');
    });
    match parsed {
        Ok(root) if root.as_map().is_some() && !repeats_key => Ok(Some(moved(&root, part.start))),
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

fn lines(text: &str, part: Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone {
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

fn mapping(mut entries: Vec<Entry>, at: Range<usize>) -> Node {
    Node {
        value: Value::Map(Node::mapping(entries.drain(..), &mut drop)),
        span: Span::new(at.start, at.end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::write;

    #[test]
    fn loose_yaml_hides_no_key() {
        #[rustfmt::skip]
        let cases = [
            ("# Title\n---\na: b\n---\n", "{}"),
            ("---\n---\na: b\n", "{}"),
            ("\u{feff}\n--- \r\na: b\r\n---\r\nc: d", r#"{"a":"b"}"#),
            ("---\ra: b\rc: d: e\r---\rf: g", r#"{"a":"b","c":"d: e"}"#),
            ("---\n---\na: b\n---\n", r#"{"a":"b"}"#),
            ("---\na: b", r#"{"a":"b"}"#),
            ("---\na: Use when: é\nb: [c]\n---\n", r#"{"a":"Use when: \u00e9","b":["c"]}"#),
            ("---\n  a: [x] [y]\n  b:\n    c: 1\n---\n", r#"{"a":"[x] [y]","b":{"c":1}}"#),
            ("---\na: \"open\nb: c\n---\n", r#"{"a":"\"open","b":"c"}"#),
            ("---\na:\n\t- *x\n# y\n\t- 'z'\n---\n", r#"{"a":["*x","z"]}"#),
            ("---\na:b\n---\n", r#"{"a":"b"}"#),
            ("--- # c\na: b\n---\n", r#"{"a":"b"}"#),
            ("---\na: b\n---x: 1\nc: d\n---\n", r#"{"---x":1,"a":"b","c":"d"}"#),
            ("---\na: b --- c\n---\n", r#"{"a":"b --- c","a#1":"b"}"#),
            ("---\na: b\na: c\n---\n", r#"{"a":"c","a#1":"b"}"#),
            ("---\n\n# Title\n\nRun it: now\nTools: any\n", "{}"),
            ("---\n\nSay so.\n\n```\nrun: make\n```\n", "{}"),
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
