//! The options that `lock` and `drift` share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::engine::live::options::{Options, Origin, Patience};
use crate::text::words::Word;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("origin").args(["from", "url", "command"]))]
pub struct ListingArgs {
    /// Servers named in the policy or a client config [default: all]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    /// Read a saved tools/list result instead of asking the server
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// List the server at this URL
    #[arg(long)]
    url: Option<String>,
    /// Send this header to --url; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE", requires = "url", conflicts_with_all = ["from", "command"])]
    headers: Vec<String>,
    /// Start the server with this command
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Pass this variable on to COMMAND; may be repeated
    #[arg(long, value_name = "NAME[=VALUE]", requires = "command", conflicts_with_all = ["from", "url"])]
    env: Vec<String>,
    /// Start configured stdio servers, which runs their code
    #[arg(long)]
    allow_stdio: bool,
    /// Refuse servers on plain HTTP
    #[arg(long)]
    https_only: bool,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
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
    #[arg(long, value_name = "COUNT", default_value_t = Patience::default().retries, value_parser = clap::value_parser!(u32).range(..=10))]
    retries: u32,
    /// The wait before the first retry, doubled for each later one
    #[arg(long, value_name = "SECONDS", default_value = "0.5", value_parser = delay)]
    retry_delay: Duration,
    /// The most that one server may send
    #[arg(long, value_name = "BYTES", default_value_t = Patience::default().max_bytes, value_parser = clap::value_parser!(u32).range(1..=1 << 30))]
    max_bytes: u32,
    /// The most pages that a list may have
    #[arg(long, value_name = "COUNT", default_value_t = Patience::default().max_pages, value_parser = clap::value_parser!(u32).range(1..))]
    max_pages: u32,
}

impl ListingArgs {
    pub fn options(&self) -> Options {
        Options {
            servers: self.servers.clone(),
            origin: self.origin(),
            allow_stdio: self.allow_stdio,
            https_only: self.https_only,
            config: self.config.clone(),
            patience: Patience {
                timeout: self.timeout,
                startup_timeout: self.startup_timeout,
                total_timeout: self.total_timeout,
                retries: self.retries,
                retry_delay: self.retry_delay,
                max_bytes: self.max_bytes,
                max_pages: self.max_pages,
            },
        }
    }

    fn origin(&self) -> Option<Origin> {
        if let Some(file) = &self.from {
            return Some(Origin::File(file.clone()));
        }
        if let Some(url) = &self.url {
            return Some(Origin::Url {
                url: url.clone(),
                headers: self.headers.clone(),
            });
        }
        let (program, args) = self.command.split_first()?;
        Some(Origin::Command {
            program: program.clone(),
            args: args.to_vec(),
            env: self.env.clone(),
        })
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

pub fn timeout(text: &str) -> Result<Duration> {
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
