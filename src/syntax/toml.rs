//! TOML, through the `toml` crate's spanned tables.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Budget, Entry, Node, Problem, Value};
use crate::finding::Rule;
use crate::text::source::Span;

/// The crate allows 80 levels of inline tables with 80 parts in each key, and recurses through all.
const STACK_BYTES: usize = 32 << 20;

pub fn parse(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    refuse_oversized(text, budget.clone())?;
    let failure = |why: String| Problem::new(Rule::ParseError, Span::default(), why);
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(STACK_BYTES);
        let parser = parser.spawn_scoped(scope, || document(text, budget));
        let parser =
            parser.map_err(|error| failure(format!("cannot start the TOML parser: {error}")))?;
        parser
            .join()
            .map_err(|_| failure("the TOML parser failed on this file".to_owned()))?
    })
}

/// The crate holds every token and table before anything can be charged, so their number is bounded
/// first. Marks inside strings count too: no disagreement about where a string ends can hide any.
fn refuse_oversized(text: &str, mut trial: Budget) -> Result<(), Problem> {
    const MARKS_PER_VALUE: usize = 4;
    const MARKS_PER_TABLE: usize = 8;
    let (mut marks, mut previous) = (0, 0);
    for (offset, byte) in text.bytes().enumerate() {
        marks += match byte {
            b'.' | b'[' | b'{' => MARKS_PER_TABLE,
            b' ' | b'\t' => usize::from(!matches!(previous, b' ' | b'\t')),
            b',' => MARKS_PER_VALUE,
            b'=' | b']' | b'}' | b'"' | b'\'' | b'#' | b'\n' | b'\r' => 1,
            _ => 0,
        };
        previous = byte;
        while marks >= MARKS_PER_VALUE {
            marks -= MARKS_PER_VALUE;
            trial.value(1, Span::new(offset, offset + 1))?;
        }
    }
    Ok(())
}

fn span_of(range: Range<usize>) -> Span {
    Span::new(range.start, range.end)
}

fn document(text: &str, budget: &mut Budget) -> Result<Node, Problem> {
    let root = DeTable::parse(text).map_err(|error| {
        let rule = if error.message().contains("recurs") {
            Rule::ParseLimit
        } else {
            Rule::ParseError
        };
        let span = error.span().map(span_of).unwrap_or_default();
        Problem::new(
            rule,
            span,
            format!("this is not valid TOML: {}", error.message()),
        )
    })?;
    let span = Span::new(0, text.len());
    budget.value(1, span)?;
    Ok(Node {
        value: table(root.get_ref(), 1, budget)?,
        span,
    })
}

fn table(table: &DeTable, depth: usize, budget: &mut Budget) -> Result<Value, Problem> {
    let entries = table.iter().map(|(key, value)| {
        let span = span_of(key.span());
        budget.string(key.get_ref(), span)?;
        let key = Node {
            value: Value::Str(key.get_ref().as_ref().into()),
            span,
        };
        Ok(Entry {
            key,
            value: node(value, depth + 1, budget)?,
        })
    });
    Ok(Value::Map(entries.collect::<Result<_, Problem>>()?))
}

fn node(spanned: &Spanned<DeValue>, depth: usize, budget: &mut Budget) -> Result<Node, Problem> {
    let span = span_of(spanned.span());
    budget.value(depth, span)?;
    let value = match spanned.get_ref() {
        DeValue::String(text) => {
            budget.string(text, span)?;
            Value::Str(text.as_ref().into())
        }
        DeValue::Integer(integer) => {
            let number = i64::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| {
                Problem::new(Rule::ParseError, span, "a TOML integer must fit in 64 bits")
            })?;
            Value::Int(number.to_string().into())
        }
        DeValue::Float(float) => {
            let spelling = float
                .as_str()
                .trim_start_matches('+')
                .replace("inf", "Infinity");
            Value::Float(if spelling.ends_with("nan") {
                "NaN".into()
            } else {
                spelling.into()
            })
        }
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Datetime(date) => Value::Date(date.to_string().into()),
        DeValue::Array(items) => Value::List(
            items
                .iter()
                .map(|item| node(item, depth + 1, budget))
                .collect::<Result<_, _>>()?,
        ),
        DeValue::Table(inner) => table(inner, depth, budget)?,
    };
    Ok(Node { value, span })
}
