//! What the clients' subagents have in common.

use std::collections::HashSet;

use smol_str::SmolStr;

use super::limits;
use super::skill::{heed_of_list, only_reads, rules_in};
use crate::grant::{Glob, GrantKind, PatternRule, Power, Wildcards};
use crate::inputs::client::Client;
use crate::inputs::client::heed::Heed;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Setting;
use crate::inputs::client::topic::Verdict;
use crate::syntax::{Node, one_or_many};
use crate::text::source::Span;

/// What a file says of the subagent that it defines, if it does.
#[derive(Debug, Default)]
pub struct Subagent {
    /// Set where the client knows it by this, and not by its path.
    pub name: Option<SmolStr>,
    /// Further names that it answers to, where the client knows it by its path.
    pub aliases: Vec<SmolStr>,
    /// Whether its permission mode approves what the session would ask about.
    pub asks_less: bool,
    /// Whether a fault may keep the client from loading it.
    pub is_faulty: bool,
}

pub fn read_named(reader: &mut ConfigReader, root: &Node) {
    let name = root.get("name").and_then(Node::as_str);
    reader.subagent.name = name.map(|name| name.trim().into());
    limits::weigh(reader, root);
}

/// The only tools that it has. Without the key it has them all.
pub fn only_tools(reader: &mut ConfigReader, setting: &Setting) {
    let tools = rules_in(reader, setting);
    // Claude Code takes an empty value for no tool at all. Another client may take it for no limit.
    let is_empty = tools.is_empty() && setting.value.as_list().is_none();
    let heed = Heed::unproven_if(is_empty && reader.client != Client::Claude, "empty");
    reader.read_as(heed, |reader| {
        offer(reader, setting, "*", Verdict::Deny, setting.key_span)
    });
    reader.read_as(heed_of_list(setting), |reader| {
        for tool in &tools {
            offer(reader, setting, tool, Verdict::Unset, tool.span);
        }
    });
}

/// Claude Code lets a subagent that has a `memory` read and write files, whatever its `tools` say.
pub fn offer_for_memory(reader: &mut ConfigReader, root: &Setting) {
    if let (Some(tools), Some(memory)) = (root.get("tools"), root.get("memory"))
        && matches!(memory.value.as_str(), Some("user" | "project" | "local"))
    {
        for tool in ["Read", "Edit", "Write"] {
            let (rule, shown) = (
                tool_rule(tool, Verdict::Unset),
                format!("{tool} (for its memory)"),
            );
            reader.grade(GrantKind::Tool, &tools, None, rule, &shown, memory.span());
        }
    }
}

fn offer(reader: &mut ConfigReader, setting: &Setting, tool: &str, verdict: Verdict, span: Span) {
    let reads = reader.client == Client::VsCode && matches!(tool, "read" | "search");
    let rule = tool_rule(if reads { "Read" } else { tool }, verdict);
    reader.grade(GrantKind::Tool, setting, None, rule, tool, span);
}

fn tool_rule(tool: &str, verdict: Verdict) -> Power {
    // A bare name covers the same with any argument, and a server or a set covers its tools.
    let pattern = match tool.strip_prefix("mcp__") {
        // Whichever of these it has, it can read the project.
        _ if only_reads(tool) => "Read(*)".to_owned(),
        _ if tool.contains('(') || tool.ends_with('*') => tool.replace(":*)", " *)"),
        Some(server) if !server.contains("__") => format!("{tool}__*"),
        _ => format!("{tool}(*)"),
    };
    Power::Rule(PatternRule {
        pattern: Glob::new(&pattern, Wildcards::Star),
        condition: None,
        level: verdict.level(),
    })
}

/// A list of names of the project's servers and of mappings that declare more, or one such mapping.
pub fn servers(reader: &mut ConfigReader, setting: &Setting) {
    let mut declared = HashSet::new();
    for item in one_or_many(&setting.value) {
        if let Some(name) = item.as_str() {
            let power = Power::Gives(Default::default());
            reader.grade(
                GrantKind::Tool,
                setting,
                Some(name.into()),
                power,
                name,
                item.span,
            );
        } else if item.as_map().is_some() && has_new_names(item, &mut declared) {
            reader.declare_servers(&Setting {
                value: item.clone(),
                ..setting.clone()
            });
        } else {
            reader.unexplained_item(setting, item, Power::Gives);
        }
    }
}

fn has_new_names<'n>(servers: &'n Node, declared: &mut HashSet<&'n str>) -> bool {
    servers
        .entries()
        .iter()
        .all(|server| declared.insert(server.name()))
}
