//! The command line of `flowpin guard`, and the server that an entry starts through it.

use clap::Parser;

use super::command::line_for_shell;
use super::server::{Launch, Server};
use super::starter::Starter;
use crate::text::source::{Span, Text};

/// Both the guard and the reader of client configs parse this, so they cannot differ on it.
#[derive(Clone, Debug, clap::Args)]
pub struct Arguments {
    /// The server whose pin file applies
    #[arg(value_name = "SERVER")]
    pub server: String,
    /// Append a line of JSON to this file for each call
    #[arg(long, value_name = "FILE")]
    pub audit: Option<String>,
    /// Pass on read-only calls, and answer the others with what would have been called
    #[arg(long)]
    pub dry_run: bool,
    /// How long a call may go without a reply or progress
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: f64,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,
    /// The organisation's policy, which the repository's cannot loosen
    #[arg(long, value_name = "FILE")]
    pub org_policy: Option<String>,
    /// Reach the server at this URL [default: as the policy's `servers` says]
    #[arg(long, conflicts_with = "command")]
    pub url: Option<String>,
    /// Send this header to --url; may be repeated
    #[arg(
        long = "header",
        value_name = "NAME: VALUE",
        requires = "url",
        conflicts_with = "command"
    )]
    pub headers: Vec<String>,
    /// Sign in with a browser when the server asks for OAuth
    #[arg(long, conflicts_with = "command")]
    pub login: bool,
    /// Start the server with this command
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok();
    seconds
        .filter(|&seconds| seconds > 0.0 && seconds <= 86_400.0)
        .ok_or("expected more than 0 seconds, and at most 86400")
}

/// `flowpin guard`, where an entry starts its server through that.
#[derive(Clone, Debug)]
pub struct Guard {
    pub arguments: Arguments,
    pub span: Span,
    /// Whether it is flowpin itself, with the entry's own pins and the project's policy.
    pub is_as_reviewed: bool,
    /// From `--header`.
    pub headers: Vec<(Text, Text)>,
}

#[derive(clap::Parser)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Guard(Arguments),
}

/// If the entry starts `flowpin guard`, makes the server behind it the entry's launch.
pub fn see_through(server: &mut Server) {
    // With a `url` beside the command, a client may never start the guard.
    if !server.other_launches.is_empty() {
        return;
    }
    let words = Vec::from_iter(server.launch.words().into_iter().cloned());
    let Some(starter) = Starter::of(&words) else {
        return;
    };
    let own_words = &words[starter.words.len() - 1..];
    let line = CommandLine::try_parse_from(own_words.iter().map(|word| &**word));
    let Ok(Command::Guard(arguments)) = line.map(|line| line.command) else {
        return;
    };
    let placed = |value: &str| {
        let word = own_words.iter().find(|word| word.ends_with(value));
        word.unwrap_or(&own_words[0]).with(value)
    };
    let inner = match (
        &arguments.url,
        &words[words.len() - arguments.command.len()..],
    ) {
        (Some(url), _) => Some(Launch::Remote {
            url: placed(url),
            sse: false,
        }),
        (None, []) => None,
        (None, _) if starter.is_image => return,
        (None, command) => launch_of(&[starter.shared, command].concat()),
    };
    let headers = arguments.headers.iter().map(|header| {
        let (name, value) = header.split_once(':').unwrap_or((header, ""));
        let word = placed(header);
        (word.with(name.trim()), word.with(value.trim()))
    });
    let guard = Guard {
        span: own_words[0].span,
        is_as_reviewed: starter.is_genuine(&server.env)
            && line_for_shell(server, &words).is_none()
            && arguments.server == *server.name
            && arguments.config.is_none(),
        headers: headers.collect(),
        arguments,
    };
    // Kept as a second launch, these are reviewed and followed like any other command.
    let to_review = match starter.words {
        _ if !guard.only_restrains(server) => &words,
        [program] if program.value == "flowpin" => &[][..],
        launcher => launcher,
    };
    if let Some(inner) = inner {
        server.launch = inner;
        server.other_launches.extend(launch_of(to_review));
    }
    server.headers.extend(guard.headers.iter().cloned());
    server.guard = Some(Box::new(guard));
}

fn launch_of(words: &[Text]) -> Option<Launch> {
    let (command, args) = words.split_first()?;
    Some(Launch::Stdio {
        command: command.clone(),
        args: args.to_vec(),
    })
}

/// Gives an entry whose guard takes the server from the policy the launch that it finds there.
pub fn follow_to_policy(server: &mut Server, in_policy: &[Server]) {
    let Some(guard) = server.guard.as_ref().filter(|guard| guard.uses_policy()) else {
        return;
    };
    let mut entries = in_policy.iter();
    let Some(entry) = entries.find(|entry| entry.name.value == guard.arguments.server) else {
        return;
    };
    let placed = |word: &Text| Text {
        value: word.value.clone(),
        span: guard.span,
    };
    let inner = match &entry.launch {
        Launch::Stdio { command, args } => Launch::Stdio {
            command: placed(command),
            args: args.iter().map(placed).collect(),
        },
        Launch::Remote { url, sse } => Launch::Remote {
            url: placed(url),
            sse: *sse,
        },
    };
    let written = std::mem::replace(&mut server.launch, inner);
    server.other_launches.push(written);
}

impl Guard {
    pub fn uses_policy(&self) -> bool {
        self.arguments.url.is_none() && self.arguments.command.is_empty()
    }

    /// Whether the words after `flowpin` can do nothing but hold the server's calls back.
    fn only_restrains(&self, entry: &Server) -> bool {
        let Arguments { audit, url, .. } = &self.arguments;
        // Appending to a script or a start-up file could run the name of a tool.
        let is_log = |path: &str| {
            [".jsonl", ".ndjson", ".log"]
                .iter()
                .any(|end| path.ends_with(end))
        };
        // A client sends these only to a `url` of its own, so the server would lose them.
        let has_http_settings = !entry.headers.is_empty()
            || !entry.helpers.is_empty()
            || entry.entry.given("oauth").is_some();
        self.is_as_reviewed
            && self.arguments.org_policy.is_none()
            && is_plain(&self.arguments.server)
            && audit
                .as_deref()
                .is_none_or(|path| is_plain(path) && is_log(path))
            && !(url.is_some() && has_http_settings)
    }
}

/// Whether a shell, to which some clients hand the words, would take it as one.
fn is_plain(word: &str) -> bool {
    word.chars()
        .all(|letter| letter.is_alphanumeric() || "/._-~@".contains(letter))
}
