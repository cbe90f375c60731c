//! Which flows a change touches, including those whose files it leaves alone.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;

use super::Analysis;
use super::plan::{DryRun, Plan, Posture};

/// More graphs than this, or larger ones, help no reviewer.
const MOST_PLANS: usize = 10;
const MOST_PLANNED_ROWS: usize = 60;

/// A flow whose file or merged contract changed.
#[derive(Debug, Serialize)]
pub struct FlowChange {
    pub flow: String,
    pub path: String,
    pub before: Option<Posture>,
    pub after: Option<Posture>,
    /// Its index among the head's flows.
    #[serde(skip)]
    pub index: Option<usize>,
    #[serde(skip)]
    pub plan: Option<Plan>,
}

/// `renames` maps a head path to its path in the base.
pub fn flow_changes(
    base: &Analysis,
    head: &Analysis,
    renames: &HashMap<&str, &str>,
) -> Vec<FlowChange> {
    let mut earlier: HashMap<&str, usize> = base
        .flows()
        .iter()
        .map(|flow| flow.source.path.as_str())
        .zip(0..)
        .collect();
    let mut changes = Vec::new();
    for (index, flow) in head.flows().iter().enumerate() {
        let path = flow.source.path.as_str();
        let old = earlier.remove(renames.get(path).unwrap_or(&path));
        let (before, after) = (
            old.map(|old| Posture::of(base, old)),
            Some(Posture::of(head, index)),
        );
        if before == after
            && old.is_some_and(|old| Arc::ptr_eq(&base.flows()[old].source, &flow.source))
        {
            continue;
        }
        let plan = (changes.len() < MOST_PLANS && flow.is_valid)
            .then(|| Plan::of(head, index, DryRun::Skip));
        let plan = plan.filter(|plan| (1..=MOST_PLANNED_ROWS).contains(&plan.steps.len()));
        changes.push(FlowChange {
            flow: flow.display_name().to_owned(),
            path: path.to_owned(),
            before,
            after,
            index: Some(index),
            plan,
        });
    }
    for (path, old) in earlier {
        let (flow, before) = (
            base.flows()[old].display_name().to_owned(),
            Some(Posture::of(base, old)),
        );
        changes.push(FlowChange {
            flow,
            path: path.to_owned(),
            before,
            after: None,
            index: None,
            plan: None,
        });
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}
