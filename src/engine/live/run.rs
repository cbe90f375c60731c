//! What `lock` and `drift` both do first: list each server, and build the pin file that it gives.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::fleet::{Fleet, PinnedServer, catalog_of};
use super::listed::{Listed, live_path};
use super::options::{Options, Origin, Relisting};
use super::packages::Answers;
use super::pin_file::{self, PinFile};
use super::provenance::issuer_drift;
use super::volatile;
use crate::engine::document::Document;
use crate::engine::trial::Trial;
use crate::finding::{Finding, Findings};
use crate::inputs::catalog::{Catalog, FORMAT_VERSION};
use crate::inputs::{Kind, listing};
use crate::launch::server::Skip;
use crate::mcp::endpoint::Secrets;
use crate::mcp::oauth::{Authority, SignIn};
use crate::mcp::{self, Client, Failure, Job, Listing, Outcome};
use crate::report::CheckedFile;
use crate::report::console::{self, log};
use crate::rules;
use crate::syntax::{self, Budget, Language};
use crate::text::source::{Side, Source, Span};
use crate::text::words::quote;

pub struct ListingRun<'s> {
    pub(super) fleet: &'s Fleet,
    pub(super) options: &'s Options,
    /// Without it, each server is listed just as its pin file records.
    relisting: Option<&'s Relisting>,
    pub listed: Vec<Listed<'s>>,
    /// Only a scan has these.
    pub new_issuers: Vec<NewIssuer>,
    pub(super) packages: Answers,
    pub(in crate::engine) trial: Trial<'s>,
}

/// A server that names another OAuth issuer than its pin file does.
pub struct NewIssuer {
    pub finding: Finding,
    /// Why the server was then not listed.
    pub failure: Option<Finding>,
}

/// What a server, or a saved listing, gave.
struct Received {
    catalog: Catalog,
    faults: Findings,
    /// `None` for a saved listing.
    client: Option<Client>,
    authority: Option<Authority>,
    credentials: Vec<String>,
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
            packages: Answers::new(),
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
        self.ask_about_packages(targets.iter())?;
        for target in targets {
            let (mut faults, limits) = (Findings::default(), self.fleet.policy.limits.parse);
            let received = Received {
                catalog: listing::load(file, &target.name, limits, &mut faults)?,
                faults,
                client: None,
                authority: None,
                credentials: Vec::new(),
            };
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
                    jobs.push(Job {
                        name: target.name.clone(),
                        address,
                        client: client_for(&target, self.relisting),
                        sign_in: SignIn {
                            has_person: self.relisting.is_some_and(|wanted| wanted.login),
                            pinned_issuer: target.pinned_issuer(),
                            is_first_lock: self.relisting.is_some() && target.pins.is_none(),
                        },
                    });
                    asked.push((target, secrets));
                }
                Err(failure) => self.unreachable(&target, failure),
            }
        }
        let bounds = self.options.patience.bounds(self.fleet.policy.limits.parse);
        let outcomes = mcp::list_all(&jobs, bounds)?;
        let answered = asked
            .iter()
            .zip(&outcomes)
            .filter(|(_, it)| it.listing.is_ok());
        self.ask_about_packages(answered.map(|((target, _), _)| target))?;
        for ((target, secrets), outcome) in asked.into_iter().zip(outcomes) {
            self.receive(target, secrets.credentials, outcome);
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
            .and_then(|authority| issuer_drift(&target, &authority.issuer));
        let received = outcome.listing.and_then(|listing| {
            self.warn_of_other_revision(&target, &listing);
            self.read(&target, &listing, credentials)
        });
        let failure = match received {
            Ok(received) => {
                self.add(
                    target,
                    Received {
                        authority,
                        ..received
                    },
                );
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

    fn warn_of_other_revision(&self, target: &PinnedServer, listing: &Listing) {
        if let Some(asked) = client_for(target, self.relisting).revision
            && let Some(used) = listing.client.revision
            && asked != used
        {
            let name = quote(&target.name);
            let message =
                format!("{name} would not speak revision {asked}, so it was listed under {used}");
            log("warning", &message);
        }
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

    /// Reads a live listing as a saved one is read, so that both have the same faults found.
    fn read(
        &self,
        target: &PinnedServer,
        listing: &Listing,
        credentials: Vec<String>,
    ) -> Result<Received, Failure> {
        let text = pin_file::saved_form(listing, &credentials);
        let source = Source::new(live_path(target), text, Side::Head);
        let mut budget = Budget::new(self.fleet.policy.limits.parse);
        let root = syntax::json::parse(&source.text, Language::Json, &mut budget, &mut drop);
        let root = root.map_err(|problem| Failure {
            help: problem.help,
            ..Failure::new(problem.message)
        })?;
        let mut faults = Findings::default();
        let catalog = listing::read(&source, &root, &target.name, &mut faults)
            .map_err(|error| Failure::new(format!("{error:#}")))?;
        Ok(Received {
            catalog,
            faults,
            client: Some(listing.client),
            authority: None,
            credentials,
        })
    }

    fn add(&mut self, target: PinnedServer<'s>, received: Received) {
        let (volatile, pinned) = (&self.fleet.policy.volatile, target.pinned());
        let mut file = PinFile::new(&received.catalog, received.client, pinned);
        if let Some(source) = self.source_of(&target, received.authority) {
            file.set_provenance(&source);
        }
        let as_sent = self.document(&target, file.clone());
        let mut settled = Arc::clone(&as_sent);
        if let Some(pinned) = pinned.filter(|_| !volatile.is_empty()) {
            volatile::keep_pinned(&mut file, pinned, volatile);
            settled = self.document(&target, file);
        }
        let forms = [&as_sent, &settled];
        if let Some(unread) = forms.into_iter().find(|form| form.content.is_none()) {
            let cause = unread.findings.last().map_or("", |fault| &fault.message);
            let failure = Failure::new(format!("its pin file could not be read back: {cause}"));
            return self.unreachable(&target, failure);
        }
        let faults = received.faults.into_vec().into_iter();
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

fn not_listed(target: &PinnedServer, failure: Failure) -> Finding {
    let place = match (target.server, target.pins) {
        // No file speaks of it, and none will be written.
        (None, None) => Source::new("(command line)", "", Side::Head).at(Span::default()),
        _ => target.place(),
    };
    Finding {
        details: failure.details,
        help: failure.help,
        ..rules::live::unreachable(&target.name, place, &failure.cause)
    }
}

/// Whether a pin file can be compared with and built on. One of a later format cannot.
fn is_usable(pins: &Document) -> bool {
    catalog_of(pins).is_some_and(|catalog| {
        let version = catalog.root.given("format_version");
        version.is_none_or(|version| version.as_f64() == Some(FORMAT_VERSION.into()))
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
