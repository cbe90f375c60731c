//! The words of a simple `sh` command line, apart from quotes that change nothing.
//!
//! [`shell`](super::shell) finds all that a script may run, and drops every quote. This is exact,
//! and gives up on what it cannot be exact about.

use std::iter::Peekable;
use std::str::CharIndices;

use super::shell::{KEYWORDS, is_in_name, is_name};

/// Stands on both sides of a folder's variable in a [`Word::Plain`].
pub const VARIABLE_MARK: char = '\0';

/// Besides `KEYWORDS`, these mean something else in quotes.
const RESERVED: &[&str] = &[
    "fi", "done", "case", "esac", "for", "in", "select", "function", "time", "coproc", "}",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Word<'a> {
    /// What the program receives.
    Plain(String),
    /// An operator, a glob or the like, as it is written.
    Special(&'a str),
}

/// `None` for a line with an escape, a substitution, a comment or more than one line in it.
pub fn words(line: &str) -> Option<Vec<Word<'_>>> {
    let is_intricate = line.contains(['\\', '`', '\n', '\r', VARIABLE_MARK])
        || ["$(", "$[", "<<", "[[", "(("]
            .iter()
            .any(|mark| line.contains(mark));
    if is_intricate {
        return None;
    }
    let mut words = Vec::new();
    let mut rest = line.trim_matches([' ', '\t']);
    while !rest.is_empty() {
        let (word, length) = first_word(rest)?;
        words.push(word);
        rest = rest[length..].trim_start_matches([' ', '\t']);
    }
    Some(words)
}

/// The word, and how much of `text` it takes.
fn first_word(text: &str) -> Option<(Word<'_>, usize)> {
    let mut letters = text.char_indices().peekable();
    let (mut value, mut is_special, mut length) = (String::new(), false, text.len());
    let mut open_quote = None;
    while let Some((at, letter)) = letters.next() {
        match (open_quote, letter) {
            (None, ' ' | '\t' | ';') if ends_word(text, at) => {
                length = at;
                break;
            }
            (None, '#') => return None,
            (None, '"' | '\'') => open_quote = Some(letter),
            (Some(quote), _) if letter == quote => open_quote = None,
            (None | Some('"'), '$') => match variable(&mut letters)? {
                name if is_folder(&name) => {
                    value.extend([VARIABLE_MARK].into_iter().chain(name.chars()));
                    value.push(VARIABLE_MARK);
                }
                _ => is_special = true,
            },
            (None, _) if !is_inert(letter, &value) => is_special = true,
            _ => value.push(letter),
        }
    }
    is_special |= KEYWORDS.contains(&&*value) || RESERVED.contains(&&*value);
    let written = &text[..length];
    let word = match value.split_once('=') {
        _ if is_special => Word::Special(written),
        // Quotes decide whether it sets a variable.
        Some((name, _)) if is_name(name.trim_end_matches('+')) => Word::Special(written),
        _ => Word::Plain(value),
    };
    open_quote.is_none().then_some((word, length))
}

/// At a blank, or at a `;` that stands between a word and a space.
fn ends_word(text: &str, at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    !rest.starts_with(';') || rest.starts_with("; ") && at > 0 && !before.ends_with(';')
}

/// Whether `letter` means the same without quotes, after the word's `start`.
fn is_inert(letter: char, start: &str) -> bool {
    letter.is_alphanumeric()
        || "_-./:,+@%=^".contains(letter)
        || letter == '~' && start.ends_with(char::is_alphanumeric)
}

/// The name after a `$`, which may be empty. `None` for braces with more than a name in them.
fn variable(letters: &mut Peekable<CharIndices>) -> Option<String> {
    let is_braced = letters.next_if(|&(_, letter)| letter == '{').is_some();
    let name = std::iter::from_fn(|| letters.next_if(|&(_, letter)| is_in_name(letter)));
    let name = name.map(|(_, letter)| letter).collect();
    (!is_braced || letters.next()?.1 == '}').then_some(name)
}

/// The client sets these to one path, so quotes only guard against a space in it.
fn is_folder(variable: &str) -> bool {
    ["_PROJECT_DIR", "_PLUGIN_ROOT", "_SKILL_DIR"]
        .iter()
        .any(|end| variable.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_same(lines: [&str; 2]) -> bool {
        words(lines[0]).is_some() && words(lines[0]) == words(lines[1])
    }

    #[test]
    fn only_quotes_that_change_nothing_are_dropped() {
        for lines in [
            ["a 'b'  \"c\"", "a b c"],
            ["a 'b c' && d; e", "'a' b' 'c && \"d\" ; e"],
            ["\"$A_PROJECT_DIR\"/x", "${A_PROJECT_DIR}/x"],
            ["a --b='c d' $E", "a '--b=c d' $E"],
        ] {
            assert!(are_same(lines), "{lines:?}");
        }
        for lines in [
            ["a 'b c'", "a b c"],
            ["a ';' b", "a ; b"],
            ["a '&&' b", "a && b"],
            ["a '*'", "a *"],
            ["a '~/b'", "a ~/b"],
            ["a ''", "a"],
            ["a \"$B\"", "a $B"],
            ["'$A_PROJECT_DIR'/x", "$A_PROJECT_DIR/x"],
            ["\"$A_PROJECT_DIR\"x", "$A_PROJECT_DIRx"],
            ["'A=b' c", "A=b c"],
            ["'if' a", "if a"],
            ["a '2'>b", "a 2>b"],
            ["a '#' b", "a # b"],
            ["a '$(b)'", "a \"$(b)\""],
            ["a b", "a 'b"],
        ] {
            assert!(!are_same(lines), "{lines:?}");
        }
    }
}
