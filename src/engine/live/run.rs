//! What `lock` and `drift` both do first: list each server, and build the pin file that it gives.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::clients::Plan;
use super::fleet::{Fleet, PinnedServer, catalog_of};
use super::issuers;
use super::listed::Listed;
use super::options::{Options, Origin, Relisting};
use super::pin_file::PinFile;
use super::received::{Listings, Received};
use crate::engine::document::Document;
use crate::engine::trial::Trial;
use crate::finding::{Finding, Findings};
use crate::inputs::catalog::FORMAT_VERSION;
use crate::inputs::{Kind, listing};
use crate::launch::provenance::Identity;
use crate::launch::server::Skip;
use crate::mcp::endpoint::Secrets;
use crate::mcp::oauth::SignIn;
use crate::mcp::{Failure, Job, Listing, Outcome};
use crate::registry::Answer;
use crate::report::CheckedFile;
use crate::report::console::{self, log};
use crate::rules;
use crate::text::source::{Place, Side, Source, Span};
use crate::text::words::quote;

pub struct ListingRun<'s> {
    pub(super) fleet: &'s Fleet,
    pub(super) options: &'s Options,
    /// Without it, each server is listed just as its pin file records.
    relisting: Option<&'s Relisting>,
    pub listed: Vec<Listed<'s>>,
    /// Only a scan has these.
    pub new_issuers: Vec<NewIssuer>,
    /// By the path of the server's pin file, with the server that was asked about.
    pub(super) packages: HashMap<String, (Identity, Answer)>,
    pub(in crate::engine) trial: Trial<'s>,
}

/// A server that names other OAuth issuers than its pin file does.
pub struct NewIssuer {
    pub finding: Finding,
    /// Why the server was then not listed.
    pub failure: Option<Finding>,
}

impl<'s> ListingRun<'s> {
    pub fn list(
        fleet: &'s Fleet,
        mut targets: Vec<PinnedServer<'s>>,
        options: &'s Options,
        relisting: Option<&'s Relisting>,
    ) -> Result<Self> {
        let mut run = Self {
            fleet,
            options,
            relisting,
            listed: Vec::new(),
            new_issuers: Vec::new(),
            packages: HashMap::new(),
            trial: Trial::new(&fleet.policy),
        };
        run.hide(fleet.snapshot.secrets());
        run.trial.report.root_prefix.clone_from(&fleet.root_prefix);
        targets.retain(|target| run.admit(target));
        match &options.origin {
            Some(Origin::File(file)) => run.read_saved(targets, file)?,
            _ => run.ask(targets)?,
        }
        Ok(run)
    }

    pub(super) fn is_lock(&self) -> bool {
        self.relisting.is_some()
    }

    pub(super) fn hide<'a>(&mut self, secrets: impl IntoIterator<Item = &'a String>) {
        let secrets: Vec<String> = secrets.into_iter().cloned().collect();
        console::hide(&secrets);
        self.trial.report.credentials.extend(secrets);
    }

    fn read_saved(&mut self, targets: Vec<PinnedServer<'s>>, file: &Path) -> Result<()> {
        self.list_with_packages(&[], targets.iter())?;
        for target in targets {
            let (mut faults, limits) = (Findings::default(), self.fleet.policy.limits.parse);
            let catalog = listing::load(file, &target.name, limits, &mut faults)?;
            let received = Received::saved(&target, &catalog, faults);
            self.add(target, received);
        }
        Ok(())
    }

    fn ask(&mut self, targets: Vec<PinnedServer<'s>>) -> Result<()> {
        let (mut jobs, mut asked) = (Vec::new(), Vec::new());
        for target in targets {
            let mut secrets = Secrets::default();
            match self.address(&target, &mut secrets) {
                Ok(address) => {
                    let plan = Plan::new(self.fleet, &target, self.relisting);
                    jobs.push(Job {
                        name: target.name.clone(),
                        address,
                        client: plan.first,
                        others: plan.others.clone(),
                        sign_in: SignIn {
                            has_person: self.relisting.is_some_and(|wanted| wanted.login),
                            pinned_issuer: target.pinned_issuer(),
                            is_first_lock: self.relisting.is_some() && target.pins.is_none(),
                        },
                    });
                    asked.push((target, plan, secrets));
                }
                Err(failure) => self.unreachable(&target, failure),
            }
        }
        let outcomes = self.list_with_packages(&jobs, asked.iter().map(|(target, ..)| target))?;
        for ((target, plan, secrets), outcome) in asked.into_iter().zip(outcomes) {
            self.receive(target, &plan, secrets.credentials, outcome);
        }
        Ok(())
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

    fn receive(
        &mut self,
        target: PinnedServer<'s>,
        plan: &Plan,
        mut credentials: Vec<String>,
        outcome: Outcome,
    ) {
        self.hide(&outcome.tokens);
        credentials.extend(outcome.tokens);
        for warning in &outcome.warnings {
            log("warning", &format!("{}: {warning}", quote(&target.name)));
        }
        let authority = outcome.authority;
        let new_issuer = authority
            .as_ref()
            .filter(|_| self.relisting.is_none())
            .and_then(|authority| issuers::drift_of(&target, authority));
        let received = outcome.listing.and_then(|first| {
            warn_of_other_revision(&target, plan, &first);
            let others = self.admit_others(&target, plan, outcome.others)?;
            let listings = Listings {
                plan,
                first,
                others,
            };
            Received::live(
                &target,
                &listings,
                credentials,
                self.fleet.policy.limits.parse,
            )
        });
        let failure = match received {
            Ok(mut received) => {
                received.authority = authority;
                self.add(target, received);
                None
            }
            Err(failure) => Some(not_listed(&target, failure)),
        };
        match (new_issuer, failure) {
            (Some(finding), failure) => self.new_issuers.push(NewIssuer { finding, failure }),
            (None, Some(failure)) => self.leave_unchecked(failure),
            (None, None) => {}
        }
    }

    /// Only a client that the server has been locked as can fail it. A server may turn others away.
    fn admit_others(
        &mut self,
        target: &PinnedServer,
        plan: &Plan,
        results: Vec<Result<Vec<Listing>, Failure>>,
    ) -> Result<Vec<Vec<Listing>>, Failure> {
        let mut listed = Vec::new();
        for (client, result) in plan.others.iter().zip(results) {
            let mut failure = match result {
                Ok(listings) => {
                    listed.push(listings);
                    continue;
                }
                Err(failure) => failure,
            };
            failure.cause = format!("asked as `{}`, {}", client.persona.id, failure.cause);
            if plan.was_locked_as(client) {
                return Err(failure);
            }
            let finding =
                rules::live::not_listed_as(&target.name, place_of(target), &failure.cause);
            self.trial.findings.push(explained(finding, failure));
        }
        Ok(listed)
    }

    pub fn note_skipped(&mut self, skip: &Skip) {
        if let Some(place) = self.fleet.policy.at(skip.reason.span) {
            self.trial.findings.push(rules::live::skipped(skip, place));
        }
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

    fn unreachable(&mut self, target: &PinnedServer, failure: Failure) {
        self.leave_unchecked(not_listed(target, failure));
    }

    pub fn leave_unchecked(&mut self, why: Finding) {
        self.trial.findings.push(why);
        self.trial.report.incomplete = true;
    }

    fn add(&mut self, target: PinnedServer<'s>, mut received: Received) {
        if let Some(source) = self.source_of(&target, received.authority.take()) {
            received.file.set_provenance(&source);
        }
        let as_sent = self.document(&target, received.pin_file(&target, &[]));
        let settled = match &self.fleet.policy.volatile[..] {
            [] => Arc::clone(&as_sent),
            volatile => self.document(&target, received.pin_file(&target, volatile)),
        };
        let forms = [&as_sent, &settled];
        if let Some(unread) = forms.into_iter().find(|form| form.content.is_none()) {
            let cause = unread.findings.last().map_or("", |fault| &fault.message);
            let failure = Failure::new(format!("its pin file could not be read back: {cause}"));
            return self.unreachable(&target, failure);
        }
        // Most faults are in every client's listing.
        let mut told = HashSet::new();
        let faults = received.faults.into_vec().into_iter();
        let faults = faults.filter(|fault| told.insert(fault.message.clone()));
        self.listed.push(Listed {
            is_on_disk: target.pins.is_some_and(|pins| Arc::ptr_eq(pins, &settled)),
            faults: faults.map(|fault| fault.server(&target.name)).collect(),
            credentials: received.credentials,
            target,
            settled,
            as_sent,
        });
    }

    /// The pinned document itself, if `file` says the same.
    fn document(&self, target: &PinnedServer, file: PinFile) -> Arc<Document> {
        let text = file.text(&target.name, target.pinned());
        if let Some(pins) = target.pins.filter(|pins| pins.source.text == text) {
            return Arc::clone(pins);
        }
        let source = Source::new(&target.path, text, Side::Head);
        Arc::new(Document::parse(
            &target.path,
            Kind::Pin,
            source,
            &self.fleet.policy,
        ))
    }
}

fn warn_of_other_revision(target: &PinnedServer, plan: &Plan, listing: &Listing) {
    if let Some(asked) = plan.refused_revision(target, listing.client)
        && let Some(used) = listing.client.revision
    {
        let name = quote(&target.name);
        let message =
            format!("{name} would not speak revision {asked}, so it was listed under {used}");
        log("warning", &message);
    }
}

fn place_of(target: &PinnedServer) -> Place {
    match (target.server, target.pins) {
        // No file speaks of it, and none may be written.
        (None, None) => Source::new("(command line)", "", Side::Head).at(Span::default()),
        _ => target.place(),
    }
}

fn not_listed(target: &PinnedServer, failure: Failure) -> Finding {
    let finding = rules::live::unreachable(&target.name, place_of(target), &failure.cause);
    explained(finding, failure)
}

fn explained(finding: Finding, failure: Failure) -> Finding {
    Finding {
        details: failure.details,
        help: failure.help,
        ..finding
    }
}

/// Whether a pin file can be compared with and built on. One of a later format cannot.
fn is_usable(pins: &Document) -> bool {
    catalog_of(pins).is_some_and(|catalog| {
        let version = catalog.root.given("format_version");
        version.is_none_or(|version| version.as_f64() == Some(FORMAT_VERSION.into()))
    })
}
