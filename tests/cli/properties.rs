//! Seeded properties of the binary. `FLOWPIN_SEED` and `FLOWPIN_ROUNDS` choose the inputs.

mod restyle;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::corpus::{files_in, folders_in, samples};
use crate::reports::formats::check_in_every_format;
use crate::support::{Outcome, POLICY, Project, flow, in_repository};

const ROUNDS: u64 = 12;

type Files = Vec<(String, Vec<u8>)>;

pub fn for_all<S: Strategy>(rounds: u64, inputs: S, property: impl Fn(S::Value)) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let seed = setting("FLOWPIN_SEED", 1);
    let mut runner = TestRunner::new(Config {
        cases: setting("FLOWPIN_ROUNDS", rounds) as u32,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    });
    let outcome = runner.run(&inputs, |input| {
        property(input);
        Ok(())
    });
    if let Err(
        proptest::test_runner::TestError::Fail(why, _)
        | proptest::test_runner::TestError::Abort(why),
    ) = outcome
    {
        panic!("FLOWPIN_SEED={seed}: {why}");
    }
}

fn project_with(project: Project, files: &Files) -> Project {
    for (path, bytes) in files {
        project.write(path, bytes);
    }
    project
}

/// Files from the corpus, some with slips: wide and invisible characters, line ends and indicators.
fn damaged_files() -> impl Strategy<Value = Files> {
    const SLIPS: &[&str] = &[
        "é", "日本", "😀", "e\u{301}", "\u{202e}", "\t", "\r", "\r\n", "\n", "\"", "\\", ": ", "[",
        "}", "*", "\0", "",
    ];
    let slips = prop::collection::vec(
        (any::<Index>(), any::<Index>(), select(SLIPS), 0..150_usize),
        60,
    );
    (subsequence(samples(), 40), slips).prop_map(|(mut files, slips)| {
        for (file, at, slip, times) in slips {
            let bytes = &mut file.get_mut(&mut files).1;
            let at = at.index(bytes.len() + 1);
            if slip.is_empty() {
                bytes.truncate(at);
            } else {
                bytes.splice(
                    at..at,
                    slip.repeat(if times < 120 { 1 } else { times })
                        .into_bytes(),
                );
            }
        }
        files
    })
}

#[track_caller]
fn assert_silent(outcome: &Outcome) {
    let new = Vec::from_iter(
        outcome
            .findings()
            .into_iter()
            .filter(|finding| !finding.starts_with("old ")),
    );
    assert!(new.is_empty(), "{new:?}");
    assert_eq!(
        (outcome.status, &outcome.json()["changes"]),
        (0, &json!([]))
    );
}

#[test]
fn a_revision_compared_with_itself_is_silent() {
    for_all(ROUNDS, damaged_files(), |files| {
        let (project, copy) = (
            project_with(Project::with_git(), &files),
            project_with(Project::new(), &files),
        );
        project.commit();
        assert_silent(&project.check(&["--base", "HEAD"]));
        assert_silent(&project.check(&["--base", "HEAD", "--head", "HEAD"]));
        assert_silent(&project.check(&["--base-dir", copy.root().to_str().unwrap()]));
    });
}

#[test]
fn every_span_renders_and_lies_in_its_file() {
    for_all(ROUNDS, damaged_files(), |files| {
        let project = project_with(Project::new(), &files);
        let report = check_in_every_format(&project, &[]).json();
        for finding in report["findings"].as_array().unwrap() {
            let bytes = &files
                .iter()
                .find(|(path, _)| finding["path"] == *path)
                .unwrap()
                .1;
            let text = String::from_utf8_lossy(bytes);
            let lines = Vec::from_iter(text.split(if text.contains('\n') { '\n' } else { '\r' }));
            let [line, column, end_line, end_column] = ["line", "column", "end_line", "end_column"]
                .map(|field| finding[field].as_u64().unwrap() as usize);
            let past_end = |line: usize| lines[line - 1].chars().count() + 1;
            let fits = column <= past_end(line) && end_column <= past_end(end_line) + 1;
            assert!(
                fits && column > 0 && (line, column) < (end_line, end_column),
                "{finding}"
            );
        }
    });
}

fn verdicts(outcome: &Outcome) -> (i32, Vec<String>) {
    let brief = |finding: &Value| {
        ["path", "rule", "severity", "message"]
            .map(|field| finding[field].to_string())
            .concat()
    };
    let mut verdicts = Vec::from_iter(
        outcome.json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(brief),
    );
    verdicts.sort();
    (outcome.status, verdicts)
}

/// Each rule's failing example under its own policy, and one project of the conformance flows.
fn readable_projects() -> Vec<Files> {
    let examples = folders_in(&in_repository("corpus/rules")).into_iter();
    let unreadable = [
        "parse-error",
        "parse-limit",
        "ambiguous-syntax",
        "unsafe-file",
    ];
    let examples = examples.filter(|rule| !unreadable.iter().any(|name| rule.ends_with(name)));
    let cases = include_str!("../../corpus/conformance/flows.jsonl")
        .lines()
        .map(|line| {
            let case: Value = serde_json::from_str(line).unwrap();
            (
                format!("{0}/{0}", case["file"].as_str().unwrap()),
                case["text"].as_str().unwrap().into(),
            )
        });
    let mut flows: Files = cases.collect();
    let findings = project_with(Project::new(), &flows).check(&[]).findings();
    flows.retain(|(path, _)| {
        !findings.iter().any(|found| {
            unreadable
                .iter()
                .any(|rule| found.contains(&format!("{rule} {path}:")))
        })
    });
    examples
        .map(|rule| files_in(&rule.join("fail")))
        .chain([flows])
        .collect()
}

#[test]
fn key_order_comments_and_line_ends_change_no_verdict() {
    let projects = readable_projects();
    let originals = Vec::from_iter(
        projects
            .iter()
            .map(|files| project_with(Project::new(), files)),
    );
    let expected = Vec::from_iter(
        originals
            .iter()
            .map(|project| verdicts(&project.check(&[]))),
    );
    for_all(
        ROUNDS,
        (
            any::<u64>(),
            subsequence(Vec::from_iter(0..projects.len()), 4),
        ),
        |(salt, chosen)| {
            for index in chosen {
                let restyled = projects[index]
                    .iter()
                    .map(|(path, bytes)| (path.clone(), restyle::file(path, bytes, salt)));
                let project = project_with(Project::new(), &restyled.collect());
                assert_eq!(verdicts(&project.check(&[])), expected[index]);
                assert_silent(
                    &project.check(&["--base-dir", originals[index].root().to_str().unwrap()]),
                );
            }
        },
    );
}

fn hostile_text() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PARTS: &[&str] = &[
        "::error::x", "::stop-commands::x", ":", "##[group]", "#", "[", "\n", "\r", "\r\n", "%0A", "%", ",", " ", "\t",
        "\u{1b}[2J", "\u{9b}", "\u{85}", "\u{2028}", "\u{202e}", "\u{200b}", "\u{e0041}", "`", "``", "```", "|", "\\",
        "<img src=x>", "<!--", "</details>", "[a](https://example.com)", "![a]", "www.example.com", "@everyone", "#1",
        "GH-1", ":tada:", "**", "_a_", "~~", "$a$", "&lt;", "- ", "1. ", "> ", "'", "\"", "a", "é",
    ];
    prop::collection::vec(select(PARTS), 1..6).prop_map(|parts| parts.concat())
}

/// A flow, a pin file and a client config with `text` wherever a report may quote.
fn quoting(text: &str, version: &str) -> [(&'static str, String); 3] {
    let step = json!({"step_id": text, "tool_name": text, "depends_on": [text], text: 1, "input_contract": text,
        "input_mapping": {text: text}, "branches": [{"predicate": text, "target_step_id": version}]});
    let flow = json!({"type": "DAGFlow", "name": text, "version": text, "description": text,
        "steps": [step, {"step_id": "b", "flow_name": text}], "tool_schema_hashes": {text: version}});
    let schema = json!({"type": "object", "properties": {text: {"enum": [text, version], "description": text}}});
    let tool = json!({"name": text, "description": format!("{text} {version}"), "inputSchema": schema, text: version});
    let pins = json!({"server": text, "tools": {text: version.repeat(16)}, "definitions": {text: tool},
        "instructions": format!("{version} {text}")});
    let servers = json!({text: {"command": text, "args": [text, version], "env": {text: text}, "autoApprove": [text]},
        "remote": {"type": "http", "url": format!("http://example.com/{version}{text}"), "headers": {text: text}}});
    [
        ("a.flow.json", flow),
        ("a.mcp-pins.json", pins),
        (".mcp.json", json!({"mcpServers": servers})),
    ]
    .map(|(name, value)| (name, format!("{value:#}")))
}

#[test]
fn no_input_text_forms_a_command_or_live_markdown() {
    for_all(ROUNDS, prop::collection::vec(hostile_text(), 6), |texts| {
        let (base, head) = (Project::new(), Project::new());
        for (index, text) in texts.iter().enumerate() {
            let folder = format!("{}{index}", text.replace('/', ""));
            for (project, version) in [(&base, "0"), (&head, "1")] {
                for (name, contents) in quoting(text, version) {
                    project.write(&format!("{folder}/{name}"), contents);
                }
            }
            head.write(&format!("{folder}/b.flow.yaml"), flow(&folder, text));
        }
        let ignore = json!({"rule": "weak-pin", "reason": format!("a{}", texts[0]), "expires": "2020-01-01"});
        head.write(
            POLICY,
            json!({"ignore": [ignore], "trusted_servers": texts}).to_string(),
        );
        assert_eq!(
            check_in_every_format(&head, &["--base-dir", base.root().to_str().unwrap()]).status,
            1
        );
        head.write(POLICY, json!({format!("x{}", texts[0]): 1}).to_string());
        assert_eq!(check_in_every_format(&head, &[]).status, 2);
    });
}
