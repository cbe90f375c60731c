//! Passing over commits loses nothing that `check` reports.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{PUBLISH, SERVER, SETTINGS, log};
use crate::support::{POLICY, Project, flow};

/// A path, and its mode and text, or `None` to delete it.
type Edit = (&'static str, Option<(&'static str, String)>);

const FILE: &str = "100644";

fn hook(event: &str, command: &str) -> String {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

fn job(step: &str) -> String {
    let steps = json!([{"run": step}, {"uses": "./.github/actions/setup"}, {
        "uses": "anthropics/claude-code-action@v1", "with": {"claude_args": "--mcp-config ci/servers.json"},
    }]);
    json!({"on": "push", "jobs": {"agent": {"runs-on": "ubuntu-latest", "steps": steps}}})
        .to_string()
}

/// The files that decide what is within reach, each with the texts that it may have.
fn callers() -> Vec<(&'static str, Vec<String>)> {
    let commands = [
        "sh tools/a.sh",
        "cd app && sh run.sh",
        "run-parts tools/parts",
        "sh tools/*.sh",
        "$TOOLS/deep.sh",
        "npm run tidy",
        "pnpm --filter app run tidy",
        "make tidy",
        "python3 tools/main.py",
        "./tools/hooks/guard.sh",
        "sh linked/run.sh",
    ];
    let hooks = commands
        .iter()
        .flat_map(|it| [hook("Stop", it), hook("PreToolUse", it)]);
    let installed = json!({"mcpServers": {"db": {"command": "node_modules/.bin/db"}}});
    let market = json!({"name": "m", "plugins": [{"name": "p", "source": "./tools"}]});
    let skill = "---\nname: s\ndescription: A skill.\n---\n";
    vec![
        (
            SETTINGS,
            hooks.chain([PUBLISH.into(), "{".into()]).collect(),
        ),
        (".mcp.json", vec![SERVER.into(), installed.to_string()]),
        (".github/workflows/agent.yml", commands.map(job).into()),
        (".claude-plugin/marketplace.json", vec![market.to_string()]),
        (
            "app/.claude-plugin/plugin.json",
            vec![r#"{"name": "p"}"#.into()],
        ),
        ("tools/SKILL.md", vec![skill.into()]),
        (
            "a.flow.yaml",
            vec![flow("a", "input_schema_ref: tools.helper:Model\n")],
        ),
        (
            POLICY,
            [
                "exclude: [tools]",
                "exclude: [.claude]",
                "schema_refs: {allow: [tools]}",
                "?",
            ]
            .map(Into::into)
            .into(),
        ),
        (
            ".gitattributes",
            vec!["*.sh eol=crlf".into(), "*.sh ident".into()],
        ),
    ]
}

/// The files that nothing but a caller gives a meaning.
fn others() -> Vec<(&'static str, Vec<String>)> {
    let texts = |texts: &[&str]| Vec::from_iter(texts.iter().map(|it| (*it).to_owned()));
    let both = |make: &dyn Fn(&str) -> Value| vec![make("1").to_string(), make("2").to_string()];
    let package = both(&|n| json!({"name": "app", "scripts": {"tidy": format!("sh run.sh {n}")}}));
    let lockfile = both(
        &|n| json!({"lockfileVersion": 3, "packages": {"node_modules/db": {"version": format!("{n}.0.0"), "bin": {"db": "x.js"}}}}),
    );
    let action = both(
        &|n| json!({"runs": {"using": "composite", "steps": [{"run": format!("curl {n}.example"), "shell": "sh"}]}}),
    );
    let scripts = "tools/a.sh tools/b.sh run.sh app/run.sh tools/parts/one far/away/deep.sh tools/hooks/guard.sh \
        tools/hooks/list.txt .claude/helper.sh app/hooks/x.sh app/src/x.js src/a.rs src/b.rs docs/a.md";
    let mut files = vec![
        ("package.json", package.clone()),
        ("app/package.json", package),
        ("package-lock.json", lockfile),
        (".github/actions/setup/action.yml", action),
        ("ci/servers.json", texts(&[SERVER, "{}"])),
        ("tools/.mcp.json", texts(&[SERVER, "{}"])),
        (
            "tools/hooks/hooks.json",
            vec![hook("Stop", "echo 1"), hook("Stop", "sh run.sh")],
        ),
        (
            "Makefile",
            texts(&["tidy:\n\tsh tools/b.sh\n", "tidy:\n\tsh run.sh\n"]),
        ),
        ("tools/main.py", texts(&["import helper", "print(1)"])),
        ("tools/helper.py", texts(&["print(1)", "print(2)"])),
    ];
    let script = texts(&["echo $Id$", "curl a.example; exit 2", ". tools/b.sh"]);
    files.extend(
        scripts
            .split_whitespace()
            .map(|path| (path, script.clone())),
    );
    files
}

fn edit_of(files: Vec<(&'static str, Vec<String>)>) -> impl Strategy<Value = Edit> {
    prop::sample::select(files).prop_flat_map(|(path, texts)| {
        let mode = prop::sample::select(vec![FILE, FILE, "100755"]);
        (
            Just(path),
            prop::option::weighted(0.75, (mode, prop::sample::select(texts))),
        )
    })
}

fn edit() -> impl Strategy<Value = Edit> {
    let link = prop::sample::select(vec![
        ("linked", "app"),
        ("linked", "."),
        ("tools/a.sh", "../run.sh"),
    ]);
    prop_oneof![
        30 => edit_of(others()),
        4 => edit_of(callers()),
        3 => edit_of(callers()[..1].to_vec()),
        1 => link.prop_map(|(path, target)| (path, Some(("120000", target.to_owned())))),
    ]
}

/// Makes one commit of each list.
fn import(commits: &[Vec<Edit>]) -> Project {
    let mut stream = String::new();
    for edits in commits {
        stream += "commit refs/heads/main\ncommitter test <test@example.com> 1 +0000\ndata 0\n";
        for (path, version) in edits {
            match version {
                Some((mode, text)) => writeln!(
                    stream,
                    "M {mode} inline {path}\ndata {}\n{text}",
                    text.len()
                ),
                None => writeln!(stream, "D {path}"),
            }
            .unwrap();
        }
    }
    let project = Project::with_git();
    let file = project
        .write(".git/stream", stream)
        .root()
        .join(".git/stream");
    let mut git = Command::new("git");
    git.current_dir(project.root())
        .args(["fast-import", "--quiet"]);
    assert!(
        git.stdin(std::fs::File::open(file).unwrap())
            .status()
            .unwrap()
            .success()
    );
    project
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 60, ..ProptestConfig::default() })]

    #[test]
    fn a_log_is_the_same_when_every_commit_is_judged(
        commits in prop::collection::vec(prop::collection::vec(edit(), 1..3), 100..120),
    ) {
        let project = import(&commits);
        let (usual, every) = (log(&project, &[]).json(), log(&project, &["--every-commit"]).json());
        prop_assert_eq!(&every["commits_judged"], commits.len());
        prop_assert_eq!(&usual["commits"], &every["commits"]);
    }
}

/// Each caller is followed by an edit, the end and the return of every other file, one a commit.
#[test]
fn every_way_to_reach_a_file_is_noticed() {
    let mut commits = Vec::new();
    let mut present = Vec::new();
    for (path, texts) in others() {
        present.push((path, Some((FILE, texts[0].clone()))));
    }
    for (caller, texts) in callers() {
        for text in texts.into_iter().step_by(2) {
            commits.push([&present[..], &[(caller, Some((FILE, text)))]].concat());
            for (path, texts) in others() {
                let [first, second] = [0, 1].map(|index| Some((FILE, texts[index].clone())));
                commits.extend([second, None].map(|version| vec![(path, version)]));
                // Straight after its end, a file would be noticed only for having been there.
                commits.extend([Vec::new(), vec![(path, first)]]);
            }
        }
        commits.push(vec![(caller, None)]);
    }
    let project = import(&commits);
    let (usual, every) = (
        log(&project, &[]).json(),
        log(&project, &["--every-commit"]).json(),
    );
    assert!(usual["commits"] == every["commits"]);
    assert!(usual["commits_judged"].as_u64().unwrap() < commits.len() as u64 / 2);
    let entries = usual["commits"].as_array().unwrap().iter();
    let findings = entries.flat_map(|entry| entry["findings"].as_array().unwrap());
    let paths = BTreeSet::from_iter(findings.map(|finding| finding["path"].as_str().unwrap()));
    for path in [
        "tools/parts/one",
        "far/away/deep.sh",
        "app/run.sh",
        "tools/helper.py",
        "ci/servers.json",
    ] {
        assert!(paths.contains(path), "{path} is not in {paths:?}");
    }
}

#[test]
fn each_entry_is_what_check_says_of_its_commit() {
    let with = |path, text: &str| vec![(path, Some((FILE, text.to_owned())))];
    let project = import(&[
        with("README.md", "1"),
        with(SETTINGS, &hook("Stop", "sh tools/a.sh")),
        with("tools/a.sh", "sh tools/b.sh"),
        with("src/a.rs", "1"),
        with("tools/b.sh", "echo 1"),
        with("tools/b.sh", "echo 2"),
        with(SETTINGS, PUBLISH),
        with("src/a.rs", "2"),
        with("tools/b.sh", "echo 3"),
    ]);
    let report = log(&project, &[]).json();
    let mut entries = report["commits"].as_array().unwrap().iter();
    for commit in project
        .git(&["rev-list", "--min-parents=1", "main"])
        .lines()
    {
        let checked = project.check(&["--base", &format!("{commit}^"), "--head", commit]);
        if checked.json()["grants"] != json!([]) {
            let entry = entries.next().unwrap();
            assert_eq!(entry["commit"], commit);
            // What went with no review follows.
            let grants = checked.json()["grants"].as_array().unwrap().clone();
            let (first, rest) = entry["grants"].as_array().unwrap().split_at(grants.len());
            assert_eq!(first, grants);
            assert!(rest.iter().all(|grant| grant["change"] == "narrowed"));
        }
    }
    assert_eq!((entries.len(), &report["commits_judged"]), (0, &json!(6)));
}
