//! The places where libyaml and PyYAML disagree about what is YAML.

use libyaml_safer::{Encoding, Error, ScalarStyle, Scanner, TokenData};

use super::Input;
use crate::finding::Rule;
use crate::syntax::Problem;

pub fn check_characters(input: Input, note: &mut dyn FnMut(Problem)) -> Result<(), Problem> {
    let text = &input.file[input.skipped..];
    if text.bytes().fold(true, |plain, byte| {
        plain & matches!(byte, b' '..=b'~' | b'\n' | b'\r' | b'\t')
    }) {
        return Ok(());
    }
    let mut noted_break = false;
    for (offset, character) in text.char_indices() {
        let problem = |rule, what: &str| {
            let code = u32::from(character);
            Problem::new(
                rule,
                input.character_at(offset + input.skipped),
                format!("U+{code:04X} {what}"),
            )
            .help(format!(
                "remove it, or write it as `\\u{code:04x}` in a double-quoted string"
            ))
        };
        match character {
            // PyYAML ends a comment at these, so a key can hide behind one.
            '\u{85}' | '\u{2028}' | '\u{2029}' if !noted_break => {
                let hiding = problem(
                    Rule::AmbiguousSyntax,
                    "ends a line for PyYAML, but not in a diff",
                );
                noted_break = true;
                note(hiding);
            }
            '\u{feff}' => {
                return Err(problem(
                    Rule::AmbiguousSyntax,
                    "is a BOM inside the text, which parsers read differently",
                ));
            }
            '\t' | '\n' | '\r' | '\u{85}' => {}
            ..' ' | '\u{7f}'..'\u{a0}' | '\u{fffe}' | '\u{ffff}' => {
                return Err(problem(
                    Rule::ParseError,
                    "is a control character, which YAML does not allow",
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The library compares each `%TAG` with all before it, and gives no event until it has read them.
pub fn check_directives(input: Input) -> Result<(), Problem> {
    const MOST: usize = 100;
    let starts_line = |&at: &usize| input.file[..at].ends_with(is_line_break);
    let tags = memchr::memchr_iter(b'%', input.file.as_bytes())
        .filter(|&at| input.file[at..].starts_with("%TAG"));
    tags.filter(|at| *at == input.skipped || starts_line(at))
        .nth(MOST)
        .map_or(Ok(()), |at| {
            let message = format!("the file has over {MOST} `%TAG` directives");
            Err(Problem::new(Rule::ParseLimit, input.character_at(at), message).help("remove them"))
        })
}

/// The library's error as a finding. Where PyYAML would have read on, it is an ambiguity.
pub fn explain(error: &Error, input: Input) -> Problem {
    let offset = error.problem_mark().map_or(0, |mark| input.offset(mark));
    let rest = input.file.get(offset..).unwrap_or_default();
    let ambiguous = |message: &str, help: &str| {
        Problem::new(Rule::AmbiguousSyntax, input.character_at(offset), message).help(help)
    };
    let line = input
        .file
        .get(..offset)
        .and_then(|before| before.rsplit(is_line_break).next())
        .unwrap_or_default();
    match error.problem() {
        "found a tab character where an indentation space is expected" if !line.is_empty() => {
            ambiguous(
                "parsers disagree on whether this tab is indentation or text",
                "use spaces, or state the block's indentation, as in `|2`",
            )
        }
        // PyYAML allows a key 1,024 characters, and the library as many bytes.
        _ if rest.starts_with(':') && line.len() > 1024 && !line.is_ascii() => ambiguous(
            "parsers disagree on whether this key is too long",
            "shorten it",
        ),
        _ if rest.starts_with('\t') => tab(input, offset),
        "found unexpected ':'" => ambiguous(
            "parsers disagree on whether this `:` ends a key",
            "put a space after it",
        ),
        "found invalid Unicode character escape code" => ambiguous(
            "this escape is a surrogate or beyond Unicode, which parsers read differently",
            "write the character itself, or use `\\U` with eight digits",
        ),
        "found unknown directive name" | "found incompatible YAML document" => ambiguous(
            "parsers treat this directive differently",
            "remove the line",
        ),
        problem => {
            let context = error
                .context()
                .map_or_else(String::new, |context| format!(" {context}"));
            // An unclosed quote or a key with no colon is noticed lines after it starts.
            let late = rest.trim().is_empty() || problem == "could not find expected ':'";
            let start = error.context_mark().filter(|_| late && !context.is_empty());
            let span = input.character_at(start.map_or(offset, |mark| input.offset(mark)));
            let found = Problem::new(
                Rule::ParseError,
                span,
                format!("invalid YAML: {problem}{context}"),
            );
            if rest.starts_with("```") {
                return found.help("remove the Markdown fence");
            }
            if input.file.contains(":\u{a0}") {
                return found.help(
                    "a `:` in this file is followed by a no-break space (U+00A0); use a plain one",
                );
            }
            if problem.starts_with("mapping values are not allowed") {
                return found.help("quote a value that holds `: `, or correct the indentation");
            }
            found
        }
    }
}

fn tab(input: Input, offset: usize) -> Problem {
    Problem::new(
        Rule::ParseError,
        input.character_at(offset),
        "PyYAML does not allow a tab here",
    )
    .help("use spaces; a tab may stand only in a quoted string, a block scalar or a comment")
}

/// Refuses a tab between tokens, unless it is in a comment.
fn check_gap(input: Input, start: usize, end: usize) -> Result<(), Problem> {
    let mut in_comment = false;
    for (offset, character) in input
        .file
        .get(start..end)
        .unwrap_or_default()
        .char_indices()
    {
        match character {
            '#' => in_comment = true,
            '\t' if !in_comment => return Err(tab(input, start + offset)),
            _ if is_line_break(character) => in_comment = false,
            _ => {}
        }
    }
    Ok(())
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Refuses what the library accepted and PyYAML would not. It costs a second scan, so it runs
/// only on text that holds one of the characters in question.
pub fn check_tokens(input: Input) -> Result<(), Problem> {
    let bytes = input.file.as_bytes();
    let question_in_brackets =
        memchr::memchr(b'?', bytes).is_some() && memchr::memchr2(b'[', b'{', bytes).is_some();
    let tight_comment =
        memchr::memchr_iter(b'#', bytes).any(|at| at > 0 && !bytes[at - 1].is_ascii_whitespace());
    if !question_in_brackets && !tight_comment && memchr::memchr(b'\t', bytes).is_none() {
        return Ok(());
    }
    let mut scanner = Scanner::new();
    scanner.set_input(input.bytes());
    scanner.set_encoding(Encoding::Utf8);
    let (mut checked_to, mut brackets) = (0, 0_usize);
    loop {
        let token = Scanner::scan(&mut scanner).map_err(|error| explain(&error, input))?;
        let (start, end) = (input.offset(token.start_mark), input.offset(token.end_mark));
        let raw = input.file.get(start..end).unwrap_or_default();
        let refuse = |at: usize, message: &str, help: &str| {
            Err(Problem::new(Rule::ParseError, input.character_at(start + at), message).help(help))
        };
        check_gap(input, checked_to, start)?;
        checked_to = checked_to.max(end);
        match token.data {
            TokenData::StreamEnd => return Ok(()),
            TokenData::FlowSequenceStart | TokenData::FlowMappingStart => brackets += 1,
            TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => {
                brackets = brackets.saturating_sub(1)
            }
            TokenData::Scalar {
                style: ScalarStyle::Plain,
                ..
            } => {
                if let Some(at) = raw.find('\t') {
                    return Err(tab(input, start + at));
                }
                if let Some(at) = raw.find('?').filter(|_| brackets > 0) {
                    return refuse(
                        at,
                        "PyYAML does not allow `?` in an unquoted value inside brackets",
                        "quote the value",
                    );
                }
            }
            TokenData::Scalar {
                style: ScalarStyle::Literal | ScalarStyle::Folded,
                ..
            } => {
                let header = raw.split(is_line_break).next().unwrap_or_default();
                check_gap(input, start, start + header.len())?;
                if let Some(at) = header.find('#').filter(|&at| !header[..at].ends_with(' ')) {
                    return refuse(at, "PyYAML needs a space before this comment", "add one");
                }
            }
            TokenData::VersionDirective { .. } | TokenData::TagDirective { .. } => {
                check_gap(input, start, end)?;
                if input.file[end..].starts_with('#') {
                    return refuse(
                        end - start,
                        "PyYAML needs a space before this comment",
                        "add one",
                    );
                }
            }
            _ => {}
        }
    }
}
