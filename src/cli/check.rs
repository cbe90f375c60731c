//! `flowpin check`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::Output;
use crate::engine::Selection;
use crate::engine::{self, Request};
use crate::policy::consent::Decision;
use crate::report::Report;
use crate::report::console::log;

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders to report on [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Judge the change since this git revision, by that revision's policy
    #[arg(long, value_name = "REV", group = "any_base")]
    base: Option<String>,
    /// Judge the change from this folder, by that folder's policy
    #[arg(long, value_name = "DIR", group = "any_base")]
    base_dir: Option<PathBuf>,
    /// Check this git revision instead of the files on disk
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// The policy file [default: .github/flowpin.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The organisation's policy, which the repository's cannot loosen
    #[arg(long, value_name = "FILE")]
    org_policy: Option<PathBuf>,
    /// Vouch that this person has read the change and consented to it; needs a base
    #[arg(long, value_name = "NAME", requires = "any_base", value_parser = person)]
    consent_by: Option<String>,
    /// Who made the change, for a policy whose `consent.second_person` asks for someone else
    #[arg(long, value_name = "NAME", requires = "consent_by", value_parser = person)]
    author: Option<String>,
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
        org_policy,
        consent_by,
        author,
        schema_ref_allow,
        output,
    } = args;
    let selection = Selection {
        paths,
        base,
        base_dir,
        head,
        config,
        org_policy,
        allowed_modules: schema_ref_allow,
    };
    let mut request = selection.open()?;
    request.lowest_gating = output.fail_on.lowest_gating();
    let mut report = engine::check::run(&request, |terms, report| match &consent_by {
        Some(name) => {
            let commit = consented_commit(selection.clone(), &request, report);
            Decision::vouched(name, author.as_deref(), commit, terms)
        }
        None => Decision::NotAsked,
    })?;
    if report.files.is_empty() && report.findings.is_empty() {
        log(
            "warning",
            "nothing was checked: there is no flow file, pin file or client config here, \
             or the policy excludes them all",
        );
    }
    // Freeing the list of a large repository takes a while, and nothing needs to wait for it.
    rayon::spawn(move || drop(request));
    output.deliver(&mut report)
}

fn consented_commit(selection: Selection, request: &Request, report: &Report) -> Option<String> {
    let commit = engine::consented::commit(selection, request, report);
    if commit.is_none() && request.head_commit.is_some() {
        let message = "the change is not all committed, so the consent names no commit";
        log("note", message);
    }
    commit.map(|id| id.to_string())
}

/// A CI variable that is not set must not pass for a person.
fn person(name: &str) -> Result<String, &'static str> {
    match name.trim() {
        "" => Err("it must name the person"),
        name => Ok(name.to_owned()),
    }
}
