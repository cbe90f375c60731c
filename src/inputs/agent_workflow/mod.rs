//! The steps of a workflow that start an agent, each as grants: who can start it, what it may do,
//! and what its job's token may do.

mod access;
mod actions;
mod agentic;
mod arguments;
mod checkout;
mod chores;
mod command_line;
mod conditions;
mod credentials;
mod events;
mod files;
mod formula;
mod job;
mod position;
mod programs;
mod remote;
mod script;
mod setup;
mod variables;
mod walk;

use std::sync::Arc;

use smol_str::SmolStr;

pub use self::files::{NamedFile, Reading};
pub use self::formula::implies;
pub use self::walk::{Callees, Tree, may_call, read, read_calls};
use super::client::Client;
use crate::grant::{Glob, Grant, GrantKind, Level, PatternRule, Power, Wildcards};
use crate::syntax::{Node, write};
use crate::text::source::{Place, Source, Span, Text};

#[derive(Debug)]
pub struct AgentWorkflow {
    pub steps: Vec<AgentStep>,
}

#[derive(Debug)]
pub struct AgentStep {
    pub client: Client,
    /// Empty in a composite action.
    pub job: SmolStr,
    /// Where it names the action or the program, or makes the first call that leads to it.
    pub place: Place,
    pub grants: Vec<Grant<Aspect>>,
    pub exposure: Exposure,
    /// Each part of an `if` that must hold for it to run, whatever that part is about.
    pub conditions: Vec<SmolStr>,
    /// How a condition would name each job and each step around it, as in `needs.build.`.
    pub neighbours: Vec<String>,
    pub files: Vec<NamedFile>,
    /// The files that the calls lead through, after the one that it is placed in.
    pub callees: Vec<Arc<Source>>,
    /// What those calls pass.
    pub inputs: Vec<PassedInput>,
}

#[derive(Debug)]
pub struct PassedInput {
    pub value: SmolStr,
    pub place: Place,
}

/// What `exposed-agent` asks of a step.
#[derive(Debug, Default)]
pub struct Exposure {
    /// An event that anyone can cause, and that runs with the repository's secrets.
    pub open_event: Option<SmolStr>,
    /// Where the action is told to admit anyone, or the step itself if the action never checks.
    pub admits_anyone: Option<Place>,
    /// Whether a condition or an environment decides who gets through.
    pub is_guarded: bool,
    pub has_shell: bool,
    pub can_write: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// The file names an agent, and its steps cannot be told apart.
    Unreadable,
    Event(SmolStr),
    /// A part of an `if` that is about who started the run, or an environment.
    Condition(SmolStr),
    /// A step that tests who started the run, by a digest of what it does.
    Check(SmolStr),
    /// Those whom an input admits besides the repository's writers.
    Users(SmolStr),
    /// The scopes of the job's token.
    Token,
    /// The scopes of a GitHub App's token that an earlier step makes for it.
    AppToken,
    /// The other repositories that this token is for.
    AppTokenReach,
    /// Those that a job hands to the workflow that it calls.
    Secrets,
    /// A checkout of code that the pull request's author wrote.
    Checkout,
    Tools,
    /// Those that a firewall lets it reach.
    Hosts,
    /// A permission mode or a sandbox.
    Mode(SmolStr),
    Variable(SmolStr),
    /// The items of the flag, input or server with this name.
    Listed(SmolStr),
    /// Any other input, flag or setting that is not known to be harmless.
    Option {
        name: SmolStr,
        value: SmolStr,
    },
}

impl Aspect {
    pub fn kind(&self) -> GrantKind {
        match self {
            Self::Unreadable
            | Self::Event(_)
            | Self::Condition(_)
            | Self::Check(_)
            | Self::Users(_) => GrantKind::Trigger,
            Self::Token
            | Self::AppToken
            | Self::AppTokenReach
            | Self::Secrets
            | Self::Variable(_) => GrantKind::Environment,
            Self::Checkout => GrantKind::File,
            Self::Hosts => GrantKind::Web,
            Self::Mode(_) => GrantKind::Sandbox,
            Self::Option { name, .. } | Self::Listed(name) if name.contains("mcp") => {
                GrantKind::Server
            }
            Self::Option { name, .. } if name.contains("plugin") || name == "extensions" => {
                GrantKind::Plugin
            }
            Self::Tools | Self::Option { .. } | Self::Listed(_) => GrantKind::Tool,
        }
    }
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
            conditions: Vec::new(),
            neighbours: Vec::new(),
            files: Vec::new(),
            callees: Vec::new(),
            inputs: Vec::new(),
        }
    }

    pub fn is_unreadable(&self) -> bool {
        self.grants
            .first()
            .is_some_and(|grant| grant.topic == Aspect::Unreadable)
    }

    fn admit_anyone(&mut self) {
        self.exposure.admits_anyone = Some(self.place.clone());
        let aspect = Aspect::Users(SmolStr::default());
        self.rule(aspect, "*", 1, "*", self.place.span);
    }

    /// `span` is in the file where the step is placed, which moves while its callers are read.
    fn grant(&mut self, aspect: Aspect, power: Power, target: impl Into<SmolStr>, span: Span) {
        let place = self.place.source.at(span);
        let target = target.into().replace(formula::KEPT_SPACE, " ");
        self.grants.push(Grant::new(aspect, power, target, place));
    }

    /// Adds to a list in which the last match decides, and what nothing matches has rank 0.
    fn rule(&mut self, aspect: Aspect, pattern: &str, rank: u64, target: &str, span: Span) {
        self.ranked(aspect, pattern, Level { rank, default: 0 }, target, span);
    }

    fn ranked(&mut self, aspect: Aspect, pattern: &str, level: Level, target: &str, span: Span) {
        let rule = PatternRule {
            pattern: Glob::new(pattern, Wildcards::Star),
            condition: None,
            level,
        };
        self.grant(aspect, Power::Rule(rule), target, span);
    }
}
