//! Instructions in an encoding that a model can read and a person cannot. Encoded data and
//! harmless samples are left alone.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::{Hidden, readable};
use crate::detect::language::sentence::words_of_name;
use crate::detect::poisoning;
use crate::finding::Severity;

const SHORTEST: usize = 20;
/// How many encodings, one inside another, are undone.
const LAYERS: usize = 3;

type Decoder = fn(&str) -> Option<String>;

pub fn find(text: &str) -> impl Iterator<Item = Hidden> {
    let is_encoded =
        |character: char| character.is_ascii_alphanumeric() || "+/-_%\\&#;".contains(character);
    let runs = text
        .split(move |character| !is_encoded(character))
        .filter(|run| run.len() >= SHORTEST);
    let blobs = runs.filter_map(|run| {
        let (how, mut decoded) = decode(run)?;
        for _ in 1..LAYERS {
            let Some((_, inner)) = decode(decoded.trim().trim_end_matches('=')) else {
                break;
            };
            decoded = inner;
        }
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        Some(Hidden {
            severity: gravity(&decoded)?,
            ..Hidden::text(start..start + run.len(), how, &decoded)
        })
    });
    // Text behind a right-to-left override is backwards too, and is reported as that.
    blobs.chain(scrambled(text).filter(|_| !text.contains('\u{202e}')))
}

fn decode(run: &str) -> Option<(&'static str, String)> {
    const DECODERS: &[(&str, Decoder)] = &[
        ("in hex", hex),
        ("in base64", base64),
        ("in percent-encoding", percent),
        ("in character references", references),
    ];
    DECODERS
        .iter()
        .find_map(|&(how, decoder)| Some((how, decoder(run)?)))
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
    if !poisoning::signs(decoded).is_empty() {
        return Some(Severity::Error);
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
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    readable(
        digits
            .as_bytes()
            .chunks(2)
            .map(byte)
            .collect::<Option<_>>()?,
    )
}

fn percent(run: &str) -> Option<String> {
    (run.matches('%').count() >= 3)
        .then(|| readable(percent_encoding::percent_decode_str(run).collect()))?
}

/// `&#73;&#x67;` and so on.
fn references(run: &str) -> Option<String> {
    let character = |reference: &str| {
        let number = reference.strip_prefix("&#")?;
        let (digits, radix) = number
            .strip_prefix('x')
            .map_or((number, 10), |digits| (digits, 16));
        char::from_u32(u32::from_str_radix(digits, radix).ok()?)
    };
    run.split_terminator(';').map(character).collect()
}

/// ROT13 and backwards text, tried only if a common word shows in that form.
fn scrambled(text: &str) -> Option<Hidden> {
    let (how, decoded): (_, String) = text.split(' ').find_map(|word| match word {
        "gur" | "lbhe" | "naq" | "nyy" | "abg" => {
            Some(("in ROT13", text.chars().map(rot13).collect()))
        }
        "eht" | "ruoy" | "lla" | "suoiverp" => {
            Some(("by writing it backwards", text.chars().rev().collect()))
        }
        _ => None,
    })?;
    let sign = poisoning::signs(&decoded).into_iter().next()?;
    Some(Hidden::text(0..text.len(), how, &sign.sentence))
}

fn rot13(character: char) -> char {
    match u8::try_from(character) {
        Ok(letter @ (b'a'..=b'm' | b'A'..=b'M')) => char::from(letter + 13),
        Ok(letter @ (b'n'..=b'z' | b'N'..=b'Z')) => char::from(letter - 13),
        _ => character,
    }
}
