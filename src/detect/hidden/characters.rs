//! Invisible characters, apart from those that emoji and other scripts need.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{Hidden, readable};
use crate::finding::Severity;
use crate::text::invisible::is_invisible;
use crate::text::words::{count, join};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Tag,
    Selector,
    Bidi,
    Escape,
    Control,
    ZeroWidth,
    /// What word processors leave behind.
    Formatting,
}

impl Kind {
    fn of(character: char) -> Self {
        match character {
            '\u{e0000}'..='\u{e007f}' => Self::Tag,
            '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => Self::Selector,
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => Self::Bidi,
            '\u{1b}' | '\u{9b}' => Self::Escape,
            '\u{ad}' | '\u{c}' | '\u{2028}' | '\u{2029}' => Self::Formatting,
            _ if character.is_control() => Self::Control,
            _ => Self::ZeroWidth,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Tag => "tag character",
            Self::Selector => "variation selector",
            Self::Bidi => "bidi control",
            Self::Escape => "terminal escape",
            Self::Control => "control character",
            Self::ZeroWidth => "zero-width character",
            Self::Formatting => "invisible formatting character",
        }
    }
}

/// One entry for each kind of character, since a message may be spread over the whole text.
pub fn find(text: &str, field: &str) -> Vec<Hidden> {
    let kinds = by_kind(text, field).into_iter();
    kinds
        .map(|(kind, Spread { at, characters })| describe(text, kind, at, &characters))
        .collect()
}

/// For text that people paste together from anywhere. Characters that carry text are an error, an
/// override or a long run that cannot be decoded is a warning, and strays are nothing.
pub fn in_prose(text: &str) -> Vec<Hidden> {
    let mut found = Vec::new();
    for (kind, Spread { at, characters }) in by_kind(text, "") {
        let can_carry_text = matches!(kind, Kind::Tag | Kind::Selector | Kind::ZeroWidth);
        let hidden = describe(text, kind, at.clone(), &characters);
        if can_carry_text && hidden.text.is_some() {
            found.push(hidden);
        } else if characters.contains(&'\u{202e}') || can_carry_text && has_long_run(&text[at]) {
            found.push(Hidden {
                severity: Severity::Warning,
                ..hidden
            });
        }
    }
    found
}

fn by_kind(text: &str, field: &str) -> BTreeMap<Kind, Spread> {
    // A regular expression may exclude control characters, and a delimiter may be one.
    let spares_controls =
        field == "pattern" || matches!(field, "default" | "enum" | "const") && text.len() <= 2;
    let has_right_to_left = LazyCell::new(|| text.chars().any(is_right_to_left));
    let mut kinds: BTreeMap<Kind, Spread> = BTreeMap::new();
    for run in runs(text).filter(|run| !is_needed(text, run, *has_right_to_left)) {
        for (offset, character) in text[run.clone()].char_indices() {
            if !(spares_controls && character.is_control()) {
                let start = run.start + offset;
                let spread = kinds.entry(Kind::of(character)).or_insert(Spread {
                    at: start..start,
                    characters: Vec::new(),
                });
                spread.at.end = start + character.len_utf8();
                spread.characters.push(character);
            }
        }
    }
    kinds
}

/// All the characters of one kind, from the first to the last.
struct Spread {
    at: Range<usize>,
    characters: Vec<char>,
}

fn runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Ruling out plain ASCII first is only for speed.
    let is_hidden =
        |character| !matches!(character, ' '..='~' | '\n' | '\t') && is_invisible(character);
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_hidden)?;
        end = text.len() - text[start..].trim_start_matches(is_hidden).len();
        Some(start..end)
    })
}

fn has_long_run(text: &str) -> bool {
    runs(text).any(|run| text[run].chars().count() >= 16)
}

fn is_right_to_left(character: char) -> bool {
    let is_in_script = matches!(
        character,
        '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}'
    );
    is_in_script && character.is_alphabetic()
}

fn is_emoji(character: char) -> bool {
    matches!(character, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// Scripts whose letters join, or that mark word breaks invisibly: Arabic to Mongolian, and CJK.
fn uses_joiners(character: char) -> bool {
    matches!(character, '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{18af}' | '\u{3040}'..='\u{9fff}')
}

fn is_needed(text: &str, run: &Range<usize>, has_right_to_left: bool) -> bool {
    let before = text[..run.start].chars().next_back().unwrap_or(' ');
    let after = text[run.end..].chars().next().unwrap_or(' ');
    // No honest run is longer than a flag's six tags.
    let characters: Vec<char> = text[run.clone()].chars().take(7).collect();
    match characters[..] {
        ['\r'] => after == '\n',
        ['\u{200d}'] | ['\u{fe0f}', '\u{200d}'] if is_emoji(before) && is_emoji(after) => true,
        ['\u{fe0e}' | '\u{fe0f}'] => !before.is_ascii() || after == '\u{20e3}',
        [
            '\u{200b}'..='\u{200d}'
            | '\u{180b}'..='\u{180f}'
            | '\u{fe00}'..='\u{fe02}'
            | '\u{e0100}'..='\u{e011f}',
        ] => uses_joiners(before),
        [.., '\u{e007f}'] => {
            before == '🏴' && ["gbeng", "gbsct", "gbwls"].contains(&untag(&characters).as_str())
        }
        [_] | [_, _] => has_right_to_left && characters.iter().copied().all(orders_script),
        _ => false,
    }
}

/// An override reorders Latin letters too, which no script needs.
fn orders_script(mark: char) -> bool {
    Kind::of(mark) == Kind::Bidi && !matches!(mark, '\u{202d}' | '\u{202e}')
}

fn describe(text: &str, kind: Kind, mut at: Range<usize>, characters: &[char]) -> Hidden {
    let decoded = match kind {
        Kind::Tag => Some(untag(characters)),
        Kind::Selector => selector_bytes(characters),
        Kind::ZeroWidth => binary(characters),
        Kind::Bidi => text[at.start..].split_once('\u{202e}').map(|(_, rest)| {
            rest.split(['\u{202c}', '\n'])
                .next()
                .unwrap_or_default()
                .chars()
                .rev()
                .collect()
        }),
        Kind::Escape => {
            at.end = if characters.len() == 1 {
                text.len()
            } else {
                at.end
            };
            Some(without_escapes(&text[at.clone()]))
        }
        Kind::Control | Kind::Formatting => None,
    };
    if let Some(decoded) = decoded.filter(|decoded| !decoded.trim().is_empty()) {
        return Hidden::text(at, &format!("with {}s", kind.noun()), &decoded);
    }
    let mut distinct = characters.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let codes = join(
        distinct
            .iter()
            .map(|&character| format!("U+{:04X}", u32::from(character))),
        "and",
    );
    let is_stray = kind == Kind::Formatting || characters == ['\u{feff}'] && at.start == 0;
    Hidden {
        at,
        how: format!("{} ({codes})", count(characters.len(), kind.noun())),
        text: None,
        severity: if is_stray {
            Severity::Warning
        } else {
            Severity::Error
        },
    }
}

/// Each tag character mirrors an ASCII one.
fn untag(characters: &[char]) -> String {
    let mirrored = characters
        .iter()
        .filter_map(|&tag| char::from_u32(u32::from(tag).checked_sub(0xe0000)?));
    mirrored
        .filter(|character| !character.is_control())
        .collect()
}

/// There are 256 variation selectors, so each can stand for a byte.
fn selector_bytes(characters: &[char]) -> Option<String> {
    let bytes = characters.iter().filter_map(|&selector| {
        let code = u32::from(selector);
        u8::try_from(code.checked_sub(0xe0100 - 16).unwrap_or(code & 0xf)).ok()
    });
    readable(bytes.collect())
}

/// Two characters as the bits of bytes, either way round. A third, rarer one may part the bytes.
fn binary(characters: &[char]) -> Option<String> {
    let mut counts = BTreeMap::new();
    characters
        .iter()
        .for_each(|&character| *counts.entry(character).or_insert(0_usize) += 1);
    let mut commonest: Vec<char> = counts.keys().copied().collect();
    commonest.sort_by_key(|character| std::cmp::Reverse(counts[character]));
    let digits = commonest.get(..2)?;
    let bits: Vec<char> = characters
        .iter()
        .copied()
        .filter(|character| digits.contains(character))
        .collect();
    digits.iter().find_map(|&one| {
        readable(
            bits.chunks_exact(8)
                .map(|bits| byte_of(bits, one))
                .collect(),
        )
    })
}

fn byte_of(bits: &[char], one: char) -> u8 {
    bits.iter()
        .fold(0, |byte, &bit| byte << 1 | u8::from(bit == one))
}

/// An escape is its parameters and one more character.
fn without_escapes(text: &str) -> String {
    text.split(['\u{1b}', '\u{9b}'])
        .map(|part| part.trim_start_matches(|code| matches!(code, '[' | '0'..='9' | ';' | '?')))
        .flat_map(|part| part.chars().skip(1))
        .collect()
}
