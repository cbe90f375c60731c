//! `check`: reads a head and perhaps a base, runs the rules, and applies the policy.

use std::collections::HashSet;

use anyhow::Result;

use super::policies::Policies;
use super::snapshot::Snapshot;
use super::trial::{Trial, judge};
use super::{Request, pairing, workflows};
use crate::analysis::flows::Analysis;
use crate::analysis::{agents, grants};
use crate::finding::{Finding, Findings, Severity};
use crate::policy::Policy;
use crate::policy::consent::Decision;
use crate::report::{CheckedFile, Report};
use crate::rules;
use crate::text::paths::is_within;

/// `ask` looks up consent under the policy in force. It is called only if consent would matter.
pub fn run(request: &Request, ask: impl FnOnce(&Policy) -> Decision) -> Result<Report> {
    let mut policies = Policies::load(request)?;
    if let Some(base) = &request.base {
        let edits = judge(&policies.in_force, workflows::changes(base, &request.head)?);
        policies.edits.extend(edits.findings);
    }
    let mut report = judge_under(&policies.in_force, request, &policies)?;
    let needs_review = report
        .findings
        .iter()
        .any(|finding| finding.new && finding.severity == Severity::Review);
    if request.base.is_some() && needs_review {
        let decision = ask(&policies.in_force);
        if let Some(proposed) = policies
            .proposed
            .as_ref()
            .filter(|_| decision.is_favourable())
        {
            report = judge_under(proposed, request, &policies)?;
        }
        report.decide(decision);
    }
    Ok(report)
}

fn judge_under(policy: &Policy, request: &Request, policies: &Policies) -> Result<Report> {
    let head = Snapshot::load(&request.head, policy, None)?;
    let mut trial = Trial::new(policy);
    let head_project = head.project();
    let head_analysis = Analysis::new(&head_project, policy);
    let in_head = faults(&head, &head_analysis, policies.of_head(), &mut trial);
    let mut caused = Findings::default();
    if let Some(base_revision) = &request.base {
        let base = Snapshot::load(base_revision, policy, Some((&head, &request.head)))?;
        let base_project = base.project();
        let base_analysis = Analysis::new(&base_project, policy);
        let pairing = pairing::pair(&base, &head);
        let in_base = faults(&base, &base_analysis, policies.of_base(), &mut trial);
        trial.add_faults(in_head, in_base, &pairing.renames);
        let change = rules::Change {
            base: &base_project,
            head: &head_project,
            touched: &pairing.touched,
            renames: &pairing.renames,
            added_modules: &pairing::added_python_files(base_revision, &request.head),
            policy,
        };
        trial.report.changes = rules::check_change(&change, &base_analysis, &mut caused);
        trial.report.flows =
            rules::flows::check_change(&change, &base_analysis, &head_analysis, &mut caused);
        let agents = agents::changes(&base_project.configs, &head_project.configs, &head.unread());
        agents
            .iter()
            .for_each(|agent| rules::agents::check(agent, &mut caused));
        trial.report.grants = grants::list(&agents, &trial.report.flows);
    } else {
        trial.findings = in_head;
        rules::schema_refs::check_unreviewed(&head_project.flows, None, &[], policy, &mut caused);
    }
    trial.add_caused(caused);

    let in_scope = |path: &str| request.scope.iter().any(|scope| is_within(path, scope));
    let documents = || {
        head.documents
            .iter()
            .filter(|document| in_scope(&document.path))
    };
    // A link's findings are at its target, and the policy's concern every path.
    let policy_path = policies
        .of_head()
        .file
        .as_ref()
        .map(|(source, _)| source.path.as_str());
    let also: HashSet<&str> = documents()
        .map(|document| document.source.path.as_str())
        .chain(policy_path)
        .collect();
    let is_reported = |path: &str| in_scope(path) || also.contains(path);
    trial
        .findings
        .retain(|finding| is_reported(finding.place.path()));
    trial
        .report
        .flows
        .retain(|change| is_reported(&change.path));
    trial
        .report
        .changes
        .retain(|change| is_reported(&change.path));
    trial.report.files = documents()
        .map(|document| CheckedFile {
            path: document.path.clone(),
            kind: document.kind,
        })
        .collect();
    trial.report.root_prefix.clone_from(&request.root_prefix);
    let mut report = trial.judge();
    report.add_findings(policies.edits.clone());
    Ok(report)
}

/// All that is wrong with one revision as it stands.
fn faults(
    snapshot: &Snapshot,
    analysis: &Analysis,
    own_policy: &Policy,
    trial: &mut Trial,
) -> Vec<Finding> {
    trial.report.secrets.extend(snapshot.secrets().cloned());
    let mut found: Vec<Finding> = snapshot.findings().cloned().collect();
    found.extend(trial.unpack(rules::check_project(
        &snapshot.project(),
        analysis,
        own_policy,
    )));
    found.extend(rules::stale_ignores::check(own_policy, &found));
    found
}
