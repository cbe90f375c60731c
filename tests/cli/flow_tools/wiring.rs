use serde_json::json;

use super::{dag, linear, lock, shop, tool};
use crate::support::{POLICY, Project, reference};

fn faults(project: &Project, flow: String) -> String {
    let outcome = project.write("a.flow.yaml", flow).check(&[]);
    outcome.messages("step-wiring") + &outcome.messages("unknown-tool")
}

#[test]
fn certain_faults_are_reported() {
    let project = shop("");
    let count = "- {tool_name: shop__count, input_mapping: {sku: sku}}\n";
    let order = |mapping: &str| {
        format!("{count}- {{tool_name: shop__order, input_mapping: {{{mapping}}}}}\n")
    };
    for (steps, fault) in [
        (
            order("sku: sku"),
            "requires `amount`, which breaks step 2 of `a`",
        ),
        (
            order("sku: sku, amount: 1, colour: c"),
            "does not take `colour`",
        ),
        (
            order("sku: sku, amuont: 1"),
            "does not take `amuont` and requires `amount`",
        ),
        (
            order("sku: sku, amount: 0"),
            "refuses this value for `amount` (it is less than the minimum of 1)",
        ),
        (
            order("sku: sku, amount: 1, tags: [a, 2]"),
            "refuses this value for `tags`",
        ),
        (
            order("sku: total, amount: 1"),
            "takes `string` for `sku`, but `total` is `integer`",
        ),
        (
            order("sku: /bins/0/full, amount: 1"),
            "`/bins/0/full` is `boolean`",
        ),
        (
            order("sku: /total/x, amount: 1"),
            "points inside a value of type `integer`",
        ),
        (
            "- {tool_name: count, output_mapping: {n: content}}\n".into(),
            "has no output `content`",
        ),
        (
            "- {tool_name: order, output_mapping: {n: total}}\n".into(),
            "has no output `total`",
        ),
        (
            "- {tool_name: count, output_mapping: {sku: total}}\n- tool_name: order\n".into(),
            "takes `string` for `sku`",
        ),
        (
            "- {tool_name: x, input_mapping: {sku: s}, on_error: 'fallback:shop__order'}\n".into(),
            "requires `amount`",
        ),
        (
            "- tool_name: shop__cuont\n".into(),
            "has no tool `cuont`; did you mean `count`?",
        ),
    ] {
        let found = faults(&project, linear("a", &steps));
        assert!(
            found.contains(fault) && found.lines().count() == 1,
            "{steps}{found}"
        );
    }
}

#[test]
fn doubt_is_silent() {
    let project = shop("");
    let count = "- {tool_name: shop__count, input_mapping: {sku: sku}}\n";
    let misuse = "- {tool_name: shop__order, input_mapping: {sku: total, amount: 1}}\n";
    for flow in [
        linear(
            "a",
            "- tool_name: shop__order\n- tool_name: elsewhere__order\n",
        ),
        linear(
            "a",
            &format!(
                "{count}- {{tool_name: order, input_mapping: {{sku: /bins/0/name, amount: total, tags: null}}}}\n"
            ),
        ),
        linear(
            "a",
            &format!("{count}- tool_name: might_overwrite\n{misuse}"),
        ),
        linear(
            "a",
            &format!("{count}- {{tool_name: local, output_mapping: {{total: x}}}}\n{misuse}"),
        ),
        dag(
            "a",
            "- {step_id: a, tool_name: count}\n- {step_id: b, tool_name: order, input_mapping: {sku: total, amount: 1}}\n",
        ),
    ] {
        assert_eq!(faults(&project, flow.clone()), "", "{flow}");
    }
}

#[test]
fn a_schema_that_loops_or_explodes_cannot_stall_a_literal() {
    let mut bomb = tool(
        "t",
        json!({}),
        json!({"a": {"$ref": "#/$defs/d40"}, "b": {"$ref": "#/properties/b"}}),
        &[],
    );
    bomb["inputSchema"]["$defs"] = json!({"d0": {"type": "string"}});
    for level in 1..=40 {
        let below = json!({"$ref": format!("#/$defs/d{}", level - 1)});
        bomb["inputSchema"]["$defs"][format!("d{level}")] =
            json!({"type": "string", "allOf": [below, below]});
    }
    let project = Project::new();
    lock(&project, "s", &json!({"tools": [bomb]}).to_string());
    let found = faults(
        &project,
        linear("a", "- {tool_name: s__t, input_mapping: {a: 1, b: 1}}\n"),
    );
    assert!(
        found.contains("refuses this value for `a`") && found.lines().count() == 1,
        "{found}"
    );
}

/// One flow for each real tool, giving it its required inputs and asking for approval.
#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn sound_flows_over_real_catalogs_are_silent() {
    let folder = reference("catalogs");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut checked = 0;
    for file in files.filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    }) {
        let (project, text) = (Project::new(), std::fs::read_to_string(&file).unwrap());
        project
            .write("listing.json", &text)
            .run(&["lock", "s", "--from", "listing.json"]);
        let listing: serde_json::Value = serde_json::from_str(&text).unwrap();
        for tool in listing["tools"].as_array().unwrap() {
            let schema = &tool["inputSchema"];
            let required = schema["required"].as_array().into_iter().flatten();
            let mut mapping: serde_json::Map<_, _> = required
                .map(|name| (name.as_str().unwrap().into(), "given".into()))
                .collect();
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property
                    .get("default")
                    .filter(|default| !default.is_string() && !default.is_null())
                {
                    mapping.insert(name.clone(), default.clone());
                }
            }
            let name = tool["name"].as_str().unwrap();
            let flow = json!({"type": "Flow", "name": name, "description": "d",
                "safety": {"side_effects": "destructive", "requires_approval": true},
                "steps": [{"tool_name": format!("s__{name}"), "input_mapping": mapping}]});
            project.write(&format!("{name}.flow.json"), flow.to_string());
            checked += 1;
        }
        let outcome = project.check(&[]);
        assert!(
            outcome.json()["files"]
                .as_array()
                .unwrap()
                .iter()
                .any(|file| file["kind"] == "pin"),
            "{file:?}"
        );
        let in_flows: Vec<String> = outcome
            .findings()
            .into_iter()
            .filter(|found| found.contains(".flow.json"))
            .collect();
        assert_eq!(in_flows, [""; 0], "{file:?}");
    }
    assert!(checked > 200);
}

#[test]
fn a_near_miss_of_a_pinned_name_is_a_warning() {
    let project = shop("tools: {shopz__wipe: {side_effects: read}}");
    let names = ["shops__wipe", "Shop__wip", "shop_wipe", "mcp__shop__wipe"];
    let local = ["shopz__wipe", "mail__send", "shop_window"];
    let steps = names.iter().chain(&local);
    let steps: String = steps.map(|name| format!("- tool_name: {name}\n")).collect();
    let outcome = project.write("a.flow.yaml", linear("a", &steps)).check(&[]);
    let expected = [5, 6, 7, 8].map(|line| format!("warning unknown-tool a.flow.yaml:{line}"));
    outcome.expect(0, &expected.each_ref().map(String::as_str));
    let messages = outcome.messages("unknown-tool");
    assert_eq!(messages.matches("did you mean `shop__wipe`?").count(), 4);
}

#[test]
fn a_rename_is_suggested_only_where_the_types_fit() {
    let project = shop("");
    let suggests = |value: &str| {
        let steps = format!(
            "- tool_name: shop__count\n- tool_name: shop__order\n  \
             input_mapping: {{sku: sku, quantity: {value}}}\n"
        );
        let outcome = project.write("a.flow.yaml", linear("a", &steps)).check(&[]);
        assert_eq!(outcome.status, 1);
        outcome.stdout.contains("rename `quantity` to `amount`")
    };
    assert!(suggests("3") && suggests("total") && suggests("from_the_caller"));
    assert!(!suggests("true") && !suggests("bins"));
}

#[test]
fn a_pinned_tool_under_an_unknown_prefix_is_a_warning_if_either_is_telling() {
    let described = "tools: {database__wipe: {side_effects: write}}";
    let skipped = "servers: {store: {skip: Needs a person}}";
    let tools = [("wipe", false), ("drop_table", false), ("list_all", true)]
        .map(|(name, reads)| tool(name, json!({"readOnlyHint": reads}), json!({}), &[]));
    let project = Project::with_git();
    lock(&project, "db", &json!({"tools": tools}).to_string());
    for (name, policy, warns) in [
        ("database__wipe", "{}", true),
        ("mcp__prod-db__list_all", "{}", true),
        ("store__drop_table", "{}", true),
        ("store__list_all", "{}", false),
        ("store__wipe", "{}", false),
        ("database__flush", "{}", false),
        ("database__wipe", described, false),
        ("store__drop_table", skipped, false),
    ] {
        let flow = linear("a", &format!("- tool_name: {name}\n"));
        project.write(POLICY, policy).write("a.flow.yaml", flow);
        let outcome = project.check(&[]);
        let messages = outcome.messages("unknown-tool");
        assert_eq!(messages.contains("did you mean `db__"), warns, "{name}");
        assert_eq!((outcome.status, messages.is_empty()), (0, !warns), "{name}");
    }
}
