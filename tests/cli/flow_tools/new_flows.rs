//! Which new flows need review, and which only look new.

use super::{linear, shop};
use crate::support::{Outcome, Project};

const COUNT: &str = "- tool_name: shop__count\n";
const WIPE: &str = "- tool_name: shop__wipe\n";
const ORDER: &str = "- tool_name: shop__order\n";
const APPROVED: &str = "safety: {side_effects: external, requires_approval: true}\n";
const ASK_TO_ORDER: &str = "tools: {shop__order: {policy: prompt}}";

fn write(project: &Project, name: &str, steps: &str) {
    project.write(&format!("{name}.flow.yaml"), linear(name, steps));
}

/// Checks what is on disk against the last commit, and then commits it.
fn step(project: &Project) -> Outcome {
    let outcome = project.check(&["--base", "HEAD"]);
    project.commit();
    outcome
}

#[track_caller]
fn assert_reviewed(outcome: &Outcome, messages: &str) {
    assert_eq!(outcome.messages("flow-escalated"), messages);
    assert_eq!(
        outcome.status,
        i32::from(!messages.is_empty()),
        "{outcome:?}"
    );
}

fn committed_shop(policy: &str) -> Project {
    let project = shop(policy);
    project.commit();
    project
}

#[test]
fn a_deleted_flow_cannot_come_back_destructive() {
    let project = committed_shop("");
    write(&project, "a", COUNT);
    assert_reviewed(&step(&project), "");
    assert_reviewed(&step(project.remove("a.flow.yaml")), "");
    write(&project, "a", WIPE);
    let outcome = step(&project);
    assert_reviewed(
        &outcome,
        "the new flow `a` is `destructive`, through `shop__wipe`\n",
    );
    assert_eq!(outcome.of_rule("flow-escalated")[0]["line"], 5);
    assert_eq!(outcome.json()["grants"][0]["target"], "a");
    assert_reviewed(&project.check(&[]), "");
    let listed = project.run(&["list", "--format", "json"]).json();
    assert_eq!(listed["grants"].as_array().unwrap().len(), 1);
}

#[test]
fn a_new_flow_answers_for_its_sub_flows_its_fallbacks_and_its_own_word() {
    let project = shop("");
    write(&project, "inner", WIPE);
    write(&project, "middle", "- flow_name: inner\n");
    project.commit();
    let through = ", through `shop__wipe`";
    for (steps, cause) in [
        ("- flow_name: middle\n", through),
        (
            "- {tool_name: shop__count, on_error: 'fallback:shop__wipe'}\n",
            through,
        ),
        (
            "- tool_name: local\nsafety: {side_effects: destructive}\n",
            "",
        ),
    ] {
        write(&project, "a", steps);
        assert_reviewed(
            &project.check(&["--base", "HEAD"]),
            &format!("the new flow `a` is `destructive`{cause}\n"),
        );
    }
}

#[test]
fn a_tool_that_needs_approval_is_reviewed_however_a_flow_comes_to_it() {
    let tool = "`shop__order`, which needs a person's approval";
    let project = committed_shop(ASK_TO_ORDER);
    write(&project, "a", &format!("{ORDER}{APPROVED}"));
    write(&project, "b", &format!("- flow_name: a\n{APPROVED}"));
    assert_reviewed(
        &step(&project),
        &format!("the new flow `a` reaches {tool}\nthe new flow `b` reaches {tool}\n"),
    );

    let project = committed_shop("tools: {ask: {policy: prompt, side_effects: external}}");
    write(&project, "a", &format!("{ORDER}{APPROVED}"));
    assert_reviewed(&step(&project), "");
    write(&project, "a", &format!("- tool_name: ask\n{APPROVED}"));
    assert_reviewed(
        &step(&project),
        "`a` now reaches `ask`, which needs a person's approval\n",
    );
}

#[test]
fn a_flow_is_new_when_its_name_is() {
    let renamed = "the new flow `b` is `destructive`, through `shop__wipe`\n";
    for (path, name, steps, messages) in [
        ("sub/a", "a", WIPE, ""),
        ("a", "b", ORDER, ""),
        ("sub/b", "b", ORDER, ""),
        ("a", "b", WIPE, renamed),
        ("sub/b", "b", WIPE, renamed),
    ] {
        let project = shop("");
        write(&project, "a", steps);
        project.commit();
        project.remove("a.flow.yaml");
        let edited = linear(name, &format!("{COUNT}{steps}"));
        project.write(&format!("{path}.flow.yaml"), edited);
        assert_reviewed(&step(&project), messages);
    }
}

#[test]
fn a_destructive_flow_may_take_a_deleted_flows_file_but_not_its_name() {
    let renamed = "the new flow `a` is `destructive`, through `shop__wipe`\n";
    for (name, messages) in [("b", ""), ("a", renamed)] {
        let project = shop("");
        write(&project, "a", COUNT);
        write(&project, "b", WIPE);
        project.commit();
        assert_reviewed(&step(project.remove("a.flow.yaml")), "");
        project.remove("b.flow.yaml");
        project.write("a.flow.yaml", linear(name, WIPE));
        let at_once = project.check(&["--base", "HEAD~"]);
        assert_reviewed(&step(&project), messages);
        assert_eq!(at_once.status, i32::from(!messages.is_empty()));
    }
}

/// The first two together make the third, so no rule on two revisions gives these verdicts and composes.
#[test]
fn deleting_and_adding_are_silent_though_the_same_edit_is_not() {
    let project = shop("");
    write(&project, "a", COUNT);
    project.commit();
    assert_reviewed(&step(project.remove("a.flow.yaml")), "");
    write(&project, "a", ORDER);
    assert_reviewed(&step(&project), "");
    assert_reviewed(
        &project.check(&["--base", "HEAD~2"]),
        "the side effects of `a` rise from `read` to `external`, through `shop__order`\n",
    );
}

#[test]
fn a_new_flow_in_the_file_of_one_that_moved_is_new() {
    let project = shop("");
    write(&project, "a", COUNT);
    project.commit();
    project.write("sub/a.flow.yaml", linear("a", COUNT));
    project.write("a.flow.yaml", linear("b", ORDER));
    assert_reviewed(&project.check(&["--base", "HEAD"]), "");
    project.write("a.flow.yaml", linear("b", WIPE));
    assert_reviewed(
        &project.check(&["--base", "HEAD"]),
        "the new flow `b` is `destructive`, through `shop__wipe`\n",
    );
}

#[test]
fn a_copy_of_a_flow_is_new_even_under_its_name() {
    let project = shop("");
    write(&project, "a", &format!("{WIPE}version: 1.0.0\n"));
    project.commit();
    let copy = linear("a", &format!("{WIPE}version: 2.0.0\n"));
    assert_reviewed(
        &step(project.write("a2.flow.yaml", copy)),
        "the new flow `a` is `destructive`, through `shop__wipe`\n",
    );
}

#[test]
fn a_flow_cannot_shed_its_approval_by_leaving_and_coming_back() {
    let gone = "`a` required approval and is gone, so a new flow could take its name with none\n";
    let guarded = |name| linear(name, &format!("{ORDER}{APPROVED}"));
    for (policy, next_name, messages) in [
        ("", None, gone),
        ("", Some("b"), gone),
        ("", Some("a"), ""),
        // It could return with another tool.
        (ASK_TO_ORDER, None, gone),
    ] {
        let project = shop(policy);
        project.write("a.flow.yaml", guarded("a")).commit();
        project.remove("a.flow.yaml");
        if let Some(name) = next_name {
            project.write("sub/b.flow.yaml", guarded(name));
        }
        assert_reviewed(&step(&project), messages);
    }
}
