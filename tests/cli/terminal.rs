//! How much the terminal shows, and how it counts the rest.

use serde_json::{Value, json};

use crate::reports::formats::check_in_every_format;
use crate::support::{Project, flow};

const BASE: [&str; 2] = ["--base", "HEAD"];

/// The report, once it is known to show or count every finding.
fn terminal(project: &Project, args: &[&str]) -> String {
    check_in_every_format(project, args);
    project.run(&[&["check"], args].concat()).stdout
}

fn snippets(report: &str) -> usize {
    report.lines().filter(|line| line.contains(" ^")).count()
}

fn approve_in_files(project: &Project, number: usize) {
    for index in 0..number {
        let settings = json!({"permissions": {"allow": [format!("Bash(make t{index})")]}});
        let path = format!("p{index}/.claude/settings.json");
        project.write(&path, settings.to_string());
    }
}

fn lock(project: &Project, description: &str) -> String {
    let tools = (0..30).map(|number| {
        let description = format!("{description} {number}.");
        json!({"name": format!("t{number}"), "description": description,
            "inputSchema": {"type": "object"}})
    });
    let listing = json!({"tools": Value::from_iter(tools)});
    project.write("listing.json", listing.to_string());
    let outcome = project.run(&["lock", "web", "--from", "listing.json"]);
    outcome.stdout
}

#[test]
fn a_small_change_is_snippets_and_a_large_one_a_digest() {
    let project = Project::with_git();
    project.commit();
    approve_in_files(&project, 5);
    let small = terminal(&project, &BASE);
    assert_eq!(snippets(&small), 5, "{small}");
    assert!(!small.contains("newly permits") && !small.contains("Not shown"));

    approve_in_files(&project, 100);
    project.write("a.flow.yaml", flow("a", "input_schema_ref: os:system\n"));
    let large = terminal(&project, &BASE);
    assert!(large.starts_with("error[schema-ref-denied]"), "{large}");
    assert!(large.lines().count() <= 40, "{large}");
    assert_eq!(snippets(&large), 1, "{large}");
    assert_eq!(large.matches("`make t0`").count(), 1, "{large}");
    assert!(!large.contains("Errors:"), "{large}");
    let shown = large.matches("may now run").count();
    assert!(large.contains(&format!("and {} more\n", 100 - shown)));
    assert!(large.contains("`--format json`"), "{large}");
}

#[test]
fn the_same_change_in_two_files_is_said_once() {
    let project = Project::with_git();
    project.commit();
    let config = r#"{"mcpServers": {"web": {"url": "https://mcp.example.com/mcp"}}}"#;
    project.write(".mcp.json", config);
    let report = terminal(project.write(".cursor/mcp.json", config), &BASE);
    assert_eq!(report.matches("is added").count(), 1, "{report}");
    assert!(report.contains("(.cursor/mcp.json:1 and .mcp.json:1)"));
}

#[test]
fn a_hundred_like_faults_are_not_a_hundred_snippets_and_hide_no_other() {
    let project = Project::with_git();
    for index in 0..100 {
        let text = flow(
            &format!("f{index}"),
            "input_schema_ref: os:system\nstray: 1\n",
        );
        project.write(&format!("{index}.flow.yaml"), text);
    }
    project.write("z.flow.yaml", flow("z", "status: never\n"));
    let report = terminal(&project, &[]);
    assert_eq!(snippets(&report), 10 + 3 + 1, "{report}");
    let counts = "80 error[schema-ref-denied], 87 warning[unknown-field].";
    assert!(report.contains(counts), "{report}");

    project.commit();
    let again = terminal(&project, &BASE);
    assert!(again.lines().count() <= 40, "{again}");
    assert!(again.contains("181 existing"), "{again}");
}

#[test]
fn lock_says_that_it_only_records() {
    let project = Project::with_git();
    let first = lock(&project, "Reads page");
    assert!(first.starts_with("What is newly pinned:"), "{first}");
    assert!(first.contains("`lock` only records"), "{first}");
    let unchanged = lock(&project, "Reads page");
    assert_eq!(unchanged, "flowpin passed: no findings in 1 file\n");
}

#[test]
fn much_drift_is_a_digest_that_keeps_its_remedy() {
    let project = Project::with_git();
    lock(&project, "Reads page");
    project.commit();
    lock(&project, "Opens tab");
    project.git(&["checkout", ".chainweaver"]);
    let outcome = project.run(&["drift", "web", "--from", "listing.json"]);
    let report = &outcome.stdout;
    assert!(
        outcome.status == 1 && report.lines().count() <= 40,
        "{report}"
    );
    for part in ["“Opens tab", "30 error[drift]", "run `flowpin lock web"] {
        assert!(report.contains(part), "{part} is not in {report}");
    }
}
