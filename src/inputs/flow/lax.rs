//! Pydantic's lax conversions, under which `"3"` is an integer and `"yes"` a boolean.

use std::borrow::Cow;

use crate::finding::{Finding, Rule};
use crate::syntax::reader::Reader;
use crate::syntax::{MAX_INTEGER_DIGITS, Node, Value, write};
use crate::text::source::Spanned;

pub fn flag(reader: &mut Reader, parent: &Node, field: &str) -> Option<Spanned<bool>> {
    let node = parent.get(field)?;
    let value = match &node.value {
        Value::Bool(value) => Some(*value),
        Value::Str(text) => match text.to_ascii_lowercase().as_str() {
            "1" | "t" | "y" | "on" | "yes" | "true" => Some(true),
            "0" | "f" | "n" | "off" | "no" | "false" => Some(false),
            _ => None,
        },
        _ => node
            .as_f64()
            .filter(|&number| number == 0.0 || number == 1.0)
            .map(|number| number == 1.0),
    };
    value
        .map(|value| Spanned {
            value,
            span: node.span,
        })
        .or_else(|| reader.mismatch(node, field, "`true` or `false`"))
}

/// A whole number that is not negative, as a float since only its size matters.
pub fn count(reader: &mut Reader, parent: &Node, field: &str) -> Option<f64> {
    let node = parent.get(field)?;
    let value = match &node.value {
        Value::Bool(value) => Some(f64::from(*value)),
        Value::Float(_) => node
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() < i64::MAX as f64),
        Value::Str(text) => {
            let text = text.trim();
            let whole = match text.split_once('.') {
                Some((whole, zeros))
                    if !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') =>
                {
                    whole
                }
                _ => text,
            };
            integer(whole)
        }
        _ => node.as_f64(),
    };
    at_least(reader, node, field, value, 0.0, "a whole number")
}

pub fn number(reader: &mut Reader, parent: &Node, field: &str, least: f64) -> Option<f64> {
    let node = parent.get(field)?;
    let value = match &node.value {
        Value::Bool(value) => Some(f64::from(*value)),
        Value::Int(_) => node.as_f64().filter(|number| number.is_finite()),
        Value::Str(text) => text
            .trim()
            .parse()
            .ok()
            .or_else(|| without_underscores(text)?.parse().ok()),
        _ => node.as_f64(),
    };
    at_least(reader, node, field, value, least, "a number")
}

fn at_least(
    reader: &mut Reader,
    node: &Node,
    field: &str,
    value: Option<f64>,
    least: f64,
    kind: &str,
) -> Option<f64> {
    value.filter(|&value| value >= least).or_else(|| {
        reader.error(
            node.anchor(),
            format!(
                "`{field}` must be {kind} of at least {least}, not {}",
                node.brief()
            ),
        );
        None
    })
}

fn without_underscores(text: &str) -> Option<String> {
    (!text.starts_with('_') && !text.ends_with('_') && !text.contains("__"))
        .then(|| text.replace('_', ""))
}

fn integer(text: &str) -> Option<f64> {
    let digits = without_underscores(text.strip_prefix(['+', '-']).unwrap_or(text))?;
    let is_integer =
        digits.len() <= MAX_INTEGER_DIGITS && digits.bytes().all(|digit| digit.is_ascii_digit());
    let size: f64 = digits.parse().ok().filter(|_| is_integer)?;
    Some(if text.starts_with('-') { -size } else { size })
}

pub fn is_python_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{1c}'..='\u{1f}')
}

/// ChainWeaver turns any `format_version` into text and reads the integer before the first dot.
pub fn check_format_version(reader: &mut Reader, node: &Node) {
    let text = node
        .as_str()
        .map_or_else(|| write::canonical(node), str::to_owned);
    let major = text
        .trim_matches(is_python_space)
        .split('.')
        .next()
        .unwrap_or_default();
    if major.contains(|character: char| character.is_numeric() && !character.is_ascii()) {
        let message =
            "`format_version` has digits outside ASCII, which only some runtimes read as a number";
        let finding = Finding::new(Rule::AmbiguousSyntax, reader.source.at(node.span), message);
        reader.findings.push(finding.help("write `\"1\"`"));
    } else if integer(major.trim()) != Some(1.0) {
        let message = format!(
            "`format_version` must have major version 1, not {}",
            node.brief()
        );
        reader.error(node.anchor(), message);
    }
}

/// A version whose numbers fit 64 bits, as the parser needs. `None` if one is too long for Python.
pub fn with_bounded_numbers(version: &str) -> Option<Cow<'_, str>> {
    const LARGEST: &str = "9999999999999999999";
    if version.len() <= LARGEST.len() {
        return Some(version.into());
    }
    let mut bounded = String::new();
    for piece in version.split_inclusive(|character: char| !character.is_ascii_digit()) {
        let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        if digits.len() > MAX_INTEGER_DIGITS {
            return None;
        }
        bounded += if digits.trim_start_matches('0').len() > LARGEST.len() {
            LARGEST
        } else {
            digits
        };
        bounded += rest;
    }
    Some(bounded.into())
}
