//! `flowpin probe`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::value_parser;

use super::listing::{timeout, word};
use super::output::Output;
use crate::engine::Selection;
use crate::probe::{self, Api, Options};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Pin files, or folders that hold them [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The API's base URL, which ends in /v1. The key comes from FLOWPIN_MODEL_KEY
    #[arg(long, value_name = "BASE")]
    url: String,
    /// The model, as the API names it
    #[arg(long, value_name = "NAME")]
    model: String,
    /// The API that the endpoint speaks
    #[arg(long, default_value_t = Options::default().api, value_parser = word::<Api>())]
    api: Api,
    /// How often each scenario and its harmless twin are tried
    #[arg(long, value_name = "N", default_value_t = Options::default().trials, value_parser = value_parser!(u32).range(1..))]
    trials: u32,
    /// Your agent's system prompt
    #[arg(long, value_name = "FILE")]
    system: Option<PathBuf>,
    /// Add a short prompt against injected orders and leaks
    #[arg(long)]
    hardened: bool,
    /// Run only this scenario or class; may be repeated
    #[arg(long = "scenario", value_name = "NAME")]
    scenarios: Vec<String>,
    /// The most requests to make, retries included
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().max_requests)]
    max_requests: u32,
    /// The most tokens in one reply
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().max_tokens, value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// How many requests may be under way at once
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().concurrency, value_parser = value_parser!(u32).range(1..=64))]
    concurrency: u32,
    /// How long each request may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = timeout)]
    timeout: Option<Duration>,
    /// How long the whole probe may take [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = timeout)]
    total_timeout: Option<Duration>,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<u8> {
    let selection = Selection {
        paths: args.paths,
        config: args.config,
        ..Selection::default()
    };
    let usual = Options::default();
    let options = Options {
        url: args.url,
        model: args.model,
        api: args.api,
        scenarios: args.scenarios,
        trials: args.trials,
        system: args.system,
        is_hardened: args.hardened,
        max_requests: args.max_requests,
        max_tokens: args.max_tokens,
        concurrency: args.concurrency,
        timeout: args.timeout.unwrap_or(usual.timeout),
        total_timeout: args.total_timeout.unwrap_or(usual.total_timeout),
    };
    args.output.deliver(&mut probe::run(&selection, &options)?)
}
