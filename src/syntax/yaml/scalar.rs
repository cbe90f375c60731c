//! What an unquoted scalar means in YAML 1.1, where `yes`, `017`, `1:30` and dates are not strings.

use smol_str::ToSmolStr;

use crate::finding::Rule;
use crate::syntax::{MAX_INTEGER_DIGITS, Problem, Value, long_integer, write};
use crate::text::source::Span;
use crate::text::words::quote;

pub fn resolve(text: &str, span: Span) -> Result<Value, Problem> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Value::Bool(true),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => float(f64::NAN),
        _ if text.starts_with(|first| matches!(first, '0'..='9' | '-' | '+' | '.')) => {
            return date_or_number(text, span);
        }
        _ => Value::Str(text.into()),
    })
}

fn date_or_number(text: &str, span: Span) -> Result<Value, Problem> {
    match date_is_valid(text) {
        Some(true) => return Ok(Value::Date(text.into())),
        Some(false) => return Err(mistaken_for("a date", text, span)),
        None => {}
    }
    match number(text) {
        Number::Not => Ok(Value::Str(text.into())),
        Number::Read(value) => Ok(value),
        Number::NoDigits => Err(mistaken_for("a number", text, span)),
        Number::TooLong => Err(long_integer(span)),
        Number::TooLarge => {
            let message = "this number is too large for parsers to agree on";
            Err(Problem::new(Rule::AmbiguousSyntax, span, message).help("quote it"))
        }
    }
}

fn mistaken_for(what: &str, text: &str, span: Span) -> Problem {
    let message = format!("PyYAML takes {} for {what}, and fails", quote(text));
    Problem::new(Rule::ParseError, span, message).help("quote it")
}

pub fn float(number: f64) -> Value {
    Value::Float(write::python_float(number).into())
}

enum Number {
    Not,
    Read(Value),
    NoDigits,
    TooLong,
    TooLarge,
}

fn made_of(text: &str, radix: u32) -> bool {
    text.chars()
        .all(|character| character == '_' || character.is_digit(radix))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

/// The parts of `1:30:59` after the first, if each is a sixtieth.
fn sixtieths(tail: &str) -> Option<Vec<u8>> {
    let parts = tail.split(':').map(|part| {
        let is_well_formed = part.len() <= 2 && starts_with_digit(part);
        part.parse()
            .ok()
            .filter(|&size| is_well_formed && size < 60)
    });
    parts.collect()
}

fn number(text: &str) -> Number {
    let is_negative = text.starts_with('-');
    let body = text.strip_prefix(['-', '+']).unwrap_or(text);
    if body.contains('.') {
        return match float_size(body, body.len() < text.len()) {
            Some(size) if size.is_nan() => Number::TooLarge,
            Some(size) => Number::Read(float(if is_negative { -size } else { size })),
            None => Number::Not,
        };
    }
    match unsigned_integer(body) {
        Number::Read(Value::Int(digits)) if is_negative && digits != "0" => {
            Number::Read(Value::Int(format!("-{digits}").into()))
        }
        number => number,
    }
}

fn unsigned_integer(body: &str) -> Number {
    if let Some(digits) = body.strip_prefix("0b") {
        return in_radix(digits, 2);
    }
    if let Some(digits) = body.strip_prefix("0x") {
        return in_radix(digits, 16);
    }
    if body.starts_with('0') {
        return in_radix(body, 8);
    }
    let (head, tail) = body
        .split_once(':')
        .map_or((body, None), |(head, tail)| (head, Some(tail)));
    if !starts_with_digit(head) || !made_of(head, 10) {
        return Number::Not;
    }
    let head = head.replace('_', "");
    match tail.map(sixtieths) {
        None if head.len() > MAX_INTEGER_DIGITS => Number::TooLong,
        None => Number::Read(Value::Int(head.into())),
        Some(None) => Number::Not,
        Some(Some(parts)) => unless_overflowed(in_base_sixty(&head, &parts)),
    }
}

fn in_radix(digits: &str, radix: u32) -> Number {
    if digits.is_empty() || !made_of(digits, radix) {
        return Number::Not;
    }
    let bare = digits.replace('_', "");
    if bare.is_empty() {
        return Number::NoDigits;
    }
    unless_overflowed(u128::from_str_radix(&bare, radix).ok())
}

fn in_base_sixty(head: &str, parts: &[u8]) -> Option<u128> {
    parts
        .iter()
        .try_fold(head.parse().ok()?, |sum: u128, &part| {
            sum.checked_mul(60)?.checked_add(part.into())
        })
}

fn unless_overflowed(size: Option<u128>) -> Number {
    size.map_or(Number::TooLarge, |size| {
        Number::Read(Value::Int(size.to_smolstr()))
    })
}

fn decimal(text: &str) -> Option<f64> {
    text.replace('_', "").parse().ok()
}

/// The size of an unsigned float, or NaN for a base-60 one too long to compute exactly.
fn float_size(body: &str, had_sign: bool) -> Option<f64> {
    if matches!(body, ".inf" | ".Inf" | ".INF") {
        return Some(f64::INFINITY);
    }
    let (whole, rest) = body.split_once('.')?;
    if let Some((head, tail)) = whole.split_once(':') {
        let parts = sixtieths(tail)
            .filter(|_| starts_with_digit(head) && made_of(head, 10) && made_of(rest, 10))?;
        if parts.len() > 8 {
            return Some(f64::NAN);
        }
        // Summed from the smallest part, as rounding depends on the order.
        let (last, middle) = parts.split_last()?;
        let larger = middle
            .iter()
            .rev()
            .map(|&part| f64::from(part))
            .chain(decimal(head));
        let terms = larger
            .zip(1..)
            .map(|(part, power)| part * 60_f64.powi(power));
        return Some(terms.fold(decimal(&format!("{last}.{rest}"))?, |sum, term| sum + term));
    }
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let power = exponent.strip_prefix(['-', '+'])?;
    let leads_well = if whole.is_empty() {
        !had_sign && starts_with_digit(fraction)
    } else {
        starts_with_digit(whole)
    };
    let well_formed =
        leads_well && made_of(whole, 10) && made_of(fraction, 10) && !power.contains('_');
    decimal(body).filter(|_| well_formed)
}

/// Takes `fewest` to `most` digits from the front of `rest`.
fn take_number(rest: &mut &str, fewest: usize, most: usize) -> Option<i16> {
    let count = rest
        .bytes()
        .take(most)
        .take_while(u8::is_ascii_digit)
        .count();
    let (digits, after) = rest.split_at(count);
    *rest = after;
    digits.parse().ok().filter(|_| count >= fewest)
}

fn take_after(rest: &mut &str, separator: char, fewest: usize) -> Option<i16> {
    *rest = rest.strip_prefix(separator)?;
    take_number(rest, fewest, 2)
}

/// `None` unless `text` has the shape of a date or timestamp.
fn date_is_valid(text: &str) -> Option<bool> {
    let mut rest = text;
    let year = take_number(&mut rest, 4, 4)?;
    let (month, day) = (
        take_after(&mut rest, '-', 1)?,
        take_after(&mut rest, '-', 1)?,
    );
    let day_exists = year > 0 && jiff::civil::Date::new(year, month as i8, day as i8).is_ok();
    if rest.is_empty() {
        return (text.len() == 10).then_some(day_exists);
    }
    rest = rest
        .strip_prefix(['T', 't'])
        .or_else(|| rest.starts_with(' ').then(|| rest.trim_start_matches(' ')))?;
    let hour = take_number(&mut rest, 1, 2)?;
    let (minute, second) = (
        take_after(&mut rest, ':', 2)?,
        take_after(&mut rest, ':', 2)?,
    );
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = fraction.trim_start_matches(|character: char| character.is_ascii_digit());
    }
    let mut zone = rest.trim_start_matches(' ');
    let mut zone_minutes = 0;
    if !matches!(zone, "" | "Z") {
        zone = zone.strip_prefix(['-', '+'])?;
        zone_minutes = 60 * take_number(&mut zone, 1, 2)?;
        if !zone.is_empty() {
            zone_minutes += take_after(&mut zone, ':', 2).filter(|_| zone.is_empty())?;
        }
    }
    Some(day_exists && hour < 24 && minute < 60 && second < 60 && zone_minutes < 24 * 60)
}
