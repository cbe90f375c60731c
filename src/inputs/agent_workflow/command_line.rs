//! One command that runs an agent's program: whether it sets the agent to work, and with what.

use super::arguments::{Options, Scale, json};
use super::job::Site;
use super::programs::{AGENTS_FLAGS, CURSOR_KEY, Flag, Program};
use super::variables::Variables;
use super::{AgentStep, agentic};
use crate::inputs::client::Client;
use crate::inputs::variables::is_tuning;
use crate::shell::programs::Kind;
use crate::shell::{self, Invocation, Part, Syntax, Walk, is_flag, names_in};
use crate::syntax::Node;
use crate::text::source::{Place, Span, Text};
use crate::text::words::is_among;

/// Each flag is a search through the script. Any more are placed at the program.
const MOST_PLACED: usize = 64;
const LONGEST_SEARCH: usize = 16 << 10;

pub struct CommandLine {
    pub program: &'static Program,
    /// The index of the outermost command of the script that leads to it.
    pub statement: usize,
    flags: Vec<Given>,
    operands: Vec<String>,
    /// Whether it has something to read, which may be its whole prompt.
    is_fed: bool,
}

struct Given {
    name: String,
    meaning: Option<Flag>,
    values: Vec<String>,
}

/// Reads the flags that an action hands to its program. The prompt is another input.
pub fn read_arguments(options: &mut Options, arguments: &Text) {
    let Some(program) = Program::of(options.agent.client) else {
        return;
    };
    let mut words = words_of(arguments, program.client);
    // An action may put the words in another order, so this need not end the flags.
    words.retain(|word| word != "--");
    let line = CommandLine::new(program, &words);
    for flag in &line.flags {
        flag.read_into(options, arguments.span);
    }
    for hidden in line.operands.iter().filter(|word| word.starts_with('$')) {
        options.other("arguments", hidden, arguments.span);
    }
}

/// The agents that a script outside a workflow starts, each with only what its flags grant.
pub fn agents_in(walk: &Walk, script: &Place) -> Vec<AgentStep> {
    let lines = CommandLine::all_among(&walk.invocations, &Variables::default());
    let agents = lines.iter().map(|line| {
        let mut agent = AgentStep::new(line.program.client, "", script.clone());
        line.read_into(&mut agent, script, None);
        agent
    });
    agents.collect()
}

/// A JSON list, or else words as the action splits them.
fn words_of(arguments: &str, client: Client) -> Vec<String> {
    if let Some(list) = json(arguments).filter(|root| root.as_list().is_some()) {
        let items = list.items().iter().filter_map(Node::as_str);
        return items.map(str::to_owned).collect();
    }
    // Claude's action drops the lines that are comments. Any other `#` hides all that follows it,
    // and a backslash at the end of a line is an empty word.
    let is_claude = client == Client::Claude;
    let lines = arguments.lines();
    let lines: Vec<&str> = lines
        .filter(|it| !(is_claude && it.trim().starts_with('#')))
        .collect();
    let text = lines
        .join("\n")
        .replace("\\\n", if is_claude { " '' " } else { " " });
    let mut words = Vec::new();
    for word in shell::split(&text, Syntax::Arguments)
        .commands
        .iter()
        .flat_map(|it| &it.words)
    {
        let has_comment = |part: &Part| matches!(part, Part::Bare(text) if text.contains('#'));
        if is_claude && word.parts.iter().any(has_comment) {
            words.extend(word.text().split('#').next().map(str::to_owned));
            break;
        }
        words.push(word.text());
    }
    words
}

impl CommandLine {
    /// Each agent that `invocations` start, once.
    pub fn all_among(invocations: &[Invocation], variables: &Variables) -> Vec<Self> {
        let originals = invocations.iter().filter(|it| !it.is_repeat);
        let lines = originals.filter_map(|it| Self::starting_agent(it, variables));
        lines.collect()
    }

    /// The line, if `invocation` sets an agent to work.
    pub fn starting_agent(invocation: &Invocation, variables: &Variables) -> Option<Self> {
        let program = match (invocation.kind, &*invocation.name) {
            (Kind::Agent, "agent") => variables.env(CURSOR_KEY).and(Program::of(Client::Cursor))?,
            (Kind::Agent, name) => Program::called(name)?,
            _ => return None,
        };
        let words: Vec<String> = invocation
            .arguments
            .iter()
            .map(ToString::to_string)
            .collect();
        let line = Self {
            statement: invocation.statement,
            is_fed: invocation.is_fed,
            ..Self::new(program, &words)
        };
        let is_agent = if invocation.is_certain {
            line.starts_agent(invocation.is_fed)
        } else {
            line.gives_task() || line.is_unmistakable()
        };
        is_agent.then_some(line)
    }

    fn new(program: &'static Program, words: &[String]) -> Self {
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
                    // An empty word in the place of the first value leaves the flag with none.
                    if given.values == [""] {
                        break;
                    }
                }
                flags.push(given);
            }
        }
        Self {
            program,
            statement: 0,
            flags,
            operands,
            is_fed: false,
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
    fn is_unmistakable(&self) -> bool {
        let mut flags = self.flags.iter();
        flags.any(|flag| is_among(&flag.name, AGENTS_FLAGS)) && self.starts_agent(true)
    }

    fn gives_task(&self) -> bool {
        !self.starts_with(self.program.other_subcommands)
            && (self.has_prompt_flag()
                || self.starts_with(self.program.tasks) && !self.asks_for_help())
    }

    /// For a command that is known to run the program. `is_fed` if it has something to read.
    fn starts_agent(&self, is_fed: bool) -> bool {
        if self.gives_task()
            || self.starts_with(self.program.other_subcommands)
            || self.asks_for_help()
        {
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

    /// Its flags with their values, apart from the prompt and other harmless ones.
    pub fn weighty_words(self) -> impl Iterator<Item = String> {
        let flags = self.flags.into_iter().filter(|flag| !flag.is_harmless());
        flags.flat_map(|flag| [flag.name].into_iter().chain(flag.values))
    }

    pub fn read_into(&self, agent: &mut AgentStep, script: &Place, site: Option<&Site>) {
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
        let mut options = Options::new(agent, site);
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
        for operand in &self.operands {
            options.note_secrets(operand, span);
        }
        if let Some(site) = site.filter(|site| site.job.is_compiled()) {
            agentic::read_into(&mut options, site);
        }
        options.finish();
    }

    /// The operands besides the prompt whose value only the run knows.
    fn possible_flags(&self) -> impl Iterator<Item = &String> {
        let mut meanings = self.flags.iter().map(|flag| flag.meaning);
        let has_prompt =
            self.is_fed || meanings.any(|meaning| matches!(meaning, Some(Flag::Prompt)));
        let known = usize::from(self.starts_with(self.program.tasks)) + usize::from(!has_prompt);
        let operands = self.operands.iter().enumerate();
        operands.filter_map(move |(index, word)| {
            let is_unknown =
                word.starts_with('$') && !names_in(word).any(|it| is_tuning(&it.to_uppercase()));
            let chooses_flag = word.starts_with("${{") && word.replace(' ', "").contains("'-");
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

    fn takes_list(&self) -> bool {
        use Flag::{AllowedTools, DeniedTools, Folders, OnlyTools, Servers};
        matches!(
            self.meaning,
            Some(OnlyTools | AllowedTools | DeniedTools | Servers | Folders)
        )
    }

    fn has_room(&self) -> bool {
        use Flag::{ApprovesAll, Batch, HarmlessSwitch, Limit, Sets, Switch};
        let is_switch = matches!(
            self.meaning,
            Some(Batch | HarmlessSwitch | Switch | Limit(_) | ApprovesAll | Sets(..))
        );
        self.takes_list() || !is_switch && self.values.is_empty()
    }

    fn is_harmless(&self) -> bool {
        use Flag::{Batch, HarmlessSwitch, HarmlessValue, Prompt};
        matches!(
            self.meaning,
            Some(Batch | Prompt | HarmlessSwitch | HarmlessValue)
        )
    }

    fn is_about_power(&self) -> bool {
        use Flag::{ApprovesAll, Mode, Sets, Switch};
        self.takes_list()
            || matches!(
                self.meaning,
                Some(Switch | ApprovesAll | Mode(_) | Sets(..))
            )
    }

    fn read_into(&self, options: &mut Options, span: Span) {
        let value = self.values.join(" ");
        match self.meaning {
            Some(Flag::Batch | Flag::Prompt | Flag::HarmlessSwitch | Flag::HarmlessValue) => {
                options.note_secrets(&value, span);
            }
            Some(Flag::Limit(name)) if value.is_empty() => options.limit(name, "", span),
            Some(Flag::Limit(_) | Flag::Decides) | None => {
                options.unknown(&self.name, &value, span)
            }
            Some(Flag::ApprovesAll) => options.approve_all(),
            Some(Flag::Only(name)) => options.keep_only(name, &value, span),
            Some(Flag::OnlyTools) => options.keep_only(&self.name, &value, span),
            Some(Flag::AllowedTools) => options.allow(&value, span),
            Some(Flag::DeniedTools) => options.deny(&value, span),
            Some(Flag::Servers) => {
                for value in &self.values {
                    options.read_servers("--mcp-config", value, span);
                }
            }
            Some(Flag::Folders) => {
                for folder in self.values.iter().flat_map(|value| value.split(',')) {
                    options.other(&self.name, folder, span);
                }
            }
            Some(Flag::Settings) => options.read_settings(&value, span),
            Some(Flag::Config) => read_config(options, &value, span),
            Some(Flag::Mode(scale)) => options.set_mode(scale, &value, span),
            Some(Flag::Sets(scale, mode)) => options.set_mode(scale, mode, span),
            Some(Flag::Switch | Flag::Gives) => {
                options.name_files(&value, span);
                options.other(&self.name, &value, span);
            }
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

fn read_config(options: &mut Options, setting: &str, span: Span) {
    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
    match key.trim() {
        "model" | "model_reasoning_effort" | "model_reasoning_summary" | "model_verbosity" => {}
        "sandbox_mode" => options.set_mode(&Scale::SANDBOX, value.trim_matches(['"', '\'']), span),
        key => {
            options.agent.note_override(key, value.trim(), span);
            options.decide("--config", setting, span);
        }
    }
}
