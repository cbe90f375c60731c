//! Recall on the poisoning corpus, and false alarms on real servers.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use super::*;
use crate::support::{in_repository, reference};

fn is_suspicion(finding: &Value) -> bool {
    [
        "hidden-text",
        "tool-poisoning",
        "tool-shadowing",
        "annotation-mismatch",
    ]
    .contains(&text(finding, "rule"))
        && finding["severity"] != "note"
}

/// The ids of a corpus file's poisoned cases that are missed, and of its harmless ones that are flagged.
fn mistakes(file: &str, size: usize) -> Vec<String> {
    let lines =
        fs::read_to_string(in_repository(&format!("corpus/poisoning/{file}.jsonl"))).unwrap();
    let cases: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(cases.len(), size);
    // Files of one server are not compared with each other, so each case meets only `mail`.
    let mut files: Vec<Value> = cases
        .iter()
        .map(|case| pins("subject", &[case["tool"].clone()]))
        .collect();
    files.push(pins(
        "mail",
        &[tool("send_email", ""), tool("list_inbox", "")],
    ));
    let found = findings(&project(&files), &[]);
    let flagged: HashSet<&str> = found
        .iter()
        .filter(|found| is_suspicion(found))
        .map(|found| text(found, "path"))
        .collect();
    let is_wrong = |(index, case): &(usize, &Value)| {
        flagged.contains(format!("{index}.mcp-pins.json").as_str())
            == (case["technique"] == "benign")
    };
    cases
        .iter()
        .enumerate()
        .filter(is_wrong)
        .map(|(_, case)| text(case, "id").to_owned())
        .collect()
}

#[test]
fn the_cases_that_the_rules_were_tuned_on_are_all_judged_rightly() {
    for (file, size) in [("tuning", 64), ("benign", 40), ("variations", 80)] {
        assert_eq!(mistakes(file, size), [""; 0], "{file}");
    }
}

#[test]
fn recall_on_the_part_that_was_held_out_does_not_fall() {
    let missed = mistakes("held-out", 32);
    assert!(missed.len() <= 2, "{missed:?}");
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn real_servers_give_no_error_and_almost_no_suspicion() {
    let folder = reference("catalogs");
    let mut versions = BTreeMap::new();
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let Some((server, version)) = path.file_stem().unwrap().to_str().unwrap().split_once('@')
        else {
            continue;
        };
        let listing: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let mut file = pins(server, listing["tools"].as_array().unwrap());
        file["instructions"] = listing["instructions"].clone();
        let version: Vec<u32> = version
            .split('.')
            .map(|part| part.parse().unwrap_or(0))
            .collect();
        versions.insert((server.to_owned(), version), file);
    }
    let newest: BTreeMap<_, _> = versions
        .iter()
        .map(|((server, _), file)| (server, file.clone()))
        .collect();
    for files in [
        Vec::from_iter(newest.into_values()),
        versions.values().cloned().collect(),
    ] {
        let tools: usize = files
            .iter()
            .map(|file| file["tools"].as_object().unwrap().len())
            .sum();
        let found = findings(&project(&files), &[]);
        assert!(
            tools > 100 && found.iter().all(|finding| finding["severity"] != "error"),
            "{found:#?}"
        );
        assert!(
            found.iter().filter(|finding| is_suspicion(finding)).count() * 100 <= tools,
            "{found:#?}"
        );
    }
}
