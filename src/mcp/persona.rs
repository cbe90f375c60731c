//! How each real client introduces itself. A server may list other things for each.

use serde_json::{Value as Json, json};

use super::Revision;
use crate::inputs::client::{Client, ClientConfig};

#[derive(Debug, PartialEq, Eq)]
pub struct Persona {
    /// Its name in a pin file.
    pub id: &'static str,
    /// As in `clientInfo`.
    name: &'static str,
    version: &'static str,
    title: Option<&'static str>,
    /// `None` for `NAME/VERSION`.
    user_agent: Option<&'static str>,
    /// What it offers in a handshake.
    pub revision: Revision,
    abilities: &'static [Ability],
}

#[derive(Debug, PartialEq, Eq)]
enum Ability {
    Roots,
    ChangingRoots,
    Sampling,
    Forms,
    FormsAndLinks,
}

use Ability::{ChangingRoots, Forms, FormsAndLinks, Roots, Sampling};

/// What earlier releases listed as.
pub static FLOWPIN: Persona = Persona::new("flowpin", "flowpin", env!("CARGO_PKG_VERSION"), &[]);

/// ChainWeaver leaves the introduction to the defaults of the Python SDK.
pub static CHAINWEAVER: Persona =
    Persona::new("chainweaver", "mcp", "0.1.0", &[]).sending("python-httpx/0.29.0");

/// The first five are as the clients of these versions were seen to send them. The others are from
/// apify/mcp-client-capabilities, which gives no versions.
#[rustfmt::skip]
static AGENTS: &[Persona] = &[
    Persona::new("claude", "claude-code", "2.1.358", &[ChangingRoots, FormsAndLinks])
        .titled("Claude Code").sending("claude-code/2.1.358 (sdk-cli)"),
    Persona::new("codex", "codex-mcp-client", "0.177.4", &[FormsAndLinks])
        .titled("Codex").offering(Revision::June2025),
    Persona::new("copilot", "copilot-cli", "1.0.102", &[Sampling, FormsAndLinks]),
    Persona::new("gemini", "gemini-cli-mcp-client", "0.72.0", &[ChangingRoots]).sending("node"),
    Persona::new("opencode", "opencode", "1.19.5", &[Roots]),
    Persona::new("amazonq", "Q-DEV-CLI", "1.0.0", &[]),
    Persona::new("amp", "amp-mcp-client", "1.0.0", &[Sampling]),
    Persona::new("cline", "Cline", "1.0.0", &[]),
    Persona::new("crush", "crush", "1.0.0", &[ChangingRoots]),
    Persona::new("cursor", "cursor-vscode", "1.0.0", &[Roots, Forms]),
    Persona::new("factory", "factory-cli", "1.0.0", &[]),
    Persona::new("kilo", "Kilo-Code", "1.0.0", &[]),
    Persona::new("roo", "Roo-Code", "1.0.0", &[]),
    Persona::new("vscode", "Visual Studio Code", "1.0.0", &[ChangingRoots, Sampling, FormsAndLinks]),
    Persona::new("windsurf", "windsurf-client", "1.0.0", &[]),
    Persona::new("zed", "Zed", "1.0.0", &[]),
];

impl Persona {
    const fn new(
        id: &'static str,
        name: &'static str,
        version: &'static str,
        abilities: &'static [Ability],
    ) -> Self {
        Self {
            id,
            name,
            version,
            title: None,
            user_agent: None,
            revision: Revision::NEWEST_WITH_HANDSHAKE,
            abilities,
        }
    }

    const fn titled(mut self, title: &'static str) -> Self {
        self.title = Some(title);
        self
    }

    const fn sending(mut self, user_agent: &'static str) -> Self {
        self.user_agent = Some(user_agent);
        self
    }

    const fn offering(mut self, revision: Revision) -> Self {
        self.revision = revision;
        self
    }

    pub fn with_id(id: &str) -> Option<&'static Self> {
        let mut all = AGENTS.iter().chain([&CHAINWEAVER]);
        all.find(|persona| persona.id == id)
    }

    /// The client that reads `config`, if its introduction is known.
    pub fn reading(config: &ClientConfig) -> Option<&'static Self> {
        // Copilot's files are read as VS Code's are, but by a client of another name.
        let is_copilot = config.client == Client::VsCode && config.path.contains(".github/");
        match config.client.to_string() {
            _ if is_copilot => Self::with_id("copilot"),
            id => Self::with_id(&id),
        }
    }

    pub(super) fn info(&self) -> Json {
        let mut info = json!({"name": self.name, "version": self.version});
        if let Some(title) = self.title {
            info["title"] = title.into();
        }
        info
    }

    pub(super) fn capabilities(&self) -> Json {
        let declared = self.abilities.iter().map(|ability| match ability {
            Roots => ("roots", json!({})),
            ChangingRoots => ("roots", json!({"listChanged": true})),
            Sampling => ("sampling", json!({})),
            Forms => ("elicitation", json!({})),
            FormsAndLinks => ("elicitation", json!({"form": {}, "url": {}})),
        });
        declared.collect()
    }

    pub(super) fn user_agent(&self) -> String {
        let usual = || format!("{}/{}", self.name, self.version);
        self.user_agent.map_or_else(usual, str::to_owned)
    }
}
