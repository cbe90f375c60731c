//! How a change moves the grants of each client in each project.

use std::collections::{BTreeMap, BTreeSet};

use super::agent::{
    Agent, AgentChange, AgentId, MOST_STEPS, agents, approval_lists, effective_grants,
};
use super::custom_agents::CustomAgents;
use super::{extensions, server_shifts};
use crate::grant::{self, Shift};
use crate::inputs::client::{Client, ClientConfig, Topic};
use crate::text::paths::folders_above;
use crate::text::work::{Bounded, Work};

/// The agents whose files differ. A path in `unread` is an error in the head already, and says
/// nothing about what it held before.
pub fn changes<'a>(
    base: &[&'a ClientConfig],
    head: &[&'a ClientConfig],
    unread: &BTreeSet<&str>,
) -> Vec<AgentChange<'a>> {
    let mut base = base.to_vec();
    base.retain(|config| !unread.contains(config.path.as_str()));
    let (before, after) = (agents(&base), agents(head));
    let ids: BTreeSet<AgentId> = before.keys().chain(after.keys()).copied().collect();
    let mut comparison = Comparison {
        remaining: CustomAgents::of(head),
        work: Work::new(MOST_STEPS),
        matching: Work::new(MOST_STEPS),
        seen: BTreeSet::new(),
    };
    let mut changes = Vec::new();
    for id in ids {
        let (before, after) = (agent_at(&before, id), agent_at(&after, id));
        if !are_shared(&before.configs, &after.configs) || !are_shared(&before.above, &after.above)
        {
            let shifts = comparison.shifts(&before, &after);
            changes.push(AgentChange {
                before,
                after,
                shifts,
            });
        }
    }
    changes
}

fn agent_at<'a>(agents: &BTreeMap<AgentId<'a>, Agent<'a>>, id: AgentId<'a>) -> Agent<'a> {
    let (project, client) = id;
    let mut agent = agents
        .get(&id)
        .cloned()
        .unwrap_or(Agent::without_files(client));
    if client.dialect().inherits_rules && !project.is_empty() {
        for outer in folders_above(project).filter_map(|folder| agents.get(&(folder, client))) {
            agent.above.splice(..0, outer.configs.iter().copied());
        }
    }
    if client == Client::VsCode
        && let Some(claude) = agents.get(&(project, Client::Claude))
    {
        agent.borrowed.clone_from(&claude.configs);
    }
    agent
}

/// A file that base and head share is parsed once.
fn are_shared(before: &[&ClientConfig], after: &[&ClientConfig]) -> bool {
    before.len() == after.len() && before.iter().zip(after).all(|(&a, &b)| std::ptr::eq(a, b))
}

/// A shift's topic, whether it widens, and the file and offset of its grant on each side.
type ShiftId = (Topic, bool, [Option<(String, u32)>; 2]);

struct Comparison<'a> {
    remaining: CustomAgents<'a>,
    work: Work,
    /// Matching can do without work to spare, so it must not use up that of the other steps.
    matching: Work,
    /// The shifts of the folders so far. One shows again in each folder below that inherits it.
    seen: BTreeSet<ShiftId>,
}

impl Comparison<'_> {
    fn shifts(&mut self, before: &Agent, after: &Agent) -> Bounded<Vec<Shift<Topic>>> {
        for outer in before.above.iter().chain(&after.above) {
            self.work.spend(20 * (1 + outer.grants.len()))?;
        }
        let (earlier, later) = (before.layered_grants(), after.layered_grants());
        let lists = approval_lists(earlier.iter().chain(&later));
        let mut shifts = grant::compare(
            &effective_grants(earlier, &lists, &self.work)?,
            &effective_grants(later, &lists, &self.work)?,
            &self.matching,
        );
        if after.client.dialect().inherits_rules {
            shifts.retain(|shift| !self.seen.contains(&id_of(shift)));
            self.seen.extend(shifts.iter().map(id_of));
        }
        server_shifts::settle(&mut shifts, before, after);
        extensions::drop_idle(shifts, before, after, &self.remaining, &self.work)
    }
}

fn id_of(shift: &Shift<Topic>) -> ShiftId {
    let places = [&shift.before, &shift.after].map(|grant| {
        let place = &grant.as_ref()?.place;
        Some((place.path().to_owned(), place.span.start))
    });
    (shift.about.topic.clone(), shift.widens(), places)
}
