//! What a client lets run without asking, from each client's way of saying it.

use std::collections::HashSet;

use smol_str::{SmolStr, format_smolstr};

use super::entry::EntryReader;
use super::formats::{Client, Keys};
use super::{Declared, at};
use crate::syntax::Node;
use crate::text::source::{Span, Text};

/// Tools by name, in which `*` and `?` are wildcards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tools {
    pub server: Option<SmolStr>,
    /// Matches the tool's name, or with no `server` both names around [`Client::separator`].
    pub pattern: SmolStr,
}

#[derive(Clone, Debug)]
pub struct Approval {
    pub span: Span,
    pub tools: Tools,
    /// False for an exception: the client asks, or refuses.
    pub approves: bool,
}

#[derive(Debug, Default)]
pub struct Approvals {
    /// In each list the last entry that matches a tool decides. One list's approval is enough.
    pub lists: Vec<Vec<Approval>>,
    /// The servers that start without the client asking, `*` being all. Their tools still ask.
    pub started: Vec<Text>,
    /// The servers that never start.
    pub stopped: Vec<Text>,
}

impl Client {
    pub fn separator(self) -> &'static str {
        if self == Self::OpenCode { "_" } else { "__" }
    }
}

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

impl Tools {
    pub fn of(server: &str, pattern: &str) -> Self {
        Self {
            server: Some(server.into()),
            pattern: pattern.into(),
        }
    }

    fn anywhere(pattern: &str) -> Self {
        Self {
            server: None,
            pattern: pattern.into(),
        }
    }

    /// From `SERVER` or `SERVER{separator}TOOL`.
    fn qualified(name: &str, separator: &str) -> Self {
        match name.split_once(separator).unwrap_or((name, "*")) {
            ("*", "*") => Self::anywhere("*"),
            (server, tool) if has_wildcard(server) => {
                Self::anywhere(&format_smolstr!("{server}__{tool}"))
            }
            (server, tool) => Self::of(server, tool),
        }
    }
}

/// Where to point if the setting at `keys` is `value`.
fn set_to(parent: &Node, keys: &[&str], value: &str) -> Option<Span> {
    let (last, before) = keys.split_last()?;
    let entry = at(parent, before)?.entry(last)?;
    let is_set = entry.value.as_str() == Some(value)
        || (value == "true" && entry.value.as_bool() == Some(true));
    is_set.then(|| entry.key.span.to(entry.value.span))
}

fn everything(span: Span) -> Approval {
    Approval {
        span,
        tools: Tools::anywhere("*"),
        approves: true,
    }
}

impl EntryReader<'_> {
    /// The strings of the list at `keys`.
    fn names(&mut self, parent: &Node, keys: &[&str]) -> Vec<Text> {
        let Some(node) = at(parent, keys) else {
            return Vec::new();
        };
        let items = node
            .as_list()
            .or_else(|| self.mismatch(node, &keys.join("."), "a list"));
        items
            .unwrap_or_default()
            .iter()
            .filter_map(Node::as_text)
            .collect()
    }

    pub fn approvals(&mut self, root: &Node, entries: &[Declared]) -> Approvals {
        let mut approvals = Approvals::default();
        let mut list = match self.format.client {
            Client::Claude => self.claude(root, &mut approvals),
            Client::OpenCode => {
                let agents = at(root, &["agent"]).map(Node::entries).unwrap_or_default();
                approvals
                    .lists
                    .extend(agents.iter().map(|agent| opencode(&agent.value)));
                opencode(root)
            }
            Client::Zed => zed(root),
            Client::AmazonQ | Client::Kiro => self.agent_file(root),
            Client::VsCode => ["chat.tools.autoApprove", "chat.tools.global.autoApprove"]
                .into_iter()
                .filter_map(|key| set_to(root, &[key], "true").map(everything))
                .collect(),
            _ => Vec::new(),
        };
        for entry in entries {
            self.of_server(entry, &mut list);
        }
        approvals.lists.insert(0, list);
        approvals.lists.retain(|list| !list.is_empty());
        approvals
    }

    /// `ask` and `deny` win over `allow`, and over `bypassPermissions`.
    fn claude(&mut self, root: &Node, approvals: &mut Approvals) -> Vec<Approval> {
        let all = set_to(root, &["enableAllProjectMcpServers"], "true");
        approvals.started = self.names(root, &["enabledMcpjsonServers"]);
        approvals.started.extend(all.map(|span| Text {
            value: "*".into(),
            span,
        }));
        approvals.stopped = self.names(root, &["disabledMcpjsonServers"]);
        let bypass = set_to(root, &["permissions", "defaultMode"], "bypassPermissions");
        let mut list = Vec::from_iter(bypass.map(everything));
        for (key, approves) in [("allow", true), ("ask", false), ("deny", false)] {
            for rule in self.names(root, &["permissions", key]) {
                let Some(name) = rule.strip_prefix("mcp__") else {
                    continue;
                };
                // An exception for certain arguments leaves the other calls approved.
                let name = if approves {
                    name.split('(').next().unwrap_or(name)
                } else {
                    name
                };
                list.push(Approval {
                    span: rule.span,
                    tools: Tools::qualified(name, "__"),
                    approves,
                });
            }
        }
        list
    }

    fn agent_file(&mut self, root: &Node) -> Vec<Approval> {
        let approval = |rule: Text| {
            let name = if rule.value == "*" {
                "*"
            } else {
                rule.strip_prefix('@')?
            };
            let tools = Tools::qualified(name, "/");
            (tools.server.as_deref() != Some("builtin")).then_some(Approval {
                span: rule.span,
                tools,
                approves: true,
            })
        };
        self.names(root, &["allowedTools"])
            .into_iter()
            .filter_map(approval)
            .collect()
    }

    /// A way to approve counts in any client's file. A way to hold back counts only where it works.
    fn of_server(&mut self, Declared { name, node, .. }: &Declared, list: &mut Vec<Approval>) {
        let (only_key, off_key): (Keys, Keys) = match self.format.client {
            Client::Gemini => (&["includeTools"], &["excludeTools"]),
            Client::Codex => (&["enabled_tools"], &["disabled_tools"]),
            Client::Roo | Client::Kiro | Client::AmazonQ | Client::Unknown => {
                (&[], &["disabledTools"])
            }
            _ => (&[], &[]),
        };
        let only = only_key
            .iter()
            .find(|key| node.given(key).is_some())
            .map(|key| self.names(node, &[key]));
        let offered: Option<HashSet<&str>> = only
            .as_ref()
            .map(|only| only.iter().map(|tool| &**tool).collect());
        let mut add = |span, tool: &str, approves| {
            let counts = if approves {
                offered.as_ref().is_none_or(|only| only.contains(tool))
            } else {
                !has_wildcard(tool)
            };
            list.extend(counts.then(|| Approval {
                span,
                tools: Tools::of(name, tool),
                approves,
            }));
        };
        #[rustfmt::skip]
        let switches = [
            ("trust", "true"), ("sandboxEnabled", "true"), ("default_tools_approval_mode", "approve"),
            ("alwaysAllow", "true"), ("autoApprove", "true"),
        ];
        if let Some(span) = switches
            .into_iter()
            .find_map(|(key, value)| set_to(node, &[key], value))
        {
            match &only {
                Some(only) => only.iter().for_each(|tool| add(span, tool, true)),
                None => add(span, "*", true),
            }
        }
        for key in ["alwaysAllow", "autoApprove"] {
            if node.get(key).is_some_and(|value| value.as_bool().is_none()) {
                self.names(node, &[key])
                    .iter()
                    .for_each(|tool| add(tool.span, tool, true));
            }
        }
        for tool in node.get("tools").map(Node::entries).unwrap_or_default() {
            match set_to(&tool.value, &["approval_mode"], "approve") {
                Some(span) => add(span, tool.name(), true),
                None if self.format.client == Client::Codex
                    && tool.value.given("approval_mode").is_some() =>
                {
                    add(tool.key.span, tool.name(), false);
                }
                None => {}
            }
        }
        for key in off_key {
            self.names(node, &[key])
                .iter()
                .for_each(|tool| add(tool.span, tool, false));
        }
    }
}

fn opencode(parent: &Node) -> Vec<Approval> {
    const BUILT_IN: Keys = &[
        "external_directory",
        "doom_loop",
        "plan_enter",
        "plan_exit",
        "apply_patch",
    ];
    let allows = |node: &Node| node.as_str() == Some("allow");
    let rules = parent
        .get("permission")
        .map(Node::entries)
        .unwrap_or_default()
        .iter()
        .filter_map(|rule| {
            let name = rule.name();
            let may_be_mcp =
                has_wildcard(name) || (name.contains('_') && !BUILT_IN.contains(&name));
            let approves =
                allows(&rule.value) || rule.value.entries().iter().any(|case| allows(&case.value));
            let decides =
                approves || rule.value.as_str().is_some() || rule.value.get("*").is_some();
            (may_be_mcp && decides).then(|| Approval {
                span: rule.key.span,
                tools: Tools::anywhere(name),
                approves,
            })
        });
    let whole = parent
        .get("permission")
        .filter(|node| node.as_str().is_some());
    whole
        .map(|node| Approval {
            approves: allows(node),
            ..everything(node.span)
        })
        .into_iter()
        .chain(rules)
        .collect()
}

fn zed(root: &Node) -> Vec<Approval> {
    let defaults = [
        set_to(root, &["agent", "always_allow_tool_actions"], "true"),
        set_to(root, &["agent", "tool_permissions", "default"], "allow"),
    ];
    let tools = at(root, &["agent", "tool_permissions", "tools"])
        .map(Node::entries)
        .unwrap_or_default();
    let rules = tools.iter().filter_map(|rule| {
        let (server, tool) = rule.name().strip_prefix("mcp:")?.split_once(':')?;
        let approves = set_to(&rule.value, &["default"], "allow").is_some()
            || rule
                .value
                .get("always_allow")
                .is_some_and(|patterns| !patterns.items().is_empty());
        let decides = approves || (rule.value.given("default").is_some() && !has_wildcard(tool));
        decides.then(|| Approval {
            span: rule.key.span,
            tools: Tools::of(server, tool),
            approves,
        })
    });
    defaults
        .into_iter()
        .flatten()
        .map(everything)
        .chain(rules)
        .collect()
}
