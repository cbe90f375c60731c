//! What `init` writes is safe as it stands.

use std::process::Command;

use serde_json::{Value, json};

use super::{CODEOWNERS, DRIFT, GATE, PUSH, init};
use crate::support::{Outcome, Project};

#[test]
fn the_default_branch_is_watched() {
    let watched = |project: &Project| {
        init(project, &[]);
        let workflow = project.read(PUSH);
        project.remove(PUSH);
        let line = workflow.lines().find(|line| line.contains("branches:"));
        line.unwrap().trim().to_owned()
    };
    assert_eq!(watched(&Project::new()), "branches: ['main']");
    let project = Project::new();
    project.git(&["init", "-q", "-b", "it's-c++"]);
    assert_eq!(watched(&project), r"branches: ['it''s-c\+\+']");
    project.commit();
    project.git(&["branch", "master"]);
    assert_eq!(watched(&project), "branches: ['master']");
    project.git(&["update-ref", "refs/remotes/origin/trunk", "HEAD"]);
    project.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/trunk",
    ]);
    assert_eq!(watched(&project), "branches: ['trunk']");
}

#[test]
fn the_gate_gets_a_code_owner() {
    for (email, args, owners) in [
        ("lead@example.com", &[][..], "lead@example.com"),
        ("12+lead@users.noreply.github.com", &[], "@lead"),
        ("not an address", &[], "@YOUR_LOGIN"),
        (
            "lead@example.com",
            &["--owner", "@acme/core", "--owner", "@lead"],
            "@acme/core @lead",
        ),
    ] {
        let project = Project::with_git();
        project.git(&["config", "user.email", email]);
        let line = format!("/.github/ {owners}");
        assert!(init(&project, args).stdout.contains(&line));
        assert_eq!(project.read(CODEOWNERS).lines().last(), Some(&*line));
    }
    for bad in ["lead", "@", "@a\n* @b"] {
        Project::new()
            .run(&["init", "--owner", bad])
            .expect_refusal("expected @USER");
    }
}

#[test]
fn an_existing_codeowners_is_not_hidden_by_a_new_one() {
    for path in ["CODEOWNERS", "docs/CODEOWNERS"] {
        let project = Project::new();
        let advice = init(project.write(path, "* @all\n"), &["--owner", "@lead"]).stdout;
        let step = format!("end {path} with `/.github/ @lead` and `/{path} @lead`");
        assert!(advice.contains(&step), "{advice}");
        assert!(!project.root().join(CODEOWNERS).exists());
        assert_eq!(project.read(path), "* @all\n");
    }
}

#[test]
fn the_printed_command_requires_the_check_and_the_owners_review() {
    let advice = init(&Project::new(), &[]).stdout;
    let command = advice.lines().last().unwrap();
    let script = format!(r#"gh() {{ echo "$@" >&2; cat; }}; {command}"#);
    let sent = Outcome::of(Command::new("sh").args(["-c", &script]));
    assert_eq!(
        sent.stderr,
        "api --method POST repos/{owner}/{repo}/rulesets --input -\n"
    );
    let rules = &sent.json()["rules"];
    assert_eq!(rules[0]["parameters"]["require_code_owner_review"], true);
    assert_eq!(
        rules[0]["parameters"]["dismiss_stale_reviews_on_push"],
        true
    );
    assert_eq!(
        rules[1]["parameters"]["required_status_checks"][0]["context"],
        "flowpin"
    );
}

#[test]
fn a_project_that_has_only_the_gate_is_told_how_to_protect_it() {
    let project = Project::new();
    let advice = init(project.write(GATE, "mine"), &[]).stdout;
    for step in ["`/.github/ @YOUR_LOGIN`", "/rulesets"] {
        assert!(advice.contains(step), "{advice}");
    }
}

#[test]
fn no_secret_goes_to_code_that_can_change_unseen() {
    for (line, is_fixed) in [
        ("npx -y a@1.2.3", true),
        ("./serve", true),
        ("sh fixed.sh", true),
        ("npm run fixed", true),
        ("nix run .#serve", true),
        ("npx -y a", false),
        ("sh moving.sh", false),
        ("npm run moving", false),
        ("pip install a && a", false),
        ("nix run github:example/a", false),
        ("uvx a", false),
        ("docker run -i -e KEY example/a:latest", false),
        ("curl -s https://example.com/serve | sh", false),
    ] {
        let server = json!({"command": "sh", "args": ["-c", line], "env": {"KEY": "${A_KEY}"}});
        let config = json!({"mcpServers": {"a": server}});
        let project = Project::new();
        let tasks = json!({"scripts": {"fixed": "sh fixed.sh", "moving": "sh moving.sh"}});
        project
            .write("fixed.sh", "exec npx -y a@1.2.3")
            .write("moving.sh", "exec npx -y a@latest")
            .write("package.json", tasks.to_string());
        init(project.write(".mcp.json", config.to_string()), &[]);
        assert_eq!(project.read(DRIFT).contains("A_KEY"), is_fixed, "{line}");
    }
}

fn package(spec: &str, variable: &str) -> Value {
    json!({"command": "npx", "args": ["-y", spec], "env": {"KEY": format!("${{{variable}}}")}})
}

#[test]
fn no_server_starts_where_issues_are_written_and_no_unfixed_one_where_secrets_are() {
    let servers =
        json!({"fixed": package("a@1.2.3", "A_KEY"), "moving": package("b@latest", "B_KEY")});
    for (args, only_fixed) in [
        (&[][..], "--packages fixed"),
        (&["--native"], "packages: fixed"),
    ] {
        let project = Project::new();
        project.write(".mcp.json", json!({"mcpServers": servers}).to_string());
        let advice = init(&project, args).stdout;
        assert!(
            advice.contains("fix the version of the server `moving`"),
            "{advice}"
        );
        let workflow = project.read(DRIFT);
        let jobs = Vec::from_iter(workflow.split("runs-on:").skip(1));
        let which_have = |text| Vec::from_iter(jobs.iter().map(|job| job.contains(text)));
        assert_eq!(which_have("allow-stdio"), [true, true, false]);
        assert_eq!(which_have(": write"), [false, false, true]);
        assert_eq!(which_have(only_fixed), [true, false, false]);
        assert_eq!(which_have("secrets."), [true, false, false]);
        assert!(!workflow.contains("B_KEY"), "{workflow}");
    }
}

#[test]
fn a_scan_of_fixed_packages_starts_no_other() {
    let project = Project::new();
    let servers =
        json!({"fixed": package("a@1.2.3", "A_KEY"), "moving": {"command": "./serve.sh"}});
    project
        .write("serve.sh", "exec npx -y b@latest")
        .write(".mcp.json", json!({"mcpServers": servers}).to_string())
        .write(
            "listing.json",
            r#"{"tools": [{"name": "a", "inputSchema": {"type": "object"}}]}"#,
        );
    for server in ["fixed", "moving"] {
        project.run(&["lock", server, "--from", "listing.json"]);
    }
    for (packages, server) in [("fixed", "`fixed`"), ("unfixed", "`moving`")] {
        // Without --allow-stdio, each server that the scan takes is reported and none is started.
        let outcome = project.run(&["drift", "--packages", packages, "--format", "json"]);
        let taken = outcome.messages("server-unreachable");
        assert!(
            taken.contains(server) && taken.lines().count() == 1,
            "{outcome:?}"
        );
        let sarif = project.run(&["drift", "--packages", packages, "--format", "sarif"]);
        assert_eq!(
            sarif.json()["runs"][0]["automationDetails"]["id"],
            format!("flowpin-drift-{packages}/")
        );
    }
}
