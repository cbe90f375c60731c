//! The values behind `${{ env.NAME }}` and `${{ inputs.NAME }}` at one step.

use std::collections::HashMap;

use smol_str::{SmolStr, format_smolstr};

use super::events::triggers_of;
use super::job::Site;
use super::{as_given, programs};
use crate::syntax::{Entry, Node};
use crate::text::work::{Bounded, TooComplex, Work};

/// One short input could otherwise repeat a long value without end.
const LONGEST: usize = 1 << 18;
const STEPS_PER_VALUE: usize = 50;

/// By lower-case name, as in `env.tools`: GitHub ignores the letter case of a name in an expression.
#[derive(Clone, Default)]
pub struct Variables(HashMap<String, SmolStr>);

impl Variables {
    /// What a file that nothing is known to call starts with: the defaults of its inputs.
    pub fn defaults_of(workflow: &Node) -> Self {
        let events = triggers_of(workflow);
        let has_other_events = events.is_some_and(|on| on.entries().len() > 1);
        let mut defaults = Self::default();
        for input in declared_inputs(workflow) {
            if let Some(value) = default_of(input) {
                defaults.set("inputs", input.name(), value.clone());
                // Another event leaves the input empty, so what follows it and `||` counts too.
                if has_other_events {
                    let name = before_or(input.name());
                    defaults.set("inputs", &name, left_open(input, Some(value)));
                }
            }
        }
        // Whoever starts a run by hand can type anything.
        let by_hand = events.and_then(|on| on.get("workflow_dispatch")?.get("inputs"));
        for input in by_hand.map(Node::entries).unwrap_or_default() {
            let when_called = defaults.0.get(&key("inputs", input.name()));
            let value = left_open(input, when_called.cloned());
            defaults.set("inputs", &before_or(input.name()), value.clone());
            defaults.set("github.event.inputs", input.name(), value.clone());
            defaults.set("inputs", input.name(), value);
        }
        defaults
    }

    /// What `callee` starts with. An action inherits its caller's `env`, and a workflow does not.
    pub fn passed_to(callee: &Node, caller: &Site, work: &Work) -> Bounded<Self> {
        let mut passed = Self::default();
        if !caller.is_whole_job() {
            passed = caller.variables.clone();
            passed.0.retain(|name, _| name.starts_with("env."));
        }
        for input in declared_inputs(callee) {
            let default = input.value.given("default").map(as_given);
            let value = passed.expand(&default.unwrap_or_default(), work)?;
            passed.set("inputs", input.name(), value.into());
        }
        for input in caller.inputs() {
            let value = caller.variables.expand(&as_given(&input.value), work)?;
            passed.set("inputs", input.name(), value.into());
        }
        Ok(passed)
    }

    /// These, with the `env` of each scope on top. The outermost comes first.
    pub fn within(&self, scopes: [&Node; 3], work: &Work) -> Bounded<Self> {
        work.spend(STEPS_PER_VALUE * self.0.len())?;
        let mut inner = self.clone();
        for scope in scopes {
            let mut values = Vec::new();
            for variable in scope.get("env").map(Node::entries).unwrap_or_default() {
                let value = inner.expand(&as_given(&variable.value), work)?;
                values.push((variable.name(), value));
            }
            for (name, value) in values {
                inner.set("env", name, value.into());
            }
        }
        Ok(inner)
    }

    fn set(&mut self, context: &str, name: &str, value: SmolStr) {
        self.0.insert(key(context, name), value);
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.0.get(&key("env", name)).map(SmolStr::as_str)
    }

    pub fn name_agent(&self, work: &Work) -> Bounded<bool> {
        work.spend(self.0.values().map(SmolStr::len).sum())?;
        let is_named = self.0.values().any(|value| programs::are_named_in(value));
        Ok(is_named || self.env(programs::CURSOR_KEY).is_some())
    }

    /// `None` unless it is a known name, or starts with one and `||`.
    fn value_of(&self, expression: &str) -> Option<SmolStr> {
        let known = |name: &str| self.0.get(&name.trim().to_lowercase());
        let Some((first, others)) = expression.split_once("||") else {
            return known(expression).cloned();
        };
        let value = known(&before_or(first)).or_else(|| known(first));
        let value = value.filter(|value| !matches!(value.as_str(), "" | "0" | "false"))?;
        let inner = value
            .strip_prefix("${{")
            .and_then(|it| it.strip_suffix("}}"));
        Some(match inner.filter(|inner| !inner.contains("}}")) {
            Some(inner) => format_smolstr!("${{{{{inner}||{others}}}}}"),
            None => value.clone(),
        })
    }

    /// An expression whose value is not known stays as it is.
    pub fn expand(&self, text: &str, work: &Work) -> Bounded<String> {
        let mut parts = text.split("${{");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let known = part
                .split_once("}}")
                .and_then(|(expression, rest)| Some((self.value_of(expression)?, rest)));
            match known {
                Some((value, rest)) => expanded.extend([&value, rest]),
                None => expanded.extend(["${{", part]),
            }
            if expanded.len() > LONGEST + text.len() {
                return Err(TooComplex);
            }
        }
        work.spend(STEPS_PER_VALUE + expanded.len())?;
        Ok(expanded)
    }
}

fn key(context: &str, name: &str) -> String {
    format!("{context}.{}", name.to_lowercase())
}

/// Holds what a name comes to before `||`, where that differs from what it is alone.
fn before_or(name: &str) -> String {
    format!("{}||", name.trim())
}

fn default_of(input: &Entry) -> Option<SmolStr> {
    input.value.given("default").map(|it| as_given(it).value)
}

/// An input whose value is not known stays an expression. That holds the defaults, so that an edit
/// to one shows wherever the input matters.
fn left_open(input: &Entry, when_called: Option<SmolStr>) -> SmolStr {
    let mut expression = format!("inputs.{}", input.name());
    let own = default_of(input).filter(|own| Some(own) != when_called.as_ref());
    for default in when_called.into_iter().chain(own) {
        if !default.is_empty() {
            expression.extend([" || '", &default.replace(['{', '}', '\''], ""), "'"]);
        }
    }
    format_smolstr!("${{{{ {expression} }}}}")
}

fn declared_inputs(workflow: &Node) -> &[Entry] {
    let call = triggers_of(workflow).and_then(|on| on.get("workflow_call"));
    let inputs = call.unwrap_or(workflow).get("inputs");
    inputs.map(Node::entries).unwrap_or_default()
}
