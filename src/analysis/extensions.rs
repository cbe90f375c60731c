//! Which shifts in a skill, a command or a subagent say nothing about what the agent may do.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::agents::Agent;
use crate::grant::{GrantKind, RuleList, Shift};
use crate::inputs::client::{AgentGrant, INVOCATION_KEY, List, Topic, Verdict};
use crate::text::work::{Bounded, Work};

pub fn drop_idle(
    shifts: Vec<Shift<Topic>>,
    before: &Agent,
    after: &Agent,
    work: &Work,
) -> Bounded<Vec<Shift<Topic>>> {
    let (gone, added) = (Lone::files_of(before, after), Lone::files_of(after, before));
    let overrides = project_overrides(after);
    let mut kept = Vec::new();
    for shift in shifts {
        let is_idle = if shift.widens() {
            gone.holds(shift.before.as_ref()) || is_overridden(&shift, &overrides, work)?
        } else {
            added.holds(shift.after.as_ref())
        };
        if !is_idle && !is_about_nothing_to_invoke(&shift) {
            kept.push(shift);
        }
    }
    Ok(kept)
}

/// The files on one side alone whose limits bind only what they define, and so come and go with it.
struct Lone<'a> {
    paths: HashSet<&'a str>,
    /// What the other side has grants about. An agent may be defined in two files.
    other_topics: BTreeSet<&'a Topic>,
}

impl<'a> Lone<'a> {
    fn files_of(own: &Agent<'a>, other: &Agent<'a>) -> Self {
        let names: HashSet<&str> = other.configs.iter().map(|config| &*config.path).collect();
        let lone = own
            .configs
            .iter()
            .filter(|config| config.limits_only_itself && !names.contains(&*config.path));
        let paths: HashSet<&str> = lone.map(|config| &*config.source.path).collect();
        let grants = other.grants().filter(|_| !paths.is_empty());
        Self {
            other_topics: grants.map(|grant| &grant.topic).collect(),
            paths,
        }
    }

    fn holds(&self, grant: Option<&AgentGrant>) -> bool {
        grant.is_some_and(|grant| {
            self.paths.contains(grant.place.path()) && !self.other_topics.contains(&grant.topic)
        })
    }
}

/// A skill says who may invoke it only while it grants something.
fn is_about_nothing_to_invoke(shift: &Shift<Topic>) -> bool {
    matches!(&shift.about.topic, Topic::Setting { key, .. } if key == INVOCATION_KEY)
        && (shift.before.is_none() || shift.after.is_none())
}

/// The denials and questions in the project's settings, which win over any skill's approvals.
fn project_overrides<'a>(agent: &Agent<'a>) -> BTreeMap<GrantKind, RuleList<'a, Topic>> {
    let mut by_kind: BTreeMap<GrantKind, Vec<&AgentGrant>> = BTreeMap::new();
    for grant in agent.grants() {
        if let Topic::Rules {
            kind,
            holder,
            list: List::Overrides,
        } = &grant.topic
            && holder.is_empty()
        {
            by_kind.entry(*kind).or_default().push(grant);
        }
    }
    let default = Verdict::Unset.level().rank;
    let lists = by_kind.into_iter();
    lists
        .map(|(kind, rules)| (kind, RuleList::new(rules, default)))
        .collect()
}

fn is_overridden(
    shift: &Shift<Topic>,
    overrides: &BTreeMap<GrantKind, RuleList<Topic>>,
    work: &Work,
) -> Bounded<bool> {
    let Topic::Rules { kind, holder, .. } = &shift.about.topic else {
        return Ok(false);
    };
    let is_own_approval = !holder.is_empty() && Verdict::Allow.is_that_of(&shift.about);
    let Some((list, rule)) = overrides
        .get(kind)
        .zip(shift.about.rule())
        .filter(|_| is_own_approval)
    else {
        return Ok(false);
    };
    Ok(list.most_generous(&rule.pattern, work)?.is_some())
}
