//! Which shifts in a skill, a command or a subagent say nothing about what the agent may do.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::agent::Agent;
use super::custom_agents::{CustomAgents, Definitions};
use super::successors;
use crate::grant::{GrantKind, Power, RuleList, Shift};
use crate::inputs::client::{
    AgentGrant, BINDING_SUBAGENT_KEY, COMMAND_AGENT_KEY, FORK_KEY, HEEDED_ITEM, INVOCATION_KEY,
    List, Role, Topic, Verdict, slash_commands,
};
use crate::text::paths::has_suffix;
use crate::text::work::{Bounded, Work};

/// `remaining` are the custom agents of the head.
pub fn drop_idle(
    mut shifts: Vec<Shift<Topic>>,
    before: &Agent,
    after: &Agent,
    remaining: &CustomAgents,
    work: &Work,
) -> Bounded<Vec<Shift<Topic>>> {
    let (gone, added) = (Lone::files_of(before, after), Lone::files_of(after, before));
    let definitions = Definitions::of(before);
    let overrides = project_overrides(after);
    let lasting = &commands_of(before) & &commands_of(after);
    let bold = subagents_that_ask_less(after);
    shifts.retain(|shift| {
        if shift.widens() {
            match definitions.loosened_by(shift) {
                Some(definition) => remaining.has_namesake_of(definition),
                None => !gone.holds(shift.before.as_ref()),
            }
        } else {
            !added.holds(shift.after.as_ref())
        }
    });
    let mut kept = Vec::new();
    for shift in with_successions(shifts, before, after, work)? {
        let is_idle = qualifies_nothing(&shift)
            || comes_or_goes_with_command(&shift, &lasting)
            || forks_harmlessly(&shift, &bold)
            || shift.widens() && is_overridden(&shift, &overrides, work)?;
        if !is_idle {
            kept.push(shift);
        }
    }
    Ok(kept)
}

/// A file that takes another's place is compared with that one, and not with nothing.
fn with_successions(
    mut shifts: Vec<Shift<Topic>>,
    before: &Agent,
    after: &Agent,
    work: &Work,
) -> Bounded<Vec<Shift<Topic>>> {
    let successions = successors::between(before, after, work)?;
    let new = successions.iter().filter(|succession| succession.is_new);
    let new: HashSet<&str> = new.map(|succession| &*succession.later.path).collect();
    if !new.is_empty() {
        shifts.retain(|shift| successors::file_of(shift).is_none_or(|file| !new.contains(&*file)));
    }
    for succession in &successions {
        shifts.extend(succession.widenings(work)?);
    }
    Ok(shifts)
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
        let configs = own.configs.iter();
        let lone = configs.filter(|it| it.limits_only_itself && !names.contains(&*it.path));
        let paths: HashSet<&str> = lone.map(|config| &*config.source.path).collect();
        let grants = other.grants().filter(|_| !paths.is_empty());
        Self {
            other_topics: grants.map(|grant| &grant.topic).collect(),
            paths,
        }
    }

    fn holds(&self, grant: Option<&AgentGrant>) -> bool {
        grant.is_some_and(|grant| {
            let binds_more =
                matches!(&grant.topic, Topic::Setting { key, .. } if key == BINDING_SUBAGENT_KEY);
            !binds_more
                && self.paths.contains(grant.place.path())
                && !self.other_topics.contains(&grant.topic)
        })
    }
}

/// A file says who may invoke it only while it grants something, and whether the client reads a
/// limit or a guard only while it has that.
fn qualifies_nothing(shift: &Shift<Topic>) -> bool {
    let qualifies = match &shift.about.topic {
        Topic::Setting { key, item, .. } => {
            key == INVOCATION_KEY || item.as_deref() == Some(HEEDED_ITEM)
        }
        Topic::Autorun { role, .. } => *role == Role::ShortTimeout,
        _ => false,
    };
    qualifies && (shift.before.is_none() || shift.after.is_none())
}

fn commands_of<'a>(agent: &Agent<'a>) -> HashSet<&'a str> {
    let commands = slash_commands(&agent.configs);
    commands.map(|(name, _)| &**name).collect()
}

/// A user may pick any agent, so a command's choice matters only where it replaces another.
fn comes_or_goes_with_command(shift: &Shift<Topic>, lasting: &HashSet<&str>) -> bool {
    matches!(&shift.about.topic, Topic::Setting { key, item: Some(command), .. }
        if key == COMMAND_AGENT_KEY && !lasting.contains(command.as_str()))
}

fn subagents_that_ask_less<'a>(agent: &Agent<'a>) -> HashSet<&'a str> {
    let subagents = agent.configs.iter().map(|&config| &config.subagent);
    subagents
        .filter(|subagent| subagent.asks_less)
        .filter_map(|subagent| subagent.name.as_deref())
        .collect()
}

/// Whether a skill now runs as a subagent that asks as much as the session does.
fn forks_harmlessly(shift: &Shift<Topic>, bold: &HashSet<&str>) -> bool {
    let is_fork = matches!(&shift.about.topic, Topic::Setting { key, holder, .. }
        if key == FORK_KEY && has_suffix(holder, ".md"));
    is_fork && !matches!(&shift.about.power, Power::Gives(name) if bold.contains(name.as_str()))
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
    let is_own_approval = has_suffix(holder, ".md") && Verdict::Allow.is_that_of(&shift.about);
    let Some((list, rule)) = overrides
        .get(kind)
        .zip(shift.about.rule())
        .filter(|_| is_own_approval)
    else {
        return Ok(false);
    };
    Ok(list.most_generous(&rule.pattern, work)?.is_some())
}
