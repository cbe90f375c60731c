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

const SETTINGS: &str = ".claude/settings.json";

fn approving(commands: &[&str]) -> String {
    let rules = Vec::from_iter(commands.iter().map(|command| format!("Bash({command})")));
    json!({"permissions": {"allow": rules}}).to_string()
}

/// Each grant as "path target".
fn rows(project: &Project, args: &[&str]) -> Vec<String> {
    let listed = project
        .run(&[&["list", "--format", "json"], args].concat())
        .json();
    let grants = listed["grants"].as_array().unwrap().iter();
    let text = |grant: &serde_json::Value, field: &str| grant[field].as_str().unwrap().to_owned();
    Vec::from_iter(grants.map(|it| format!("{} {}", text(it, "path"), text(it, "target"))))
}

#[test]
fn a_question_lists_each_approval_that_would_run_the_command() {
    let project = Project::new();
    project.write(
        SETTINGS,
        approving(&["git *", "git push origin *", "git push", "npm test"]),
    );
    let asked = |command| rows(&project, &["--allows", command]).len();
    assert_eq!(asked("git  push origin main"), 2);
    assert_eq!(asked("gitk"), 0);
    assert_eq!(asked("cd app && npm test 2>&1 | tail -5"), 1);
    assert_eq!(asked("git pull && npm test"), 2);
    assert_eq!(asked("git pull && npm publish"), 0);
    let nothing = project.run(&["list", "--allows", "rm a"]);
    assert_eq!(
        (nothing.status, &*nothing.stdout),
        (0, "No server or grant matches.\n")
    );
    project
        .run(&["list", "--allows", "Bash(git:*)"])
        .expect_refusal("write `git *`");
}

#[test]
fn an_agent_whose_command_can_be_read_in_several_ways_is_listed_once() {
    for script in [
        r#"N=node; N=nodejs; $N wrap.js claude -p Go --allowedTools "Bash(npm test)""#,
        r#"N=bash; N=sh; $N -c 'claude -p Go --allowedTools "Bash(npm test)"; codex exec Go'"#,
        r#"sandbox -- bash -c 'claude -p Go --allowedTools "Bash(npm test)"'"#,
    ] {
        let project = Project::new();
        let job = json!({"runs-on": "ubuntu-latest", "steps": [{"run": script}]});
        let workflow = json!({"on": "push", "jobs": {"agent": job}});
        project.write(".github/workflows/a.yml", workflow.to_string());
        let listed = rows(&project, &["--allows", "npm test"]);
        assert_eq!(listed, [".github/workflows/a.yml npm test"], "{script}");
    }
}

#[test]
fn the_past_is_asked_with_rev() {
    let project = Project::with_git();
    let earlier = project.write(SETTINGS, approving(&["git *"])).commit();
    project.remove(SETTINGS).commit();
    assert!(rows(&project, &["--allows", "git push"]).is_empty());
    let then = rows(&project, &["--allows", "git push", "--rev", &earlier]);
    assert_eq!(then, [".claude/settings.json git *"]);
    project
        .run(&["list", "--rev", "nowhere"])
        .expect_refusal("`nowhere`");
}

#[test]
fn a_folder_holds_clones_and_mirrors_and_names_those_that_it_cannot_read() {
    let (origin, folder) = (Project::with_git(), Project::new());
    origin.write(SETTINGS, approving(&["git *"])).commit();
    let origin = origin.root().to_str().unwrap();
    folder.git(&["clone", origin, "a"]);
    folder.git(&["clone", "--mirror", origin, "team/b.git"]);
    folder.git(&["clone", "--no-checkout", origin, "c"]);
    folder.git(&["init", "--bare", "empty.git"]);
    folder.write(&format!("loose/{SETTINGS}"), approving(&["git *"]));
    let expected = ["a", "c", "team/b.git", "loose"].map(|it| format!("{it}/{SETTINGS} git *"));
    assert_eq!(rows(&folder, &["--allows", "git push"]), expected);
    assert_eq!(rows(&folder, &["a", "c"]), expected[..2]);
    assert_eq!(
        rows(&folder, &["team/b.git"]),
        [format!("{SETTINGS} git *")]
    );
    let listed = folder.run(&["list", "--format", "json"]);
    assert_eq!(
        (listed.status, &listed.json()["grants"][0]["repository"]),
        (0, &json!("a"))
    );

    folder.remove("team/b.git/HEAD");
    let damaged = folder.run(&["list", "--allows", "git push"]);
    damaged.expect_refusal("may be incomplete: team/b.git: ");
    assert!(damaged.stdout.contains("c/.claude/settings.json:1"));
}

#[test]
fn no_clone_drops_out_of_an_answer_unnamed() {
    let (origin, folder) = (Project::with_git(), Project::new());
    origin.write(SETTINGS, approving(&["git *"])).commit();
    let origin = origin.root().to_str().unwrap();
    folder.git(&["clone", "--mirror", origin, "host/group/team/a.git"]);
    folder.git(&["clone", origin, "b"]);
    folder.write(&format!("b/{POLICY}"), "exclude: [.claude]");
    folder.write(POLICY, "unknown: 1");
    let answer = folder.run(&["list", "--allows", "git push"]);
    assert!(answer.stdout.contains("host/group/team/a.git/.claude"));
    answer.expect_refusal("1 file that the policy of b excludes");
    answer.expect_refusal("may be incomplete: beside the clones");
}

#[test]
fn one_permission_has_one_spelling_and_a_hook_names_its_event() {
    const RULES: &str = "Bash(git:*),mcp__db__query,Edit(docs/**),WebFetch(domain:example.com)";
    let project = Project::new();
    let skill = format!("---\nname: a\ndescription: Works.\nallowed-tools: {RULES}\n---\n");
    project.write(".claude/skills/a/SKILL.md", skill);
    let step = format!("- run: claude -p 'Review this' --allowedTools '{RULES}'");
    project.write(
        ".github/workflows/a.yml",
        format!("on: push\njobs:\n a:\n  steps:\n  {step}\n"),
    );
    let hook = json!([{"hooks": [{"type": "command", "command": "make"}]}]);
    project.write(
        SETTINGS,
        json!({"hooks": {"Stop": hook, "SessionStart": hook}}).to_string(),
    );
    let listed = project.run(&["list", "--format", "json"]).json();
    for (kind, target) in [
        ("shell", "git *"),
        ("tool", "db__query"),
        ("file", "Edit(docs/**)"),
        ("web", "WebFetch(domain:example.com)"),
    ] {
        let grants = listed["grants"].as_array().unwrap().iter();
        assert_eq!(
            grants
                .filter(|it| it["kind"] == kind && it["target"] == target)
                .count(),
            2,
            "{target}: {listed:#}"
        );
    }
    let table = project.run(&["list"]).stdout;
    assert!(
        table.contains("Stop hook: make") && table.contains("SessionStart hook: make"),
        "{table}"
    );
}

#[test]
fn a_question_is_about_the_command_behind_a_wrapper_that_clients_ignore() {
    let project = Project::new();
    project.write(SETTINGS, approving(&["git *", "npm test"]));
    let listed = rows(&project, &["--allows", "timeout 5 git push"]);
    assert_eq!(listed, [".claude/settings.json git *"]);
    assert!(rows(&project, &["--allows", "sudo git push"]).is_empty());
}

#[test]
fn a_package_is_found_in_a_list_of_requirements_and_in_a_scripts_header() {
    let header = "# /// script\n# dependencies = [\n#   \"a[b]\",\n#   \"db==1.0\",\n# ]\n# tags = [\"other\"]\n# ///\n";
    for (command, file, text) in [
        ("uv run a.py", "a.py", header),
        (
            "pip install -r a.txt",
            "a.txt",
            "# other\ndb==1.0 ; os_name == 'posix' \\\n  --hash=sha256:00\n",
        ),
    ] {
        let project = Project::new();
        let hook = json!({"hooks": [{"type": "command", "command": command}]});
        project.write(SETTINGS, json!({"hooks": {"Stop": [hook]}}).to_string());
        project.write(file, text);
        assert_eq!(rows(&project, &["--package", "db@1.0"]).len(), 1, "{file}");
        assert!(rows(&project, &["--package", "db@2"]).is_empty());
        assert!(rows(&project, &["--package", "other"]).is_empty());
    }
}
