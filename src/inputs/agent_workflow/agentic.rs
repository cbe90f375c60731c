//! What GitHub's agentic workflows put around the agent's command when they are compiled.

use super::arguments::{Options, json};
use super::job::Site;
use super::{Aspect, as_given};
use crate::syntax::{Entry, Node};
use crate::text::source::{Span, Text};

/// What stands before the firewall's hosts, as a flag and in its settings.
const HOST_LISTS: &[&str] = &["--allow-domains ", "allowDomains"];

pub fn is_compiled(site: &Site) -> bool {
    site.job.source.path.ends_with(".lock.yml")
}

pub fn read_into(options: &mut Options, site: &Site) {
    if let Some(script) = site.step.get("run").and_then(Node::as_text) {
        read_firewall(options, &script);
    }
    // The other agent there only inspects what this one wrote.
    if site.job.name != "agent" {
        return;
    }
    for variable in variables_of_every_step(site.job.workflow) {
        let value = as_given(&variable.value);
        match variable.name() {
            "GH_AW_REQUIRED_ROLES" => admit(options, "roles", &value),
            "GH_AW_ALLOWED_BOTS" => admit(options, "bots", &value),
            "GH_AW_SAFE_OUTPUTS_HANDLER_CONFIG" => read_outputs(options, &value),
            _ => {}
        }
    }
}

fn variables_of_every_step(workflow: &Node) -> impl Iterator<Item = &Entry> {
    let jobs = workflow.get("jobs").map(Node::entries).unwrap_or_default();
    let steps = jobs.iter().filter_map(|job| job.value.get("steps"));
    let scopes = steps.flat_map(Node::items).filter_map(|it| it.get("env"));
    scopes.flat_map(Node::entries)
}

fn admit(options: &mut Options, key: &str, names: &Text) {
    for name in names.split(',').map(str::trim).filter(|it| !it.is_empty()) {
        let aspect = Aspect::Users(key.into());
        options.agent.rule(aspect, name, 1, name, names.span);
    }
}

/// The agent's token only reads. These are what a later job writes for it.
fn read_outputs(options: &mut Options, settings: &Text) {
    const REPORTS: &[&str] = &[
        "create_report_incomplete_issue",
        "missing_data",
        "missing_tool",
        "noop",
        "report_incomplete",
    ];
    let root = json(settings);
    for output in root.iter().flat_map(Node::entries) {
        if !REPORTS.contains(&output.name()) {
            options.other("safe-outputs", output.name(), settings.span);
        }
    }
}

/// With no firewall, the agent reaches every host.
fn read_firewall(options: &mut Options, script: &Text) {
    let mut starts = HOST_LISTS.iter();
    let listed = starts.find_map(|start| script.split_once(start));
    let listed = listed.filter(|_| script.split_whitespace().any(|word| word == "awf"));
    let hosts = listed.map_or("*", |(_, rest)| {
        let ends = [rest.find(']'), rest.find(" -"), rest.find('\n')];
        &rest[..ends.into_iter().flatten().min().unwrap_or(rest.len())]
    });
    for host in items(hosts) {
        options
            .agent
            .rule(Aspect::Hosts, host, 1, host, script.span);
    }
}

/// False unless the compiler adds this server, and so rewrites its entry with each release.
pub fn read_own_server(options: &mut Options, name: &str, entry: &str, span: Span) -> bool {
    let server = name.split('.').next().unwrap_or(name);
    if server == "github" {
        for toolset in items(value_after(entry, &["GITHUB_TOOLSETS", "X-MCP-Toolsets"])) {
            options.other("toolsets", toolset, span);
        }
        let read_only = value_after(entry, &["GITHUB_READ_ONLY", "X-MCP-Readonly"]);
        if matches!(read_only, "1" | "true") {
            options.limit("GITHUB_READ_ONLY", "", span);
        }
    }
    matches!(server, "github" | "safeoutputs" | "safe_outputs")
}

/// As in `"KEY": "value"` or `"KEY=value"`.
fn value_after<'t>(entry: &'t str, keys: &[&str]) -> &'t str {
    let found = keys.iter().find_map(|key| entry.split_once(key));
    let rest = found.map_or("", |(_, rest)| rest);
    let mut parts = rest.trim_start_matches(['"', ':', '=', ' ']).split('"');
    parts.next().unwrap_or_default()
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let items = list.split([',', '"', '\'', '\\', '[', ':', ' ']);
    items.filter(|item| !item.is_empty())
}
