//! Splits a shell script into the commands that it runs. It is loose enough for `sh`, `cmd` and
//! PowerShell, and never fails.

#[derive(Debug, Default)]
pub struct Script {
    /// Each is a list of commands joined by `|`, and each command a list of words.
    pub pipelines: Vec<Vec<Vec<String>>>,
    /// What stands in `$(…)`, `<(…)`, `(…)` and backticks. Each also stays in its word, as `$(…)`.
    pub nested: Vec<String>,
}

#[derive(Default)]
struct Splitter {
    script: Script,
    pipeline: Vec<Vec<String>>,
    command: Vec<String>,
    word: String,
}

impl Splitter {
    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.command.push(std::mem::take(&mut self.word));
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

    fn nest(&mut self, inner: String) {
        if self.word.ends_with(['$', '<']) {
            self.word.pop();
        }
        self.word.extend(["$(", &inner, ")"]);
        self.script.nested.push(inner);
    }
}

pub fn split(text: &str) -> Script {
    let mut splitter = Splitter::default();
    let (mut characters, mut quote) = (text.chars().peekable(), None);
    while let Some(character) = characters.next() {
        match (character, quote) {
            (_, Some(open)) if character == open => quote = None,
            (_, Some('\'')) => splitter.word.push(character),
            ('\\', _) => splitter.word.push(
                characters
                    .next_if(|next| "\"'\\ $".contains(*next))
                    .unwrap_or('\\'),
            ),
            ('`', _) => splitter.nest(
                characters
                    .by_ref()
                    .take_while(|&next| next != '`')
                    .collect(),
            ),
            ('(', _) if quote.is_none() || splitter.word.ends_with('$') => {
                let mut depth = 1_usize;
                let is_inside = |next: &char| {
                    depth = depth + usize::from(*next == '(') - usize::from(*next == ')');
                    depth > 0
                };
                splitter.nest(characters.by_ref().take_while(is_inside).collect());
            }
            (_, Some(_)) => splitter.word.push(character),
            ('"' | '\'', None) => quote = Some(character),
            ('|', None) if characters.next_if_eq(&'|').is_none() => {
                characters.next_if_eq(&'&');
                splitter.end_command();
            }
            ('&', None) if splitter.word.ends_with('>') => splitter.word.push(character),
            // A pipeline goes on after a line break that follows its `|`.
            ('\n', None) if splitter.command.is_empty() && splitter.word.is_empty() => {}
            ('|' | '&' | ';' | '\n', None) => splitter.end_pipeline(),
            _ if character.is_whitespace() => splitter.end_word(),
            _ => splitter.word.push(character),
        }
    }
    splitter.end_pipeline();
    splitter.script
}

/// The words of one command line, as a client that uses no shell splits it. Operators are words.
pub fn words(line: &str) -> Vec<String> {
    let quoted = shlex::split(line).filter(|words| !words.is_empty());
    quoted.unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}
