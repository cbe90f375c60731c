//! opencode's permissions, in which the last match wins and most tools are allowed to begin with.

use smol_str::{SmolStr, format_smolstr};

use super::approvals::Matched;
use super::format::Keys;
use super::reader::ConfigReader;
use super::settings::Setting;
use super::topic::{List, Topic, Verdict};
use crate::grant::{Glob, GrantKind, Level, PatternRule, Power, Wildcards};
use crate::syntax::Node;
use crate::text::source::{Span, Text};
use crate::text::work::Work;

const WILD: Wildcards = Wildcards::StarAndQuestionMark;

/// Its own tools. It asks about those of the kind `Sandbox`, and allows the others.
#[rustfmt::skip]
const OWN_TOOLS: &[(GrantKind, Keys)] = &[
    (GrantKind::Shell, &["bash", "shell"]),
    (GrantKind::File, &["read", "edit", "write", "patch", "apply_patch", "glob", "grep", "list"]),
    (GrantKind::Web, &["webfetch", "websearch", "codesearch"]),
    (GrantKind::Plugin, &["task", "subagent", "skill", "lsp"]),
    (GrantKind::Sandbox, &["external_directory", "doom_loop"]),
];

/// These reach nothing outside the conversation.
const IDLE_TOOLS: Keys = &[
    "todoread",
    "todowrite",
    "question",
    "plan_enter",
    "plan_exit",
];

/// These exist without a file, so one that restricts them cannot go unnoticed.
const BUILT_IN_AGENTS: Keys = &["build", "plan", "general", "explore"];

/// Those of them that may not use `EDITING_TOOLS`, unless a rule says otherwise.
const READING_AGENTS: Keys = &["plan", "explore"];
const EDITING_TOOLS: Keys = &["edit", "write", "patch", "apply_patch"];

/// The key of the grant for a project-wide approval of edits, which wins over that limit.
pub const READERS_EDIT_KEY: &str = "(reading agents edit)";

/// What follows an agent's name in the name of the list of its older `tools`.
const TOOLS_LIST: &str = " tools";

struct Permission<'a> {
    agent: Option<&'a str>,
    tool: &'a str,
    input: &'a str,
    verdict: Verdict,
    span: Span,
}

impl ConfigReader<'_> {
    /// Notes that `span` is about the agent `name`. False for one that the client has anyway.
    pub fn define_opencode_agent(&mut self, name: &str, span: Span) -> bool {
        let is_custom = !BUILT_IN_AGENTS.contains(&name);
        self.custom_agents.extend(is_custom.then(|| Text {
            value: name.into(),
            span,
        }));
        is_custom
    }

    /// An action for everything, one for each tool, or the second layout's list of rules. With
    /// `agent`, they follow the project's rules for that agent alone.
    pub fn opencode_permission(&mut self, setting: &Setting, agent: Option<&str>) {
        if setting.value.as_list().is_some() {
            return self.read_rule_list(setting, agent);
        }
        if setting.value.as_map().is_none() {
            return self.read_action(setting, agent, "*", "*");
        }
        for tool in setting.children() {
            if tool.value.as_map().is_none() {
                self.read_action(&tool, agent, tool.key(), "*");
            }
            for case in tool.children() {
                self.read_action(&case, agent, tool.key(), case.key());
            }
        }
    }

    /// The older `tools`, a mapping from tool to whether it is allowed.
    pub fn opencode_tools(&mut self, setting: &Setting, agent: Option<&str>) {
        if setting.value.as_map().is_none() {
            self.unexplained(setting);
        }
        for tool in setting.children() {
            let verdict = match tool.value.as_bool() {
                Some(true) => Verdict::Allow,
                Some(false) => Verdict::Deny,
                None => {
                    self.unexplained(&tool);
                    continue;
                }
            };
            // `permission` wins over these wherever it stands, so they form lists of their own.
            let owner = format!("{}{TOOLS_LIST}", agent.unwrap_or_default());
            self.add_own_tools(&Permission {
                agent: Some(&owner),
                tool: tool.key(),
                input: "*",
                verdict,
                span: tool.key_span,
            });
            if !is_own(tool.key()) {
                let (list, matched) = (
                    List::Approvals(owner.into()),
                    Matched::anywhere(tool.key(), WILD),
                );
                self.tool_rule(list, matched, verdict.min(Verdict::Unset), tool.key_span);
            }
        }
    }

    fn read_rule_list(&mut self, setting: &Setting, agent: Option<&str>) {
        for rule in setting.value.items() {
            let [tool, input, effect] =
                ["action", "resource", "effect"].map(|key| rule.get(key).and_then(Node::as_str));
            let (Some(tool), Some(input), Some(verdict)) = (tool, input, verdict(effect)) else {
                return self.unexplained(setting);
            };
            self.add_permission(&Permission {
                agent,
                tool,
                input,
                verdict,
                span: rule.anchor(),
            });
        }
    }

    fn read_action(&mut self, action: &Setting, agent: Option<&str>, tool: &str, input: &str) {
        let Some(verdict) = verdict(action.value.as_str()) else {
            return self.unexplained(action);
        };
        self.add_permission(&Permission {
            agent,
            tool,
            input,
            verdict,
            span: action.key_span,
        });
    }

    fn add_permission(&mut self, rule: &Permission) {
        self.add_own_tools(rule);
        if is_own(rule.tool) {
            return;
        }
        let list = match rule.agent {
            Some(agent) => List::Approvals(format_smolstr!("agent {agent}")),
            None => List::HEEDED,
        };
        let mut matched = Matched::anywhere(rule.tool, WILD);
        if rule.input != "*" {
            matched = matched.only_if(rule.input);
        }
        self.tool_rule(list, matched, rule.verdict, rule.span);
    }

    fn add_own_tools(&mut self, rule: &Permission) {
        for &(kind, tools) in OWN_TOOLS {
            for tool in tools.iter().filter(|tool| overlap(rule.tool, tool)) {
                let shown = match rule.input {
                    "*" => rule.tool.to_owned(),
                    input => format!("{}({input})", rule.tool),
                };
                let matched = match kind {
                    GrantKind::Shell => Matched::command(tool, rule.input, WILD),
                    _ => Matched::argument(tool, rule.input, WILD, &shown),
                };
                // It asks before it reads a `.env` file, unless a rule says otherwise.
                let reaches_secrets = overlap(rule.input, "*.env") || rule.input.contains(".env");
                if *tool == "read" && reaches_secrets && !rule.input.ends_with(".env.example") {
                    let shown = format_smolstr!("{shown} on .env files");
                    self.add_own_tool(
                        rule,
                        GrantKind::Sandbox,
                        Matched {
                            shown,
                            ..matched.clone()
                        },
                    );
                }
                if EDITING_TOOLS.contains(tool) {
                    self.weigh_against_built_in_limit(rule, &matched);
                }
                self.add_own_tool(rule, kind, matched);
            }
        }
    }

    fn weigh_against_built_in_limit(&mut self, rule: &Permission, edits: &Matched) {
        let owner = rule.agent.unwrap_or_default();
        // The agent may write its plans already.
        let is_plan = rule.input.starts_with(".opencode/plans/") && rule.input.ends_with(".md");
        let agent = owner.trim_end_matches(TOOLS_LIST);
        let is_allowed = rule.verdict == Verdict::Allow;
        // The older `tools` cannot take back what `permission` allows.
        if agent.is_empty() && !is_plan && (is_allowed || rule.agent.is_none()) {
            let topic = Topic::Setting {
                kind: GrantKind::File,
                holder: self.holder(),
                key: READERS_EDIT_KEY.into(),
                item: Some(SmolStr::default()),
            };
            let power = Power::Rule(PatternRule {
                pattern: edits.pattern.clone(),
                condition: None,
                level: Level {
                    rank: is_allowed.into(),
                    default: 0,
                },
            });
            self.grant(topic, power, edits.shown.clone(), rule.span);
        } else if READING_AGENTS.contains(&agent) && !is_plan {
            let level = Level {
                rank: rule.verdict as u64,
                default: Verdict::Deny as u64,
            };
            let list = List::Approvals(format_smolstr!("built-in {owner}"));
            self.rule_at(GrantKind::File, list, edits.clone(), level, rule.span);
        }
    }

    fn add_own_tool(&mut self, rule: &Permission, kind: GrantKind, matched: Matched) {
        let default = match kind {
            GrantKind::Sandbox => Verdict::Ask,
            _ => Verdict::Allow,
        };
        let level = Level {
            rank: rule.verdict as u64,
            default: default as u64,
        };
        let list = rule
            .agent
            .map_or(List::HEEDED, |name| List::OfAgent(name.into()));
        self.rule_at(kind, list, matched, level, rule.span);
    }
}

fn is_own(tool: &str) -> bool {
    IDLE_TOOLS.contains(&tool) || OWN_TOOLS.iter().any(|(_, tools)| tools.contains(&tool))
}

fn overlap(pattern: &str, other: &str) -> bool {
    let (pattern, other) = (Glob::new(pattern, WILD), Glob::new(other, WILD));
    pattern
        .may_overlap(&other, &Work::new(100_000))
        .unwrap_or(true)
}

fn verdict(action: Option<&str>) -> Option<Verdict> {
    match action? {
        "allow" => Some(Verdict::Allow),
        "ask" => Some(Verdict::Ask),
        "deny" => Some(Verdict::Deny),
        _ => None,
    }
}
