//! What a server's command really does, seen through shells, wrappers and bridges.

use std::collections::HashSet;

use super::package::{self, Package};
use super::programs::{
    BRIDGES, DOWNLOADERS, is_bridge, is_download, is_url, joined, names_saved_file, program_name,
    runs_code, runs_its_input, script_of, unwrapped,
};
use super::server::{Launch, Server};
use crate::syntax::shell;
use crate::text::source::{Span, Text};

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

impl Behaviour {
    pub fn of(server: &Server) -> Self {
        let mut behaviour = Self::default();
        for launch in server.launches() {
            match launch {
                Launch::Remote { url, .. } => behaviour.urls.push(url.clone()),
                Launch::Stdio { command, args } => {
                    let words: Vec<Text> = std::iter::once(command).chain(args).cloned().collect();
                    behaviour.start(&words, server.command_line.as_ref());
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

    /// `line` is the command as one text, if the config gives it so.
    fn start(&mut self, words: &[Text], line: Option<&Text>) {
        self.allow(words.iter().map(|word| word.len() + 1).sum());
        // Some clients hand the words to a shell, where an operator among them works.
        let has_operator = words
            .iter()
            .any(|word| matches!(&**word, "|" | "&&" | "||" | ";"));
        match line.filter(|line| line.contains(['|', '&', ';', '(', '`'])) {
            Some(line) => self.script(line, 0),
            None if has_operator => self.script(&joined(words), 0),
            None => {}
        }
        self.command(words, 0);
    }

    /// What a line that is given to a shell does.
    pub fn of_line(line: &Text) -> Self {
        let mut behaviour = Self::default();
        behaviour.allow(line.len());
        behaviour.script(line, 0);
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
        let script = shell::split(text);
        for pipeline in script.pipelines {
            let mut carries_download = false;
            for command in pipeline {
                let command: Vec<Text> = command.iter().map(|word| part_of(text, word)).collect();
                let Some((program, args)) = unwrapped(&command).split_first() else {
                    continue;
                };
                if carries_download && runs_its_input(&program_name(program), args) {
                    self.runs_download.get_or_insert(text.span);
                }
                let earlier_downloads = self.downloads;
                self.command(&command, depth);
                carries_download |= self.downloads > earlier_downloads || is_download(program);
            }
        }
        // Any heredoc may be saved and run later.
        let heredocs = script.heredocs.into_iter().map(|heredoc| heredoc.text);
        for inner in script.nested.into_iter().chain(heredocs) {
            self.script(&part_of(text, &inner), depth + 1);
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
            self.registries
                .extend(registry.map(|(_, url)| part_of(word, url)));
        }
        let Some((program, args)) = inner.split_first() else {
            return;
        };
        let name = program_name(program);
        if self.runs_a_download(program, args) {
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

            if run.packages.iter().any(|package| is_bridge(&package.name)) {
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

    fn runs_a_download(&self, program: &str, args: &[Text]) -> bool {
        if program.contains('/') && self.was_downloaded(program) {
            return true;
        }
        let operand = args.iter().find(|arg| !arg.starts_with('-'));
        runs_code(&program_name(program))
            && operand.is_some_and(|code| is_download(code) || self.was_downloaded(code))
    }

    fn was_downloaded(&self, file: &str) -> bool {
        self.downloaded_files.contains(&program_name(file))
    }

    fn note_saved_files(&mut self, downloader: &str, args: &[Text]) {
        let named = args
            .windows(2)
            .filter(|pair| names_saved_file(&pair[0]))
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
            let value = part_of(arg, value);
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

/// A piece of `whole`, which points at all of it.
fn part_of(whole: &Text, piece: &str) -> Text {
    Text {
        value: piece.into(),
        span: whole.span,
    }
}
