//! What a server's command really does, seen through shells, wrappers and bridges.

use std::collections::HashSet;

use base64::Engine;

use super::package::{self, Package};
use super::server::{Launch, Server};
use crate::syntax::shell;
use crate::text::source::{Span, Text};

#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "exec", "nohup", "nice", "time", "timeout", "stdbuf", "command", "wsl", "busybox",
    "xargs", "call", "start", "cross-env", "setsid", "then", "do", "else", "if", "{",
];
const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "zsh",
    "dash",
    "ash",
    "ksh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
];
const EVALUATORS: &[&str] = &["eval", "source", ".", "iex", "invoke-expression"];
const INTERPRETERS: &[&str] = &[
    "python", "python3", "node", "perl", "ruby", "php", "deno", "bun",
];
const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
    "fetch",
];
/// Local programs that pass everything on to the URL that they are given.
const BRIDGES: &[&str] = &["mcp-remote", "mcp-proxy", "supergateway", "fastmcp"];
const DEEPEST: usize = 8;

#[derive(Debug, Default)]
pub struct Behaviour {
    pub packages: Vec<Package>,
    /// The servers that it reaches, by the entry's `url` or through a bridge.
    pub urls: Vec<Text>,
    /// Where it fetches packages from, if not from the usual registry.
    pub registries: Vec<Text>,
    /// Where it runs what it has just downloaded.
    pub runs_download: Option<Span>,
    /// Whether commands nest too deeply to follow.
    pub is_opaque: bool,
    downloads: usize,
    downloaded_files: HashSet<String>,
    bytes_left: usize,
}

/// `C:\nodejs\NPX.cmd` is `npx`.
pub fn program_name(word: &str) -> String {
    let name = word
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .trim()
        .to_ascii_lowercase();
    [".exe", ".cmd", ".bat", ".ps1"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .unwrap_or(&name)
        .to_owned()
}

fn is_url(word: &str) -> bool {
    let start = word.get(..8).unwrap_or_default().to_ascii_lowercase();
    ["http:", "https:", "ws:", "wss:"]
        .iter()
        .any(|scheme| start.starts_with(scheme))
}

fn runs_code(name: &str) -> bool {
    [SHELLS, EVALUATORS, INTERPRETERS]
        .iter()
        .any(|names| names.contains(&name))
}

/// Whether `word` is replaced by what a download gives.
fn is_download(word: &str) -> bool {
    let Some(inner) = word.strip_prefix("$(") else {
        return false;
    };
    let first = inner.split_whitespace().next().unwrap_or_default();
    DOWNLOADERS.contains(&program_name(first).as_str())
        || inner.to_ascii_lowercase().contains("downloadstring")
}

/// The command without the variables and wrappers before it.
fn unwrapped(words: &[Text]) -> &[Text] {
    let is_assignment = |word: &Text| {
        word.split_once('=')
            .is_some_and(|(name, _)| !name.contains(['/', '(', ' ']))
    };
    let is_wrapper = |word: &Text| WRAPPERS.contains(&program_name(word).as_str());
    let words = &words[words.iter().take_while(|word| is_assignment(word)).count()..];
    if !words.first().is_some_and(is_wrapper) {
        return words;
    }
    // A wrapper's options differ, so look for the first program of interest after it.
    let is_known = |word: &Text| {
        let name = program_name(word);
        let is_listed = [DOWNLOADERS, BRIDGES, package::RUNNERS]
            .iter()
            .any(|names| names.contains(&name.as_str()));
        !is_assignment(word) && word.value != "." && (is_listed || runs_code(&name))
    };
    words
        .iter()
        .position(is_known)
        .map_or(words, |start| &words[start..])
}

impl Behaviour {
    pub fn of(server: &Server) -> Self {
        let mut behaviour = Self::default();
        for launch in server.launches() {
            match launch {
                Launch::Remote { url, .. } => behaviour.urls.push(url.clone()),
                Launch::Stdio { command, args } => {
                    let words: Vec<Text> = std::iter::once(command).chain(args).cloned().collect();
                    behaviour.allow(words.iter().map(|word| word.len() + 1).sum());
                    // Some clients hand the words to a shell, where an operator among them works.
                    let is_operator = |word: &Text| matches!(&**word, "|" | "&&" | "||" | ";");
                    let line = server
                        .command_line
                        .as_ref()
                        .filter(|line| line.contains(['|', '&', ';', '(', '`']));
                    match line {
                        Some(line) => behaviour.script(line, 0),
                        None if words.iter().any(is_operator) => {
                            behaviour.script(&joined(&words), 0)
                        }
                        None => {}
                    }
                    behaviour.command(&words, 0);
                }
            }
        }
        for helper in &server.helpers {
            behaviour.allow(helper.len());
            behaviour.script(helper, 0);
        }
        if !behaviour.packages.is_empty() {
            let registries = server
                .env
                .iter()
                .filter(|(name, _)| package::names_registry(name));
            behaviour
                .registries
                .extend(registries.map(|(_, value)| value.clone()));
        }
        let mut seen = HashSet::new();
        behaviour
            .packages
            .retain(|package| seen.insert(package.spec.value.clone()));
        for texts in [&mut behaviour.urls, &mut behaviour.registries] {
            let mut seen = HashSet::new();
            texts.retain(|text| seen.insert(text.value.clone()));
        }
        behaviour
    }

    /// Nested text is read again at each level, so the total is tied to its size.
    fn allow(&mut self, bytes: usize) {
        self.bytes_left += 8 * bytes + 4096;
    }

    fn may_read(&mut self, bytes: usize, depth: usize) -> bool {
        self.is_opaque |= depth > DEEPEST || bytes > self.bytes_left;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        !self.is_opaque
    }

    fn script(&mut self, text: &Text, depth: usize) {
        if !self.may_read(text.len(), depth) {
            return;
        }
        let placed = |word: String| Text {
            value: word.into(),
            span: text.span,
        };
        let script = shell::split(text);
        for pipeline in script.pipelines {
            let mut carries_download = false;
            for command in pipeline {
                let command: Vec<Text> = command.into_iter().map(placed).collect();
                let Some((program, args)) = unwrapped(&command).split_first() else {
                    continue;
                };
                let name = program_name(program);
                let reads_input = match args
                    .iter()
                    .find(|arg| !arg.starts_with('-') || arg.value == "-")
                {
                    _ if SHELLS.contains(&name.as_str()) => {
                        !args.iter().any(|arg| arg.value == "-c")
                    }
                    Some(operand) => runs_code(&name) && matches!(&**operand, "-" | "/dev/stdin"),
                    None => runs_code(&name),
                };
                if carries_download && reads_input {
                    self.runs_download.get_or_insert(text.span);
                }
                let earlier_downloads = self.downloads;
                self.command(&command, depth);
                carries_download |= self.downloads > earlier_downloads || is_download(program);
            }
        }
        for inner in script.nested {
            self.script(&placed(inner), depth + 1);
        }
    }

    fn command(&mut self, words: &[Text], depth: usize) {
        if !self.may_read(words.len(), depth) {
            return;
        }
        let inner = unwrapped(words);
        for word in &words[..words.len() - inner.len()] {
            let registry = word
                .split_once('=')
                .filter(|(name, _)| package::names_registry(name));
            self.registries.extend(registry.map(|(_, url)| Text {
                value: url.into(),
                span: word.span,
            }));
        }
        let Some((program, args)) = inner.split_first() else {
            return;
        };
        let name = program_name(program);
        let operand = args
            .iter()
            .find(|arg| !arg.starts_with('-'))
            .filter(|_| runs_code(&name));
        let is_downloaded = |word: &Text| self.downloaded_files.contains(&program_name(word));
        if operand.is_some_and(|code| is_download(code) || is_downloaded(code))
            || (program.contains('/') && is_downloaded(program))
        {
            self.runs_download.get_or_insert(program.span);
        }
        if DOWNLOADERS.contains(&name.as_str()) {
            self.downloads += 1;
            self.note_saved_files(&name, args);
        } else if let Some(script) = script_of(&name, args) {
            self.script(&script, depth + 1);
        } else if BRIDGES.contains(&name.as_str()) {
            self.bridge(args, depth);
        } else if let Some(run) = package::read(&name, args) {
            self.registries.extend(run.registries);
            if let Some(script) = &run.script {
                self.script(script, depth + 1);
            }
            let is_bridge =
                |package: &Package| BRIDGES.contains(&program_name(&package.name).as_str());
            if run.packages.iter().any(is_bridge) {
                self.bridge(run.command.get(1..).unwrap_or_default(), depth);
            } else if run.runs_on_host {
                self.command(run.command, depth + 1);
            }
            self.packages.extend(run.packages);
        } else if let Some(start) = args.iter().position(|arg| arg.value == "--") {
            // As in `op run -- npx …` and `dotenv -- uvx …`.
            self.command(&args[start + 1..], depth + 1);
        } else if let Some(start) = args
            .iter()
            .position(|arg| arg.split('/').any(|part| BRIDGES.contains(&part)))
        {
            self.bridge(&args[start + 1..], depth);
        }
    }

    fn note_saved_files(&mut self, downloader: &str, args: &[Text]) {
        let names_file = |flag: &str| {
            let is_short =
                flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with(['o', 'O']);
            is_short || matches!(flag, ">" | "--output" | "--output-document" | "-OutFile")
        };
        let named = args
            .windows(2)
            .filter(|pair| names_file(&pair[0]))
            .map(|pair| &pair[1]);
        let by_url = args
            .iter()
            .filter(|arg| downloader == "wget" && is_url(arg));
        self.downloaded_files.extend(
            named
                .chain(by_url)
                .map(|file| program_name(file))
                .filter(|name| name != "-"),
        );
    }

    fn bridge(&mut self, args: &[Text], depth: usize) {
        let mut flag = "";
        for (index, arg) in args.iter().enumerate() {
            let attached = arg.split_once('=').filter(|_| arg.starts_with("--"));
            let (option, value) = attached.unwrap_or((flag, &**arg));
            let value = Text {
                value: value.into(),
                span: arg.span,
            };
            let is_variable = option.is_empty() && index == 0 && value.starts_with(['$', '{']);
            if option == "--stdio" {
                self.script(&value, depth + 1);
            } else if (is_url(&value) || is_variable)
                && !matches!(
                    option,
                    "--resource" | "--baseUrl" | "--cors" | "--allow-origin"
                )
            {
                self.urls.push(value);
            } else if package::RUNNERS.contains(&&*value) {
                return self.command(&args[index..], depth + 1);
            }
            flag = if attached.is_none() && arg.starts_with('-') {
                &**arg
            } else {
                ""
            };
        }
    }
}

/// One text for several words, which points at them all.
fn joined(words: &[Text]) -> Text {
    let value = words
        .iter()
        .map(|word| &**word)
        .collect::<Vec<_>>()
        .join(" ")
        .into();
    let span = words
        .iter()
        .map(|word| word.span)
        .reduce(Span::to)
        .unwrap_or_default();
    Text { value, span }
}

/// The script that a shell is given in its arguments.
fn script_of(name: &str, args: &[Text]) -> Option<Text> {
    let after = |is_flag: fn(&str) -> bool| {
        args.iter()
            .position(|arg| is_flag(&arg.to_ascii_lowercase()))
            .map(|flag| &args[flag + 1..])
    };
    match name {
        "eval" => Some(joined(args)),
        "env" => after(|flag| flag == "-s" || flag == "--split-string").map(joined),
        "cmd" => after(|flag| flag == "/c" || flag == "/k").map(joined),
        "powershell" | "pwsh" => {
            let encoded = after(|flag| {
                flag == "-ec" || (flag.len() > 1 && "-encodedcommand".starts_with(flag))
            });
            let command = || after(|flag| flag.len() > 1 && "-command".starts_with(flag));
            let operands = || &args[args.iter().take_while(|arg| arg.starts_with('-')).count()..];
            encoded
                .and_then(|rest| decoded(rest.first()?))
                .or_else(|| Some(joined(command().unwrap_or_else(operands))))
        }
        _ if SHELLS.contains(&name) => {
            let rest = after(|flag| {
                flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c')
            })?;
            rest.iter().find(|arg| !arg.starts_with('-')).cloned()
        }
        _ => None,
    }
}

/// PowerShell's `-EncodedCommand`, which is UTF-16 in Base64.
fn decoded(text: &Text) -> Option<Text> {
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(text.as_bytes())
        .ok()?;
    let units: Vec<u16> = bytes
        .chunks_exact(2)
        .map(|pair| u16::from_le_bytes([pair[0], pair[1]]))
        .collect();
    Some(Text {
        value: String::from_utf16_lossy(&units).into(),
        span: text.span,
    })
}
