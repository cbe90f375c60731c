//! Splits a shell script into the commands that it runs. It is loose enough for `sh`, `cmd` and
//! PowerShell, and never fails.

/// Words that may stand before a command.
pub const KEYWORDS: &[&str] = &[
    "if", "then", "elif", "else", "do", "while", "until", "!", "{",
];

/// Below this many levels of brackets, their ends are found by counting alone.
const DEEPEST: usize = 8;

#[derive(Debug, Default)]
pub struct Script {
    /// Each is a list of commands joined by `|`, and each command a list of words.
    pub pipelines: Vec<Vec<Vec<String>>>,
    /// What stands in `$(…)`, `<(…)`, `(…)` and backticks. Each also stays in its word, as `$(…)`.
    pub nested: Vec<String>,
    pub heredocs: Vec<Heredoc>,
}

#[derive(Debug)]
pub struct Heredoc {
    pub text: String,
    /// The index of the pipeline that reads it.
    pub pipeline: usize,
}

/// A `<<` whose text starts on the next line.
struct Announced {
    delimiter: String,
    expands: bool,
    pipeline: usize,
}

#[derive(Default)]
struct Splitter<'a> {
    rest: &'a str,
    /// How many brackets stand around the text.
    depth: usize,
    script: Script,
    pipeline: Vec<Vec<String>>,
    command: Vec<String>,
    word: String,
    is_word_quoted: bool,
    announced: Vec<Announced>,
    open_cases: usize,
    is_in_pattern: bool,
}

pub fn split(text: &str) -> Script {
    let mut splitter = Splitter::new(text, 0);
    splitter.read();
    splitter.script
}

/// Whether a variable may be called `text`.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_in_name)
}

pub fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

impl<'a> Splitter<'a> {
    fn new(rest: &'a str, depth: usize) -> Self {
        Self {
            rest,
            depth,
            ..Self::default()
        }
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn skip(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_until(&mut self, ends: &[char]) -> &'a str {
        let (taken, rest) = self
            .rest
            .split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Reads to the end of the text, or up to the bracket that closes it.
    fn read(&mut self) {
        loop {
            if self.rest.starts_with(')') {
                self.end_word();
                if self.depth > 0 && !self.is_in_pattern {
                    break;
                }
            }
            let Some(character) = self.next() else { break };
            self.unquoted(character);
        }
        self.end_pipeline();
    }

    fn unquoted(&mut self, character: char) {
        let starts_word = self.word.is_empty() && !self.is_word_quoted;
        match character {
            '\'' => {
                let text = self.take_until(&['\'']);
                self.word.push_str(text);
                self.is_word_quoted = self.skip("'");
            }
            '"' => {
                self.expanded_until(Some('"'));
                self.is_word_quoted = true;
            }
            '\\' => self.escape(),
            '`' => self.backticks(),
            '#' if starts_word => _ = self.take_until(&['\n']),
            '(' if self.is_in_pattern && starts_word => {}
            '(' if self.starts_array() => self.array(),
            '(' => self.brackets(),
            '|' if self.is_in_pattern => self.end_word(),
            ')' if self.is_in_pattern => {
                self.command.clear();
                self.is_in_pattern = false;
            }
            '<' if self.skip("<<") => self.word.push_str("<<<"),
            '<' if self.skip("<") => self.announce_heredoc(),
            '|' if !self.skip("|") => {
                self.skip("&");
                self.end_command();
            }
            '&' if self.word.ends_with('>') => self.word.push(character),
            ';' if self.skip(";&") || self.skip(";") || self.skip("&") => {
                self.end_pipeline();
                self.is_in_pattern = self.open_cases > 0;
            }
            '\n' => self.end_line(),
            '|' | '&' | ';' => self.end_pipeline(),
            _ if character.is_whitespace() => self.end_word(),
            _ => self.word.push(character),
        }
    }

    /// Reads text in which only substitutions and escapes count.
    fn expanded_until(&mut self, end: Option<char>) {
        while let Some(character) = self.next().filter(|&next| Some(next) != end) {
            match character {
                '\\' => self.escape(),
                '`' => self.backticks(),
                '(' if self.word.ends_with('$') => self.brackets(),
                _ => self.word.push(character),
            }
        }
    }

    /// Before most characters a backslash stays, since it may be part of a Windows path.
    fn escape(&mut self) {
        if self.skip("\n") || self.skip("\r\n") {
            return;
        }
        let escapes = self
            .rest
            .starts_with(['"', '\'', '\\', ' ', '$', '`', '(', ')']);
        let escaped = if escapes { self.next() } else { None };
        self.word.push(escaped.unwrap_or('\\'));
    }

    fn backticks(&mut self) {
        let inner = self.take_until(&['`']);
        self.skip("`");
        self.nest(inner);
    }

    fn brackets(&mut self) {
        let inner = self.take_bracketed();
        self.nest(inner);
    }

    fn nest(&mut self, inner: &str) {
        if self.word.ends_with(['$', '<']) {
            self.word.pop();
        }
        self.word.extend(["$(", inner, ")"]);
        self.script.nested.push(inner.to_owned());
    }

    fn take_bracketed(&mut self) -> &'a str {
        let length = if self.depth < DEEPEST {
            let mut inner = Self::new(self.rest, self.depth + 1);
            inner.read();
            self.rest.len() - inner.rest.len()
        } else {
            length_by_counting(self.rest)
        };
        let (inner, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.skip(")");
        inner
    }

    fn starts_array(&self) -> bool {
        let name = self.word.strip_suffix('=');
        name.is_some_and(|name| is_name(name.trim_end_matches('+')))
    }

    /// The items of `NAME=(…)` stay in its word. Only their substitutions run.
    fn array(&mut self) {
        let items = self.take_bracketed();
        self.word.extend(["(", items, ")"]);
        self.nest_substitutions(items);
    }

    fn nest_substitutions(&mut self, text: &'a str) {
        let mut inner = Self::new(text, self.depth);
        inner.expanded_until(None);
        self.script.nested.append(&mut inner.script.nested);
    }

    fn announce_heredoc(&mut self) {
        self.end_word();
        self.skip("-");
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let written = self.take_until(&[' ', '\t', '\r', '\n', ';', '|', '&', '<', '>', ')']);
        let delimiter = written.replace(['"', '\'', '\\'], "");
        self.announced.push(Announced {
            expands: delimiter == written,
            delimiter,
            pipeline: self.script.pipelines.len(),
        });
    }

    fn heredoc(&mut self, announced: &Announced) {
        let whole = self.rest;
        while !self.rest.is_empty() {
            let text = &whole[..whole.len() - self.rest.len()];
            let line = self.take_until(&['\n']);
            self.skip("\n");
            if line.trim() == announced.delimiter {
                if announced.expands {
                    self.nest_substitutions(text);
                }
                self.script.heredocs.push(Heredoc {
                    text: text.to_owned(),
                    pipeline: announced.pipeline,
                });
                return;
            }
        }
        // With no end, the `<<` may have meant something else, and must hide nothing.
        self.script.nested.push(whole.to_owned());
    }

    fn end_line(&mut self) {
        self.end_word();
        // A pipeline goes on after a line break that follows its `|`.
        if !self.command.is_empty() {
            self.end_pipeline();
        }
        for announced in std::mem::take(&mut self.announced) {
            self.heredoc(&announced);
        }
    }

    fn end_word(&mut self) {
        self.is_word_quoted = false;
        if self.word.is_empty() {
            return;
        }
        self.command.push(std::mem::take(&mut self.word));
        if self.command == ["esac"] {
            self.open_cases = self.open_cases.saturating_sub(1);
            self.is_in_pattern = false;
        } else if opens_case(&self.command) {
            self.end_pipeline();
            self.open_cases += 1;
            self.is_in_pattern = true;
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.command.is_empty() {
            self.pipeline.push(std::mem::take(&mut self.command));
        }
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.is_empty() {
            self.script
                .pipelines
                .push(std::mem::take(&mut self.pipeline));
        }
    }
}

fn opens_case(command: &[String]) -> bool {
    let [before @ .., case, _, last] = command else {
        return false;
    };
    case == "case" && last == "in" && before.last().is_none_or(|word| KEYWORDS.contains(&&**word))
}

/// How much of `text` stands before the `)` that has no partner.
fn length_by_counting(text: &str) -> usize {
    let mut depth = 1_usize;
    let end = text.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        depth == 0
    });
    end.unwrap_or(text.len())
}

/// The words of one command line, as a client that uses no shell splits it. Operators are words.
pub fn words(line: &str) -> Vec<String> {
    let quoted = shlex::split(line).filter(|words| !words.is_empty());
    quoted.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}
