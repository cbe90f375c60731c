//! The gate: reads a head and perhaps a base, runs the rules, and applies the policy.

pub mod document;
pub mod judge;
pub mod live;
pub mod pairing;
pub mod policies;
pub mod snapshot;
pub mod workflows;
pub mod workspace;

use std::collections::HashSet;

use anyhow::Result;

use self::judge::judge;
use self::policies::{Policies, PolicyChoice};
use self::snapshot::Snapshot;
use crate::analysis::flows::Analysis;
use crate::finding::{Finding, Findings, Severity, mark_existing};
use crate::inputs::Project;
use crate::policy::consent::Decision;
use crate::policy::Policy;
use crate::report::{CheckedFile, Report};
use crate::revision::Revision;
use crate::rules;

pub struct Request {
    pub head: Revision,
    /// What the change started from.
    pub base: Option<Revision>,
    /// The branch that the change goes into, if it has moved on from `base`. Its policy judges the
    /// change, so that branching from an old commit does not bring back an old policy.
    pub base_tip: Option<Revision>,
    /// The paths under the root to report on, "" being all. Other files are read for context.
    pub scope: Vec<String>,
    pub policy: PolicyChoice,
    /// Added to the policy's allowlist.
    pub allowed_modules: Vec<String>,
    /// From the top of the repository to the root, ending in `/` unless empty.
    pub root_prefix: String,
}

/// `ask` looks up consent under the policy in force. It is called only if consent would matter.
pub fn check(request: &Request, ask: impl FnOnce(&Policy) -> Decision) -> Result<Report> {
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
    let base = request
        .base
        .as_ref()
        .map(|base| Snapshot::load(base, policy, Some((&head, &request.head))))
        .transpose()?;
    let (head_project, base_project) = (head.project(), base.as_ref().map(Snapshot::project));
    let mut secrets = Vec::from_iter(
        head.secrets()
            .chain(base.iter().flat_map(Snapshot::secrets))
            .cloned(),
    );
    let mut findings_of =
        |snapshot: &Snapshot, project: &Project, analysis: &Analysis, own_policy: &Policy| {
            let mut together = rules::check_project(project, analysis, own_policy);
            secrets.append(&mut together.secrets);
            let mut raw: Vec<Finding> = snapshot
                .findings()
                .cloned()
                .chain(together.into_vec())
                .collect();
            raw.extend(rules::stale_ignores::check(own_policy, &raw));
            raw
        };
    let head_analysis = Analysis::new(&head_project, policy);
    let mut raw = findings_of(&head, &head_project, &head_analysis, policies.of_head());
    let mut caused = Findings::default();
    let mut report = Report::default();
    if let (Some(base), Some(base_project), Some(base_revision)) =
        (&base, &base_project, &request.base)
    {
        let pairing = pairing::pair(base, &head);
        let base_analysis = Analysis::new(base_project, policy);
        if !raw.is_empty() {
            let before = findings_of(base, base_project, &base_analysis, policies.of_base());
            mark_existing(&mut raw, &before, &pairing.renames);
        }
        let change = rules::Change {
            base: base_project,
            head: &head_project,
            touched: &pairing.touched,
            renames: &pairing.renames,
            added_modules: &pairing::added_python_files(base_revision, &request.head),
            policy,
        };
        report.changes = rules::check_change(&change, &base_analysis, &mut caused);
        report.flows =
            rules::flows::check_change(&change, &base_analysis, &head_analysis, &mut caused);
    } else {
        rules::schema_refs::check_unreviewed(&head_project.flows, None, &[], policy, &mut caused);
    }
    raw.extend(caused.into_vec());

    let in_scope = |path: &str| request.scope.iter().any(|scope| is_within(path, scope));
    let documents = || {
        head.documents
            .iter()
            .filter(|document| in_scope(&document.path))
    };
    let is_partial = !request.scope.iter().any(String::is_empty);
    if is_partial {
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
        raw.retain(|finding| is_reported(finding.place.path()));
        report.flows.retain(|change| is_reported(&change.path));
        report.changes.retain(|change| is_reported(&change.path));
    }
    let judged = judge(policy, raw);
    report.files = documents()
        .map(|document| CheckedFile {
            path: document.path.clone(),
            kind: document.kind,
        })
        .collect();
    report.ignored = judged.ignored;
    report.secrets = secrets;
    report.root_prefix.clone_from(&request.root_prefix);
    report.set_findings(
        judged
            .findings
            .into_iter()
            .chain(policies.edits.iter().cloned())
            .collect(),
    );
    // Freeing every model takes a while, and nothing needs to wait for it.
    drop(head_analysis);
    rayon::spawn(move || drop((head, base)));
    Ok(report)
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
