//! Every revision and transport, and servers that misbehave.

use super::*;
use crate::support::POLICY;

#[test]
fn every_revision_is_listed_over_every_transport_and_again_without_drift() {
    for transport in TRANSPORTS {
        for revision in [
            "2024-11-05",
            "2025-03-26",
            "2025-06-18",
            "2025-11-25",
            "2026-07-28",
        ] {
            if (transport, revision) == ("sse", "2026-07-28") {
                continue;
            }
            let prompts = json!([{"name": "a"}, {"name": "b"}]);
            let script =
                json!({"revision": revision, "instructions": "Be brief.", "prompts": prompts});
            let (fake, project) = (Fake::over(transport, script), Project::new());
            fake.run(&project, "lock s").expect(0, &[]);
            let pins = pins(&project);
            assert_eq!(
                pins["definitions"],
                json!({"read": two_tools()[0], "write": two_tools()[1]})
            );
            assert_eq!(pins["prompts"], json!({"a": prompts[0], "b": prompts[1]}));
            assert_eq!(pins["instructions"], "Be brief.");
            assert_eq!(
                pins["listed_with"],
                json!({"protocol_version": revision, "client_capabilities": {}, "clients": ["chainweaver"]})
            );
            fake.run(&project, "drift s").expect(0, &[]);
            assert!(fake.received("tools/call").is_empty());
        }
    }
}

#[test]
fn http_requests_carry_the_headers_of_their_revision() {
    let fake = Fake::http(json!({"revision": "2025-06-18"}));
    fake.run(&Project::new(), "lock s").expect(0, &[]);
    for method in ["notifications/initialized", "tools/list", "DELETE"] {
        let headers = &fake.received(method)[0]["headers"];
        assert_eq!(
            [&headers["mcp-session-id"], &headers["mcp-protocol-version"]],
            ["session-1", "2025-06-18"]
        );
    }
    fake.rewrite(json!({"revision": "2026-07-28"}));
    fake.run(&Project::new(), "lock s").expect(0, &[]);
    let request = &fake.received("tools/list")[1];
    assert_eq!(request["headers"]["mcp-method"], "tools/list");
    assert_eq!(
        request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"],
        "2026-07-28"
    );
}

#[test]
fn the_servers_own_requests_are_answered_even_with_our_ids() {
    for transport in ["stdio", "stream", "sse"] {
        let fake = Fake::over(transport, json!({"faults": {"tools/list": ["chatter"]}}));
        fake.run(&Project::new(), "lock s").expect(0, &[]);
        let log = fake.log();
        assert!(
            log.iter().any(|message| message["result"] == json!({})),
            "{log:?}"
        );
        assert!(
            log.iter().any(|message| message["error"]["code"] == -32601),
            "{log:?}"
        );
    }
}

#[test]
fn passing_troubles_are_overcome() {
    for (transport, script) in [
        ("json", json!({"faults": {"tools/list": [503, 429]}})),
        ("json", json!({"faults": {"tools/list": [null, 404]}})),
        ("json", json!({"always": {"server/discover": 500}})),
        (
            "json",
            json!({"always": {"server/discover": 400, "tools/list": "batch"}}),
        ),
        ("stream", json!({"always": {"tools/list": "resume"}})),
        ("stdio", json!({"faults": {"tools/list": ["hang"]}})),
        ("stdio", json!({"always": {"server/discover": "hang"}})),
        ("stdio", json!({"always": {"server/discover": "crash"}})),
        (
            "stdio",
            json!({"revision": "2026-07-28", "faults": {"server/discover": ["hang"]}}),
        ),
        ("stdio", json!({"declares": []})),
        ("stdio", json!({"stderr": "log line\n".repeat(50_000)})),
    ] {
        let (fake, project) = (Fake::over(transport, script), Project::new());
        fake.run(
            &project,
            "lock s --timeout 2 --startup-timeout 60 --retry-delay 0",
        )
        .expect(0, &[]);
        assert_eq!(pins(&project)["tools"].as_object().unwrap().len(), 2);
    }
}

#[test]
fn a_slow_first_start_has_its_own_allowance() {
    let fake = Fake::stdio(json!({"faults": {"initialize": ["slow"]}}));
    let words = "lock s --protocol 2025-11-25 --timeout 1 --retries 0 --startup-timeout 60";
    fake.run(&Project::new(), words).expect(0, &[]);
}

#[test]
fn a_request_is_tried_three_times_and_a_401_once() {
    for (status, flags, attempts) in [(503, "", 3), (503, " --retries 0", 1), (401, "", 1)] {
        let fake = Fake::http(json!({"always": {"tools/list": status}}));
        expect_unreachable(
            &fake.run(&Project::new(), &format!("lock s{flags}")),
            &format!("HTTP {status}"),
        );
        assert_eq!(fake.received("tools/list").len(), attempts);
    }
}

#[test]
fn misbehaviour_is_named_and_leaves_the_pins_alone() {
    let project = Project::new();
    run_from(&project, "lock", &json!([tool("old", "Old.")])).expect(0, &[]);
    let before = project.read(PINS);
    for (transports, fault, flags, cause) in [
        (
            &TRANSPORTS[..],
            "hang",
            "--timeout 1 --startup-timeout 60 --retries 0",
            "timed out",
        ),
        (
            &TRANSPORTS[..1],
            "hang",
            "--total-timeout 1",
            "unfinished after 1 s",
        ),
        (&["json"], "junk", "", "is not JSON-RPC"),
        (&TRANSPORTS[..], "loop", "", "the cursor `same` came twice"),
        (
            &TRANSPORTS[..],
            "endless",
            "--max-pages 5",
            "more than 5 pages",
        ),
        (
            &TRANSPORTS[..],
            "error",
            "",
            "error -32603, `cannot do that`",
        ),
        (
            &TRANSPORTS[..3],
            "long line",
            "--max-bytes 500000",
            "limit of 500000 bytes",
        ),
        (&["stdio", "stream"], "flood", "", "flood"),
        (&["stdio"], "crash", "", "exit status: 3"),
    ] {
        for transport in transports {
            let fake = Fake::over(transport, json!({"always": {"tools/list": fault}}));
            expect_unreachable(&fake.run(&project, format!("lock s {flags}").trim()), cause);
            assert_eq!(project.read(PINS), before);
        }
    }
}

#[test]
fn replies_that_clients_would_read_differently_are_refused() {
    for (script, cause) in [
        (
            json!({"tools": ["RAW"], "raw": r#"{"name": "a", "name": "b"}"#}),
            "given twice",
        ),
        (
            json!({"tools": ["RAW"], "raw": "[".repeat(100_000)}),
            "depth of values",
        ),
        (json!({"revision": "2031-01-01"}), "`2031-01-01`"),
    ] {
        let fake = Fake::stdio(script);
        expect_unreachable(&fake.run(&Project::new(), "lock s"), cause);
    }
}

#[test]
fn other_servers_are_still_checked() {
    let (good, bad) = (Fake::http(json!({})), Fake::stdio(json!({})));
    let project = Project::new();
    project.write(
        POLICY,
        json!({"servers": {"a": bad.entry(), "s": good.entry()}}).to_string(),
    );
    assert_eq!(run(&project, "lock --allow-stdio").status, 0);
    bad.rewrite(json!({"always": {"initialize": "crash"}, "stderr": "::error::no database"}));
    good.rewrite(json!({"tools": [two_tools()[0]]}));
    let outcome = run(&project, "drift --allow-stdio");
    expect_unreachable(&outcome, "`a` could not be listed: it exited");
    assert_eq!(outcome.of_rule("drift")[0]["tool"], "write");
    let human = project.run(&["drift", "--allow-stdio"]);
    assert!(
        human.stdout.contains("no database") && !(human.stdout + &human.stderr).contains("::error")
    );
}

#[test]
fn elicitation_is_recorded_and_used_again() {
    let (fake, project) = (Fake::http(json!({})), Project::new());
    let mut entry = fake.entry();
    entry["elicitation"] = true.into();
    run(
        project.write(POLICY, json!({"servers": {"s": entry}}).to_string()),
        "lock",
    )
    .expect(0, &[]);
    for (words, expected) in [
        ("drift s", json!({"elicitation": {}})),
        ("lock s", json!({"elicitation": {}})),
        ("lock s --elicitation=false", json!({})),
    ] {
        fake.run(&project, words).expect(0, &[]);
        assert_eq!(
            fake.received("initialize").last().unwrap()["params"]["capabilities"],
            expected
        );
        assert_eq!(
            pins(&project)["listed_with"]["client_capabilities"],
            expected
        );
    }
}

#[test]
fn a_server_that_dropped_the_pinned_revision_is_listed_with_a_warning() {
    let (fake, project) = (Fake::stdio(json!({})), Project::new());
    fake.run(&project, "lock s").expect(0, &[]);
    fake.rewrite(json!({"revision": "2026-07-28"}));
    assert!(
        fake.run(&project, "drift s")
            .expect(0, &[])
            .stderr
            .contains("listed under 2026-07-28")
    );
}

#[test]
fn repeated_and_malformed_tools_are_reported_and_nothing_is_written() {
    for (extra, rule, cause) in [
        (
            tool("read", "Another."),
            "tool-name",
            "two tools are named `read`",
        ),
        (json!({"inputSchema": {}}), "pin-invalid", "needs `name`"),
        (
            json!({"name": "bare"}),
            "pin-invalid",
            "needs an `inputSchema`",
        ),
        (json!(7), "pin-invalid", "must be an object"),
    ] {
        let (fake, project) = (Fake::stdio(json!({})), Project::new());
        fake.run(&project, "lock s").expect(0, &[]);
        let before = project.read(PINS);
        fake.rewrite(json!({"tools": [extra, two_tools()[0], two_tools()[1]]}));
        for words in ["lock s", "drift s"] {
            let outcome = fake.run(&project, words);
            assert!(outcome.messages(rule).contains(cause), "{outcome:?}");
            assert_eq!(
                (outcome.status, &outcome.of_rule(rule)[0]["path"]),
                (1, &json!(PINS))
            );
        }
        assert_eq!(project.read(PINS), before);
    }
}
