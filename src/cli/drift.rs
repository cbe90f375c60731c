//! `flowpin drift`. It writes no pin file, whatever `on_drift` says.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use super::listing::{Options, word};
use super::output::Output;
use crate::analysis::flows::Analysis;
use crate::analysis::pins::{self, Change, Trust};
use crate::engine::live::listed::Live;
use crate::engine::live::site::{Site, Subject};
use crate::engine::live::survey::Survey;
use crate::finding::{Finding, Rule, Severity};
use crate::github;
use crate::inputs::Pair;
use crate::policy::{OnDrift, Policy};
use crate::report::Report;
use crate::report::console::log;
use crate::rules::flows::steps;
use crate::schema::Compatibility;
use crate::text::words::{quote, quote_all};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    options: Options,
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
    args.output.deliver(&mut scan(args)?)
}

/// The scan without its output, for the action.
pub fn scan(args: &Args) -> Result<Report> {
    let site = Site::open(&args.options)?;
    let mut survey = Survey::take(&site, subjects(&site, args)?, &args.options, None)?;
    let mut drifted: Vec<(Change, Finding)> = survey
        .live
        .iter()
        .flat_map(|live| drift_of(live, &site.policy, args))
        .collect();
    name_steps(&site, &survey.live, &mut drifted);
    for (change, finding) in drifted {
        survey.report.changes.push(change);
        survey.findings.push(finding);
    }
    for pins in survey.live.iter().filter_map(|live| live.subject.pins) {
        // `check` gates these. Here they say how far the comparison can be trusted.
        let is_flaw = |finding: &&Finding| {
            matches!(
                finding.rule,
                Rule::WeakPin | Rule::PinMismatch | Rule::PinInvalid
            )
        };
        survey
            .findings
            .extend(pins.findings.iter().filter(is_flaw).map(|flaw| Finding {
                new: false,
                ..flaw.clone()
            }));
    }
    let listed: Vec<String> = survey
        .live
        .iter()
        .map(|live| live.subject.name.clone())
        .collect();
    // A category of its own, so that an upload does not close the alerts of `check` or another shard.
    let category = args.shard.map_or_else(
        || "drift".into(),
        |shard| format!("drift-{}-of-{}", shard.number, shard.count),
    );
    let report = Report {
        fail_on: args.output.fail_on,
        category: Some(category),
        ..survey.into_report()
    };
    if args.issue {
        github::issues::sync(&report, &listed);
    }
    Ok(report)
}

/// Adds to each change the flow steps that it affects, and those that accepting it would break.
fn name_steps(site: &Site, live: &[Live], drifted: &mut [(Change, Finding)]) {
    let (pinned, mut accepted) = (site.snapshot.project(), site.snapshot.project());
    for catalog in &mut accepted.catalogs {
        let listed = live
            .iter()
            .find(|live| live.subject.path == catalog.source.path);
        *catalog = listed.and_then(Live::catalog).unwrap_or(catalog);
    }
    let before = Analysis::new(&pinned, &site.policy);
    steps::name_broken(&before, &Analysis::new(&accepted, &site.policy), drifted);
    steps::name_affected(&before, drifted);
}

fn subjects<'s>(site: &'s Site, args: &Args) -> Result<Vec<Subject<'s>>> {
    let (options, pinned) = (&args.options, site.pinned_names());
    let mut names: BTreeSet<&str> = options.servers.iter().map(String::as_str).collect();
    if names.is_empty() {
        if pinned.is_empty() {
            bail!("there is no pin file to compare with: run `flowpin lock` first");
        }
        let unpinned = quote_all(site.configured_names().difference(&pinned), "and");
        if !unpinned.is_empty() && !options.has_origin() {
            log(
                "warning",
                &format!("not scanned, for want of a pin file: {unpinned}"),
            );
        }
        names = pinned;
    }
    let mut subjects = site.subjects(&names, options)?;
    if let Some(Subject { name, .. }) = subjects.iter().find(|subject| subject.pins.is_none()) {
        bail!(
            "{} has no pin file to compare with: run `flowpin lock` for it first",
            quote(name)
        );
    }
    subjects.retain(|subject| args.shard.is_none_or(|shard| shard.holds(&subject.name)));
    Ok(subjects)
}

/// The changes from one server's pins to its listing, each with its `drift` finding. The survey
/// moves those to the lines of the pin file.
fn drift_of(live: &Live, policy: &Policy, args: &Args) -> Vec<(Change, Finding)> {
    let subject = &live.subject;
    let Some(pinned) = subject.pinned() else {
        return Vec::new();
    };
    let severity = match args.on_drift.unwrap_or(policy.on_drift) {
        OnDrift::Error => Severity::Error,
        OnDrift::Warn => Severity::Warning,
        OnDrift::Accept => Severity::Note,
    };
    let command = args
        .options
        .lock_command(&subject.name, subject.is_process());
    let help = format!("to accept this, run `{command}` and commit the pin file");
    let relabel = |(change, finding): (Change, Finding)| {
        let is_harmless =
            change.compatibility == Compatibility::Compatible && change.trust == Trust::Same;
        let mut finding = finding
            .severity(if is_harmless {
                Severity::Note
            } else {
                severity
            })
            .help(&help);
        if is_harmless && change.old_fingerprint != change.new_fingerprint {
            finding = finding
                .detail("ChainWeaver compares only fingerprints, so it will still see drift");
        }
        (
            change,
            Finding {
                rule: Rule::Drift,
                ..finding
            },
        )
    };
    pins::compare_live(&Pair {
        old: Some(pinned),
        new: live.catalog(),
    })
    .into_iter()
    .map(relabel)
    .collect()
}

#[derive(Clone, Copy)]
struct Shard {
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
        let number = |text: &str| text.trim().parse().ok();
        let shard = text.split_once('/').and_then(|(i, n)| {
            Some(Self {
                number: number(i)?,
                count: number(n)?,
            })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}
