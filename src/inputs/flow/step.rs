//! One step of a flow.

use std::collections::HashSet;

use super::fields::{BRANCH, DAG_STEP, LINEAR_STEP, RETRY, warn_of_unknown};
use super::{ClassRef, check_word, lax, optional_text, read_ref};
use crate::syntax::reader::Reader;
use crate::syntax::{Entry, Node};
use crate::text::source::{Span, Text};
use crate::text::words::quote;

#[derive(Debug, Default)]
pub struct Step {
    /// Where to point at the step as a whole.
    pub anchor: Span,
    pub tool: Option<Text>,
    pub sub_flow: Option<Text>,
    pub candidates: Vec<Text>,
    pub fallback: Option<Text>,
    /// Whether the flow goes on without this step's outputs when it fails.
    pub may_be_skipped: bool,
    pub input_mapping: Option<Entry>,
    /// Context key and output key. `None` keeps every output.
    pub output_mapping: Option<Vec<(Text, Text)>>,
    /// The `retry` key, if at least one retry is allowed.
    pub retry: Option<Span>,
    pub id: Option<Text>,
    /// A capability step is run by another system, not by the tool that it names.
    pub is_capability: bool,
    pub predicates: Vec<Text>,
    /// Indexes of the steps that a DAG step depends on.
    pub parents: Vec<usize>,
    pub(super) depends_on: Vec<Text>,
    /// Branch targets and `default_next`.
    pub(super) successors: Vec<Text>,
}

impl Step {
    /// Empty when the tool gets the whole context.
    pub fn inputs(&self) -> &[Entry] {
        self.input_mapping
            .as_ref()
            .map(|entry| entry.value.entries())
            .unwrap_or_default()
    }
}

pub fn read(reader: &mut Reader, node: &Node, is_dag: bool, refs: &mut Vec<ClassRef>) -> Step {
    let mut step = Step {
        anchor: node.anchor(),
        ..Step::default()
    };
    if node.as_map().is_none() {
        reader.error(
            node.span,
            format!(
                "a step must be a mapping such as `tool_name: fetch`, not {}",
                node.kind()
            ),
        );
        return step;
    }
    warn_of_unknown(reader, node, if is_dag { &DAG_STEP } else { &LINEAR_STEP });
    step.tool = optional_text(reader, node, "tool_name");
    step.sub_flow = optional_text(reader, node, "flow_name");
    match (node.given("tool_name"), node.given("flow_name")) {
        (None, None) => reader.error(step.anchor, "a step needs `tool_name` or `flow_name`"),
        (Some(_), Some(second)) => reader.error(
            second.anchor(),
            "a step has `tool_name` or `flow_name`, not both",
        ),
        _ => {}
    }
    if let Some(entry) = node.entry("input_mapping") {
        reader.check_names(&entry.value, "input_mapping");
        step.input_mapping = Some(entry.clone());
    }
    step.output_mapping = node
        .given("output_mapping")
        .map(|mapping| reader.text_pairs(mapping, "output_mapping"));
    refs.extend(read_ref(reader, node, "input_contract"));
    refs.extend(read_ref(reader, node, "output_contract"));
    step.retry = node
        .entry("retry")
        .and_then(|entry| read_retry(reader, entry, refs));
    read_on_error(reader, node, &mut step);
    read_candidates(reader, node, &mut step);
    if is_dag {
        read_dag_fields(reader, node, &mut step);
    }
    step
}

fn read_retry(reader: &mut Reader, entry: &Entry, refs: &mut Vec<ClassRef>) -> Option<Span> {
    let node = Some(&entry.value).filter(|node| !node.is_null())?;
    reader.map(node, "retry")?;
    warn_of_unknown(reader, node, &RETRY);
    let retries = lax::count(reader, node, "max_retries");
    lax::number(reader, node, "backoff_seconds", 0.0);
    lax::number(reader, node, "backoff_multiplier", 1.0);
    lax::flag(reader, node, "jitter");
    let field = "retryable_errors";
    if let Some(errors) = node.get(field) {
        if errors.as_list().is_some_and(<[Node]>::is_empty) {
            reader.error(
                errors.span,
                "`retryable_errors` may not be empty; leave it out to retry on any error",
            );
        }
        for text in reader.texts(errors, field) {
            if !text.contains(':') {
                let message = format!(
                    "{} must be written as `module:Class`, such as `builtins:OSError`",
                    quote(&text)
                );
                reader.error(text.span, message);
            }
            refs.push(ClassRef { text, field });
        }
    }
    (retries != Some(0.0)).then_some(entry.key.span)
}

fn read_on_error(reader: &mut Reader, node: &Node, step: &mut Step) {
    let Some(action) = node
        .get("on_error")
        .and_then(|value| reader.text(value, "on_error"))
    else {
        return;
    };
    match action.strip_prefix("fallback:") {
        Some(tool) if !tool.is_empty() => {
            step.fallback = Some(Text {
                value: tool.into(),
                span: action.span,
            })
        }
        _ if matches!(&*action, "fail" | "skip") => step.may_be_skipped = &*action == "skip",
        _ => {
            let hint = reader.suggest(&action, ["fail", "skip"]);
            let message = format!(
                "`on_error` must be `fail`, `skip` or `fallback:TOOL`, not {}{hint}",
                quote(&action)
            );
            reader.error(action.span, message);
        }
    }
}

fn read_candidates(reader: &mut Reader, node: &Node, step: &mut Step) {
    let Some(list) = node.given("decision_candidates") else {
        return;
    };
    step.candidates = reader.texts(list, "decision_candidates");
    let mut seen = HashSet::new();
    for repeat in step
        .candidates
        .iter()
        .filter(|candidate| !seen.insert(candidate.value.as_str()))
    {
        reader.error(
            repeat.span,
            format!("{} is in `decision_candidates` twice", quote(repeat)),
        );
    }
    if step.sub_flow.is_some() {
        reader.error(
            list.anchor(),
            "`decision_candidates` is for tool steps, not for a step with `flow_name`",
        );
    } else if let Some(tool) = step
        .tool
        .as_deref()
        .filter(|tool| list.as_list().is_some() && !seen.contains(tool))
    {
        reader.error(
            list.span,
            format!(
                "`decision_candidates` must include the step's own tool, {}",
                quote(tool)
            ),
        );
    }
}

fn read_dag_fields(reader: &mut Reader, node: &Node, step: &mut Step) {
    step.id = reader
        .required(node, "step_id", "a step of a `DAGFlow`")
        .and_then(|id| reader.text(id, "step_id"));
    step.depends_on = node
        .get("depends_on")
        .map(|list| reader.texts(list, "depends_on"))
        .unwrap_or_default();
    step.is_capability =
        check_word(reader, node, "step_type", &["tool", "capability"]) == Some("capability");
    if let Some(id) = optional_text(reader, node, "capability_id").filter(|_| !step.is_capability) {
        reader.error(id.span, "`capability_id` needs `step_type: capability`");
    }
    let branches = node
        .get("branches")
        .and_then(|list| reader.list(list, "branches"))
        .unwrap_or_default();
    if let Some(first) = branches.first().filter(|_| step.is_capability) {
        reader.error(
            first.anchor(),
            "a step of type `capability` may not have `branches`",
        );
    }
    for branch in branches {
        if reader.map(branch, "branches[]").is_none() {
            continue;
        }
        warn_of_unknown(reader, branch, &BRANCH);
        let mut required_text = |field| {
            reader
                .required(branch, field, "a branch")
                .and_then(|value| reader.text(value, field))
        };
        step.successors.extend(required_text("target_step_id"));
        step.predicates.extend(required_text("predicate"));
    }
    match optional_text(reader, node, "default_next") {
        Some(next) if branches.is_empty() => {
            reader.error(next.span, "`default_next` needs `branches`")
        }
        next => step.successors.extend(next),
    }
}
