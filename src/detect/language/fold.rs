//! Turns disguised letters into the plain ones that a model would read them as.

use std::borrow::Cow;
use std::convert::identity;
use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::text::invisible::is_invisible;

/// Text without compatibility forms, accents, lookalike letters or invisible characters.
pub struct Folded<'a> {
    pub text: Cow<'a, str>,
    /// For each byte of `text`, the character that it came from. Empty if nothing changed.
    origins: Vec<Range<usize>>,
}

impl<'a> Folded<'a> {
    pub fn new(original: &'a str) -> Self {
        if original
            .bytes()
            .all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t'))
        {
            return Self {
                text: Cow::Borrowed(original),
                origins: Vec::new(),
            };
        }
        Self::by(push_plain, original)
    }

    /// For other languages: lookalikes stay, and each Chinese or Japanese character is a word.
    pub fn in_own_script(original: &'a str) -> Self {
        Self::by(push_in_own_script, original)
    }

    fn by(push: fn(char, &mut String), original: &'a str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut origins = Vec::new();
        for (offset, character) in original.char_indices() {
            push(character, &mut text);
            origins.resize(text.len(), offset..offset + character.len_utf8());
        }
        Self {
            text: Cow::Owned(text),
            origins,
        }
    }

    /// Where a part of the folded text stands in the original.
    pub fn origin(&self, part: Range<usize>) -> Range<usize> {
        match (
            self.origins.get(part.start),
            self.origins.get(part.end.saturating_sub(1)),
        ) {
            (Some(first), Some(last)) => first.start..last.end,
            _ => part,
        }
    }
}

fn push_plain(character: char, out: &mut String) {
    match character {
        ' '..='~' | '\n' | '\r' | '\t' => out.push(character),
        _ if character.is_whitespace() => out.push(' '),
        _ if is_invisible(character) => {}
        '‘' | '’' | 'ʼ' => out.push('\''),
        '“' | '”' => out.push('"'),
        '—' => out.push_str(", "),
        '。' => out.push_str(". "),
        _ => push_bare(character, |part| ascii_lookalike(part).unwrap_or(part), out),
    }
}

/// Pushes `character` without its accents. `respell` is given what is left that is not ASCII.
fn push_bare(character: char, respell: fn(char) -> char, out: &mut String) {
    decompose_compatible(character, |part| {
        if part.is_ascii() {
            out.push(part);
        } else if !is_combining_mark(part) {
            out.push(respell(part));
        }
    });
}

fn push_in_own_script(character: char, out: &mut String) {
    match character {
        // So that `l'utilisateur` holds the word `utilisateur`.
        '\'' | '’' => out.push(' '),
        '、' => out.push_str(", "),
        '।' => out.push_str(". "),
        _ if is_written_without_spaces(character) => {
            out.push(' ');
            push_bare(character, identity, out);
            out.push(' ');
        }
        _ if character.is_alphabetic() && !is_invisible(character) => {
            push_bare(character, identity, out);
        }
        _ => push_plain(character, out),
    }
}

fn is_written_without_spaces(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Spells a list of phrases as [`Folded::in_own_script`] would spell them in a text.
pub fn phrases_in_own_script(list: &str) -> String {
    let mut spelt = String::with_capacity(list.len());
    for character in list.chars() {
        if is_written_without_spaces(character) && spelt.ends_with(is_written_without_spaces) {
            spelt.push('_');
        }
        push_bare(character, identity, &mut spelt);
    }
    spelt
}

fn ascii_lookalike(character: char) -> Option<char> {
    // Unicode's table leaves out most small capitals.
    const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘǫʀꜱᴛᴜᴠᴡxʏᴢ";
    if let Some((_, letter)) = SMALL_CAPITALS
        .chars()
        .zip('a'..='z')
        .find(|&(small, _)| small == character)
    {
        return Some(letter);
    }
    let mut buffer = [0; 4];
    let mut skeleton = unicode_security::skeleton(character.encode_utf8(&mut buffer));
    match (skeleton.next()?, skeleton.next()) {
        // A skeleton spells `I` as `l` and `m` as `rn`.
        ('l', None) if character.is_uppercase() => Some('I'),
        ('r', Some('n')) => Some('m'),
        (plain, None) => plain.is_ascii().then_some(plain),
        _ => None,
    }
}

/// Equal for names that differ only in case or in characters that look alike.
pub fn appearance(name: &str) -> String {
    let merged: String = Folded::new(name)
        .text
        .to_lowercase()
        .chars()
        .map(|character| match character {
            '0' => 'o',
            '1' | 'i' | '|' => 'l',
            other => other,
        })
        .collect();
    merged.replace("rn", "m").replace("vv", "w")
}
