//! What a user starts with `/NAME`: which of several files answers to a name, and as which agent.

use std::collections::{BTreeMap, HashMap};

use smol_str::SmolStr;

use super::graded::as_written;
use super::heed::holds_back;
use super::reader::ConfigReader;
use super::topic::{AgentGrant, Topic};
use super::{ClientConfig, Contents};
use crate::grant::{GrantKind, Power};
use crate::syntax::Node;
use crate::text::source::{Span, Text};

/// The key of the grant for the agent that a command runs as. Its item is the command's name.
pub const COMMAND_AGENT_KEY: &str = "(command's agent)";

impl ConfigReader<'_> {
    pub fn define_slash_command(&mut self, name: &str, prompt: Span) {
        self.layer.slash_commands.push(Text {
            value: name.into(),
            span: prompt,
        });
    }

    /// opencode holds a command to the rules of its `agent`, in place of the session's. After a
    /// `subtask`, the session's agent carries on with the work.
    pub fn read_command_agent(&mut self, name: &str, command: &Node) {
        let Some(agent) = command.given("agent") else {
            return;
        };
        let mut target = as_written(agent);
        if let Some(subtask) = command.given("subtask") {
            target = format!("{target} (subtask: {})", as_written(subtask));
        }
        let topic = Topic::Setting {
            kind: GrantKind::Sandbox,
            holder: SmolStr::default(),
            key: COMMAND_AGENT_KEY.into(),
            item: Some(name.into()),
        };
        let power = Power::Decides(target.as_str().into());
        self.grant(topic, power, target, agent.span);
    }
}

pub fn slash_commands<'c>(
    configs: &[&'c ClientConfig],
) -> impl Iterator<Item = (&'c Text, &'c ClientConfig)> {
    configs.iter().flat_map(|&config| {
        let commands = config.layer.slash_commands.iter();
        commands.map(move |command| (command, config))
    })
}

/// Of two commands with one name the client runs one, so what the other approves has not been
/// granted yet.
pub fn doubt_shadowed(configs: &[&ClientConfig], grants: &mut [AgentGrant]) {
    // A skill wins over a command's file, and that over a command in the settings.
    let rank = |config: &ClientConfig| (config.skill.is_some(), config.contents == Contents::Prose);
    let mut ranks: HashMap<&str, Vec<_>> = HashMap::new();
    for (command, config) in slash_commands(configs) {
        ranks.entry(command).or_default().push(rank(config));
    }
    let mut end_by_start = BTreeMap::new();
    for (command, config) in slash_commands(configs) {
        let mut as_high = ranks[&**command].iter().filter(|it| **it >= rank(config));
        if as_high.nth(1).is_some() {
            end_by_start.insert((&*config.source.path, command.span.start), command.span.end);
        }
    }
    for grant in grants.iter_mut().filter(|grant| !holds_back(grant)) {
        let (path, span) = (grant.place.path(), grant.place.span);
        let nearest = end_by_start
            .range((path, 0)..=(path, span.start))
            .next_back();
        if nearest.is_some_and(|(_, &end)| span.end <= end) {
            grant.cast_doubt("shadowed");
        }
    }
}
