//! Claude Code skips a settings file that is not plain JSON, or has a value of the wrong type.

use serde::de::IgnoredAny;

use super::reader::ConfigReader;
use super::settings::Setting;
use super::topic::{AgentGrant, Role, Topic};
use crate::grant::Power;
use crate::syntax::Node;
use crate::text::source::{Span, Text};
use crate::text::words::quote;

#[derive(Clone, Copy)]
pub enum Shape {
    Switch,
    Number,
    Text,
    Texts,
    Mapping,
    List,
    /// A mapping from names to plain values.
    Variables,
}

impl Shape {
    fn fits(self, value: &Node) -> bool {
        match self {
            Self::Switch => value.as_bool().is_some(),
            Self::Number => value.as_f64().is_some_and(|number| number >= 0.0),
            Self::Text => value.as_str().is_some(),
            Self::Texts => value
                .as_list()
                .is_some_and(|items| items.iter().all(|item| Self::Text.fits(item))),
            Self::Mapping => value.as_map().is_some(),
            Self::List => value.as_list().is_some(),
            Self::Variables => value.as_map().is_some_and(|entries| {
                entries
                    .iter()
                    .all(|entry| entry.value.as_map().is_none() && entry.value.as_list().is_none())
            }),
        }
    }
}

/// The types of the keys whose rows in Claude's table say something else.
#[rustfmt::skip]
const SHAPES: &[(&str, Shape)] = &[
    ("permissions hooks sandbox attribution statusLine subagentStatusLine fileSuggestion
      enabledPlugins extraKnownMarketplaces worktree sandbox.network sandbox.filesystem",
     Shape::Mapping),
    ("env", Shape::Variables),
    ("permissions.allow permissions.ask permissions.deny allowedMcpServers deniedMcpServers",
     Shape::List),
    ("permissions.additionalDirectories enabledMcpjsonServers disabledMcpjsonServers
      allowedHttpHookUrls httpHookAllowedEnvVars sandbox.excludedCommands
      sandbox.network.allowedDomains sandbox.network.deniedDomains sandbox.filesystem.allowWrite
      sandbox.filesystem.denyWrite sandbox.filesystem.denyRead",
     Shape::Texts),
    ("apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper agent
      permissions.defaultMode permissions.disableBypassPermissionsMode",
     Shape::Text),
    ("enableAllProjectMcpServers disableAllHooks", Shape::Switch),
];

impl ConfigReader<'_> {
    pub fn require_shape(&mut self, setting: &Setting, shape: Shape) {
        if !shape.fits(&setting.value) {
            self.note_misfit(setting);
        }
    }

    pub fn note_misfit(&mut self, setting: &Setting) {
        self.misfit.get_or_insert(Text {
            value: format!("{} has a value of the wrong type", quote(&setting.path())).into(),
            span: setting.span(),
        });
    }

    fn require_shapes(&mut self, root: &Node) {
        for &(paths, shape) in SHAPES {
            for path in paths.split_ascii_whitespace() {
                let mut keys = path.split('.');
                if let Some(setting) =
                    keys.try_fold(Setting::root(root), |outer, key| outer.get(key))
                {
                    self.require_shape(&setting, shape);
                }
            }
        }
    }
}

/// Other clients may read the file anyway, so all its grants stay. What it would hold back is part
/// of the finding's value, so that a rule added to a skipped file cannot mask an approval unseen.
pub fn note_if_skipped(reader: &mut ConfigReader, root: &Node) {
    reader.require_shapes(root);
    let Some(cause) = syntax_fault(&reader.source.text).or(reader.misfit.take()) else {
        return;
    };
    let held = reader.grants.iter().filter(|grant| holds_back(grant));
    let mut held: Vec<&str> = held.map(|grant| grant.target.as_str()).collect();
    if !held.is_empty() {
        held.sort_unstable();
        let power = Power::Gives(held.join("\n").into());
        let topic = Topic::Skipped {
            file: reader.path.clone(),
        };
        reader.grant(topic, power, cause.value, cause.span);
    }
}

fn syntax_fault(text: &str) -> Option<Text> {
    let json = text.trim_start_matches('\u{feff}');
    let fault = serde_json::from_str::<IgnoredAny>(json).err()?;
    let lines = json.split_inclusive('\n');
    let before: usize = lines
        .clone()
        .take(fault.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let line = json[before..].lines().next().unwrap_or_default();
    let end = text.len() - json.len() + before + line.len();
    Some(Text {
        value: "a comment or a trailing comma is not plain JSON".into(),
        span: Span::new(end - line.trim_start().len(), end),
    })
}

fn holds_back(grant: &AgentGrant) -> bool {
    match &grant.power {
        _ if matches!(
            grant.topic,
            Topic::Autorun {
                role: Role::Hurried,
                ..
            }
        ) =>
        {
            false
        }
        Power::Restrains(_) => true,
        Power::Level(level) => level.rank < level.default,
        Power::Rule(rule) => rule.level.rank < rule.level.default,
        Power::Gives(_) | Power::Decides(_) => false,
    }
}
