use serde_json::json;

use super::{linear, lock, shop, shop_tools};
use crate::support::{Outcome, Project, reference};

fn in_flows(outcome: &Outcome) -> Vec<String> {
    outcome
        .findings()
        .into_iter()
        .filter(|finding| finding.contains(".flow."))
        .collect()
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn a_pin_change_breaks_an_untouched_flow_at_its_line() {
    let (old, new) = (
        reference("catalogs/playwright@0.0.68.json"),
        reference("catalogs/playwright@0.0.83.json"),
    );
    let project = Project::with_git();
    lock(
        &project,
        "playwright",
        &std::fs::read_to_string(old).unwrap(),
    );
    let steps = "- tool_name: playwright__browser_click\n  input_mapping:\n    element: label\n    ref: button\n\
        safety: {side_effects: destructive, requires_approval: true}\n";
    project
        .write("checkout.flow.yaml", linear("checkout", steps))
        .commit();
    assert_eq!(in_flows(&project.check(&[])), [""; 0]);

    let live = project.run(&[
        "drift",
        "playwright",
        "--from",
        new.to_str().unwrap(),
        "--format",
        "json",
    ]);
    let changes = live.json()["changes"].as_array().unwrap().clone();
    let click = changes
        .iter()
        .find(|change| change["tool"] == "browser_click")
        .unwrap()["details"]
        .to_string();
    assert!(
        click.contains("affects step 1 of `checkout` (`checkout.flow.yaml:5`)"),
        "{click}"
    );
    assert!(
        click.contains("which breaks step 1 of `checkout` (`checkout.flow.yaml:8`)"),
        "{click}"
    );

    lock(
        &project,
        "playwright",
        &std::fs::read_to_string(new).unwrap(),
    );
    let outcome = project.check(&["--base", "HEAD"]);
    assert_eq!(
        in_flows(&outcome),
        ["error step-wiring checkout.flow.yaml:8"]
    );
    assert_eq!(
        outcome.of_rule("step-wiring")[0]["help"],
        "if it is the same value, rename `ref` to `target`"
    );
}

#[test]
fn a_tool_that_loses_its_pin_does_not_pass_for_a_local_one() {
    let project = shop("");
    project
        .write(
            "a.flow.yaml",
            linear(
                "a",
                "- tool_name: count\n- tool_name: shop__count\n- tool_name: local\n",
            ),
        )
        .commit();
    let outcome = project
        .remove(".chainweaver/shop.mcp-pins.json")
        .check(&["--base", "HEAD"]);
    assert_eq!(
        in_flows(&outcome),
        [
            "error unknown-tool a.flow.yaml:5",
            "error unknown-tool a.flow.yaml:6"
        ]
    );
}

#[test]
fn an_old_wiring_fault_stays_old_when_a_step_is_put_before_it() {
    let project = shop("");
    let broken = "- {tool_name: shop__order, input_mapping: {sku: sku}}\n";
    project.write("a.flow.yaml", linear("a", broken)).commit();
    project.write(
        "a.flow.yaml",
        linear("a", &format!("- tool_name: first\n{broken}")),
    );
    project
        .check(&["--base", "HEAD"])
        .expect(0, &["old error step-wiring a.flow.yaml:6"]);
}

#[test]
fn raising_a_flows_level_or_dropping_its_approval_needs_review() {
    let project = shop("");
    let approved = "safety: {side_effects: external, requires_approval: true}\n";
    project.write("outer.flow.yaml", linear("outer", "- flow_name: a\n"));
    project
        .write(
            "a.flow.yaml",
            linear("a", &format!("- tool_name: shop__count\n{approved}")),
        )
        .commit();
    let change = |steps: &str| {
        project
            .write("a.flow.yaml", linear("a", steps))
            .check(&["--base", "HEAD"])
    };

    let raised = format!("- tool_name: shop__count\n- tool_name: shop__order\n{approved}");
    let outcome = change(&raised);
    outcome.expect(
        1,
        &[
            "review flow-escalated a.flow.yaml:6",
            "review flow-escalated outer.flow.yaml:5",
        ],
    );
    assert_eq!(outcome.json()["flows"][0]["before"]["side_effects"], "read");
    let summary = project
        .run(&["check", "--base", "HEAD", "--format", "markdown"])
        .stdout;
    assert!(
        summary.contains(
            "| `outer` | `outer.flow.yaml` | read, no approval | **external, no approval** |"
        ),
        "{summary}"
    );
    assert!(summary.contains("```mermaid\nflowchart TD"), "{summary}");

    change("- tool_name: shop__count\n").expect(1, &["review flow-escalated a.flow.yaml:2"]);
    change(&format!(
        "- tool_name: shop__count\n- tool_name: local\n{approved}"
    ))
    .expect(0, &[]);

    let mut tools = shop_tools();
    tools[0]["annotations"]["readOnlyHint"] = false.into();
    lock(&project, "shop", &json!({"tools": tools}).to_string());
    let outcome = change(&format!("- tool_name: shop__count\n{approved}"));
    assert_eq!(
        in_flows(&outcome),
        [
            "review flow-escalated a.flow.yaml:5",
            "review flow-escalated outer.flow.yaml:5"
        ]
    );
}
