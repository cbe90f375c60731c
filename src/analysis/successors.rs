//! Files that take another's place: a skill that was renamed, or a subagent under a name that
//! another file had. Grants are compared path by path, so these need a comparison of their own.

use std::collections::BTreeMap;

use smol_str::SmolStr;

use super::agent::{Agent, agents};
use crate::grant::{self, Shift};
use crate::inputs::client::{AgentGrant, ClientConfig, Role, Topic};
use crate::text::source::Span;
use crate::text::work::{Bounded, Work};

pub struct Succession<'a> {
    earlier: &'a ClientConfig,
    pub later: &'a ClientConfig,
    /// Whether the later file's path is new, so that nothing else is compared with it.
    pub is_new: bool,
}

type ByPath<'a> = BTreeMap<&'a str, &'a ClientConfig>;

pub fn between<'a>(
    before: &Agent<'a>,
    after: &Agent<'a>,
    work: &Work,
) -> Bounded<Vec<Succession<'a>>> {
    let mut found = namesakes(before, after, work)?;
    found.extend(renamed(before, after));
    Ok(found)
}

fn by_path<'a>(agent: &Agent<'a>) -> ByPath<'a> {
    let configs = agent.configs.iter();
    configs.map(|&config| (&*config.path, config)).collect()
}

/// Subagents of one name in two files, of which one has just taken the name or given it up.
fn namesakes<'a>(
    before: &Agent<'a>,
    after: &Agent<'a>,
    work: &Work,
) -> Bounded<Vec<Succession<'a>>> {
    let (base, head, base_paths) = (by_name(before), by_name(after), by_path(before));
    let mut found = Vec::new();
    for (name, holders) in &head {
        let Some(earlier_holders) = base.get(name) else {
            continue;
        };
        // A borrowed file counts only while the client has none of its own.
        let is_only_here = |config: &ClientConfig, other_side: &ByPath| {
            config.client == after.client && !other_side.contains_key(&*config.path)
        };
        for &later in holders.values() {
            for &earlier in earlier_holders.values() {
                work.spend(20)?;
                if is_only_here(later, earlier_holders) || is_only_here(earlier, holders) {
                    work.spend(200 * (1 + earlier.grants.len() + later.grants.len()))?;
                    found.push(Succession {
                        earlier,
                        later,
                        is_new: !base_paths.contains_key(&*later.path),
                    });
                }
            }
        }
    }
    Ok(found)
}

fn by_name<'a>(agent: &Agent<'a>) -> BTreeMap<&'a str, ByPath<'a>> {
    let mut holders: BTreeMap<&str, ByPath> = BTreeMap::new();
    for &config in agent.configs.iter().chain(&agent.borrowed) {
        let subagent = &config.subagent;
        for name in subagent.name.iter().chain(&subagent.aliases) {
            holders
                .entry(name)
                .or_default()
                .insert(&config.path, config);
        }
    }
    holders
}

/// New files that grant just what a deleted one did.
fn renamed<'a>(before: &Agent<'a>, after: &Agent<'a>) -> Vec<Succession<'a>> {
    let mut gone: BTreeMap<_, Vec<&ClientConfig>> = BTreeMap::new();
    for config in nameless_only_in(before, after) {
        gone.entry(outline(config)).or_default().push(config);
    }
    if gone.is_empty() {
        return Vec::new();
    }
    let added = nameless_only_in(after, before).into_iter();
    let pairs = added.filter_map(|later| {
        Some(Succession {
            earlier: gone.get_mut(&outline(later))?.pop()?,
            later,
            is_new: true,
        })
    });
    pairs.collect()
}

fn nameless_only_in<'a>(own: &Agent<'a>, other: &Agent<'a>) -> Vec<&'a ClientConfig> {
    let others = by_path(other);
    let mut configs = own.configs.clone();
    configs.retain(|config| {
        config.limits_only_itself
            && config.subagent.name.is_none()
            && !others.contains_key(&*config.path)
    });
    configs
}

fn outline(config: &ClientConfig) -> Vec<(Topic, &str)> {
    let grants = config.grants.iter();
    let moved = grants.filter_map(|grant| Some((moved_to(&grant.topic, "")?, &*grant.target)));
    moved.collect()
}

/// The file that a topic is about, if it means the same in another file. What a file runs does
/// not, since a command may name a script beside it.
fn movable_path(topic: &mut Topic) -> Option<&mut SmolStr> {
    let path = match topic {
        Topic::Rules { holder, .. } | Topic::Setting { holder, .. } => holder,
        Topic::Unexplained { file, .. }
        | Topic::Autorun {
            file,
            role: Role::Guards | Role::FailsClosed,
            ..
        } => file,
        _ => return None,
    };
    (!path.is_empty()).then_some(path)
}

fn moved_to(topic: &Topic, path: &str) -> Option<Topic> {
    let mut topic = topic.clone();
    *movable_path(&mut topic)? = path.into();
    Some(topic)
}

/// The file whose successions would cover this shift.
pub fn file_of(shift: &Shift<Topic>) -> Option<SmolStr> {
    movable_path(&mut shift.about.topic.clone()).cloned()
}

impl Succession<'_> {
    pub fn widenings(&self, work: &Work) -> Bounded<Vec<Shift<Topic>>> {
        let (before, after) = (
            self.grants_of(self.earlier, work)?,
            self.grants_of(self.later, work)?,
        );
        let mut shifts = grant::compare(&before, &after, work);
        shifts.retain(Shift::widens);
        for shift in shifts.iter_mut().filter(|shift| shift.after.is_none()) {
            // It is the later file that lacks the limit.
            shift.about.place = self.later.source.at(Span::default());
        }
        Ok(shifts)
    }

    /// As if they stood in the later file.
    fn grants_of(&self, config: &ClientConfig, work: &Work) -> Bounded<Vec<AgentGrant>> {
        let values = config.grants.iter().filter(|grant| grant.rule().is_none());
        let mut grants: Vec<AgentGrant> = values.cloned().collect();
        for agent in agents(&[config]).values() {
            grants.extend(agent.rules(work)?);
        }
        let moved = grants.into_iter().filter_map(|grant| {
            let topic = moved_to(&grant.topic, &self.later.path)?;
            Some(AgentGrant { topic, ..grant })
        });
        Ok(moved.collect())
    }
}
