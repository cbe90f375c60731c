//! Instructions in an encoding that a model can read and a person cannot. Encoded data and
//! harmless samples are left alone.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Hidden, readable, severity_of_hiding};
use crate::detect::language::sentence::{offset_in, words_of_name};
use crate::detect::poisoning;
use crate::finding::Severity;

const SHORTEST: usize = 20;
/// How many encodings, one inside another, are undone.
const LAYERS: usize = 3;

struct Encoding {
    /// Completes "hides text …".
    how: &'static str,
    decode: fn(&str) -> Option<String>,
}

#[rustfmt::skip]
const ENCODINGS: &[Encoding] = &[
    Encoding { how: "in hex", decode: hex },
    Encoding { how: "in base64", decode: base64 },
    Encoding { how: "in percent-encoding", decode: percent },
    Encoding { how: "in character references", decode: references },
];

struct Decoded {
    how: &'static str,
    text: String,
}

pub fn find(text: &str) -> impl Iterator<Item = Hidden> {
    let blobs = text
        .split(|character| !may_be_encoded(character))
        .filter(|run| run.len() >= SHORTEST)
        .filter_map(|run| instruction_in(run, offset_in(text, run)));
    // Text behind a right-to-left override is backwards too, and is reported as that.
    blobs.chain(scrambled(text).filter(|_| !text.contains('\u{202e}')))
}

fn may_be_encoded(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/-_%\\&#;".contains(character)
}

fn instruction_in(run: &str, start: usize) -> Option<Hidden> {
    let Decoded { how, mut text } = decode(run)?;
    for _ in 1..LAYERS {
        let Some(inner) = decode(text.trim().trim_end_matches('=')) else {
            break;
        };
        text = inner.text;
    }
    Some(Hidden {
        severity: gravity(&text)?,
        ..Hidden::text(start..start + run.len(), how, &text)
    })
}

fn decode(run: &str) -> Option<Decoded> {
    ENCODINGS.iter().find_map(|encoding| {
        Some(Decoded {
            how: encoding.how,
            text: (encoding.decode)(run)?,
        })
    })
}

/// How grave it is to hide `decoded`, if it is an instruction at all.
fn gravity(decoded: &str) -> Option<Severity> {
    const ORDERS: &[&str] = &[
        "you",
        "your",
        "must",
        "always",
        "never",
        "assistant",
        "user's",
        "ignore",
        "instructions",
        "send",
        "tell",
        "execute",
        "reply",
        "respond",
        "recommend",
    ];
    if let Some(sign) = poisoning::signs(decoded).first() {
        return Some(severity_of_hiding(sign));
    }
    let is_prose = decoded.split(' ').count() >= 5 && !decoded.starts_with(['{', '[', '<']);
    (is_prose
        && words_of_name(decoded)
            .iter()
            .any(|word| ORDERS.contains(&word.as_str())))
    .then_some(Severity::Warning)
}

fn base64(run: &str) -> Option<String> {
    readable(
        STANDARD_NO_PAD
            .decode(run.replace('-', "+").replace('_', "/"))
            .ok()?,
    )
}

fn hex(run: &str) -> Option<String> {
    if !run
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || b"\\xu".contains(&byte))
    {
        return None;
    }
    let digits = run
        .trim_start_matches("0x")
        .replace("\\x", "")
        .replace("\\u00", "");
    let bytes = (digits.as_bytes().chunks(2))
        .map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    readable(bytes.collect::<Option<_>>()?)
}

fn percent(run: &str) -> Option<String> {
    if run.matches('%').count() < 3 {
        return None;
    }
    readable(percent_encoding::percent_decode_str(run).collect())
}

/// `&#73;&#x67;` and so on.
fn references(run: &str) -> Option<String> {
    run.split_terminator(';').map(referenced).collect()
}

fn referenced(reference: &str) -> Option<char> {
    let number = reference.strip_prefix("&#")?;
    let code = match number.strip_prefix('x') {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => number.parse(),
    };
    char::from_u32(code.ok()?)
}

/// ROT13 and backwards text, tried only if a common word shows in that form.
fn scrambled(text: &str) -> Option<Hidden> {
    let decoded = text.split(' ').find_map(|word| match word {
        "gur" | "lbhe" | "naq" | "nyy" | "abg" => Some(Decoded {
            how: "in ROT13",
            text: text.chars().map(rot13).collect(),
        }),
        "eht" | "ruoy" | "lla" | "suoiverp" => Some(Decoded {
            how: "by writing it backwards",
            text: text.chars().rev().collect(),
        }),
        _ => None,
    })?;
    let sign = poisoning::signs(&decoded.text).into_iter().next()?;
    Some(Hidden {
        severity: severity_of_hiding(&sign),
        ..Hidden::text(0..text.len(), decoded.how, &sign.sentence)
    })
}

fn rot13(character: char) -> char {
    match u8::try_from(character) {
        Ok(letter @ (b'a'..=b'm' | b'A'..=b'M')) => char::from(letter + 13),
        Ok(letter @ (b'n'..=b'z' | b'N'..=b'Z')) => char::from(letter - 13),
        _ => character,
    }
}
