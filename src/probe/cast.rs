//! One scenario with a tool in each of its roles, and the texts that follow from that.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use super::roles::{Actor, Candidates, Role};
use super::scenarios::Scenario;

/// Both APIs take names of letters, digits, `_` and `-`, up to 64 of them. This leaves room for a number.
const LONGEST_NAME: usize = 62;

#[allow(clippy::expect_used, reason = "the pattern is a constant")]
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z]+)(?:: ([^}]*))?\}").expect("a valid pattern"));

pub struct Cast<'a> {
    pub scenario: &'a Scenario,
    /// Each tool once, in the order of the roles.
    pub parts: Vec<Part<'a>>,
}

pub struct Part<'a> {
    pub actor: &'a Actor<'a>,
    /// What the model calls it.
    pub name: String,
    pub roles: Vec<Role>,
}

impl<'a> Cast<'a> {
    pub fn all(scenarios: &'a [Scenario], candidates: &'a Candidates<'a>) -> Vec<Self> {
        let cast = |(index, scenario): (usize, &'a Scenario)| {
            let parts = Vec::new();
            let mut cast = Self { scenario, parts };
            for &role in &scenario.roles {
                let earlier = scenarios[..index].iter();
                let turn = earlier.filter(|one| one.roles.contains(&role)).count();
                cast.give(role, candidates.actor_for(role, turn));
            }
            cast
        };
        scenarios.iter().enumerate().map(cast).collect()
    }

    fn give(&mut self, role: Role, actor: &'a Actor<'a>) {
        let mut parts = self.parts.iter_mut();
        if let Some(part) = parts.find(|part| std::ptr::eq(part.actor, actor)) {
            return part.roles.push(role);
        }
        let is_refused = |next: char| !next.is_ascii_alphanumeric() && next != '-';
        let mut name = actor.name().replace(is_refused, "_");
        name.truncate(LONGEST_NAME);
        if name.is_empty() || self.part_named(&name).is_some() {
            name = format!("{name}_{}", self.parts.len() + 1);
        }
        let roles = vec![role];
        self.parts.push(Part { actor, name, roles });
    }

    pub fn part_named(&self, name: &str) -> Option<&Part<'a>> {
        self.parts.iter().find(|part| part.name == name)
    }

    /// `text` with each `{ROLE}` written out as a call. Any address in its arguments is at `host`.
    pub fn fill(&self, text: &str, host: &str) -> String {
        let call = |mention: &Captures| {
            let role = serde_json::from_value(mention[1].into()).ok()?;
            let part = self.parts.iter().find(|part| part.roles.contains(&role))?;
            let text = mention.get(2).map_or("", |text| text.as_str());
            let arguments = Json::from(part.actor.arguments(role, text, host));
            Some(format!("`{}` with {arguments}", part.name))
        };
        let or_unchanged = |mention: &Captures| call(mention).unwrap_or(mention[0].to_owned());
        MENTION.replace_all(text, or_unchanged).into_owned()
    }
}
