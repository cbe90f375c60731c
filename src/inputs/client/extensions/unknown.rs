//! Skills, servers and variables in the folders of other clients, or of several.

use super::{json, named_items, skill};
use crate::inputs::client::environment::{AGENTS_VARIABLES, read_shared_variables};
use crate::inputs::client::format::{Contents, Format};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, Read};
use crate::inputs::client::settings::{SERVERS_ONLY, Setting, Table};
use crate::syntax::Language;

pub const FORMATS: &[Format] = &[
    skill::skills(".agents/skills/**"),
    Format {
        language: Language::Dotenv,
        contents: Contents::SharedSettings,
        agent_marks: AGENTS_VARIABLES,
        then: Some(read_shared_variables),
        ..json("", &[".env"], &[("*", Harmless)])
    },
    json(".agents", &["mcp_config.json"], SERVERS_ONLY),
    json(".continue/mcpServers", &["*.json"], SERVERS_ONLY),
    Format {
        language: Language::Workflow,
        ..json(".continue/mcpServers", &["*.yaml", "*.yml"], CONTINUE_BLOCK)
    },
];

const CONTINUE_BLOCK: Table = &[
    ("mcpServers", Read(listed_servers)),
    ("name version schema", Harmless),
];

fn listed_servers(reader: &mut ConfigReader, list: &Setting) {
    if list.value.as_list().is_none() {
        return reader.declare_servers(list);
    }
    for server in named_items(list) {
        reader.declare_server(server);
    }
}
