//! The official SDKs' clients, through the guard to a server on the Python SDK, with no network.

use std::path::PathBuf;
use std::process::Command;

use super::STATELESS;
use crate::support::{Outcome, POLICY, Project, in_repository, installed_tool};

const TOLD: &str = "\
read share wipe
ran read on a
flowpin guard refused the tool `share` of the server `s`: it is denied by the policy
flowpin guard refused the tool `count` of the server `s`: it has changed since it was pinned
asked
ran wipe on old
asked
flowpin guard refused the tool `wipe` of the server `s`: the person declined
";

fn expect_scene(interpreter: PathBuf, client: &str) {
    let binary = env!("CARGO_BIN_EXE_flowpin");
    let server = [
        installed_tool("mcp2/bin/python"),
        in_repository("tests/guard/notes_server.py"),
    ];
    let project = Project::new();
    let offline = || {
        let mut command = Command::new(in_repository("tests/servers/offline"));
        let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin";
        command
            .current_dir(project.root())
            .env_clear()
            .env("PATH", path);
        command
    };
    let locked = Outcome::of(
        offline()
            .args([binary, "lock", "s", "--timeout", "120", "--"])
            .args(&server),
    );
    assert_eq!(locked.status, 0, "{locked:?}");
    project
        .write(POLICY, "tools: {s__share: {policy: deny}}")
        .write("changed", "");
    for revision in ["2025-11-25", STATELESS] {
        project.write("calls", "");
        let mut command = offline();
        command
            .arg(&interpreter)
            .arg(in_repository(client))
            .arg(revision);
        let outcome = Outcome::of(command.args([binary, "guard", "s", "--"]).args(&server));
        assert_eq!(
            outcome.stdout,
            format!("{revision}\n{TOLD}"),
            "{}",
            outcome.stderr
        );
        assert_eq!(project.read("calls"), "read\nwipe\n");
    }
}

#[test]
#[ignore = "needs the SDKs from .ci/install-servers"]
fn the_python_client_under_both_kinds_of_revision() {
    expect_scene(
        installed_tool("mcp2/bin/python"),
        "tests/guard/sdk_client.py",
    );
}

#[test]
#[ignore = "needs the SDKs from .ci/install-servers"]
fn the_typescript_client_under_both_kinds_of_revision() {
    installed_tool("sdk");
    expect_scene("node".into(), "tests/guard/sdk_client.mjs");
}
