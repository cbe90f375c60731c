//! What a script in another language than the shell's leads to, as far as its lines show.

use std::collections::BTreeSet;

use super::paths::module_paths;
use crate::inputs::client::Client;
use crate::shell::is_in_name;
use crate::shell::programs::identify;
use crate::text::file_types::{is_code, is_shell_script};
use crate::text::words::is_among;

/// A line with one of these outside its strings starts a program.
#[rustfmt::skip]
const STARTING_MARKS: &[&str] = &[
    "subprocess", "system(", "popen", "Popen", "exec", "spawn", "fork(", "Command(", "run(", "run_path", "$`",
    "require",
];
/// The same for a line that opens a file.
#[rustfmt::skip]
const OPENING_MARKS: &[&str] = &[
    "open(", "read(", "read_", "readFile", "readText", "readlines", "load", "Path(", "join(", "resolve(", "__file__",
];
/// A call may go on for this many lines.
const MOST_LINES: usize = 8;

/// A script that imports one of these starts an agent.
const AGENT_LIBRARIES: &[(&str, Client)] = &[
    ("claude-agent-sdk", Client::Claude),
    ("claude_agent_sdk", Client::Claude),
    ("claude_code_sdk", Client::Claude),
    ("@anthropic-ai/claude-code", Client::Claude),
    ("@openai/codex-sdk", Client::Codex),
    ("@opencode-ai/sdk", Client::OpenCode),
    ("@github/copilot-sdk", Client::VsCode),
];

#[derive(Default)]
pub struct Leads {
    /// Paths from the script's own folder, perhaps without an ending.
    pub imports: Vec<String>,
    /// Python's absolute imports as paths, which start at the script's folder or one above it.
    pub modules: Vec<String>,
    /// What it adds to `sys.path`, from its own folder or one above it.
    pub module_folders: Vec<String>,
    /// The strings of each call that starts a program, as a command line.
    pub commands: Vec<String>,
    /// The paths that it may open.
    pub opened: BTreeSet<String>,
}

impl Leads {
    pub fn of(text: &str) -> Self {
        let mut leads = Self::default();
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        let has_mark = |text: &str, marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        let starts_programs = has_mark(text, STARTING_MARKS);
        let opens_files = has_mark(text, OPENING_MARKS);
        let extends_search = text.contains("sys.path");
        for (index, line) in lines
            .iter()
            .enumerate()
            .filter(|(_, line)| !is_comment(line))
        {
            leads.python_imports(line, &lines[index..]);
            // In JavaScript, the `${…}` inside a string is code too.
            let code = if line.contains("${") {
                (*line).to_owned()
            } else {
                without_strings(line)
            };
            let strings: Vec<&str> = statement(&lines[index..]).flat_map(strings_in).collect();
            let is_import = has_mark(&code, &["from", "import", "require"]);
            for string in &strings {
                let is_relative = string.starts_with("./") || string.starts_with("..");
                if is_import && (is_relative || code.contains("require_relative")) {
                    leads.imports.push((*string).to_owned());
                } else if starts_programs && is_shell_script(string) && !string.contains(' ') {
                    leads.commands.push(format!("sh {string}"));
                }
            }
            // As in `require(join(__dirname, 'lib', 'a'))` and `SCRIPT = ROOT / 'tools' / 'a.py'`.
            let path = strings.join("/").trim_start_matches('/').to_owned();
            let is_path = !strings.is_empty() && !path.contains(' ');
            let is_constant = is_path && code.contains(" = ") && !code.contains(['[', '{', ',']);
            if code.contains("sys.path") || extends_search && is_path && code.contains(" = ") {
                leads.module_folders.push(path.clone());
            }
            if is_path && is_import && has_mark(&code, &["__dirname", "__DIR__"]) {
                leads.imports.push(path.clone());
            }
            if is_constant && starts_programs && is_code(&path) {
                leads.commands.push(format!("_ {path}"));
            }
            if has_mark(&code, STARTING_MARKS) {
                let inner = strings
                    .iter()
                    .filter(|it| it.contains("${"))
                    .flat_map(|it| strings_in(it));
                let words: Vec<&str> = inner.chain(strings.iter().copied()).collect();
                leads.commands.push(format!("_ {}", words.join(" ")));
            }
            if has_mark(&code, OPENING_MARKS) || is_constant && opens_files {
                // The first strings may name a variable that holds the folder.
                let endings = (0..strings.len()).rev().take(MOST_LINES);
                leads
                    .opened
                    .extend(endings.map(|at| strings[at..].join("/")));
                leads.opened.extend(strings.iter().map(|&it| it.to_owned()));
            }
        }
        leads
    }

    /// `lines` start with `line`.
    fn python_imports(&mut self, line: &str, lines: &[&str]) {
        let from = line
            .strip_prefix("from ")
            .and_then(|rest| rest.split_once(" import"));
        let package = match from {
            Some((package, _)) => package.trim(),
            None if line.starts_with("import ") && !line.contains(['"', '\'', '{']) => "",
            None => return,
        };
        let listed = statement(lines).collect::<Vec<_>>().join(" ");
        let (_, listed) = listed.split_once("import").unwrap_or_default();
        let absolute = package.trim_start_matches('.');
        let steps_up = package.len() - absolute.len();
        for item in listed.split([',', ';']) {
            let name = item
                .split([' ', '(', ')', '#'])
                .find(|word| !word.is_empty())
                .unwrap_or_default();
            let paths = module_paths(format!("{absolute}.{name}").trim_matches('.'));
            match steps_up {
                0 => self.modules.extend(paths),
                _ => self
                    .imports
                    .extend(paths.iter().map(|path| "../".repeat(steps_up - 1) + path)),
            }
        }
    }
}

pub fn agent_imported_by(text: &str) -> Option<Client> {
    let mut imports = text.lines().filter(|line| {
        ["import", "from", "require"]
            .iter()
            .any(|it| line.contains(it))
    });
    imports.find_map(|line| {
        AGENT_LIBRARIES
            .iter()
            .find(|(name, _)| line.contains(name))
            .map(|&(_, client)| client)
    })
}

/// For a tool's settings in any format, such as pre-commit's: the commands that they may hold.
pub fn commands_in_settings(text: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let lines = text
        .lines()
        .map(|it| it.trim_start_matches([' ', '\t', '-']));
    for line in lines.filter(|line| !is_comment(line)) {
        let pair = line
            .split_once([':', '='])
            .map(|(key, value)| (key.trim_end(), value));
        let pair = pair.filter(|(key, _)| key.chars().all(is_in_name));
        let (key, quoted) = pair.unwrap_or(("", line));
        let value = quoted.trim_matches([' ', '"', '\'']);
        let words = value.split(|it: char| it.is_whitespace() || "\"',[]".contains(it));
        match key {
            _ if is_among(key, "exclude files glob name description") => {}
            "entry" | "run" => commands.push(value.to_owned()),
            "args" => commands.push(format!("_ {}", Vec::from_iter(words).join(" "))),
            _ => {
                let starts_program = |text: &&str| {
                    let first = text.split_once(' ').map(|(first, _)| identify(first).1);
                    first.is_some_and(|kind| kind.runs_any_command())
                };
                let lines = strings_in(quoted).chain([value]).filter(starts_program);
                let scripts = words.filter(|word| is_shell_script(word) && !word.contains('*'));
                commands.extend(lines.chain(scripts).map(str::to_owned));
            }
        }
    }
    commands
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//") || line.starts_with("* ")
}

/// The first line, and those that its open brackets take in.
fn statement<'t>(lines: &[&'t str]) -> impl Iterator<Item = &'t str> {
    let mut open = None;
    lines
        .iter()
        .copied()
        .take(MOST_LINES)
        .take_while(move |line| {
            let is_inside = open != Some(0);
            let opened = open.unwrap_or(0) + line.matches('(').count();
            open = Some(opened.saturating_sub(line.matches(')').count()));
            is_inside
        })
}

/// With their quotes kept.
fn without_strings(line: &str) -> String {
    let mut open = None;
    let outside = line.chars().filter(|&next| match open {
        Some(quote) => open.take_if(|_| next == quote).is_some(),
        None => {
            open = Some(next).filter(|it| "\"'`".contains(*it));
            true
        }
    });
    outside.collect()
}

fn strings_in(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let start = rest.find(['"', '\'', '`'])?;
        let string;
        (string, rest) = rest[start + 1..].split_once(&rest[start..=start])?;
        Some(string)
    })
}
