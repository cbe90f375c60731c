//! `flowpin lock`.

use anyhow::Result;

use super::listing::{ListingArgs, word};
use super::output::Output;
use crate::engine;
use crate::engine::live::options::Relisting;
use crate::mcp::Revision;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Ask for this protocol revision [default: the last one given, or else ChainWeaver's, 2025-11-25]
    #[arg(long, value_name = "REVISION", value_parser = word::<Revision>())]
    protocol: Option<Revision>,
    /// List as a client that can ask its user questions [default: as configured, or as in the pin file]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    elicitation: Option<bool>,
    /// Sign in to the named server with a browser, if it asks for OAuth
    #[arg(long, requires = "servers", conflicts_with_all = ["from", "command"])]
    login: bool,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<u8> {
    let relisting = Relisting {
        protocol: args.protocol,
        elicitation: args.elicitation,
        login: args.login,
    };
    let mut report = engine::lock::run(&args.listing.options(), &relisting)?;
    args.output.deliver(&mut report)
}
