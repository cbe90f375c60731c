//! `lock`: lists servers and writes their pin files.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::live::fleet::{Fleet, PinnedServer, catalog_of};
use super::live::listed::Listed;
use super::live::options::{Options, Origin, Relisting};
use super::live::run::ListingRun;
use super::live::{destination, packages, pin_file, provenance};
use super::trial::{Trial, judge};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, shows_text};
use crate::inputs::shown::Section;
use crate::inputs::{Kind, Pair};
use crate::report::console::log;
use crate::report::{CheckedFile, Earlier, Report};
use crate::revision::write::{clear_leftovers, write_atomically};
use crate::rules::{self, pins};
use crate::syntax::{Budget, Language, Limits, json};
use crate::text::source::Span;
use crate::text::words::{count, join, quote, quote_all};

pub fn run(options: &Options, relisting: &Relisting) -> Result<Report> {
    let fleet = Fleet::open(options)?;
    let wants_all = options.wants_all();
    let mut names: BTreeSet<&str> = options.servers.iter().map(String::as_str).collect();
    let mut skipped = &[][..];
    if wants_all {
        names = fleet.configured_names();
        names.extend(fleet.names_known_by_url());
        skipped = fleet.drop_skipped(&mut names);
    }
    let knows_none = names.is_empty() && skipped.is_empty();
    if wants_all && knows_none && fleet.unreadable_configs().next().is_none() {
        bail!(
            "no server is configured: add one to `servers` in the policy or to a client config, \
             or run `flowpin lock NAME --url URL` or `flowpin lock NAME -- COMMAND`"
        );
    }
    let mut targets = fleet.targets(&names, options)?;
    if !wants_all {
        fleet.prefer_own_pins(&mut targets);
    }
    clear_folders(&targets, &fleet);
    let mut run = ListingRun::list(&fleet, targets, options, Some(relisting))?;
    skipped.iter().for_each(|skip| run.note_skipped(skip));
    if wants_all {
        fleet
            .unreadable_configs()
            .for_each(|config| run.give_up_on(config));
    }
    for live in &mut run.listed {
        pin(live, &fleet, &mut run.trial);
        report_unlisted_entries(live, options, &mut run.trial);
        note_if_beyond_drift(live, options);
    }
    Ok(Report {
        earlier: Earlier::LastLock,
        ..run.into_report()
    })
}

fn clear_folders(targets: &[PinnedServer], fleet: &Fleet) {
    let files = targets.iter().map(|target| fleet.root.join(&target.path));
    let inside = files.filter(|file| destination::is_inside(file, &fleet.root));
    let folders: BTreeSet<_> = inside
        .filter_map(|file| Some(file.parent()?.to_owned()))
        .collect();
    folders.iter().for_each(|folder| clear_leftovers(folder));
}

fn report_unlisted_entries(live: &Listed, options: &Options, trial: &mut Trial) {
    let Some(source) = live.provenance() else {
        return;
    };
    let unlisted = provenance::unlisted_entries(&live.target, &source.identity);
    // Whoever types a URL or a command may be about to configure it.
    let is_typed = matches!(
        options.origin,
        Some(Origin::Url { .. } | Origin::Command { .. })
    );
    if is_typed && unlisted.len() == live.target.entries.len() {
        for finding in unlisted {
            log(
                "warning",
                &format!("{}; `flowpin check` will refuse that", finding.message),
            );
        }
    } else {
        trial.findings.extend(unlisted);
    }
}

/// No command or key is ever taken from a pin file.
fn note_if_beyond_drift(live: &Listed, options: &Options) {
    let is_unrecorded = match options.origin {
        Some(Origin::Command { .. }) => true,
        Some(Origin::Url { .. }) => {
            (live.provenance()).is_some_and(|source| source.identity.whole_url().is_none())
        }
        _ => false,
    };
    if is_unrecorded && live.is_on_disk && live.target.entries.is_empty() {
        let message = format!(
            "no config names {}, so `flowpin drift` cannot reach it; \
             add it to `servers` in the policy or to a client config",
            quote(&live.target.name)
        );
        log("note", &message);
    }
}

fn pin(live: &mut Listed, fleet: &Fleet, trial: &mut Trial) {
    let faults = judge(&fleet.policy, live.faults.clone()).findings;
    if faults.iter().any(|fault| fault.severity == Severity::Error) {
        let (path, name) = (&live.target.path, quote(&live.target.name));
        let message =
            format!("{path} was not written, since {name} lists a repeated or malformed entry");
        return log("error", &message);
    }
    match write(live, fleet) {
        Ok(outcome) => {
            live.is_on_disk = true;
            log(outcome, &summary(live));
            report_changes(live, trial);
            trial
                .findings
                .extend(too_large_to_check(live, fleet.limits));
            warn_of_kept_schemas(live);
        }
        Err(error) => {
            log("error", &format!("{error:#}"));
            trial.report.incomplete = true;
        }
    }
}

/// Returns the word for what became of the file.
fn write(live: &Listed, fleet: &Fleet) -> Result<&'static str> {
    let (target, text) = (&live.target, &live.settled.source.text);
    let (path, name) = (&target.path, quote(&target.name));
    if live.is_on_disk {
        return Ok("unchanged");
    }
    if live.catalog().is_none_or(is_empty) {
        bail!(
            "{path} was not written: {name} lists no tools, prompts or instructions, \
             so there is nothing to pin"
        );
    }
    if pin_file::holds_credential(&packages::without_record(live), &live.credentials) {
        bail!(
            "{path} was not written: {name} repeats a credential that it was given \
             in a schema, where it cannot be redacted"
        );
    }
    write_atomically(&destination::of(target, fleet)?, text.as_bytes())?;
    Ok(match target.pinned() {
        None => "created",
        Some(pinned) if pinned.has_definitions => "updated",
        Some(_) => "upgraded",
    })
}

fn is_empty(catalog: &Catalog) -> bool {
    catalog.tools.is_empty() && !shows_text(&catalog.items, &catalog.variants)
}

/// Such as "PATH pins 3 tools, 1 prompt and 2 variants".
fn summary(live: &Listed) -> String {
    let mut counts = Vec::new();
    if let Some(catalog) = live.catalog() {
        counts.push(count(catalog.tools.len(), "tool"));
        let sections = [
            Section::Prompts,
            Section::Skills,
            Section::ResourceTemplates,
        ];
        let others = sections.map(|section| (catalog.items_in(section).count(), section.noun()));
        let others = others
            .into_iter()
            .chain([(catalog.variants.len(), "variant")]);
        let present = others.filter(|&(number, _)| number > 0);
        counts.extend(present.map(|(number, noun)| count(number, noun)));
    }
    format!("{} pins {}", live.target.path, join(counts, "and"))
}

/// None of it gates here: the pull request is where it is reviewed.
fn report_changes(live: &Listed, trial: &mut Trial) {
    let is_first_lock = live.target.pins.is_none();
    if is_first_lock {
        trial.report.files.push(CheckedFile {
            path: live.target.path.clone(),
            kind: Kind::Pin,
        });
    }
    for (change, finding) in pins::compare_live(&Pair {
        old: live.target.pinned(),
        new: live.catalog(),
    }) {
        trial.report.changes.push(change);
        // In a first lock all is new, and the summary says so.
        if !is_first_lock {
            trial.findings.push(Finding {
                help: None,
                ..finding.severity(Severity::Note)
            });
        }
    }
}

fn too_large_to_check(live: &Listed, limits: Limits) -> Option<Finding> {
    let source = &live.settled.source;
    let size = source.text.len();
    let problem = if size > limits.max_bytes {
        let excess = format!("the file has {size} bytes");
        Limits::exceeded("max_bytes", limits.max_bytes, Span::default(), &excess)
    } else {
        json::parse(
            &source.text,
            Language::Json,
            &mut Budget::new(limits),
            &mut drop,
        )
        .err()?
    };
    (problem.rule == Rule::ParseLimit)
        .then(|| rules::live::too_large_to_check(&live.target.name, problem.found_in(source)))
}

fn warn_of_kept_schemas(live: &Listed) {
    let (Some(settled), Some(as_sent)) = (live.catalog(), catalog_of(&live.as_sent)) else {
        return;
    };
    let pairs = settled.tools.iter().zip(&as_sent.tools);
    let kept = pairs.filter(|(kept, sent)| kept.pinned_as() != sent.pinned_as());
    let names = quote_all(kept.map(|(tool, _)| &*tool.name), "and");
    if !names.is_empty() {
        let message = format!(
            "a volatile field keeps its pinned value in the schema of {names}; \
             ChainWeaver knows no volatile fields, and will see drift"
        );
        log("warning", &message);
    }
}
