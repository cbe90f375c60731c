//! What a step gets from its job, its workflow and whatever calls them.

use std::sync::Arc;

use super::variables::Variables;
use super::{AgentStep, access, agentic, checkout, conditions, credentials, events};
use crate::syntax::{Entry, Node, one_or_many};
use crate::text::source::{Place, Source};
use crate::text::work::{Bounded, Work};

pub struct Job<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub workflow: &'a Node,
    pub source: &'a Arc<Source>,
}

/// A step, or a job that calls a workflow, with the calls that lead to it.
pub struct Site<'a> {
    pub job: &'a Job<'a>,
    pub step: &'a Node,
    /// Its `uses` or its `run`.
    pub place: Place,
    pub variables: Variables,
    pub caller: Option<&'a Site<'a>>,
}

impl<'a> Job<'a> {
    /// The steps of a composite action count as a job with no name.
    pub fn all_in(workflow: &'a Node, source: &'a Arc<Source>) -> impl Iterator<Item = Self> {
        let jobs = workflow.get("jobs").map(Node::entries).unwrap_or_default();
        let named = jobs.iter().map(|job| (job.name(), &job.value));
        let composite = workflow.get("runs").map(|runs| ("", runs));
        named.chain(composite).map(move |(name, node)| Self {
            name,
            node,
            workflow,
            source,
        })
    }

    pub fn steps(&self) -> &'a [Node] {
        steps_of(self.node)
    }

    fn name_neighbours(&self, names: &mut Vec<String>) {
        let jobs = self.workflow.get("jobs").map(Node::entries);
        for job in jobs.unwrap_or_default() {
            names.push(format!("needs.{}.", job.name().to_lowercase()));
        }
        for id in self
            .steps()
            .iter()
            .filter_map(|step| step.get("id")?.as_str())
        {
            names.push(format!("steps.{}.", id.to_lowercase()));
        }
    }

    /// This job, and every job without which it does not run.
    fn awaited_jobs(&self) -> Vec<&'a Node> {
        /// Each is a search through all the jobs.
        const MOST: usize = 32;
        let (mut found, mut names) = (vec![self.node], vec![self.name]);
        let mut next = 0;
        while let Some(&job) = found.get(next) {
            next += 1;
            let needs = job.get("needs").map(one_or_many).unwrap_or_default();
            for name in needs.iter().take(MOST).filter_map(Node::as_str) {
                if names.len() <= MOST && !names.contains(&name) && conditions::waits_for(job, name)
                {
                    names.push(name);
                    found.extend(self.workflow.get("jobs").and_then(|jobs| jobs.get(name)));
                }
            }
        }
        found
    }
}

impl<'a> Site<'a> {
    pub fn is_whole_job(&self) -> bool {
        std::ptr::eq(self.step, self.job.node)
    }

    pub fn inputs(&self) -> &'a [Entry] {
        self.step.get("with").map(Node::entries).unwrap_or_default()
    }

    pub fn earlier_steps(&self) -> &'a [Node] {
        let steps = self.job.steps();
        let own = steps.iter().position(|step| std::ptr::eq(step, self.step));
        &steps[..own.unwrap_or_default()]
    }

    /// This site, and then each caller up to the one that an event starts.
    pub fn outwards(&self) -> impl Iterator<Item = &Site<'a>> {
        std::iter::successors(Some(self), |site| site.caller)
    }

    /// Leaves `agent` placed at this site.
    pub fn read_into(&self, agent: &mut AgentStep, work: &Work) -> Bounded<()> {
        credentials::read_token(agent, self);
        self.read_surroundings(agent, work)?;
        let first = self.outwards().last().unwrap_or(self);
        agent.place = first.place.clone();
        events::read(agent, first.job.workflow, work)?;
        if agent.exposure.open_event.is_some() {
            for site in self.outwards() {
                agent.place = site.place.clone();
                checkout::read(agent, site, work)?;
            }
        }
        credentials::read_variables(agent, self);
        agent.place = self.place.clone();
        Ok(())
    }

    fn read_surroundings(&self, agent: &mut AgentStep, work: &Work) -> Bounded<()> {
        work.spend(2 * self.job.source.text.len())?;
        if let Some(caller) = self.caller {
            caller.read_surroundings(agent, work)?;
        }
        agent.place = self.place.clone();
        self.job.name_neighbours(&mut agent.neighbours);
        let awaited = self.job.awaited_jobs();
        let own = (!self.is_whole_job()).then_some(self.step);
        for gate in awaited.iter().copied().chain(own) {
            conditions::read(agent, gate);
        }
        // The compiler rewrites its own check with each release, and its roles are read instead.
        if !agentic::is_compiled(self) {
            access::read(agent, self, &awaited[1..], work)?;
        }
        credentials::read_secrets(agent, self);
        credentials::read_app_tokens(agent, self, work)
    }
}

/// A job that calls a workflow is its own one step.
pub fn steps_of(job: &Node) -> &[Node] {
    let steps = job.get("steps").map(Node::items);
    steps.unwrap_or(std::slice::from_ref(job))
}
