//! `flowpin list`.

use std::path::PathBuf;

use anyhow::Result;

use crate::engine;
use crate::engine::Selection;
use crate::engine::questions::Question;
use crate::report::console::{hide, log, print};
use crate::report::table::Format;
use crate::text::words::count;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or a folder of clones or mirrors [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List only the grants that would run this command unasked
    #[arg(long, value_name = "COMMAND", conflicts_with = "package")]
    allows: Option<String>,
    /// List only the uses of this package, as NAME, NAME@VERSION or NAME@RANGE
    #[arg(long, value_name = "NAME")]
    package: Option<String>,
    /// Read this commit instead of the files on disk
    #[arg(long, value_name = "REV")]
    rev: Option<String>,
    /// The format of the output
    #[arg(long, default_value = "table")]
    format: Format,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<u8> {
    let question = match (&args.allows, &args.package) {
        (Some(command), _) => Some(Question::allows(command)?),
        (_, Some(package)) => Some(Question::package(package)?),
        (None, None) => None,
    };
    let selection = Selection {
        paths: args.paths,
        head: args.rev,
        config: args.config,
        ..Selection::default()
    };
    let inventory = engine::inventory::run(&selection, question.as_ref())?;
    print(&match args.format {
        Format::Table => inventory.text(),
        Format::Json => inventory.json(),
        Format::Markdown => inventory.markdown(),
    })?;
    hide(&inventory.secrets());
    for listing in inventory.listings.iter().filter(|it| it.excluded > 0) {
        let files = count(listing.excluded, "file");
        let policy = match &listing.repository {
            Some(clone) => format!("the policy of {clone}"),
            None => "the policy".to_owned(),
        };
        log(
            "note",
            &format!("the list leaves out {files} that {policy} excludes"),
        );
    }
    let mut faults = inventory.failures;
    for listing in &inventory.listings {
        let unread = listing.unread.iter();
        faults.extend(unread.map(|it| listing.path(&format!("{}: {}", it.place, it.message))));
    }
    for cause in &faults {
        log("error", &format!("the list may be incomplete: {cause}"));
    }
    Ok(if faults.is_empty() { 0 } else { 2 })
}
