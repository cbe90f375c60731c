//! Servers that bend the protocol in ways that real clients put up with.

use super::*;

/// Locks the server, expects both tools, and returns the log.
#[track_caller]
fn lock_both_tools(fake: &Fake) -> String {
    let project = Project::new();
    let outcome = fake.run(&project, "lock s");
    outcome.expect(0, &[]);
    let expected = json!({"read": two_tools()[0], "write": two_tools()[1]});
    assert_eq!(pins(&project)["definitions"], expected);
    outcome.stderr
}

#[track_caller]
fn expect_warning(transports: &[&str], script: Value, warning: &str) {
    for transport in transports {
        let log = lock_both_tools(&Fake::over(transport, script.clone()));
        assert!(log.contains(warning), "{transport}: {log}");
        assert!(!log.contains("::error"), "{log}");
    }
}

#[test]
fn log_lines_and_heartbeats_are_skipped_with_a_warning() {
    let noise = [
        "::error::ready on stdio",
        "[INFO] up",
        "{",
        r#"{"kind": "beat", "n": 1}"#,
        r#"{"level": 30, "level": 40}"#,
        "42",
    ];
    let transports = ["stdio", "stream", "sse"];
    expect_warning(&transports, json!({"noise": noise}), "other than JSON-RPC");
}

#[test]
fn a_reply_that_only_a_laxer_client_could_read_is_never_skipped() {
    for reply in [
        r#"{"id": 3, "result": {"tools": [],}}"#,
        r#"{"id": 3, "\u0072esult": {"tools": [], "tools": []}}"#,
    ] {
        let fake = Fake::stdio(json!({"noise": [reply]}));
        expect_unreachable(&fake.run(&Project::new(), "lock s"), "a line on its stdout");
    }
}

#[test]
fn an_error_with_no_id_is_not_taken_for_the_next_reply() {
    let script = json!({"always": {"notifications/initialized": "no id"}});
    expect_warning(&["stdio", "json", "sse"], script, "`what?`");
    let error = r#"{"jsonrpc": "2.0", "error": {"code": -32600, "message": "what?"}}"#;
    expect_warning(&["stream"], json!({"noise": [error]}), "`what?`");
    for transport in TRANSPORTS {
        lock_both_tools(&Fake::over(
            transport,
            json!({"always": {"server/discover": "no id"}}),
        ));
    }
}

#[test]
fn an_empty_cursor_that_leads_nowhere_ends_the_list() {
    for fault in ["starts again", "refuses cursor", "then nothing"] {
        expect_warning(
            &TRANSPORTS,
            json!({"always": {"tools/list": fault}}),
            "empty cursor",
        );
    }
}

#[test]
fn only_an_empty_value_stands_for_no_prompts() {
    let always = json!({"prompts/list": "no list"});
    for empty in [json!({}), json!(null)] {
        expect_warning(
            &TRANSPORTS,
            json!({"prompts": empty, "always": always}),
            "has no list",
        );
    }
    let fake = Fake::stdio(json!({"prompts": {"a": {"name": "a"}}, "always": always}));
    expect_unreachable(
        &fake.run(&Project::new(), "lock s"),
        "no list under `prompts`",
    );
}

#[test]
fn a_compressed_reply_is_read_and_bounded_by_its_full_size() {
    let always = json!({"tools/list": "gzip"});
    for transport in ["json", "stream"] {
        lock_both_tools(&Fake::over(transport, json!({"always": always})));
        let large = Fake::over(transport, json!({"always": always, "padding": 1_000_000}));
        let outcome = large.run(&Project::new(), "lock s --max-bytes 100000");
        expect_unreachable(&outcome, "limit of 100000 bytes");
    }
}

#[test]
fn a_balancers_cookie_is_sent_back_beside_the_entrys_own() {
    for transport in ["json", "stream", "sse"] {
        let fake = Fake::over(transport, json!({"cookie": "node=2"}));
        fake.run(&Project::new(), "lock s --header Cookie:own=1")
            .expect(0, &[]);
        assert_eq!(
            fake.received("tools/list")[0]["headers"]["cookie"],
            "own=1; node=2"
        );
    }
}

#[test]
fn a_server_that_refuses_newer_revisions_is_offered_older_ones() {
    let script = json!({"revision": "2024-11-05", "strict": true});
    expect_warning(&TRANSPORTS, script, "but took 2024-11-05");
}

#[test]
fn a_list_that_changes_meanwhile_is_read_again_but_not_for_ever() {
    for transport in ["stdio", "stream", "sse"] {
        lock_both_tools(&Fake::over(
            transport,
            json!({"faults": {"tools/list": ["changed"]}}),
        ));
        let notice = r#"{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}"#;
        lock_both_tools(&Fake::over(transport, json!({"noise": [notice]})));
        let restless = Fake::over(transport, json!({"always": {"tools/list": "changed"}}));
        expect_unreachable(
            &restless.run(&Project::new(), "lock s"),
            "each of 4 readings",
        );
    }
}

#[test]
fn verbose_names_each_request_and_nothing_that_it_carries() {
    let fake = Fake::http(json!({}));
    let words = format!(
        "lock s -v --header X-Own:own-value --url {}/mcp?q=asked",
        fake.origin()
    );
    let log = run(&Project::new(), &words).stderr;
    assert!(log.contains("sending `tools/list` to `s`"), "{log}");
    assert!(
        !log.contains("own-value") && !log.contains("asked"),
        "{log}"
    );
}
