//! `flowpin diff`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::output::Output;
use crate::analysis::pins;
use crate::engine::Request;
use crate::engine::judge::judge;
use crate::engine::policies::{Policies, PolicyChoice};
use crate::finding::{Finding, Findings, mark_existing};
use crate::inputs::catalog::{self, Catalog};
use crate::inputs::{Kind, Pair, listing};
use crate::policy::{DEFAULT_PATH, Policy};
use crate::report::{CheckedFile, Report};
use crate::revision::Revision;
use crate::revision::folder::Folder;
use crate::revision::git::Repository;
use crate::rules;
use crate::text::source::Side;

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
    let policy = load_policy(args.config.clone())?;
    let mut old = File::read(&args.old, Side::Base, &policy)?;
    let mut new = File::read(&args.new, Side::Head, &policy)?;
    share_server_name(&mut old.catalog, &mut new.catalog);
    let mut report = Report::default();
    let [before, mut raw] =
        [&mut old, &mut new].map(|file| file.check(&policy, &mut report.secrets));
    let renames = HashMap::from([(
        new.catalog.source.path.as_str(),
        old.catalog.source.path.as_str(),
    )]);
    mark_existing(&mut raw, &before, &renames);
    forget_unsaved(&mut old.catalog, &new.catalog);
    forget_unsaved(&mut new.catalog, &old.catalog);
    let mut caused = Findings::default();
    for (change, finding) in pins::compare(&Pair {
        old: Some(&old.catalog),
        new: Some(&new.catalog),
    }) {
        report.changes.push(change);
        caused.push(finding);
    }
    raw.extend(caused.into_vec());
    let judged = judge(&policy, raw);
    report.files = vec![CheckedFile {
        path: new.catalog.source.path.clone(),
        kind: Kind::Pin,
    }];
    report.ignored = judged.ignored;
    report.set_findings(judged.findings);
    args.output.deliver(&mut report)
}

/// The policy of the current root, found without listing a folder that may be any size.
fn load_policy(config: Option<PathBuf>) -> Result<Policy> {
    let current = std::env::current_dir().context("cannot find the current folder")?;
    let top = Repository::find_top(&current);
    let mut folders = current
        .ancestors()
        .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)));
    let root = folders
        .find(|folder| folder.join(DEFAULT_PATH).symlink_metadata().is_ok())
        .or(top);
    let named = [DEFAULT_PATH, ".github/flowpin.yaml"]
        .map(str::to_owned)
        .to_vec();
    let folder = Folder {
        root: root.unwrap_or(&current).to_owned(),
        repository: None,
        named,
        whole: false,
    };
    let request = Request {
        head: Revision::open(folder, Side::Head)?,
        base: None,
        base_tip: None,
        scope: Vec::new(),
        policy: config.map_or(PolicyChoice::Default, PolicyChoice::Outside),
        allowed_modules: Vec::new(),
        root_prefix: String::new(),
    };
    Ok(Policies::load(&request)?.in_force)
}

struct File {
    catalog: Catalog,
    findings: Findings,
}

impl File {
    fn read(path: &Path, side: Side, policy: &Policy) -> Result<Self> {
        let mut findings = Findings::default();
        let (source, root) = listing::parse_file(path, side, policy.limits.parse, &mut findings)?;
        let catalog = if listing::is_listing(&root) {
            Some(listing::read(
                &source,
                &root,
                server_in_name(path),
                &mut findings,
            )?)
        } else {
            catalog::read(&source, &root, &mut findings).filter(|_| {
                root.get("tools")
                    .is_some_and(|tools| tools.as_map().is_some())
            })
        };
        let Some(catalog) = catalog else {
            bail!(
                "{}: this is neither a pin file nor a tools/list result, which both have `tools`",
                source.at(root.anchor())
            );
        };
        Ok(Self { catalog, findings })
    }

    fn check(&mut self, policy: &Policy, secrets: &mut Vec<String>) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        rules::check_catalog(&self.catalog, policy, &mut findings);
        rules::tools::check_together(&[&self.catalog], &mut findings);
        secrets.append(&mut findings.secrets);
        let named = |finding: Finding| match finding.server {
            Some(_) => finding.server(&self.catalog.server),
            None => finding,
        };
        findings.into_vec().into_iter().map(named).collect()
    }
}

/// `git` for `git.json` and `git@1.2.json`.
fn server_in_name(path: &Path) -> &str {
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    name.split(['@', '.'])
        .find(|part| !part.is_empty())
        .unwrap_or("default")
}

/// The two files are of one server, unless each has a `server` and those differ.
fn share_server_name(old: &mut Catalog, new: &mut Catalog) {
    let is_pin_file = |catalog: &Catalog| !listing::is_listing(&catalog.root);
    let is_named =
        |catalog: &Catalog| is_pin_file(catalog) && catalog.root.given("server").is_some();
    match (is_named(old), is_named(new)) {
        (true, true) => {}
        (true, false) => new.server.value = old.server.value.clone(),
        (false, false) if is_pin_file(old) && !is_pin_file(new) => {
            new.server.value = old.server.value.clone()
        }
        (false, _) => old.server.value = new.server.value.clone(),
    }
}

/// Instructions and prompts are no part of a `tools/list` result, so one that was saved without
/// them says nothing about those in a pin file.
fn forget_unsaved(pins: &mut Catalog, other: &Catalog) {
    if listing::is_listing(&pins.root) || !listing::is_listing(&other.root) {
        return;
    }
    if ["instructions", "serverInfo"]
        .iter()
        .all(|field| other.root.get(field).is_none())
    {
        pins.instructions = None;
    }
    if other.root.get("prompts").is_none() {
        pins.prompts.clear();
    }
}
