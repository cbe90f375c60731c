//! `flowpin log`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::engine::log::{Audit, Query};
use crate::github::api::Api;
use crate::github::audit::{self, Lookup};
use crate::report::console::{log, print};
use crate::report::log::{Log, Standing};
use crate::report::table::{Format, Table};
use crate::text::words::{count, join};

/// The report has the rest.
const MOST_CAUSES_LOGGED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A repository or a mirror, or a file or folder in one
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// The format of the output
    #[arg(long, default_value = "table")]
    format: Format,
    /// The newest commit
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    rev: String,
    /// Leave out this commit and all before it
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// The organisation's policy, which judges every commit beside the repository's own
    #[arg(long, value_name = "FILE")]
    org_policy: Option<PathBuf>,
    /// Pass over no commit, to test that doing so loses nothing
    #[arg(long, hide = true)]
    every_commit: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let audit = Audit::open(&Query {
        path: &args.path,
        newest: &args.rev,
        since: args.since.as_deref(),
        org_policy: args.org_policy.as_deref(),
        judges_every_commit: args.every_commit,
    })?;
    let mut history = audit.run()?;
    let is_looked_up = look_up(&audit, &args.rev, &mut history);
    print(&match args.format {
        Format::Table => history.table(Table::text, is_looked_up),
        Format::Json => history.json(),
        Format::Markdown => history.table(Table::markdown, is_looked_up),
    })?;
    log_gaps(&history);
    Ok(if history.is_complete() { 0 } else { 2 })
}

/// Returns whether GitHub was asked.
fn look_up(audit: &Audit, revision: &str, history: &mut Log) -> bool {
    if history.entries.is_empty() {
        return false;
    }
    let missing = match audit::name_of(&audit.repository).map(Api::for_history) {
        Some(api) if api.has_token() => {
            let branch = audit.repository.branch(revision);
            Lookup::new(&api, branch, &audit.steps).complete(&mut history.entries);
            return true;
        }
        Some(_) => "GITHUB_TOKEN",
        None if Api::default().has_token() => "GITHUB_REPOSITORY to OWNER/NAME",
        None => "GITHUB_TOKEN and GITHUB_REPOSITORY",
    };
    log(
        "note",
        &format!("for pull requests and who consented, set {missing}"),
    );
    false
}

/// One broken policy can keep thousands of commits from being judged, so each cause is told once.
fn log_gaps(history: &Log) {
    let mut commits: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for entry in &history.entries {
        let unjudged = entry.fault.as_ref().map(|cause| ("cannot judge", cause));
        let unknown = match &entry.standing {
            Standing::Unknown(cause) => Some(("cannot ask GitHub about", cause)),
            _ => None,
        };
        for gap in unjudged.into_iter().chain(unknown) {
            commits
                .entry(gap)
                .or_default()
                .push(entry.commit.id.to_string());
        }
    }
    for ((what, cause), ids) in commits.iter().take(MOST_CAUSES_LOGGED) {
        log("error", &format!("{what} {}:\n{cause}", join(ids, "and")));
    }
    if commits.len() > MOST_CAUSES_LOGGED {
        let rest = count(commits.len() - MOST_CAUSES_LOGGED, "more cause");
        log("error", &format!("the JSON report gives {rest}"));
    }
}
