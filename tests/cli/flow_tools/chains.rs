use serde_json::json;

use super::{dag, linear, lock, tool};
use crate::support::{POLICY, Project, reference};

const LABELS: &str = "tools:\n  web: {labels: [untrusted]}\n  crm: {labels: [private]}\n  mail: {labels: [sink]}\n  \
    drop: {side_effects: destructive, policy: allow}\n";

/// A step that reads the context key `from` and writes `to`.
fn step(tool: &str, from: &str, to: &str) -> String {
    format!(
        "- {{tool_name: {tool}, input_mapping: {{x: {from}}}, output_mapping: {{{to}: out}}}}\n"
    )
}

fn labelled() -> Project {
    let project = Project::new();
    project.write(POLICY, LABELS);
    project
}

#[test]
fn a_chain_needs_real_edges_from_end_to_end() {
    let project = labelled();
    let check = |steps: &[String]| {
        project
            .write("a.flow.yaml", linear("a", &steps.concat()))
            .check(&[])
    };
    let web = || step("web", "url", "page");
    let outcome = check(&[
        web(),
        step("pick", "/page/links/0", "id"),
        step("crm", "id", "record"),
        step("mail", "record", "sent"),
    ]);
    let finding = &outcome
        .expect(1, &["error toxic-chain a.flow.yaml:8"])
        .of_rule("toxic-chain")[0];
    assert_eq!(finding["class"], "tool-chain-abuse");
    assert_eq!(
        finding["details"][2],
        "3. step 3 of `a`: `crm` reads private data"
    );
    check(&[web(), step("drop", "page", "done")]).expect(1, &["error toxic-chain a.flow.yaml:6"]);
    check(&["- tool_name: web\n- tool_name: crm\n- tool_name: mail\n".into()])
        .expect(1, &["error toxic-chain a.flow.yaml:7"]);

    check(&[
        web(),
        step("crm", "id", "record"),
        step("mail", "record", "sent"),
    ])
    .expect(0, &[]);
    check(&[
        web(),
        step("crm", "page", "record"),
        step("mail", "page", "sent"),
    ])
    .expect(0, &[]);
    check(&[
        step("crm", "id", "record"),
        step("web", "record", "page"),
        step("mail", "page", "sent"),
    ])
    .expect(0, &[]);
    check(&[
        web(),
        step("constant", "other", "page"),
        step("drop", "page", "done"),
    ])
    .expect(0, &[]);
    let may_fail = step("constant", "other", "page").replace("- {", "- {on_error: skip, ");
    check(&[web(), may_fail, step("drop", "page", "done")])
        .expect(1, &["error toxic-chain a.flow.yaml:7"]);
}

#[test]
fn in_a_dag_only_ancestors_supply_data() {
    let project = labelled();
    let check = |depends_on: &str| {
        let steps = format!(
            "- {{step_id: last, tool_name: drop, depends_on: [{depends_on}]}}\n- {{step_id: page, tool_name: web}}\n\
             - {{step_id: middle, tool_name: t, depends_on: [page], input_mapping: {{a: 1}}}}\n- {{step_id: apart, tool_name: t}}\n"
        );
        project.write("a.flow.yaml", dag("a", &steps)).check(&[])
    };
    check("middle").expect(1, &["error toxic-chain a.flow.yaml:5"]);
    check("apart").expect(0, &[]);
}

#[test]
fn data_is_followed_into_and_out_of_sub_flows() {
    let project = labelled();
    project.write(
        "lookup.flow.yaml",
        linear("lookup", &step("crm", "id", "record")),
    );
    project.write(
        "notify.flow.yaml",
        linear("notify", &step("mail", "body", "sent")),
    );
    let check = |key: &str| {
        let steps = step("web", "url", "page")
            + &format!(
                "- {{flow_name: lookup, input_mapping: {{{key}: page}}, output_mapping: {{found: record}}}}\n"
            )
            + "- {flow_name: notify, input_mapping: {body: found}}\n";
        project.write("a.flow.yaml", linear("a", &steps)).check(&[])
    };
    let outcome = check("id");
    let finding = &outcome
        .expect(1, &["error toxic-chain a.flow.yaml:7"])
        .of_rule("toxic-chain")[0];
    assert_eq!(
        finding["details"][1],
        "2. step 1 of `lookup`: `crm` reads private data"
    );
    check("unread").expect(0, &[]);
}

/// Followed call by call, this would be 100 to the power of 9 calls.
#[test]
fn sub_flows_shared_many_times_over_are_followed_once() {
    let project = labelled();
    for level in 0..9 {
        let calls = format!("- flow_name: level{}\n", level + 1).repeat(100);
        project.write(
            &format!("{level}.flow.yaml"),
            linear(&format!("level{level}"), &calls),
        );
    }
    project.write(
        "9.flow.yaml",
        linear("level9", &step("drop", "page", "done")),
    );
    project.write(
        "a.flow.yaml",
        linear("a", &(step("web", "url", "page") + "- flow_name: level0\n")),
    );
    project
        .check(&[])
        .expect(1, &["error toxic-chain a.flow.yaml:6"]);
    assert_eq!(project.run(&["plan", "a.flow.yaml"]).status, 0);
}

#[test]
fn a_secret_may_not_reach_a_sink() {
    let project = labelled();
    project.write("notify.flow.yaml", linear("notify", "- tool_name: mail\n"));
    let check = |steps: &str| {
        project
            .write(
                "a.flow.yaml",
                linear(
                    "a",
                    &format!("{steps}dynamic_params: [api_key, max_tokens]"),
                ),
            )
            .check(&[])
    };
    let leak = ["error credential-exfiltration a.flow.yaml:5"];
    check("- tool_name: mail\n").expect(1, &leak);
    check(&step("mail", "api_key", "sent")).expect(1, &leak);
    check(&step("mail", "/auth/password", "sent")).expect(1, &leak);
    check("- {flow_name: notify, input_mapping: {body: text}}\n").expect(1, &leak);
    check(&(step("login", "user", "access_token") + &step("mail", "access_token", "sent")))
        .expect(1, &["error credential-exfiltration a.flow.yaml:6"]);
    check(&step("mail", "max_tokens", "sent")).expect(0, &[]);
    check(&(step("crm", "api_key", "record") + &step("mail", "record", "sent"))).expect(0, &[]);
}

#[test]
fn a_literal_secret_is_reported_and_never_shown() {
    let secret = ["ghp", "Zx81kQw7Lm3Np9Rt5Vy2Bc6Df0Gh4Js8Ae1U"].join("_");
    let project = Project::new();
    for mapping in [
        format!("{{token: {secret}}}"),
        format!("{{headers: {{Authorization: Bearer {secret}}}}}"),
    ] {
        project.write(
            "a.flow.yaml",
            linear(
                "a",
                &format!("- {{tool_name: t, input_mapping: {mapping}, typo: 1}}\n"),
            ),
        );
        assert_eq!(
            project.check(&[]).of_rule("credential-exfiltration").len(),
            1
        );
        assert!(!project.run(&["check"]).stdout.contains(&secret[8..]));
    }
    let harmless = "- {tool_name: t, input_mapping: {token: the_callers_api_token_v2, auth: {token: '${TOKEN}'}}}\n";
    project
        .write("a.flow.yaml", linear("a", harmless))
        .check(&[])
        .expect(0, &[]);
}

#[test]
fn a_chain_on_inferred_labels_is_a_warning() {
    let project = Project::new();
    let text = json!({"type": "string"});
    let tools = [
        tool(
            "fetch",
            json!({"readOnlyHint": true, "openWorldHint": true}),
            json!({"url": text}),
            &[],
        ),
        tool(
            "read_file",
            json!({"readOnlyHint": true, "openWorldHint": false}),
            json!({"path": text}),
            &[],
        ),
        tool("send_mail", json!({}), json!({"body": text}), &[]),
    ];
    lock(&project, "s", &json!({"tools": tools}).to_string());
    let steps = "- {tool_name: fetch, input_mapping: {url: url}}\n- {tool_name: read_file, input_mapping: {path: content}}\n\
        - {tool_name: send_mail, input_mapping: {body: content}}\n";
    project
        .write("a.flow.yaml", linear("a", steps))
        .check(&[])
        .expect(0, &["warning toxic-chain a.flow.yaml:7"]);
    project
        .write(POLICY, "tools: {s__read_file: {labels: []}}")
        .check(&[])
        .expect(0, &[]);
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn a_browser_may_click_what_its_own_page_shows() {
    let catalog = reference("catalogs/playwright@0.0.83.json");
    let project = Project::new();
    lock(&project, "pw", &std::fs::read_to_string(catalog).unwrap());
    let steps =
        "- {tool_name: pw__browser_navigate, input_mapping: {url: url}}\n- tool_name: pw__browser_snapshot\n"
            .to_owned()
            + &step("pick_button", "content", "button")
            + "- {tool_name: pw__browser_click, input_mapping: {target: button}}\n- tool_name: pw__browser_close\n\
           safety: {side_effects: destructive, requires_approval: true}\n";
    project
        .write("a.flow.yaml", linear("a", &steps))
        .check(&["a.flow.yaml"])
        .expect(0, &[]);
}

#[test]
fn a_long_flow_that_passes_its_whole_context_is_followed_to_its_end() {
    let keys = |step: usize| {
        (0..20)
            .map(|key| format!("k{step}_{key}: out"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let steps: String = (0..999)
        .map(|step| format!("- {{tool_name: web, output_mapping: {{{}}}}}\n", keys(step)))
        .collect();
    let flow = linear("a", &(steps + "- tool_name: drop\n"));
    labelled()
        .write("a.flow.yaml", flow)
        .check(&[])
        .expect(1, &["error toxic-chain a.flow.yaml:1004"]);
}
