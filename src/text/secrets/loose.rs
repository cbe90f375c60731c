//! Finds secrets in a file whose structure is not known, so that its snippets can be masked.

use std::ops::Range;

use super::legible::{before_code, follows_empty_assignment, starts_with_command};
use super::{Bar, scan, suspected};

/// Each string or word is judged under the one before it, as a value is under its key or option.
pub fn in_unparsed(text: &str) -> Vec<&str> {
    // A program and its password may be on different lines of a list.
    let passwords = scan::passwords_of_programs(text, Bar::Suspicion);
    let mut found: Vec<&str> = passwords.map(|password| &text[password]).collect();
    let (mut name, mut last_value) = ("", "");
    for token in text.lines().flat_map(tokens) {
        let name_of_value = if token.role == Role::Name { "" } else { name };
        found.extend(suspected(name_of_value, token.text));
        match (token.text, token.role) {
            // An option and its argument, as two items of a YAML list.
            ("-", _) if name.starts_with('-') => {}
            // As in `{"name": "TOKEN", "value": "…"}`.
            ("value", _) if name.is_empty() => name = last_value,
            ("value", _) => {}
            (text, Role::Value) => (name, last_value) = ("", text),
            (text, _) => (name, last_value) = (text, ""),
        }
    }
    found
}

/// Where those are in `text`.
pub fn places_in_unparsed(text: &str) -> Vec<Range<usize>> {
    let secrets = in_unparsed(text).into_iter();
    secrets.map(|secret| scan::place_of(secret, text)).collect()
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The key of a map or the program of a command, which is no value of the name before it.
    Name,
    /// It names nothing after it, like `${API_KEY}`, or `PASSWORD` in `docker run -e PASSWORD image`.
    Value,
    Either,
}

/// No string spans lines, so a quote that is left open spoils only its own.
fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut rest = line;
    loop {
        let next = rest.trim_start_matches(is_punctuation);
        let follows_colon = rest[..rest.len() - next.len()].contains([':', '=']);
        let is_quoted = next.starts_with(['"', '\'']);
        let is_command =
            tokens.is_empty() && starts_with_command(next) || follows_empty_assignment(rest);
        let (whole, after) = match next.chars().next() {
            None => return tokens,
            Some(quote) if is_quoted => quoted(&next[1..], quote),
            Some(_) => {
                // In YAML and in `.env` files a value runs to the end of its line.
                if follows_colon && !is_command && tokens.len() <= 2 {
                    let (text, role) = (before_code(next.trim_end()), Role::Value);
                    tokens.push(Token { text, role });
                    tokens.push(tokens[tokens.len().saturating_sub(2)]);
                }
                next.split_at(next.find(is_punctuation).unwrap_or(next.len()))
            }
        };
        let text = if is_quoted { whole } else { before_code(whole) };
        let follows_option = tokens
            .last()
            .is_some_and(|last| last.text.len() > 1 && last.text.starts_with('-'));
        let is_argument = (follows_colon || follows_option)
            && is_identifier(text)
            && !after.trim_start().starts_with([':', '=']);
        let role = if is_command || after.starts_with(':') && (is_quoted || !follows_colon) {
            Role::Name
        } else if is_argument || text != whole || text.starts_with("${") {
            Role::Value
        } else {
            Role::Either
        };
        if !whole.is_empty() {
            tokens.push(Token { text, role });
        }
        rest = after;
    }
}

fn is_identifier(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn is_punctuation(character: char) -> bool {
    character.is_whitespace() || "{}[],:=“”‘’".contains(character)
}

/// `text` follows an opening `quote`. Gives the string as it is written, and what comes after it.
fn quoted(text: &str, quote: char) -> (&str, &str) {
    let mut is_escaped = false;
    for (offset, character) in text.char_indices() {
        if character == quote && !is_escaped {
            return (&text[..offset], &text[offset + 1..]);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    (text, "")
}
