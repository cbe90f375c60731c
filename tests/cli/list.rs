//! `flowpin list`.

use serde_json::json;

use crate::support::{POLICY, Project, flow};

const TOKEN: &str = "Zq81xkT3mPw9vLr2Yc7n";

fn project() -> Project {
    let project = Project::with_git();
    let servers = json!({"mcpServers": {
        "db": {"command": "npx", "args": ["-y", "@example/db@1.4.2"]},
        "time": {"command": "uvx", "args": ["mcp-server-time"]},
        "web": {"url": format!("https://mcp.example.com/mcp?api_key={TOKEN}")},
    }});
    project.write(".mcp.json", format!("{servers:#}"));
    let settings = r#"{"permissions": {"allow": ["mcp__db__query"], "deny": ["mcp__db__drop"]}}"#;
    project.write(".claude/settings.json", settings);
    project.write("flows/a.flow.yaml", flow("a", ""));
    project.write(
        "listing.json",
        r#"{"tools": [{"name": "query", "inputSchema": {"type": "object"}}]}"#,
    );
    let locked = project.run(&["lock", "db", "--from", "listing.json"]);
    assert_eq!(locked.status, 0, "{locked:?}");
    project
}

#[test]
fn every_server_and_grant_is_listed_without_secrets() {
    let project = project();
    let [json, table, markdown] =
        ["json", "table", "markdown"].map(|format| project.run(&["list", "--format", format]));
    for outcome in [&json, &table, &markdown] {
        assert!(outcome.status == 0 && !outcome.stdout.contains(TOKEN));
    }
    insta::assert_snapshot!([json.stdout, table.stdout, markdown.stdout].join("\n"));
}

#[test]
fn a_path_narrows_the_list_and_a_broken_file_is_status_2() {
    let project = project();
    project.write(".cursor/mcp.json", "{");
    let narrowed = project.run(&["list", "flows", "--format", "json"]);
    assert_eq!(narrowed.status, 0);
    assert_eq!(narrowed.json()["servers"], json!([]));
    assert_eq!(narrowed.json()["grants"][0]["target"], "a");

    let whole = project.run(&["list"]);
    whole.expect_refusal("may be incomplete: .cursor/mcp.json");
    assert!(whole.stdout.contains("@example/db"));
}

#[test]
fn excluded_files_are_counted() {
    let project = project();
    project.write(POLICY, "exclude: [old]");
    project.write("old/notes.txt", "");
    assert_eq!(project.run(&["list"]).stderr, "");

    project.write("old/b.flow.yaml", flow("b", ""));
    project.write("old/.mcp.json", "{");
    let outcome = project.run(&["list", "--format", "json"]);
    let note = "note: the list leaves out 2 files that the policy excludes\n";
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, note));
    assert_eq!(project.run(&["list", "flows"]).stderr, "");
}
