//! Pin files under `check`, alone and against a base.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{changes, details, diff, tool};
use crate::support::{Outcome, Project};

const FILE: &str = "s.mcp-pins.json";

/// ChainWeaver's recipe, for schemas that are ASCII and hold no floats.
fn fingerprint(tool: &Value) -> String {
    let mut schemas = json!({"input": tool["inputSchema"], "output": tool["outputSchema"]});
    schemas.sort_all_objects();
    Sha256::digest(schemas.to_string())[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn pins(tools: &[&Value]) -> Value {
    let by_name = |value: fn(&Value) -> Value| {
        Value::from_iter(
            tools
                .iter()
                .map(|tool| (tool["name"].as_str().unwrap(), value(tool))),
        )
    };
    json!({"server": "s", "tools": by_name(|tool| fingerprint(tool).into()), "definitions": by_name(Value::clone)})
}

fn with(file: &Value, field: &str, value: Value) -> Value {
    let mut file = file.clone();
    file[field] = value;
    file.as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    file
}

fn hashes(tools: &[&Value]) -> Value {
    with(&pins(tools), "definitions", Value::Null)
}

fn committed(file: &Value) -> Project {
    let project = Project::with_git();
    project.write(FILE, format!("{file:#}")).commit();
    project
}

fn check(old: &Value, new: &Value) -> Outcome {
    committed(old)
        .write(FILE, format!("{new:#}"))
        .check(&["--base", "main"])
}

fn line_of(file: &Value, text: &str) -> usize {
    format!("{file:#}")
        .lines()
        .position(|line| line.contains(text))
        .unwrap()
        + 1
}

fn plain() -> Value {
    tool(json!({}))
}

fn with_parameter() -> Value {
    tool(json!({"inputSchema": {"type": "object", "properties": {"word": {"type": "string"}}}}))
}

#[test]
fn shapes_that_pin_nothing_are_invalid() {
    let t = "0123456789abcdef";
    for file in [
        json!([]),
        json!({}),
        json!({"tools": {}}),
        json!({"tools": null}),
        json!({"tool": {"t": t}}),
        json!({"tools": [t]}),
        json!({"tools": {"t": null}}),
        json!({"tools": {"t": t.to_uppercase()}}),
    ] {
        let outcome = Project::new().write(FILE, file.to_string()).check(&[]);
        assert_eq!(
            (outcome.status, outcome.of_rule("pin-invalid").len()),
            (1, 1),
            "{file}"
        );
    }
}

#[test]
fn full_pins_are_silent_and_hashes_are_a_note() {
    Project::new()
        .write(FILE, pins(&[&plain()]).to_string())
        .check(&[])
        .expect(0, &[]);
    Project::new()
        .write(FILE, hashes(&[&plain()]).to_string())
        .check(&[])
        .expect(0, &["note weak-pin s.mcp-pins.json:1"]);
}

#[test]
fn a_fingerprint_and_its_definition_must_both_be_there_and_agree() {
    let other = tool(json!({"name": "u"}));
    let both = pins(&[&plain(), &other]);
    for definitions in [
        json!({"t": with_parameter(), "u": other}),
        json!({"u": other}),
        json!({"t": other, "u": other}),
    ] {
        let outcome = Project::new()
            .write(FILE, with(&both, "definitions", definitions).to_string())
            .check(&[]);
        assert_eq!(
            (outcome.status, &outcome.of_rule("pin-mismatch")[0]["tool"]),
            (1, &json!("t"))
        );
    }
}

#[test]
fn a_change_names_the_tool_both_fingerprints_and_the_fields_at_the_changed_line() {
    let new = pins(&[&with_parameter()]);
    let outcome = check(&pins(&[&plain()]), &new);
    outcome.expect(
        1,
        &[&format!(
            "review pin-changed {FILE}:{}",
            line_of(&new, "\"word\"")
        )],
    );
    let (old, new) = (fingerprint(&plain()), fingerprint(&with_parameter()));
    let expected =
        format!("`t` now takes `word` (`inputSchema` changed; fingerprint `{old}` → `{new}`)\n");
    assert_eq!(outcome.messages("pin-changed"), expected);
    let finding = &outcome.of_rule("pin-changed")[0];
    assert_eq!([&finding["server"], &finding["tool"]], ["s", "t"]);
}

#[test]
fn a_harmless_change_is_a_note() {
    let limited = |most| tool(json!({"inputSchema": {"type": "object", "maxProperties": most}}));
    let outcome = check(&pins(&[&limited(1)]), &pins(&[&limited(2)]));
    assert_eq!(
        (
            outcome.status,
            &outcome.of_rule("pin-changed")[0]["severity"]
        ),
        (0, &json!("note"))
    );
}

#[test]
fn a_removal_points_at_the_tools_and_at_the_old_pin() {
    let (old, new) = (
        pins(&[&plain(), &tool(json!({"name": "u"}))]),
        pins(&[&plain()]),
    );
    let outcome = check(&old, &new);
    outcome.expect(
        1,
        &[&format!(
            "review pin-removed {FILE}:{}",
            line_of(&new, "\"tools\"")
        )],
    );
    assert_eq!(
        outcome.of_rule("pin-removed")[0]["related"][0]["in_base"],
        true
    );
    let unpinned = check(&old, &with(&old, "tools", new["tools"].clone()));
    assert!(
        unpinned
            .messages("pin-removed")
            .starts_with("`u` lost its fingerprint")
    );
    let deleted = committed(&old).remove(FILE).check(&["--base", "main"]);
    assert_eq!(
        changes(&deleted),
        ["t removed breaking changed", "u removed breaking changed"]
    );
    assert_eq!(
        (
            deleted.status,
            &deleted.of_rule("pin-removed")[0]["in_base"]
        ),
        (1, &json!(true))
    );
}

#[test]
fn a_renamed_file_or_reordered_keys_is_nothing_but_another_server_name_is() {
    let old = pins(&[&plain()]);
    let reordered = format!(
        r#"{{"tools": {}, "pinned_at": "now", "server": "s", "definitions": {}}}"#,
        old["tools"], old["definitions"]
    );
    let moved = committed(&old)
        .remove(FILE)
        .write("x/y.mcp-pins.json", reordered)
        .check(&["--base", "main"]);
    assert_eq!(changes(moved.expect(0, &[])), [""; 0]);
    let nameless = with(&old, "server", Value::Null);
    committed(&nameless)
        .remove(FILE)
        .write("y.mcp-pins.json", nameless.to_string())
        .check(&["--base", "main"])
        .expect(
            1,
            &[
                "review pin-added y.mcp-pins.json:1",
                "review pin-removed y.mcp-pins.json:1",
            ],
        );
    let renamed = check(&old, &with(&old, "server", json!("other")));
    assert_eq!(
        changes(&renamed),
        ["t removed breaking changed", "t added compatible escalated"]
    );
}

#[test]
fn hashes_on_either_side_leave_the_verdicts_unknown() {
    let (one, other) = (plain(), with_parameter());
    for (old, new, expected, says) in [
        (
            hashes(&[&one]),
            hashes(&[&other]),
            "unknown unknown",
            "a hash cannot show",
        ),
        (
            hashes(&[&one]),
            pins(&[&other]),
            "unknown unknown",
            "only a hash",
        ),
        (
            hashes(&[&one]),
            pins(&[&one]),
            "compatible unknown",
            "nobody has reviewed",
        ),
        (
            pins(&[&one]),
            hashes(&[&one]),
            "compatible unknown",
            "lost its definition",
        ),
        (
            pins(&[&one]),
            with(&pins(&[&one]), "tools", hashes(&[&other])["tools"].clone()),
            "unknown unknown",
            "not that of the definition",
        ),
    ] {
        let outcome = check(&old, &new);
        assert_eq!(changes(&outcome), [format!("t changed {expected}")]);
        assert!(
            outcome.status == 1 && outcome.messages("pin-changed").contains(says),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
fn a_listing_is_held_only_to_what_both_files_record() {
    let listing = json!({"tools": [plain()], "instructions": "Be brief."});
    for outcome in [
        diff(&hashes(&[&plain()]), &listing),
        diff(&listing, &hashes(&[&plain()])),
        diff(
            &with(&pins(&[&plain()]), "instructions", json!("Be brief.")),
            &json!([plain()]),
        ),
    ] {
        assert_eq!(
            (outcome.status, changes(&outcome).len()),
            (0, 0),
            "{}",
            outcome.stdout
        );
    }
    assert_eq!(
        changes(&diff(&hashes(&[&with_parameter()]), &listing)),
        ["t changed unknown unknown"]
    );
    assert_eq!(
        changes(&diff(&pins(&[&plain()]), &listing)),
        ["- added compatible changed"]
    );
}

#[test]
fn instructions_and_prompts_are_changes_with_no_tool() {
    let file = |instructions: &str, required: bool| {
        let prompts = json!({"greet": {"name": "greet", "arguments": [{"name": "who", "required": required}]}});
        with(
            &with(&pins(&[&plain()]), "instructions", json!(instructions)),
            "prompts",
            prompts,
        )
    };
    let outcome = check(&file("Be brief.", false), &file("Be thorough.", true));
    assert_eq!(
        changes(&outcome),
        ["- changed compatible changed", "- changed breaking changed"]
    );
    assert!(details(&outcome).contains("`Be [-brief.-] {+thorough.+}`"));
    let removed = check(&file("Be brief.", false), &pins(&[&plain()]));
    assert_eq!(
        changes(&removed),
        ["- removed compatible changed", "- removed breaking changed"]
    );
}
