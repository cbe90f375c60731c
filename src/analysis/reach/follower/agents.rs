//! Looks for agents in the scripts behind one workflow's steps.

use anyhow::Result;

use super::{Follower, MOST_STEPS, Origin, Use, Visited};
use crate::analysis::reach::callers::{Caller, Purpose};
use crate::analysis::reach::files::Files;
use crate::inputs::agent_workflow::{Call, agent_in, names_agent};
use crate::inputs::client::Client;
use crate::revision::Revision;
use crate::shell::{Walk, is_in_name};
use crate::text::file_types::is_shell_script;
use crate::text::source::Text;
use crate::text::work::Work;

pub struct AgentSearch<'r> {
    files: Files<'r>,
    work: Work,
    /// For steps with no key, which every repository has and which seldom start an agent.
    shallow_work: Work,
    /// The scripts that start none, which a later step need not read again.
    cleared: Visited,
}

impl<'r> AgentSearch<'r> {
    pub fn new(revision: &'r Revision) -> Self {
        Self {
            files: Files::new(revision),
            work: Work::new(MOST_STEPS),
            shallow_work: Work::new(MOST_STEPS / 40),
            cleared: Visited::new(),
        }
    }

    pub fn behind(&mut self, call: &Call) -> Result<Option<Client>> {
        let work = if call.is_shallow {
            &self.shallow_work
        } else {
            &self.work
        };
        let mut follower = Follower {
            seeks_agent: true,
            visited: std::mem::take(&mut self.cleared),
            ..Follower::new(&mut self.files, work, None)
        };
        follower.follow([Caller::of_call(call, Client::Unknown, "")])?;
        let Follower { reach, visited, .. } = follower;
        let agent = reach.agent.or(reach.unbounded.map(|_| Client::Unknown));
        // With no key at hand, a name such as `goose`, a flag such as `--prompt` or a script that is
        // too long to follow shows too little.
        let agent = agent.filter(|&it| !call.is_shallow || it != Client::Unknown);
        if agent.is_none() {
            self.cleared = visited;
        }
        Ok(agent)
    }
}

impl Follower<'_, '_> {
    /// Whether the caller is a step with no key. Following all that such steps reach would take
    /// longer than the rest of a check.
    pub(super) fn is_glancing(&self, caller: &Caller) -> bool {
        self.seeks_agent && caller.purpose == Purpose::IsApproved
    }

    /// Walks a shell script only if it names an agent, and goes on to the shell scripts that it names.
    pub(super) fn glance(&mut self, script: &str, origin: &Origin) -> Result<()> {
        if names_agent(script) && self.has_budget(script.len() / 8) {
            let agent = agent_in(&Walk::of(&Text::detached(script)));
            self.reach.agent = agent
                .filter(|&it| it != Client::Unknown)
                .or(self.reach.agent);
        }
        let lines = script.lines().map(str::trim_start);
        let commands = lines.filter(|line| !line.starts_with('#') && !line.starts_with("echo "));
        let words = commands.flat_map(|it| it.split(|it| !is_in_name(it) && !"$./-".contains(it)));
        for word in words.filter(|word| word.contains('.') && is_shell_script(word)) {
            self.word(word, Use::Sourced, origin)?;
        }
        Ok(())
    }
}
