//! The options that `lock` and `drift` share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::mcp::endpoint::{Address, Process, Secrets};
use crate::mcp::{Bounds, Failure, Revision};
use crate::syntax::Limits;
use crate::text::words::{Word, quote};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("origin").args(["from", "url", "command"]))]
pub struct Options {
    /// Servers named in the policy or a client config [default: all]
    #[arg(value_name = "SERVER")]
    pub servers: Vec<String>,
    /// Read a saved tools/list result instead of asking the server
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// List the server at this URL
    #[arg(long)]
    pub url: Option<String>,
    /// Send this header to --url; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "url", conflicts_with_all = ["from", "command"])]
    headers: Vec<String>,
    /// Start the server with this command
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// Pass this variable on to COMMAND; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", requires = "command", conflicts_with_all = ["from", "url"])]
    env: Vec<String>,
    /// Start configured stdio servers, which runs their code
    #[arg(long)]
    pub allow_stdio: bool,
    /// Refuse servers on plain HTTP
    #[arg(long)]
    pub https_only: bool,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How long each request may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = timeout)]
    timeout: Duration,
    /// How long a stdio server may take to start [default: 3 × --timeout]
    #[arg(long, value_name = "SECONDS", value_parser = timeout)]
    startup_timeout: Option<Duration>,
    /// How long one server may take in all [default: 9 × --timeout, plus --startup-timeout and the retry delays]
    #[arg(long, value_name = "SECONDS", value_parser = timeout)]
    total_timeout: Option<Duration>,
    /// How often to repeat a request after a timeout, a network error or a 5xx
    #[arg(long, value_name = "COUNT", default_value_t = 2, value_parser = clap::value_parser!(u32).range(..=10))]
    retries: u32,
    /// The wait before the first retry, doubled for each later one
    #[arg(long, value_name = "SECONDS", default_value = "0.5", value_parser = delay)]
    retry_delay: Duration,
    /// The most that one server may send
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20, value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    max_bytes: u32,
    /// The most pages that a list may have
    #[arg(long, value_name = "COUNT", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    max_pages: u32,
}

impl Options {
    /// Whether the command line itself says where the one server is.
    pub fn has_origin(&self) -> bool {
        self.from.is_some() || self.url.is_some() || !self.command.is_empty()
    }

    pub fn bounds(&self, parse: Limits) -> Bounds {
        let startup = self.startup_timeout.unwrap_or(self.timeout * 3);
        let delays = self.retry_delay * ((1_u32 << self.retries) - 1);
        Bounds {
            request: self.timeout,
            startup,
            total: self
                .total_timeout
                .unwrap_or(self.timeout * 9 + startup + delays),
            retries: self.retries,
            retry_delay: self.retry_delay,
            pages: self.max_pages as usize,
            size: Limits {
                max_bytes: self.max_bytes as usize,
                ..parse
            },
        }
    }

    /// The server that `--url` or a command names. The shell has expanded its variables already.
    pub fn typed_address(&self, secrets: &mut Secrets) -> Option<Result<Address, Failure>> {
        if let Some(url) = &self.url {
            let split = |header: &String| {
                let pair = header
                    .split_once(':')
                    .map(|(name, value)| (name.to_owned(), value.to_owned()));
                pair.ok_or_else(|| Failure::new("--header takes `NAME: VALUE`"))
            };
            let headers: Result<Vec<_>, _> = self.headers.iter().map(split).collect();
            return Some(
                headers.and_then(|headers| Address::remote(url, &headers, false, secrets)),
            );
        }
        let (program, args) = self.command.split_first()?;
        let variable = |given: &String| match given.split_once('=') {
            Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
            None => std::env::var(given)
                .map(|value| (given.clone(), value))
                .map_err(|_| Failure::new(format!("the variable {} is not set", quote(given)))),
        };
        let process = |env| Process {
            program: program.clone(),
            args: args.to_vec(),
            env,
            folder: ".".into(),
        };
        let env: Result<Vec<_>, _> = self.env.iter().map(variable).collect();
        Some(env.map(|env| Address::process(process(env), secrets)))
    }

    /// The `lock` command that lists `server` as this run did, without the values of headers and variables.
    pub fn lock_command(&self, server: &str, is_configured_process: bool) -> String {
        let mut words = vec!["flowpin".to_owned(), "lock".to_owned(), server.to_owned()];
        let mut flag = |name: &str, value: &str| words.extend([name.to_owned(), value.to_owned()]);
        self.config
            .iter()
            .for_each(|file| flag("--config", &file.to_string_lossy()));
        self.from
            .iter()
            .for_each(|file| flag("--from", &file.to_string_lossy()));
        self.url.iter().for_each(|url| flag("--url", url));
        let name = |pair: &str, joint| pair.split(joint).next().unwrap_or_default().to_owned();
        self.headers
            .iter()
            .for_each(|header| flag("--header", &format!("{}: …", name(header, ':'))));
        self.env
            .iter()
            .for_each(|variable| flag("--env", &name(variable, '=')));
        words.extend(is_configured_process.then(|| "--allow-stdio".to_owned()));
        words.extend((!self.command.is_empty()).then(|| "--".to_owned()));
        words.extend(self.command.iter().cloned());
        shlex::try_join(words.iter().map(String::as_str))
            .unwrap_or_else(|_| "flowpin lock".to_owned())
    }
}

fn delay(text: &str) -> Result<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .context("expected a number of seconds, at most 86400")
}

fn timeout(text: &str) -> Result<Duration> {
    Some(delay(text)?)
        .filter(|time| !time.is_zero())
        .context("expected more than 0 seconds")
}

/// For an option whose values are those of a `word_enum!`.
pub fn word<W: Word + Send + Sync>() -> impl clap::builder::TypedValueParser<Value = W> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(W::words())
        .try_map(|word| W::from_word(&word).context("unknown value"))
}

/// How `lock` is told to list a server differently from last time.
#[derive(clap::Args, Default)]
pub struct Relisting {
    /// Ask for this protocol revision [default: the one in the pin file, or else the newest]
    #[arg(long, value_name = "REVISION", value_parser = word::<Revision>())]
    pub protocol: Option<Revision>,
    /// List as a client that can ask its user questions [default: as configured, or as in the pin file]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub elicitation: Option<bool>,
}
