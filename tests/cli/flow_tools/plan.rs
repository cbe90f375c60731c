use super::{linear, shop};
use crate::support::Project;

fn project() -> Project {
    let project = shop(
        "tools: {shop__wipe: {policy: prompt}, draft: {side_effects: write, supports_dry_run: true}}",
    );
    project.write(
        "inner.flow.yaml",
        linear("inner", "- tool_name: shop__wipe\n"),
    );
    let steps = "- {tool_name: count, on_error: 'fallback:local'}\n- tool_name: draft\n- tool_name: shop__order\n- flow_name: inner\n";
    project.write("a.flow.yaml", linear("a", steps));
    project
}

#[test]
fn the_table_shows_each_step() {
    insta::assert_snapshot!(project().run(&["plan", "a.flow.yaml"]).stdout, @r"
    flow a (a.flow.yaml): destructive, no approval

    STEP  TOOL              SERVER  SIDE EFFECTS  FROM         POLICY  DRY RUN
    1     count             shop    read          annotations  allow   run
    1     local (fallback)  -       unknown       -            allow   unknown
    2     draft             -       write         policy       allow   preview
    3     shop__order       shop    external      annotations  allow   skip
    4     inner (sub-flow)  -       destructive   -            prompt  run
    4.1   shop__wipe        shop    destructive   annotations  prompt  skip
    ");
}

#[test]
fn a_flow_can_be_named_and_unsupported_steps_can_abort() {
    let plan = project()
        .run(&["plan", "a", "--format", "json", "--unsupported", "abort"])
        .json();
    assert_eq!(
        (&plan["steps"][3]["tool"], &plan["steps"][3]["dry_run"]),
        (&"shop__order".into(), &"abort".into())
    );
    project()
        .run(&["plan", "iner"])
        .expect_refusal("did you mean `inner`?");
}

#[test]
fn a_tool_name_cannot_break_out_of_the_graph() {
    let project = project();
    project.write(
        "b.flow.yaml",
        linear(
            "b",
            "- tool_name: shop__wipe\n- tool_name: \"x\\\"]\\nclick s1 <b>```\"\n",
        ),
    );
    let graph = project.run(&["plan", "b", "--format", "mermaid"]).stdout;
    assert!(
        graph.contains("class s1 destructive") && graph.contains("s1 --> s2"),
        "{graph}"
    );
    assert!(
        !graph.contains("<b>") && !graph.contains('`') && !graph.contains("\nclick"),
        "{graph}"
    );
}

#[test]
fn an_invalid_flow_gets_its_findings_not_a_plan() {
    let outcome = project()
        .write("b.flow.yaml", linear("b", "- {}\n"))
        .run(&["plan", "b.flow.yaml"]);
    assert!(
        outcome.status == 1 && outcome.stdout.contains("error[flow-invalid]"),
        "{outcome:?}"
    );
}
