use super::*;
use crate::support::POLICY;

fn check_schema(mut schema: Value) -> Vec<String> {
    schema
        .as_object_mut()
        .unwrap()
        .entry("type")
        .or_insert("object".into());
    briefs(&check_tools(&[json!({"name": "t", "inputSchema": schema})]))
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("p{index}")).collect()
}

#[test]
fn each_limit_allows_its_value_and_no_more() {
    let properties = |count| json!({"items": {"properties": Map::from_iter(names(count).into_iter().map(|name| (name, json!({}))))}});
    let required = |count| json!({"required": names(count)});
    let characters = |count: usize| json!({"title": "é".repeat(count - r#"{"title":"","type":"object"}"#.len())});
    let levels = |count| {
        (0..count).fold(json!({}), |inner, level| match level % 2 {
            0 => json!({"anyOf": [{"items": inner}]}),
            _ => json!({"properties": {"properties": inner}}),
        })
    };
    type SchemaOfSize = fn(usize) -> Value;
    let cases: [(SchemaOfSize, usize, &str); 4] = [
        (properties, 50, "error"),
        (required, 30, "error"),
        (characters, 20_000, "error"),
        (levels, 6, "warning"),
    ];
    for (schema, limit, severity) in cases {
        assert_eq!(check_schema(schema(limit)), [""; 0], "{limit}");
        assert_eq!(
            check_schema(schema(limit + 1)),
            [format!("{severity} tool-schema-limit t")]
        );
    }
}

#[test]
fn a_description_is_measured_in_characters_against_the_policy() {
    let project = project(&[pins(
        "s",
        &[
            tool("fits", &"é".repeat(2000)),
            tool("long", &"é".repeat(2001)),
        ],
    )]);
    assert_eq!(
        briefs(&findings(&project, &[])),
        ["warning description-length long"]
    );
    project.write(POLICY, "limits: {max_description_length: 3000}");
    assert_eq!(briefs(&findings(&project, &[])), [""; 0]);
}

#[test]
fn a_schema_is_held_to_its_own_draft() {
    let draft = |number| format!("http://json-schema.org/draft-0{number}/schema#");
    for invalid in [
        json!({"required": true}),
        json!({"required": ["a", "a"]}),
        json!({"items": [{}]}),
        json!({"minLength": -1}),
        json!({"$schema": draft(4), "exclusiveMinimum": 1}),
        json!({"$schema": "https://example.com/own", "properties": {"a": "string"}}),
    ] {
        assert_eq!(
            check_schema(invalid.clone()),
            ["warning tool-schema-invalid t"],
            "{invalid}"
        );
    }
    for valid in [
        json!({"$schema": draft(7), "items": [{}], "pattern": "(?P<a>b"}),
        json!({"$schema": draft(4), "minimum": 1, "exclusiveMinimum": true}),
        json!({"enum": [1, null], "multipleOf": 0.5, "nullable": true}),
    ] {
        assert_eq!(check_schema(valid.clone()), [""; 0], "{valid}");
    }
}

#[test]
fn an_invalid_schema_is_marked_at_the_value() {
    let schema = json!({"type": "object", "properties": {"a/b": {"type": "text"}}});
    let project = project(&[pins(
        "s",
        &[json!({"name": "t", "inputSchema": {"type": "object"}, "outputSchema": schema})],
    )]);
    assert_eq!(marked(&project, &findings(&project, &[])[0]), r#""text""#);
}

#[test]
fn only_a_ref_that_leaves_the_schema_is_remote() {
    for target in [
        "https://example.com/a.json#/b",
        "file:///a.json",
        "//example.com/a",
        "other.json",
    ] {
        let schema = json!({"properties": {"default": {"$ref": target}}});
        assert_eq!(
            check_schema(schema),
            ["error tool-schema-invalid t"],
            "{target}"
        );
    }
    let local = json!({
        "properties": {"a": {"$ref": "#"}, "b": {"$ref": "https://example.com/b"}, "$ref": {"type": "string"}},
        "default": {"$ref": "https://example.com/data"},
        "$defs": {"b": {"$id": "https://example.com/b"}},
    });
    assert_eq!(check_schema(local), [""; 0]);
}

#[test]
fn a_schema_that_makes_clients_drop_the_tool_is_reported() {
    let header = json!({"type": "string", "x-mcp-header": "Region"});
    for properties in [
        json!({"a": {"type": "string", "x-mcp-header": ""}}),
        json!({"a": {"type": "string", "x-mcp-header": "My Region"}}),
        json!({"a": {"type": "string", "x-mcp-header": 1}}),
        json!({"a": {"type": "number", "x-mcp-header": "Region"}}),
        json!({"a": {"type": "array", "items": header}}),
        json!({"a": {"anyOf": [{"properties": {"b": header}}]}}),
        json!({"a": header, "b": {"type": "integer", "x-mcp-header": "REGION"}}),
    ] {
        let found = check_schema(json!({"properties": properties}));
        assert_eq!(found, ["warning tool-schema-invalid t"], "{properties}");
    }
    for properties in [
        json!({"a": {"type": "object", "properties": {"b": header}}}),
        json!({"x-mcp-header": {"type": "object", "default": {"x-mcp-header": 1}}}),
    ] {
        assert_eq!(
            check_schema(json!({"properties": properties})),
            [""; 0],
            "{properties}"
        );
    }
    for tool in [
        json!({"name": "t", "inputSchema": {}}),
        json!({"name": "t", "inputSchema": {"type": ["object", "null"]}}),
        json!({"name": "t", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}),
    ] {
        assert_eq!(
            briefs(&check_tools(&[tool])),
            ["warning tool-schema-invalid t"]
        );
    }
}
