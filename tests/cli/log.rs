//! `flowpin log`, without GitHub.

mod skipping;
mod turnover;

use serde_json::Value;

use crate::support::{Outcome, POLICY, Project, flowpin};

const SETTINGS: &str = ".claude/settings.json";
const PUBLISH: &str = r#"{"permissions": {"allow": ["Bash(npm publish)"]}}"#;
const SERVER: &str = r#"{"mcpServers": {"web": {"type": "http", "url": "https://a.example/mcp"}}}"#;
const HOOK: &str =
    r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh tools/tidy.sh"}]}]}}"#;

fn log(project: &Project, args: &[&str]) -> Outcome {
    project.run(&[&["log", "--format", "json"], args].concat())
}

/// Each grant and fault of a log as "commit change kind path", or "commit fault".
fn rows(outcome: &Outcome) -> Vec<String> {
    let text = |value: &Value, field: &str| value[field].as_str().unwrap().to_owned();
    let mut rows = Vec::new();
    for entry in outcome.json()["commits"].as_array().unwrap() {
        let id = text(entry, "commit");
        for grant in entry["grants"].as_array().unwrap() {
            let fields = ["change", "kind", "path"].map(|field| text(grant, field));
            rows.push(format!("{id} {}", fields.join(" ")));
        }
        rows.extend(entry["fault"].as_str().map(|_| format!("{id} fault")));
    }
    rows
}

/// A server in the first commit, and an approval that comes and goes among other work.
fn history() -> (Project, [String; 3]) {
    let project = Project::with_git();
    let first = project.write(".mcp.json", SERVER).commit();
    project.write("src/a.rs", "1").commit();
    let came = project.write(SETTINGS, PUBLISH).commit();
    project.write("src/a.rs", "2").commit();
    let went = project.remove(SETTINGS).commit();
    project.write("src/b.rs", "1").commit();
    let rows = [
        format!("{went} narrowed shell {SETTINGS}"),
        format!("{came} widened shell {SETTINGS}"),
        format!("{first} widened server .mcp.json"),
    ];
    (project, rows)
}

#[test]
fn it_says_when_each_grant_came_and_went_and_judges_nothing_else() {
    let (project, expected) = history();
    project.write(".cursor/mcp.json", SERVER);
    let outcome = log(&project, &[]);
    assert_eq!((rows(&outcome), outcome.status), (expected.to_vec(), 0));
    let report = outcome.json();
    assert_eq!([&report["commits_read"], &report["commits_judged"]], [6, 3]);
    let statuses = [0, 1].map(|index| &report["commits"][index]["consent_status"]);
    assert_eq!(statuses, ["not needed", "not looked up"]);
    assert!(outcome.stderr.contains("set GITHUB_TOKEN"), "{outcome:?}");

    let came = &expected[1][..40];
    let seconds = project.git(&["log", "-1", "--format=%ct", came]);
    let time = jiff::Timestamp::from_second(seconds.parse().unwrap()).unwrap();
    assert_eq!(report["commits"][1]["time"], time.to_string());
    let table = project.run(&["log"]).stdout;
    let words = Vec::from_iter(table.lines().nth(2).unwrap().split_whitespace());
    let day = time.strftime("%F");
    let row = format!("{day} {came} test widened shell claude npm publish {SETTINGS}:1");
    assert_eq!(words.join(" "), row);
    assert!(
        project
            .run(&["log", "--format=markdown"])
            .stdout
            .contains(came)
    );
}

#[test]
fn a_path_and_a_range_narrow_it() {
    let (project, expected) = history();
    assert_eq!(rows(&log(&project, &[".claude"])), expected[..2]);
    assert_eq!(rows(&log(&project, &[SETTINGS])), expected[..2]);
    assert_eq!(rows(&log(&project, &[".mcp.json"])), expected[2..]);
    let range = ["--since", "HEAD~5", "--rev", "HEAD~2"];
    assert_eq!(rows(&log(&project, &range)), expected[1..2]);
    let quiet = project.run(&["log", ".mcp.json", "--since", "HEAD^"]);
    assert_eq!(quiet.stdout, "No grant changed in 1 commit.\n");

    log(&project, &[".cluade"]).expect_refusal("none of these commits has .cluade");
    log(&project, &["--rev", "nowhere"]).expect_refusal("`nowhere` is not in this repository");
    log(&project, &["--rev=HEAD^", "--since=HEAD"])
        .expect_refusal("not in the first-parent history");
    log(&Project::new(), &[]).expect_refusal("is in no git repository");
    log(&Project::with_git(), &[]).expect_refusal("`HEAD` is not in this repository");
}

#[test]
fn a_folder_with_its_own_policy_is_the_root() {
    let project = Project::with_git();
    project.write(&format!("app/{POLICY}"), "https_only: true");
    project.write("app/tools/tidy.sh", "echo 1");
    let hook = project.write(&format!("app/{SETTINGS}"), HOOK).commit();
    project
        .write("tools/tidy.sh", "echo 2")
        .write(".mcp.json", SERVER)
        .commit();
    let edit = project.write("app/tools/tidy.sh", "echo 3").commit();
    let found = rows(&log(&project, &["app"]));
    assert_eq!(found[0], format!("{edit} widened autorun tools/tidy.sh"));
    assert_eq!(found[1], format!("{hook} widened autorun {SETTINGS}"));
}

#[test]
fn a_merge_answers_for_what_its_branch_brought() {
    let project = Project::with_git();
    project.commit();
    project.git(&["checkout", "-qb", "side"]);
    project.write(".mcp.json", SERVER).commit();
    project
        .remove(".mcp.json")
        .write(SETTINGS, PUBLISH)
        .commit();
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-ff", "-m", "merge", "side"]);
    let merge = project.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        rows(&log(&project, &[])),
        [format!("{merge} widened shell {SETTINGS}")]
    );
}

#[test]
fn what_needs_consent_is_listed_though_it_is_no_grant() {
    let project = Project::with_git();
    project.commit();
    let edit = project.write(POLICY, "exclude: [.claude]").commit();
    let table = project.run(&["log"]).stdout;
    let row = table.lines().find(|row| row.contains(&edit)).unwrap();
    assert!(
        row.contains("policy-changed") && row.contains("now excludes `.claude`"),
        "{row}"
    );

    let hidden = project.write(SETTINGS, PUBLISH).commit();
    let outside = Project::new();
    let file = outside.write("org.yml", "").root().join("org.yml");
    let found = rows(&log(&project, &["--org-policy", file.to_str().unwrap()]));
    assert_eq!(found, [format!("{hidden} widened shell {SETTINGS}")]);
}

#[test]
fn a_mirror_has_the_same_log_whatever_its_replace_refs_say() {
    let (project, expected) = history();
    project.git(&["replace", "--graft", "HEAD"]);
    project.git(&["clone", "-q", "--mirror", ".", "mirror.git"]);
    project.git(&["-C", "mirror.git", "config", "core.useReplaceRefs", "true"]);
    assert_eq!(rows(&log(&project, &["mirror.git"])), expected);
    assert_eq!(rows(&log(&project, &["mirror.git/.claude"])), expected[..2]);
    let inside =
        Outcome::of(flowpin(&project.root().join("mirror.git")).args(["log", "--format=json"]));
    assert_eq!(rows(&inside), expected);
}

#[test]
fn a_shallow_clone_says_so_and_blames_nobody_for_what_stood() {
    let (project, expected) = history();
    let url = format!("file://{}", project.root().display());
    project.git(&["clone", "-q", "--depth=3", &url, "shallow"]);
    let oldest = project.git(&["rev-parse", "HEAD~2"]);
    let outcome = log(&project, &["shallow"]);
    assert_eq!(
        rows(&outcome),
        [expected[0].clone(), format!("{oldest} fault")]
    );
    outcome.expect_refusal("git fetch --unshallow");
    assert_eq!(outcome.json()["complete"], false);
    let page = project.run(&["log", "shallow", "--format=markdown"]).stdout;
    assert!(page.contains("this clone is shallow"), "{page}");
    assert_eq!(log(&project, &["shallow", "--since", &oldest]).status, 0);
}

#[test]
fn it_names_each_commit_that_it_cannot_judge_and_carries_on() {
    let project = Project::with_git();
    let first = project.write(".mcp.json", SERVER).commit();
    let garbled = project.write(".cursor/mcp.json", "{").commit();
    project.remove(".cursor/mcp.json").commit();
    project.write(POLICY, "https-only: true").commit();
    let blind = project.write("src/a.rs", "1").commit();
    project.remove(POLICY).commit();
    let last = project.write(SETTINGS, PUBLISH).commit();
    let outcome = log(&project, &[]);
    let expected = [
        format!("{last} widened shell {SETTINGS}"),
        format!("{blind} fault"),
        format!("{garbled} fault"),
        format!("{first} widened server .mcp.json"),
    ];
    assert_eq!(rows(&outcome), expected);
    outcome.expect_refusal(&format!("cannot judge {blind}:\nthe policy is invalid"));
    outcome.expect_refusal(&format!("cannot judge {garbled}:\n.cursor/mcp.json:1"));
}

#[test]
fn a_missing_object_costs_only_the_commits_that_need_it() {
    let (project, expected) = history();
    let blob = project.git(&["rev-parse", &format!("HEAD~3:{SETTINGS}")]);
    project.remove(&format!(".git/objects/{}/{}", &blob[..2], &blob[2..]));
    let outcome = log(&project, &[]);
    outcome.expect_refusal(&format!("cannot read {SETTINGS}"));
    let found = rows(&outcome);
    assert_eq!(
        found[2..],
        [format!("{} fault", &expected[1][..40]), expected[2].clone()]
    );
}

#[test]
fn what_a_commits_author_wrote_stays_text() {
    let project = Project::with_git();
    let name = "@all | [x](https://a.example) \u{1b}[2J\u{202e} ##[error]x ::error::x `x";
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    project.write(SETTINGS, PUBLISH).git(&["add", "."]);
    let author = format!("--author={name} <a@example.com>");
    project.git(&["commit", "-q", &author, "-m", &format!("{name} {token}")]);
    for format in ["table", "markdown", "json"] {
        let text = project.run(&["log", "--format", format]).stdout;
        for live in ["\u{1b}", "\u{202e}", "##[", "::", &token] {
            assert!(!text.contains(live), "{live:?} in {text}");
        }
    }
    assert_eq!(log(&project, &[]).json()["commits"][0]["author"], name);
    let page = project.run(&["log", "--format=markdown"]).stdout;
    let row = page.lines().nth(2).unwrap();
    let outside_code: String = row.split('`').step_by(2).collect();
    assert_eq!(outside_code.replace(' ', ""), "|".repeat(9));
    assert_eq!(row.replace("\\|", "").matches('|').count(), 9);
}
