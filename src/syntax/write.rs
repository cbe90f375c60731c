//! A tree as JSON text.

use std::fmt::Write;

use super::{Entry, Node, Value};

/// What Python's `json.dumps` gives with sorted keys and no spaces. Fingerprints hash this.
pub fn canonical(node: &Node) -> String {
    let mut out = String::new();
    write_canonical(node, &mut out);
    out
}

fn write_canonical(node: &Node, out: &mut String) {
    match &node.value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
        Value::Int(digits) => out.push_str(if digits == "-0" { "0" } else { digits }),
        Value::Float(_) => out.push_str(&python_float(node.as_f64().unwrap_or(f64::NAN))),
        Value::Str(text) | Value::Date(text) => {
            write_string(text, out, |character| character > '~')
        }
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_canonical(item, out);
            }
            out.push(']');
        }
        Value::Map(entries) => {
            out.push('{');
            for (index, entry) in sorted(entries).into_iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_canonical(&entry.key, out);
                out.push(':');
                write_canonical(&entry.value, out);
            }
            out.push('}');
        }
    }
}

/// In code point order, which for UTF-8 is byte order.
pub fn sorted(entries: &[Entry]) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = entries.iter().collect();
    entries.sort_by(|a, b| a.name().cmp(b.name()));
    entries
}

/// A JSON string, in which the characters that `must_escape` picks are `\uXXXX` too.
pub fn write_string(text: &str, out: &mut String, must_escape: impl Fn(char) -> bool) {
    out.push('"');
    for character in text.chars() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            _ if character < ' ' || must_escape(character) => write_unicode_escape(character, out),
            _ => out.push(character),
        }
    }
    out.push('"');
}

pub fn write_unicode_escape(character: char, out: &mut String) {
    for unit in character.encode_utf16(&mut [0; 2]) {
        let _ = write!(out, "\\u{unit:04x}");
    }
}

/// A float as Python's `json` writes it: `1.0`, `1e-07`, `1e+16`, `NaN`.
pub fn python_float(number: f64) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "Infinity"
        } else {
            "-Infinity"
        }
        .to_owned();
    }
    // Two shortest spellings can be equally near; Python then takes the even one, as exact
    // formatting does and Rust's shortest formatting does not.
    let shortest = format!("{number:e}");
    let digits = shortest
        .bytes()
        .take_while(|&byte| byte != b'e')
        .filter(u8::is_ascii_digit)
        .count();
    let exact = format!("{number:.*e}", digits - 1);
    let scientific = if exact.parse() == Ok(number) {
        exact
    } else {
        shortest
    };
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if !(-4..16).contains(&exponent) {
        return format!("{mantissa}e{exponent:+03}");
    }
    let sign = if number.is_sign_negative() { "-" } else { "" };
    let digits = mantissa.replace(['-', '.'], "");
    let Ok(whole) = usize::try_from(exponent).map(|exponent| exponent + 1) else {
        return format!(
            "{sign}0.{}{digits}",
            "0".repeat(exponent.unsigned_abs() as usize - 1)
        );
    };
    let digits = format!("{digits:0<width$}", width = whole + 1);
    format!("{sign}{}.{}", &digits[..whole], &digits[whole..])
}
