//! `flowpin lock`. Its modules, which list servers and build pin files, serve `drift` too.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::listing::{Options, Relisting};
use super::output::Output;
use crate::analysis::pins;
use crate::engine::judge::judge;
use crate::engine::live::listed::Live;
use crate::engine::live::pin_file;
use crate::engine::live::site::{Site, catalog_of};
use crate::engine::live::survey::Survey;
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::{Kind, Pair};
use crate::report::CheckedFile;
use crate::revision::write::write_atomically;
use crate::syntax::{Budget, Language, Limits, json};
use crate::text::source::Span;
use crate::text::words::{count, quote, quote_all};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    relisting: Relisting,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<u8> {
    let options = &args.options;
    let site = Site::open(options)?;
    let wants_all = options.servers.is_empty() && !options.has_origin();
    let names: BTreeSet<&str> = if wants_all {
        site.configured_names()
    } else {
        options.servers.iter().map(String::as_str).collect()
    };
    if wants_all && names.is_empty() && site.unreadable_configs().next().is_none() {
        bail!(
            "no server is configured: add one to `servers` in the policy or to a client config, \
             or run `flowpin lock NAME --url URL` or `flowpin lock NAME -- COMMAND`"
        );
    }
    let mut survey = Survey::take(
        &site,
        site.subjects(&names, options)?,
        options,
        Some(&args.relisting),
    )?;
    site.unreadable_configs()
        .filter(|_| wants_all)
        .for_each(|config| survey.give_up_on(config));
    let mut listed = std::mem::take(&mut survey.live);
    for live in &mut listed {
        let faults = judge(&site.policy, live.faults.clone()).findings;
        if faults.iter().any(|fault| fault.severity == Severity::Error) {
            let (path, name) = (&live.subject.path, quote(&live.subject.name));
            survey.log(
                "error",
                &format!(
                    "{path} was not written, since {name} lists a repeated or malformed entry"
                ),
            );
            continue;
        }
        match write(live, &site) {
            Ok(outcome) => {
                live.is_on_disk = true;
                survey.log(outcome, &summary(live));
                describe(live, &site, &mut survey);
            }
            Err(error) => {
                survey.log("error", &format!("{error:#}"));
                survey.report.incomplete = true;
            }
        }
    }
    survey.live = listed;
    args.output.deliver(&mut survey.into_report())
}

/// Returns the word for what became of the file.
fn write(live: &Live, site: &Site) -> Result<&'static str> {
    let (subject, text) = (&live.subject, &live.settled.source.text);
    let (path, name) = (&subject.path, quote(&subject.name));
    if live.is_on_disk {
        return Ok("unchanged");
    }
    let is_empty = |catalog: &Catalog| {
        catalog.tools.is_empty() && catalog.prompts.is_empty() && catalog.instructions.is_none()
    };
    if live.catalog().is_none_or(is_empty) {
        bail!(
            "{path} was not written: {name} lists no tools, prompts or instructions, so there is nothing to pin"
        );
    }
    if pin_file::holds_credential(text, &live.credentials) {
        bail!(
            "{path} was not written: {name} repeats a credential that it was given in a schema, where it cannot be redacted"
        );
    }
    write_atomically(&site.destination(subject)?, text.as_bytes())?;
    Ok(match subject.pinned() {
        None => "created",
        Some(pinned) if pinned.has_definitions => "updated",
        Some(_) => "upgraded",
    })
}

fn summary(live: &Live) -> String {
    let (tools, prompts) = live.catalog().map_or((0, 0), |catalog| {
        (catalog.tools.len(), catalog.prompts.len())
    });
    let prompts = if prompts == 0 {
        String::new()
    } else {
        format!(" and {}", count(prompts, "prompt"))
    };
    format!(
        "{} pins {}{prompts}",
        live.subject.path,
        count(tools, "tool")
    )
}

/// Reports what changed in the file. None of it gates here: the pull request is where it is reviewed.
fn describe(live: &Live, site: &Site, survey: &mut Survey) {
    let (subject, source) = (&live.subject, &live.settled.source);
    if subject.pins.is_none() {
        survey.report.files.push(CheckedFile {
            path: subject.path.clone(),
            kind: Kind::Pin,
        });
    }
    for (change, finding) in pins::compare_live(&Pair {
        old: subject.pinned(),
        new: live.catalog(),
    }) {
        survey.report.changes.push(change);
        // In a first lock all is new, and the summary says so.
        if subject.pins.is_some() {
            survey.findings.push(Finding {
                help: None,
                ..finding.severity(Severity::Note)
            });
        }
    }
    let (size, most) = (source.text.len(), site.limits.max_bytes);
    let excess = if size > most {
        Some(Limits::exceeded(
            "max_bytes",
            most,
            Span::default(),
            &format!("the file has {size} bytes"),
        ))
    } else {
        json::parse(
            &source.text,
            Language::Json,
            &mut Budget::new(site.limits),
            &mut drop,
        )
        .err()
    };
    if let Some(mut problem) = excess.filter(|problem| problem.rule == Rule::ParseLimit) {
        problem.message = format!(
            "`flowpin check` will refuse this file, as {}",
            problem.message
        );
        survey.findings.push(
            problem
                .found_in(source)
                .severity(Severity::Warning)
                .server(&subject.name),
        );
    }
    let (Some(settled), Some(as_sent)) = (live.catalog(), catalog_of(&live.as_sent)) else {
        return;
    };
    let fingerprint = |tool: &Tool| {
        tool.fingerprint
            .as_ref()
            .map(|fingerprint| fingerprint.value)
    };
    let kept = settled
        .tools
        .iter()
        .zip(&as_sent.tools)
        .filter(|(kept, sent)| fingerprint(kept) != fingerprint(sent));
    let names = quote_all(kept.map(|(tool, _)| &*tool.name), "and");
    if !names.is_empty() {
        survey.log("warning", &format!("a volatile field keeps its pinned value in the schema of {names}; ChainWeaver knows no volatile fields, and will see drift"));
    }
}
