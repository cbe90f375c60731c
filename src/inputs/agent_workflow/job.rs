//! What a step gets from its job and its workflow.

use smol_str::{SmolStr, format_smolstr};

use super::{AgentStep, Aspect};
use crate::grant::{Power, digest};
use crate::syntax::{Entry, Node, one_or_many};
use crate::text::source::Span;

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

/// A condition with one of these in it lets only some people through.
#[rustfmt::skip]
const GUARDS: &[&str] = &[
    "author_association", "actor==", "login==", "label", "head.repo", "needs.", "steps.", "actor)",
    "login)",
];

/// A condition with one of these in it at least keeps someone out.
const FILTERS: &[&str] = &["actor", "sender", "user."];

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

    pub fn read_into(&self, agent: &mut AgentStep, step: &Node) {
        self.read_events(agent);
        for gate in self.needed_jobs().chain([self.node, step]) {
            read_conditions(agent, gate);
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
                let power = Power::Gives(SmolStr::default());
                agent.grant(
                    Aspect::Event(event.value.clone()),
                    power,
                    event.value,
                    event.span,
                );
            }
        }
    }

    fn needed_jobs(&self) -> impl Iterator<Item = &'a Node> {
        /// Each is a search through all the jobs.
        const MOST: usize = 32;
        let jobs = self.workflow.get("jobs");
        let names = self.node.get("needs").map(one_or_many).unwrap_or_default();
        names
            .iter()
            .take(MOST)
            .filter_map(move |name| jobs?.get(name.as_str()?))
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
        let inputs = self.steps().iter().filter_map(|step| step.get("with"));
        let at_root = inputs.filter(|inputs| {
            inputs
                .get("path")
                .is_none_or(|path| path.as_str() == Some("."))
        });
        for revision in at_root.filter_map(|inputs| inputs.get("ref")?.as_text()) {
            if [".head", "refs/pull/", "merge_commit_sha"]
                .iter()
                .any(|mark| revision.contains(mark))
            {
                let power = Power::Gives(SmolStr::default());
                agent.grant(Aspect::Checkout, power, revision.value, revision.span);
            }
        }
    }
}

fn is_potent(variable: &Entry) -> bool {
    let name = variable.name().to_ascii_uppercase();
    let value = variable.value.as_str().unwrap_or_default();
    let is_known = POTENT_VARIABLES.iter().any(|start| name.starts_with(start));
    is_known && !name.contains("MODEL") || value.contains("secrets") || value.contains(".token")
}

fn read_conditions(agent: &mut AgentStep, gate: &Node) {
    if let Some(environment) = gate.given("environment") {
        let name = environment.get("name").unwrap_or(environment);
        let target = format_smolstr!("environment: {}", name.as_str().unwrap_or_default());
        agent.exposure.is_guarded = true;
        restrain(agent, target.clone(), &target, environment.span);
    }
    let Some(condition) = gate.given("if") else {
        return;
    };
    let is_off = condition.as_bool() == Some(false);
    let text = if is_off {
        "false"
    } else {
        condition.as_str().unwrap_or_default()
    };
    for part in conjuncts(text) {
        let compact: String = part.to_lowercase().split_whitespace().collect();
        let is_guard = compact == "false" || GUARDS.iter().any(|mark| compact.contains(mark));
        agent.exposure.is_guarded |= is_guard;
        if is_guard || FILTERS.iter().any(|mark| compact.contains(mark)) {
            let shown: Vec<&str> = part.split_whitespace().collect();
            restrain(agent, compact.into(), &shown.join(" "), condition.span);
        }
    }
}

fn restrain(agent: &mut AgentStep, identity: SmolStr, target: &str, span: Span) {
    let power = Power::Restrains(SmolStr::default());
    agent.grant(Aspect::Condition(identity), power, target, span);
}

/// The parts of a condition that must all hold, so that adding one is seen to narrow.
fn conjuncts(condition: &str) -> Vec<&str> {
    let condition = condition.trim();
    let inner = condition
        .strip_prefix("${{")
        .and_then(|rest| rest.strip_suffix("}}"));
    let condition = inner.unwrap_or(condition);
    // Text beside `${{ }}` makes the whole a string, which is always true.
    if condition.contains("${{") {
        return Vec::new();
    }
    let mut parts = Vec::new();
    let (mut start, mut depth, mut is_quoted) = (0, 0_usize, false);
    for (offset, pair) in condition.as_bytes().windows(2).enumerate() {
        match pair {
            [b'\'', _] => is_quoted = !is_quoted,
            _ if is_quoted => {}
            [b'(', _] => depth += 1,
            [b')', _] => depth = depth.saturating_sub(1),
            b"||" if depth == 0 => return vec![condition],
            b"&&" if depth == 0 && start <= offset => {
                parts.push(&condition[start..offset]);
                start = offset + 2;
            }
            _ => {}
        }
    }
    parts.push(&condition[start..]);
    parts
}
