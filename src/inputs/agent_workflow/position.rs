//! Where in a command a word may name the program that runs, and where it is only an argument.

use super::arguments::is_flag;
use super::programs::is_among;
use crate::launch::programs::program_name;

/// Words after which the program is still to come.
const WRAPPERS: &str = "bun bunx caffeinate chrt command dlx env exec ionice nice nohup npm npx \
                        pnpm pnpx setsid stdbuf sudo taskset time timeout unshare x xargs yarn";
/// Their options that take a value, which may be an agent's name.
const WRAPPERS_OPTIONS: &str = "-u --user -g -v -V -F --filter -w --workspace -p --package -C \
                                -I -a --chdir --cwd --dir --prefix";
/// These run the command that follows their options.
const LAUNCHERS: &str = "bash firejail gh node parallel retry sh srt strace unbuffer xvfb-run";
/// The same after a host, a user or a path.
const TARGETED: &str = "chroot flock gosu ssh su-exec";
/// The same after one of [`VERBS`].
const RUNNERS: &str =
    "conda devbox devcontainer doppler dotenvx infisical op pipenv pixi poetry uv";
/// The same after one of [`VERBS`] and what to run it in.
const CONTAINERS: &str = "direnv docker docker-compose kubectl mise nerdctl nix podman";
const VERBS: &str = "develop exec run shell";
/// What follows their `--` is for a script or a test, and is no command.
const TESTERS: &str = "cargo jest pytest run run-script test vitest";
/// The options of all those that are known to take no value.
const BARE_OPTIONS: &str = "-- -a -d -it -t -T -y --init --privileged --rm --yes";

/// What the next word of a command is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// The program, with at most wrappers before it.
    Command,
    /// The program that a launcher runs.
    Launched,
    RunnersVerb,
    ContainersVerb,
    /// A launcher's host, image or container.
    Target,
    /// The same, unless the word before was that and only looked like an option's value.
    TargetOrLaunched,
    /// Anywhere behind `awf`, a firewall that is made for agents and runs them through scripts.
    Firewalled,
    /// An argument of a program that may run what follows its `--`.
    Argument,
    TestersArgument,
}

impl Position {
    /// Whether `word` belongs to the option before it.
    pub fn is_value(self, previous: &str, word: &str) -> bool {
        let may_take_value =
            is_flag(previous) && !previous.contains('=') && !is_among(previous, BARE_OPTIONS);
        match self {
            Self::Command => {
                is_among(previous, WRAPPERS_OPTIONS)
                    || may_take_value && previous.starts_with("--") && !is_installed(word)
            }
            _ => may_take_value && !is_flag(word) && word != "--",
        }
    }

    pub fn after(self, previous: &str, word: &str) -> Self {
        let is_value = self.is_value(previous, word);
        match self {
            Self::Firewalled => self,
            _ if word == "awf" => Self::Firewalled,
            Self::Argument if word == "--" => Self::Launched,
            Self::RunnersVerb if is_among(word, VERBS) => Self::Launched,
            Self::ContainersVerb if is_among(word, VERBS) => Self::Target,
            Self::Target | Self::TargetOrLaunched if is_value => Self::TargetOrLaunched,
            Self::Target | Self::TargetOrLaunched if is_flag(word) && word != "--" => Self::Target,
            Self::Target | Self::TargetOrLaunched => Self::Launched,
            Self::Command | Self::Launched if !is_value => self.after_program(word),
            _ => self,
        }
    }

    fn after_program(self, word: &str) -> Self {
        let name = program_name(word);
        // As in `A=b`, `10m`, `KILL` or `{}`.
        let is_operand = word.contains('=')
            || word.starts_with(|first: char| first.is_ascii_digit())
            || !word.contains(char::is_lowercase);
        match name.as_str() {
            // It may be a wrapper, its operand or nothing at all.
            _ if word.starts_with('$') => Self::Launched,
            name if is_flag(word) || is_operand || is_among(name, WRAPPERS) => self,
            name if name.ends_with(".sh") => Self::Launched,
            name if is_among(name, LAUNCHERS) => Self::Launched,
            name if is_among(name, RUNNERS) => Self::RunnersVerb,
            name if is_among(name, CONTAINERS) => Self::ContainersVerb,
            name if is_among(name, TARGETED) => Self::Target,
            name if is_among(name, TESTERS) => Self::TestersArgument,
            _ => Self::Argument,
        }
    }
}

/// Whether a word could name an installed program, as opposed to a folder or a project's own file.
pub fn is_installed(word: &str) -> bool {
    let mut folders = word.rsplit('/').skip(1);
    word.starts_with('@')
        || !word.contains('/') && !word.ends_with(".js")
        || folders.any(|folder| is_among(folder, "bin .bin bundle node_modules"))
}
