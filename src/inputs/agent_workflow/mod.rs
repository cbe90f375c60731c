//! The steps of a workflow that start an agent, each as grants: who can start it, what it may do,
//! and what its job's token may do.

mod actions;
mod arguments;
mod conditions;
mod job;
mod variables;

use std::sync::Arc;

use smol_str::SmolStr;

use self::actions::Action;
use self::job::Job;
use super::client::Client;
use super::gate_workflow::LIMITS;
use crate::finding::Findings;
use crate::grant::{Glob, Grant, GrantKind, Level, PatternRule, Power, Wildcards};
use crate::syntax::{self, Budget, Language, Node, write};
use crate::text::source::{Place, Source, Span, Text};

/// Each carries all that its job and workflow set, and a moved one is compared with every other.
const MOST_STEPS: usize = 64;

#[derive(Debug)]
pub struct AgentWorkflow {
    pub steps: Vec<AgentStep>,
}

#[derive(Debug)]
pub struct AgentStep {
    pub client: Client,
    /// Empty in a composite action.
    pub job: SmolStr,
    /// Where it names the action.
    pub place: Place,
    pub grants: Vec<Grant<Aspect>>,
    pub exposure: Exposure,
}

/// What `exposed-agent` asks of a step.
#[derive(Debug, Default)]
pub struct Exposure {
    /// An event that anyone can cause, and that runs with the repository's secrets.
    pub open_event: Option<SmolStr>,
    /// Where the action is told to admit anyone, or the step itself if the action never checks.
    pub admits_anyone: Option<Span>,
    /// Whether a condition or an environment decides who gets through.
    pub is_guarded: bool,
    pub has_shell: bool,
    pub can_write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// The file names an agent's action, and its steps cannot be told apart.
    Unreadable,
    Event(SmolStr),
    /// A part of an `if` that is about who started the run, or an environment.
    Condition(SmolStr),
    /// Those whom an input admits besides the repository's writers.
    Users(SmolStr),
    /// The scopes of the job's token.
    Token,
    /// A checkout of code that the pull request's author wrote.
    Checkout,
    Tools,
    /// A permission mode or a sandbox.
    Mode(SmolStr),
    Variable(SmolStr),
    /// Any other input, flag or setting that is not known to be harmless.
    Option {
        name: SmolStr,
        value: SmolStr,
    },
}

impl Aspect {
    pub fn kind(&self) -> GrantKind {
        match self {
            Self::Unreadable | Self::Event(_) | Self::Condition(_) | Self::Users(_) => {
                GrantKind::Trigger
            }
            Self::Token | Self::Variable(_) => GrantKind::Environment,
            Self::Checkout => GrantKind::File,
            Self::Mode(_) => GrantKind::Sandbox,
            Self::Option { name, .. } if name.contains("mcp") => GrantKind::Server,
            Self::Option { name, .. } if name.contains("plugin") || name == "extensions" => {
                GrantKind::Plugin
            }
            Self::Tools | Self::Option { .. } => GrantKind::Tool,
        }
    }
}

/// `None` for a workflow with no agent, whatever is wrong with it.
pub fn read(source: &Arc<Source>) -> Option<AgentWorkflow> {
    let named = Action::named_in(&source.text);
    // An escape in a quoted string can spell any name.
    if named.is_none()
        && !["\\x", "\\u", "\\U", "\\\n", "\\\r", "\\/"]
            .iter()
            .any(|escape| source.text.contains(escape))
    {
        return None;
    }
    let mut budget = Budget::new(LIMITS);
    let root = syntax::parse(
        source,
        Language::Workflow,
        &mut budget,
        &mut Findings::default(),
    );
    let steps = match root.and_then(|root| agent_steps(source, &root)) {
        Some(steps) => steps,
        None => vec![unreadable(source, named?)],
    };
    (!steps.is_empty()).then_some(AgentWorkflow { steps })
}

/// `None` if there are too many, or one is too long.
fn agent_steps(source: &Arc<Source>, root: &Node) -> Option<Vec<AgentStep>> {
    let mut found = Vec::new();
    for job in Job::all_in(root) {
        for step in job.steps() {
            let Some(uses) = step.get("uses") else {
                continue;
            };
            let Some(action) = uses.as_str().and_then(Action::used_by) else {
                continue;
            };
            if found.len() == MOST_STEPS {
                return None;
            }
            let mut agent = AgentStep::new(action.client, job.name, source.at(uses.span));
            job.read_into(&mut agent, step);
            action.read_into(&mut agent, step, &job.variables(step))?;
            found.push(agent);
        }
    }
    Some(found)
}

/// GitHub may be more forgiving than flowpin, so any edit to the file will need review.
fn unreadable(source: &Arc<Source>, action: &Action) -> AgentStep {
    let mut step = AgentStep::new(action.client, "", source.at(Span::default()));
    let power = Power::Gives(source.digest().into());
    step.grant(Aspect::Unreadable, power, action.name, Span::default());
    step
}

/// An action receives every input as a string.
fn as_given(node: &Node) -> Text {
    node.as_text().unwrap_or_else(|| Text {
        value: if node.is_null() {
            Default::default()
        } else {
            write::canonical(node).into()
        },
        span: node.span,
    })
}

impl AgentStep {
    fn new(client: Client, job: &str, place: Place) -> Self {
        Self {
            client,
            job: job.into(),
            place,
            grants: Vec::new(),
            exposure: Exposure::default(),
        }
    }

    pub fn is_unreadable(&self) -> bool {
        self.grants
            .first()
            .is_some_and(|grant| grant.topic == Aspect::Unreadable)
    }

    fn grant(&mut self, aspect: Aspect, power: Power, target: impl Into<SmolStr>, span: Span) {
        let place = self.place.source.at(span);
        self.grants.push(Grant::new(aspect, power, target, place));
    }

    /// Adds to a list in which the last match decides, and what nothing matches has rank 0.
    fn rule(&mut self, aspect: Aspect, pattern: &str, rank: u64, target: &str, span: Span) {
        let rule = PatternRule {
            pattern: Glob::new(pattern, Wildcards::Star),
            condition: None,
            level: Level { rank, default: 0 },
        };
        self.grant(aspect, Power::Rule(rule), target, span);
    }
}
