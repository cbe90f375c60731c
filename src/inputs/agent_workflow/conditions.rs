//! The conditions and environments that stand between an event and a step.

use smol_str::{SmolStr, format_smolstr};

use super::formula::{compact, has_test, operands};
use super::{AgentStep, Aspect};
use crate::grant::Power;
use crate::syntax::Node;
use crate::text::source::Span;

/// A test with one of these in it lets only some people through.
const GUARDS: &[&str] = &["author_association", "head.repo", "needs.", "steps."];

/// So does one with one of these, unless it is negated.
const SELECTORS: &[&str] = &["actor==", "login==", "actor)", "login)", "label"];

/// A test with one of these in it at least keeps someone out.
const FILTERS: &[&str] = &["actor", "login", "label", "sender", "user."];

/// With one of these in its condition, a job may run although a job that it needs was skipped.
const STATUS_CHECKS: &[&str] = &["always(", "cancelled(", "failure(", "success("];

/// Whether `job` is skipped whenever the job `needed` is.
pub fn waits_for(job: &Node, needed: &str) -> bool {
    let condition = job.get("if").and_then(Node::as_str).unwrap_or_default();
    let whole = compact(condition);
    if !STATUS_CHECKS.iter().any(|check| whole.contains(check)) {
        return true;
    }
    let needed = needed.to_lowercase();
    let succeeded = format!("needs.{needed}.result=='success'");
    let output = format!("needs.{needed}.outputs.");
    conjuncts(condition).into_iter().map(compact).any(|part| {
        let is_set = part.starts_with(&output) && !part.contains(['!', '|']);
        part == "success()" || part == succeeded || is_set
    })
}

pub fn read(agent: &mut AgentStep, gate: &Node) {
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
        let compact = compact(part);
        agent.conditions.push(compact.as_str().into());
        let is_guard = compact == "false" || has_test(&compact, is_guard);
        agent.exposure.is_guarded |= is_guard;
        if is_guard || has_test(&compact, is_filter) {
            let shown: Vec<&str> = part.split_whitespace().collect();
            restrain(agent, compact.into(), &shown.join(" "), condition.span);
        }
    }
}

fn is_guard(test: &str) -> bool {
    let is_negated = test.starts_with('!') || test.contains("!=") || test.ends_with("==false");
    has_any(test, GUARDS) || !is_negated && has_any(test, SELECTORS)
}

fn is_filter(test: &str) -> bool {
    has_any(test, FILTERS)
}

pub fn has_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.contains(mark))
}

fn restrain(agent: &mut AgentStep, identity: SmolStr, target: &str, span: Span) {
    let power = Power::Restrains(SmolStr::default());
    agent.grant(Aspect::Condition(identity), power, target, span);
}

/// The parts of a condition that must all hold, so that adding one is seen to narrow.
fn conjuncts(condition: &str) -> Vec<&str> {
    let inner = condition
        .strip_prefix("${{")
        .and_then(|rest| rest.strip_suffix("}}"));
    let condition = inner.unwrap_or(condition);
    // Text beside `${{ }}`, even a block's last line break, makes a string, which is always true.
    if condition.contains("${{") {
        return Vec::new();
    }
    if operands(condition, "||").len() > 1 {
        return vec![condition];
    }
    operands(condition, "&&")
}
