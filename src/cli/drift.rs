//! `flowpin drift`.

use anyhow::Result;

use super::listing::{ListingArgs, word};
use super::output::Output;
use crate::engine::drift::{Outcome, Scan, Shard};
use crate::policy::OnDrift;
use crate::report::{FailOn, Report};
use crate::{engine, github};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    listing: ListingArgs,
    /// Whether drift is an error, a warning or a note [default: the policy's on_drift, or else error]
    #[arg(long, value_name = "MODE", value_parser = word::<OnDrift>())]
    on_drift: Option<OnDrift>,
    /// Keep one GitHub issue open for each server that has drifted
    #[arg(long)]
    issue: bool,
    /// Scan only the I-th of N parts of the servers, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<u8> {
    let wanted = Scan {
        options: args.listing.options(),
        on_drift: args.on_drift,
        shard: args.shard,
    };
    args.output
        .deliver(&mut scan(&wanted, args.issue, args.output.fail_on)?)
}

/// Scans the servers and, with `keeps_issues`, brings their GitHub issues up to date.
pub fn scan(wanted: &Scan, keeps_issues: bool, fail_on: FailOn) -> Result<Report> {
    let Outcome { mut report, listed } = engine::drift::run(wanted)?;
    report.fail_on = fail_on;
    if keeps_issues {
        github::issues::sync(&report, &listed);
    }
    Ok(report)
}
