//! Looks for agents in the scripts behind one workflow's steps.

use anyhow::Result;

use super::{Follower, MOST_STEPS, Visited};
use crate::analysis::reach::callers::Caller;
use crate::analysis::reach::files::Files;
use crate::inputs::agent_workflow::Call;
use crate::inputs::client::Client;
use crate::revision::Revision;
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
