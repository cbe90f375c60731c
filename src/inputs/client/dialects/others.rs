//! Clients of which only the files are known. Their servers are read, and a change to anything else
//! in their settings is unexplained.

use super::Dialect;
use crate::grant::Power;
use crate::inputs::client::entry::holds_servers;
use crate::inputs::client::extensions::code;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::ignore_files::ignore_file;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::syntax::{Language, Node, Value};

const SETTINGS: Table = &[
    ("mcpServers mcp amp.mcpServers", Read(servers)),
    ("model models theme name description version", Harmless),
];

pub const fn settings(folder: &'static str, names: Keys) -> Format {
    Format {
        has_dotted_keys: true,
        ..Format::of_settings(folder, names, SETTINGS)
    }
}

const fn dialect(folders: Keys, formats: &'static [Format]) -> Dialect {
    Dialect {
        folders,
        formats,
        ..Dialect::PLAIN
    }
}

pub static AMP: Dialect = dialect(&[".amp"], &[settings(".amp", &["*.json", "*.jsonc"])]);

pub static AUGMENT: Dialect = dialect(
    &[".augment"],
    &[
        settings(".augment", &["*.json"]),
        ignore_file(&[".augmentignore"]),
    ],
);

pub static CLINE: Dialect = dialect(
    &[".cline", ".clinerules"],
    &[
        settings(".cline", &["*.json"]),
        cline_hooks(".cline/hooks"),
        cline_hooks(".clinerules/hooks"),
        ignore_file(&[".clineignore"]),
    ],
);

/// Cline runs the program that is named after an event.
#[rustfmt::skip]
const fn cline_hooks(folder: &'static str) -> Format {
    let events = &[
        "TaskStart", "TaskResume", "TaskCancel", "TaskComplete", "PreToolUse", "PostToolUse",
        "UserPromptSubmit", "PreCompact", "Notification", "*.ps1",
    ];
    code(folder, events)
}

/// A folder whose modules the client loads at its start.
pub const fn modules(folder: &'static str) -> Format {
    code(folder, &["*.ts", "*.js", "*.mjs"])
}

pub static CRUSH: Dialect = dialect(
    &[".crush"],
    &[
        settings("", &["crush.json", ".crush.json"]),
        ignore_file(&[".crushignore"]),
    ],
);

pub static FACTORY: Dialect = dialect(&[".factory"], &[settings(".factory", &["*.json"])]);

pub static KILO: Dialect = dialect(
    &[".kilo", ".kilocode"],
    &[
        settings("", &["kilo.json", "kilo.jsonc"]),
        modes(&[".kilocodemodes"]),
        ignore_file(&[".kilocodeignore"]),
    ],
);

pub static PI: Dialect = dialect(
    &[".pi"],
    &[settings(".pi", &["*.json"]), modules(".pi/extensions/**")],
);

pub static WINDSURF: Dialect = dialect(
    &[".windsurf", ".devin"],
    &[
        settings(".windsurf", &["*.json"]),
        ignore_file(&[".codeiumignore", ".windsurfignore"]),
    ],
);

/// Custom modes, each with the groups of tools that it may use.
pub const fn modes(names: Keys) -> Format {
    Format {
        language: Language::Workflow,
        ..Format::of_settings("", names, &[("customModes", Read(read_modes))])
    }
}

/// The rest of a mode is prose.
fn read_modes(reader: &mut ConfigReader, modes: &Setting) {
    for mode in modes.value.items() {
        let kept = mode
            .entries()
            .iter()
            .filter(|entry| matches!(entry.name(), "slug" | "groups"));
        let value = Value::Map(kept.cloned().collect());
        reader.unexplained_item(
            modes,
            &Node {
                value,
                span: mode.span,
            },
            Power::Decides,
        );
    }
}

pub fn servers(reader: &mut ConfigReader, setting: &Setting) {
    if holds_servers(&setting.value) {
        reader.declare_servers(setting);
    } else if !setting.value.entries().is_empty() || setting.value.as_map().is_none() {
        reader.unexplained(setting);
    }
}
