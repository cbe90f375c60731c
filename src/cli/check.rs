//! `flowpin check`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::engine;
use crate::engine::selection::Selection;
use crate::policy::consent::Decision;
use crate::report::console::log;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders to report on [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Judge the change since this git revision, by that revision's policy
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Judge the change from this folder, by that folder's policy
    #[arg(long, value_name = "DIR", conflicts_with = "base")]
    base_dir: Option<PathBuf>,
    /// Check this git revision instead of the files on disk
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Allow class refs into this module and those under it; may be repeated
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    schema_ref_allow: Vec<String>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<u8> {
    let Args {
        paths,
        base,
        base_dir,
        head,
        config,
        schema_ref_allow,
        output,
    } = args;
    let mut request = Selection {
        paths,
        base,
        base_dir,
        head,
        config,
        allowed_modules: schema_ref_allow,
    }
    .open()?;
    request.lowest_gating = output.fail_on.lowest_gating();
    let mut report = engine::check::run(&request, |_| Decision::NotAsked)?;
    if report.files.is_empty() && report.findings.is_empty() {
        log(
            "warning",
            "found no flow file, pin file or client config that the policy does not exclude",
        );
    }
    output.deliver(&mut report)
}
