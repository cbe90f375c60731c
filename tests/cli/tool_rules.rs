//! The rules for tool definitions.

mod accuracy;
mod hidden;
mod names;
mod poisoning;
mod schemas;

use serde_json::{Map, Value, json};

use crate::support::Project;

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

/// The fingerprints are not real, so [`findings`] leaves out the rules about pins.
fn pins(server: &str, tools: &[Value]) -> Value {
    let by_name = |value: fn(&Value) -> Value| -> Map<String, Value> {
        tools
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap().to_owned(), value(tool)))
            .collect()
    };
    let fingerprints = by_name(|_| "0".repeat(16).into());
    json!({"server": server, "tools": fingerprints, "definitions": by_name(Value::clone)})
}

fn project(files: &[Value]) -> Project {
    let project = Project::new();
    for (index, file) in files.iter().enumerate() {
        project.write(&format!("{index}.mcp-pins.json"), format!("{file:#}"));
    }
    project
}

fn text<'a>(finding: &'a Value, field: &str) -> &'a str {
    finding[field].as_str().unwrap_or_default()
}

fn findings(project: &Project, args: &[&str]) -> Vec<Value> {
    let mut all = project.check(args).json()["findings"]
        .as_array()
        .unwrap()
        .clone();
    all.retain(|finding| !text(finding, "rule").split('-').any(|word| word == "pin"));
    all
}

fn check_tools(tools: &[Value]) -> Vec<Value> {
    findings(&project(&[pins("s", tools)]), &[])
}

/// Each finding as "severity rule tool", sorted.
fn briefs(findings: &[Value]) -> Vec<String> {
    let brief = |finding| {
        ["severity", "rule", "tool"]
            .map(|field| text(finding, field))
            .join(" ")
    };
    let mut briefs: Vec<String> = findings.iter().map(brief).collect();
    briefs.sort();
    briefs
}

/// The text of the file that a finding points at.
fn marked(project: &Project, finding: &Value) -> String {
    let number = |field: &str| usize::try_from(finding[field].as_u64().unwrap()).unwrap() - 1;
    let file = project.read(text(finding, "path"));
    file.lines()
        .nth(number("line"))
        .unwrap()
        .chars()
        .take(number("end_column"))
        .skip(number("column"))
        .collect()
}
