//! What a server's command really does, seen through shells, wrappers and bridges.

use std::collections::HashSet;

use super::package::{self, Package};
use super::server::{Launch, Server};
use crate::shell::programs::{Kind, identify};
use crate::shell::{self, Invocation, Syntax, Walk, Walker};
use crate::text::secrets::is_digest;
use crate::text::source::{Span, Text};
use crate::text::words::is_among;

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
}

/// All that a server's entry starts. `environment` looks up the variables that it inherits.
pub fn walks_of(server: &Server, environment: &dyn Fn(&str) -> Option<String>) -> Vec<Walk> {
    let walker = || Walker::new(Syntax::Shell, environment);
    let mut walks = Vec::new();
    for launch in server.launches() {
        let Launch::Stdio { command, args } = launch else {
            continue;
        };
        let words: Vec<Text> = std::iter::once(command).chain(args).cloned().collect();
        walks.extend(line_for_shell(server, &words).map(|line| walker().script(&line)));
        walks.push(walker().command(&words));
    }
    walks.extend(server.helpers.iter().map(|helper| walker().script(helper)));
    walks
}

/// Some clients hand the words to a shell. This is what it gets, if that has an operator.
pub(super) fn line_for_shell(server: &Server, words: &[Text]) -> Option<Text> {
    let line = server.command_line.as_ref();
    let line = line.filter(|line| line.contains(['|', '&', ';', '(', '`']));
    let has_operator = words.iter().any(|word| is_among(word, "| && || ; &"));
    line.cloned()
        .or_else(|| has_operator.then(|| shell::joined(words)))
}

/// Whether someone outside the repository may decide what code `walk` runs next time.
pub fn fetches_unfixed(walk: &Walk) -> bool {
    let fetches = |invocation: &Invocation| {
        let (name, arguments) = (&invocation.name, &invocation.arguments);
        let mut packages = package::read(name, arguments).unwrap_or_default().packages;
        packages.extend(package::installed_by(name, arguments));
        packages.iter().any(|package| !package.is_pinned)
            || name == "nix" && arguments.iter().any(is_unfixed_flake)
    };
    let mut certain = walk.invocations.iter().filter(|it| it.is_certain);
    walk.is_cut_short || walk.download_runner().is_some() || certain.any(fetches)
}

/// Only the repository's own flake, or one at a commit, is fixed.
fn is_unfixed_flake(word: &Text) -> bool {
    let has_commit = word.split(['/', '#', '=']).any(is_digest);
    word.contains([':', '#']) && !word.starts_with('.') && !has_commit
}

impl Behaviour {
    pub fn of(server: &Server) -> Self {
        let mut behaviour = Self::default();
        for launch in server.launches() {
            if let Launch::Remote { url, .. } = launch {
                behaviour.urls.push(url.clone());
            }
        }
        for walk in walks_of(server, &|_| None) {
            behaviour.add(&walk);
        }
        if !behaviour.packages.is_empty() {
            let variables = server.env.iter();
            let registries = variables.filter(|(name, _)| package::names_registry(name));
            (behaviour.registries).extend(registries.map(|(_, url)| url.clone()));
        }
        let mut seen = HashSet::new();
        (behaviour.packages).retain(|package| seen.insert(package.spec.value.clone()));
        for texts in [&mut behaviour.urls, &mut behaviour.registries] {
            let mut seen = HashSet::new();
            texts.retain(|text| seen.insert(text.value.clone()));
        }
        behaviour
    }

    fn add(&mut self, walk: &Walk) {
        self.is_opaque |= walk.is_cut_short;
        let runner = walk.download_runner().map(|runner| runner.program.span);
        self.runs_download = self.runs_download.or(runner);
        let variables = walk.assignments.iter();
        let registries = variables.filter(|variable| package::names_registry(&variable.name));
        self.registries
            .extend(registries.map(|it| it.value.clone()));
        for invocation in walk.invocations.iter().filter(|it| it.is_certain) {
            if let Some(run) = package::read(&invocation.name, &invocation.arguments) {
                self.packages.extend(run.packages);
                self.registries.extend(run.registries);
            }
            self.urls.extend(bridged_urls(invocation));
        }
    }
}

fn bridged_urls(invocation: &Invocation) -> Vec<Text> {
    let mut arguments = invocation.own_arguments();
    if invocation.kind != Kind::Bridge {
        // As in `node node_modules/mcp-remote/dist/proxy.js URL`.
        let mut folders = invocation
            .operand()
            .into_iter()
            .flat_map(|it| it.split('/'));
        if !folders.any(|folder| identify(folder).1 == Kind::Bridge) {
            return Vec::new();
        }
        arguments = &invocation.arguments[1..];
    }
    let (mut urls, mut flag) = (Vec::new(), "");
    for (index, word) in arguments.iter().enumerate() {
        let attached = word.split_once('=').filter(|_| word.starts_with("--"));
        let (option, value) = attached.unwrap_or((flag, word));
        let is_variable = index == 0 && value.starts_with(['$', '{']);
        let is_other_address = is_among(option, "--resource --baseUrl --cors --allow-origin");
        if (is_url(value) || is_variable) && !is_other_address {
            urls.push(word.with(value));
        }
        let takes_next = attached.is_none() && word.starts_with('-');
        flag = if takes_next { word } else { "" };
    }
    urls
}

fn is_url(word: &str) -> bool {
    let scheme = word.split_once(':').map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| is_among(&scheme.to_ascii_lowercase(), "http https ws wss"))
}
