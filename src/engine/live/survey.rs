//! What `lock` and `drift` both do first: list each server, and build the pin file that it gives.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::listed::{Live, live_path};
use super::pin_file::{self, PinFile};
use super::site::{Site, Subject, catalog_of};
use super::volatile;
use crate::cli::listing::{Options, Relisting};
use crate::engine::document::Document;
use crate::engine::judge::judge;
use crate::finding::{Finding, Findings, Rule, Severity, mark_existing};
use crate::inputs::catalog::{Catalog, FORMAT_VERSION};
use crate::inputs::{Kind, listing};
use crate::mcp::endpoint::{Address, Secrets};
use crate::mcp::{self, Client, Failure, Job, Listing};
use crate::report::console::log;
use crate::report::escape::Escaper;
use crate::report::{CheckedFile, Report};
use crate::rules;
use crate::syntax::{self, Budget, Language};
use crate::text::source::{Side, Source};
use crate::text::words::quote;

pub struct Survey<'s> {
    site: &'s Site,
    pub live: Vec<Live<'s>>,
    /// Not yet judged.
    pub findings: Vec<Finding>,
    pub report: Report,
}

impl<'s> Survey<'s> {
    /// Without `relisting`, each server is listed just as its pin file records.
    pub fn take(
        site: &'s Site,
        subjects: Vec<Subject<'s>>,
        options: &Options,
        relisting: Option<&Relisting>,
    ) -> Result<Self> {
        let secrets = site.snapshot.secrets().cloned().collect();
        let report = Report {
            secrets,
            root_prefix: site.root_prefix.clone(),
            ..Report::default()
        };
        let mut survey = Self {
            site,
            live: Vec::new(),
            findings: Vec::new(),
            report,
        };
        let (mut jobs, mut waiting) = (Vec::new(), Vec::new());
        for subject in subjects {
            if let Some(pins) = subject.pins {
                survey.report.files.push(CheckedFile {
                    path: subject.path.clone(),
                    kind: Kind::Pin,
                });
                if !is_usable(pins) {
                    survey.give_up_on(pins);
                    continue;
                }
            }
            if let Some(file) = &options.from {
                let mut faults = Findings::default();
                let listed =
                    listing::load(file, &subject.name, site.policy.limits.parse, &mut faults)?;
                survey.add(subject, &listed, None, faults, Vec::new());
                continue;
            }
            let mut secrets = Secrets::default();
            let address = survey.address(&subject, options, &mut secrets);
            match address {
                Ok(address) => {
                    jobs.push(Job {
                        name: subject.name.clone(),
                        address,
                        client: client_for(&subject, relisting),
                    });
                    waiting.push((subject, secrets.credentials));
                }
                Err(failure) => survey.unreachable(&subject, failure),
            }
        }
        let asked: Vec<Client> = jobs.iter().map(|job| job.client).collect();
        let results = mcp::list_all(jobs, options.bounds(site.policy.limits.parse))?;
        for (((subject, credentials), asked), result) in waiting.into_iter().zip(asked).zip(results)
        {
            let mut faults = Findings::default();
            match result.and_then(|listing| {
                Ok((
                    survey.read(&subject, &listing, &credentials, &mut faults)?,
                    listing.client,
                ))
            }) {
                Ok((listed, client)) => {
                    if let Some((asked, used)) = asked
                        .revision
                        .zip(client.revision)
                        .filter(|(asked, used)| asked != used)
                    {
                        let name = quote(&subject.name);
                        survey.log(
                            "warning",
                            &format!(
                                "{name} would not speak revision {asked}, so it was listed under {used}"
                            ),
                        );
                    }
                    survey.add(subject, &listed, Some(client), faults, credentials);
                }
                Err(failure) => survey.unreachable(&subject, failure),
            }
        }
        Ok(survey)
    }

    pub fn log(&self, level: &str, message: &str) {
        log(level, &Escaper::new(&self.report.secrets).line(message));
    }

    /// Reports a file that cannot be read, which leaves something unchecked.
    pub fn give_up_on(&mut self, document: &Document) {
        self.findings.extend(document.findings.iter().cloned());
        self.report.incomplete = true;
        self.log(
            "error",
            &format!("cannot read {}: repair or delete it", document.path),
        );
    }

    pub fn unreachable(&mut self, subject: &Subject, failure: Failure) {
        let Failure {
            cause,
            details,
            help,
        } = failure;
        let message = format!("{} could not be listed: {cause}", quote(&subject.name));
        let finding =
            Finding::new(Rule::ServerUnreachable, subject.place(), message).server(&subject.name);
        self.findings.push(Finding {
            details,
            help,
            ..finding
        });
        self.report.incomplete = true;
    }

    /// Where the server is, if it may be contacted.
    fn address(
        &mut self,
        subject: &Subject,
        options: &Options,
        secrets: &mut Secrets,
    ) -> Result<Address, Failure> {
        let name = quote(&subject.name);
        let address = match subject.server {
            Some(server) if subject.is_process() && !options.allow_stdio => {
                let cause =
                    "it is a stdio server, and starting it runs code, which needs --allow-stdio";
                let help = format!(
                    "read its command in {}, and pass --allow-stdio if you trust it",
                    server.source.path
                );
                Err(Failure::new(cause).help(help))
            }
            Some(server) => Address::of(server, &self.site.folder_of(server), secrets),
            None => options.typed_address(secrets).unwrap_or_else(|| {
                let help = "add it to `servers` in the policy, or give --from, --url or a command";
                Err(
                    Failure::new("neither the policy nor a client config says how to reach it")
                        .help(help),
                )
            }),
        };
        self.report
            .secrets
            .extend(secrets.expanded.iter().chain(&secrets.credentials).cloned());
        let address = address?;
        match &address {
            Address::Process(process) if subject.server.is_some() => {
                let command =
                    quote(format!("{} {}", process.program, process.args.join(" ")).trim());
                self.log(
                    "warning",
                    &format!(
                        "starting {name} runs code on this machine: {command}, from {}",
                        subject.place()
                    ),
                );
            }
            Address::Remote(remote)
                if remote.is_plain() && (options.https_only || self.site.policy.https_only) =>
            {
                let setting = if options.https_only {
                    "--https-only"
                } else {
                    "the policy's `https_only`"
                };
                return Err(Failure::new(format!(
                    "its URL is plain HTTP, which {setting} refuses"
                ))
                .help("use an `https` URL"));
            }
            Address::Remote(remote)
                if remote.is_plain()
                    && !remote.is_loopback()
                    && !secrets.credentials.is_empty() =>
            {
                let message = format!(
                    "{name} is sent credentials over plain HTTP, where others can read them"
                );
                self.log("warning", &message);
                let finding = Finding::new(Rule::CredentialOverHttp, subject.place(), message);
                self.findings.push(
                    finding
                        .severity(Severity::Warning)
                        .server(&subject.name)
                        .help("use an `https` URL"),
                );
            }
            _ => {}
        }
        if subject.server.is_some_and(|server| server.helper.is_some()) {
            self.log(
                "warning",
                &format!("the `headersHelper` of {name} is never run, so its headers are not sent"),
            );
        }
        Ok(address)
    }

    /// Reads a live listing as a saved one is read, so that both have the same faults found.
    fn read(
        &self,
        subject: &Subject,
        listing: &Listing,
        credentials: &[String],
        faults: &mut Findings,
    ) -> Result<Catalog, Failure> {
        let source = Source::new(
            live_path(subject),
            pin_file::saved_form(listing, credentials),
            Side::Head,
        );
        let root = syntax::json::parse(
            &source.text,
            Language::Json,
            &mut Budget::new(self.site.policy.limits.parse),
            &mut drop,
        );
        let root = root.map_err(|problem| Failure {
            help: problem.help,
            ..Failure::new(problem.message)
        })?;
        listing::read(&source, &root, &subject.name, faults)
            .map_err(|error| Failure::new(format!("{error:#}")))
    }

    fn add(
        &mut self,
        subject: Subject<'s>,
        listed: &Catalog,
        client: Option<Client>,
        faults: Findings,
        credentials: Vec<String>,
    ) {
        let (policy, pinned) = (&self.site.policy, subject.pinned());
        let parse = |file: PinFile| match (file.text(&subject.name, pinned), subject.pins) {
            (text, Some(pins)) if text == pins.source.text => Arc::clone(pins),
            (text, _) => Arc::new(Document::parse(
                &subject.path,
                Kind::Pin,
                Source::new(&subject.path, text, Side::Head),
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
                &subject,
                Failure::new(format!("its pin file could not be read back: {cause}")),
            );
        }
        let is_on_disk = subject.pins.is_some_and(|pins| Arc::ptr_eq(pins, &settled));
        let faults = faults
            .into_vec()
            .into_iter()
            .map(|fault| fault.server(&subject.name))
            .collect();
        self.live.push(Live {
            subject,
            settled,
            as_sent,
            faults,
            credentials,
            is_on_disk,
        });
    }

    /// Adds what the tool rules find in the live definitions, and applies the policy.
    pub fn into_report(mut self) -> Report {
        let pinned = self.site.snapshot.project().catalogs;
        let is_replaced = |catalog: &&Catalog| {
            self.live
                .iter()
                .any(|live| live.subject.path == catalog.source.path)
        };
        let others = pinned
            .iter()
            .copied()
            .filter(|catalog| !is_replaced(catalog));
        let mut now: Vec<&Catalog> = others
            .chain(
                self.live
                    .iter()
                    .filter_map(|live| catalog_of(&live.as_sent)),
            )
            .collect();
        now.sort_by_key(|catalog| &catalog.source.path);
        let (mut found, mut before) = (together(&now), together(&pinned));
        for live in &self.live {
            // What makes a pin file invalid is among the faults already, at its place in the listing.
            found.extend(
                live.as_sent
                    .findings
                    .iter()
                    .filter(|finding| finding.rule != Rule::PinInvalid)
                    .cloned(),
            );
            before.extend(
                live.subject
                    .pins
                    .iter()
                    .flat_map(|pins| &pins.findings)
                    .cloned(),
            );
        }
        mark_existing(&mut found, &before, &HashMap::new());
        found.retain(|finding| {
            finding.new
                || self
                    .live
                    .iter()
                    .any(|live| live.subject.path == finding.place.path())
        });
        found.extend(self.live.iter().flat_map(|live| &live.faults).cloned());
        found.append(&mut self.findings);
        for live in &self.live {
            found
                .iter_mut()
                .for_each(|finding| live.place_on_disk(finding));
        }
        let failures = |findings: &[Finding]| {
            findings
                .iter()
                .filter(|finding| finding.rule == Rule::ServerUnreachable)
                .count()
        };
        let (failed, judged) = (failures(&found), judge(&self.site.policy, found));
        if failures(&judged.findings) < failed {
            self.log(
                "error",
                "a server could not be listed; the policy hides the finding, but that is no pass",
            );
        }
        self.report.ignored = judged.ignored;
        self.report.set_findings(judged.findings);
        self.report.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.report
    }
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

fn client_for(subject: &Subject, relisting: Option<&Relisting>) -> Client {
    let recorded = subject.pinned().and_then(pin_file::recorded_client);
    let configured = subject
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
