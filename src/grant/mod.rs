//! What may be done, as data that one function can compare.
//!
//! A reader turns each value that matters into a [`Grant`], whose [`Power`] says which way of
//! changing it widens. [`compare`] needs to know nothing else, so it serves client configs, flows,
//! the policy and workflows alike. It yields no English.

mod compare;
mod glob;
mod rule_list;

use sha2::{Digest, Sha256};
use smol_str::{SmolStr, format_smolstr};

pub use self::compare::{Direction, Shift, compare, compare_values};
pub use self::glob::{Glob, Wildcards};
pub use self::rule_list::RuleList;
use crate::syntax::{Node, write};
use crate::text::source::{Place, hex};
use crate::text::words::word_enum;

word_enum! {
    /// As reports name it.
    GrantKind {
        Server = "server",
        Tool = "tool",
        Shell = "shell",
        File = "file",
        Web = "web",
        Sandbox = "sandbox",
        Autorun = "autorun",
        Environment = "environment",
        Plugin = "plugin",
        Trigger = "trigger",
        Flow = "flow",
    }
}

#[derive(Clone, Debug)]
pub struct Grant<Topic> {
    /// Grants of the base and the head are compared if their topics are equal. Rules with one topic
    /// form a list. Of any other grants with one topic, the last counts.
    pub topic: Topic,
    pub power: Power,
    /// What to call it, such as a tool's name or a pattern.
    pub target: SmolStr,
    /// The MCP server that it concerns, if it is only one.
    pub server: Option<SmolStr>,
    /// Set if it may have no effect as written. Grants with an equal doubt stand or fall together.
    pub doubt: Option<SmolStr>,
    pub place: Place,
}

/// The text in a variant stands for the value: equal text is the same grant.
#[derive(Clone, Debug, PartialEq)]
pub enum Power {
    /// Adding or editing it widens, and removing it narrows.
    Gives(SmolStr),
    /// Removing or editing it widens, and adding it narrows.
    Restrains(SmolStr),
    /// Any change may widen. This is what a value is until more is known about it.
    Decides(SmolStr),
    Level(Level),
    Rule(PatternRule),
}

/// One of several settings in order. A higher rank allows more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Level {
    pub rank: u64,
    /// The rank that holds where nothing is set.
    pub default: u64,
}

/// One entry of a list in which the last match decides.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PatternRule {
    pub pattern: Glob,
    /// With one, the rule decides only some of what the pattern matches, and it is not known which.
    /// Each further line is a further condition.
    pub condition: Option<SmolStr>,
    pub level: Level,
}

impl<Topic> Grant<Topic> {
    pub fn new(topic: Topic, power: Power, target: impl Into<SmolStr>, place: Place) -> Self {
        Self {
            topic,
            power,
            target: target.into(),
            server: None,
            doubt: None,
            place,
        }
    }

    pub fn with_topic<Other>(self, topic: Other) -> Grant<Other> {
        Grant {
            server: self.server,
            doubt: self.doubt,
            ..Grant::new(topic, self.power, self.target, self.place)
        }
    }

    /// From now on it still counts against a change that adds or removes it, but it masks nothing
    /// and stands in for nothing that lacks the same doubt.
    pub fn cast_doubt(&mut self, doubt: &str) {
        let with_doubt = |earlier: &Option<SmolStr>| {
            let earlier = earlier.as_deref().unwrap_or_default();
            Some(format_smolstr!("{earlier}\n{}", doubt.escape_debug()))
        };
        self.doubt = with_doubt(&self.doubt);
        if let Power::Rule(rule) = &mut self.power {
            rule.condition = with_doubt(&rule.condition);
        }
    }

    pub fn rule(&self) -> Option<&PatternRule> {
        match &self.power {
            Power::Rule(rule) => Some(rule),
            _ => None,
        }
    }
}

/// Stands for a text that may be long or secret.
pub fn digest_of_text(text: &str) -> SmolStr {
    hex(&Sha256::digest(text)).into()
}

/// Equal for equal values, however they are spelt, and safe to keep for one that is secret.
pub fn digest(node: &Node) -> SmolStr {
    digest_of_text(&write::canonical(node))
}
