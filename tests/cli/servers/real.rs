//! Published servers, which `.ci/install-servers` installs. Each runs with no network.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::installed_tool;

fn installed(path: &str) -> String {
    installed_tool(path).display().to_string()
}

fn script(name: &str) -> String {
    in_repository(&format!("tests/servers/{name}"))
        .display()
        .to_string()
}

fn offline(project: &Project, words: &[&str]) -> Outcome {
    let mut command = Command::new(script("offline"));
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin";
    Outcome::of(
        command
            .current_dir(project.root())
            .env_clear()
            .env("PATH", path)
            .args(words),
    )
}

fn flowpin_words(words: &str) -> Vec<&str> {
    let options = ["--format", "json", "--timeout", "120"];
    [env!("CARGO_BIN_EXE_flowpin")]
        .into_iter()
        .chain(words.split(' '))
        .chain(options)
        .collect()
}

fn over_stdio(project: &Project, words: &str, server: &[&str]) -> Outcome {
    offline(
        project,
        &[&flowpin_words(words)[..], &["--"], server].concat(),
    )
}

/// `PORT` in `server` stands for the port, which it also gets as a variable.
fn over_http(project: &Project, words: &str, server: &[&str], path: &str) -> Outcome {
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let server: Vec<&str> = server
        .iter()
        .map(|&word| if word == "PORT" { &port } else { word })
        .collect();
    let (python, url) = (
        PYTHON.display().to_string(),
        format!("http://127.0.0.1:{port}{path}"),
    );
    let beside = [&python, &script("beside.py"), &*port];
    offline(
        project,
        &[
            &beside[..],
            &server,
            &["--"],
            &flowpin_words(words),
            &["--url", &url],
        ]
        .concat(),
    )
}

#[track_caller]
fn expect_no_drift(outcome: &Outcome) {
    assert_eq!(
        (outcome.status, &outcome.json()["changes"]),
        (0, &json!([])),
        "{outcome:?}"
    );
}

fn tool_count(project: &Project) -> usize {
    pins(project)["tools"].as_object().unwrap().len()
}

#[test]
#[ignore = "needs real servers, from .ci/install-tools and .ci/install-servers"]
fn an_upgrade_of_the_git_server_is_drift_to_flowpin_and_to_chainweaver() {
    let [old, new, python] = [
        "chainweaver/bin/mcp-server-git",
        "mcp2/bin/mcp-server-git",
        "chainweaver/bin/python",
    ]
    .map(installed);
    let project = Project::new();
    let adapter = |server| offline(&project, &[&python, &script("adapter.py"), PINS, server]);
    assert_eq!(over_stdio(&project, "lock s", &[&old]).status, 0);
    expect_no_drift(&over_stdio(&project, "drift s", &[&old]));
    assert_eq!(
        adapter(&old).stdout.trim(),
        tool_count(&project).to_string()
    );
    let upgrade = over_stdio(&project, "drift s", &[&new]);
    assert!(
        upgrade.status == 1 && !upgrade.of_rule("drift").is_empty(),
        "{upgrade:?}"
    );
    assert!(adapter(&new).stderr.contains("MCPSchemaDriftError"));
    assert_eq!(over_stdio(&project, "lock s", &[&new]).status, 0);
    expect_no_drift(&over_stdio(&project, "drift s", &[&new]));
    assert_eq!(
        adapter(&new).stdout.trim(),
        tool_count(&project).to_string()
    );
}

#[test]
#[ignore = "needs real servers, from .ci/install-tools and .ci/install-servers"]
fn the_everything_server_lists_the_same_over_each_transport() {
    let server = installed("everything/node_modules/.bin/mcp-server-everything");
    let project = Project::new();
    assert_eq!(
        over_stdio(&project, "lock s", &[&server, "stdio"]).status,
        0
    );
    let first = pins(&project);
    assert_eq!(tool_count(&project), 13);
    assert!(first["instructions"].is_string() && first["prompts"].is_object());
    expect_no_drift(&over_stdio(&project, "drift s", &[&server, "stdio"]));
    for (transport, path) in [("streamableHttp", "/mcp"), ("sse", "/sse")] {
        expect_no_drift(&over_http(&project, "drift s", &[&server, transport], path));
        let fresh = Project::new();
        assert_eq!(
            over_http(&fresh, "lock s", &[&server, transport], path).status,
            0
        );
        assert_eq!(pins(&fresh)["definitions"], first["definitions"]);
    }
    over_stdio(&project, "lock s --elicitation", &[&server, "stdio"]);
    assert!(tool_count(&project) > 13);
    expect_no_drift(&over_stdio(&project, "drift s", &[&server, "stdio"]));
}

#[test]
#[ignore = "needs real servers, from .ci/install-tools and .ci/install-servers"]
fn the_python_sdk_2_lists_the_same_under_both_kinds_of_revision() {
    let sdk = installed("mcp2/bin/python");
    let (project, server) = (Project::new(), script("stateless.py"));
    over_stdio(&project, "lock s", &[&sdk, &server]).expect(0, &[]);
    let pins = pins(&project);
    assert_eq!(pins["listed_with"]["protocol_version"], "2025-11-25");
    assert_eq!(pins.get("variants"), None);
    assert_eq!(
        [&pins["instructions"], &pins["prompts"]["summarise"]["name"]],
        ["Keep notes short.", "summarise"]
    );
    let over_http = over_http(&project, "drift s", &[&sdk, &server, "PORT"], "/mcp");
    expect_no_drift(&over_http);
    assert!(
        !over_http.stderr.contains("would not speak"),
        "{over_http:?}"
    );
}

#[test]
#[ignore = "needs real servers, from .ci/install-tools and .ci/install-servers"]
fn tools_for_abler_clients_are_variants_and_chainweaver_loads_the_file() {
    let [server, python] = [
        "everything/node_modules/.bin/mcp-server-everything",
        "chainweaver/bin/python",
    ]
    .map(installed);
    let (project, entry) = (
        Project::new(),
        json!({"command": server, "args": ["stdio"]}),
    );
    project.write(".mcp.json", json!({"mcpServers": {"s": entry}}).to_string());
    assert_eq!(
        offline(&project, &flowpin_words("lock --allow-stdio")).status,
        0
    );
    let variant = &pins(&project)["variants"][0];
    assert_eq!(variant["shown_to"], json!(["claude"]));
    assert!(variant["definitions"]["get-roots-list"].is_object());
    expect_no_drift(&offline(&project, &flowpin_words("drift --allow-stdio")));
    let adapter = offline(
        &project,
        &[&python, &script("adapter.py"), PINS, &server, "stdio"],
    );
    assert_eq!(adapter.stdout.trim(), "13", "{adapter:?}");
}

#[test]
#[ignore = "needs real servers, from .ci/install-tools and .ci/install-servers"]
fn a_bumped_package_is_stale_and_once_relocked_is_explained() {
    let (project, runner) = (Project::with_git(), Project::new());
    // With no network, this `uvx` starts the installed release that it is asked for.
    let uvx = runner.root().join("uvx");
    let [old, new] = ["chainweaver/bin/mcp-server-git", "mcp2/bin/mcp-server-git"].map(installed);
    let cases = format!("*==2026.1.14) exec '{old}';; *==2026.10.19) exec '{new}';;");
    runner.write("uvx", format!("#!/bin/sh\ncase $1 in {cases} esac\n"));
    std::fs::set_permissions(&uvx, PermissionsExt::from_mode(0o755)).unwrap();
    let entry = json!({"command": uvx, "args": ["mcp-server-git==2026.1.14"]});
    project.write(".mcp.json", json!({"mcpServers": {"s": entry}}).to_string());
    assert_eq!(
        offline(&project, &flowpin_words("lock --allow-stdio")).status,
        0
    );
    project.commit();

    project.write(
        ".mcp.json",
        project.read(".mcp.json").replace("2026.1.14", "2026.10.19"),
    );
    let stale = project
        .check(&["--base", "HEAD"])
        .of_rule("pin-stale")
        .remove(0);
    assert_eq!(stale["severity"], "error");
    let command = stale["help"].as_str().unwrap().split('`').nth(1).unwrap();
    let words = flowpin_words(command.strip_prefix("flowpin ").unwrap());
    assert_eq!(offline(&project, &words).status, 0);

    let explained = project.check(&["--base", "HEAD"]);
    assert!(explained.of_rule("pin-stale").is_empty());
    let changes = explained.messages("pin-changed");
    assert!(
        changes.contains("`source.version` went from `2026.1.14` to `2026.10.19`"),
        "{changes}"
    );
    assert!(
        changes.contains("`git_status` now claims to be read-only"),
        "{changes}"
    );
}
