//! What `drift` reports, and where.

use super::*;
use crate::support::POLICY;

fn locked() -> Project {
    let project = Project::new();
    run_from(&project, "lock", &two_tools()).expect(0, &[]);
    project
}

fn reworded() -> Value {
    json!([tool("read", "Read any file."), two_tools()[1]])
}

#[test]
fn changed_new_and_vanished_tools_point_into_the_pin_file() {
    let project = locked();
    let outcome = run_from(
        &project,
        "drift",
        &json!([reworded()[0], {"name": "wipe", "inputSchema": {"type": "object"}}]),
    );
    let drift = outcome.of_rule("drift");
    let finding = |tool: &str| {
        drift
            .iter()
            .find(|finding| finding["tool"] == tool)
            .unwrap()
    };
    let lines: Vec<String> = project.read(PINS).lines().map(str::to_owned).collect();
    for (tool, text) in [
        ("read", "Read a note."),
        ("write", "\"write\""),
        ("wipe", "\"tools\""),
    ] {
        assert_eq!(finding(tool)["path"], PINS);
        assert!(
            lines[finding(tool)["line"].as_u64().unwrap() as usize - 1].contains(text),
            "{outcome:?}"
        );
    }
    assert!(outcome.stdout.contains("flowpin lock s --from tools.json"));
    assert_eq!((outcome.status, drift.len()), (1, 3));
}

#[test]
fn on_drift_sets_the_severity_and_never_writes() {
    let project = locked();
    let before = project.read(PINS);
    for (policy, flag, status, severity) in [
        ("", "", 1, "error"),
        ("on_drift: warn", "", 0, "warning"),
        ("on_drift: accept", "", 0, "note"),
        ("on_drift: accept", " --on-drift error", 1, "error"),
    ] {
        let outcome = run_from(
            project.write(POLICY, policy),
            &format!("drift{flag}"),
            &reworded(),
        );
        assert_eq!(
            (outcome.status, &outcome.of_rule("drift")[0]["severity"]),
            (status, &json!(severity))
        );
    }
    run_from(&project, "drift --on-drift acept", &reworded()).expect_refusal("accept");
    run_from(
        project.write(POLICY, "on_drift: erorr"),
        "drift",
        &reworded(),
    )
    .expect_refusal("`error`");
    assert_eq!(project.read(PINS), before);
}

#[test]
fn a_change_that_is_compatible_and_the_same_is_a_note() {
    let requiring =
        |names| json!([{"name": "a", "inputSchema": {"type": "object", "required": names}}]);
    let project = Project::new();
    run_from(&project, "lock", &requiring(["x", "y"]));
    let outcome = run_from(&project, "drift", &requiring(["y", "x"]));
    assert_eq!(
        (outcome.status, &outcome.of_rule("drift")[0]["severity"]),
        (0, &json!("note"))
    );
    assert!(outcome.stdout.contains("ChainWeaver"));
}

#[test]
fn hashes_alone_catch_a_changed_schema() {
    let project = locked();
    project.write(
        PINS,
        format!(
            "{:#}",
            json!({"server": "s", "tools": pins(&project)["tools"]})
        ),
    );
    let same = run_from(
        &project,
        "drift",
        &json!({"tools": reworded(), "instructions": "Not pinned."}),
    );
    assert_eq!(
        (
            same.status,
            same.of_rule("drift").len(),
            same.of_rule("weak-pin").len()
        ),
        (0, 0, 1)
    );
    let mut changed = two_tools();
    changed[1]["inputSchema"]["required"] = json!(["path"]);
    let outcome = run_from(&project, "drift", &changed);
    assert_eq!(
        (outcome.status, &outcome.of_rule("drift")[0]["line"]),
        (1, &json!(line_of(&project, "write")))
    );
}

#[test]
fn a_fingerprint_that_the_server_does_not_have_is_drift() {
    let project = locked();
    let mut edited = pins(&project);
    edited["tools"]["read"] = "0000000000000000".into();
    let outcome = run_from(
        project.write(PINS, edited.to_string()),
        "drift",
        &two_tools(),
    );
    assert_eq!(
        (outcome.status, outcome.of_rule("drift").len()),
        (1, 1),
        "{outcome:?}"
    );
}

#[test]
fn changed_instructions_and_prompts_are_drift() {
    let script =
        |text| json!({"instructions": text, "prompts": [{"name": "p", "description": text}]});
    let (fake, project) = (Fake::stdio(script("Be brief.")), Project::new());
    fake.run(&project, "lock s").expect(0, &[]);
    fake.rewrite(script("Be long."));
    let at = |text| format!("error drift {PINS}:{}", line_of(&project, text));
    fake.run(&project, "drift s")
        .expect(1, &[&at("\"instructions\""), &at("\"p\"")]);
}

#[test]
fn volatile_fields_keep_their_pinned_value_and_are_still_read_by_the_rules() {
    let listing = |zone: &str| {
        let mut tools = two_tools();
        tools[0]["inputSchema"]["properties"]["path"]["description"] = zone.into();
        json!({"tools": tools, "instructions": zone})
    };
    let project = Project::new();
    run_from(&project, "lock", &listing("UTC")).expect(0, &[]);
    assert_eq!(
        run_from(&project, "drift", &listing("CET"))
            .of_rule("drift")
            .len(),
        2
    );
    let before = project.read(PINS);
    project.write(
        POLICY,
        "volatile:\n- {tool: s__read, field: inputSchema.properties.*.description, reason: Local zone}\n\
         - {server: s, field: instructions, reason: Local zone}",
    );
    run_from(&project, "drift", &listing("CET")).expect(0, &[]);
    assert!(
        run_from(&project, "lock", &listing("CET"))
            .expect(0, &[])
            .stderr
            .contains("ChainWeaver")
    );
    assert_eq!(project.read(PINS), before);
    let hidden = run_from(
        &project,
        "drift",
        &listing("CET\u{e0041}\u{e0042}\u{e0043}"),
    );
    assert_eq!((hidden.status, hidden.of_rule("drift").len()), (1, 0));
    let mut changed = listing("CET");
    changed["tools"][0]["inputSchema"]["required"] = json!(["path"]);
    assert_eq!(
        run_from(&project, "drift", &changed).of_rule("drift").len(),
        1
    );
    assert_eq!(run_from(&project, "lock", &changed).status, 0);
    assert!(!project.read(PINS).contains("CET"));
    project.check(&[]).expect(0, &[]);
}

#[test]
fn what_cannot_be_compared_is_not_a_pass() {
    run(&Project::new(), "drift").expect_refusal("no pin file");
    let project = locked();
    expect_unreachable(&run(&project, "drift"), "how to reach it");
    run(
        project.write(POLICY, "rules: {server-unreachable: off}"),
        "drift",
    )
    .expect_refusal("no pass");
    run(&project, "drift t --from tools.json").expect_refusal("no pin file");
    run(&project, "drift --from tools.json").expect(0, &[]);
    run(project.write(PINS, "{"), "drift").expect(2, &[&format!("error parse-error {PINS}:1")]);
}

#[test]
fn shards_cover_each_server_once() {
    let project = locked();
    for name in ["a", "b", "c", "d", "e"] {
        run(&project, &format!("lock {name} --from tools.json"));
    }
    let servers =
        |shard| run(&project, &format!("drift --shard {shard}")).of_rule("server-unreachable");
    let parts = ["1/2", "2/2"].map(servers);
    let mut names: Vec<&str> = parts
        .iter()
        .flatten()
        .map(|finding| finding["server"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c", "d", "e", "s"]);
    assert!(parts.iter().all(|part| !part.is_empty()));
    run(&project, "drift --shard 0/2").expect_refusal("from 1 to N");
}
