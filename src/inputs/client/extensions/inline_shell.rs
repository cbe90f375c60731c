//! What a client runs or attaches for the text of a skill or a command, before the model reads it.

use std::sync::Arc;

use memchr::memmem;

use crate::inputs::client::Client;
use crate::inputs::client::reader::ConfigReader;
use crate::shell::read_only::only_looks;
use crate::syntax::{Node, Value};
use crate::text::source::Span;

const TRIGGER: &str = "the inline shell";

/// How a client marks a command.
struct Marks {
    open: &'static str,
    close: &'static str,
    /// Whether it counts only at the start of a line or after a space.
    follows_space: bool,
}

/// The client does not parse the Markdown, so these count in code blocks and comments too.
pub fn read_claude(reader: &mut ConfigReader) {
    read_attachments(reader);
    read(
        reader,
        &Marks {
            open: "!`",
            close: "`",
            follows_space: true,
        },
    );
    read(
        reader,
        &Marks {
            open: "```!",
            close: "```",
            follows_space: false,
        },
    );
}

pub fn read_opencode(reader: &mut ConfigReader, _: &Node) {
    read_attachments(reader);
    read(
        reader,
        &Marks {
            open: "!`",
            close: "`",
            follows_space: false,
        },
    );
}

pub fn read_attachments(reader: &mut ConfigReader) {
    let source = Arc::clone(reader.source);
    reader.read_attachments(&source.text, |span| span);
}

fn read(reader: &mut ConfigReader, marks: &Marks) {
    let source = Arc::clone(reader.source);
    let text = &source.text;
    let mut from = 0;
    while let Some(offset) = memmem::find(&text.as_bytes()[from..], marks.open.as_bytes()) {
        let before = text[..from + offset].chars().next_back();
        from += offset + marks.open.len();
        if marks.follows_space && before.is_some_and(|before| !is_space(before)) {
            continue;
        }
        let Some(length) = text[from..].find(marks.close) else {
            return;
        };
        let command = &text[from..from + length];
        let start = from + length - command.trim_start().len();
        run(
            reader,
            command,
            Span::new(start, start + command.trim().len()),
        );
        from += length;
    }
}

/// As JavaScript has it.
fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

/// `!{COMMAND}` in a prompt, where braces nest.
pub fn read_gemini(reader: &mut ConfigReader, prompt: &Node) {
    let text = prompt.as_str().unwrap_or_default();
    let written = reader
        .source
        .text
        .get(prompt.span.range())
        .unwrap_or_default();
    let text_start = written
        .find(text)
        .map(|offset| prompt.span.range().start + offset);
    let mut from = 0;
    while let Some(offset) = text[from..].find("!{") {
        let start = from + offset + 2;
        from = start + length_in_braces(&text[start..]);
        let span = text_start.map_or(prompt.span, |base| Span::new(base + start, base + from));
        run(reader, &text[start..from], span);
    }
}

fn length_in_braces(text: &str) -> usize {
    let mut depth = 1_usize;
    let end = text.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        depth == 0
    });
    end.unwrap_or(text.len())
}

fn run(reader: &mut ConfigReader, command: &str, span: Span) {
    /// Each is a grant, and a file of nothing else would hold a million.
    const MOST: usize = 1000;
    // opencode runs these whatever its rules deny. The others hold them to their rules.
    let is_held_to_rules = reader.client != Client::OpenCode;
    if command.trim().is_empty() || is_held_to_rules && only_looks(command) {
        return;
    }
    match reader.commands.len() {
        ..MOST => {}
        MOST => reader.unreadable(),
        _ => return,
    }
    let value = Value::Str(command.trim().replace("\r\n", "\n").into());
    reader.autorun(TRIGGER, &Node { value, span });
}
