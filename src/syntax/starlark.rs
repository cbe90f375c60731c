//! The part of Starlark that is only data: calls whose arguments are named strings and lists.
//!
//! The result maps each function's name to a list of its calls. Anything else could compute a
//! rule, and is refused.

use std::collections::{BTreeMap, HashSet};

use super::{Budget, Entry, Node, Problem, Value};
use crate::finding::Rule;
use crate::text::source::Span;

struct Parser<'a> {
    text: &'a str,
    at: usize,
    budget: &'a mut Budget,
}

pub fn parse(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    let mut parser = Parser {
        text,
        at: 0,
        budget,
    };
    let mut calls: BTreeMap<String, (Node, Vec<Node>)> = BTreeMap::new();
    while !parser.rest().is_empty() {
        // Starlark takes one statement on a line, not indented, with its bracket on that line.
        if parser.at > 0 && !text[..parser.at].ends_with('\n') {
            return Err(parser.refusal());
        }
        let function = parser.name()?;
        if !text[parser.at..].trim_start_matches(' ').starts_with('(') {
            return Err(parser.refusal());
        }
        let arguments = parser.arguments()?;
        let name = function.as_str().unwrap_or_default().to_owned();
        calls
            .entry(name)
            .or_insert((function, Vec::new()))
            .1
            .push(arguments);
    }
    let whole = Span::new(0, text.len());
    let entries = calls.into_values().map(|(key, calls)| Entry {
        value: Node {
            value: Value::List(calls.into()),
            span: key.span,
        },
        key,
    });
    Ok(Node {
        value: Value::Map(entries.collect()),
        span: whole,
    })
}

/// Starlark refuses a tab before code, and a carriage return that stands alone.
fn without_blanks(mut text: &str) -> &str {
    loop {
        let rest = text.trim_start_matches([' ', '\t']);
        match rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')) {
            Some(next_line) => text = next_line,
            None if rest.is_empty() || rest.starts_with('#') => return rest,
            None => return text.trim_start_matches(' '),
        }
    }
}

impl<'a> Parser<'a> {
    /// Moves past spaces and comments.
    fn rest(&mut self) -> &'a str {
        let mut rest = without_blanks(&self.text[self.at..]);
        while rest.starts_with('#') {
            rest = without_blanks(&rest[rest.find(['\n', '\r']).unwrap_or(rest.len())..]);
        }
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, mark: char) -> bool {
        let is_next = self.rest().starts_with(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, mark: char) -> Result<(), Problem> {
        if self.take(mark) {
            Ok(())
        } else {
            Err(self.refusal())
        }
    }

    fn refusal(&self) -> Problem {
        let message = "expected only calls whose arguments are named strings and lists";
        Problem::new(Rule::ParseError, Span::new(self.at, self.at), message)
    }

    fn node_from(&self, start: usize, value: Value) -> Node {
        Node {
            value,
            span: Span::new(start, self.at),
        }
    }

    fn name(&mut self) -> Result<Node, Problem> {
        let rest = self.rest();
        let length = rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphabetic() || *byte == b'_')
            .count();
        if length == 0 {
            return Err(self.refusal());
        }
        self.at += length;
        Ok(self.node_from(self.at - length, Value::Str(rest[..length].into())))
    }

    /// Whether `closer` comes next, perhaps after a comma.
    fn closes(&mut self, closer: char, is_first: bool) -> Result<bool, Problem> {
        if !is_first && !self.take(',') {
            return self.expect(closer).map(|()| true);
        }
        Ok(self.take(closer))
    }

    fn arguments(&mut self) -> Result<Node, Problem> {
        let start = self.at;
        self.expect('(')?;
        self.budget.value(2, Span::new(start, self.at))?;
        let (mut entries, mut names) = (Vec::new(), HashSet::new());
        while !self.closes(')', entries.is_empty())? {
            let key = self.name()?;
            if !names.insert(&self.text[key.span.range()]) {
                return Err(self.refusal());
            }
            self.expect('=')?;
            entries.push(Entry {
                key,
                value: self.value(3)?,
            });
        }
        Ok(self.node_from(start, Value::Map(entries.into())))
    }

    fn value(&mut self, depth: usize) -> Result<Node, Problem> {
        self.rest();
        let start = self.at;
        self.budget.value(depth, Span::new(start, start))?;
        if !self.take('[') {
            let text = self.string().ok_or_else(|| self.refusal())?;
            self.budget.string(&text, Span::new(start, self.at))?;
            return Ok(self.node_from(start, Value::Str(text.into())));
        }
        let mut items = Vec::new();
        while !self.closes(']', items.is_empty())? {
            items.push(self.value(depth + 1)?);
        }
        Ok(self.node_from(start, Value::List(items.into())))
    }

    fn string(&mut self) -> Option<String> {
        let rest = self.rest();
        let quote = ["\"\"\"", "'''", "\"", "'"]
            .into_iter()
            .find(|quote| rest.starts_with(quote))?;
        let mut letters = rest[quote.len()..].chars();
        let mut text = String::new();
        while !letters.as_str().starts_with(quote) {
            text.push(match letters.next()? {
                '\\' => match letters.next()? {
                    'n' => '\n',
                    't' => '\t',
                    plain @ ('\\' | '"' | '\'') => plain,
                    _ => return None,
                },
                '\n' if quote.len() == 1 => return None,
                letter => letter,
            });
        }
        self.at = self.text.len() - letters.as_str().len() + quote.len();
        Some(text)
    }
}
