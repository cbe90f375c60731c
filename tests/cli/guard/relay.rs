//! Starting, passing messages on, and ending.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{
    PATIENCE, PINS, Running, Stage, call, listing, notification, pinned, reply, request, tools,
};
use crate::servers::Fake;
use crate::support::{Outcome, POLICY, Project, flowpin};

#[test]
fn everything_else_passes_byte_for_byte_in_both_directions() {
    let mut stage = Stage::plain("");
    let odd = r#"{ "big": 12345678901234567890123, "f": 1.10, "half": "\ud83d", "é": [1e2] }"#;
    for (method, id) in [
        ("resources/read", r#""id":"a","#),
        ("tasks/get", r#""id":-7,"#),
        ("sampling/createMessage", r#""id":8,"#),
        ("vendor/unknown", r#""id":9007199254740993,"#),
        ("notifications/progress", ""),
    ] {
        let message =
            format!(r#"{{"jsonrpc":"2.0",{id}"method":"{method}","params":{odd},"x":1}}"#);
        let reply = format!(r#"{{"result":{odd},{id}"jsonrpc":"2.0","y":2}}"#);
        for is_from_client in [true, false] {
            let (mut asker, mut other) = (&mut stage.guard.client, &mut stage.server);
            if !is_from_client {
                std::mem::swap(&mut asker, &mut other);
            }
            asker.say(&message);
            assert_eq!(other.hear_text(), message);
            if !id.is_empty() {
                other.say(&reply);
                assert_eq!(asker.hear_text(), reply);
            }
        }
    }
}

#[test]
fn a_malformed_or_oversized_message_is_refused_and_the_connection_goes_on() {
    let mut stage = Stage::plain("");
    let huge = "x".repeat(17 << 20);
    for (text, id, code) in [
        ("not JSON".to_owned(), json!(null), -32700),
        ("[]".to_owned(), json!(null), -32600),
        (json!(vec![0; 100_001]).to_string(), json!(null), -32600),
        (
            request("x".repeat(2000), "ping", json!({})).to_string(),
            json!(null),
            -32600,
        ),
        ("[".repeat(100_000), json!(null), -32700),
        (
            r#"{"id":4,"method":"ping","params":{"#.to_owned(),
            json!(4),
            -32700,
        ),
        (
            format!(r#"{{"method":"ping","params":{{"a":"{huge}"}},"id":5}}"#),
            json!(5),
            -32600,
        ),
    ] {
        let reply = stage.client().ask(text);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
    }
    for (text, reason) in [
        (
            format!(r#"{{"id":1,"result":{{"a":"{huge}"}}}}"#),
            "over the limit",
        ),
        (
            format!(r#"{{"result":{{"a":"{huge}"}},"id":1}}"#),
            "over the limit",
        ),
        (r#"{"id":1,"result":{"a":NaN}}"#.to_owned(), "is not JSON"),
    ] {
        stage.client().say(call(1, "read"));
        stage.server.hear();
        stage
            .server
            .say("Listening on stdio\n\n{\"level\":\"info\"}");
        stage.server.say(text);
        stage.client().expect_refusal(reason);
    }
    stage.expect_allowed(call(2, "read"));
}

#[test]
fn large_messages_in_both_directions_at_once_do_not_block_each_other() {
    let mut stage = Stage::plain("");
    let text = "x".repeat(300_000);
    let calls = (0..8).map(|id| {
        request(
            id,
            "tools/call",
            json!({"name": "read", "arguments": {"path": text}}),
        )
    });
    for call in calls.clone() {
        stage.client().say(&call);
        stage
            .server
            .say(json!({"method": "notifications/message", "params": {"data": text}}));
    }
    for call in calls {
        assert!(stage.server.hear() == call && stage.client().hear()["params"]["data"] == text);
    }
}

#[test]
fn a_missing_or_broken_file_stops_it_before_the_server_starts() {
    type Damage = fn(&Project) -> &Project;
    let cases: [(Damage, &str); 8] = [
        (|it| it.remove(PINS), "run `flowpin lock s`"),
        (|it| it.write(PINS, "{\"tools\": "), "s.mcp-pins.json:1:"),
        (
            |it| it.write(PINS, r#"{"tools": {"read": "0123456789abcdef"}}"#),
            "only hashes",
        ),
        (
            |it| it.write(PINS, it.read(PINS).replace("string", "number")),
            "has the fingerprint",
        ),
        (
            |it| it.write(PINS, it.read(PINS).replace("\"s\"", "\"t\"")),
            "has no pin file",
        ),
        (
            |it| it.write(POLICY, "exclude: [.chainweaver]"),
            "has no pin file",
        ),
        (
            |it| it.write(POLICY, "tools: {s__read: {policy: denny}}"),
            "policy is invalid",
        ),
        (
            |it| it.remove(POLICY).write(".github/flowpin.yaml", ""),
            "flowpin.yaml",
        ),
    ];
    for (damage, cause) in cases {
        let project = pinned(&listing(), "");
        let outcome = damage(&project).run(&["guard", "s", "--", "touch", "started"]);
        outcome.expect_refusal(cause);
        assert!(outcome.stdout.is_empty() && !project.root().join("started").exists());
    }
    let project = pinned(&listing(), "https_only: true");
    for (arguments, cause) in [
        (&[][..], "add it to `servers`"),
        (
            &["--config", "absent.yml", "--", "true"],
            "cannot read the policy",
        ),
        (&["--", "no-such-program"], "cannot start"),
        (&["--url", "http://127.0.0.1:9/mcp"], "https_only"),
    ] {
        project
            .run(&[&["guard", "s"], arguments].concat())
            .expect_refusal(cause);
    }
    project.write(POLICY, "servers: {s: {command: flowpin, args: [guard, s]}}");
    project
        .run(&["guard", "s"])
        .expect_refusal("does not say how to reach");
}

#[test]
fn it_finds_its_files_from_a_folder_below_and_reads_and_writes_plain_files() {
    let fake = Fake::stdio(json!({"tools": tools(), "tools/call": ["done"]}));
    let (program, args) = (&fake.command()[0], &fake.command()[1..]);
    let policy = json!({"servers": {"s": {"command": program, "args": args}}});
    let project = pinned(&listing(), &policy.to_string());
    project
        .write("pins/other.mcp-pins.json", project.read(PINS))
        .remove(PINS);
    project.write(
        "sub/in",
        format!("\u{feff}{}\r\n{}", call(1, "other"), call(2, "other")),
    );
    let sub = project.root().join("sub");
    let (input, output) = (
        std::fs::File::open(sub.join("in")),
        std::fs::File::create(sub.join("out")),
    );
    let mut guard = flowpin(&sub);
    let outcome = Outcome::of(
        guard
            .args(["guard", "s"])
            .stdin(input.unwrap())
            .stdout(output.unwrap()),
    );
    assert_eq!((outcome.status, outcome.stderr.trim()), (0, ""));
    assert_eq!(
        project.read("sub/out").matches("it is not pinned").count(),
        2
    );
}

#[test]
fn the_server_gets_the_clients_environment_and_stderr_and_its_exit_ends_the_guard() {
    let project = pinned(&listing(), "");
    let mut command = flowpin(project.root());
    let server = "echo \"got $SETTING\" >&2; read line; sleep 600 & exit 3";
    command
        .args(["guard", "s", "--", "sh", "-c", server])
        .env("SETTING", "on");
    let mut guard = Running::from(project, &mut command);
    let error = guard.client.ask(request(1, "ping", json!({})))["error"].take();
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .contains("exit status: 3"),
        "{error}"
    );
    assert_eq!(guard.finish(), Some(2));
    assert!(guard.project.read("stderr").starts_with("got on\n"));
}

#[test]
fn a_credential_that_the_server_echoes_is_no_drift() {
    let mut live = tools();
    live[0]["description"] = "Signed in with [redacted].".into();
    let project = pinned(&json!({"tools": live}), "");
    live[0]["description"] = "Signed in with kq8Zr2mPx4Lw9.".into();
    let fake = Fake::stdio(json!({"tools": [live[0]]}));
    let mut command = flowpin(project.root());
    command
        .args(["guard", "s", "--"])
        .args(fake.command())
        .env("NOTES_TOKEN", "kq8Zr2mPx4Lw9");
    let mut guard = Running::from(project, &mut command);
    let shown = guard.client.ask(request(1, "tools/list", json!({})));
    assert_eq!(shown["result"]["tools"], json!([live[0]]));
}

fn is_running(pid: &str) -> bool {
    let state = Outcome::of(Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

#[test]
fn a_stubborn_server_and_its_children_end_however_the_guard_does() {
    for signal in [None, Some("TERM"), Some("KILL")] {
        let server =
            r#"trap '' TERM; sleep 600 & read line; echo "{\"id\":1,\"result\":[$$,$!]}"; wait"#;
        let mut guard = Running::start(pinned(&listing(), ""), &["--", "sh", "-c", server]);
        let pids = guard.client.ask(request(1, "ping", json!({})))["result"].take();
        let pids = [pids[0].to_string(), pids[1].to_string()];
        assert!(pids.iter().all(|pid| is_running(pid)));
        if let Some(signal) = signal {
            let kill = format!("kill -s {signal} {}", guard.child.id());
            Outcome::of(Command::new("sh").args(["-c", &kill]));
            guard.child.wait().unwrap();
        }
        assert_eq!(guard.finish(), (signal != Some("KILL")).then_some(0));
        let started = Instant::now();
        while pids.iter().any(|pid| is_running(pid)) {
            assert!(started.elapsed() < PATIENCE, "{signal:?}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[test]
fn a_server_that_stops_reading_ends_the_guard() {
    let arguments = ["--timeout", "0.1", "--", "sleep", "600"];
    let mut guard = Running::start(pinned(&listing(), ""), &arguments);
    let large = request(1, "ping", json!({"a": "x".repeat(5 << 20)}));
    assert_eq!(
        guard.client.ask(large)["error"]["message"],
        "flowpin guard: the server has stopped reading"
    );
    assert_eq!(guard.finish(), Some(2));
}

#[test]
fn the_client_is_heard_again_after_a_large_message_that_needs_no_reply() {
    let mut stage = Stage::plain("");
    let large = notification("notifications/x", json!({"a": "x".repeat(5 << 20)}));
    stage.client().say(&large);
    assert!(stage.server.hear() == large);
    stage.expect_silence();
}

#[test]
fn a_batch_gets_one_list_of_replies_once_all_are_there() {
    let mut stage = Stage::opened("", &[], json!({"elicitation": {}}));
    let note = notification("notifications/x", json!({}));
    let (read, write) = (call(1, "read"), call(2, "write"));
    let batch = json!([read, write, note, call(3, "other"), call(4, "wipe"), 7]);
    let question = stage.client().ask(batch);
    assert_eq!(
        [(); 3].map(|()| stage.server.hear()),
        [read.clone(), write, note.clone()]
    );
    stage.server.say(reply(&read, json!({})));
    stage.expect_silence();
    stage
        .client()
        .say(reply(&question, json!({"action": "decline"})));
    let cancellation = notification("notifications/cancelled", json!({"requestId": 2}));
    let replies = stage.client().ask(&cancellation);
    let ids = Value::from_iter(
        replies
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].clone()),
    );
    assert_eq!(ids, json!([3, null, 1, 4]));
    assert_eq!(stage.server.hear(), cancellation);

    stage.client().say(json!([note]));
    assert_eq!(stage.server.hear(), note);
    stage.expect_silence();
}
