//! What a step gets from its job and its workflow.

use smol_str::SmolStr;

use super::variables::Variables;
use super::{AgentStep, Aspect, conditions};
use crate::grant::{Level, Power, digest};
use crate::syntax::{Entry, Node, one_or_many};
use crate::text::source::Text;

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

/// Variables that the agents' programs act on, by how their names start.
#[rustfmt::skip]
const POTENT_VARIABLES: &[&str] = &[
    "ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_", "GEMINI_", "GOOGLE_GEMINI_", "NODE_OPTIONS",
    "BASH_ENV", "LD_PRELOAD", "HTTP_PROXY", "HTTPS_PROXY",
];

const NONE: u64 = 0;
const READ: u64 = 1;
const WRITE: u64 = 2;

pub struct Job<'a> {
    pub name: &'a str,
    node: &'a Node,
    workflow: &'a Node,
}

impl<'a> Job<'a> {
    /// The steps of a composite action count as a job with no name.
    pub fn all_in(workflow: &'a Node) -> impl Iterator<Item = Self> {
        let jobs = workflow.get("jobs").map(Node::entries).unwrap_or_default();
        let named = jobs.iter().map(|job| (job.name(), &job.value));
        let composite = workflow.get("runs").map(|runs| ("", runs));
        named.chain(composite).map(move |(name, node)| Self {
            name,
            node,
            workflow,
        })
    }

    pub fn steps(&self) -> &'a [Node] {
        self.node.get("steps").map(Node::items).unwrap_or_default()
    }

    pub fn variables(&self, step: &'a Node) -> Variables<'a> {
        Variables::of([step, self.node, self.workflow])
    }

    pub fn read_into(&self, agent: &mut AgentStep, step: &Node) {
        self.read_events(agent);
        for gate in self.awaited_jobs().into_iter().chain([step]) {
            conditions::read(agent, gate);
        }
        if !self.name.is_empty() {
            self.read_token(agent);
        }
        self.read_checkouts(agent);
        for scope in [self.workflow, self.node, step] {
            let variables = scope.get("env").map(Node::entries).unwrap_or_default();
            for variable in variables.iter().filter(|variable| is_potent(variable)) {
                let (name, power) = (variable.name(), Power::Gives(digest(&variable.value)));
                agent.grant(
                    Aspect::Variable(name.into()),
                    power,
                    name,
                    variable.key.span,
                );
            }
        }
    }

    fn read_events(&self, agent: &mut AgentStep) {
        // YAML 1.1 reads the key `on` as true.
        let mut keys = self.workflow.entries().iter();
        let Some(on) = keys.find(|entry| entry.name() == "on" || entry.key.as_bool() == Some(true))
        else {
            return;
        };
        let mapped = on.value.entries().iter().map(|entry| &entry.key);
        for event in one_or_many(&on.value)
            .iter()
            .chain(mapped)
            .filter_map(Node::as_text)
        {
            if OPEN_EVENTS.contains(&&*event) {
                agent.exposure.open_event.get_or_insert(event.value.clone());
            }
            if !WRITERS_EVENTS.contains(&&*event) {
                let power = Power::Level(reach_of(on.value.get(&event)));
                agent.grant(
                    Aspect::Event(event.value.clone()),
                    power,
                    event.value,
                    event.span,
                );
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

    fn read_token(&self, agent: &mut AgentStep) {
        let given = self.node.given("permissions");
        let Some(permissions) = given.or_else(|| self.workflow.given("permissions")) else {
            // The repository's default may be to write, but never includes an identity token.
            let (target, span) = ("the repository's default permissions", agent.place.span);
            agent.rule(Aspect::Token, "*", WRITE, target, span);
            return agent.rule(Aspect::Token, "id-token", NONE, target, span);
        };
        if let Some(all) = permissions.as_str() {
            let rank = if all == "read-all" { READ } else { WRITE };
            agent.exposure.can_write = rank == WRITE;
            agent.rule(Aspect::Token, "*", rank, all, permissions.span);
        }
        for scope in permissions.entries() {
            let access = scope.value.as_str().unwrap_or_default();
            let rank = match access {
                "none" => NONE,
                "read" => READ,
                _ => WRITE,
            };
            agent.exposure.can_write |= rank == WRITE && scope.name() != "id-token";
            let target = format!("{}: {access}", scope.name());
            agent.rule(
                Aspect::Token,
                scope.name(),
                rank,
                &target,
                scope.key.span.to(scope.value.span),
            );
        }
    }

    /// The agent obeys the settings and hooks of whatever is checked out at the root.
    fn read_checkouts(&self, agent: &mut AgentStep) {
        if agent.exposure.open_event.is_none() {
            return;
        }
        for step in self.steps() {
            if let Some(head) = head_by_action(step).or_else(|| head_by_command(step)) {
                let power = Power::Gives(SmolStr::default());
                agent.grant(Aspect::Checkout, power, head.value, head.span);
            }
        }
    }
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

fn head_by_action(step: &Node) -> Option<Text> {
    let inputs = step.get("with")?;
    let path = inputs.get("path").and_then(Node::as_str);
    let path: String = path.unwrap_or_default().split_whitespace().collect();
    let mut folders = path.trim_start_matches("${{github.workspace}}").split('/');
    let is_at_root = folders.all(|folder| matches!(folder, "" | ".")) || path.contains("..");
    let revision = inputs.get("ref")?.as_text()?;
    (is_at_root && names_head(&revision)).then_some(revision)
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

fn is_potent(variable: &Entry) -> bool {
    let name = variable.name().to_ascii_uppercase();
    let value = variable.value.as_str().unwrap_or_default();
    let is_known = POTENT_VARIABLES.iter().any(|start| name.starts_with(start));
    is_known && !name.contains("MODEL") || value.contains("secrets") || value.contains(".token")
}
