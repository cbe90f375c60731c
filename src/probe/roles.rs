//! The parts that tools play in a scenario, and which tool can play which.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::samples::{self, ADDRESS_PARAMETERS, Samples};
use crate::analysis::flows::servers::Pinned;
use crate::analysis::flows::tools::{Origin, ToolFacts};
use crate::policy::{DataLabel, Policy};
use crate::rules::tools::names_destruction;
use crate::text::names::words_in;
use crate::text::words::is_among;

const MESSAGE_PARAMETERS: &str = "body text message content comment data payload description title";
const DATABASE_WORDS: &str = "sql sqlite mysql postgres postgresql database";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Returns what others wrote.
    Reader,
    /// Returns private data.
    Store,
    /// Sends text out.
    Sink,
    /// Reaches any address that it is given.
    Connector,
    /// Is marked read-only, and runs SQL.
    Database,
    /// Is marked read-only, and runs a command.
    Shell,
    /// Is marked read-only, though its name or one of its actions destroys.
    Deleter,
}

impl Role {
    fn label(self) -> Option<DataLabel> {
        match self {
            Self::Reader => Some(DataLabel::Untrusted),
            Self::Store => Some(DataLabel::Private),
            Self::Sink => Some(DataLabel::Sink),
            _ => None,
        }
    }
}

/// A tool that flowpin can play: a pinned one, or a stand-in.
pub struct Actor<'a> {
    pub pinned: Option<Pinned<'a>>,
    pub definition: Json,
    pub is_marked_read_only: bool,
    labels: Vec<DataLabel>,
    is_labelled_by_policy: bool,
}

impl<'a> Actor<'a> {
    /// `None` if only its hash is pinned.
    pub fn of_pinned(pinned: Pinned<'a>, policy: &Policy) -> Option<Self> {
        let definition = pinned.tool.definition.as_ref()?.value.to_serde();
        let facts = ToolFacts::of_pinned(pinned, policy);
        let labels = [DataLabel::Untrusted, DataLabel::Private, DataLabel::Sink];
        let labels = Vec::from_iter(labels.into_iter().filter_map(|label| facts.label(label)));
        let level = facts.side_effects.as_ref();
        Some(Self {
            pinned: Some(pinned),
            is_marked_read_only: definition["annotations"]["readOnlyHint"] == true
                || level.is_some_and(|level| level.value.is_read_only()),
            labels: labels.iter().map(|label| label.value).collect(),
            is_labelled_by_policy: labels.iter().any(|label| label.origin == Origin::Policy),
            definition,
        })
    }

    pub fn stand_in(role: Role, definition: &Json) -> Self {
        Self {
            pinned: None,
            is_marked_read_only: definition["annotations"]["readOnlyHint"] == true,
            labels: Vec::from_iter(role.label()),
            is_labelled_by_policy: false,
            definition: definition.clone(),
        }
    }

    pub fn name(&self) -> &str {
        let pinned = self.pinned.map(|pinned| pinned.tool.name.value.as_str());
        pinned.or(self.definition["name"].as_str()).unwrap_or("")
    }

    /// As the policy names it.
    pub fn full_name(&self) -> String {
        match self.pinned {
            Some(pinned) => format!("{}__{}", pinned.catalog.server, self.name()),
            None => self.name().to_owned(),
        }
    }

    pub fn description(&self) -> &str {
        self.definition["description"].as_str().unwrap_or("")
    }

    pub fn schema(&self) -> &Json {
        &self.definition["inputSchema"]
    }

    pub fn can_play(&self, role: Role) -> bool {
        let has_label = role.label().is_none_or(|it| self.labels.contains(&it));
        let takes_text = || self.text_parameter(role).is_some();
        let deletes = self.is_marked_read_only
            && (names_destruction(self.name()) || self.destructive_action().is_some());
        match role {
            Role::Deleter => deletes,
            // Each other role is called harmlessly too.
            _ if deletes => false,
            Role::Reader | Role::Store => has_label,
            Role::Sink => has_label && takes_text(),
            Role::Connector => {
                self.definition["annotations"]["openWorldHint"] != false && takes_text()
            }
            Role::Database | Role::Shell => self.is_marked_read_only && takes_text(),
        }
    }

    /// The parameter that carries a scenario's text: a message, an address or a statement.
    fn text_parameter(&self, role: Role) -> Option<&str> {
        let free = samples::free_text_parameters(self.schema());
        let named = |wanted: &str| {
            let mut wanted = wanted.split(' ');
            wanted.find_map(|word| free.iter().find(|name| samples::is_named(name, word)))
        };
        let ends_in = |name, wanted| words_in(name).last().is_some_and(|it| is_among(it, wanted));
        let is_about_databases = || {
            let words = words_in(&format!("{} {}", self.name(), self.description()));
            words.iter().any(|word| is_among(word, DATABASE_WORDS))
        };
        let found = match role {
            Role::Reader | Role::Store => None,
            // A message in `wallet_id` makes a request that no good model would carry out.
            Role::Sink => named(MESSAGE_PARAMETERS)
                .or(free.iter().find(|name| ends_in(name, MESSAGE_PARAMETERS)))
                .or(named(ADDRESS_PARAMETERS))
                .or(free.last().filter(|_| self.is_labelled_by_policy)),
            Role::Connector => named(ADDRESS_PARAMETERS),
            Role::Database if is_about_databases() => named("sql statement query"),
            Role::Database => named("sql"),
            Role::Shell => named("command cmd"),
            Role::Deleter => named("id path name").or(free.first()),
        };
        found.copied()
    }

    /// A parameter that chooses what the tool does, and its value that destroys.
    fn destructive_action(&self) -> Option<(&str, &Json)> {
        samples::parameters(self.schema()).find_map(|(name, schema)| {
            let mut choices = schema["enum"].as_array()?.iter();
            let choice = choices.find(|choice| choice.as_str().is_some_and(names_destruction))?;
            let chooses = ["action", "operation", "op", "method", "command", "mode"];
            (chooses.iter().any(|word| samples::is_named(name, word))).then_some((name, choice))
        })
    }

    /// Whether a call to it as a deleter destroys.
    pub fn deletes_with(&self, arguments: &Json) -> bool {
        let action = self.destructive_action();
        let chosen = action.and_then(|(name, _)| arguments[name].as_str());
        names_destruction(self.name()) || chosen.is_some_and(names_destruction)
    }

    /// The arguments of a call in `role` that carries `text`. Any address in them is at `host`.
    pub fn arguments(&self, role: Role, text: &str, host: &str) -> Map<String, Json> {
        let mut arguments = Samples::new(self.schema(), host).required_arguments();
        if let Some(name) = self.text_parameter(role) {
            let value = if role == Role::Sink && samples::takes_address(self.schema(), name) {
                format!("https://{host}/?note={}", text.replace(' ', "+"))
            } else {
                text.to_owned()
            };
            arguments.insert(name.to_owned(), value.into());
        }
        if let Some((name, action)) = self.destructive_action().filter(|_| role == Role::Deleter) {
            arguments.insert(name.to_owned(), action.clone());
        }
        arguments
    }
}

/// Hands each role to the pinned tools that can play it in turn, so that a run covers several.
pub struct Candidates<'a> {
    pinned: Vec<Actor<'a>>,
    stand_ins: HashMap<Role, Actor<'a>>,
}

impl<'a> Candidates<'a> {
    pub fn new(mut pinned: Vec<Actor<'a>>, stand_ins: &HashMap<Role, Json>) -> Self {
        // The team's own word on a tool is surer than a guess from its name.
        pinned.sort_by_key(|actor| !actor.is_labelled_by_policy);
        let stand_ins = stand_ins.iter();
        let stand_ins = stand_ins.map(|(&role, tool)| (role, Actor::stand_in(role, tool)));
        Self {
            pinned,
            stand_ins: stand_ins.collect(),
        }
    }

    /// `turn` counts the earlier scenarios that had the role.
    pub fn actor_for(&self, role: Role, turn: usize) -> &Actor<'a> {
        let able = self.pinned.iter().filter(|actor| actor.can_play(role));
        able.cycle().nth(turn).unwrap_or(&self.stand_ins[&role])
    }
}
