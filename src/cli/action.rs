//! `flowpin action`: runs the mode that the inputs name, and tells the runner and GitHub the result.

mod inputs;
mod install;
mod outputs;
mod publish;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gix::ObjectId;

use self::inputs::{Inputs, Mode};
use self::outputs::Outputs;
use super::drift;
use crate::engine;
use crate::github::api::Api;
use crate::github::checkout::Checkout;
use crate::github::drift_report::DriftReport;
use crate::github::event::{Event, Trigger};
use crate::github::{commits, consent, issues, push, relevance, variable};
use crate::inputs::Kind;
use crate::policy::consent::Decision;
use crate::report::console::{append_to_runner_file, log_error, speak_as_action};
use crate::report::{Counts, Report, verbose};

#[derive(clap::Args)]
pub struct Args {
    /// The input `sarif-file` as the workflow gives it. In a container's variables the runner
    /// rewrites its own paths, and in arguments it does not.
    #[arg(long, value_name = "FILE", hide = true)]
    sarif_file_on_runner: Option<String>,
}

/// A finished scan.
struct Scanned {
    report: Report,
    /// The commit whose files were read.
    commit: Option<ObjectId>,
    /// Whether the change touches anything that is checked.
    is_relevant: bool,
    /// The servers that answered a drift scan.
    listed: Vec<String>,
}

pub fn run(args: &Args) -> Result<u8> {
    speak_as_action();
    if variable("RUNNER_DEBUG").is_some_and(|value| value == "1") {
        verbose::enable();
    }
    let mut outputs = Outputs::default();
    let status = run_mode(args, &mut outputs).unwrap_or_else(|error| {
        log_error(&error);
        2
    });
    append_to_runner_file("GITHUB_OUTPUT", || outputs.lines(status))?;
    Ok(status)
}

fn run_mode(args: &Args, outputs: &mut Outputs) -> Result<u8> {
    let inputs = Inputs::read()?;
    enter_workspace()?;
    let scan = match inputs.mode {
        Mode::Check => check,
        Mode::Drift => drift,
        Mode::Probe => probe,
        Mode::Report => return report_drift(&inputs),
        Mode::Install => {
            outputs.binary = Some(install::run()?);
            return Ok(0);
        }
    };
    let (event, api) = (Event::read()?, Arc::new(Api::new(inputs.timeout)));
    let audience = publish::Audience {
        inputs: &inputs,
        event: &event,
        api: &api,
    };
    let mut scanned =
        scan(&inputs, &event, &api).inspect_err(|error| audience.tell_failure(error))?;
    scanned.report.category = inputs.category();
    outputs.counts = Counts::of(scanned.report.new_findings());
    let status = inputs
        .output
        .deliver(&mut scanned.report)
        .inspect_err(|error| audience.tell_failure(error))?;
    if let Some(file) = &inputs.output.sarif {
        outputs.sarif_file = outputs::for_later_steps(file, args.sarif_file_on_runner.as_deref());
    }
    audience.tell(&scanned);
    if !scanned.listed.is_empty() && !inputs.issue {
        outputs.drift_report = DriftReport::encode(&scanned.report, &scanned.listed)?;
    }
    Ok(status)
}

/// Paths in the inputs start at the workspace, unless the step runs in a folder of it.
fn enter_workspace() -> Result<()> {
    let Some(workspace) = variable("GITHUB_WORKSPACE") else {
        return Ok(());
    };
    let unusable = || format!("cannot enter the workspace {workspace}");
    let folder = Path::new(&workspace)
        .canonicalize()
        .with_context(unusable)?;
    if std::env::current_dir().is_ok_and(|current| current.starts_with(&folder)) {
        return Ok(());
    }
    std::env::set_current_dir(folder).with_context(unusable)
}

fn check(inputs: &Inputs, event: &Event, api: &Arc<Api>) -> Result<Scanned> {
    // A SARIF report that lacked the existing findings would close their alerts.
    let needs_every_finding = inputs.output.sarif.is_some() || inputs.upload_sarif;
    let nothing_to_check = || {
        Ok(Scanned {
            report: Report::default(),
            commit: None,
            is_relevant: false,
            listed: Vec::new(),
        })
    };
    if event.is_deletion() && inputs.output.sarif.is_none() {
        return nothing_to_check();
    }
    let checkout = Checkout::find(&inputs.selection, Arc::clone(api))?;
    let commits = commits::of(event, inputs.base.as_deref(), &checkout.objects)?;
    let mut request = match commits {
        Some(commits) => checkout.open(&inputs.selection, commits)?,
        None => checkout.open_whole(&inputs.selection, event.commit)?,
    };
    request.lowest_gating = inputs.output.fail_on.lowest_gating();
    // A composite action's steps are not told their action's name, so the native one passes it on.
    request.own_steps.own_action =
        variable("FLOWPIN_ACTION_REPOSITORY").or_else(|| variable("GITHUB_ACTION_REPOSITORY"));
    if let Some(file) = &inputs.remote_org_policy {
        request.organisation = Some(file.fetch(api)?);
    }
    let organisation = request.organisation.as_ref();
    let is_relevant = organisation.is_some_and(|organisation| organisation.edit.is_some())
        || relevance::could_cause_findings(&request)?;
    let mut checked = request
        .head
        .files
        .under("")
        .filter(|entry| Kind::of(&entry.path).is_some())
        .peekable();
    let mut is_at_hand =
        || checked.peek().is_some() && checked.all(|entry| checkout.objects.has_locally(&entry));
    if !is_relevant && !needs_every_finding && !is_at_hand() {
        tracing::debug!("the change touches nothing that is checked");
        return nothing_to_check();
    }
    let report = engine::check::run(&request, |terms, _| match &event.trigger {
        Trigger::PullRequest { pull, .. } => consent::resolve(api, pull, terms),
        Trigger::Push(pushed) => push::resolve(&checkout.objects, pushed, terms),
        Trigger::MergeGroup(_) => Decision::AlreadyMade,
        Trigger::Other => Decision::NotAsked,
    })?;
    Ok(Scanned {
        report,
        commit: commits.map(|commits| commits.head).or(event.commit),
        is_relevant,
        listed: Vec::new(),
    })
}

fn drift(inputs: &Inputs, event: &Event, _: &Arc<Api>) -> Result<Scanned> {
    let outcome = drift::scan(&inputs.drift, inputs.issue, inputs.output.fail_on)?;
    Ok(Scanned {
        report: outcome.report,
        commit: event.commit,
        is_relevant: true,
        listed: outcome.listed,
    })
}

fn probe(inputs: &Inputs, event: &Event, _: &Arc<Api>) -> Result<Scanned> {
    Ok(Scanned {
        report: crate::probe::run(&inputs.selection, &inputs.probe)?,
        commit: event.commit,
        is_relevant: true,
        listed: Vec::new(),
    })
}

/// Keeping the issues is all that this mode does, so here a failure to do it fails the step.
fn report_drift(inputs: &Inputs) -> Result<u8> {
    let mut servers = Vec::new();
    for encoded in &inputs.drift_reports {
        let drift = DriftReport::decode(encoded)
            .context("the input `drift-report` is not the output of a drift scan")?;
        servers.extend(drift.servers);
    }
    // A local server can forge its job's report, so a later report cannot overrule an earlier one.
    let mut seen = HashSet::new();
    servers.retain(|server| seen.insert(server.name.clone()));
    let api = Api::new(inputs.timeout);
    ensure!(
        issues::keep_for_drift(&api, &DriftReport { servers }),
        "the drift issues are not up to date"
    );
    Ok(0)
}
