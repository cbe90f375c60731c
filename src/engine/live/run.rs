//! What `lock` and `drift` both do first: list each server, and build the pin file that it gives.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::fleet::{Fleet, PinnedServer, catalog_of};
use super::listed::{Listed, live_path};
use super::options::{Options, Origin, Relisting};
use super::pin_file::{self, PinFile};
use super::volatile;
use crate::engine::document::Document;
use crate::engine::trial::Trial;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::catalog::{Catalog, FORMAT_VERSION};
use crate::inputs::{Kind, listing};
use crate::mcp::endpoint::Secrets;
use crate::mcp::{self, Client, Failure, Job, Listing};
use crate::report::console::{self, log};
use crate::report::{CheckedFile, Report};
use crate::rules;
use crate::syntax::{self, Budget, Language};
use crate::text::source::{Side, Source};
use crate::text::words::quote;

pub struct ListingRun<'s> {
    pub(super) fleet: &'s Fleet,
    pub listed: Vec<Listed<'s>>,
    pub(in crate::engine) trial: Trial<'s>,
}

/// A server that is being asked.
struct Pending<'s> {
    target: PinnedServer<'s>,
    client: Client,
    credentials: Vec<String>,
}

impl<'s> ListingRun<'s> {
    /// Without `relisting`, each server is listed just as its pin file records.
    pub fn list(
        fleet: &'s Fleet,
        targets: Vec<PinnedServer<'s>>,
        options: &Options,
        relisting: Option<&Relisting>,
    ) -> Result<Self> {
        let mut run = Self {
            fleet,
            listed: Vec::new(),
            trial: Trial::new(&fleet.policy),
        };
        run.trial
            .report
            .secrets
            .extend(fleet.snapshot.secrets().cloned());
        run.trial.report.root_prefix.clone_from(&fleet.root_prefix);
        console::hide(fleet.snapshot.secrets());

        let (mut jobs, mut pending) = (Vec::new(), Vec::new());
        for target in targets {
            if !run.admit(&target) {
                continue;
            }
            if let Some(Origin::File(file)) = &options.origin {
                let mut faults = Findings::default();
                let limits = fleet.policy.limits.parse;
                let catalog = listing::load(file, &target.name, limits, &mut faults)?;
                run.add(target, &catalog, None, faults, Vec::new());
                continue;
            }
            let mut secrets = Secrets::default();
            match run.address(&target, options, &mut secrets) {
                Ok(address) => {
                    let client = client_for(&target, relisting);
                    jobs.push(Job {
                        name: target.name.clone(),
                        address,
                        client,
                    });
                    pending.push(Pending {
                        target,
                        client,
                        credentials: secrets.credentials,
                    });
                }
                Err(failure) => run.unreachable(&target, failure),
            }
        }
        let results = mcp::list_all(jobs, options.patience.bounds(fleet.policy.limits.parse))?;
        for (pending, result) in pending.into_iter().zip(results) {
            match result {
                Ok(listing) => run.receive(pending, &listing),
                Err(failure) => run.unreachable(&pending.target, failure),
            }
        }
        Ok(run)
    }

    /// Whether the server's pin file, if it has one, can be compared with.
    fn admit(&mut self, target: &PinnedServer) -> bool {
        let Some(pins) = target.pins else {
            return true;
        };
        self.trial.report.files.push(CheckedFile {
            path: target.path.clone(),
            kind: Kind::Pin,
        });
        if !is_usable(pins) {
            self.give_up_on(pins);
        }
        is_usable(pins)
    }

    fn receive(&mut self, pending: Pending<'s>, listing: &Listing) {
        let Pending {
            target,
            client,
            credentials,
        } = pending;
        let mut faults = Findings::default();
        let catalog = match self.read(&target, listing, &credentials, &mut faults) {
            Ok(catalog) => catalog,
            Err(failure) => return self.unreachable(&target, failure),
        };
        if let (Some(asked), Some(used)) = (client.revision, listing.client.revision)
            && asked != used
        {
            let name = quote(&target.name);
            let message =
                format!("{name} would not speak revision {asked}, so it was listed under {used}");
            log("warning", &message);
        }
        self.add(target, &catalog, Some(listing.client), faults, credentials);
    }

    /// Reports a file that cannot be read, which leaves something unchecked.
    pub fn give_up_on(&mut self, document: &Document) {
        self.trial
            .findings
            .extend(document.findings.iter().cloned());
        self.trial.report.incomplete = true;
        log(
            "error",
            &format!("cannot read {}: repair or delete it", document.path),
        );
    }

    pub fn unreachable(&mut self, target: &PinnedServer, failure: Failure) {
        let Failure {
            cause,
            details,
            help,
        } = failure;
        let message = format!("{} could not be listed: {cause}", quote(&target.name));
        let finding =
            Finding::new(Rule::ServerUnreachable, target.place(), message).server(&target.name);
        self.trial.findings.push(Finding {
            details,
            help,
            ..finding
        });
        self.trial.report.incomplete = true;
    }

    /// Reads a live listing as a saved one is read, so that both have the same faults found.
    fn read(
        &self,
        target: &PinnedServer,
        listing: &Listing,
        credentials: &[String],
        faults: &mut Findings,
    ) -> Result<Catalog, Failure> {
        let source = Source::new(
            live_path(target),
            pin_file::saved_form(listing, credentials),
            Side::Head,
        );
        let root = syntax::json::parse(
            &source.text,
            Language::Json,
            &mut Budget::new(self.fleet.policy.limits.parse),
            &mut drop,
        );
        let root = root.map_err(|problem| Failure {
            help: problem.help,
            ..Failure::new(problem.message)
        })?;
        listing::read(&source, &root, &target.name, faults)
            .map_err(|error| Failure::new(format!("{error:#}")))
    }

    fn add(
        &mut self,
        target: PinnedServer<'s>,
        listed: &Catalog,
        client: Option<Client>,
        faults: Findings,
        credentials: Vec<String>,
    ) {
        let (policy, pinned) = (&self.fleet.policy, target.pinned());
        let parse = |file: PinFile| match (file.text(&target.name, pinned), target.pins) {
            (text, Some(pins)) if text == pins.source.text => Arc::clone(pins),
            (text, _) => Arc::new(Document::parse(
                &target.path,
                Kind::Pin,
                Source::new(&target.path, text, Side::Head),
                policy,
            )),
        };
        let mut file = PinFile::new(listed, client, pinned);
        let as_sent = parse(file.clone());
        let mut settled = Arc::clone(&as_sent);
        if let Some(pinned) = pinned.filter(|_| !policy.volatile.is_empty()) {
            volatile::keep_pinned(&mut file, pinned, &policy.volatile);
            settled = parse(file);
        }
        if let Some(unread) = [&as_sent, &settled]
            .into_iter()
            .find(|document| document.content.is_none())
        {
            let cause = unread.findings.last().map_or("", |fault| &fault.message);
            return self.unreachable(
                &target,
                Failure::new(format!("its pin file could not be read back: {cause}")),
            );
        }
        let is_on_disk = target.pins.is_some_and(|pins| Arc::ptr_eq(pins, &settled));
        let faults = faults
            .into_vec()
            .into_iter()
            .map(|fault| fault.server(&target.name))
            .collect();
        self.listed.push(Listed {
            target,
            settled,
            as_sent,
            faults,
            credentials,
            is_on_disk,
        });
    }

    /// Adds what the tool rules find in the live definitions, and applies the policy.
    pub fn into_report(mut self) -> Report {
        let (now, before) = self.tool_faults();
        self.trial.add_faults(now, before, &HashMap::new());
        let findings = &mut self.trial.findings;
        findings.retain(|finding| {
            finding.new
                || self
                    .listed
                    .iter()
                    .any(|live| live.target.path == finding.place.path())
        });
        findings.extend(self.listed.iter().flat_map(|live| &live.faults).cloned());
        for live in &self.listed {
            findings
                .iter_mut()
                .for_each(|finding| live.place_on_disk(finding));
        }

        let failed = failures(findings);
        let mut report = self.trial.judge();
        if failures(&report.findings) < failed {
            log(
                "error",
                "a server could not be listed; the policy hides the finding, but that is no pass",
            );
        }
        report.files.sort_by(|a, b| a.path.cmp(&b.path));
        report
    }

    /// What the tool rules find with the servers as they were listed, and as they are pinned.
    fn tool_faults(&self) -> (Vec<Finding>, Vec<Finding>) {
        let pinned = self.fleet.snapshot.project().catalogs;
        let mut current = pinned.clone();
        current.retain(|catalog| {
            self.listed
                .iter()
                .all(|live| live.target.path != catalog.source.path)
        });
        current.extend(
            self.listed
                .iter()
                .filter_map(|live| catalog_of(&live.as_sent)),
        );
        current.sort_by_key(|catalog| &catalog.source.path);

        let (mut now, mut before) = (together(&current), together(&pinned));
        for live in &self.listed {
            // What makes a pin file invalid is among the faults already, at its place in the listing.
            let own = live.as_sent.findings.iter();
            now.extend(
                own.filter(|finding| finding.rule != Rule::PinInvalid)
                    .cloned(),
            );
            before.extend(
                live.target
                    .pins
                    .iter()
                    .flat_map(|pins| &pins.findings)
                    .cloned(),
            );
        }
        (now, before)
    }
}

fn failures(findings: &[Finding]) -> usize {
    findings
        .iter()
        .filter(|finding| finding.rule == Rule::ServerUnreachable)
        .count()
}

fn together(catalogs: &[&Catalog]) -> Vec<Finding> {
    let mut findings = Findings::default();
    rules::tools::check_together(catalogs, &mut findings);
    findings.into_vec()
}

/// Whether a pin file can be compared with and built on. One of a later format cannot.
fn is_usable(pins: &Document) -> bool {
    let version = |catalog: &Catalog| {
        catalog
            .root
            .given("format_version")
            .map(syntax::Node::as_f64)
    };
    catalog_of(pins).is_some_and(|catalog| {
        version(catalog).is_none_or(|version| version == Some(FORMAT_VERSION.into()))
    })
}

fn client_for(target: &PinnedServer, relisting: Option<&Relisting>) -> Client {
    let recorded = target.pinned().and_then(pin_file::recorded_client);
    let configured = target
        .server
        .filter(|server| server.entry.given("elicitation").is_some())
        .map(|server| server.elicitation);
    let (revision, elicitation) = (
        recorded.and_then(|client| client.revision),
        recorded.map(|client| client.elicitation),
    );
    match relisting {
        Some(wanted) => Client {
            revision: wanted.protocol.or(revision),
            elicitation: wanted
                .elicitation
                .or(configured)
                .or(elicitation)
                .unwrap_or_default(),
        },
        None => Client {
            revision,
            elicitation: elicitation.or(configured).unwrap_or_default(),
        },
    }
}
