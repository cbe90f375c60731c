//! A ChainWeaver flow, and everything that ChainWeaver refuses when it loads or registers one.

#[cfg(test)]
mod differential;
mod fields;
pub mod graph;
mod lax;
mod step;
mod topology;

use std::sync::Arc;

use self::fields::{FLOW, GOVERNANCE, SAFETY, warn_of_unknown};
pub use self::step::Step;
use crate::finding::{Findings, Rule};
use crate::policy::SideEffect;
use crate::syntax::reader::Reader;
use crate::syntax::{Language, Limits, Node, Value};
use crate::text::paths::has_suffix;
use crate::text::source::{Source, Span, Spanned, Text};
use crate::text::words::quote;

/// As much of a flow as could be read. Rules run on an invalid flow too.
#[derive(Debug)]
pub struct Flow {
    /// The name that it is loaded by. For a link, `source` has the target's path.
    pub path: String,
    pub source: Arc<Source>,
    pub name: Option<Text>,
    pub version: Option<Text>,
    pub is_dag: bool,
    pub steps: Vec<Step>,
    /// Indexes of the steps, each after those it depends on. Steps in or behind a cycle are left out.
    pub order: Vec<usize>,
    pub refs: Vec<ClassRef>,
    pub tool_hashes: Vec<(Text, Text)>,
    pub safety: Option<Safety>,
    pub dynamic_params: Vec<Text>,
    /// Whether ChainWeaver would load and register it.
    pub is_valid: bool,
}

impl Flow {
    pub fn parsed_version(&self) -> Option<pep440_rs::Version> {
        parse_version(self.version.as_deref()?)
    }

    pub fn display_name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.source.path)
    }

    /// Where to point at the flow as a whole.
    pub fn anchor(&self) -> Span {
        self.name.as_ref().map(|name| name.span).unwrap_or_default()
    }
}

/// A `module:Class` string, which the runtime resolves by importing the module.
#[derive(Debug)]
pub struct ClassRef {
    pub text: Text,
    pub field: &'static str,
}

impl ClassRef {
    pub fn is_exception(&self) -> bool {
        self.field == "retryable_errors"
    }

    pub fn module(&self) -> &str {
        self.text.split(':').next().unwrap_or_default()
    }
}

/// What a flow's `safety` block claims.
#[derive(Debug)]
pub struct Safety {
    pub key: Span,
    pub side_effects: Option<Spanned<SideEffect>>,
    pub idempotent: Option<Spanned<bool>>,
    pub safe_to_retry: Option<Spanned<bool>>,
    pub requires_approval: Option<Spanned<bool>>,
}

pub fn read(
    source: &Arc<Source>,
    root: &Node,
    limits: &Limits,
    findings: &mut Findings,
) -> Option<Flow> {
    let steps = root.get("steps").map(Node::items).unwrap_or_default();
    if let Some(first_extra) = steps.get(limits.max_steps) {
        let excess = format!("the flow has {} steps", steps.len());
        let problem =
            Limits::exceeded("max_steps", limits.max_steps, first_extra.anchor(), &excess);
        findings.push(problem.found_in(source).until_edited());
        return None;
    }
    let reader = &mut Reader::new(source, Rule::FlowInvalid, findings);
    if root.as_map().is_none() {
        let found = if root.is_null() {
            "this one is empty".to_owned()
        } else {
            format!("this is {}", root.kind())
        };
        reader.error(
            root.span,
            format!("a flow file holds a mapping with `type`, `name` and `steps`; {found}"),
        );
        return None;
    }
    let is_dag = read_type(reader, root, steps);
    check_header(reader, root);
    let mut refs = Vec::new();
    for field in [
        "input_schema_ref",
        "output_schema_ref",
        "context_schema_ref",
    ] {
        refs.extend(read_ref(reader, root, field));
    }
    reader
        .required(root, "steps", "a flow")
        .and_then(|node| reader.list(node, "steps"));
    let mut steps: Vec<Step> = steps
        .iter()
        .map(|node| step::read(reader, node, is_dag, &mut refs))
        .collect();
    let order = if is_dag {
        topology::link(reader, &mut steps)
    } else {
        (0..steps.len()).collect()
    };
    let hashes = root.given("tool_schema_hashes");
    Some(Flow {
        path: source.path.clone(),
        source: Arc::clone(source),
        name: reader
            .required(root, "name", "a flow")
            .and_then(|node| reader.text(node, "name")),
        version: read_version(reader, root, is_dag),
        is_dag,
        steps,
        order,
        refs,
        tool_hashes: hashes
            .map(|node| reader.text_pairs(node, "tool_schema_hashes"))
            .unwrap_or_default(),
        safety: read_safety(reader, root),
        dynamic_params: root
            .get("dynamic_params")
            .map(|node| reader.texts(node, "dynamic_params"))
            .unwrap_or_default(),
        is_valid: !reader.failed,
    })
}

/// Whether the flow is a DAG. With no usable `type` the steps decide, so one mistake is one finding.
fn read_type(reader: &mut Reader, root: &Node, steps: &[Node]) -> bool {
    let declared = root
        .get("type")
        .and_then(|node| reader.one_of(node, "type", &["Flow", "DAGFlow"]));
    if root.get("type").is_none() {
        reader.error(
            root.anchor(),
            "a flow needs `type`, which is `Flow` or `DAGFlow`",
        );
    }
    declared.map_or_else(
        || steps.iter().any(|step| step.get("step_id").is_some()),
        |name| name == "DAGFlow",
    )
}

/// The fields that no rule needs, though ChainWeaver refuses a wrong one.
fn check_header(reader: &mut Reader, root: &Node) {
    warn_of_unknown(reader, root, &FLOW);
    reader
        .required(root, "description", "a flow")
        .and_then(|node| reader.text(node, "description"));
    if let Some(node) = root.given("format_version") {
        lax::check_format_version(reader, node);
    }
    lax::flag(reader, root, "deterministic");
    check_word(
        reader,
        root,
        "status",
        &["active", "needs_review", "disabled"],
    );
    check_word(
        reader,
        root,
        "on_context_collision",
        &["overwrite", "warn", "error"],
    );
    optional_text(reader, root, "capability_id");
    if let Some(node) = root.given("trigger_conditions") {
        reader.check_names(node, "trigger_conditions");
    }
    let Some(governance) = root
        .get("governance")
        .filter(|node| reader.map(node, "governance").is_some())
    else {
        return;
    };
    warn_of_unknown(reader, governance, &GOVERNANCE);
    let lifecycles = [
        "observed",
        "suggested",
        "draft",
        "reviewed",
        "active",
        "ignored",
        "archived",
    ];
    check_word(reader, governance, "lifecycle", &lifecycles);
    for field in ["owner", "reviewed_by", "review_notes"] {
        optional_text(reader, governance, field);
    }
    if let Some(node) = governance.get("replaces_tools") {
        reader.texts(node, "replaces_tools");
    }
    lax::count(reader, governance, "estimated_model_calls_removed");
    if governance.given("estimated_token_savings").is_some() {
        lax::count(reader, governance, "estimated_token_savings");
    }
}

fn check_word(
    reader: &mut Reader,
    parent: &Node,
    field: &str,
    words: &[&'static str],
) -> Option<&'static str> {
    reader.one_of(parent.get(field)?, field, words)
}

fn optional_text(reader: &mut Reader, parent: &Node, field: &str) -> Option<Text> {
    reader.text(parent.given(field)?, field)
}

fn read_ref(reader: &mut Reader, parent: &Node, field: &'static str) -> Option<ClassRef> {
    optional_text(reader, parent, field).map(|text| ClassRef { text, field })
}

fn read_version(reader: &mut Reader, root: &Node, is_dag: bool) -> Option<Text> {
    if !is_dag && root.get("version").is_none() {
        return Some(Text {
            value: "0.1.0".into(),
            span: root.anchor(),
        });
    }
    let version = reader
        .required(root, "version", "a `DAGFlow`")
        .and_then(|node| reader.text(node, "version"))?;
    if parse_version(&version).is_none() {
        let message = format!(
            "`version` must be a PEP 440 version such as `1.0.0`, not {}",
            quote(&version)
        );
        reader.error(version.span, message);
    }
    Some(version)
}

fn parse_version(text: &str) -> Option<pep440_rs::Version> {
    lax::with_bounded_numbers(text.trim_matches(lax::is_python_space))?
        .parse()
        .ok()
}

fn read_safety(reader: &mut Reader, root: &Node) -> Option<Safety> {
    let entry = root
        .entry("safety")
        .filter(|entry| !entry.value.is_null())?;
    let node = &entry.value;
    reader.map(node, "safety")?;
    warn_of_unknown(reader, node, &SAFETY);
    check_word(
        reader,
        node,
        "stability",
        &["stable", "best_effort", "unstable"],
    );
    check_word(
        reader,
        node,
        "determinism_level",
        &["full", "partial", "none"],
    );
    lax::flag(reader, node, "cacheable");
    lax::flag(reader, node, "supports_dry_run");
    optional_text(reader, node, "approval_reason");
    let side_effects = match node.get("side_effects") {
        Some(level) => reader.word(level, "side_effects").map(|value| Spanned {
            value,
            span: level.span,
        }),
        None => Some(Spanned {
            value: SideEffect::None,
            span: entry.key.span,
        }),
    };
    if let (Some(read_only), Some(level)) = (lax::flag(reader, node, "read_only"), &side_effects)
        && read_only.value != level.value.is_read_only()
    {
        let message = format!(
            "`read_only: {}` contradicts `side_effects: {}`",
            read_only.value, level.value
        );
        reader.error_with_help(
            read_only.span,
            message,
            Some("remove `read_only`; it is derived".to_owned()),
        );
    }
    let approval_field = match (node.get("requires_approval"), node.get("requires_review")) {
        (None, Some(_)) => "requires_review",
        (Some(current), Some(old)) if !equal_in_python(current, old) => {
            reader.error(
                old.anchor(),
                "`requires_review` is an old name for `requires_approval`, and differs from it",
            );
            "requires_approval"
        }
        _ => "requires_approval",
    };
    Some(Safety {
        key: entry.key.span,
        side_effects,
        idempotent: lax::flag(reader, node, "idempotent"),
        safe_to_retry: lax::flag(reader, node, "safe_to_retry"),
        requires_approval: lax::flag(reader, node, approval_field),
    })
}

/// Python's `==` on two raw values, under which `1` equals `True` and `"yes"` does not.
fn equal_in_python(a: &Node, b: &Node) -> bool {
    let number = |node: &Node| {
        if let Value::Bool(flag) = node.value {
            Some(f64::from(flag))
        } else {
            node.as_f64()
        }
    };
    number(a)
        .zip(number(b))
        .map_or_else(|| a.same(b), |(a, b)| a == b)
}

pub fn language(path: &str) -> Language {
    if has_suffix(path, ".json") {
        Language::Json
    } else {
        Language::Yaml
    }
}
