//! Seeded properties of the gate: no value changes unexplained, and silent changes compose.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::{calling, edit};
use crate::corpus::files_in;
use crate::properties::for_all;
use crate::support::{Outcome, POLICY, Project, in_repository};

type Files = BTreeMap<String, String>;

/// The only keys in the corpus's agent files under which any value is harmless.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "$schema", "description", "timeout", "startup_timeout_sec", "model", "theme", "name", "password",
    "editor.tabSize", "image", "tab_size",
];

/// A TOML file is kept as JSON, so that its values are changed in the same way.
fn agent_files() -> Vec<(String, Value)> {
    let mut files = Vec::new();
    for (path, bytes) in files_in(&in_repository("corpus/agents")) {
        files.push((
            path.replace(".toml.json", ".toml"),
            serde_json::from_slice(&bytes).unwrap(),
        ));
    }
    files
}

fn written(path: &str, value: &Value) -> String {
    match value.as_object() {
        Some(members) if path.ends_with(".toml") => toml_pairs(members).join("\n"),
        _ => format!("{value:#}"),
    }
}

fn toml_pairs(members: &serde_json::Map<String, Value>) -> Vec<String> {
    let pairs = members.iter().map(|(key, value)| match value.as_object() {
        Some(inner) => format!("{key} = {{{}}}", toml_pairs(inner).join(", ")),
        None => format!("{key} = {value}"),
    });
    pairs.collect()
}

/// The JSON pointer of each scalar.
fn scalars(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| {
                scalars(
                    member,
                    &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")),
                )
            })
            .collect(),
        Value::Array(items) => items
            .iter()
            .zip(0..)
            .flat_map(|(item, index)| scalars(item, &format!("{at}/{index}")))
            .collect(),
        _ => vec![at.to_owned()],
    }
}

fn altered(value: &Value, word: &str) -> Value {
    match value {
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => (number.as_i64().unwrap() + 1).into(),
        Value::String(text) if word.starts_with(['-', '*']) || text == word => {
            format!("{text}{word}").into()
        }
        _ => word.into(),
    }
}

#[test]
fn a_changed_value_gates_or_narrows_or_is_harmless() {
    let files = agent_files();
    let words = select(&["allow", "deny", "approve", "other", "-x", "*"][..]);
    for_all(
        200,
        (any::<Index>(), any::<Index>(), words),
        |(file, scalar, word)| {
            let (path, old) = file.get(&files);
            let pointer = scalar.get(&scalars(old, "")).clone();
            let mut new = old.clone();
            let value = new.pointer_mut(&pointer).unwrap();
            *value = altered(value, word);

            let outcome = edit(path, &written(path, old), &written(path, &new), "");
            let narrows = outcome.json()["grants"].to_string().contains("narrowed");
            let is_harmless = pointer.split('/').any(|key| HARMLESS.contains(&key));
            assert!(
                outcome.status == 1 || narrows || is_harmless,
                "{path}{pointer}: {word}"
            );
        },
    );
}

#[derive(Clone, Debug)]
enum Step {
    Set { key: &'static str, value: Value },
    Write { path: String, text: String },
    Move { from: Index, folder: &'static str },
    Rename { which: Index, name: &'static str },
    Delete(Index),
}

const FOLDERS: &[&str] = &["flows", "examples", "vendor"];

fn settings() -> Vec<(&'static str, Value)> {
    let ignore = json!([{"rule": "schema-ref-denied", "path": "examples", "reason": "r"}]);
    let mut settings = vec![
        ("exclude", json!(["vendor"])),
        ("ignore", ignore),
        ("schema_refs", json!({"allow": ["app"]})),
        ("schema_refs", json!({"allow": ["app", "evil"]})),
        ("rules", json!({"schema-ref-unreviewed": "error"})),
        ("max_side_effect_level", json!("read")),
        ("limits", json!({"max_bytes": 150})),
        ("tools", json!({"db__get": {"side_effects": "destructive"}})),
        ("tools", json!({"db__*": {"policy": "deny"}})),
        (
            "tools",
            json!({"db__*": {"policy": "deny"}, "drop": {"policy": "prompt"}}),
        ),
        (
            "tools",
            json!({"*__drop": {"policy": "prompt"}, "db__get": {"policy": "allow"}}),
        ),
    ];
    let unset: Vec<_> = settings
        .iter()
        .map(|&(key, _)| (key, Value::Null))
        .collect();
    settings.extend(unset);
    settings
}

/// They are few, so that flows often take a name or a file that another has had.
const NAMES: &[&str] = &["a", "b", "c"];

fn step() -> impl Strategy<Value = Step> {
    let extras = &[
        "",
        "",
        "input_schema_ref: evil.mod:X\n",
        "safety: {side_effects: destructive}\n",
        "safety: {side_effects: external}\n",
        "safety: {side_effects: external, requires_approval: true}\n",
        "safety: {side_effects: destructive, requires_approval: true}\n",
    ][..];
    let flow = (
        select(FOLDERS),
        select(NAMES),
        select(NAMES),
        select(&["db__get", "db__get", "db__drop", "drop"][..]),
        select(extras),
    );
    let rules = prop::collection::vec(
        select(&["mcp__db", "mcp__db__get", "mcp__db__drop", "mcp__db__d*"][..]),
        0..3,
    );
    prop_oneof![
        3 => select(settings()).prop_map(|(key, value)| Step::Set { key, value }),
        5 => flow.prop_map(|(folder, file, name, tool, extra)| Step::Write { path: format!("{folder}/{file}.flow.yaml"), text: calling(name, "1.0.0", tool, extra) }),
        3 => (any::<Index>(), select(FOLDERS)).prop_map(|(from, folder)| Step::Move { from, folder }),
        2 => (any::<Index>(), select(NAMES)).prop_map(|(which, name)| Step::Rename { which, name }),
        3 => any::<Index>().prop_map(Step::Delete),
        1 => (rules.clone(), rules).prop_map(|(allow, deny)| Step::Write { path: ".claude/settings.json".into(), text: json!({"permissions": {"allow": allow, "deny": deny}}).to_string() }),
    ]
}

fn after(files: &Files, steps: &[Step]) -> Files {
    let mut files = files.clone();
    for step in steps {
        match step {
            Step::Set { key, value } => {
                let mut policy: Value = serde_json::from_str(&files[POLICY]).unwrap();
                policy[key] = value.clone();
                files.insert(POLICY.into(), policy.to_string());
            }
            Step::Write { path, text } => {
                files.insert(path.clone(), text.clone());
            }
            Step::Move { from, folder } => {
                if let Some((path, text)) = take_flow(&mut files, from) {
                    let (_, file) = path.split_once('/').unwrap();
                    files.insert(format!("{folder}/{file}"), text);
                }
            }
            Step::Rename { which, name } => {
                if let Some((path, text)) = take_flow(&mut files, which) {
                    files.insert(
                        path,
                        text.replace(name_line(&text), &format!("name: {name}")),
                    );
                }
            }
            Step::Delete(which) => {
                take_flow(&mut files, which);
            }
        }
    }
    files
}

fn flows(files: &Files) -> impl Iterator<Item = (&String, &String)> {
    files
        .iter()
        .filter(|(path, _)| path.ends_with(".flow.yaml"))
}

fn name_line(flow: &str) -> &str {
    flow.lines().nth(1).unwrap()
}

fn take_flow(files: &mut Files, which: &Index) -> Option<(String, String)> {
    let paths = Vec::from_iter(flows(files).map(|(path, _)| path.clone()));
    let path = (!paths.is_empty()).then(|| which.get(&paths))?;
    files.remove_entry(path)
}

/// The findings that gate the change from `a` to `c`, but for the two kinds that cannot compose. Both
/// come of two revisions holding no record of which flow was which.
fn unexcused([a, b, c]: [&Files; 3]) -> Vec<Value> {
    let mut findings = judge(a, c).json()["findings"].as_array().unwrap().clone();
    findings.retain(|finding| {
        let field = |name: &str| finding[name].as_str().unwrap();
        if finding["new"] == false || !matches!(field("severity"), "error" | "review") {
            return false;
        }
        let path = field("path");
        let Some((_, flow)) = flows(c).find(|(other, _)| *other == path) else {
            return true;
        };
        let has_its_name = |other: &String| name_line(other) == name_line(flow);
        // Deleting a flow is silent, and so is adding one that destroys nothing, but any rise is not.
        let took_a_free_place = !b.contains_key(path) || !flows(b).any(|(_, it)| has_its_name(it));
        let is_mild_rise = field("message").contains(" to `external`");
        // A flow that is moved and then renamed is no longer known, so its old errors look new.
        let is_old_error = || {
            let old = judge(a, a).messages(field("rule"));
            !a.get(path).is_some_and(has_its_name) && old.contains(field("message"))
        };
        !(took_a_free_place && is_mild_rise || is_old_error())
    });
    findings
}

fn judge(base: &Files, head: &Files) -> Outcome {
    let [base, head] = [base, head].map(|files| {
        let project = Project::new();
        for (path, text) in files {
            project.write(path, text);
        }
        project
    });
    head.check(&["--base-dir", base.root().to_str().unwrap()])
}

#[test]
fn silent_changes_compose() {
    const PINS: &str = ".chainweaver/db.mcp-pins.json";
    let pins = Project::new().pin("db", super::database_tools()).read(PINS);
    let start = Files::from([
        (POLICY.into(), "{}".into()),
        (PINS.into(), pins),
        (
            "flows/c.flow.yaml".into(),
            calling("c", "1.0.0", "db__get", ""),
        ),
    ]);
    let steps = |most| prop::collection::vec(step(), 1..=most);
    let composed = std::cell::Cell::new(0);
    for_all(
        150,
        (steps(8), steps(2), steps(2)),
        |(history, first, second)| {
            let a = after(&start, &history);
            let b = after(&a, &first);
            let c = after(&b, &second);
            if judge(&a, &b).status == 0 && judge(&b, &c).status == 0 {
                composed.set(composed.get() + 1);
                let gating = unexcused([&a, &b, &c]);
                assert!(
                    gating.is_empty(),
                    "{gating:?} from {a:?} through {b:?} to {c:?}"
                );
            }
        },
    );
    assert!(
        composed.get() > 10,
        "only {} chains were silent",
        composed.get()
    );
}
