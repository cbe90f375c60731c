//! Branch predicates: the subset of Python expressions that ChainWeaver evaluates.

use super::MAX_INTEGER_DIGITS;
use crate::text::words::quote;

/// Python's own limit on nested brackets.
const MAX_NESTING: usize = 200;

/// The evaluator recurses once for each sign or `not`, and Python stops at 1,000 frames.
const MAX_PREFIXES: usize = 1000;

const KEYWORDS: &[&str] = &[
    "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del", "elif",
    "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda",
    "nonlocal", "not", "or", "pass", "raise", "return", "try", "while", "with", "yield",
];

/// The context keys that the predicate reads, or why it would fail when its step runs.
pub fn names(predicate: &str) -> Result<Vec<&str>, String> {
    let tokens = tokenize(predicate)?;
    let mut run = 0;
    for token in &tokens {
        run = if matches!(token, Token::Symbol("-" | "+" | "not")) {
            run + 1
        } else {
            0
        };
        if run > MAX_PREFIXES {
            return Err("it holds more signs in a row than Python can follow".into());
        }
    }
    let mut parser = Parser {
        tokens: &tokens,
        depth: 0,
    };
    parser.list(None)?;
    Ok(tokens
        .iter()
        .filter_map(|token| {
            if let Token::Name(name) = token {
                Some(*name)
            } else {
                None
            }
        })
        .collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Literal,
    String {
        bytes: bool,
    },
    /// An operator, a bracket or a keyword.
    Symbol(&'a str),
}

fn tokenize(predicate: &str) -> Result<Vec<Token<'_>>, String> {
    if predicate.contains('\0') {
        return Err("it holds a null character".into());
    }
    let (mut tokens, mut rest) = (Vec::new(), predicate);
    let (mut brackets, mut line_ended, mut indented) = (0_usize, false, false);
    while let Some(first) = rest.chars().next() {
        let line_break = rest.strip_prefix('\\').unwrap_or(rest);
        if let Some(after) = line_break
            .strip_prefix("\r\n")
            .or_else(|| line_break.strip_prefix(['\n', '\r']))
        {
            if first != '\\' {
                line_ended |= brackets == 0 && !tokens.is_empty();
                indented = false;
            } else if after.is_empty() {
                return Err("it ends in a backslash".into());
            }
            rest = after;
        } else if matches!(first, ' ' | '\t' | '\u{c}') {
            indented = first != '\u{c}' && (tokens.is_empty() || line_ended);
            rest = &rest[1..];
        } else if first == '#' {
            indented = false;
            rest = rest.trim_start_matches(|character| !matches!(character, '\n' | '\r'));
        } else if line_ended {
            return Err("it goes on after a line break; put it in parentheses".into());
        } else if indented {
            break;
        } else {
            let (token, length) = next_token(rest, first)?;
            match token {
                Token::Symbol("(" | "[" | "{") => brackets += 1,
                Token::Symbol(")" | "]" | "}") => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            tokens.push(token);
            rest = &rest[length..];
        }
    }
    if indented {
        return Err("a line of it starts with a space, which Python takes for an indent".into());
    }
    Ok(tokens)
}

fn next_token(rest: &str, first: char) -> Result<(Token<'_>, usize), String> {
    // Before looking for a word, since `1j1j1j…` is one long word and many numbers.
    if rest
        .strip_prefix('.')
        .unwrap_or(rest)
        .starts_with(|digit: char| digit.is_ascii_digit())
    {
        return Ok((
            Token::Literal,
            number_length(rest).ok_or("it holds a malformed number")?,
        ));
    }
    let word = &rest[..rest
        .find(|character| !unicode_ident::is_xid_continue(character))
        .unwrap_or(rest.len())];
    let prefix = if word.len() <= 2 {
        word.to_ascii_lowercase()
    } else {
        "-".to_owned()
    };
    let is_prefix = matches!(
        prefix.as_str(),
        "" | "r" | "u" | "b" | "br" | "rb" | "f" | "fr" | "rf"
    );
    if is_prefix && rest[word.len()..].starts_with(['"', '\'']) {
        if prefix.contains('f') {
            return Err("f-strings are not allowed".into());
        }
        let bytes = prefix.contains('b');
        let length = string_length(&rest[word.len()..], prefix.contains('r'), bytes)?;
        return Ok((Token::String { bytes }, word.len() + length));
    }
    if first == '_' || unicode_ident::is_xid_start(first) {
        let token = match word {
            "True" | "False" | "None" => Token::Literal,
            _ if KEYWORDS.contains(&word) => Token::Symbol(word),
            _ => Token::Name(word),
        };
        return Ok((token, word.len()));
    }
    let long = ["...", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"]
        .into_iter()
        .find(|long| rest.starts_with(long));
    let symbol = long.unwrap_or(&rest[..first.len_utf8()]);
    Ok((
        if symbol == "..." {
            Token::Literal
        } else {
            Token::Symbol(symbol)
        },
        symbol.len(),
    ))
}

fn string_length(rest: &str, raw: bool, bytes: bool) -> Result<usize, &'static str> {
    let fence = ["\"\"\"", "'''"]
        .into_iter()
        .find(|fence| rest.starts_with(fence))
        .unwrap_or(&rest[..1]);
    let mut characters = rest.char_indices().skip(fence.len());
    while let Some((at, character)) = characters.next() {
        match character {
            _ if rest[at..].starts_with(fence) => {
                let is_valid = !bytes || rest[..at].is_ascii();
                return is_valid
                    .then_some(at + fence.len())
                    .ok_or("a bytes literal holds more than ASCII");
            }
            '\n' | '\r' if fence.len() == 1 => break,
            '\\' => {
                let digits = match characters.next() {
                    Some((_, 'x')) if !raw => 2,
                    Some((_, 'u')) if !raw && !bytes => 4,
                    Some((_, 'U')) if !raw && !bytes => 8,
                    Some((_, 'N'))
                        if !raw && !bytes && !starts_with_character_name(&rest[at + 2..]) =>
                    {
                        0
                    }
                    Some((_, '\r')) if rest[at + 2..].starts_with('\n') => {
                        characters.next();
                        continue;
                    }
                    _ => continue,
                };
                let code = rest
                    .get(at + 2..at + 2 + digits)
                    .filter(|code| !code.starts_with('+'));
                if !code.is_some_and(|code| {
                    u32::from_str_radix(code, 16).is_ok_and(|code| code <= 0x10_ffff)
                }) {
                    return Err("a string holds a malformed escape");
                }
            }
            _ => {}
        }
    }
    Err("a string is not closed")
}

/// Only the form of `{NAME}` is checked: the names would take a table of half a megabyte.
fn starts_with_character_name(text: &str) -> bool {
    let Some(name) = text.strip_prefix('{') else {
        return false;
    };
    let after = name
        .trim_start_matches(|next: char| next.is_ascii_alphanumeric() || matches!(next, ' ' | '-'));
    after.len() < name.len() && after.starts_with('}')
}

/// The length of the digits at the start of `text`, with single underscores between them.
fn digits_length(text: &str, radix: u32) -> usize {
    let is_digit = |at: usize| {
        text.as_bytes()
            .get(at)
            .is_some_and(|&byte| char::from(byte).is_digit(radix))
    };
    (0..)
        .find(|&at| !(is_digit(at) || at > 0 && text[at..].starts_with('_') && is_digit(at + 1)))
        .unwrap_or(0)
}

fn number_length(rest: &str) -> Option<usize> {
    let radix = match rest.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    };
    if radix != 10 {
        let start = 2 + usize::from(rest[2..].starts_with('_'));
        return Some(start + digits_length(&rest[start..], radix)).filter(|&end| end > start);
    }
    let whole = digits_length(rest, 10);
    let mut end = whole;
    if rest[end..].starts_with('.') {
        end += 1 + digits_length(&rest[end + 1..], 10);
    }
    if let Some(exponent) = rest[end..].strip_prefix(['e', 'E']) {
        let power = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        end = rest.len() - power.len()
            + Some(digits_length(power, 10)).filter(|&length| length > 0)?;
    }
    end += usize::from(rest[end..].starts_with(['j', 'J']));
    let leading_zero = end == whole
        && rest.starts_with('0')
        && rest[..end].contains(|digit| matches!(digit, '1'..='9'));
    let too_long = end == whole
        && rest[..end]
            .trim_start_matches(['0', '_'])
            .replace('_', "")
            .len()
            > MAX_INTEGER_DIGITS;
    (!leading_zero && !too_long).then_some(end)
}

struct Parser<'t, 'a> {
    tokens: &'t [Token<'a>],
    depth: usize,
}

impl Parser<'_, '_> {
    fn take(&mut self, symbols: &[&str]) -> bool {
        let found =
            matches!(self.tokens.first(), Some(Token::Symbol(symbol)) if symbols.contains(symbol));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn take_end(&mut self, close: Option<&str>) -> bool {
        close.map_or(self.tokens.is_empty(), |close| self.take(&[close]))
    }

    /// One or more comma-separated expressions, up to `close` or the end.
    fn list(&mut self, close: Option<&str>) -> Result<(), String> {
        if self.depth > MAX_NESTING {
            return Err("its brackets are nested too deeply".into());
        }
        self.depth += 1;
        loop {
            self.expression()?;
            let comma = self.take(&[","]);
            if self.take_end(close) {
                self.depth -= 1;
                return Ok(());
            }
            if !comma {
                return Err(self.unexpected(true));
            }
        }
    }

    fn expression(&mut self) -> Result<(), String> {
        loop {
            while self.take(&["not"]) {}
            self.operand()?;
            while self.take_comparison() {
                self.operand()?;
            }
            if !self.take(&["and", "or"]) {
                return Ok(());
            }
        }
    }

    fn take_comparison(&mut self) -> bool {
        if let [Token::Symbol("not"), rest @ ..] = self.tokens
            && rest.first() == Some(&Token::Symbol("in"))
        {
            self.tokens = rest;
        }
        self.take(&["==", "!=", "<", "<=", ">", ">=", "in"])
    }

    fn operand(&mut self) -> Result<(), String> {
        while self.take(&["-", "+"]) {}
        match self.tokens {
            [Token::Symbol("("), Token::Symbol(")"), rest @ ..]
            | [Token::Symbol("["), Token::Symbol("]"), rest @ ..]
            | [Token::Name(_) | Token::Literal, rest @ ..] => self.tokens = rest,
            [string @ Token::String { .. }, ..] => {
                self.tokens = &self.tokens[self
                    .tokens
                    .iter()
                    .take_while(|token| *token == string)
                    .count()..];
            }
            [Token::Symbol(open @ ("(" | "[" | "{")), rest @ ..] => {
                self.tokens = rest;
                self.list(Some(match *open {
                    "(" => ")",
                    "[" => "]",
                    _ => "}",
                }))?;
            }
            _ => return Err(self.unexpected(false)),
        }
        while self.take(&["["]) {
            self.list(Some("]"))?;
        }
        Ok(())
    }

    fn unexpected(&self, after_value: bool) -> String {
        let symbol = match self.tokens.first() {
            None => return "it ends before the expression is complete".into(),
            Some(Token::Symbol(symbol)) => *symbol,
            Some(_) => return "two values follow each other with no operator between them".into(),
        };
        match symbol {
            "(" => "calls are not allowed".into(),
            "." => "attributes are not allowed; use a subscript, as in `result['key']`".into(),
            ":" => "slices and dictionaries are not allowed".into(),
            "is" => "`is` is not allowed; use `==` or `!=`".into(),
            "=" => "`=` is not a comparison; use `==`".into(),
            "&&" | "||" | "!" => format!("`{symbol}` is not Python; use `and`, `or` and `not`"),
            "+" | "-" | "*" | "/" | "%" | "@" | "&" | "|" | "^" | "<<" | ">>" if after_value => {
                format!("arithmetic (`{symbol}`) is not allowed")
            }
            _ => format!("{} is not allowed here", quote(symbol)),
        }
    }
}
