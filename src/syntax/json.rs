//! JSON with spans and number spelling kept, accepting what Python's `json.loads` does.

use std::borrow::Cow;
use std::ops::Range;

use smol_str::SmolStr;

use super::{Budget, Entry, Language, MAX_INTEGER_DIGITS, Node, Problem, Value, long_integer};
use crate::finding::Rule;
use crate::text::source::Span;

/// `note` gets the problems that do not stop the parse.
pub fn parse(
    text: &str,
    language: Language,
    budget: &mut Budget,
    note: &mut dyn FnMut(Problem),
) -> Result<Node, Problem> {
    let lenient = language == Language::Jsonc;
    let mut reader = Reader {
        text,
        at: 0,
        lenient,
        budget,
        note,
        entries: Vec::new(),
        items: Vec::new(),
    };
    if text.starts_with('\u{feff}') {
        if !lenient {
            return Err(reader
                .error(
                    "the file starts with a byte order mark (BOM), which Python's `json` refuses",
                )
                .help("save the file as UTF-8 without a BOM"));
        }
        reader.at = 3;
    }
    let root = reader.value(1)?;
    match reader.next_byte()? {
        None => Ok(root),
        Some(_) => Err(reader.error("there is more text after the JSON value")),
    }
}

/// Where the bytes `inner` of a JSON string's value stand in the file, given the string's span.
pub fn locate(text: &str, string: Span, inner: Range<usize>) -> Span {
    let Some(mut rest) = text
        .get(string.range())
        .and_then(|raw| raw.strip_prefix('"'))
    else {
        return string;
    };
    let (mut decoded, mut start) = (0, None);
    loop {
        let offset = string.end as usize - rest.len();
        if decoded >= inner.start {
            let start = *start.get_or_insert(offset);
            if decoded >= inner.end {
                return Span::new(start, offset);
            }
        }
        let next = match rest.chars().next() {
            Some('\\') => unescape(rest).ok(),
            Some('"') | None => None,
            Some(plain) => Some((plain, plain.len_utf8())),
        };
        let Some((character, width)) = next else {
            return string;
        };
        decoded += character.len_utf8();
        rest = &rest[width..];
    }
}

/// One step of a JSON pointer, unescaped.
pub fn pointer_key(token: &str) -> Cow<'_, str> {
    if token.contains('~') {
        token.replace("~1", "/").replace("~0", "~").into()
    } else {
        token.into()
    }
}

enum BadEscape {
    Malformed,
    LoneSurrogate,
}

/// The character that the escape at the start of `rest` stands for, and the escape's length.
fn unescape(rest: &str) -> Result<(char, usize), BadEscape> {
    let unit = |offset: usize| {
        let digits = rest.get(offset..offset + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16)
            .ok()
            .filter(|_| !digits.starts_with('+'))
    };
    let simple = match rest.as_bytes().get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(b'n') => '\n',
        Some(b'r') => '\r',
        Some(b't') => '\t',
        _ => {
            let units = std::iter::once(unit(0).ok_or(BadEscape::Malformed)?).chain(unit(6));
            let character = char::decode_utf16(units).next().and_then(Result::ok);
            return character
                .map(|found| (found, 6 * found.len_utf16()))
                .ok_or(BadEscape::LoneSurrogate);
        }
    };
    Ok((simple, 2))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    lenient: bool,
    budget: &'a mut Budget,
    note: &'a mut dyn FnMut(Problem),
    /// The children of every open collection, so that each collection is allocated once.
    entries: Vec<Entry>,
    items: Vec<Node>,
}

impl Reader<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn here(&self) -> Span {
        Span::new(self.at, self.text.ceil_char_boundary(self.at + 1))
    }

    fn error(&self, message: impl Into<String>) -> Problem {
        Problem::new(Rule::ParseError, self.here(), message)
    }

    fn expected(&self, what: &str) -> Problem {
        match self.text[self.at..].chars().next() {
            None if self.text.trim().is_empty() => self.error("the file is empty"),
            None => self.error(format!("expected {what}, but the file ends")),
            Some('/') if !self.lenient => self
                .error("JSON has no comments")
                .help("remove the comment"),
            Some('\'') => self
                .error(format!("expected {what}, found `'`"))
                .help("JSON uses double quotes"),
            Some('`') => self
                .error(format!("expected {what}, found a backtick"))
                .help("remove the Markdown fence"),
            Some(found) => self.error(format!("expected {what}, found `{found}`")),
        }
    }

    /// Skips blanks and, where allowed, comments.
    fn next_byte(&mut self) -> Result<Option<u8>, Problem> {
        loop {
            match self.peek() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.at += 1,
                Some(b'/') if self.lenient => self.comment()?,
                other => return Ok(other),
            }
        }
    }

    fn comment(&mut self) -> Result<(), Problem> {
        let rest = &self.text[self.at..];
        if let Some(body) = rest.strip_prefix("/*") {
            self.at += 4 + body
                .find("*/")
                .ok_or_else(|| self.error("this comment is never closed"))?;
        } else if rest.starts_with("//") {
            self.at += rest
                .find(['\n', '\r', '\u{2028}', '\u{2029}'])
                .unwrap_or(rest.len());
            if self.peek().is_some_and(|byte| !byte.is_ascii()) {
                let message =
                    "some parsers end this comment at the Unicode line separator, and some do not";
                return Err(
                    Problem::new(Rule::AmbiguousSyntax, self.here(), message).help("remove it")
                );
            }
        } else {
            return Err(self.error("a comment starts with `//` or `/*`"));
        }
        Ok(())
    }

    fn value(&mut self, depth: usize) -> Result<Node, Problem> {
        let first = self.next_byte()?;
        let start = self.at;
        self.budget.value(depth, Span::new(start, start + 1))?;
        let value = match first {
            Some(b'{') => self.object(depth)?,
            Some(b'[') => self.array(depth)?,
            Some(b'"') => Value::Str(self.string()?),
            _ => self.literal()?,
        };
        Ok(Node {
            value,
            span: Span::new(start, self.at),
        })
    }

    /// Steps over the opening bracket or a comma; false once the collection is closed.
    fn has_member(&mut self, close: u8, first: bool) -> Result<bool, Problem> {
        let next = self.next_byte()?;
        if first || next == Some(b',') {
            let comma = self.here();
            self.at += 1;
            if self.next_byte()? != Some(close) {
                return Ok(true);
            }
            if !first && !self.lenient {
                return Err(
                    Problem::new(Rule::ParseError, comma, "JSON allows no trailing comma")
                        .help("remove it"),
                );
            }
        } else if next != Some(close) {
            return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
        }
        self.at += 1;
        Ok(false)
    }

    fn array(&mut self, depth: usize) -> Result<Value, Problem> {
        let mark = self.items.len();
        while self.has_member(b']', self.items.len() == mark)? {
            let item = self.value(depth + 1)?;
            self.items.push(item);
        }
        Ok(Value::List(self.items.drain(mark..).collect()))
    }

    fn object(&mut self, depth: usize) -> Result<Value, Problem> {
        let mark = self.entries.len();
        while self.has_member(b'}', self.entries.len() == mark)? {
            let start = self.at;
            if self.peek() != Some(b'"') {
                return Err(self.expected("a key in double quotes"));
            }
            let key = Node {
                value: Value::Str(self.string()?),
                span: Span::new(start, self.at),
            };
            if self.next_byte()? != Some(b':') {
                return Err(self.expected("`:`"));
            }
            self.at += 1;
            let value = self.value(depth + 1)?;
            self.entries.push(Entry { key, value });
        }
        let entries = Node::mapping(self.entries.drain(mark..), self.note);
        Ok(Value::Map(entries))
    }

    fn string(&mut self) -> Result<SmolStr, Problem> {
        let start = self.at;
        let mut decoded = String::new();
        self.at += 1;
        let text = loop {
            let rest = &self.text[self.at..];
            let plain = rest
                .bytes()
                .position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))
                .unwrap_or(rest.len());
            self.at += plain;
            match self.peek() {
                Some(b'"') if decoded.is_empty() => break SmolStr::new(&rest[..plain]),
                Some(b'"') => break SmolStr::from(decoded + &rest[..plain]),
                Some(b'\\') => {
                    let (character, width) =
                        unescape(&rest[plain..]).map_err(|bad| self.bad_escape(&bad))?;
                    decoded.push_str(&rest[..plain]);
                    decoded.push(character);
                    self.at += width;
                }
                Some(b'\n' | b'\r') | None => {
                    let span = Span::new(start, self.at);
                    return Err(Problem::new(
                        Rule::ParseError,
                        span,
                        "this string is not closed on its line",
                    ));
                }
                Some(byte) => {
                    return Err(self
                        .error(format!(
                            "a JSON string may not hold the control character U+{byte:04X}"
                        ))
                        .help(format!("write it as `\\u{byte:04x}`")));
                }
            }
        };
        self.at += 1;
        self.budget.string(&text, Span::new(start, self.at))?;
        Ok(text)
    }

    fn bad_escape(&self, bad: &BadEscape) -> Problem {
        match bad {
            BadEscape::Malformed => self
                .error("JSON has no such escape")
                .help("write a backslash as `\\\\`"),
            BadEscape::LoneSurrogate => {
                let message =
                    "this escape is half of a surrogate pair, which parsers read differently";
                Problem::new(
                    Rule::AmbiguousSyntax,
                    Span::new(self.at, self.at + 6),
                    message,
                )
                .help("complete the pair or remove the escape")
            }
        }
    }

    fn literal(&mut self) -> Result<Value, Problem> {
        let rest = &self.text[self.at..];
        let words = ["true", "false", "null", "NaN", "Infinity", "-Infinity"];
        let Some(word) = words.into_iter().find(|word| rest.starts_with(word)) else {
            return self.number();
        };
        self.at += word.len();
        Ok(match word {
            "true" | "false" => Value::Bool(word == "true"),
            "null" => Value::Null,
            _ => Value::Float(SmolStr::new_static(word)),
        })
    }

    fn skip_any(&mut self, bytes: &[u8]) -> bool {
        let found = self.peek().is_some_and(|byte| bytes.contains(&byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self, what: &str) -> Result<usize, Problem> {
        let count = self.text[self.at..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();
        self.at += count;
        if count == 0 {
            Err(self.expected(what))
        } else {
            Ok(count)
        }
    }

    fn number(&mut self) -> Result<Value, Problem> {
        let start = self.at;
        self.skip_any(b"-");
        let whole_digits = if self.skip_any(b"0") {
            1
        } else {
            self.digits("a value")?
        };
        let whole_end = self.at;
        if self.skip_any(b".") {
            self.digits("a digit")?;
        }
        if self.skip_any(b"eE") {
            self.skip_any(b"+-");
            self.digits("a digit")?;
        }
        let spelling = SmolStr::new(&self.text[start..self.at]);
        if self.at > whole_end {
            Ok(Value::Float(spelling))
        } else if whole_digits > MAX_INTEGER_DIGITS {
            Err(long_integer(Span::new(start, self.at)))
        } else {
            Ok(Value::Int(spelling))
        }
    }
}
