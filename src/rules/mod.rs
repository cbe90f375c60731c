//! The rules: pure functions from models to findings. This file says when each family runs.

pub mod agent_workflows;
pub mod agents;
mod autoruns;
pub mod drift;
pub mod flows;
pub mod forbidden;
pub mod gate_workflow;
pub mod hazards;
pub mod ineffective;
pub mod live;
pub mod organisation;
pub mod permissions;
pub mod pins;
pub mod policy;
pub mod prose;
pub mod reach;
pub mod schema_refs;
pub mod servers;
pub mod stale_ignores;
pub mod ties;
pub mod tools;
mod unexplained;
pub mod unsafe_files;

use std::collections::HashMap;

use crate::analysis::flows::Analysis;
use crate::finding::Findings;
use crate::inputs::catalog::Catalog;
use crate::inputs::{Project, Touched};
use crate::policy::Policy;

/// What a pin file shows on its own.
pub fn check_catalog(catalog: &Catalog, policy: &Policy, findings: &mut Findings) {
    pins::check(catalog, findings);
    tools::check_catalog(catalog, policy, findings);
}

/// What a revision's files show together. `own_policy` is that revision's policy file, which is
/// here only something to check; the analysis has the one that judges.
pub fn check_project(project: &Project, analysis: &Analysis, own_policy: &Policy) -> Findings {
    let mut findings = Findings::default();
    flows::check_together(analysis, &mut findings);
    tools::check_together(&project.catalogs, &mut findings);
    servers::check_together(project, analysis.policy, own_policy, &mut findings);
    ties::check_together(project, analysis.policy, own_policy, &mut findings);
    findings
}

/// A base and a head, side by side.
pub struct Change<'a> {
    pub base: &'a Project<'a>,
    pub head: &'a Project<'a>,
    pub touched: &'a Touched<'a>,
    /// From a path in the head to the other path that the file had in the base.
    pub renames: &'a HashMap<&'a str, &'a str>,
    /// Paths of the importable files that the change adds.
    pub added_modules: &'a [String],
    /// The one that judges.
    pub policy: &'a Policy,
    /// Each side's own, for the servers that it names.
    pub base_policy: &'a Policy,
    pub head_policy: &'a Policy,
}

/// What only a comparison shows. Returns the graded changes to pinned definitions.
pub fn check_change(
    change: &Change,
    base: &Analysis,
    head: &Analysis,
    findings: &mut Findings,
) -> Vec<crate::analysis::pins::Change> {
    schema_refs::check_unreviewed(
        &change.head.flows,
        Some(&change.base.flows),
        change.added_modules,
        change.policy,
        findings,
    );
    servers::check_change(change, findings);
    ties::check_change(change, findings);
    let mut compared: Vec<_> = change
        .touched
        .catalogs
        .iter()
        .flat_map(pins::compare)
        .collect();
    ties::mark_narrowings(change, base, head, &mut compared);
    flows::steps::name_affected(base, &mut compared);
    let (changes, explained): (_, Vec<_>) = compared.into_iter().unzip();
    findings.extend(explained);
    changes
}
