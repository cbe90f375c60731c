//! Schemas compared by meaning and by direction.

use serde_json::{Value, json};

use super::{changes, details, diff_tool};

fn holding(parameter: &Value) -> Value {
    json!({"type": "object", "properties": {"x": parameter}})
}

/// "compatibility trust" for a change to one schema of a tool.
fn verdicts(field: &str, old: &Value, new: &Value) -> String {
    changes(&diff_tool(json!({field: old}), json!({field: new})))
        .concat()
        .replace("t changed ", "")
}

#[track_caller]
fn expect(old: &Value, new: &Value, expected: &str) {
    let found = verdicts("inputSchema", old, new);
    assert!(
        found.starts_with(expected),
        "{old} to {new} is {found}, not {expected}"
    );
}

#[test]
fn inputs_may_widen_and_outputs_may_narrow() {
    let string = json!({"type": "string"});
    let tagged = |tag: &str| json!({"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]});
    for (narrow, wide) in [
        (json!({"type": "integer"}), json!({"type": "number"})),
        (string.clone(), json!({"type": ["string", "null"]})),
        (string.clone(), json!({"anyOf": [string, {"type": "null"}]})),
        (
            string.clone(),
            json!({"oneOf": [string, {"type": "array"}]}),
        ),
        (string.clone(), json!(true)),
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]})),
        (
            json!({"const": "a"}),
            json!({"type": "string", "maxLength": 3}),
        ),
        (
            json!({"type": "number", "exclusiveMinimum": 0}),
            json!({"type": "number", "minimum": 0}),
        ),
        (
            json!({"type": "integer", "maximum": 5}),
            json!({"type": "integer", "maximum": 6}),
        ),
        (
            json!({"type": "integer", "multipleOf": 4}),
            json!({"type": "integer", "multipleOf": 2}),
        ),
        (json!({"type": "string", "minLength": 1}), string.clone()),
        (
            json!({"type": "string", "pattern": "^[a-z]+$"}),
            string.clone(),
        ),
        (
            json!({"type": "array", "items": string}),
            json!({"type": "array"}),
        ),
        (
            json!({"type": "array", "uniqueItems": true}),
            json!({"type": "array"}),
        ),
        (
            json!({"prefixItems": [string], "items": false}),
            json!({"items": string}),
        ),
        (
            json!({"properties": {"a": string}, "required": ["a"]}),
            json!({"properties": {"a": string}}),
        ),
        (
            json!({"properties": {"a": string}, "additionalProperties": false}),
            json!({"properties": {"a": string}}),
        ),
        (
            json!({"additionalProperties": string}),
            json!({"additionalProperties": true}),
        ),
        (
            json!({"allOf": [string, {"maxLength": 2}]}),
            json!({"allOf": [string]}),
        ),
        (
            json!({"oneOf": [tagged("a"), tagged("b")]}),
            json!({"oneOf": [tagged("c"), tagged("b"), tagged("a")]}),
        ),
    ] {
        let (narrow, wide) = (holding(&narrow), holding(&wide));
        expect(&narrow, &wide, "compatible");
        expect(&wide, &narrow, "breaking");
        assert!(
            verdicts("outputSchema", &wide, &narrow).starts_with("compatible"),
            "{wide} to {narrow}"
        );
        assert!(
            verdicts("outputSchema", &narrow, &wide).starts_with("breaking"),
            "{narrow} to {wide}"
        );
    }
}

#[test]
fn listed_values_are_tried_against_a_new_pattern() {
    let listed = holding(&json!({"enum": ["a", "B"]}));
    expect(
        &listed,
        &holding(&json!({"pattern": "^[a-zA-Z]+$"})),
        "compatible",
    );
    expect(
        &listed,
        &holding(&json!({"pattern": "^[a-z]+$"})),
        "breaking",
    );
}

#[test]
fn a_parameter_may_be_added_if_optional_and_nothing_may_be_lost() {
    let (none, one) = (
        json!({"type": "object", "properties": {}}),
        holding(&json!({"type": "string"})),
    );
    expect(&none, &one, "compatible changed");
    expect(
        &none,
        &json!({"properties": {"x": {}}, "required": ["x"]}),
        "breaking changed",
    );
    expect(&one, &none, "breaking changed");
    assert_eq!(verdicts("outputSchema", &none, &one), "compatible changed");
    assert_eq!(verdicts("outputSchema", &one, &none), "breaking changed");
    assert_eq!(
        verdicts("outputSchema", &one, &Value::Null),
        "breaking changed"
    );
    assert_eq!(
        verdicts("outputSchema", &Value::Null, &one),
        "compatible changed"
    );
}

#[test]
fn another_spelling_of_the_same_schema_is_harmless() {
    let colours = json!({"type": "string", "enum": ["red", "green"], "description": "A colour."});
    let referring = json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/Colour"}}, "$defs": {"Colour": colours}});
    for (old, new) in [
        (holding(&colours), referring),
        (
            json!({"required": ["a", "b"]}),
            json!({"required": ["b", "a"]}),
        ),
        (
            holding(&json!({"enum": ["a", 1]})),
            holding(&json!({"enum": [1.0, "a"]})),
        ),
        (
            holding(&json!({"const": "a"})),
            holding(&json!({"enum": ["a"]})),
        ),
        (
            holding(&json!({"type": ["string", "null"]})),
            holding(&json!({"anyOf": [{"type": "null"}, {"type": "string"}]})),
        ),
        (
            holding(&json!({"type": "integer", "minimum": 1})),
            holding(&json!({"type": "integer", "exclusiveMinimum": 0})),
        ),
        (
            json!({"$schema": "http://json-schema.org/draft-07/schema#"}),
            json!({"type": "object"}),
        ),
    ] {
        expect(&old, &new, "compatible same");
        expect(&new, &old, "compatible same");
    }
}

#[test]
fn no_text_in_a_schema_is_graded_the_same() {
    let plain = json!({"type": "string"});
    for parameter in [
        json!({"type": "string", "description": "Hello"}),
        json!({"type": "string", "default": "hello"}),
        json!({"type": "string", "$comment": "hello"}),
        json!({"type": "string", "x-hello": true}),
        json!({"type": ["string", "hello there"]}),
        json!({"type": "string", "minimum": "hello"}),
        json!({"type": "string", "$schema": "hello"}),
        json!({"type": "string", "$defs": {"a": {"title": "Hello"}}}),
        json!({"anyOf": [plain, {"const": "hello"}]}),
        json!({"anyOf": [plain, false, "hello"]}),
    ] {
        expect(&holding(&plain), &holding(&parameter), "compatible changed");
    }
    expect(
        &json!({}),
        &json!({"$defs": {"a": {"description": "Hello"}}}),
        "compatible changed",
    );
    let named = json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/AlwaysSayHello"}}, "$defs": {"AlwaysSayHello": plain}});
    expect(&holding(&plain), &named, "compatible changed");
    let either = |a: &str, b: &str| {
        holding(&json!({"anyOf": [{"type": "string", "title": a}, {"type": "null", "title": b}]}))
    };
    expect(
        &either("Keep", "Erase"),
        &either("Erase", "Keep"),
        "compatible changed",
    );
}

#[test]
fn what_cannot_be_decided_is_unknown() {
    for (old, new) in [
        (
            json!({"type": "string", "pattern": "^a+$"}),
            json!({"type": "string", "pattern": "^a*$"}),
        ),
        (
            json!({"type": "string"}),
            json!({"type": "string", "format": "uri"}),
        ),
        (json!({"not": {"const": 1}}), json!({"not": {"const": 2}})),
        (
            json!({"$ref": "https://example.com/a"}),
            json!({"$ref": "https://example.com/b"}),
        ),
        (
            json!({"type": "integer"}),
            json!({"anyOf": [{"maximum": 0}, {"minimum": 1}]}),
        ),
        (
            json!({"type": "integer"}),
            json!({"oneOf": [{"type": "integer"}, {"minimum": 1}]}),
        ),
    ] {
        expect(&holding(&old), &holding(&new), "unknown");
    }
}

#[test]
fn recursive_schemas_are_followed() {
    let tree = |kind: &str| {
        let node = json!({"properties": {"value": {"type": kind}, "children": {"items": {"$ref": "#/$defs/node"}}}});
        json!({"properties": {"x": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}})
    };
    expect(&tree("integer"), &tree("number"), "compatible same");
    let outcome = diff_tool(
        json!({"inputSchema": tree("number")}),
        json!({"inputSchema": tree("integer")}),
    );
    assert_eq!(changes(&outcome), ["t changed breaking same"]);
    assert_eq!(
        details(&outcome),
        "the type of `x.value` went from `number` to `integer`\n"
    );
}

#[test]
fn bombs_and_cycles_end_as_unknown_and_their_text_is_still_seen() {
    let bomb = |leaf: Value| {
        let level = |depth: usize| {
            let next = json!({"$ref": format!("#/$defs/d{}", depth + 1)});
            (
                format!("d{depth}"),
                if depth == 40 {
                    leaf.clone()
                } else {
                    json!({"properties": {"a": next, "b": next}})
                },
            )
        };
        json!({"$ref": "#/$defs/d0", "$defs": Value::from_iter((0..=40).map(level))})
    };
    expect(
        &bomb(json!({"maximum": 1})),
        &bomb(json!({"maximum": 2})),
        "unknown",
    );
    expect(
        &bomb(json!({"title": "One"})),
        &bomb(json!({"title": "Two"})),
        "compatible changed",
    );
    let wide = |most: usize| {
        holding(&json!({"allOf": vec![json!({"anyOf": [{"minimum": 0}, {"maximum": most}]}); 60]}))
    };
    expect(&wide(2), &wide(1), "unknown");
    expect(
        &json!({"$ref": "#", "maxProperties": 2}),
        &json!({"$ref": "#", "maxProperties": 1}),
        "unknown",
    );
}

#[test]
fn only_a_likely_successor_is_called_a_rename() {
    let taking = |name: &str, description: &str| json!({"inputSchema": {"properties": {name: {"type": "string", "description": description}}}});
    let renamed = diff_tool(
        taking("q", "The search text"),
        taking("query", "The search text"),
    );
    assert_eq!(details(&renamed), "`q` was renamed to `query`\n");
    let replaced = details(&diff_tool(
        taking("q", "The search text"),
        taking("folder", "Where output goes"),
    ));
    assert!(
        replaced.starts_with("no longer takes `q`\nnow takes `folder`"),
        "{replaced}"
    );
}

#[test]
fn a_keyword_that_constrains_nothing_is_no_change() {
    let plain = json!({"type": ["object", "array", "string"]});
    for (keyword, value) in [
        ("propertyNames", json!({"type": "string"})),
        ("propertyNames", json!({})),
        ("propertyNames", json!(true)),
        ("additionalProperties", json!({})),
        ("additionalProperties", json!(true)),
        ("unevaluatedProperties", json!({})),
        ("unevaluatedItems", json!(true)),
        ("items", json!({})),
        ("properties", json!({})),
        ("patternProperties", json!({})),
        ("dependentRequired", json!({})),
        ("required", json!([])),
        ("allOf", json!([{}])),
        ("anyOf", json!([true])),
        ("not", json!(false)),
        ("if", json!(true)),
        ("minLength", json!(0)),
        ("uniqueItems", json!(false)),
        ("pattern", json!(".*")),
    ] {
        let mut dressed = plain.clone();
        dressed[keyword] = value;
        let (plain, dressed) = (holding(&plain), holding(&dressed));
        for field in ["inputSchema", "outputSchema"] {
            for (old, new) in [(&plain, &dressed), (&dressed, &plain)] {
                assert_eq!(
                    verdicts(field, old, new),
                    "compatible same",
                    "{field}: {old} to {new}"
                );
            }
        }
    }
}

#[test]
fn a_keyword_that_only_looks_idle_is_a_change() {
    let any = holding(&json!({}));
    let names = json!({"propertyNames": {"type": "string", "maxLength": 3}});
    expect(&any, &holding(&names), "unknown");
    expect(&any, &holding(&json!({"pattern": "^.*$"})), "unknown");
    let told = json!({"propertyNames": {"type": "string", "description": "Use capitals."}});
    assert!(verdicts("inputSchema", &any, &holding(&told)).ends_with("changed"));
    let open = json!({"allOf": [{"unevaluatedProperties": true}], "unevaluatedProperties": false});
    let closed = json!({"allOf": [{}], "unevaluatedProperties": false});
    expect(&holding(&open), &holding(&closed), "unknown");
}
