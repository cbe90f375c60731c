//! Settings and servers that a step hands its agent as text, read as the client's own file would be.

use std::collections::BTreeMap;

use super::AgentStep;
use crate::finding::Findings;
use crate::inputs::client::{self, ClientConfig, Name};
use crate::inputs::gate_workflow::LIMITS;
use crate::syntax::Budget;
use crate::text::source::{Place, Source, Span, Text};

const CODEX_CONFIG: &str = ".codex/config.toml";

#[derive(Debug, Default)]
pub struct Inline {
    /// Each with the name of the file that usually holds such a text.
    texts: Vec<(&'static str, String, Place)>,
    /// The values of Codex's `--config`, by key.
    overrides: BTreeMap<String, (String, Place)>,
}

impl AgentStep {
    pub(super) fn note_inline(&mut self, usual_name: &'static str, text: String, span: Span) {
        let place = self.place.source.at(span);
        self.inline.texts.push((usual_name, text, place));
    }

    pub(super) fn note_override(&mut self, key: &str, value: &str, span: Span) {
        // Codex takes what is not TOML for a string.
        let is_toml = value.starts_with(['"', '\'', '[', '{']) || matches!(value, "true" | "false");
        let value = if is_toml {
            value.to_owned()
        } else {
            serde_json::Value::from(value).to_string()
        };
        let place = self.place.source.at(span);
        self.inline.overrides.insert(key.to_owned(), (value, place));
    }

    /// Each with the place where the workflow holds it. Its own places are in a text apart.
    pub fn inline_configs(&self) -> Vec<(ClientConfig, Place)> {
        let mut texts = self.inline.texts.clone();
        texts.extend(self.scripts.iter().filter_map(written_servers));
        // Keys are grouped by server, so that one faulty value hides no other server.
        let mut groups: BTreeMap<Vec<&str>, (String, &Place)> = BTreeMap::new();
        for (key, (value, place)) in &self.inline.overrides {
            let group = groups.entry(key.split('.').take(2).collect());
            group.or_insert((String::new(), place)).0 += &format!("{key} = {value}\n");
        }
        let groups = groups.into_values();
        texts.extend(groups.map(|(text, place)| (CODEX_CONFIG, text, place.clone())));
        let configs = texts.into_iter().filter_map(|(path, text, place)| {
            let source = Source::new(place.path(), text, place.source.side);
            let (name, budget) = (Name { path, owner: None }, &mut Budget::new(LIMITS));
            let mut config = client::read(name, &source, budget, &mut Findings::default())?;
            config.client = self.client;
            Some((config, place))
        });
        configs.collect()
    }
}

/// The servers in a file that a script writes for the agent, as with `cat > mcp.json <<EOF`.
fn written_servers((script, place): &(Text, Place)) -> Option<(&'static str, String, Place)> {
    const KEY: &str = "\"mcpServers\"";
    let start = script[..script.find(KEY)?].rfind('{')?;
    let mut values = serde_json::Deserializer::from_str(&script[start..]).into_iter();
    let servers: serde_json::Value = values.next()?.ok()?;
    let is_flags_value = script[..start]
        .trim_end_matches([' ', '=', '\''])
        .ends_with("mcp-config");
    let place = place.line_with(KEY).unwrap_or_else(|| place.clone());
    (!is_flags_value).then(|| (".mcp.json", servers.to_string(), place))
}
