//! Every kind of grant shows when it went, though a gate is silent about that.

use serde_json::json;

use super::{HOOK, PUBLISH, SERVER, SETTINGS, log, rows};
use crate::support::{POLICY, Project, flow};

const WORKFLOW: &str = ".github/workflows/agent.yml";
const SKILL: &str = "---\nname: tidy\ndescription: Tidies.\n---\n";

fn workflow(condition: &str, arguments: &str) -> String {
    format!(
        "on: issue_comment\njobs:\n  reply:\n    {condition}\n    runs-on: ubuntu-latest\n    \
         steps:\n    - uses: anthropics/claude-code-action@v1\n      with:\n        \
         anthropic_api_key: ${{{{ secrets.KEY }}}}\n        claude_args: {arguments}\n"
    )
}

/// The grants that `commit` moved in one direction, each as "kind target", in order.
fn moved(project: &Project, commit: &str, change: &str) -> Vec<String> {
    let report = log(
        project,
        &["--rev", commit, "--since", &format!("{commit}^")],
    )
    .json();
    let grants = report["commits"][0]["grants"]
        .as_array()
        .into_iter()
        .flatten();
    let grants = grants.filter(|grant| grant["change"] == change);
    let words = grants.map(|grant| ["kind", "target"].map(|it| grant[it].as_str().unwrap()));
    let mut found = Vec::from_iter(words.map(|words| words.join(" ")));
    found.sort();
    found
}

#[test]
fn deleting_files_takes_back_all_that_adding_them_gave() {
    let pushing = workflow("", "--allowedTools 'Bash(git push:*)'");
    let handing = workflow("", "--mcp-config ci/servers.json");
    let read = flow("read", "");
    let cases: [(&[(&str, &str)], &str); 7] = [
        (&[(WORKFLOW, &pushing)], "shell git push *"),
        (
            &[(WORKFLOW, &handing), ("ci/servers.json", SERVER)],
            "server web",
        ),
        (&[("read.flow.yaml", &read)], "flow read"),
        (
            &[("app/.claude/settings.json", PUBLISH), ("app/a.rs", "")],
            "shell npm publish",
        ),
        (
            &[(SETTINGS, HOOK), ("tools/tidy.sh", "make")],
            "autorun tools/tidy.sh",
        ),
        (&[(".claude/tidy.sh", "make")], "autorun .claude/tidy.sh"),
        (
            &[("skills/tidy/SKILL.md", SKILL), ("skills/tidy/a.py", "1")],
            "autorun skills/tidy/a.py",
        ),
    ];
    for (files, grant) in cases {
        let project = Project::with_git();
        project.commit();
        for (path, text) in files {
            project.write(path, text);
        }
        let came = project.commit();
        project.write("README.md", "1").commit();
        for (path, _) in files {
            project.remove(path);
        }
        let went = project.commit();
        let given = moved(&project, &came, "widened");
        assert!(given.iter().any(|it| it == grant), "{grant} in {given:?}");
        assert_eq!(moved(&project, &went, "narrowed"), given);
        assert!(moved(&project, &went, "widened").is_empty(), "{grant}");
        assert_eq!(
            log(&project, &[]).json()["commits"][0]["consent_status"],
            "not needed"
        );
    }
}

#[test]
fn a_new_condition_narrows_a_job() {
    let project = Project::with_git();
    project.write(WORKFLOW, workflow("", "--verbose")).commit();
    let limited = workflow("if: github.actor == 'lead'", "--verbose");
    let commit = project.write(WORKFLOW, limited).commit();
    assert_eq!(
        moved(&project, &commit, "narrowed"),
        ["trigger github.actor == 'lead'"]
    );
}

#[test]
fn a_renamed_job_loses_only_what_it_gave_up() {
    let project = Project::with_git();
    let pushing = workflow("", "--allowedTools 'Bash(git push:*)'");
    project.write(WORKFLOW, pushing).commit();
    let renamed = workflow("", "--verbose").replace("reply:", "answer:");
    let commit = project.write(WORKFLOW, renamed).commit();
    assert_eq!(moved(&project, &commit, "narrowed"), ["shell git push *"]);
}

#[test]
fn what_is_only_edited_or_moved_has_not_gone() {
    let project = Project::with_git();
    let (job, read) = (workflow("", "--verbose"), flow("read", ""));
    project.write(WORKFLOW, &job).write("a.flow.yaml", &read);
    project.write(SETTINGS, HOOK).write("tools/tidy.sh", "make");
    project.write(".mcp.json", SERVER).commit();
    project
        .remove(WORKFLOW)
        .write(".github/workflows/b.yml", job);
    project.remove("a.flow.yaml").write("b.flow.yaml", read);
    project.write(".mcp.json", SERVER.replace("a.example", "b.example"));
    let commit = project.write("tools/tidy.sh", "make all").commit();
    let edited = ["autorun tools/tidy.sh", "server web"];
    assert_eq!(moved(&project, &commit, "widened"), edited);
    assert!(moved(&project, &commit, "narrowed").is_empty());
}

#[test]
fn a_variable_added_to_a_called_action_has_not_left_its_caller() {
    let action = |variables: &str| {
        format!(
            "runs:\n  using: composite\n  steps:\n  - run: claude -p hello\n    shell: bash\n    env: {{{variables}}}\n"
        )
    };
    let project = Project::with_git();
    let caller =
        "on: push\njobs:\n  ask:\n    runs-on: ubuntu-latest\n    steps:\n    - uses: ./ask\n";
    project.write(WORKFLOW, caller);
    project.write("ask/action.yml", action("")).commit();
    let commit = project
        .write("ask/action.yml", action("PLUGINS: all"))
        .commit();
    assert_eq!(moved(&project, &commit, "widened"), ["environment PLUGINS"]);
    assert!(moved(&project, &commit, "narrowed").is_empty());
}

#[test]
fn a_broken_file_or_policy_hides_no_grant() {
    let project = Project::with_git();
    project.write(".mcp.json", SERVER).commit();
    let garbled = project.write(".mcp.json", "{").commit();
    project.write(".mcp.json", "{}").commit();
    assert_eq!(moved(&project, &garbled, "narrowed"), ["server web"]);

    let broken = project.write(POLICY, "https-only: true").commit();
    let came = project.write(SETTINGS, PUBLISH).commit();
    let outcome = log(&project, &["--since", &broken]);
    let expected = [
        format!("{came} widened shell {SETTINGS}"),
        format!("{came} fault"),
    ];
    assert_eq!(rows(&outcome), expected);
    outcome.expect_refusal("the policy is invalid");
}

#[test]
fn a_secret_in_what_went_stays_masked() {
    let project = Project::with_git();
    let secret = "k9Xw2LmQ7vBz4RtY8nPd";
    let arguments = format!("--allowedTools 'Bash(mysql -p{secret} db)'");
    project.write(WORKFLOW, workflow("", &arguments)).commit();
    project.remove(WORKFLOW).commit();
    let table = project.run(&["log", "--since", "HEAD^"]).stdout;
    assert!(
        table.contains("mysql") && !table.contains(secret),
        "{table}"
    );
}

#[test]
fn a_row_names_the_event_the_server_and_the_client() {
    let project = Project::with_git();
    let pins = json!({"tools": {"search": "0123456789abcdef"}});
    project.write(".chainweaver/web.mcp-pins.json", pins.to_string());
    project.write(".claude/skills/tidy/SKILL.md", SKILL);
    project.write(".claude/skills/tidy/a.py", "1");
    project.write(SETTINGS, HOOK).commit();
    let table = project.run(&["log"]).stdout;
    let table = Vec::from_iter(table.split_whitespace()).join(" ");
    for cells in [
        "Stop hook: sh tools/tidy.sh",
        "web: `search`",
        "claude .claude/skills/tidy/a.py",
    ] {
        assert!(table.contains(cells), "{cells} in {table}");
    }
}
