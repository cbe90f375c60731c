//! opencode's agents, commands, skills and plugins. Each folder has a singular name too.

use super::{SCRIPTS, code, inline_shell, json, markdown, metadata, skill};
use crate::grant::GrantKind;
use crate::inputs::client::dialects::TESTED_OPENCODE;
use crate::inputs::client::format::Format;
use crate::inputs::client::heed::{Flaw, Heed};
use crate::inputs::client::opencode_layers::{Permissions, Scope};
use crate::inputs::client::opencode_permissions::BUILT_IN_AGENTS;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Allows, Harmless, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::shapes::Shape::{Count, Mapping, Number, OneOf, Such, Switch, Text};
use crate::inputs::client::shapes::{Shapes, misfit_in};
use crate::syntax::Node;
use crate::syntax::front_matter::{Fault, opencode_fault};
use crate::text::words::is_among;

pub const FORMATS: &[Format] = &[
    agents(".opencode/agent/**"),
    agents(".opencode/agents/**"),
    agents(".opencode/mode/**"),
    agents(".opencode/modes/**"),
    commands(".opencode/command/**"),
    commands(".opencode/commands/**"),
    skill::skills(".opencode/skill/**"),
    skill::skills(".opencode/skills/**"),
    code(".opencode/plugin/**", SCRIPTS),
    code(".opencode/plugins/**", SCRIPTS),
    code(".opencode/tool/**", SCRIPTS),
    code(".opencode/tools/**", SCRIPTS),
    json(".opencode", &["package.json"], PACKAGE),
];

/// The files that `opencode.json` takes commands from.
pub const TEMPLATES: Format = Format {
    then: Some(inline_shell::read_opencode),
    ..commands("")
};

const AGENT: Table = &[
    // `read_rest` reads these together.
    ("permission permissions tools disable", Harmless),
    ("*", Read(metadata::other_key)),
];

/// A faulty agent keeps the client from starting, but a faulty mode is skipped.
const MODE: Shapes = &[
    ("model variant description", Text),
    ("temperature top_p", Number),
    ("steps maxSteps", Count),
    ("disable hidden tools.*", Switch),
    ("options tools", Mapping),
    ("mode", OneOf("subagent primary all")),
    (
        "color",
        Such("a colour", |it| it.as_str().is_some_and(is_colour)),
    ),
];

fn is_colour(text: &str) -> bool {
    match text.strip_prefix('#') {
        Some(digits) => digits.len() == 6 && digits.bytes().all(|it| it.is_ascii_hexdigit()),
        None => is_among(text, "primary secondary accent success warning error info"),
    }
}

const COMMAND: Table = &[
    // `read_command` reads these together.
    ("agent subtask", Harmless),
    // A key of Claude's commands, which does nothing here.
    ("allowed-tools", Harmless),
    ("*", Read(metadata::other_key)),
];

/// The client installs these for its plugins when it starts.
const PACKAGE: Table = &[
    (
        "dependencies devDependencies optionalDependencies scripts",
        Allows(GrantKind::Plugin),
    ),
    ("name version description private type license", Harmless),
];

/// An agent's rules follow those of the project's config.
const fn agents(folder: &'static str) -> Format {
    Format {
        has_own_rules: false,
        tested_with: TESTED_OPENCODE,
        then: Some(read_rest),
        ..markdown(folder, &["*.md"], AGENT)
    }
}

const fn commands(folder: &'static str) -> Format {
    Format {
        then: Some(read_command),
        ..markdown(folder, &["*.md"], COMMAND)
    }
}

fn read_command(reader: &mut ConfigReader, root: &Node) {
    inline_shell::read_opencode(reader, root);
    let by_path = reader.name_by_path();
    let name = root.get("name").and_then(Node::as_str).unwrap_or(&by_path);
    reader.define_slash_command(name, reader.whole_file());
    reader.read_command_agent(name, root);
}

fn read_rest(reader: &mut ConfigReader, root: &Node) {
    let root = Setting::root(root);
    let by_path = reader.name_by_path();
    let name = root
        .value
        .get("name")
        .and_then(Node::as_str)
        .unwrap_or(&by_path);
    let scope = reader.agent_scope(&root);
    let heed = heed_of(reader, &root, &by_path);
    if let Some(name) = root
        .get("name")
        .filter(|_| is_built_in_renamed(&by_path, name, &scope))
    {
        let effect = format!(
            "applies these rules to {}, and not to `{by_path}`",
            name.value.brief()
        );
        reader.warn(Flaw::new(name.span(), effect, "remove `name`"));
    }
    let mut permissions = Permissions::of_agent(name, scope);
    if is_mode(reader) {
        // A mode is always on offer to sessions, whatever its `mode` says.
        for scope in permissions.agents.values_mut() {
            scope.barriers.insert("mode".into(), None);
        }
    } else {
        permissions.defines = Some(name.into());
    }
    reader.grant_permissions(permissions, heed);
    reader.limits_only_itself = reader.define_opencode_agent(name, reader.whole_file());
}

fn is_built_in_renamed(by_path: &str, name: &str, scope: &Scope) -> bool {
    BUILT_IN_AGENTS.contains(&by_path) && name != by_path && !scope.rules.0.is_empty()
}

fn is_mode(reader: &ConfigReader) -> bool {
    reader.format.folder.starts_with(".opencode/mode")
}

fn heed_of(reader: &ConfigReader, root: &Setting, by_path: &str) -> Heed {
    let is_skipped_mode =
        is_mode(reader) && (by_path.contains('/') || misfit_in(root, MODE).is_some());
    match opencode_fault(&reader.source.text) {
        Some(Fault::RepeatedKey(span)) => Heed::ignored(
            span,
            "skips the whole agent, because this key is given twice",
            "keep one",
        ),
        Some(Fault::Other) => Heed::Unproven(reader.source.digest().into()),
        // Only the second layout reads this key.
        None if root.get("permissions").is_some() => Heed::Unproven("second layout".into()),
        None => Heed::unproven_if(is_skipped_mode, &reader.source.digest()),
    }
}
