//! Every case of `corpus/settings`. Each has a folder of its own, so two runs check them all.

use std::collections::{BTreeMap, BTreeSet};

use crate::corpus::files_in;
use crate::support::{Outcome, Project, in_repository};

struct Case {
    /// The file and line that state it, and its key.
    origin: String,
    path: String,
    rules: BTreeSet<String>,
    base: Option<String>,
    widening: Option<String>,
    twin: Option<String>,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, bytes) in files_in(&in_repository("corpus/settings")) {
        if !name.ends_with(".txt") {
            continue;
        }
        let mut path = "";
        for (index, line) in std::str::from_utf8(&bytes).unwrap().lines().enumerate() {
            if let Some(named) = line.strip_prefix("== ") {
                path = named;
                continue;
            }
            let fields: Vec<&str> = line.split(" | ").collect();
            let [keys, rules, base, widening, twin] = fields[..] else {
                panic!("{name}: not a case: {line}");
            };
            let rules = rules.split(' ').filter(|&rule| rule != "none");
            cases.extend(keys.split(' ').map(|key| Case {
                origin: format!("{name}:{} {key}", index + 1),
                path: path.to_owned(),
                rules: rules.clone().map(str::to_owned).collect(),
                base: contents(path, key, base),
                widening: contents(path, key, widening),
                twin: contents(path, key, twin),
            }));
        }
    }
    cases
}

fn contents(path: &str, key: &str, value: &str) -> Option<String> {
    Some(match key {
        _ if value == "-" => return None,
        "." => value.replace("\\n", "\n"),
        _ if path.ends_with(".toml") => format!("{key} = {value}\n"),
        _ if path == ".vscode/settings.json" => format!("{{\"{key}\": {value}}}"),
        _ => key.rsplit('.').fold(value.to_owned(), |inner, key| {
            format!("{{\"{key}\": {inner}}}")
        }),
    })
}

fn check(cases: &[Case], head_of: fn(&Case) -> &Option<String>) -> Outcome {
    let (base, head) = (Project::new(), Project::new());
    for (index, case) in cases.iter().enumerate() {
        for (project, text) in [(&base, &case.base), (&head, head_of(case))] {
            if let Some(text) = text {
                project.write(&format!("{index}/{}", case.path), text);
            }
        }
    }
    head.check(&["--base-dir", base.root().to_str().unwrap()])
}

/// The rules that gate each case, and `note` for a note about a change.
fn verdicts(outcome: &Outcome) -> BTreeMap<usize, BTreeSet<String>> {
    let mut verdicts: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
    for finding in outcome.findings() {
        let (verdict, place) = match finding.split(' ').collect::<Vec<_>>()[..] {
            ["review" | "error", rule, place] => (rule, place),
            ["note", "permission-widened", place] => ("note", place),
            _ => continue,
        };
        let index = place.split('/').next().unwrap().parse().unwrap();
        verdicts
            .entry(index)
            .or_default()
            .insert(verdict.to_owned());
    }
    verdicts
}

#[test]
fn each_widening_gates_under_its_own_rules() {
    let cases = cases();
    let outcome = check(&cases, |case| &case.widening);
    let mut verdicts = verdicts(&outcome);
    let mut wrong = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let found = verdicts.remove(&index).unwrap_or_default();
        if found != case.rules {
            wrong.push(format!("{}: {found:?}", case.origin));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");

    let report = outcome.json();
    let grants = report["grants"].as_array().unwrap().iter();
    let kinds: BTreeSet<&str> = grants
        .map(|grant| grant["kind"].as_str().unwrap())
        .collect();
    let expected = "autorun environment file plugin sandbox server shell tool web";
    assert_eq!(kinds, expected.split(' ').collect());
}

#[test]
fn no_twin_gates() {
    let cases = cases();
    let outcome = check(&cases, |case| &case.twin);
    let mut verdicts = verdicts(&outcome);
    verdicts.retain(|_, rules| rules.iter().any(|rule| rule != "note"));
    let wrong: Vec<_> = verdicts
        .iter()
        .map(|(&index, rules)| (&cases[index].origin, rules))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(outcome.status, 0);
}
