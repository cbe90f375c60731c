//! opencode, in both of its layouts.

use super::Dialect;
use crate::grant::GrantKind::{self, Plugin, Sandbox, Web};
use crate::grant::{Power, digest};
use crate::inputs::client::entry::has_launch;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::graded::{as_written, opens, scale};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{
    Allows, Decides, Environment, Harmless, Read, ReadMcp, Runs,
};
use crate::inputs::client::settings::{Setting, Table};
use crate::launch::variables::Variables;
use crate::syntax::{Node, Value, one_or_many};
use crate::text::paths::leaves_project;
use crate::text::words::quote;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        config_file(&["opencode.json"]),
        config_file(&["opencode.jsonc"]),
    ],
    merges_files: true,
    inherits_rules: true,
    separator: "_",
    rewrites_names: true,
    off_keys: &["enabled"],
    file_reference: Some("{file:"),
    ..Dialect::PLAIN
};

const fn config_file(names: Keys) -> Format {
    Format {
        table: CONFIG,
        mcp_marks: &["\"mcp\"", "\"permission\""],
        ..Format::of_servers("", names, Variables::OpenCode)
    }
}

#[rustfmt::skip]
const CONFIG: Table = &[
    ("mcp", ReadMcp(servers)),
    ("permission agent.*.permission", ReadMcp(permission)),
    ("permissions agents.*.permissions agents.*.permission mode.*.permission", Read(permission)),
    ("tools agent.*.tools agents.*.tools mode.*.tools", Read(tools)),
    ("plugin plugins provider.*.npm provider.*.models.*.provider skills.urls", Allows(Plugin)),
    ("shell formatter.*.command lsp.*.command", Runs),
    ("formatter.*.environment lsp.*.env", Environment),
    ("command.*.template commands.*.template", Read(template)),
    ("instructions", Read(instructions)),
    ("provider.*.options.baseURL provider.*.api provider.*.options.headers enterprise.url",
     Allows(GrantKind::Environment)),
    ("share", scale(Web, &["disabled", "manual", "auto"], "manual")),
    ("autoshare", opens(Web)),
    ("default_agent server", Decides(Sandbox)),
    ("model small_model theme tui keybinds layout username logLevel autoupdate snapshot watcher
      compaction tool_output attachment subagent_depth disabled_providers enabled_providers
      skills.paths provider.*.name provider.*.models provider.*.whitelist provider.*.blacklist
      provider.*.options.apiKey provider.*.options.timeout provider.*.options.setCacheKey
      formatter.*.disabled formatter.*.extensions lsp.*.disabled lsp.*.extensions
      experimental.disable_paste_summary experimental.batch_tool experimental.mcp_timeout",
     Harmless),
    ("formatter lsp", Read(switch)),
    ("agent.*.* agents.*.* mode.*.* command.*.* commands.*.*", Read(description)),
];

/// What an agent or a command may have besides its powers.
#[rustfmt::skip]
const DESCRIPTIVE: Keys = &[
    "name", "description", "model", "variant", "temperature", "top_p", "prompt", "system", "color",
    "mode", "hidden", "disable", "disabled", "steps", "maxSteps", "options", "reasoningEffort",
    "textVerbosity", "agent", "subtask",
];

fn description(reader: &mut ConfigReader, setting: &Setting) {
    if DESCRIPTIVE.contains(&setting.key()) {
        reader.harmless(setting);
    } else {
        reader.unexplained(setting);
    }
}

/// This only turns the client's own formatters or language servers on or off.
fn switch(reader: &mut ConfigReader, setting: &Setting) {
    if setting.value.as_bool().is_none() {
        reader.unexplained(setting);
    }
}

/// The second layout has them under `servers`, which in the first could be a server's name.
fn servers(reader: &mut ConfigReader, section: &Setting) {
    if section.value.as_map().is_none() {
        return reader.declare_servers(section);
    }
    for entry in section.children() {
        let is_server = has_launch(&entry.value)
            && entry
                .value
                .entries()
                .iter()
                .any(|field| field.value.as_map().is_none())
            || entry.value.get("enabled").and_then(Node::as_bool).is_some();
        match entry.key() {
            "servers" if !is_server => reader.declare_servers(&entry),
            "timeout" if !is_server => {}
            _ => reader.declare_server(entry),
        }
    }
}

fn permission(reader: &mut ConfigReader, setting: &Setting) {
    reader.opencode_permission(setting, agent_of(setting));
}

fn tools(reader: &mut ConfigReader, setting: &Setting) {
    reader.opencode_tools(setting, agent_of(setting));
}

fn agent_of(setting: &Setting) -> Option<&str> {
    match &setting.keys[..] {
        [_, agent, _] => Some(agent),
        _ => None,
    }
}

/// What stands between `` !` `` and the next backtick runs before the model sees the prompt.
fn template(reader: &mut ConfigReader, setting: &Setting) {
    reader.harmless(setting);
    let text = as_written(&setting.value);
    let trigger = quote(&setting.path());
    for rest in text.split("!`").skip(1) {
        let command = Node {
            value: Value::Str(rest.split('`').next().unwrap_or_default().into()),
            span: setting.value.span,
        };
        reader.autorun(&trigger, &command);
    }
}

/// A file of the repository is prose. Anything else has had no review, or may be a secret.
fn instructions(reader: &mut ConfigReader, setting: &Setting) {
    for item in one_or_many(&setting.value) {
        let source = as_written(item);
        let is_url = source.contains("://");
        if is_url || leaves_project(&source) {
            let kind = if is_url { Web } else { GrantKind::File };
            let power = Power::Gives("".into());
            reader.grade(kind, setting, Some(digest(item)), power, &source, item.span);
        }
    }
}
