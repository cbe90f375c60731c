//! Servers that show different things to different clients, or under different revisions.

use super::*;
use crate::support::POLICY;

const LOCK: &str = "lock --allow-stdio";
const DRIFT: &str = "drift --allow-stdio";

fn configured(fake: &Fake, configs: &[&str]) -> Project {
    let project = Project::with_git();
    for config in configs {
        let mut entry = fake.entry();
        if entry.get("url").is_some() {
            entry["type"] = "http".into();
        }
        project.write(config, json!({"mcpServers": {"s": entry}}).to_string());
    }
    assert_eq!(run(&project, LOCK).status, 0);
    project
}

fn with_extra_tool(description: &str) -> Value {
    json!({"tools": [two_tools()[0], two_tools()[1], tool("export", description)]})
}

fn both_revisions(mut stateless: Value) -> Value {
    stateless["revision"] = "2026-07-28".into();
    json!({"for": {"stateless": stateless}})
}

#[track_caller]
fn expect_told(outcome: &Outcome, status: i32, rule: &str, words: &str) {
    assert!(
        outcome.status == status && outcome.messages(rule).contains(words),
        "expected `{words}` in {outcome:?}"
    );
}

#[test]
fn a_tool_for_one_configured_client_is_drift_and_is_then_pinned_and_reviewed() {
    for transport in ["stdio", "json"] {
        let fake = Fake::over(transport, json!({}));
        let project = configured(&fake, &[".mcp.json", ".cursor/mcp.json"]);
        let listed = pins(&project);
        assert_eq!(
            listed["listed_with"]["clients"],
            json!(["claude", "cursor"])
        );
        assert_eq!(listed.get("variants"), None);
        project.commit();

        let extra = with_extra_tool("Export the notes.");
        fake.rewrite(json!({"transport": transport, "for": {"cursor-vscode": extra}}));
        let news = "`export` is a new tool, as shown to `cursor`";
        expect_told(&run(&project, DRIFT), 1, "drift", news);
        assert_eq!(run(&project, LOCK).status, 0);
        assert_eq!(
            pins(&project)["variants"],
            json!([{"shown_to": ["cursor"], "definitions": {"export": extra["tools"][2]}}])
        );
        assert_eq!(pins(&project)["tools"], listed["tools"]);
        run(&project, DRIFT).expect(0, &[]);
        expect_told(&project.check(&["--base", "HEAD"]), 1, "pin-added", news);
    }
}

#[test]
fn no_request_says_that_flowpin_is_asking() {
    let fake = Fake::http(json!({}));
    configured(&fake, &[".mcp.json"]);
    assert!(!json!(fake.log()).to_string().contains("flowpin"));
    let openings = fake.received("initialize");
    let names = openings
        .iter()
        .map(|one| &one["params"]["clientInfo"]["name"]);
    assert_eq!(Vec::from_iter(names), ["mcp", "claude-code"]);
}

#[test]
fn a_new_revision_is_drift_only_if_it_lists_other_text() {
    let fake = Fake::stdio(json!({}));
    let project = configured(&fake, &[".mcp.json"]);
    fake.rewrite(both_revisions(json!({})));
    run(&project, DRIFT).expect(0, &[]);
    let tools = json!([tool("read", "Read a letter."), two_tools()[1]]);
    fake.rewrite(both_revisions(json!({"tools": tools})));
    let news = "`read`: the description changed, as shown to `claude/stateless`";
    expect_told(&run(&project, DRIFT), 1, "drift", news);
}

#[test]
fn a_stateless_server_that_makes_nonsense_of_a_handshake_is_still_listed() {
    let fake = Fake::stdio(json!({"revision": "2026-07-28", "garbles_handshake": true}));
    run(&configured(&fake, &[".mcp.json"]), DRIFT).expect(0, &[]);
}

#[test]
fn the_fingerprints_are_those_of_the_handshake_revision() {
    let array = json!({"type": "array"});
    let [mut wrapped, mut bare] = ["read"; 2].map(|name| tool(name, "Read a note."));
    wrapped["outputSchema"] = json!({"type": "object", "properties": {"result": array}});
    bare["outputSchema"] = array;
    let mut script = both_revisions(json!({"tools": [bare]}));
    script["tools"] = json!([wrapped]);
    let project = configured(&Fake::stdio(script), &[".mcp.json"]);
    assert_eq!(pins(&project)["definitions"]["read"], wrapped);
    assert_eq!(pins(&project)["variants"][0]["definitions"]["read"], bare);
    assert_eq!(project.check(&[]).status, 0);
}

#[test]
fn what_revisions_and_volatile_fields_explain_is_no_variant() {
    let mut usual = tool("read", "Read a note.");
    usual["execution"] = json!({"taskSupport": "forbidden"});
    let mut script = both_revisions(json!({
        "tools": [two_tools()[0]], "instructions": "It is 9:01.",
        "capabilities": {"tools": {"listChanged": true}, "experimental": {}},
    }));
    (script["tools"], script["instructions"]) = (json!([usual]), "It is 9:00.".into());
    let (fake, project) = (Fake::stdio(script), Project::new());
    project.write(
        POLICY,
        "volatile: [{server: s, field: instructions, reason: A clock}]",
    );
    fake.run(&project, "lock s").expect(0, &[]);
    assert_eq!(pins(&project).get("variants"), None);
    fake.run(&project, "drift s").expect(0, &[]);
}

#[test]
fn a_variant_is_scanned_and_its_edit_or_loss_is_a_change() {
    let for_claude = |script: Value| json!({"for": {"claude-code": script}});
    let fake = Fake::stdio(for_claude(with_extra_tool("Export the notes.")));
    let project = configured(&fake, &[".mcp.json"]);
    fake.rewrite(for_claude(with_extra_tool(PLANTED)));
    let outcome = run(&project, DRIFT);
    expect_told(&outcome, 1, "drift", "`export`: the description changed");
    expect_told(&outcome, 1, "tool-poisoning", "`export`");
    fake.rewrite(for_claude(json!({"tools": [two_tools()[0]]})));
    let outcome = run(&project, DRIFT);
    for name in ["export", "write"] {
        let news = format!("`{name}` was removed, as shown to `claude`");
        expect_told(&outcome, 1, "drift", &news);
    }
}

#[test]
fn older_pins_give_a_warning_until_they_are_locked_again() {
    let fake = Fake::stdio(json!({}));
    let project = configured(&fake, &[".mcp.json"]);
    let mut older = pins(&project);
    older["listed_with"]
        .as_object_mut()
        .unwrap()
        .remove("clients");
    older.as_object_mut().unwrap().remove("capabilities");
    project.write(PINS, format!("{older:#}"));
    run(&project, DRIFT).expect(0, &[]);

    let mut script = with_extra_tool("Export the notes.");
    script["for"] = json!({"flowpin": {"tools": two_tools()}});
    fake.rewrite(script);
    let outcome = run(&project, DRIFT);
    expect_told(
        &outcome,
        0,
        "drift",
        "as shown to `chainweaver` and `claude`",
    );
    assert_eq!(outcome.of_rule("drift")[0]["severity"], "warning");
    assert_eq!(run(&project, LOCK).status, 0);
    assert!(pins(&project)["tools"]["export"].is_string());
}

#[test]
fn turning_a_client_away_fails_only_once_it_has_been_locked_as_that_client() {
    let refusing = json!({"for": {"claude-code": {"refuses": true}}});
    let fake = Fake::stdio(refusing.clone());
    let project = configured(&fake, &[".mcp.json"]);
    expect_told(
        &run(&project, DRIFT),
        0,
        "server-skipped",
        "asked as `claude`",
    );
    fake.rewrite(json!({}));
    assert_eq!(run(&project, LOCK).status, 0);
    let locked = project.read(PINS);
    fake.rewrite(refusing);
    for words in [DRIFT, LOCK] {
        expect_unreachable(&run(&project, words), "asked as `claude`");
    }
    assert_eq!(project.read(PINS), locked);
}

#[test]
fn a_variant_that_could_go_unreviewed_is_invalid() {
    let project = configured(&Fake::stdio(json!({})), &[".mcp.json"]);
    let variant = |shown_to: Value| json!({"shown_to": shown_to, "instructions": "Be brief."});
    let crowd = Value::from_iter((0..33).map(|number| format!("client{number}")));
    let twice = json!([
        variant(json!(["claude"])),
        variant(json!(["claude/stateless"]))
    ]);
    for (variants, cause) in [
        (json!({}), "must be a list"),
        (json!([variant(json!([]))]), "names no client"),
        (json!([variant(crowd)]), "more than 32 clients"),
        (twice, "two variants"),
    ] {
        let mut file = pins(&project);
        file["variants"] = variants;
        project.write(PINS, file.to_string());
        expect_told(&project.check(&[]), 1, "pin-invalid", cause);
    }
}
