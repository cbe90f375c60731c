//! Splits text into commands and words. It never fails: what it cannot make sense of stays text.

mod words;

use super::word::Word;

/// The longer of two that start alike comes first.
const OPERATORS: &[&str] = &[";;&", ";;", ";&", "&&", "||", "|&", "|", "&", ";"];
const REDIRECTIONS: &[&str] = &[
    "<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", "<", ">",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Shell,
    /// A step's script, which may hold `${{ }}`.
    Workflow,
    /// An action's input that is split into words and given to no shell.
    Arguments,
}

#[derive(Debug, Default)]
pub struct Script<'a> {
    pub commands: Vec<Command<'a>>,
    /// Whether some brackets nest too deeply to have been split.
    pub is_too_deep: bool,
}

#[derive(Debug, Default)]
pub struct Command<'a> {
    pub words: Vec<Word<'a>>,
    pub redirections: Vec<Redirection<'a>>,
    /// The operator after it: `;` at the end of a line too, and `)` after the patterns of a `case`.
    pub end: &'static str,
}

#[derive(Debug)]
pub struct Redirection<'a> {
    /// The number before the operator, if there is one.
    pub descriptor: String,
    pub operator: &'static str,
    /// A file, or the text of a heredoc.
    pub target: Word<'a>,
}

#[derive(Default)]
struct Splitter<'a> {
    rest: &'a str,
    syntax: Syntax,
    /// How many brackets stand around the text.
    depth: usize,
    script: Script<'a>,
    command: Command<'a>,
    /// The heredocs whose text starts on the next line: the command's index and the redirection's.
    announced: Vec<(usize, usize)>,
    /// Once one heredoc has had no end, no other is searched for, which keeps the cost linear.
    has_open_heredoc: bool,
    open_cases: usize,
    is_in_patterns: bool,
}

pub fn split(text: &str, syntax: Syntax) -> Script<'_> {
    let mut splitter = Splitter {
        rest: text.trim_start_matches('\u{feff}'),
        syntax,
        ..Splitter::default()
    };
    splitter.commands();
    splitter.script
}

impl Command<'_> {
    pub fn is_piped_on(&self) -> bool {
        matches!(self.end, "|" | "|&")
    }

    pub fn defines_function(&self) -> bool {
        self.words.iter().take(2).any(|word| {
            word.bare() == Some("function") || word.bare().is_none() && word.precedes_program()
        })
    }

    /// Equal for two commands that differ only in spaces, and in quotes which change nothing.
    pub fn spelling(&self) -> String {
        let mut words: Vec<String> = self.words.iter().map(Word::spelling).collect();
        for redirection in &self.redirections {
            let target = redirection.target.spelling();
            words.push([&redirection.descriptor, redirection.operator, &target].concat());
        }
        words.push(self.end.to_owned());
        words.join(" ")
    }
}

impl Redirection<'_> {
    pub fn is_heredoc(&self) -> bool {
        self.operator.starts_with("<<")
    }

    pub fn is_input(&self) -> bool {
        self.operator == "<" || self.is_heredoc()
    }
}

impl<'a> Splitter<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|character| !is_wanted(character));
        self.take(end.unwrap_or(self.rest.len()))
    }

    fn skip(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn skip_any(&mut self, starts: &[&'static str]) -> Option<&'static str> {
        starts.iter().copied().find(|start| self.skip(start))
    }

    fn skip_blanks(&mut self) {
        while !self
            .take_while(|it| it.is_whitespace() && it != '\n')
            .is_empty()
            || self.skip_any(&["\\\n", "\\\r\n"]).is_some()
        {}
    }

    /// What was read since the rest was `earlier`.
    fn since(&self, earlier: &'a str) -> &'a str {
        &earlier[..earlier.len() - self.rest.len()]
    }

    fn inner(&self, text: &'a str) -> Self {
        Self {
            rest: text,
            syntax: self.syntax,
            depth: self.depth + 1,
            has_open_heredoc: self.has_open_heredoc,
            ..Self::default()
        }
    }

    /// Reads to the end of the text, or up to the bracket that closes it.
    fn commands(&mut self) {
        loop {
            self.skip_blanks();
            let is_closed = self.rest.starts_with(')') && self.depth > 0 && !self.is_in_patterns;
            if self.rest.is_empty() || is_closed {
                return self.end_command(";");
            }
            if self.syntax == Syntax::Arguments {
                self.take_while(char::is_whitespace);
                self.add_word();
            } else {
                self.token();
            }
        }
    }

    fn token(&mut self) {
        if self.rest.starts_with('#') {
            self.take_while(|character| character != '\n');
        } else if self.skip("\n") {
            self.end_command(";");
            self.heredocs();
        } else if self.skip(")") {
            self.end_command(if self.is_in_patterns { ")" } else { ";" });
            self.is_in_patterns = false;
        } else if self.is_in_patterns && self.skip_any(&["(", "|"]).is_some() || self.redirection()
        {
        } else if let Some(operator) = self.skip_any(OPERATORS) {
            self.end_command(operator);
            self.is_in_patterns =
                self.open_cases > 0 && operator.len() > 1 && operator.contains(';');
        } else {
            self.add_word();
        }
    }

    fn redirection(&mut self) -> bool {
        let start = self.rest;
        let descriptor = self.take_while(|it| it.is_ascii_digit()).to_owned();
        let is_substitution = self.rest.starts_with("<(") || self.rest.starts_with(">(");
        let Some(operator) = self.skip_any(REDIRECTIONS).filter(|_| !is_substitution) else {
            self.rest = start;
            return false;
        };
        if matches!(operator, "<<" | "<<-") {
            let place = (self.script.commands.len(), self.command.redirections.len());
            self.announced.push(place);
        }
        self.skip_blanks();
        let target = self.word();
        self.command.redirections.push(Redirection {
            descriptor,
            operator,
            target,
        });
        true
    }

    fn heredocs(&mut self) {
        for (command, redirection) in std::mem::take(&mut self.announced) {
            let delimiter = &self.script.commands[command].redirections[redirection].target;
            let (delimiter, expands) = (delimiter.text(), delimiter.bare().is_some());
            // With no end, the `<<` may have meant something else, and must hide nothing.
            let Some(text) = self.take_lines_before(delimiter.trim_start_matches('\\')) else {
                self.has_open_heredoc = true;
                return;
            };
            let mut body = Word::default();
            if expands {
                let mut inner = self.inner(text);
                inner.quoted_text(None, &mut body);
                self.script.is_too_deep |= inner.script.is_too_deep;
            } else {
                body.push(text, true);
            }
            self.script.commands[command].redirections[redirection].target = body;
        }
    }

    fn take_lines_before(&mut self, delimiter: &str) -> Option<&'a str> {
        let mut length = 0;
        for line in self.rest.split_inclusive('\n') {
            if self.has_open_heredoc {
                break;
            }
            if line.trim() == delimiter {
                return Some(&self.take(length + line.len())[..length]);
            }
            length += line.len();
        }
        None
    }

    fn add_word(&mut self) {
        let word = self.word();
        if word.parts.is_empty() {
            return;
        }
        self.command.words.push(word);
        let is = |word: &Word, text| word.bare() == Some(text);
        match &self.command.words[..] {
            [only] if is(only, "esac") => {
                self.open_cases = self.open_cases.saturating_sub(1);
                self.is_in_patterns = false;
            }
            [before @ .., case, _, last]
                if is(case, "case")
                    && is(last, "in")
                    && before.last().is_none_or(Word::precedes_program) =>
            {
                self.end_command(";");
                self.open_cases += 1;
                self.is_in_patterns = true;
            }
            _ => {}
        }
    }

    fn end_command(&mut self, end: &'static str) {
        if !self.command.words.is_empty() || !self.command.redirections.is_empty() {
            self.command.end = end;
            self.script.commands.push(std::mem::take(&mut self.command));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelling(line: &str) -> Vec<String> {
        let commands = split(line, Syntax::Shell).commands;
        commands.iter().map(Command::spelling).collect()
    }

    #[test]
    fn only_quotes_that_change_nothing_are_dropped() {
        for [one, other] in [
            ["a 'b'  \"c\"", "a b c"],
            ["a 'b c' && d; e", "'a' b' 'c && \"d\" ; e"],
            ["\"$A_PROJECT_DIR\"/x", "${A_PROJECT_DIR}/x"],
            ["a --b='c d' $E", "a '--b=c d' $E"],
        ] {
            assert_eq!(spelling(one), spelling(other));
        }
        for [one, other] in [
            ["a 'b c'", "a b c"],
            ["a ';' b", "a ; b"],
            ["a \\; b", "a ; b"],
            ["a && b", "a || b"],
            ["a '*'", "a *"],
            ["a '~/b'", "a ~/b"],
            ["a ''", "a"],
            ["a \"$B\"", "a $B"],
            ["a $B'c'", "a $Bc"],
            ["'$A_PROJECT_DIR'/x", "$A_PROJECT_DIR/x"],
            ["\"$A_PROJECT_DIR\"x", "$A_PROJECT_DIRx"],
            ["'A=b' c", "A=b c"],
            ["'if' a", "if a"],
            ["a '2'>b", "a 2>b"],
            ["a '#' b", "a # b"],
            ["a '$(b)'", "a \"$(b)\""],
            ["a b", "a 'b"],
            ["a <<E\nb\nE", "a <<E\nc\nE"],
        ] {
            assert_ne!(spelling(one), spelling(other));
        }
    }
}
