//! `drift`: compares live servers with their pins. It writes no pin file, whatever `on_drift` says.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use super::live::fleet::{Fleet, PinnedServer};
use super::live::listed::Listed;
use super::live::options::Options;
use super::live::run::{ListingRun, NewIssuer};
use super::trial::judge;
use crate::analysis::flows::Analysis;
use crate::analysis::pins::Change;
use crate::analysis::reach;
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::Pair;
use crate::inputs::shown::Section;
use crate::launch::server::Server;
use crate::policy::{OnDrift, Policy};
use crate::report::console::log;
use crate::report::{Earlier, Report};
use crate::revision::Revision;
use crate::rules::flows::steps;
use crate::rules::{drift, pins};
use crate::text::words::{Word, quote, quote_all, word_enum};

pub struct Scan {
    pub options: Options,
    /// In place of the policy's.
    pub on_drift: Option<OnDrift>,
    pub shard: Option<Shard>,
    pub packages: Option<Packages>,
}

word_enum! { Packages { Fixed = "fixed", Unfixed = "unfixed" } }

impl Packages {
    /// `Unfixed` if someone outside the repository may decide what code the server runs next time.
    pub fn of(server: &Server, revision: &Revision) -> Self {
        if reach::may_fetch_unfixed(revision, server) {
            Self::Unfixed
        } else {
            Self::Fixed
        }
    }
}

impl Scan {
    fn covers(&self, server: &str) -> bool {
        self.shard.is_none_or(|shard| shard.holds(server))
    }

    /// Its own category keeps an upload from closing the alerts of `check`, or of other servers.
    fn category(&self) -> String {
        let mut category = "drift".to_owned();
        if let Some(packages) = self.packages {
            category += &format!("-{packages}");
        }
        if let Some(Shard { number, count }) = self.shard {
            category += &format!("-{number}-of-{count}");
        }
        category
    }

    fn severity(&self, policy: &Policy) -> Severity {
        match self.on_drift.unwrap_or(policy.on_drift) {
            OnDrift::Error => Severity::Error,
            OnDrift::Warn => Severity::Warning,
            OnDrift::Accept => Severity::Note,
        }
    }
}

pub struct Outcome {
    pub report: Report,
    /// The servers that answered.
    pub listed: Vec<String>,
}

pub fn run(scan: &Scan) -> Result<Outcome> {
    let fleet = Fleet::open(&scan.options)?;
    let mut run = ListingRun::list(&fleet, targets(&fleet, scan)?, &scan.options, None)?;
    if scan.options.wants_all() {
        let skipped = fleet
            .policy
            .skipped
            .iter()
            .filter(|skip| scan.covers(&skip.name));
        skipped.for_each(|skip| run.note_skipped(skip));
    }
    let mut drifted = Vec::new();
    for live in &run.listed {
        drifted.extend(drift_of(live, &fleet.policy, scan));
        run.trial.findings.extend(flaws_of_pins(&live.target));
    }
    name_steps(&fleet, &run.listed, &mut drifted);
    for (change, finding) in drifted {
        run.trial.report.changes.push(change);
        run.trial.findings.push(finding);
    }

    let mut listed: Vec<String> = run
        .listed
        .iter()
        .map(|live| live.target.name.clone())
        .collect();
    for moved in std::mem::take(&mut run.new_issuers) {
        let unlisted = moved
            .finding
            .server
            .iter()
            .filter(|_| moved.failure.is_some());
        listed.extend(unlisted.map(ToString::to_string));
        report_new_issuer(moved, scan.severity(&fleet.policy), &fleet.policy, &mut run);
    }
    let mut report = run.into_report();
    report.earlier = Earlier::Pins;
    report.category = Some(scan.category());
    Ok(Outcome { report, listed })
}

/// A server that was not listed may not pass: unless the drift is an error, that is reported too.
fn report_new_issuer(moved: NewIssuer, severity: Severity, policy: &Policy, run: &mut ListingRun) {
    let severity = severity.min(moved.finding.severity);
    let mut finding = moved.finding.severity(severity);
    if let Some(failure) = moved.failure {
        let judged = judge(policy, vec![finding.clone()]).findings;
        if judged.iter().any(|drift| drift.severity == Severity::Error) {
            finding = drift::unlisted(finding);
        } else {
            run.leave_unchecked(failure);
        }
    }
    run.trial.findings.push(finding);
}

/// `check` gates these. Here they say how far the comparison can be trusted.
fn flaws_of_pins(target: &PinnedServer) -> Vec<Finding> {
    let findings = target.pins.iter().flat_map(|pins| &pins.findings);
    findings
        .filter(|finding| {
            matches!(
                finding.rule,
                Rule::WeakPin | Rule::PinMismatch | Rule::PinInvalid
            )
        })
        .map(|flaw| Finding {
            new: false,
            ..flaw.clone()
        })
        .collect()
}

/// Adds to each change the flow steps that it affects, and those that accepting it would break.
fn name_steps(fleet: &Fleet, live: &[Listed], drifted: &mut [(Change, Finding)]) {
    let (pinned, mut accepted) = (fleet.snapshot.project(), fleet.snapshot.project());
    for catalog in &mut accepted.catalogs {
        let listed = live
            .iter()
            .find(|live| live.target.path == catalog.source.path);
        *catalog = listed.and_then(Listed::catalog).unwrap_or(catalog);
    }
    let before = Analysis::new(&pinned, &fleet.policy);
    steps::name_broken(&before, &Analysis::new(&accepted, &fleet.policy), drifted);
    steps::name_affected(&before, drifted);
}

fn targets<'s>(fleet: &'s Fleet, scan: &Scan) -> Result<Vec<PinnedServer<'s>>> {
    let (options, pinned) = (&scan.options, fleet.pinned_names());
    let mut names: BTreeSet<&str> = options.servers.iter().map(String::as_str).collect();
    if names.is_empty() {
        if pinned.is_empty() && !(options.wants_all() && fleet.skips_every_server()) {
            bail!("there is no pin file to compare with: run `flowpin lock` first");
        }
        names = pinned;
    }
    if options.wants_all() {
        let mut unpinned = &fleet.configured_names() - &names;
        fleet.drop_skipped(&mut unpinned);
        fleet.drop_skipped(&mut names);
        if !unpinned.is_empty() {
            let unpinned = quote_all(unpinned, "and");
            log(
                "warning",
                &format!("not scanned, as there is no pin file: {unpinned}"),
            );
        }
    }
    let mut targets = fleet.targets(&names, options)?;
    if let Some(PinnedServer { name, .. }) = targets.iter().find(|target| target.pins.is_none()) {
        bail!(
            "{} has no pin file to compare with: run `flowpin lock` for it first",
            quote(name)
        );
    }
    targets.retain(|target| scan.covers(&target.name));
    if let Some(wanted) = scan.packages {
        let packages = |server| Packages::of(server, &fleet.revision);
        targets.retain(|target| target.server.map_or(Packages::Fixed, packages) == wanted);
    }
    Ok(targets)
}

/// The changes from one server's pins to its listing, each with its `drift` finding. The run
/// moves those to the lines of the pin file.
fn drift_of(live: &Listed, policy: &Policy, scan: &Scan) -> Vec<(Change, Finding)> {
    let target = &live.target;
    let Some(pinned) = target.pinned() else {
        return Vec::new();
    };
    let command = scan.options.lock_command(&target.name, target.is_process());
    let pair = Pair {
        old: Some(pinned),
        new: live.catalog(),
    };
    let mut drifted = Vec::new();
    for (change, finding) in pins::compare_live(&pair) {
        let mut finding = drift::from_change(&change, finding, scan.severity(policy), &command);
        if !pinned.knows_clients() && needs_newer_pins(&change) {
            finding = drift::never_pinned(finding);
        }
        drifted.push((change, finding));
    }
    drifted
}

/// Whether it is to something that earlier releases did not list.
fn needs_newer_pins(change: &Change) -> bool {
    let sections = Section::LIVE_ONLY.map(Section::word);
    let is_in_newer_section = change
        .fields
        .iter()
        .any(|field| sections.contains(&&**field));
    !change.shown_to.is_empty() || change.tool.is_none() && is_in_newer_section
}

#[derive(Clone, Copy)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// By the name alone, so that adding a server moves no other.
    fn holds(self, server: &str) -> bool {
        let digest = Sha256::digest(server);
        u32::from_be_bytes(std::array::from_fn(|index| digest[index])) % self.count
            == self.number - 1
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(i, n)| {
            Some(Self {
                number: i.trim().parse().ok()?,
                count: n.trim().parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}
