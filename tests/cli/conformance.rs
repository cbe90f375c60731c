//! Flow files whose fate in ChainWeaver 0.14.1 is known.

#[path = "../differential/cases.rs"]
mod cases;

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::support::{POLICY, Project};

const REFUSALS: [&str; 3] = ["parse-error", "parse-limit", "flow-invalid"];

/// The errors that the binary reports for each case. Each has a folder, so that names may repeat.
fn errors_of(cases: &[Value]) -> Vec<Vec<Value>> {
    let project = Project::new();
    project.write(POLICY, "limits: {max_total_nodes: 100000000}");
    let path = |index: usize| format!("{index}/{}", cases[index]["file"].as_str().unwrap());
    for (index, case) in cases.iter().enumerate() {
        project.write(&path(index), case["text"].as_str().unwrap());
    }
    let report = project.check(&[]).json();
    assert_eq!(report["files"].as_array().unwrap().len(), cases.len());
    let mut errors: HashMap<&str, Vec<Value>> = HashMap::new();
    for found in report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|found| found["severity"] == "error")
    {
        errors
            .entry(found["path"].as_str().unwrap())
            .or_default()
            .push(found.clone());
    }
    (0..cases.len())
        .map(|index| errors.remove(path(index).as_str()).unwrap_or_default())
        .collect()
}

/// The kind of agreement, or how flowpin differs from ChainWeaver.
fn judge(case: &Value, errors: &[Value]) -> Result<&'static str, String> {
    let of = |rules: &[&str]| {
        Vec::from_iter(
            errors
                .iter()
                .filter(|error| rules.iter().any(|rule| error["rule"] == *rule)),
        )
    };
    let (refusals, ambiguities) = (of(&REFUSALS), of(&["ambiguous-syntax"]));
    if case["tools"].is_number() {
        let faults = of(&[
            "parse-error",
            "parse-limit",
            "ambiguous-syntax",
            "pin-invalid",
            "pin-mismatch",
        ]);
        return match faults[..] {
            [only] if only["tool"] == "wrong" => Ok("pin files"),
            _ => Err(format!("fingerprints: {faults:?}")),
        };
    }
    if case["accepted"] == false {
        let passed = refusals.is_empty() && ambiguities.is_empty();
        return if passed {
            Err("passed a file that the runtime refuses".into())
        } else {
            Ok("refused")
        };
    }
    if let Some(error) = refusals.first() {
        return Err(format!(
            "refused a file that the runtime loads: {}",
            error["message"]
        ));
    }
    if !ambiguities.is_empty() {
        return Ok("ambiguous");
    }
    match (
        case["predicates_valid"].as_bool(),
        of(&["invalid-predicate"]).first(),
    ) {
        (Some(true), Some(error)) => {
            Err(format!("refused a valid predicate: {}", error["message"]))
        }
        (Some(false), None) => Err("passed an invalid predicate".into()),
        _ => Ok("accepted"),
    }
}

/// Counts each kind of agreement, and fails on any disagreement.
fn compare(cases: &[Value]) -> BTreeMap<&'static str, usize> {
    let (mut tally, mut disagreements) = (BTreeMap::new(), Vec::new());
    for (case, errors) in cases
        .chunks(2500)
        .flat_map(|batch| batch.iter().zip(errors_of(batch)))
    {
        match judge(case, &errors) {
            Ok(kind) => *tally.entry(kind).or_default() += 1,
            Err(what) => disagreements.push((case, what)),
        }
    }
    println!("{tally:?}");
    cases::assert_none(disagreements);
    tally
}

#[test]
fn refused_flows_get_an_error_and_accepted_ones_load() {
    let lines = include_str!("../../corpus/conformance/flows.jsonl").lines();
    let cases: Vec<Value> = lines
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let tally = compare(&cases);
    let ambiguous = tally.get("ambiguous").unwrap_or(&0);
    assert!(
        tally["accepted"] > 50 && ambiguous * 20 <= tally["accepted"] + ambiguous,
        "{tally:?}"
    );
}

#[test]
fn past_disagreements_stay_settled() {
    assert!(compare(&cases::past_disagreements()).len() > 1);
}

#[test]
#[ignore = "needs ChainWeaver, from .ci/install-tools"]
fn generated_files_get_chainweavers_verdict() {
    let cases = cases::generated();
    let tally = compare(&cases);
    assert!(
        tally["accepted"].min(tally["refused"]) * 4 > cases.len() && tally["pin files"] > 0,
        "{tally:?}"
    );
}
