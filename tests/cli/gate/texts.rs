//! A schema is read one way by the pin diff and by the wiring checks, and its text has neighbours.

use serde_json::{Value, json};

use super::{calling, with_base};
use crate::support::Project;

fn tool_taking(schema: Value) -> Value {
    json!([{"name": "run", "inputSchema": schema}])
}

fn trust(old: Value, new: Value) -> Value {
    let project = Project::new();
    for (file, mode) in [("old.json", old), ("new.json", new)] {
        let schema = json!({"type": "object", "properties": {"mode": mode}});
        project.write(file, tool_taking(schema).to_string());
    }
    let outcome = project.run(&["diff", "old.json", "new.json", "--format", "json"]);
    outcome.json()["changes"][0]["trust"].clone()
}

/// Two alternatives, the first described as safe and the second as not.
fn described(safe: Value, harmful: Value) -> Value {
    let mut alternatives = [safe, harmful];
    alternatives[0]["description"] = "A safe preview.".into();
    alternatives[1]["description"] = "Erases everything.".into();
    json!({"oneOf": alternatives})
}

#[test]
fn a_description_that_ends_up_beside_another_value_has_changed() {
    for (a, b) in [
        (json!({"const": "list"}), json!({"const": "wipe"})),
        (json!({"type": "string"}), json!({"type": "integer"})),
        (json!({"maximum": 1}), json!({"minimum": 2})),
        (
            json!({"properties": {"kind": {"enum": ["list"]}}}),
            json!({"properties": {"kind": {"enum": ["wipe"]}}}),
        ),
    ] {
        assert_eq!(
            trust(described(a.clone(), b.clone()), described(b, a.clone())),
            "changed",
            "{a}"
        );
    }
    let old = described(json!({"enum": ["a"]}), json!({"enum": ["b", "c"]}));
    assert_eq!(
        trust(
            old,
            described(json!({"enum": ["a", "b"]}), json!({"enum": ["c"]}))
        ),
        "changed"
    );
    let labels = json!(["A safe preview.", "Erases everything."]);
    let old = json!({"enum": ["list", "wipe"], "enumDescriptions": labels});
    assert_eq!(
        trust(
            old,
            json!({"enum": ["wipe", "list"], "enumDescriptions": labels})
        ),
        "changed"
    );
}

#[test]
fn a_description_that_stays_with_its_value_is_the_same() {
    let old = described(
        json!({"const": "list"}),
        json!({"type": "string", "maxLength": 5}),
    );
    let mut reordered = old.clone();
    reordered["oneOf"].as_array_mut().unwrap().reverse();
    assert_eq!(trust(old.clone(), reordered), "same");
    assert_eq!(
        trust(
            old,
            described(
                json!({"const": "list"}),
                json!({"type": "string", "maxLength": 9})
            )
        ),
        "same"
    );
}

#[test]
fn no_respelling_of_a_schema_silences_a_wiring_error() {
    let definitions = json!({"ab": {"type": "integer"}, "list": [{"type": "integer"}]});
    let properties = |count: Value| json!({"properties": {"count": count}, "$defs": definitions});
    let object = json!({"properties": {"count": {"type": "integer"}}});
    for schema in [
        properties(json!({"$ref": "#/$defs/a%62"})),
        properties(json!({"$ref": "#/$defs/list/0"})),
        properties(json!({"allOf": [{"$ref": "#/$defs/ab"}]})),
        json!({"$ref": "#/$defs/input", "$defs": {"input": object}}),
        json!({"allOf": [object]}),
    ] {
        let steps = "- {tool_name: db__run, input_mapping: {count: [1]}}\n\
                     - {tool_name: db__run, input_mapping: {count: content}}\n";
        let project = with_base(&[("a.flow.yaml", &calling("a", "1.0.0", "local", steps))]);
        let outcome = project.pin("db", tool_taking(schema.clone())).check(&[]);
        assert_eq!(outcome.of_rule("step-wiring").len(), 2, "{schema}");
    }
}

#[test]
fn a_description_that_ends_up_under_another_condition_has_changed() {
    let cases = |safe: &str, harmful: &str| {
        json!({"allOf": [
            {"if": {"const": safe}, "then": {"description": "A safe preview."}},
            {"if": {"const": harmful}, "then": {"description": "Erases everything."}},
        ]})
    };
    assert_eq!(
        trust(cases("list", "wipe"), cases("wipe", "list")),
        "changed"
    );
}
