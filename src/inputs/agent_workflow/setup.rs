//! The MCP servers that a job's scripts set up for its agent, and that no file therefore holds.

use super::arguments::Options;
use super::job::Site;
use super::{agentic, programs};
use crate::syntax::{Node, shell};
use crate::text::source::Text;

/// Only the scripts up to the agent's own step count.
pub fn read_into(options: &mut Options, site: &Site) {
    for step in site.earlier_steps().iter().chain([site.step]) {
        let script = step.get("run").and_then(Node::as_text);
        if let Some(script) = script.filter(|script| script.contains("mcp")) {
            read_script(options, &script, agentic::is_compiled(site));
        }
    }
}

fn read_script(options: &mut Options, script: &Text, is_compiled: bool) {
    let split = shell::split(script);
    let mut written: Vec<&str> = split.heredocs.iter().map(|it| it.text.as_str()).collect();
    for command in split.pipelines.iter().flatten() {
        match &command[..] {
            [first, rest @ ..] if first == "echo" || first == "printf" => {
                written.extend(rest.iter().map(String::as_str));
            }
            [first, mcp, add, rest @ ..]
                if programs::are_named_in(first) && mcp == "mcp" && add.starts_with("add") =>
            {
                options.other("mcp add", &rest.join(" "), script.span);
            }
            _ => {}
        }
    }
    for (name, entry) in written.into_iter().flat_map(servers_in) {
        if !(is_compiled && agentic::read_own_server(options, name, entry, script.span)) {
            let entry: String = entry.split_whitespace().collect();
            options.other(&format!("mcpServers.{name}"), &entry, script.span);
        }
    }
}

/// Each name with its entry. The text is JSON or TOML only once the shell has filled it in.
fn servers_in(text: &str) -> Vec<(&str, &str)> {
    if let Some((_, rest)) = text.split_once("\"mcpServers\"") {
        return members(rest.trim_start_matches([':', ' ', '\n']));
    }
    let tables = text.split("[mcp_servers.").skip(1);
    let tables = tables.filter_map(|table| table.split_once(']'));
    tables
        .map(|(name, rest)| (name, rest.split("\n[").next().unwrap_or(rest)))
        .collect()
}

/// The members that are objects, of the object that `text` starts with.
fn members(text: &str) -> Vec<(&str, &str)> {
    let mut members = Vec::new();
    let (mut depth, mut start, mut is_quoted, mut is_escaped) = (0_usize, 0, false, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'{' => depth += 1,
            b'}' if depth <= 1 => break,
            b'}' => {
                depth -= 1;
                if depth == 1 {
                    let mut parts = text[start..=offset].splitn(3, '"').skip(1);
                    let (name, entry) = (parts.next(), parts.next().unwrap_or_default());
                    members.extend(name.map(|name| (name, entry.trim_start_matches([':', ' ']))));
                    start = offset + 1;
                }
            }
            _ => {}
        }
    }
    members
}
