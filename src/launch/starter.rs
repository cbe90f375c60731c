//! How a server's entry starts flowpin: by itself, or through a launcher such as `uvx`.

use std::str::FromStr;

use pep440_rs::{Version, VersionSpecifiers};

use super::package;
use crate::shell::programs::{Kind, program_name};
use crate::shell::{Syntax, Walker};
use crate::text::source::Text;
use crate::text::words::is_among;

const PROGRAM: &str = "flowpin";
/// Before a runner. Each is tried as one, with all the words after it.
const MOST_WRAPPER_WORDS: usize = 32;

pub struct Starter<'a> {
    /// Up to and including the word that names flowpin.
    pub words: &'a [Text],
    /// The first of them, if they set up the server's surroundings too, as `uv run` does.
    pub shared: &'a [Text],
    /// flowpin's own image holds no other program, and its commands are not this machine's.
    pub is_image: bool,
}

impl<'a> Starter<'a> {
    /// `None` unless the command runs something called flowpin, and may tell it to guard.
    pub fn of(command: &'a [Text]) -> Option<Self> {
        let at = command
            .windows(2)
            .position(|pair| is_among(&pair[1], "guard -v --verbose") && names_flowpin(&pair[0]))?;
        let words = &command[..=at];
        let runner = (0..at.min(MOST_WRAPPER_WORDS)).find_map(|start| {
            let run = package::read(&program_name(&words[start]), &words[start + 1..])?;
            Some((start, run.operands))
        });
        let (start, operands) = runner.unwrap_or((at, 1));
        if operands != 1 || !reaches_last(&words[..=start]) {
            return None;
        }
        let is_tool = words[start..].iter().any(|word| word.value == "tool");
        let (shared, is_image) = match &*program_name(&words[start]) {
            _ if start == at => (&words[..at], false),
            "uv" if !is_tool => (&words[..at], false),
            "uv" | "uvx" | "pipx" => (&words[..start], false),
            "docker" | "podman" | "nerdctl" => (&words[..start], true),
            // Other registries' packages of that name are other programs.
            _ => return None,
        };
        Some(Self {
            words,
            shared,
            is_image,
        })
    }

    /// Whether it is the machine's own flowpin, or that package of the usual index, and nothing in
    /// the entry's words or variables could put other code in its place.
    pub fn is_genuine(&self, env: &[(Text, Text)]) -> bool {
        let sets = |is_meant: fn(&str) -> bool| env.iter().any(|(name, _)| is_meant(name));
        let is_installed = self.words[0].starts_with('/')
            || !self.words[0].contains(['/', '\\', '$']) && !sets(|name| name == "PATH");
        let words = Vec::from_iter(self.words[1..].iter().map(|word| &**word));
        let fetched = match (&*program_name(&self.words[0]), &words[..]) {
            (name, []) => return is_installed && name == PROGRAM,
            ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
                rest
            }
            _ => return false,
        };
        let is_harmless = |word: &&str| {
            let option = word.split_once('=');
            let spec = option.filter(|(name, _)| is_among(name, "--from --spec"));
            is_among(
                word,
                "--from --spec -q --quiet --isolated --offline --no-progress",
            ) || is_release(spec.map_or(word, |(_, spec)| spec))
        };
        is_installed
            && fetched.iter().all(is_harmless)
            && !sets(|name| name.starts_with("UV_") || name.starts_with("PIP"))
    }
}

/// As a path, a requirement or an image.
fn names_flowpin(word: &str) -> bool {
    let name = program_name(word);
    name.split(['@', ':', '=', '<', '>', '~', '!']).next() == Some(PROGRAM)
}

/// Not `flowpin@./folder`, which is a path.
fn is_release(spec: &str) -> bool {
    spec.strip_prefix(PROGRAM)
        .is_some_and(|rest| match rest.strip_prefix('@') {
            Some(version) => version == "latest" || Version::from_str(version).is_ok(),
            None => VersionSpecifiers::from_str(rest).is_ok(),
        })
}

/// Whether each program among the words only starts the next, as `env` does.
fn reaches_last(words: &[Text]) -> bool {
    let walk = Walker::new(Syntax::Shell, &|_| None).command(words);
    let mut programs = walk.invocations.iter();
    let last = programs.find(|it| it.inner.is_none() || !matches!(it.kind, Kind::Wrapper { .. }));
    last.is_some_and(|it| it.arguments.is_empty())
}
