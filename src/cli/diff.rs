//! `flowpin diff`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::engine;

#[derive(clap::Args)]
pub struct Args {
    /// The earlier pin file or saved tools/list result
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut report = engine::diff::run(&args.old, &args.new, args.config.clone())?;
    args.output.deliver(&mut report)
}
