//! The grants that come and go with no review, which an audit needs and a gate does not.
//!
//! A gate looks only for what widens, so it passes over a deleted job, script or project. What went
//! is what undoing the change would bring, so the same comparison finds it when run backwards.

use std::collections::HashSet;

use anyhow::Result;

use super::agents;
use super::examined::Examined;
use super::trial::Trial;
use crate::analysis::agent_workflows;
use crate::analysis::grants::{self, GrantChange};
use crate::grant::Direction;
use crate::revision::Revision;

/// Adds those that `trial` does not list yet.
pub fn add(base: &Examined, head: &Examined, root_prefix: &str, trial: &mut Trial) -> Result<()> {
    let mut undoing = Trial::through(trial.view.clone());
    agents::judge_change(
        &head.agents,
        &base.agents,
        root_prefix,
        agent_workflows::undoing,
        &mut undoing,
    )?;
    trial.report.secrets.append(&mut undoing.report.secrets);

    let mut gone = undoing.report.grants;
    gone.retain(|grant| grant.direction == Direction::Widened);
    drop_edited(&mut gone, &trial.report.grants, head.revision);
    gone.extend(flows_only_in(base, head));
    for grant in &mut gone {
        grant.direction = Direction::Narrowed;
    }
    let subject = |it: &GrantChange| (it.kind, it.target.clone(), it.place.path().to_owned());
    let listed: HashSet<_> = trial.report.grants.iter().map(subject).collect();
    let found = flows_only_in(head, base).into_iter().chain(gone);
    let unlisted = found.filter(|grant| !listed.contains(&subject(grant)));
    trial.report.grants.extend(unlisted);
    Ok(())
}

/// An edit shows in both directions, though perhaps once in a called file and once in its caller.
fn drop_edited(gone: &mut Vec<GrantChange>, listed: &[GrantChange], head: &Revision) {
    let listed: HashSet<_> = listed.iter().map(|it| (it.kind, &it.target)).collect();
    gone.retain(|it| !listed.contains(&(it.kind, &it.target)) || !head.holds(it.place.path()));
}

fn flows_only_in(own: &Examined, other: &Examined) -> Vec<GrantChange> {
    let others = other.analysis.flows().iter();
    let names: HashSet<&str> = others.map(|flow| flow.display_name()).collect();
    let mut flows = grants::of_flows(&own.analysis);
    flows.retain(|flow| !names.contains(flow.target.as_str()));
    flows
}
