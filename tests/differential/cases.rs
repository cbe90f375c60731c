//! The cases of the differential test, shared by the test of verdicts and the test of values.

use std::env::{var, var_os};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

fn parse(lines: &str) -> Vec<Value> {
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The cases on which flowpin and ChainWeaver once disagreed.
pub fn past_disagreements() -> Vec<Value> {
    parse(include_str!("../../corpus/conformance/disagreements.jsonl"))
}

/// The cases in the file `FLOWPIN_CASES`, or else `FLOWPIN_COUNT` new ones from `FLOWPIN_SEED`.
pub fn generated() -> Vec<Value> {
    if let Some(file) = var_os("FLOWPIN_CASES") {
        return parse(&std::fs::read_to_string(file).unwrap());
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = root.join("target/tools/chainweaver/bin/python");
    assert!(python.exists(), "{} is missing", python.display());
    let (seed, count) = (
        var("FLOWPIN_SEED").unwrap_or("1".into()),
        var("FLOWPIN_COUNT").unwrap_or("1000".into()),
    );
    println!("FLOWPIN_SEED={seed} FLOWPIN_COUNT={count}");
    let script = root.join("tests/differential/cases.py");
    let output = Command::new(python)
        .arg("-B")
        .arg(script)
        .args([seed, count])
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    parse(std::str::from_utf8(&output.stdout).unwrap())
}

/// Fails with the shortest cases, each as a line that can be added to `disagreements.jsonl`.
pub fn assert_none(mut disagreements: Vec<(&Value, String)>) {
    disagreements.sort_by_key(|(case, _)| case["text"].as_str().map(str::len));
    for (case, what) in disagreements.iter().take(200) {
        println!("DISAGREEMENT {what}\n{case}");
    }
    assert!(
        disagreements.is_empty(),
        "{} disagreements",
        disagreements.len()
    );
}
