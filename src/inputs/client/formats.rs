//! The table of client config formats: where each lives, and how it is written.

use crate::launch::variables::Variables;
use crate::syntax::Language;
use crate::text::paths::has_suffix;

/// Files of one client in one project share their servers and approvals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Client {
    Claude,
    VsCode,
    Cursor,
    Gemini,
    OpenCode,
    Codex,
    Zed,
    Roo,
    Kiro,
    AmazonQ,
    Unknown,
}

pub type Keys = &'static [&'static str];

#[derive(Debug)]
pub struct Format {
    pub client: Client,
    /// The folders that lead to the file from its project's folder.
    pub folder: &'static str,
    /// A leading `*` stands for any text.
    pub names: Keys,
    /// Each list of keys leads to a mapping of servers.
    pub sections: &'static [Keys],
    /// Where else the file says something about MCP.
    pub settings: &'static [Keys],
    pub variables: Variables,
    /// Empty for a file that is only about MCP. Any other file is read only if it has one of these.
    pub marks: Keys,
}

const fn dedicated(
    client: Client,
    folder: &'static str,
    names: Keys,
    variables: Variables,
) -> Format {
    Format {
        client,
        folder,
        names,
        sections: &[&["mcpServers"], &["servers"]],
        settings: &[],
        variables,
        marks: &[],
    }
}

const fn agents(client: Client, folder: &'static str, names: Keys) -> Format {
    Format {
        sections: &[&["mcpServers"]],
        settings: &[&["allowedTools"]],
        marks: &["mcpServers", "allowedTools"],
        ..dedicated(client, folder, names, Variables::Braced)
    }
}

/// The first row that fits a path is its format.
static FORMATS: [Format; 19] = [
    dedicated(Client::Claude, "", &[".mcp.json"], Variables::Shell),
    Format {
        client: Client::Claude,
        folder: ".claude",
        names: &["settings.json", "settings.local.json"],
        sections: &[&["mcpServers"]],
        settings: &[
            &["permissions", "allow"],
            &["permissions", "ask"],
            &["permissions", "deny"],
            &["permissions", "defaultMode"],
            &["enableAllProjectMcpServers"],
            &["enabledMcpjsonServers"],
            &["disabledMcpjsonServers"],
        ],
        variables: Variables::Shell,
        marks: &[
            "mcp__",
            "mcpServers",
            "McpServers",
            "McpjsonServers",
            "bypassPermissions",
        ],
    },
    dedicated(Client::VsCode, ".vscode", &["mcp.json"], Variables::Editor),
    Format {
        client: Client::VsCode,
        folder: ".vscode",
        names: &["settings.json"],
        sections: &[&["mcp", "servers"], &["mcp.servers"]],
        settings: &[
            &["mcp", "inputs"],
            &["chat.tools.autoApprove"],
            &["chat.tools.global.autoApprove"],
        ],
        variables: Variables::Editor,
        marks: &[
            "\"mcp\"",
            "\"mcp.servers",
            "chat.tools.autoApprove",
            "chat.tools.global.autoApprove",
        ],
    },
    Format {
        client: Client::VsCode,
        folder: "",
        names: &["devcontainer.json", ".devcontainer.json"],
        sections: &[
            &["customizations", "vscode", "mcp", "servers"],
            &["customizations", "vscode", "settings", "mcp", "servers"],
        ],
        settings: &[&["customizations", "vscode", "mcp", "inputs"]],
        variables: Variables::Editor,
        marks: &["\"mcp\""],
    },
    dedicated(Client::Cursor, ".cursor", &["mcp.json"], Variables::Editor),
    Format {
        client: Client::Gemini,
        folder: ".gemini",
        names: &["settings.json"],
        sections: &[&["mcpServers"]],
        settings: &[&["mcp", "serverCommand"], &["mcpServerCommand"]],
        variables: Variables::Bare,
        marks: &["mcpServer", "serverCommand"],
    },
    Format {
        client: Client::OpenCode,
        folder: "",
        names: &["opencode.json", "opencode.jsonc"],
        sections: &[&["mcp"]],
        settings: &[&["permission"], &["agent"]],
        variables: Variables::OpenCode,
        marks: &["\"mcp\"", "\"permission\""],
    },
    Format {
        client: Client::Codex,
        folder: ".codex",
        names: &["config.toml"],
        sections: &[&["mcp_servers"]],
        settings: &[],
        variables: Variables::None,
        marks: &["mcp_servers"],
    },
    Format {
        client: Client::Zed,
        folder: ".zed",
        names: &["settings.json"],
        sections: &[&["context_servers"]],
        settings: &[
            &["agent", "tool_permissions"],
            &["agent", "always_allow_tool_actions"],
        ],
        variables: Variables::None,
        marks: &[
            "context_servers",
            "tool_permissions",
            "always_allow_tool_actions",
        ],
    },
    dedicated(Client::Roo, ".roo", &["mcp.json"], Variables::Braced),
    dedicated(
        Client::Kiro,
        ".kiro/settings",
        &["mcp.json"],
        Variables::Braced,
    ),
    agents(Client::Kiro, ".kiro/agents", &["*.json"]),
    dedicated(
        Client::AmazonQ,
        ".amazonq",
        &["mcp.json"],
        Variables::Braced,
    ),
    agents(Client::AmazonQ, ".amazonq", &["default.json"]),
    agents(Client::AmazonQ, ".amazonq/cli-agents", &["*.json"]),
    agents(Client::AmazonQ, ".amazonq/agents", &["*.json"]),
    dedicated(
        Client::Unknown,
        "",
        &["claude_desktop_config.json"],
        Variables::Braced,
    ),
    // In no client's folder, an `mcp.json` may be something else altogether.
    Format {
        marks: &["mcpServers", "\"servers\""],
        ..dedicated(Client::Unknown, "", &["mcp.json"], Variables::Braced)
    },
];

/// What is left of `path` without its last parts `tail`, in any letter case.
fn without_tail<'p>(path: &'p str, tail: &str) -> Option<&'p str> {
    let rest = path
        .get(..path.len().checked_sub(tail.len())?)
        .filter(|_| has_suffix(path, tail))?;
    if rest.is_empty() || tail.is_empty() {
        Some(rest)
    } else {
        rest.strip_suffix('/')
    }
}

/// The format of the file at `path`, and the folder of the project that it configures.
pub fn of(path: &str) -> Option<(&'static Format, &str)> {
    if ![".json", ".jsonc", ".toml"]
        .iter()
        .any(|suffix| has_suffix(path, suffix))
    {
        return None;
    }
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let fits = |known: &&str| match known.strip_prefix('*') {
        Some(suffix) => has_suffix(name, suffix),
        None => name.eq_ignore_ascii_case(known),
    };
    let mut named = FORMATS
        .iter()
        .filter(|format| format.names.iter().any(fits));
    named.find_map(|format| Some((format, without_tail(folder, format.folder)?)))
}

pub fn is_folder(name: &str) -> bool {
    let first_folders = FORMATS
        .iter()
        .filter_map(|format| format.folder.split('/').next());
    !name.is_empty()
        && first_folders
            .chain([".devcontainer"])
            .any(|known| name.eq_ignore_ascii_case(known))
}

impl Format {
    pub fn language(&self) -> Language {
        if self.client == Client::Codex {
            Language::Toml
        } else {
            Language::Jsonc
        }
    }

    pub fn is_dedicated(&self) -> bool {
        self.marks.is_empty()
    }

    /// Whether any parser, however forgiving, could find servers or approvals in `text`.
    pub fn may_concern_mcp(&self, text: &str) -> bool {
        // A quoted word before `,` or `]` is an item of a list, such as a spell checker's.
        let has = |mark: &&str| {
            let mut rests = text
                .match_indices(*mark)
                .map(|(start, _)| text[start + mark.len()..].trim_start());
            rests.any(|rest| !mark.ends_with('"') || !rest.starts_with([',', ']']))
        };
        // An escaped ASCII character can spell any key.
        let escapes: Keys = if self.client == Client::Codex {
            &["\\u00", "\\U000000", "\\x"]
        } else {
            &["\\u00"]
        };
        let has_escape = |escape: &&str| {
            let mut rests = text.split(*escape).skip(1);
            rests.any(|rest| rest.starts_with(['2', '3', '4', '5', '6', '7']))
        };
        self.is_dedicated() || self.marks.iter().any(has) || escapes.iter().any(has_escape)
    }
}
