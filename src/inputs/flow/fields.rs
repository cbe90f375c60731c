//! The field names that ChainWeaver knows. It drops any other without a word.

use crate::finding::{Finding, Rule};
use crate::syntax::Node;
use crate::syntax::reader::Reader;

pub struct Fields {
    /// For messages: "a step".
    owner: &'static str,
    names: &'static [&'static str],
}

#[rustfmt::skip]
pub const FLOW: Fields = Fields { owner: "a flow", names: &[
    "type", "name", "version", "description", "steps", "format_version", "deterministic", "status",
    "trigger_conditions", "input_schema_ref", "output_schema_ref", "context_schema_ref", "tool_schema_hashes",
    "capability_id", "governance", "safety", "on_context_collision", "dynamic_params",
    // For editors.
    "$schema",
] };

#[rustfmt::skip]
const STEP_NAMES: &[&str] = &[
    "tool_name", "input_mapping", "output_mapping", "flow_name", "retry", "on_error", "decision_candidates",
    "input_contract", "output_contract",
    // From here on, only in a DAG.
    "step_id", "depends_on", "step_type", "capability_id", "branches", "default_next",
];

pub const DAG_STEP: Fields = Fields {
    owner: "a step",
    names: STEP_NAMES,
};
pub const LINEAR_STEP: Fields = Fields {
    owner: "a step of a linear `Flow`",
    names: STEP_NAMES.split_at(9).0,
};
pub const BRANCH: Fields = Fields {
    owner: "a branch",
    names: &["target_step_id", "predicate"],
};

pub const RETRY: Fields = Fields {
    owner: "`retry`",
    names: &[
        "max_retries",
        "backoff_seconds",
        "backoff_multiplier",
        "jitter",
        "retryable_errors",
    ],
};

#[rustfmt::skip]
pub const GOVERNANCE: Fields = Fields { owner: "`governance`", names: &[
    "lifecycle", "owner", "replaces_tools", "estimated_model_calls_removed", "estimated_token_savings",
    "reviewed_by", "review_notes",
] };

#[rustfmt::skip]
pub const SAFETY: Fields = Fields { owner: "`safety`", names: &[
    "side_effects", "read_only", "stability", "determinism_level", "idempotent", "cacheable", "safe_to_retry",
    "supports_dry_run", "requires_approval", "requires_review", "approval_reason",
] };

pub fn warn_of_unknown(reader: &mut Reader, parent: &Node, fields: &Fields) {
    for entry in parent
        .entries()
        .iter()
        .filter(|entry| !fields.names.contains(&entry.name()))
    {
        let name = entry.name();
        let elsewhere = [&SAFETY, &RETRY, &GOVERNANCE, &FLOW]
            .into_iter()
            .find(|other| other.names.contains(&name));
        let hint = match elsewhere {
            _ if fields.owner == LINEAR_STEP.owner && STEP_NAMES.contains(&name) => {
                "; it needs `type: DAGFlow`".to_owned()
            }
            Some(other) => format!("; it belongs in {}", other.owner),
            None => reader.suggest(name, fields.names.iter().copied()),
        };
        if hint.is_empty() && holds_anchor(&reader.source.text, &entry.value) {
            continue;
        }
        let message = format!(
            "{} is not a field of {}, so it has no effect{hint}",
            entry.key.brief(),
            fields.owner
        );
        reader.findings.push(Finding::new(
            Rule::UnknownField,
            reader.source.at(entry.key.span),
            message,
        ));
    }
}

/// Such a value is there to be merged or aliased elsewhere, so its key is not meant as a field.
fn holds_anchor(text: &str, value: &Node) -> bool {
    let is_anchored = |node: &Node| text.as_bytes().get(node.span.start as usize) == Some(&b'&');
    is_anchored(value)
        || value.items().iter().any(is_anchored)
        || value
            .entries()
            .iter()
            .any(|entry| is_anchored(&entry.value))
}
