//! The agent files that Kiro and Amazon Q share.

use crate::grant::{Power, Wildcards};
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, ReadMcp, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;
use crate::text::source::Text;
use crate::text::words::is_among;

const AGENT: Table = &[
    ("mcpServers", Servers),
    ("allowedTools", ReadMcp(allowed_tools)),
    ("description", Harmless),
    ("keyboardShortcut", Harmless),
    ("model", Harmless),
    ("name", Harmless),
    ("prompt", Harmless),
    ("welcomeMessage", Harmless),
];

pub const fn format(folder: &'static str, names: Keys) -> Format {
    Format {
        table: AGENT,
        mcp_marks: &["mcpServers", "allowedTools"],
        ..Format::of_servers(folder, names, Variables::Braced)
    }
}

/// `*`, `@SERVER` or `@SERVER/TOOL`. Any other name is a built-in tool.
fn allowed_tools(reader: &mut ConfigReader, list: &Setting) {
    const WILD: Wildcards = Wildcards::StarAndQuestionMark;
    for item in reader.items(list) {
        let rule = item.as_str().unwrap_or_default();
        if is_among(
            rule.trim_start_matches("@builtin/"),
            "* @builtin shell execute_bash",
        ) {
            let (value, span) = ("*".into(), item.span);
            reader.mentions.likely_approvals.push(Text { value, span });
        }
        let named = rule
            .strip_prefix('@')
            .map(|name| name.split_once('/').unwrap_or((name, "*")));
        let matched = match named {
            _ if rule == "*" => Matched::everything(),
            None | Some(("builtin", _)) => {
                reader.unexplained_item(list, item, Power::Gives);
                continue;
            }
            Some(("*", "*")) => Matched::everything(),
            Some((server, tool)) if server.contains(['*', '?']) => {
                Matched::anywhere(&format!("{server}/{tool}"), WILD)
            }
            Some((server, tool)) => reader.tools_of(server, tool, WILD),
        };
        // Not every release takes a bare `*` here.
        let approvals = if rule == "*" {
            List::Approvals(rule.into())
        } else {
            List::HEEDED
        };
        reader.tool_rule(approvals, matched, Verdict::Allow, item.span);
    }
}
