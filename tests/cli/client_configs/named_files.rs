//! Files that a config names, and grants that move between files.

use serde_json::{Value, json};

use crate::support::{Outcome, Project};

const CLAUDE: &str = ".claude/settings.json";

fn compare(base: &Project, head: &Project) -> Outcome {
    head.check(&["--base-dir", base.root().to_str().unwrap()])
}

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

/// Edits `path` beside a config that stays as it is.
fn edit(config: (&str, &str), path: &str, [old, new]: [&str; 2]) -> Outcome {
    compare(
        &project(&[config, (path, old)]),
        &project(&[config, (path, new)]),
    )
}

fn gates(config: &str, settings: &Value, path: &str) -> bool {
    let outcome = edit((config, &settings.to_string()), path, ["one", "two"]);
    !outcome.of_rule("autorun-changed").is_empty()
}

#[test]
fn what_a_variable_loads_is_followed() {
    for (name, value, path, expected) in [
        ("BASH_ENV", "./env", "env", true),
        ("CLAUDE_ENV_FILE", "$CLAUDE_PROJECT_DIR/a/b", "a/b", true),
        ("NODE_OPTIONS", "--no-warnings -r ./a.js", "a.js", true),
        ("NODE_OPTIONS", "--import=./a.mjs", "a.mjs", true),
        ("GIT_SSH_COMMAND", "sh tools/ssh -v", "tools/ssh", true),
        ("PATH", "./bin:$PATH", "bin/git", true),
        ("PYTHONPATH", "src", "src/sitecustomize.py", true),
        ("PYTHONPATH", "src", "src/app.py", false),
        ("PATH", "/bin:$PATH", "bin/git", false),
        ("NOTES", "./a.js", "a.js", false),
    ] {
        let server = json!({"s": {"command": "s", "env": {name: value}}});
        let hook = json!({"hooks": {"stop": [{"bash": "a", "env": {name: value}}]}});
        for (config, settings) in [
            (CLAUDE, json!({"env": {name: value}})),
            (".mcp.json", server),
            (".github/hooks/a.json", hook),
        ] {
            assert_eq!(gates(config, &settings, path), expected, "{settings}");
        }
    }
}

#[test]
fn opencodes_files_count_unless_they_are_prose() {
    let server = json!({"mcp": {"s": {"type": "local", "command": ["a", "{file:./x}"]}}});
    for (settings, path, expected) in [
        (server, "x", true),
        (
            json!({"permission": {"bash": {"{file:x}": "allow"}}}),
            "x",
            true,
        ),
        (json!({"plugin": ["./p.ts"]}), "p.ts", true),
        (json!({"plugin": [["file://./p", {}]]}), "p/index.ts", true),
        (json!({"plugin": ["p"]}), "p/index.ts", false),
        (
            json!({"agent": {"a": {"prompt": "{file:./x}"}}}),
            "x",
            false,
        ),
    ] {
        assert_eq!(
            gates("opencode.json", &settings, path),
            expected,
            "{settings}"
        );
    }
}

#[test]
fn the_dockerfile_of_cursors_cloud_agent_is_followed() {
    for (named, path, expected) in [
        ("Dockerfile", ".cursor/Dockerfile", true),
        ("../ci/image", "ci/image", true),
        ("Dockerfile", "Dockerfile", false),
    ] {
        let settings = json!({"build": {"dockerfile": named}});
        let config = ".cursor/environment.json";
        assert_eq!(gates(config, &settings, path), expected, "{path}");
    }
}

#[test]
fn a_file_of_values_is_named_and_never_shown() {
    let server = json!({"servers": {"s": {"command": "s", "envFile": "${workspaceFolder}/vars"}}});
    let config = (".vscode/mcp.json", &*server.to_string());
    let outcome = edit(config, "vars", ["A=orchid", "A=tulip"]);
    let expected = "review autorun-changed .vscode/mcp.json:1";
    assert!(outcome.findings().contains(&expected.to_owned()));
    assert!(!outcome.stdout.contains("tulip"));
}

#[test]
fn a_hook_may_move_between_files_that_its_client_reads_alike() {
    let handlers = json!([{"hooks": [{"type": "command", "command": "guard"}]}]);
    let hooks = json!({"hooks": {"PreToolUse": handlers}}).to_string();
    for (from, to, status) in [
        (".claude/settings.local.json", CLAUDE, 0),
        (".github/hooks/a.json", ".github/hooks/b.json", 0),
        (CLAUDE, ".claude/Settings.json", 1),
        (CLAUDE, "app/.claude/settings.json", 1),
        (CLAUDE, ".codex/hooks.json", 1),
    ] {
        let outcome = compare(&project(&[(from, &hooks)]), &project(&[(to, &hooks)]));
        assert_eq!(outcome.status, status, "{to}");
    }
    let skipped = format!("{hooks} // note");
    let local = project(&[(".claude/settings.local.json", &hooks)]);
    compare(&local, &project(&[(CLAUDE, &skipped)])).expect(
        1,
        &[
            "warning ineffective-rule .claude/settings.json:1",
            "review permission-widened .claude/settings.local.json:1",
        ],
    );
}

#[test]
fn an_opencode_agents_limits_may_go_only_with_the_agent() {
    let limits = (".opencode/agent/a.md", "---\ntools: {bash: false}\n---\n");
    let rest = ("opencode.json", r#"{"agent": {"a": {"model": "m"}}}"#);
    let base = project(&[limits, rest]);
    compare(&base, &project(&[])).expect(0, &[]);
    assert_eq!(compare(&base, &project(&[rest])).status, 1);
}

#[test]
fn only_a_clients_skills_may_not_leave_for_somewhere_unread() {
    for (skill, status) in [
        ("skills/a/SKILL.md", 0),
        ("skills/.claude/skills/a/SKILL.md", 1),
    ] {
        let head = Project::new();
        head.link("skills", "missing");
        assert_eq!(compare(&project(&[(skill, "a")]), &head).status, status);
    }
}

#[test]
fn an_applications_own_variables_are_not_checked() {
    let head = project(&[(
        ".env",
        "DB_PASSWORD=Hn4kPz81cYe7\nGEMINI_API_KEY=Hn4kPz81cYe7",
    )]);
    head.link("app/.env", "../.env.local");
    let outcome = compare(&project(&[]), &head);
    outcome.expect(0, &[]);
    assert_eq!(outcome.json()["files"], json!([]));
}

const MANIFEST: &str = "p/.claude-plugin/plugin.json";
const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
/// What a file says at first, then with its prose edited, then with more power.
type Versions = [&'static str; 3];
const COMMAND: Versions = ["a", "b", "---\nallowed-tools: Edit\n---\n"];

#[test]
fn a_file_that_a_config_points_to_is_read_as_its_client_reads_it() {
    let agent = ["---\ntools: Edit\n---\na", "---\ntools: Edit\n---\nb", "a"];
    let role = [
        "",
        "developer_instructions = 'a'",
        "approval_policy = 'never'",
    ];
    let hooks = [
        "{}",
        r#"{"description": "a"}"#,
        r#"{"hooks": {"stop": [{"bash": "a"}]}}"#,
    ];
    let policy = [
        "",
        "# a",
        "[[rule]]\ntoolName = 'web_fetch'\ndecision = 'allow'",
    ];
    #[rustfmt::skip]
    let cases: [(&str, &str, &str, Versions); 15] = [
        (MANIFEST, r#"{"commands": "./x/"}"#, "p/x/y/a.md", COMMAND),
        (MANIFEST, r#"{"commands": {"a": {"source": "./X/a.md"}}}"#, "p/x/a.md", COMMAND),
        (MANIFEST, r#"{"agents": ["./x/a.md"]}"#, "p/x/a.md", agent),
        (MARKETPLACE, r#"{"plugins": [{"source": "./x/a"}]}"#, "x/a/commands/a.md", COMMAND),
        (MARKETPLACE, r#"{"plugins": [{"source": "./x", "agents": "./y"}]}"#, "x/y/a.md", agent),
        (MARKETPLACE, r#"{"metadata": {"pluginRoot": "./x"}, "plugins": [{"source": "a"}]}"#,
         "x/a/bin/git", ["a", "a", "b"]),
        (".codex/config.toml", "agents.a.config_file = 'roles/a'", ".codex/roles/a", role),
        (".vscode/settings.json", r#"{"chat.hookFilesLocations": {"x": true}}"#, "x/a.json", hooks),
        ("a.code-workspace", r#"{"settings": {"chat.hookFilesLocations": {"a.json": true}}}"#,
         "a.json", hooks),
        (".devcontainer/devcontainer.json",
         r#"{"customizations": {"vscode": {"settings": {"chat.hookFilesLocations": {"x": true}}}}}"#,
         "x/a.json", hooks),
        (".vscode/settings.json", r#"{"chat.agentFilesLocations": {"x": true}}"#, "x/a.md", agent),
        (".vscode/settings.json", r#"{"chat": {"modeFilesLocations": {"x": true}}}"#,
         "x/a.chatmode.md", agent),
        (".vscode/settings.json", r#"{"chat.promptFilesLocations": {"x": true}}"#,
         "x/a.prompt.md", agent),
        (".gemini/settings.json", r#"{"policyPaths": ["x"]}"#, "x/a.toml", policy),
        ("opencode.json", r#"{"command": {"a": {"template": "{file:./a.txt}"}}}"#,
         "a.txt", ["a", "b", "!`make`"]),
    ];
    for (config, text, path, [old, prose, wider]) in cases {
        assert_eq!(edit((config, text), path, [old, prose]).status, 0, "{text}");
        assert_eq!(edit((config, text), path, [old, wider]).status, 1, "{text}");
        let elsewhere = format!("other/{}", path.trim_start_matches('.'));
        assert_eq!(
            edit((config, text), &elsewhere, [old, wider]).status,
            0,
            "{text}"
        );
    }
}

#[test]
fn listing_a_folder_as_a_plugin_shows_what_it_grants() {
    let command = (".agents/a/commands/a.md", COMMAND[2]);
    let listed = r#"{"plugins": [{"source": "./.agents/a"}]}"#;
    let base = project(&[(MARKETPLACE, "{}"), command]);
    compare(&base, &project(&[(MARKETPLACE, listed), command]))
        .expect(1, &["review permission-widened .agents/a/commands/a.md:2"]);
}

#[test]
fn a_link_hides_no_file_that_is_pointed_to() {
    let manifest = (MANIFEST, r#"{"commands": "./x/y"}"#);
    let [base, head] = [COMMAND[0], COMMAND[2]].map(|text| {
        let project = project(&[manifest, ("real/y/a.md", text)]);
        project.link("p/x", "../real");
        project
    });
    compare(&base, &head).expect(1, &["review permission-widened real/y/a.md:2"]);
    let hidden = project(&[manifest]);
    hidden.link("p/x", "/elsewhere");
    compare(&project(&[manifest]), &hidden).expect(1, &["error unsafe-file p/x:1"]);
}
