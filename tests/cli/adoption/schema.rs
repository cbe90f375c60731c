//! The policy's JSON Schema must accept and refuse what the binary does. JSON is YAML, so one
//! sample serves both.

use serde_json::{Value, json};

use crate::support::{Outcome, POLICY, Project, in_repository};

fn schema() -> Value {
    serde_json::from_slice(&std::fs::read(in_repository("schema/policy.schema.json")).unwrap())
        .unwrap()
}

fn read(policy: impl ToString) -> Outcome {
    Project::new().write(POLICY, policy.to_string()).check(&[])
}

/// Whether both take each sample. They may not disagree.
fn verdicts(samples: &[Value]) -> Vec<bool> {
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(&schema())
        .unwrap();
    let verdict = |sample: &Value| {
        let outcome = read(sample);
        assert_eq!(
            validator.is_valid(sample),
            outcome.status != 2,
            "{sample}\n{}",
            outcome.stderr
        );
        outcome.status != 2
    };
    samples.iter().map(verdict).collect()
}

/// A policy with every key.
fn full_policy() -> Value {
    let limits = schema()["properties"]["limits"]["properties"]
        .as_object()
        .unwrap()
        .clone();
    let limits = Value::from_iter(
        limits
            .into_iter()
            .map(|(name, limit)| (name, limit["default"].clone())),
    );
    json!({
        "schema_refs": {"allow": ["myapp.schemas", "_données.v2"]},
        "limits": limits,
        "exclude": ["tests/fixtures/**"],
        "on_drift": "warn",
        "annotation_trust": "trust",
        "max_side_effect_level": "external",
        "https_only": true,
        "trusted_servers": ["mcp.example.com"],
        "tool_name_pattern": "[a-z_]+",
        "servers": {
            "docs": {"url": "https://mcp.example.com", "type": "sse", "headers": {"A": "${B}"}, "elicitation": true},
            "git": {"command": "uvx", "args": ["mcp-server-git==2026.1.14"], "env": {"A": "b"}}
        },
        "tools": {
            "git__*": {"policy": "prompt", "side_effects": "write", "labels": ["sink"], "idempotent": false, "supports_dry_run": true}
        },
        "volatile": [{"tool": "docs__*", "field": "_meta.id", "reason": "r"}, {"server": "docs", "field": "/a", "reason": "r"}],
        "consent": {"channels": ["review"]},
        "rules": {"unknown-field": "error"},
        "ignore": [{"rule": "weak-pin", "path": "a", "server": "b", "tool": "c", "reason": "r", "expires": "2099-06-30"}]
    })
}

fn with(pointer: &str, value: Value) -> Value {
    let mut policy = full_policy();
    *policy.pointer_mut(pointer).unwrap() = value;
    policy
}

fn pointers_under(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(map) => map
            .iter()
            .map(|(key, child)| (format!("{pointer}/{key}"), child))
            .collect(),
        Value::Array(list) => list
            .iter()
            .enumerate()
            .map(|(at, child)| (format!("{pointer}/{at}"), child))
            .collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(pointer, child)| pointers_under(child, &pointer).into_iter().chain([pointer]))
        .collect()
}

/// The choices that an error offers after `lead`, as in "`a`, `b` or 3 more", against the schema's.
#[track_caller]
fn assert_offers(error: &str, lead: &str, wanted: &[&str]) {
    let (_, list) = error.split_once(lead).unwrap_or_else(|| panic!("{error}"));
    let list = list.split(", not ").next().unwrap().trim();
    let named = Vec::from_iter(list.split('`').skip(1).step_by(2));
    let more = list
        .strip_suffix(" more")
        .map_or(0, |rest| rest.rsplit(' ').next().unwrap().parse().unwrap());
    assert!(
        named.iter().all(|name| wanted.contains(name)),
        "{error} {wanted:?}"
    );
    assert_eq!(named.len() + more, wanted.len(), "{error} {wanted:?}");
}

#[test]
fn the_rule_ids_are_those_of_explain() {
    let listing = Project::new().run(&["explain"]).stdout;
    let ids = Value::from_iter(listing.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(schema()["definitions"]["rule"]["enum"], ids);
}

#[test]
fn the_keys_are_those_of_the_reader() {
    let schema = schema();
    for (sample, definition) in [
        ("", ""),
        ("/schema_refs", "/properties/schema_refs"),
        ("/limits", "/properties/limits"),
        ("/consent", "/properties/consent"),
        ("/servers/git", "/definitions/server"),
        ("/tools/git__*", "/definitions/tool"),
        ("/volatile/0", "/definitions/volatile"),
        ("/ignore/0", "/definitions/ignore"),
    ] {
        let mut policy = full_policy();
        policy.pointer_mut(sample).unwrap()["zzzzzz"] = json!(1);
        let keys = schema.pointer(definition).unwrap()["properties"]
            .as_object()
            .unwrap()
            .keys();
        assert_offers(
            &read(&policy).stderr,
            "; expected ",
            &Vec::from_iter(keys.map(String::as_str)),
        );
        assert_eq!(verdicts(&[policy]), [false]);
    }
}

#[test]
fn the_words_are_those_of_the_reader() {
    let schema = schema();
    for (sample, definition) in [
        ("/on_drift", "/properties/on_drift"),
        ("/annotation_trust", "/properties/annotation_trust"),
        (
            "/max_side_effect_level",
            "/properties/max_side_effect_level",
        ),
        (
            "/consent/channels/0",
            "/properties/consent/properties/channels/items",
        ),
        ("/rules/unknown-field", "/definitions/level"),
        ("/servers/docs/type", "/definitions/server/properties/type"),
        (
            "/tools/git__*/policy",
            "/definitions/tool/properties/policy",
        ),
        (
            "/tools/git__*/side_effects",
            "/definitions/tool/properties/side_effects",
        ),
        (
            "/tools/git__*/labels/0",
            "/definitions/tool/properties/labels/items",
        ),
    ] {
        let words = schema.pointer(definition).unwrap()["enum"]
            .as_array()
            .unwrap()
            .iter();
        let error = read(with(sample, json!("zzzzzz"))).stderr;
        assert_offers(
            &error,
            " must be ",
            &Vec::from_iter(words.filter_map(Value::as_str)),
        );
    }
}

#[test]
fn both_agree_on_each_value_of_each_type_in_each_place() {
    let mut samples = vec![full_policy(), Value::Null];
    for pointer in pointers_under(&full_policy(), "") {
        let values = [
            Value::Null,
            json!(false),
            json!(0),
            json!("word"),
            json!([]),
            json!({}),
        ];
        samples.extend(values.map(|value| with(&pointer, value)));
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let mut without = full_policy();
        without
            .pointer_mut(parent)
            .and_then(Value::as_object_mut)
            .map(|map| map.remove(key));
        samples.push(without);
    }
    let verdicts = verdicts(&samples);
    assert!(verdicts[0] && verdicts[1] && verdicts.contains(&false));
}

#[test]
fn both_refuse_values_that_have_the_right_type() {
    let samples = [
        with("/schema_refs/allow/0", json!("myapp.*")),
        with("/schema_refs/allow/0", json!("myapp.schemas:Request")),
        with("/schema_refs/allow/0", json!("myapp.")),
        with("/limits/max_depth", json!(1001)),
        with("/limits/max_bytes", json!((1 << 30) + 1)),
        with("/exclude/0", json!("")),
        with("/exclude/0", json!("a".repeat(257))),
        with(
            "/servers/git",
            json!({"command": "a", "url": "https://example.com"}),
        ),
        with(
            "/volatile/0",
            json!({"tool": "a", "server": "b", "field": "c", "reason": "d"}),
        ),
        with("/rules", json!({"no-such-rule": "off"})),
        with("/rules/unknown-field", json!(true)),
        with("/ignore/0/reason", json!(" ")),
        with("/ignore/0/expires", json!("2027-02-30")),
    ];
    assert!(!verdicts(&samples).contains(&true));
}

#[test]
fn the_manual_has_every_key_and_valid_examples() {
    let manual = std::fs::read_to_string(in_repository("docs/policy.md")).unwrap();
    let schema = schema();
    for pointer in pointers_under(&schema, "") {
        if let Some((_, key)) = pointer
            .rsplit_once("/properties/")
            .filter(|(_, key)| !key.contains('/'))
        {
            assert!(
                manual.contains(&format!("`{key}`")),
                "docs/policy.md lacks `{key}`"
            );
        }
    }
    let examples = Vec::from_iter(
        manual
            .split("```yaml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap()),
    );
    assert!(!examples.is_empty());
    for example in examples
        .into_iter()
        .filter(|example| !example.starts_with("repos:"))
    {
        let outcome = read(example);
        assert_eq!(outcome.status, 0, "{example}\n{outcome:?}");
    }
}
