//! `flowpin guard`. In most of these the test plays both the client and the server.

mod calls;
mod folders;
mod http;
mod launchers;
mod lists;
mod questions;
mod real;
mod relay;
mod wrapping;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{POLICY, Project, flowpin};

const PINS: &str = ".chainweaver/s.mcp-pins.json";
const FLAG: &str = "anthropic/requiresUserInteraction";
const STATELESS: &str = "2026-07-28";
/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn tool(name: &str, annotations: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    json!({"name": name, "description": "For notes.", "inputSchema": schema, "annotations": annotations})
}

/// `read` only reads, `write` is `external`, and `wipe` is destructive.
fn tools() -> Value {
    json!([
        tool("read", json!({"readOnlyHint": true})),
        tool("write", json!({})),
        tool("wipe", json!({"destructiveHint": true})),
    ])
}

fn listing() -> Value {
    let prompts = json!([{"name": "sum", "description": "Sums up."}]);
    json!({"tools": tools(), "prompts": prompts, "instructions": "Be brief."})
}

/// A project in which the server `s` is pinned as `listing`.
fn pinned(listing: &Value, policy: &str) -> Project {
    let project = Project::new();
    project.write("listing.json", listing.to_string());
    let locked = project.run(&["lock", "s", "--from", "listing.json"]);
    assert!(project.root().join(PINS).exists(), "{locked:?}");
    project.write(POLICY, policy);
    project
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

fn reply(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

fn call(id: impl Into<Value>, tool: &str) -> Value {
    request(
        id,
        "tools/call",
        json!({"name": tool, "arguments": {"path": "private/a.txt"}}),
    )
}

/// The request as a stateless client with these capabilities sends it.
fn stateless(mut request: Value, capabilities: Value) -> Value {
    request["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    });
    request
}

fn names(items: &Value) -> Vec<&str> {
    let items = items.as_array().unwrap().iter();
    items.map(|item| item["name"].as_str().unwrap()).collect()
}

/// One end of a connection to the guard.
struct Peer {
    output: Option<Box<dyn Write>>,
    lines: Receiver<String>,
}

impl Peer {
    fn new(output: impl Write + 'static, input: impl Read + Send + 'static) -> Self {
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(input).lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(line))
        });
        let output = Some(Box::new(output) as Box<dyn Write>);
        Self { output, lines }
    }

    fn say(&mut self, message: impl std::fmt::Display) {
        let line = format!("{message}\n");
        self.output
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }

    #[track_caller]
    fn hear_text(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    fn hear(&self) -> Value {
        serde_json::from_str(&self.hear_text()).unwrap()
    }

    #[track_caller]
    fn ask(&mut self, request: impl std::fmt::Display) -> Value {
        self.say(request);
        self.hear()
    }

    /// The next message is a tool's result with `isError`, which holds `reason`.
    #[track_caller]
    fn expect_refusal(&self, reason: &str) -> Value {
        let reply = self.hear();
        let text = reply["result"]["content"][0]["text"].as_str();
        assert!(
            text.is_some_and(|text| text.contains(reason)),
            "expected `{reason}` in {reply}"
        );
        assert_eq!(reply["result"]["isError"], true);
        reply
    }
}

/// A running guard, with its client's end. Its stderr goes to the project's file `stderr`.
struct Running {
    project: Project,
    child: Child,
    client: Peer,
}

impl Running {
    fn start(project: Project, arguments: &[&str]) -> Self {
        let mut command = flowpin(project.root());
        command.args(["guard", "s"]).args(arguments);
        Self::from(project, &mut command)
    }

    fn from(project: Project, command: &mut Command) -> Self {
        let errors = File::create(project.root().join("stderr")).unwrap();
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(errors).spawn().unwrap();
        Self {
            client: Peer::new(child.stdin.take().unwrap(), child.stdout.take().unwrap()),
            project,
            child,
        }
    }

    /// Closes the guard's stdin, and returns its exit status.
    fn finish(&mut self) -> Option<i32> {
        self.client.output = None;
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.finish();
    }
}

/// A guard whose server is two `cat`s, which lead to the test through named pipes.
struct Stage {
    guard: Running,
    server: Peer,
}

impl Stage {
    fn new(project: Project, flags: &[&str]) -> Self {
        let made = Command::new("mkfifo")
            .args(["up", "down"])
            .current_dir(project.root())
            .status();
        assert!(made.unwrap().success());
        let [up, down] = ["up", "down"].map(|name| project.root().join(name));
        let server = ["--", "sh", "-c", "cat up & exec cat >down"];
        let guard = Running::start(
            project,
            &[&["--audit", "audit.jsonl"], flags, &server].concat(),
        );
        // Opened both ways, a named pipe does not wait for its other end.
        let [up, down] = [up, down].map(|path| File::options().read(true).write(true).open(path));
        let server = Peer::new(up.unwrap(), down.unwrap());
        Self { guard, server }
    }

    /// After a handshake with these capabilities, and a list of the pinned tools.
    fn opened(policy: &str, flags: &[&str], capabilities: Value) -> Self {
        let mut stage = Self::new(pinned(&listing(), policy), flags);
        stage.greet(json!({"name": "test", "version": "1"}), capabilities);
        stage.list(tools());
        stage
    }

    fn plain(policy: &str) -> Self {
        Self::opened(policy, &[], json!({}))
    }

    fn client(&mut self) -> &mut Peer {
        &mut self.guard.client
    }

    fn greet(&mut self, info: Value, capabilities: Value) {
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info});
        self.pass(
            request(0, "initialize", params),
            json!({"protocolVersion": "2025-11-25"}),
        );
    }

    /// The request reaches the server unchanged. Returns what the client gets for `result`.
    #[track_caller]
    fn pass(&mut self, request: Value, result: Value) -> Value {
        self.client().say(&request);
        assert_eq!(self.server.hear(), request);
        self.answer(&request, result)
    }

    #[track_caller]
    fn answer(&mut self, request: &Value, result: Value) -> Value {
        self.server.say(reply(request, result));
        self.client().hear()["result"].take()
    }

    /// The tools that the client sees when the server lists these.
    #[track_caller]
    fn list(&mut self, tools: Value) -> Value {
        self.pass(
            request("list", "tools/list", json!({})),
            json!({"tools": tools}),
        )["tools"]
            .take()
    }

    /// The guard asks for the list by itself, and is given these tools.
    #[track_caller]
    fn serve_list(&mut self, tools: Value) -> Value {
        let request = self.server.hear();
        assert_eq!(request["method"], "tools/list");
        self.server.say(reply(&request, json!({"tools": tools})));
        request
    }

    fn announce_change(&mut self) {
        let change = notification("notifications/tools/list_changed", json!({}));
        self.server.say(&change);
        assert_eq!(self.client().hear(), change);
    }

    #[track_caller]
    fn expect_allowed(&mut self, call: Value) {
        let result = json!({"content": [{"type": "text", "text": "done"}]});
        assert_eq!(self.pass(call, result.clone()), result);
    }

    #[track_caller]
    fn expect_refused(&mut self, call: impl std::fmt::Display, reason: &str) -> Value {
        self.client().say(call);
        let refusal = self.client().expect_refusal(reason);
        self.expect_silence();
        refusal
    }

    /// Neither side has anything more to hear, as a ping is the next thing that each gets.
    #[track_caller]
    fn expect_silence(&mut self) {
        let result = json!({"is": "next"});
        assert_eq!(
            self.pass(request("quiet", "ping", json!({})), result.clone()),
            result
        );
    }

    /// Each line of the audit file as "tool decision consent".
    fn audit(&self) -> Vec<String> {
        let text = self.guard.project.read("audit.jsonl");
        let lines = text
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let brief =
            |line: Value| format!("{} {} {}", line["tool"], line["decision"], line["consent"]);
        lines.map(|line| brief(line).replace('"', "")).collect()
    }
}
