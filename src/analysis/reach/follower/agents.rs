//! Looks for agents in the scripts behind one workflow's steps.

use anyhow::Result;

use super::{Follower, MOST_STEPS, Origin, Use, Visited};
use crate::analysis::reach::callers::Caller;
use crate::analysis::reach::files::Files;
use crate::inputs::agent_workflow::{Call, agent_in, names_agent};
use crate::inputs::client::Client;
use crate::revision::Revision;
use crate::shell::{Walk, is_in_name};
use crate::text::file_types::{ending_of, is_shell_script};
use crate::text::source::Text;
use crate::text::work::Work;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Search {
    Glance,
    Full,
}

pub struct AgentSearch<'r> {
    files: Files<'r>,
    /// Each has a budget, and the scripts that start no agent, which a later step need not read again.
    glances: (Work, Visited),
    full_searches: (Work, Visited),
}

impl<'r> AgentSearch<'r> {
    pub fn new(revision: &'r Revision) -> Self {
        Self {
            files: Files::new(revision),
            glances: (Work::new(MOST_STEPS / 40), Visited::new()),
            full_searches: (Work::new(MOST_STEPS), Visited::new()),
        }
    }

    pub fn behind(&mut self, call: &Call) -> Result<Option<Client>> {
        // Following all that every step with no key reaches would take longer than the rest of a check.
        if call.is_shallow && self.search(call, Search::Glance)?.is_none() {
            return Ok(None);
        }
        self.search(call, Search::Full)
    }

    fn search(&mut self, call: &Call, search: Search) -> Result<Option<Client>> {
        let (work, cleared) = match search {
            Search::Glance => &mut self.glances,
            Search::Full => &mut self.full_searches,
        };
        let mut follower = Follower {
            agent_search: Some(search),
            visited: std::mem::take(cleared),
            ..Follower::new(&mut self.files, work, None)
        };
        follower.follow([Caller::of_call(call, Client::Unknown, "")])?;
        let Follower { reach, visited, .. } = follower;
        let agent = reach.agent.or(reach.unbounded.map(|_| Client::Unknown));
        // With no key at hand, a name such as `goose`, a flag such as `--prompt` or a script that is
        // too long to follow shows too little.
        let agent = agent.filter(|&it| !call.is_shallow || it != Client::Unknown);
        if agent.is_none() {
            *cleared = visited;
        }
        Ok(agent)
    }
}

impl Follower<'_, '_> {
    pub(super) fn is_glancing(&self) -> bool {
        self.agent_search == Some(Search::Glance)
    }

    /// Walks a shell script only if it names an agent, and goes on to each path in it that may be a
    /// shell script, whether or not that is run.
    pub(super) fn glance(&mut self, script: &str, origin: &Origin) -> Result<()> {
        if names_agent(script) && self.has_budget(script.len() / 8) {
            let agent = agent_in(&Walk::of(&Text::detached(script)));
            self.reach.agent = agent
                .filter(|&it| it != Client::Unknown)
                .or(self.reach.agent);
        }
        let lines = script.lines().map(str::trim_start);
        let commands = lines.filter(|line| !line.starts_with('#'));
        let words = commands.flat_map(|it| it.split(|it| !is_in_name(it) && !"$./-".contains(it)));
        for word in words.filter(|word| may_be_script(word)) {
            self.word(word, Use::Sourced, origin)?;
        }
        Ok(())
    }
}

fn may_be_script(word: &str) -> bool {
    word.contains(['.', '/']) && (is_shell_script(word) || ending_of(word).is_empty())
}
