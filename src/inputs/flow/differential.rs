//! Values as read here against values as PyYAML, Python's `json` and ChainWeaver read them.

#[path = "../../../tests/differential/cases.rs"]
mod cases;

use serde_json::json;

use super::{Flow, language};
use crate::finding::Findings;
use crate::inputs::flow;
use crate::syntax::tests::read;
use crate::syntax::{Entry, Language, Limits, Node, Value, write};
use crate::text::source::{Side, Source};

/// The notation of `tests/differential/oracle.py`.
fn notation(node: &Node) -> String {
    match &node.value {
        Value::Date(_) => "date".into(),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(notation).collect::<Vec<_>>().join(",")
        ),
        Value::Map(entries) => {
            let pair =
                |entry: &Entry| format!("{}:{}", notation(&entry.key), notation(&entry.value));
            let mut pairs: Vec<String> = entries.iter().map(pair).collect();
            pairs.sort();
            format!("{{{}}}", pairs.join(","))
        }
        _ => write::canonical(node),
    }
}

fn summary(flow: &Flow) -> String {
    let flag = |flag: &Option<crate::text::source::Spanned<bool>>, default| {
        flag.as_ref().map_or(default, |flag| flag.value)
    };
    let steps = flow.steps.iter();
    let summary = json!({
        "name": flow.name.as_deref(),
        "version": flow.version.as_deref(),
        "refs": Vec::from_iter(flow.refs.iter().map(|class_ref| &*class_ref.text)),
        "steps": Vec::from_iter(steps.map(|step| json!([step.tool.as_deref(), step.sub_flow.as_deref(), step.retry.is_some()]))),
        "safety": flow.safety.as_ref().map(|safety| json!([
            safety.side_effects.as_ref().map(|level| level.value),
            flag(&safety.idempotent, true),
            flag(&safety.safe_to_retry, true),
            flag(&safety.requires_approval, false),
        ])),
    });
    notation(
        &read(&summary.to_string(), Language::Json, Limits::default())
            .0
            .unwrap(),
    )
}

/// Returns how many values were compared.
fn compare(cases: &[serde_json::Value]) -> usize {
    let (mut disagreements, mut compared) = (Vec::new(), 0);
    for case in cases.iter().filter(|case| case["parsed"].is_boolean()) {
        let (file, text) = (
            case["file"].as_str().unwrap(),
            case["text"].as_str().unwrap(),
        );
        let (root, findings) = read(text, language(file), Limits::default());
        let Some(root) = root.filter(|_| findings.is_empty()) else {
            continue;
        };
        if case["parsed"] == false {
            disagreements.push((case, "read what Python cannot parse".into()));
        } else if case["value"].is_string() {
            compared += 1;
            let source = Source::new(file, text, Side::Head);
            let flow = flow::read(&source, &root, &Limits::default(), &mut Findings::default());
            let loaded = flow
                .filter(|flow| flow.is_valid && case["accepted"] == true)
                .map(|flow| summary(&flow));
            if case["value"] != notation(&root) {
                disagreements.push((case, format!("read {}", notation(&root))));
            } else if let Some(loaded) = loaded.filter(|loaded| case["flow"] != *loaded) {
                disagreements.push((case, format!("loaded {loaded}")));
            }
        }
    }
    println!("{compared} values compared");
    cases::assert_none(disagreements);
    compared
}

#[test]
fn past_disagreements_stay_settled() {
    assert!(compare(&cases::past_disagreements()) > 0);
}

#[test]
#[ignore = "needs ChainWeaver, from .ci/install-tools"]
fn no_generated_file_is_silently_read_as_another_value() {
    let cases = cases::generated();
    assert!(compare(&cases) * 3 > cases.len());
}
