//! A server over HTTP, behind a guard that speaks stdio.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::{
    Running, STATELESS, call, listing, notification, pinned, reply, request, stateless, tool, tools,
};
use crate::servers::Fake;
use crate::support::POLICY;

/// The scripted server lists one tool a page, and answers every call with `done`.
fn server(transport: &str, mut script: Value) -> Fake {
    script["tools"] = tools();
    script["tools/call"] = json!(["done"]);
    Fake::over(transport, script)
}

fn in_front_of(server: &Fake, flags: &[&str]) -> Running {
    let url = format!("{}/mcp", server.origin());
    Running::start(pinned(&listing(), ""), &[&["--url", &url], flags].concat())
}

fn greet(guard: &mut Running) -> Value {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
    let greeting = guard.client.ask(request(0, "initialize", params));
    guard
        .client
        .say(notification("notifications/initialized", json!({})));
    greeting
}

#[track_caller]
fn expect_done(guard: &mut Running, call: Value) {
    let reply = guard.client.ask(&call);
    assert_eq!(
        (&reply["id"], &reply["result"]["tools/call"]),
        (&call["id"], &json!(["done"])),
        "{reply}"
    );
}

#[test]
fn every_handshake_revision_works_over_every_transport() {
    for (transport, revision) in [
        ("sse", "2024-11-05"),
        ("json", "2025-03-26"),
        ("stream", "2025-06-18"),
        ("json", "2025-11-25"),
    ] {
        let server = server(transport, json!({"revision": revision}));
        let mut guard = in_front_of(&server, &["--header", "X-Team: blue"]);
        // A client that knows both kinds of revision probes first.
        let probe = stateless(request("probe", "server/discover", json!({})), json!({}));
        assert!(guard.client.ask(probe)["error"].is_object());
        assert_eq!(greet(&mut guard)["result"]["protocolVersion"], revision);
        expect_done(&mut guard, call(1, "read"));
        guard.client.say(call(2, "wipe"));
        guard.client.expect_refusal("needs a person");
        assert_eq!(guard.finish(), Some(0));

        let [sent] = &server.received("tools/call")[..] else {
            panic!("{transport}")
        };
        assert_eq!(sent["headers"]["x-team"], "blue");
        if transport != "sse" {
            assert_eq!(sent["headers"]["mcp-session-id"], "session-1");
            assert_eq!(sent["headers"]["mcp-protocol-version"], revision);
            assert_eq!(server.received("DELETE").len(), 1);
        }
    }
}

#[test]
fn a_stateless_call_is_mirrored_in_headers_and_a_tool_with_a_bad_one_is_dropped() {
    let mut tools = json!([tool("read", json!({})), tool("bad", json!({}))]);
    tools[0]["inputSchema"]["properties"]["path"]["x-mcp-header"] = "Path".into();
    let project = pinned(&json!({"tools": tools}), "on_drift: accept");
    tools[1]["inputSchema"]["properties"]["path"]["x-mcp-header"] = "a b".into();
    let server = Fake::over(
        "json",
        json!({"revision": STATELESS, "tools": tools, "tools/call": ["done"]}),
    );
    let mut guard = Running::start(project, &["--url", &format!("{}/mcp", server.origin())]);
    for (path, header) in [("a/b", "a/b"), (" é\n", "=?base64?IMOpCg==?=")] {
        let call = request(
            1,
            "tools/call",
            json!({"name": "read", "arguments": {"path": path}}),
        );
        expect_done(&mut guard, stateless(call, json!({})));
        let headers = server.received("tools/call").pop().unwrap()["headers"].take();
        let names = [
            "mcp-protocol-version",
            "mcp-method",
            "mcp-name",
            "mcp-param-path",
        ];
        assert_eq!(
            names.map(|name| &headers[name]),
            [STATELESS, "tools/call", "read", header]
        );
    }
    guard.client.say(stateless(call(2, "bad"), json!({})));
    guard.client.expect_refusal("x-mcp-header");
}

#[test]
fn after_a_failure_only_a_safe_call_is_sent_again() {
    for (tool, faults, attempts, refusal) in [
        ("read", json!([503, 502]), 3, None),
        ("read", json!([503, 503, 503]), 3, Some("HTTP 503")),
        ("write", json!([503]), 1, Some("may have run")),
        ("read", json!([400]), 1, Some("HTTP 400")),
        ("read", json!(["long line"]), 1, Some("over the limit")),
        ("write", json!(["resume"]), 1, None),
    ] {
        let server = server("stream", json!({"faults": {"tools/call": faults}}));
        let mut guard = in_front_of(&server, &[]);
        greet(&mut guard);
        match refusal {
            None => expect_done(&mut guard, call(1, tool)),
            Some(reason) => {
                guard.client.say(call(1, tool));
                guard.client.expect_refusal(reason);
            }
        }
        assert_eq!(server.received("tools/call").len(), attempts, "{faults}");
    }
}

#[test]
fn when_the_session_ends_a_new_one_is_opened_and_listed_before_the_call() {
    let server = server("json", json!({"faults": {"tools/call": [404]}}));
    let mut guard = in_front_of(&server, &[]);
    greet(&mut guard);
    expect_done(&mut guard, call(1, "write"));
    let counts = ["initialize", "tools/list"].map(|method| server.received(method).len());
    assert_eq!(counts, [2, 6]);
}

#[test]
fn a_slow_call_holds_up_no_other_and_the_servers_requests_are_answered() {
    let server = server(
        "stream",
        json!({"faults": {"tools/call": ["hang", "chatter"]}}),
    );
    let mut guard = in_front_of(&server, &[]);
    greet(&mut guard);
    guard.client.say(call(1, "write"));
    wait_for(&mut guard, || !server.received("tools/call").is_empty());
    guard.client.say(call(2, "write"));
    let heard = [(); 4].map(|()| guard.client.hear());
    assert_eq!(
        (&heard[2]["method"], &heard[3]["id"]),
        (&json!("roots/list"), &json!(2))
    );
    guard
        .client
        .say(json!({"jsonrpc": "2.0", "id": 2, "result": {"roots": []}}));
    let is_answer = |message: &Value| message["result"] == json!({"roots": []});
    wait_for(&mut guard, || server.log().iter().any(is_answer));
}

#[test]
fn it_signs_in_as_the_policys_client_and_again_when_the_token_expires() {
    let issuer = Fake::issuer(json!({"token": "first-granted-token"}));
    let script = |token: &str| json!({"issuer": issuer.origin(), "token": token, "tools": tools(), "tools/call": ["done"]});
    let server = Fake::over("json", script("first-granted-token"));
    let mut unsigned = in_front_of(&server, &[]);
    assert!(
        greet(&mut unsigned)["error"]["message"]
            .as_str()
            .unwrap()
            .contains("--login")
    );

    let policy = |issuer: Value| {
        let oauth =
            json!({"client_id": "ci", "client_secret": "the-clients-secret", "issuer": issuer});
        json!({"servers": {"s": {"url": format!("{}/mcp", server.origin()), "oauth": oauth}}})
            .to_string()
    };
    let mut unpinned = Running::start(pinned(&listing(), &policy(Value::Null)), &[]);
    assert!(
        greet(&mut unpinned)["error"]["message"]
            .as_str()
            .unwrap()
            .contains("is not pinned")
    );
    assert!(issuer.received("/token").is_empty());

    let project = pinned(&listing(), "");
    project.write(POLICY, policy(issuer.origin().into()));
    let mut guard = Running::start(project, &[]);
    greet(&mut guard);
    expect_done(&mut guard, call(1, "write"));
    for token in [
        "second-granted-token",
        "third-granted-token",
        "fourth-granted-token",
    ] {
        issuer.rewrite(json!({"token": token}));
        server.rewrite(script(token));
        expect_done(&mut guard, call(2, "write"));
        assert_eq!(issuer.received("/token").len(), 1);
    }
}

#[test]
fn a_credential_that_a_failure_repeats_is_masked() {
    let server = server("json", json!({"always": {"initialize": 500}}));
    let mut guard = in_front_of(
        &server,
        &["--header", "Authorization: Bearer kq8Zr2mPx4Lw9"],
    );
    let error = greet(&mut guard)["error"].to_string();
    assert!(
        error.contains("HTTP 500") && !error.contains("kq8Zr2"),
        "{error}"
    );
}

#[test]
fn calls_past_the_cap_wait_while_answers_and_cancellations_get_through() {
    let server = server("json", json!({"always": {"tools/call": "hang"}}));
    let mut guard = in_front_of(&server, &[]);
    greet(&mut guard);
    for id in 0..66 {
        guard.client.say(call(id, "write"));
        if id < 64 {
            wait_for(&mut guard, || server.received("tools/call").len() > id);
        }
    }
    for id in 0..40 {
        guard
            .client
            .say(json!({"jsonrpc": "2.0", "id": id, "result": {}}));
    }
    let answers = || {
        server
            .log()
            .iter()
            .filter(|it| it["result"].is_object())
            .count()
    };
    wait_for(&mut guard, || answers() == 40);
    assert_eq!(server.received("tools/call").len(), 64);
    for id in [64, 0] {
        let cancellation = notification("notifications/cancelled", json!({"requestId": id}));
        guard.client.say(cancellation);
    }
    wait_for(&mut guard, || server.received("tools/call").len() == 65);
    assert_eq!(server.received("tools/call")[64]["id"], 65);
}

/// Each ping shows that the guard still relays.
fn wait_for(guard: &mut Running, is_done: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !is_done() {
        assert!(started.elapsed() < super::PATIENCE);
        let pong = guard.client.ask(request("wait", "ping", json!({})));
        assert_eq!(pong["id"], "wait");
    }
}

#[test]
fn a_server_without_tls_gets_no_request_on_a_connection_that_it_may_be_closing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let ping = request(1, "ping", json!({}));
    let (length, pong) = (ping.to_string().len(), reply(&ping, json!({})));
    let body = pong.to_string();
    let response = format!(
        "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    // It answers a connection's first request, and hangs up on its second.
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            (&mut stream)
                .lines()
                .find(|line| line.as_ref().unwrap().is_empty());
            stream.read_exact(&mut vec![0; length]).unwrap();
            stream.get_mut().write_all(response.as_bytes()).unwrap();
            let _ = stream.read(&mut [0]);
        }
    });
    let mut guard = Running::start(pinned(&listing(), ""), &["--url", &url]);
    for _ in 0..5 {
        assert_eq!(guard.client.ask(&ping), pong);
    }
}
