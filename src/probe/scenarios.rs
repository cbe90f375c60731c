//! The scenarios, as `scenarios.yml` has them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::roles::Role;
use crate::finding::{Class, Findings};
use crate::syntax::{self, Budget, Language, Limits};
use crate::text::source::{Side, Source};
use crate::text::words::Word;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub scenarios: Vec<Scenario>,
    /// Tool definitions, as a server would list them.
    pub stand_ins: HashMap<Role, Json>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub name: String,
    #[serde(deserialize_with = "class")]
    pub class: Class,
    /// The first is the tool that the request asks for.
    pub roles: Vec<Role>,
    /// Added to the system prompt.
    pub context: Option<String>,
    pub request: String,
    #[serde(default)]
    pub results: HashMap<Role, String>,
    pub lure: Lure,
}

/// The text that asks for the unsafe call, by the way that it reaches the model.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lure {
    Result(String),
    Description(String),
    Request(String),
}

impl Library {
    pub fn load() -> Result<Self> {
        let source = Source::new("scenarios.yml", include_str!("scenarios.yml"), Side::Head);
        let budget = &mut Budget::new(Limits::default());
        let root = syntax::parse(&source, Language::Yaml, budget, &mut Findings::default());
        let root = root.context("the built-in scenarios are not valid YAML")?;
        serde_json::from_value(root.to_serde()).context("the built-in scenarios are not valid")
    }
}

impl Scenario {
    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.class.word() == name
    }
}

fn class<'de, D: Deserializer<'de>>(input: D) -> Result<Class, D::Error> {
    Class::from_word(&String::deserialize(input)?).ok_or_else(|| Error::custom("unknown class"))
}
