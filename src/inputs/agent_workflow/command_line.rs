//! One command that runs an agent's program: whether it sets the agent to work, and with what.

use super::arguments::{Options, Scale, is_flag};
use super::job::Site;
use super::programs::{Flag, Program, is_among};
use super::{AgentStep, agentic, credentials, setup};
use crate::inputs::client::Client;
use crate::text::source::{Place, Span};

/// Each flag is a search through the script. Any more are placed at the program.
const MOST_PLACED: usize = 64;
const LONGEST_SEARCH: usize = 16 << 10;

pub struct CommandLine {
    pub program: &'static Program,
    /// Those that the script exports, or sets for this command.
    pub variables: Vec<(String, String)>,
    flags: Vec<Given>,
    operands: Vec<String>,
}

struct Given {
    name: String,
    meaning: Option<Flag>,
    values: Vec<String>,
}

impl CommandLine {
    pub fn new(program: &'static Program, words: &[String]) -> Self {
        let (mut flags, mut operands) = (Vec::new(), Vec::new());
        let words: Vec<String> = words
            .iter()
            .flat_map(|word| unbundled(program, word))
            .collect();
        let mut rest = words.iter().peekable();
        while let Some(word) = rest.next() {
            if word == "--" {
                operands.extend(rest.by_ref().cloned());
            } else if word == "-" || !is_flag(word) {
                operands.push(word.clone());
            } else {
                let mut given = Given::new(program, word);
                while given.has_room()
                    && let Some(value) = rest.next_if(|next| !is_flag(next) && *next != "--")
                {
                    given.values.push(value.clone());
                }
                flags.push(given);
            }
        }
        Self {
            program,
            variables: Vec::new(),
            flags,
            operands,
        }
    }

    fn starts_with(&self, subcommands: &str) -> bool {
        let first = self.operands.first();
        first.is_some_and(|first| is_among(first, subcommands))
    }

    fn has_prompt_flag(&self) -> bool {
        let mut meanings = self.flags.iter().map(|flag| flag.meaning);
        meanings.any(|meaning| matches!(meaning, Some(Flag::Batch | Flag::Prompt)))
    }

    fn asks_for_help(&self) -> bool {
        let mut flags = self.flags.iter();
        flags.any(|flag| is_among(&flag.name, "--help -h --version -v -V"))
    }

    /// Whether its words leave no doubt, whatever stands before them.
    pub fn gives_task(&self) -> bool {
        !self.starts_with(self.program.chores)
            && (self.has_prompt_flag()
                || self.starts_with(self.program.tasks) && !self.asks_for_help())
    }

    /// For a command that is known to run the program. `is_fed` if it has something to read.
    pub fn starts_agent(&self, is_fed: bool) -> bool {
        if self.gives_task() || self.starts_with(self.program.chores) || self.asks_for_help() {
            return self.gives_task();
        }
        // A single word is more likely a subcommand that is not listed.
        let has_prompt = self
            .operands
            .first()
            .is_some_and(|first| first.contains([' ', '\n', '$']));
        let has_own_flag = self.flags.iter().any(Given::is_about_power);
        has_own_flag && (is_fed || !self.operands.is_empty())
            || !self.program.needs_task && (has_prompt || is_fed && self.operands.is_empty())
    }

    pub fn read_into(&self, agent: &mut AgentStep, site: &Site) {
        let script = &site.place;
        let first = self.flags.first().map_or("", |flag| &flag.name);
        let start = line_with(script, &[self.program.name, first]);
        let start = start.or_else(|| line_with(script, &[self.program.name]));
        let span = start.unwrap_or(script.span);
        let start = span.start as usize;
        let end = script
            .source
            .text
            .floor_char_boundary(start + LONGEST_SEARCH);
        let rest = script
            .source
            .at(Span::new(start, end.min(script.span.end as usize)));
        agent.place.span = span;
        agent.admit_anyone();
        for (name, value) in &self.variables {
            credentials::read_variable(agent, name, value, script.span);
        }
        let mut options = Options::new(agent);
        match self.program.client {
            Client::Codex => options.set_mode(&Scale::SANDBOX, "read-only", span),
            Client::OpenCode => options.approve_all(),
            _ => {}
        }
        for (index, flag) in self.flags.iter().enumerate() {
            let written = [
                flag.name.as_str(),
                flag.values.first().map_or("", String::as_str),
            ];
            let line = (index < MOST_PLACED).then(|| line_with(&rest, &written));
            flag.read_into(&mut options, line.flatten().unwrap_or(span));
        }
        for hidden in self.possible_flags() {
            options.other("arguments", hidden, span);
        }
        setup::read_into(&mut options, site);
        if agentic::is_compiled(site) {
            agentic::read_into(&mut options, site);
        }
        options.finish();
    }

    /// The operands besides the prompt whose value only the run knows.
    fn possible_flags(&self) -> impl Iterator<Item = &String> {
        let mut meanings = self.flags.iter().map(|flag| flag.meaning);
        let has_prompt = meanings.any(|meaning| matches!(meaning, Some(Flag::Prompt)));
        let known = usize::from(self.starts_with(self.program.tasks)) + usize::from(!has_prompt);
        let operands = self.operands.iter().enumerate();
        operands.filter_map(move |(index, word)| {
            let is_unknown = word.starts_with('$') && !credentials::has_harmless_name(word);
            let chooses_flag = word.starts_with("${{") && word.contains("'-");
            (is_unknown && index >= known || chooses_flag).then_some(word)
        })
    }
}

impl Given {
    fn new(program: &Program, word: &str) -> Self {
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (word, None),
        };
        Self {
            name: name.to_owned(),
            meaning: program.flag(name),
            values: attached.into_iter().collect(),
        }
    }

    fn has_room(&self) -> bool {
        match self.meaning {
            Some(Flag::List(_)) => true,
            None
            | Some(
                Flag::Prompt | Flag::HarmlessValue | Flag::Decides | Flag::Value(_) | Flag::Mode(_),
            ) => self.values.is_empty(),
            Some(_) => false,
        }
    }

    fn is_about_power(&self) -> bool {
        matches!(
            self.meaning,
            Some(Flag::Switch | Flag::ApprovesAll | Flag::List(_) | Flag::Mode(_) | Flag::Sets(..))
        )
    }

    fn read_into(&self, options: &mut Options, span: Span) {
        let values: Vec<&str> = self.values.iter().map(String::as_str).collect();
        let value = values.join(" ");
        match self.meaning {
            Some(Flag::Batch | Flag::Prompt | Flag::HarmlessSwitch | Flag::HarmlessValue) => {}
            Some(Flag::Value("--config")) if sets_model(&value) => {}
            Some(Flag::Limit) if value.is_empty() => options.limit("--sandbox", "", span),
            Some(Flag::Limit | Flag::Decides) => options.decide(&self.name, &value, span),
            Some(Flag::ApprovesAll) => options.approve_all(),
            Some(Flag::Mode(scale)) => options.set_mode(scale, &value, span),
            Some(Flag::Sets(scale, mode)) => options.set_mode(scale, mode, span),
            Some(Flag::List(name) | Flag::Value(name)) => options.read_flag(name, &values, span),
            Some(Flag::Switch) | None => options.read_flag(&self.name, &values, span),
        }
    }
}

/// `-yp` is `-y -p`, if the program has both.
fn unbundled(program: &Program, word: &str) -> Vec<String> {
    const MOST: usize = 8;
    let letters = word.strip_prefix('-').filter(|rest| rest.len() <= MOST);
    let letters = letters.unwrap_or_default().chars();
    let flags: Vec<String> = letters.map(|letter| format!("-{letter}")).collect();
    if flags.len() > 1 && flags.iter().all(|flag| program.flag(flag).is_some()) {
        flags
    } else {
        vec![word.to_owned()]
    }
}

/// The first line of `script` that has all of `words`, and is no comment.
fn line_with(script: &Place, words: &[&str]) -> Option<Span> {
    let text = script.source.text.get(script.span.range())?;
    let mut start = script.span.start as usize;
    for line in text.split_inclusive('\n') {
        let (indent, code) = (line.len() - line.trim_start().len(), line.trim());
        if !code.starts_with('#') && words.iter().all(|word| code.contains(word)) {
            return Some(Span::new(start + indent, start + indent + code.len()));
        }
        start += line.len();
    }
    None
}

fn sets_model(setting: &str) -> bool {
    let key = setting.split('=').next().unwrap_or_default().trim();
    is_among(
        key,
        "model model_reasoning_effort model_reasoning_summary model_verbosity",
    )
}
