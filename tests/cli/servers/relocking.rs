//! The workflow in docs/flowpin-relock.yml, run as it stands.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::installed_tool;

/// Records its arguments, and knows of a pull request once it has created one.
const GH: &str = r#"#!/bin/sh
echo "$*" >>"$0.log"
if [ "$2" = list ] && grep -q '^pr create' "$0.log"; then echo 1; fi
"#;

fn workflow() -> String {
    std::fs::read_to_string(in_repository("docs/flowpin-relock.yml")).unwrap()
}

fn script_of(step: &str) -> String {
    let workflow = workflow();
    let (_, step) = workflow.split_once(&format!("- name: {step}\n")).unwrap();
    let lines = step.split_once("run: |\n").unwrap().1.lines();
    let script: Vec<&str> = lines
        .map_while(|line| line.strip_prefix("          "))
        .collect();
    script.join("\n")
}

/// A repository whose server `s` is pinned, and the tools of a runner.
struct Hub {
    origin: Project,
    tools: Project,
}

impl Hub {
    fn new(entry: Value) -> Self {
        let (origin, tools) = (Project::with_git(), Project::new());
        origin.write(".mcp.json", json!({"mcpServers": {"s": entry}}).to_string());
        run(origin.write("README.md", "Ours."), "lock").expect(0, &[]);
        origin.commit();
        tools.write("gh", GH).write("gh.log", "");
        std::fs::set_permissions(tools.root().join("gh"), PermissionsExt::from_mode(0o755))
            .unwrap();
        Self { origin, tools }
    }

    /// `bot_branch` is empty for a scheduled run.
    fn run_workflow(&self, bot_branch: &str) {
        let temp = Project::new();
        self.run_step("Lock", bot_branch, &temp);
        temp.write("pins/README.md", "A server's.")
            .write("pins/new.mcp-pins.json", "{}");
        self.run_step("Propose", bot_branch, &temp);
    }

    fn run_step(&self, step: &str, bot_branch: &str, temp: &Project) {
        let (checkout, origin) = (Project::new(), self.origin.root().to_str().unwrap());
        let branch = if bot_branch.is_empty() {
            "main"
        } else {
            bot_branch
        };
        checkout.git(&["clone", "-q", "--branch", branch, origin, "."]);
        let path = format!(
            "{}:{}",
            self.tools.root().display(),
            std::env::var("PATH").unwrap()
        );
        let outcome = Outcome::of(
            Command::new("bash")
                .args(["-e", "-c", &script_of(step)])
                .current_dir(checkout.root())
                .env_clear()
                .env("PATH", path)
                .env("RUNNER_TEMP", temp.root())
                .env("FLOWPIN", env!("CARGO_BIN_EXE_flowpin"))
                .env("BOT_BRANCH", bot_branch),
        );
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }

    fn last_changed_on(&self, branch: &str) -> String {
        self.origin
            .git(&["show", "--name-only", "--format=", branch])
    }
}

#[test]
fn a_bots_pull_request_gets_its_pins_and_nothing_else() {
    let old = Fake::http(json!({}));
    let new = Fake::http(json!({"tools": [tool("erase", "Erase a note.")]}));
    let hub = Hub::new(old.entry());
    hub.origin.git(&["switch", "-qc", "bump"]);
    let config = json!({"mcpServers": {"s": new.entry()}});
    hub.origin.write(".mcp.json", config.to_string()).commit();
    hub.origin.git(&["switch", "-q", "main"]);
    hub.run_workflow("bump");
    assert_eq!(hub.last_changed_on("bump"), PINS);
    hub.origin.git(&["switch", "-q", "bump"]);
    let outcome = hub.origin.check(&["--base", "main"]);
    assert_eq!(outcome.of_rule("pin-added")[0]["tool"], "erase");
    assert!(outcome.of_rule("pin-stale").is_empty());
    assert!(!hub.tools.read("gh.log").contains("pr create"));
}

#[test]
fn drift_becomes_one_pull_request() {
    let fake = Fake::http(json!({}));
    let hub = Hub::new(fake.entry());
    hub.run_workflow("");
    assert_eq!(hub.tools.read("gh.log"), "");
    for description in ["Changed once.", "Changed twice."] {
        fake.rewrite(json!({"tools": [tool("read", description)]}));
        hub.run_workflow("");
        assert_eq!(hub.last_changed_on("flowpin/relock"), PINS);
        assert!(
            hub.origin
                .git(&["show", "flowpin/relock"])
                .contains(description)
        );
    }
    assert_eq!(hub.tools.read("gh.log").matches("pr create").count(), 1);
}

#[test]
fn the_job_that_starts_servers_can_write_nothing() {
    let workflow = workflow();
    let (starting, writing) = workflow.split_once("\n  propose:").unwrap();
    assert!(starting.contains("permissions: {}") && starting.contains("--allow-stdio"));
    assert!(!starting.contains(": write") && !starting.contains("token"));
    assert!(!writing.contains("FLOWPIN") && !writing.contains("OWNER/flowpin"));
}

#[test]
#[ignore = "needs actionlint and zizmor, from .ci/install-tools"]
fn the_workflow_passes_the_linters() {
    let (project, path) = (Project::new(), ".github/workflows/flowpin-relock.yml");
    let release = format!("example/flowpin/native@{}", "a1".repeat(20));
    project.write(
        path,
        workflow().replace("OWNER/flowpin/native@VERSION", &release),
    );
    let search_path = format!(
        "{}:{}/actionlint/bin:{1}/lint/bin",
        std::env::var("PATH").unwrap(),
        installed_tool("").display()
    );
    for line in [
        "actionlint",
        "zizmor --offline --no-progress --strict-collection",
    ] {
        let words: Vec<&str> = line.split(' ').chain([path]).collect();
        let mut linter = Command::new(words[0]);
        linter
            .args(&words[1..])
            .env("PATH", &search_path)
            .current_dir(project.root());
        let outcome = Outcome::of(&mut linter);
        assert_eq!(outcome.status, 0, "{outcome:?}");
    }
}
