//! Finds the commands of a `run:` script that set an agent to work.

use std::collections::{BTreeSet, HashMap};

use super::arguments::is_flag;
use super::command_line::CommandLine;
use super::formula::{compact_expressions, with_fallbacks};
use super::position::{Position, is_installed};
use super::programs::{CURSOR_KEY, PROGRAMS, Program, is_among};
use super::variables::Variables;
use crate::launch::programs::{SHELLS, program_name};
use crate::launch::runners::{READERS, without_redirections};
use crate::syntax::shell::{self, KEYWORDS};
use crate::text::work::{Bounded, TooComplex, Work};

/// How many shells may stand inside each other.
pub const DEEPEST: usize = 8;
const STEPS_PER_WORD: usize = 100;

/// Like [`READERS`], these take a name as data.
const HANDLERS: &str = "apt apt-get brew cargo chmod gh ln mkdir pip rm tar touch type";
const DECLARERS: &str = "declare export local readonly";

/// What the shell would act on inside `${{ }}`, though GitHub replaces it first.
const SHELL_SIGNS: &str = "'\"`|&;()<>#";
/// From an ASCII sign to its full-width form, which the shell leaves alone.
const TO_FULL_WIDTH: u32 = 0xfee0;

struct Scanner<'a> {
    environment: &'a Variables,
    work: &'a Work,
    /// Every value so far, since it is not known which branch runs.
    assigned: HashMap<String, Vec<String>>,
    exported: BTreeSet<String>,
    /// Where each command starts. A script that is handed to the firewall is behind it too.
    start: Position,
    found: Vec<CommandLine>,
}

pub fn agents_in(script: &str, environment: &Variables, work: &Work) -> Bounded<Vec<CommandLine>> {
    let mut scanner = Scanner {
        environment,
        work,
        assigned: HashMap::new(),
        exported: BTreeSet::new(),
        start: Position::Command,
        found: Vec::new(),
    };
    scanner.script(&shield_expressions(script), 0)?;
    Ok(scanner.found)
}

impl Scanner<'_> {
    fn script(&mut self, text: &str, depth: usize) -> Bounded<()> {
        self.work.spend(4 * text.len())?;
        if depth > DEEPEST {
            return Err(TooComplex);
        }
        let script = shell::split(text);
        let with_heredoc: BTreeSet<usize> = script.heredocs.iter().map(|it| it.pipeline).collect();
        for (index, pipeline) in script.pipelines.iter().enumerate() {
            // The arms of a pattern such as `(claude|gemini)` look like a pipeline of lone words.
            let mut is_fed = with_heredoc.contains(&index);
            for command in pipeline {
                let is_redirected = command.iter().any(|word| word.starts_with('<'));
                self.command(
                    &without_redirections(command),
                    is_fed || is_redirected,
                    depth,
                )?;
                is_fed |= command.len() > 1;
            }
        }
        let heredocs = script.heredocs.iter().filter(|heredoc| {
            let commands = script.pipelines.get(heredoc.pipeline).into_iter().flatten();
            commands.flatten().take(32).any(|word| is_shell(word))
        });
        for inner in script.nested.iter().chain(heredocs.map(|it| &it.text)) {
            self.script(inner, depth + 1)?;
        }
        Ok(())
    }

    fn command(&mut self, written: &[&str], is_fed: bool, depth: usize) -> Bounded<()> {
        self.work.spend(STEPS_PER_WORD * written.len())?;
        let written = match written {
            ["function", _, body @ ..] => body,
            _ => written,
        };
        let keywords = written.iter().take_while(|word| KEYWORDS.contains(word));
        let written = &written[keywords.count()..];
        let Some(first) = written.first() else {
            return Ok(());
        };
        if is_among(first, DECLARERS) || written.iter().all(|word| assignment(word).is_some()) {
            return self.assign(written);
        }
        let mut words = Vec::new();
        for (index, word) in written.iter().enumerate() {
            words.extend(self.expand(word, index == 0)?);
        }
        let prefix = words.iter().take_while(|word| assignment(word).is_some());
        let name = words.get(prefix.count()).map(|word| program_name(word));
        let name = name.unwrap_or_default();
        let is_gh_copilot = name == "gh" && words.get(1).is_some_and(|word| word == "copilot");
        if READERS.contains(&name.as_str()) || is_among(&name, HANDLERS) && !is_gh_copilot {
            return Ok(());
        }
        if let Some(line) = self.agent_among(&words, is_fed)? {
            self.found.push(line);
        } else if name == "eval" {
            self.script(&words[1..].join(" "), depth + 1)?;
        } else if let Some(script) = script_among(&words) {
            let outer = self.start;
            if words.iter().any(|word| word == "awf") {
                self.start = Position::Firewalled;
            }
            self.script(script, depth + 1)?;
            self.start = outer;
        }
        Ok(())
    }

    fn assign(&mut self, words: &[&str]) -> Bounded<()> {
        for word in words {
            let assigned = assignment(word);
            if words[0] == "export" {
                self.exported
                    .insert(assigned.map_or(*word, |(name, _)| name).to_owned());
            }
            if let Some((name, value)) = assigned {
                let mut references = value
                    .match_indices('$')
                    .filter_map(|(start, _)| reference(&value[start..]));
                let holds_earlier = references.any(|(other, _)| other == name);
                let value = self.substitute(value)?;
                let values = self.assigned.entry(name.to_owned()).or_default();
                if holds_earlier {
                    values.clear();
                }
                values.push(value);
            }
        }
        Ok(())
    }

    fn agent_among(&self, words: &[String], is_fed: bool) -> Bounded<Option<CommandLine>> {
        let mut position = self.start;
        let mut previous = "";
        for (index, word) in words.iter().enumerate() {
            let is_cursor = word == "agent" && self.environment.env(CURSOR_KEY).is_some();
            let plain = with_fallbacks(&unshield(word));
            let name = if is_cursor { "cursor-agent" } else { &plain };
            if let Some(program) = program_in(name)
                && !position.is_value(previous, word)
            {
                self.work.spend(STEPS_PER_WORD * words.len())?;
                let arguments: Vec<String> =
                    words[index + 1..].iter().map(|it| unshield(it)).collect();
                let mut line = CommandLine::new(program, &arguments);
                let is_agent = match position {
                    Position::Command => line.starts_agent(is_fed),
                    Position::Firewalled => line.gives_task(),
                    Position::Launched | Position::TargetOrLaunched => {
                        is_installed(word) && (line.gives_task() || line.is_unmistakable())
                    }
                    _ => is_installed(word) && line.is_unmistakable(),
                };
                if is_agent {
                    line.variables = self.variables_after(&words[..index])?;
                    return Ok(Some(line));
                }
            }
            position = position.after(previous, word);
            previous = word;
        }
        Ok(None)
    }

    fn variables_after(&self, prefix: &[String]) -> Bounded<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for name in &self.exported {
            let value = self.value_of(name)?;
            variables.extend(value.map(|value| (name.clone(), unshield(&value))));
        }
        let own = prefix.iter().filter_map(|word| assignment(word));
        variables.extend(own.map(|(name, value)| (name.to_owned(), unshield(value))));
        Ok(variables)
    }

    /// Quotes are gone by now, so a variable is taken for several words if it holds a command, an
    /// array or flags.
    fn expand(&self, word: &str, is_first: bool) -> Bounded<Vec<String>> {
        let text = self.substitute(word)?;
        let name = reference(word)
            .filter(|(_, rest)| rest.is_empty())
            .map(|(name, _)| name);
        let is_split =
            name.is_some() && (is_first || word.contains('[') || is_flag(text.trim_start()));
        if !is_split || text == word {
            return Ok(vec![text]);
        }
        self.work.spend(STEPS_PER_WORD * text.len() / 4)?;
        let pipelines = shell::split(&text).pipelines;
        Ok(pipelines.into_iter().flatten().flatten().collect())
    }

    fn substitute(&self, word: &str) -> Bounded<String> {
        let mut text = String::new();
        let mut rest = word;
        while let Some(start) = rest.find('$') {
            text.push_str(&rest[..start]);
            rest = &rest[start..];
            if let Some((name, after)) = reference(rest)
                && let Some(value) = self.value_of(name)?
            {
                text.push_str(&value);
                rest = after;
            } else {
                text.push('$');
                rest = &rest[1..];
            }
        }
        Ok(text + rest)
    }

    /// What a command's output gives is not known, so its variable stands for itself.
    fn value_of(&self, name: &str) -> Bounded<Option<String>> {
        let assigned = self.assigned.get(name).into_iter().flatten();
        let assigned = assigned.map(|value| match value.strip_prefix('(') {
            Some(items) => items.strip_suffix(')').unwrap_or(items).to_owned(),
            None if value.starts_with("$(") => format!("${name}"),
            None => value.clone(),
        });
        let inherited = self.environment.env(name).map(shield_expressions);
        let values: Vec<String> = inherited.into_iter().chain(assigned).collect();
        let bytes: usize = values
            .iter()
            .map(|value| STEPS_PER_WORD + value.len())
            .sum();
        self.work.spend(STEPS_PER_WORD + bytes)?;
        Ok((!values.is_empty()).then(|| values.join(" ")))
    }
}

/// The variable that `text` starts with, as in `$A`, `${A}` or `${A[@]}`, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('$')?;
    let braced = text.strip_prefix('{');
    let inner = braced.unwrap_or(text);
    let length = inner.find(|next| !shell::is_in_name(next));
    let (name, rest) = inner.split_at(length.unwrap_or(inner.len()));
    let mut ends = ["}", "[@]}", "[*]}", ":-}"].into_iter();
    let rest = match braced {
        Some(_) => ends.find_map(|end| rest.strip_prefix(end))?,
        None => rest,
    };
    shell::is_name(name).then_some((name, rest))
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let name = name.trim_end_matches('+');
    shell::is_name(name).then_some((name, value))
}

/// A path, a package with its version, `$(which claude)`, or a variable such as `$CLAUDE_BIN`.
fn program_in(word: &str) -> Option<&'static Program> {
    if assignment(word).is_some() || word.contains([' ', '\n']) && !word.starts_with("$(") {
        return None;
    }
    let word = word.trim_end_matches([')', '}']).rsplit(' ').next()?;
    let unversioned = word.rsplit_once('@').map(|(name, _)| name);
    let word = unversioned.filter(|name| !name.is_empty()).unwrap_or(word);
    let name = if word.starts_with('@') {
        word.to_owned()
    } else {
        program_name(word)
    };
    let variable = name.strip_prefix('$').map(|name| {
        let name = name.trim_start_matches('{');
        let mut endings = ["_bin", "_cli", "_cmd", "_path"].into_iter();
        endings
            .find_map(|end| name.strip_suffix(end))
            .unwrap_or(name)
    });
    let name = variable.unwrap_or(name.trim_end_matches(".js"));
    PROGRAMS.iter().find(|program| program.answers_to(name))
}

fn is_shell(word: &str) -> bool {
    SHELLS.contains(&program_name(word).as_str())
}

/// The script after `-c`, wherever in the command the shell stands.
pub fn script_among(words: &[String]) -> Option<&str> {
    let mut rest = words.iter();
    rest.find(|word| is_shell(word) || is_among(word, "su runuser script npx"))?;
    rest.find(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'))?;
    rest.find(|word| !is_flag(word)).map(String::as_str)
}

/// Makes each `${{ }}` part of one word.
pub fn shield_expressions(script: &str) -> String {
    let script = compact_expressions(script);
    let mut parts = script.split("${{");
    let mut shielded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (expression, rest) = part.split_at(part.find("}}").unwrap_or(0));
        shielded.push_str("${{");
        for character in expression.chars() {
            let wide = char::from_u32(u32::from(character) + TO_FULL_WIDTH);
            shielded.push(
                wide.filter(|_| SHELL_SIGNS.contains(character))
                    .unwrap_or(character),
            );
        }
        shielded.push_str(rest);
    }
    shielded
}

fn unshield(word: &str) -> String {
    let characters = word.chars().map(|character| {
        let narrow = u32::from(character)
            .checked_sub(TO_FULL_WIDTH)
            .and_then(char::from_u32);
        narrow
            .filter(|&sign| SHELL_SIGNS.contains(sign))
            .unwrap_or(character)
    });
    characters.collect()
}
