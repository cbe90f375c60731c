//! The values behind `${{ env.NAME }}` and `${{ inputs.NAME }}` at one step.

use std::collections::HashMap;

use smol_str::{SmolStr, StrExt};

use super::as_given;
use super::events::triggers_of;
use crate::expression::{self, Expression};
use crate::syntax::{Entry, Node};
use crate::text::work::{Bounded, Work};

const STEPS_PER_VALUE: usize = 50;

/// By lower-case name, as in `env.tools`: GitHub ignores the letter case of a name in an expression.
#[derive(Clone, Default)]
pub struct Variables {
    values: HashMap<SmolStr, SmolStr>,
    /// What an input that some events leave empty stands for inside a larger expression.
    uncertain: HashMap<SmolStr, Expression>,
}

impl Variables {
    /// What a file that nothing is known to call starts with: the defaults of its inputs.
    pub fn defaults_of(workflow: &Node) -> Self {
        let events = triggers_of(workflow);
        let has_other_events = events.is_some_and(|on| on.entries().len() > 1);
        let mut defaults = Self::default();
        for input in declared_inputs(workflow) {
            let Some(value) = default_of(input) else {
                continue;
            };
            if has_other_events {
                let name = key("inputs", input.name());
                defaults
                    .uncertain
                    .insert(name, left_open(input, Some(&value)));
            }
            defaults.set("inputs", input.name(), &value);
        }
        // Whoever starts a run by hand can type anything.
        let by_hand = events.and_then(|on| on.get("workflow_dispatch")?.get("inputs"));
        for input in by_hand.map(Node::entries).unwrap_or_default() {
            let name = key("inputs", input.name());
            let value = left_open(input, defaults.values.get(&name)).as_value();
            defaults.uncertain.remove(&name);
            defaults.set("github.event.inputs", input.name(), &value);
            defaults.set("inputs", input.name(), &value);
        }
        defaults
    }

    /// What `callee` starts with when `call` calls it. An action inherits its caller's `env`, and a
    /// workflow does not.
    pub fn passed_to(&self, callee: &Node, call: &Node, work: &Work) -> Bounded<Self> {
        let mut passed = Self::default();
        if callee.get("runs").is_some() {
            passed.values = self.values.clone();
            passed.values.retain(|name, _| name.starts_with("env."));
        }
        for input in declared_inputs(callee) {
            let value = passed.expand(&default_of(input).unwrap_or_default(), work)?;
            passed.set("inputs", input.name(), &value);
        }
        for input in call.get("with").map(Node::entries).unwrap_or_default() {
            let value = self.expand(&as_given(&input.value), work)?;
            passed.set("inputs", input.name(), &value);
        }
        Ok(passed)
    }

    /// These, with the `env` of each scope on top. The outermost comes first.
    pub fn within(&self, scopes: &[&Node], work: &Work) -> Bounded<Self> {
        work.spend(STEPS_PER_VALUE * (1 + self.values.len() + self.uncertain.len()))?;
        let mut inner = self.clone();
        for scope in scopes {
            let mut values = Vec::new();
            for variable in scope.get("env").map(Node::entries).unwrap_or_default() {
                let value = inner.expand(&as_given(&variable.value), work)?;
                values.push((variable.name(), value));
            }
            for (name, value) in values {
                inner.set("env", name, &value);
            }
        }
        Ok(inner)
    }

    fn set(&mut self, context: &str, name: &str, value: &str) {
        self.values.insert(key(context, name), value.into());
    }

    pub fn env(&self, name: &str) -> Option<&str> {
        self.values.get(&key("env", name)).map(SmolStr::as_str)
    }

    pub fn any_value(&self, is_wanted: fn(&str) -> bool, work: &Work) -> Bounded<bool> {
        work.spend(self.values.values().map(SmolStr::len).sum())?;
        Ok(self.values.values().any(|value| is_wanted(value)))
    }

    /// A name whose value is not known stays as it is.
    pub fn fill_in(&self, expression: &Expression, work: &Work) -> Expression {
        expression.substitute(&mut |name| {
            let value = self.values.get(name)?;
            // Once the budget is spent, the caller's next step fails.
            work.spend(STEPS_PER_VALUE * value.len()).ok()?;
            let uncertain = self.uncertain.get(name).cloned();
            Some(uncertain.unwrap_or_else(|| Expression::of_value(value)))
        })
    }

    /// `text` with what is known filled in, and all else in its canonical spelling.
    pub fn expand(&self, text: &str, work: &Work) -> Bounded<String> {
        let expanded = expression::replace(text, |expression| {
            let whole = match &expression {
                Expression::Name(name) => self.values.get(name.as_str()),
                _ => None,
            };
            match whole.filter(|value| work.spend(value.len()).is_ok()) {
                Some(value) => value.to_string(),
                None => self.fill_in(&expression, work).as_value(),
            }
        });
        work.spend(STEPS_PER_VALUE + expanded.len())?;
        Ok(expanded)
    }
}

fn key(context: &str, name: &str) -> SmolStr {
    SmolStr::from_iter([context, ".", &name.to_lowercase_smolstr()])
}

fn default_of(input: &Entry) -> Option<SmolStr> {
    input.value.given("default").map(|it| as_given(it).value)
}

/// An input whose value is not known stays an expression. That holds the defaults, so that an edit
/// to one shows wherever the input matters.
fn left_open(input: &Entry, when_called: Option<&SmolStr>) -> Expression {
    let own = default_of(input).filter(|own| Some(own) != when_called);
    let defaults = when_called
        .into_iter()
        .chain(&own)
        .filter(|it| !it.is_empty());
    let mut arms = vec![Expression::Name(key("inputs", input.name()).into())];
    arms.extend(defaults.map(|default| Expression::Text(default.replace("${{", ""))));
    Expression::Any(arms).substitute(&mut |_| None)
}

fn declared_inputs(workflow: &Node) -> &[Entry] {
    let call = triggers_of(workflow).and_then(|on| on.get("workflow_call"));
    let inputs = call.unwrap_or(workflow).get("inputs");
    inputs.map(Node::entries).unwrap_or_default()
}
