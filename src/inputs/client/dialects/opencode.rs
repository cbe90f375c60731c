//! opencode.

use smol_str::format_smolstr;

use super::Dialect;
use crate::grant::{Power, Wildcards, digest};
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, ReadMcp, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        config_file(&["opencode.json"]),
        config_file(&["opencode.jsonc"]),
    ],
    merges_files: true,
    separator: "_",
    rewrites_names: true,
    off_keys: &["enabled"],
    ..Dialect::PLAIN
};

const fn config_file(names: Keys) -> Format {
    Format {
        table: CONFIG,
        mcp_marks: &["\"mcp\"", "\"permission\""],
        ..Format::of_servers("", names, Variables::OpenCode)
    }
}

const CONFIG: Table = &[
    ("mcp", Servers),
    ("permission", ReadMcp(permission)),
    ("agent.*.permission", ReadMcp(permission)),
    ("agent.*.color", Harmless),
    ("agent.*.description", Harmless),
    ("agent.*.model", Harmless),
    ("agent.*.temperature", Harmless),
    ("keybinds", Harmless),
    ("model", Harmless),
    ("small_model", Harmless),
    ("theme", Harmless),
    ("tui", Harmless),
];

/// Its own permissions that look like `SERVER_TOOL`.
const BUILT_IN: Keys = &[
    "external_directory",
    "doom_loop",
    "plan_enter",
    "plan_exit",
    "apply_patch",
];

/// An action for everything, or one for each tool. The last match wins.
fn permission(reader: &mut ConfigReader, setting: &Setting) {
    let list = match &setting.keys[..] {
        [_, agent, _] => List::Approvals(format_smolstr!("agent {agent}")),
        _ => List::HEEDED,
    };
    if setting.value.as_map().is_none() {
        return read_action(reader, setting, &list, Matched::everything());
    }
    let mut patterns_so_far = 0;
    for tool in setting.children() {
        let name = tool.key();
        let is_pattern = name.contains(['*', '?']);
        patterns_so_far += usize::from(is_pattern);
        if is_pattern || name.contains('_') && !BUILT_IN.contains(&name) {
            read_tool(reader, &tool, &list);
        } else {
            let cases = tool.value.entries().iter().map(|case| case.name());
            let order: Vec<&str> = cases.collect();
            let value = format_smolstr!("{patterns_so_far} {order:?} {}", digest(&tool.value));
            reader.unexplained_as(&tool, Power::Decides(value));
        }
    }
}

/// An action, or one for each pattern of the tool's input.
fn read_tool(reader: &mut ConfigReader, tool: &Setting, list: &List) {
    let matched = Matched::anywhere(tool.key(), Wildcards::StarAndQuestionMark);
    if tool.value.as_map().is_none() {
        return read_action(reader, tool, list, matched);
    }
    for case in tool.children() {
        let matched = match case.key() {
            "*" => matched.clone(),
            condition => matched.clone().only_if(condition),
        };
        read_action(reader, &case, list, matched);
    }
}

fn read_action(reader: &mut ConfigReader, action: &Setting, list: &List, matched: Matched) {
    let verdict = match action.value.as_str() {
        Some("allow") => Verdict::Allow,
        Some("ask") => Verdict::Ask,
        Some("deny") => Verdict::Deny,
        _ => return reader.unexplained(action),
    };
    reader.tool_rule(list.clone(), matched, verdict, action.key_span);
}
