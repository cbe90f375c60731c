//! Runs one check in all five formats, and holds the reports against each other.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::support::{Outcome, Project};

/// Asserts that the formats agree and that nothing in them comes alive. Returns the JSON run.
pub fn check_in_every_format(project: &Project, args: &[&str]) -> Outcome {
    let runs = ["json", "human", "github", "sarif", "markdown"]
        .map(|format| project.run(&[&["check", "--format", format], args].concat()));
    assert_formats_agree(&runs);
    let [json, ..] = runs;
    assert!(
        json.status == 2 || json.status <= 1 && json.stderr.is_empty(),
        "{json:?}"
    );
    json
}

pub fn assert_formats_agree(runs: &[Outcome; 5]) {
    let [json, human, github, sarif, markdown] = runs;
    for other in [human, github, sarif, markdown] {
        assert_eq!((other.status, &other.stderr), (json.status, &json.stderr));
    }
    for log in [
        &json.stderr,
        &json.stdout,
        &human.stdout,
        &sarif.stdout,
        &markdown.stdout,
    ] {
        assert_no_command(log);
    }
    if json.status == 2 {
        return assert!(runs.iter().all(|run| run.stdout.is_empty()));
    }
    let report = json.json();
    let findings = report["findings"].as_array().unwrap();
    assert_sarif_agrees(&sarif.json(), findings);
    assert_annotations_agree(&github.stdout, findings);
    assert_no_live_markdown(&markdown.stdout);
    for finding in findings {
        let [rule, severity, path] =
            ["rule", "severity", "path"].map(|field| finding[field].as_str().unwrap());
        // Reports for people do not repeat these.
        if (rule, severity) == ("stdio-server", "note") && finding["new"] == false {
            continue;
        }
        let path = if is_plain(path) { path } else { "" };
        let place = format!("{path}:{}", finding["line"]);
        let in_summary = |line: &str| {
            line.contains(severity)
                && line.contains(&format!("`{rule}`"))
                && line.contains(&format!("{place}`"))
        };
        assert!(
            markdown.stdout.lines().any(in_summary),
            "{finding} is not in {}",
            markdown.stdout
        );
        assert_in_terminal(&human.stdout, finding, &place, findings);
    }
    let verdict = human.stdout.lines().last().unwrap();
    assert!(
        github.stdout.contains(verdict) && markdown.stdout.contains(verdict),
        "{verdict}"
    );
}

/// A finding is shown with its place, unless the last lines count exactly those that are not.
fn assert_in_terminal(report: &str, finding: &Value, place: &str, all: &[Value]) {
    let kind = kind_of(finding);
    let untold = report
        .lines()
        .find_map(|line| line.strip_prefix("Not shown in full: "));
    let mut counts = untold.unwrap_or_default().split([',', '.']);
    let counted = counts.find_map(|count| count.trim().strip_suffix(&format!(" {kind}")));
    let Some(counted) = counted else {
        let title = format!("{}: ", title_of(finding));
        for part in [title, format!("{place}:{}", finding["column"])] {
            assert!(report.contains(&part), "{part} is not in {report}");
        }
        return;
    };
    let lines = report.lines().filter(|line| line.starts_with(&kind));
    let shown: usize = lines
        .map(
            |line| match line.split_once("local programs are started for ") {
                Some((_, places)) => places.split(", ").count(),
                None => 1,
            },
        )
        .sum();
    let alike = all.iter().filter(|other| {
        kind_of(other) == kind && (kind != "existing" || title_of(other) != "note[stdio-server]")
    });
    let counted: usize = counted.parse().unwrap();
    assert_eq!(shown + counted, alike.count(), "{kind} in {report}");
}

fn title_of(finding: &Value) -> String {
    let [severity, rule] = ["severity", "rule"].map(|field| finding[field].as_str().unwrap());
    format!("{severity}[{rule}]")
}

fn kind_of(finding: &Value) -> String {
    if finding["new"] == true {
        title_of(finding)
    } else {
        "existing".to_owned()
    }
}

/// Whether every format shows the path as it is.
fn is_plain(path: &str) -> bool {
    path.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte))
}

fn assert_sarif_agrees(log: &Value, findings: &[Value]) {
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), findings.len());
    for (result, finding) in results.iter().zip(findings) {
        let location = &result["locations"][0]["physicalLocation"];
        let uri = location["artifactLocation"]["uri"].as_str().unwrap();
        assert_eq!(
            finding["path"],
            *percent_decode_str(uri).decode_utf8().unwrap()
        );
        assert_eq!(
            (&result["ruleId"], &result["properties"]["severity"]),
            (&finding["rule"], &finding["severity"])
        );
        assert_eq!(
            ["startLine", "startColumn", "endLine", "endColumn"]
                .map(|field| &location["region"][field]),
            ["line", "column", "end_line", "end_column"].map(|field| &finding[field])
        );
    }
}

/// Each level shows its first new findings, and a notice counts the rest.
fn assert_annotations_agree(log: &str, findings: &[Value]) {
    let mut lines = log.lines().peekable();
    let mut left_out = 0;
    for (level, severities) in [
        ("error", &["error", "review"][..]),
        ("warning", &["warning"]),
        ("notice", &["note"]),
    ] {
        let of_severity = |severity| {
            findings
                .iter()
                .filter(move |found| found["new"] == true && found["severity"] == severity)
        };
        let mut shown = 0;
        for finding in severities.iter().copied().flat_map(of_severity) {
            let Some(line) = lines.next_if(|line| line.starts_with(&format!("::{level} file=")))
            else {
                assert!(shown >= 9, "{finding} is not in {log}");
                left_out += 1;
                continue;
            };
            shown += 1;
            assert_no_command(&line[2..]);
            let properties = line[2..].split_once("::").unwrap().0;
            let [file, start, .., title] = Vec::from_iter(properties.split(','))[..] else {
                panic!("{line}")
            };
            let path = finding["path"].as_str().unwrap();
            assert!(
                !is_plain(path) || file == format!("{level} file={path}"),
                "{line}"
            );
            assert_eq!(start, format!("line={}", finding["line"]));
            assert!(
                title.starts_with(&format!("title={}", finding["rule"].as_str().unwrap())),
                "{line}"
            );
        }
        assert!(shown <= 10, "{log}");
    }
    if left_out > 0 {
        assert!(
            lines
                .next()
                .unwrap()
                .starts_with(&format!("::notice title=flowpin::{left_out} more")),
            "{log}"
        );
    }
    lines.for_each(assert_no_command);
}

/// No workflow command, terminal escape or character that hides or reorders text.
fn assert_no_command(log: &str) {
    for line in log.split('\n') {
        let is_hidden = |character: char| {
            character.is_control()
                || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{feff}' | '\u{e0000}'..)
        };
        assert!(
            !line.trim_start().starts_with("::")
                && !line.contains("##[")
                && !line.contains(is_hidden),
            "{line:?}"
        );
    }
}

/// A line of a graph has at most one label, which holds no markup of anyone else's.
fn assert_no_live_label(line: &str) {
    let parts = Vec::from_iter(line.split('"'));
    let label = parts.get(1).unwrap_or(&"").replace("<br>", "");
    let is_live = label.contains(['<', '>', '[', ']', '*', '&', '|']) || line.contains('`');
    assert!(matches!(parts.len(), 1 | 3) && !is_live, "{line}");
}

/// Outside code spans there is only the page's own markup, and each table keeps its columns.
pub fn assert_no_live_markdown(page: &str) {
    let own = ["<details>", "</details>", "<summary>", "</summary>", "<br>"];
    // The page stresses its own words, such as `breaking`; no hostile input spells one.
    let is_own_stress = |words: &str| {
        words.len() > 3
            && words
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || b", ".contains(&byte))
    };
    let mut columns = None;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if line == "```mermaid" {
            let graph = lines.by_ref().take_while(|line| *line != "```");
            graph.for_each(assert_no_live_label);
            continue;
        }
        if line == "  ```diff" {
            for code in lines.by_ref().take_while(|line| *line != "  ```") {
                let is_signed = code.starts_with("  + ") || code.starts_with("  - ");
                assert!(is_signed, "{code}");
            }
            continue;
        }
        assert!(
            !line.contains("``") && line.matches('`').count() % 2 == 0,
            "{line}"
        );
        let outside = line.split('`').step_by(2).collect::<Vec<_>>().join(" ");
        let stressed = Vec::from_iter(outside.split("**").skip(1).step_by(2));
        assert!(stressed.iter().all(|words| is_own_stress(words)), "{line}");
        let outside = outside.replace("**", "");
        let text = own
            .iter()
            .fold(outside.trim_start_matches('#').to_owned(), |text, own| {
                text.replace(own, "")
            });
        let is_live = text.contains([
            '<', '>', '[', ']', '@', '#', '*', '_', '~', '&', '\\', '$', '/',
        ]) || text.contains("www.")
            || text.contains(":tada:")
            || text.contains("GH-1");
        assert!(!is_live, "{line}");
        let borders = outside.matches('|').count();
        columns = line.starts_with('|').then(|| columns.unwrap_or(borders));
        assert_eq!(borders, columns.unwrap_or(0), "{line}");
        // In a table, a pipe in code ends the cell too, unless exactly one backslash precedes it.
        let bare = line.matches('|').count() - line.matches(r"\|").count();
        assert!(
            columns.is_none() || bare == borders && !line.contains(r"\\|"),
            "{line}"
        );
    }
}
