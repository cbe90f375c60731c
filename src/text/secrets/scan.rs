//! Finds secrets in text of no known syntax, in one pass.

use std::ops::Range;

use super::names::{self, Holds};
use super::url_path;
use super::values::{credential, is_credible, is_provider_token};

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner { text, judged: 0 };
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(skipped) = text.as_bytes()[at..]
        .iter()
        .position(u8::is_ascii_alphanumeric)
    {
        let start = at + skipped;
        at = start
            + text[start..]
                .bytes()
                .take_while(|&byte| is_word_byte(byte))
                .count();
        if let Some(secret) = scanner.secret_at(start..at) {
            at = at.max(secret.end);
            found.push(secret);
        }
    }
    found
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

struct Scanner<'a> {
    text: &'a str,
    /// The end of the last unquoted value. Judging again inside it would take quadratic time.
    judged: usize,
}

impl Scanner<'_> {
    /// The secret that the word at `place` is, or introduces.
    fn secret_at(&mut self, place: Range<usize>) -> Option<Range<usize>> {
        let (word, rest) = (&self.text[place.clone()], &self.text[place.end..]);
        let token = word.strip_suffix('.').unwrap_or(word);
        if is_provider_token(token) {
            return Some(place.start..place.start + token.len());
        }
        if let Some(address) = rest.strip_prefix("://") {
            let secret = in_userinfo(address).or_else(|| url_path::key_in(address))?;
            return Some(shifted(secret, place.end + 3));
        }
        if word == "KEY-----" && self.text[..place.start].ends_with("PRIVATE ") {
            return Some(shifted(key_body(rest)?, place.end));
        }
        if let Some(default) = rest.strip_prefix(":-") {
            let length = default.find(['}', '{', '"', ':']).unwrap_or(default.len());
            return Some(shifted(
                credential(&default[..length], names::holds(word)?)?,
                place.end + 2,
            ));
        }
        if word.eq_ignore_ascii_case("bearer") && rest.starts_with(' ') {
            return self.value(place.end + 1, Holds::Token, false);
        }
        let is_option = self.text[..place.start].ends_with('-');
        if is_option && let Some(start) = password_of_option(self.text, place.clone()) {
            return self.value(start, Holds::Token, false);
        }
        let (length, separator) =
            separator(rest, is_option).filter(|(length, _)| place.end + length >= self.judged)?;
        let holds = if is_connection_password(word, &self.text[..place.start], separator) {
            Holds::Password
        } else {
            names::holds(word)?
        };
        let secret = self.value(place.end + length, holds, separator == ':')?;
        // In a pin file, a tool such as `get_token` is followed by its fingerprint.
        let value = &self.text[secret.clone()];
        let is_fingerprint = separator == ':'
            && value.len() == 16
            && value
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        (!is_fingerprint).then_some(secret)
    }

    fn value(&mut self, start: usize, holds: Holds, may_be_prose: bool) -> Option<Range<usize>> {
        let rest = &self.text[start..];
        if let Some(quote) = ["\"", "'", "\\\""]
            .into_iter()
            .find(|quote| rest.starts_with(quote))
        {
            let inner = &rest[quote.len()..];
            let value = &inner[..inner.find(quote).unwrap_or(inner.len())];
            let secret =
                credential(value, holds).filter(|secret| !value[secret.clone()].contains(' '))?;
            return Some(shifted(secret, start + quote.len()));
        }
        if start < self.judged {
            return None;
        }
        let is_scheme = |scheme: &&str| {
            rest.get(..6)
                .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        };
        let start = start
            + ["basic ", "token "]
                .into_iter()
                .find(is_scheme)
                .map_or(0, str::len);
        let rest = &self.text[start..];
        let ends =
            |character: char| character.is_whitespace() || "\"'`\\&;,)]}".contains(character);
        let value = &rest[..rest.find(ends).unwrap_or(rest.len())];
        self.judged = start + value.len();
        let is_words = || {
            value
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte))
        };
        let holds = if may_be_prose && holds == Holds::Password && is_words() {
            Holds::Token
        } else {
            holds
        };
        is_credible(value, holds).then_some(start..self.judged)
    }
}

/// Where the password starts in curl's `-u NAME:PASSWORD` or mysql's `-pPASSWORD`. Other programs
/// mean other things by these options.
fn password_of_option(text: &str, option: Range<usize>) -> Option<usize> {
    const NEARBY: usize = 200;
    let word = &text[option.clone()];
    let before = &text[text.floor_char_boundary(option.start.saturating_sub(NEARBY))..option.start];
    if word.starts_with('p') && before.ends_with(" -") && before.contains("mysql") {
        return Some(option.start + 1);
    }
    if !matches!(word, "u" | "user") || !before.contains("curl") {
        return None;
    }
    let login = text[option.end..]
        .strip_prefix([' ', '='])?
        .trim_start_matches(['"', '\'']);
    let name = login
        .bytes()
        .take(NEARBY)
        .take_while(|&byte| is_word_byte(byte) || byte == b'@')
        .count();
    login[name..]
        .starts_with(':')
        .then_some(text.len() - login.len() + name + 1)
}

/// `Pwd=` in a connection string. The shell's variable of that name is no secret.
fn is_connection_password(word: &str, before: &str, separator: char) -> bool {
    separator == '='
        && word.eq_ignore_ascii_case("pwd")
        && (word != "PWD" || before.trim_end_matches(' ').ends_with(';'))
}

/// What leads from a name to its value, and its length: `": "`, ` = `, or after an option `", "`.
fn separator(rest: &str, is_option: bool) -> Option<(usize, char)> {
    let unquoted = ["\\\"", "\"", "'"]
        .iter()
        .find_map(|quote| rest.strip_prefix(quote))
        .unwrap_or(rest);
    let next = unquoted.trim_start_matches([' ', '\t']);
    let (value, separator) = match next.chars().next()? {
        separator @ (':' | '=') => (&next[1..], separator),
        ',' if is_option => (&next[1..], ','),
        _ if is_option && next.len() < unquoted.len() => (next, ' '),
        _ => return None,
    };
    let value = value.trim_start_matches([' ', '\t']);
    let is_next_option =
        matches!(separator, ',' | ' ') && value.trim_start_matches(['"', '\'']).starts_with('-');
    (!is_next_option).then_some((rest.len() - value.len(), separator))
}

/// The password, or the token given as a user name, in what follows `://`.
fn in_userinfo(address: &str) -> Option<Range<usize>> {
    let ends = |character: char| character.is_whitespace() || "/?#\"'`".contains(character);
    let (userinfo, _) = address[..address.find(ends).unwrap_or(address.len())].rsplit_once('@')?;
    // A colon inside a variable, as in `${env:USER}`, does not start the password.
    let mut depth = 0_usize;
    let colon = userinfo.bytes().position(|byte| {
        depth = (depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        byte == b':' && depth == 0
    });
    let user = &userinfo[..colon.unwrap_or(userinfo.len())];
    if is_provider_token(user) || (!user.contains('.') && is_credible(user, Holds::Perhaps)) {
        return Some(0..userinfo.len());
    }
    let start = colon? + 1;
    let password = Some(&userinfo[start..]).filter(|&password| password != user)?;
    Some(shifted(credential(password, Holds::Password)?, start))
}

/// The encoded key that follows a PEM header.
fn key_body(rest: &str) -> Option<Range<usize>> {
    let is_body = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\\\r\n ".contains(byte);
    let body = &rest[..rest.bytes().take_while(is_body).count()];
    body.split(['\\', '\n', ' '])
        .any(|line| line.len() >= 32)
        .then_some(0..body.len())
}
