//! Reads one word, with its quotes and expansions.

use super::{Splitter, Syntax, split};
use crate::expression;
use crate::shell::word::{Part, Word, assignment, is_in_name};

/// Brackets inside more than this many others are kept as text.
const DEEPEST: usize = 24;

impl<'a> Splitter<'a> {
    pub(super) fn word(&mut self) -> Word<'a> {
        let mut word = Word::default();
        let has_operators = self.syntax != Syntax::Arguments;
        while let Some(next) = self.rest.chars().next() {
            let is_substitution = "<>".contains(next) && self.rest[1..].starts_with('(');
            if has_operators && (next == '(' || is_substitution) {
                self.brackets(&mut word);
            } else if next.is_whitespace() || has_operators && "|&;)<>".contains(next) {
                break;
            } else {
                self.unquoted(next, &mut word);
            }
        }
        word
    }

    /// A quote that is never closed stays a character, so that it hides nothing.
    fn unquoted(&mut self, next: char, word: &mut Word<'a>) {
        let is_plain = |it: char| is_in_name(it) || matches!(it, '-' | '.' | '/');
        match next {
            '\'' if self.rest[1..].contains('\'') => self.single_quotes(word),
            '"' if self.rest[1..].contains('"') => {
                self.take(1);
                self.quoted_text(Some("\""), word);
            }
            '\\' => self.escape(false, word),
            '$' | '`' => self.expansion(false, word),
            _ if is_plain(next) => word.push(self.take_while(is_plain), false),
            _ => word.push(self.take(next.len_utf8()), false),
        }
    }

    fn single_quotes(&mut self, word: &mut Word<'a>) {
        let has_escapes = matches!(word.parts.last(), Some(Part::Bare(it)) if it.ends_with('$'));
        self.take(1);
        loop {
            word.push(self.take_while(|it| !"'$\\".contains(it)), true);
            if self.rest.is_empty() || self.skip("'") {
                return;
            }
            if !self.expression(word) {
                let is_escape =
                    has_escapes && ["\\'", "\\\\"].iter().any(|it| self.rest.starts_with(it));
                word.push(self.take(1 + usize::from(is_escape)), true);
            }
        }
    }

    /// Reads text in which only expansions and escapes count.
    pub(super) fn quoted_text(&mut self, end: Option<&str>, word: &mut Word<'a>) {
        loop {
            word.push(self.take_while(|it| !"\"$`\\".contains(it)), true);
            match self.rest.chars().next() {
                None => return,
                Some(_) if end.is_some_and(|end| self.skip(end)) => return,
                Some('\\') => self.escape(true, word),
                Some('"') => word.push(self.take(1), true),
                Some(_) => self.expansion(true, word),
            }
        }
    }

    /// Before what may start a file's name a backslash stays, since Windows paths have it.
    fn escape(&mut self, is_quoted: bool, word: &mut Word<'a>) {
        if self.skip_any(&["\\\n", "\\\r\n"]).is_some() {
            return;
        }
        let escapable = if is_quoted {
            "\"\\$`"
        } else {
            "\"'\\$`()|&;<># \t"
        };
        let escapes = self.rest[1..].starts_with(|next| escapable.contains(next));
        let text = self.take(1 + usize::from(escapes));
        word.push(&text[usize::from(escapes)..], is_quoted || escapes);
    }

    fn expression(&mut self, word: &mut Word<'a>) -> bool {
        let is_one = self.syntax != Syntax::Shell && self.rest.starts_with("${{");
        if is_one {
            let length = expression::length_of_first(self.rest);
            word.parts.push(Part::Expression(self.take(length)));
        }
        is_one
    }

    /// Reads what starts with `$` or a backtick.
    fn expansion(&mut self, is_quoted: bool, word: &mut Word<'a>) {
        let start = self.rest;
        if self.expression(word) {
        } else if self.syntax == Syntax::Arguments {
            word.push(self.take(1), is_quoted);
        } else if self.rest.starts_with("$(") {
            self.brackets(word);
        } else if self.skip("`") {
            let text = self.take_while(|character| character != '`');
            self.skip("`");
            let script = split(text, self.syntax);
            self.script.is_too_deep |= script.is_too_deep;
            word.parts
                .push(Part::Output(self.since(start), script.commands));
        } else {
            self.variable(is_quoted, word);
        }
    }

    fn variable(&mut self, is_quoted: bool, word: &mut Word<'a>) {
        let start = self.rest;
        self.take(1);
        let is_braced = self.depth < DEEPEST && self.skip("{");
        let mut name = self.take_while(is_in_name);
        if name.is_empty() {
            name = self
                .skip_any(&["@", "*", "#", "?", "!"])
                .unwrap_or_default();
        }
        if name.is_empty() && !is_braced {
            return word.push("$", is_quoted);
        }
        let mut default = None;
        if is_braced {
            self.skip_any(&["[@]", "[*]", ":-", ":=", ":+", "-", "=", "+"]);
            default = Some(self.up_to_brace()).filter(|rest| !rest.parts.is_empty());
        }
        word.parts.push(Part::Variable {
            written: self.since(start),
            name,
            default,
            is_quoted,
        });
    }

    fn up_to_brace(&mut self) -> Word<'a> {
        let mut word = Word::default();
        self.depth += 1;
        while !self.skip("}")
            && let Some(next) = self.rest.chars().next().filter(|&next| next != '\n')
        {
            match next {
                '\'' => word.push(self.take(1), false),
                _ => self.unquoted(next, &mut word),
            }
        }
        self.depth -= 1;
        word
    }

    /// Reads `(…)`, perhaps after `$`, `<` or `>`.
    fn brackets(&mut self, word: &mut Word<'a>) {
        let start = self.rest;
        let opening = self.skip_any(&["$(", "<(", ">(", "("]).unwrap_or_default();
        if self.depth >= DEEPEST {
            self.script.is_too_deep = true;
            return word.push(opening, false);
        }
        let mut inner = self.inner(self.rest);
        inner.commands();
        (self.rest, self.has_open_heredoc) = (inner.rest, inner.has_open_heredoc);
        self.script.is_too_deep |= inner.script.is_too_deep;
        self.skip(")");
        let (written, commands) = (self.since(start), inner.script.commands);
        let assigned = word.bare().and_then(assignment);
        word.parts.push(if opening != "(" {
            Part::Output(written, commands)
        } else if assigned.is_some_and(|(_, value)| value.is_empty()) {
            let items = commands.into_iter().flat_map(|command| command.words);
            Part::Items(written, items.collect())
        } else {
            Part::Group(written, commands)
        });
    }
}
