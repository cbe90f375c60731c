//! What a step gets from its job, its workflow and whatever calls them.

use std::sync::Arc;

use smol_str::SmolStr;

use super::variables::Variables;
use super::{AgentStep, Aspect, conditions, credentials};
use crate::grant::{Level, Power};
use crate::syntax::{Entry, Node, one_or_many};
use crate::text::source::{Place, Source, Text};
use crate::text::work::{Bounded, Work};

/// Anyone can cause these, and the run has the repository's secrets.
#[rustfmt::skip]
const OPEN_EVENTS: &[&str] = &[
    "issues", "issue_comment", "pull_request_target", "discussion", "discussion_comment",
    "commit_comment", "workflow_run", "fork", "watch", "gollum",
];

/// Only a writer, or the clock, can cause these.
#[rustfmt::skip]
const WRITERS_EVENTS: &[&str] = &[
    "push", "schedule", "workflow_dispatch", "repository_dispatch", "release", "create", "delete",
    "merge_group", "label", "milestone", "deployment",
];

/// Kinds of activity on an issue or a pull request that take a role in the repository.
#[rustfmt::skip]
const MEMBERS_ACTIVITIES: &[&str] = &[
    "labeled", "unlabeled", "assigned", "unassigned", "milestoned", "demilestoned", "pinned",
    "unpinned", "locked", "unlocked", "transferred",
];

/// A revision with one of these in it is a pull request's.
const HEAD_MARKS: &[&str] = &[".head", "refs/pull/", " pull/", "merge_commit_sha"];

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

    /// A job that calls a workflow is its own one step.
    pub fn steps(&self) -> &'a [Node] {
        let steps = self.node.get("steps").map(Node::items);
        steps.unwrap_or(std::slice::from_ref(self.node))
    }

    fn read_events(&self, agent: &mut AgentStep) {
        let Some(on) = triggers_of(self.workflow) else {
            return;
        };
        let mapped = on.entries().iter().map(|entry| &entry.key);
        for event in one_or_many(on)
            .iter()
            .chain(mapped)
            .filter_map(Node::as_text)
        {
            if OPEN_EVENTS.contains(&&*event) {
                agent.exposure.open_event.get_or_insert(event.value.clone());
            }
            if !WRITERS_EVENTS.contains(&&*event) {
                let power = Power::Level(reach_of(on.get(&event)));
                let aspect = Aspect::Event(event.value.clone());
                agent.grant(aspect, power, event.value, event.span);
            }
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

    /// This site, and then each caller up to the one that an event starts.
    pub fn outwards(&self) -> impl Iterator<Item = &Site<'a>> {
        std::iter::successors(Some(self), |site| site.caller)
    }

    /// Leaves `agent` placed at this site.
    pub fn read_into(&self, agent: &mut AgentStep, work: &Work) -> Bounded<()> {
        credentials::read_token(agent, self);
        self.read_surroundings(agent, work)?;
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
        if self.caller.is_none() {
            self.job.read_events(agent);
        }
        let own = (!self.is_whole_job()).then_some(self.step);
        for gate in self.job.awaited_jobs().into_iter().chain(own) {
            conditions::read(agent, gate);
        }
        credentials::read_secrets(agent, self);
        self.read_checkouts(agent, work)
    }

    /// The agent obeys the settings and hooks of whatever is checked out at the root.
    fn read_checkouts(&self, agent: &mut AgentStep, work: &Work) -> Bounded<()> {
        if agent.exposure.open_event.is_none() || self.is_whole_job() {
            return Ok(());
        }
        for step in self.job.steps() {
            let mut by_action = revision_at_root(step);
            if let Some(revision) = &mut by_action {
                revision.value = self.variables.expand(revision, work)?.into();
            }
            let by_action = by_action.filter(|revision| names_head(revision));
            if let Some(head) = by_action.or_else(|| head_by_command(step)) {
                let power = Power::Gives(SmolStr::default());
                agent.grant(Aspect::Checkout, power, head.value, head.span);
            }
        }
        Ok(())
    }
}

pub fn triggers_of(workflow: &Node) -> Option<&Node> {
    // YAML 1.1 reads the key `on` as true.
    let mut keys = workflow.entries().iter();
    let on = keys.find(|entry| entry.name() == "on" || entry.key.as_bool() == Some(true));
    on.map(|entry| &entry.value)
}

/// Whether only the repository's members can cause an event with these filters, or others too.
fn reach_of(filters: Option<&Node>) -> Level {
    let types = filters.and_then(|filters| filters.get("types"));
    let types = types.map(one_or_many).unwrap_or_default();
    let mut names = types.iter().map(|name| name.as_str().unwrap_or_default());
    let is_for_members = !types.is_empty() && names.all(|name| MEMBERS_ACTIVITIES.contains(&name));
    Level {
        rank: if is_for_members { 1 } else { 2 },
        default: 0,
    }
}

fn revision_at_root(step: &Node) -> Option<Text> {
    let inputs = step.get("with")?;
    let path = inputs.get("path").and_then(Node::as_str);
    let path: String = path.unwrap_or_default().split_whitespace().collect();
    let mut folders = path.trim_start_matches("${{github.workspace}}").split('/');
    let is_at_root = folders.all(|folder| matches!(folder, "" | ".")) || path.contains("..");
    inputs.get("ref")?.as_text().filter(|_| is_at_root)
}

fn head_by_command(step: &Node) -> Option<Text> {
    let script = step.get("run")?.as_text()?;
    let words = script.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut with_git = ["git checkout", "git switch", "git reset --hard"].into_iter();
    let command = if words.contains("gh pr checkout") {
        "gh pr checkout"
    } else {
        with_git.find(|command| words.contains(command) && names_head(&words))?
    };
    Some(Text {
        value: command.into(),
        span: script.span,
    })
}

fn names_head(text: &str) -> bool {
    HEAD_MARKS.iter().any(|mark| text.contains(mark))
}
