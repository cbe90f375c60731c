//! `diff`: two pin files or saved listings, side by side.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Request;
use super::policies::{Policies, PolicyChoice};
use super::trial::Trial;
use crate::finding::{Finding, Findings};
use crate::inputs::catalog::{self, Catalog};
use crate::inputs::shown::Section;
use crate::inputs::{Kind, Pair, listing};
use crate::policy::{DEFAULT_PATH, Policy};
use crate::report::{CheckedFile, Earlier, Report};
use crate::revision::folder::Folder;
use crate::revision::{Revision, root};
use crate::rules::{self, pins};
use crate::text::source::Side;

pub fn run(old: &Path, new: &Path, config: Option<PathBuf>) -> Result<Report> {
    let policy = load_policy(config)?;
    let mut old = File::read(old, Side::Base, &policy)?;
    let mut new = File::read(new, Side::Head, &policy)?;
    share_server_name(&mut old.catalog, &mut new.catalog);

    let mut trial = Trial::new(&policy);
    let in_base = old.faults(&policy, &mut trial);
    let in_head = new.faults(&policy, &mut trial);
    let path = new.catalog.source.path.clone();
    let renames = HashMap::from([(path.as_str(), old.catalog.source.path.as_str())]);
    trial.add_faults(in_head, in_base, &renames);

    forget_unsaved(&mut old.catalog, &new.catalog);
    forget_unsaved(&mut new.catalog, &old.catalog);
    trial.add_pin_changes(pins::compare(&Pair {
        old: Some(&old.catalog),
        new: Some(&new.catalog),
    }));
    trial.report.files = vec![CheckedFile {
        path,
        kind: Kind::Pin,
    }];
    trial.report.earlier = Earlier::OldFile;
    Ok(trial.judge())
}

/// The policy of the current root, found without listing a folder that may be any size.
fn load_policy(config: Option<PathBuf>) -> Result<Policy> {
    let current = root::current_folder()?;
    let folder = Folder {
        root: root::on_disk(&current, DEFAULT_PATH)
            .unwrap_or(&current)
            .to_owned(),
        repository: None,
        named: [DEFAULT_PATH, ".github/flowpin.yaml"]
            .map(str::to_owned)
            .to_vec(),
        whole: false,
    };
    let request = Request {
        policy: config.map_or(PolicyChoice::Default, PolicyChoice::Outside),
        ..Request::of(Revision::open(folder, Side::Head)?)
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
            catalog::read(&source.path, &source, &root, &mut findings).filter(|_| {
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

    fn faults(&mut self, policy: &Policy, trial: &mut Trial) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.findings);
        rules::check_catalog(&self.catalog, policy, &mut findings);
        rules::tools::check_together(&[&self.catalog], &mut findings);

        let named = |finding: Finding| match finding.server {
            Some(_) => finding.server(&self.catalog.server),
            None => finding,
        };
        trial.unpack(findings).into_iter().map(named).collect()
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

/// A `tools/list` result holds only one client's tools, so it says nothing about the rest of a pin
/// file, unless instructions or prompts were saved with it.
fn forget_unsaved(pins: &mut Catalog, other: &Catalog) {
    if listing::is_listing(&pins.root) || !listing::is_listing(&other.root) {
        return;
    }
    let has = |field| other.root.get(field).is_some();
    pins.items.retain(|item| match item.section {
        Section::Instructions => has("instructions") || has("serverInfo"),
        Section::Prompts => has("prompts"),
        _ => false,
    });
    pins.variants.clear();
}
