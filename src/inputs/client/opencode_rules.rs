//! opencode's permissions, in which the last match wins and most tools are allowed to begin with.

use smol_str::{SmolStr, format_smolstr};

use super::approvals::Matched;
use super::format::Keys;
use super::opencode_layers::Action;
use super::opencode_permissions::BUILT_IN_AGENTS;
use super::topic::{AgentGrant, List, Topic, Verdict};
use crate::grant::{Glob, Grant, GrantKind, Level, PatternRule, Power, Wildcards};
use crate::text::work::Work;

pub const WILD: Wildcards = Wildcards::StarAndQuestionMark;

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

/// The built-in agents that may not use `EDITING_TOOLS`, unless a rule says otherwise.
const READING_AGENTS: Keys = &["plan", "explore"];
const EDITING_TOOLS: Keys = &["edit", "write", "patch", "apply_patch"];

/// The key of the grant for a project-wide approval of edits, which wins over that limit.
pub const READERS_EDIT_KEY: &str = "(reading agents edit)";

pub struct Permission<'a> {
    pub agent: Option<&'a str>,
    pub tool: &'a str,
    pub input: &'a str,
    pub action: &'a Action,
}

/// Turns permissions into grants.
pub struct RuleWriter {
    pub holder: SmolStr,
    default_agent: Option<SmolStr>,
    pub grants: Vec<AgentGrant>,
}

impl RuleWriter {
    pub fn new(holder: SmolStr, default_agent: Option<SmolStr>) -> Self {
        Self {
            holder,
            default_agent,
            grants: Vec::new(),
        }
    }

    pub fn add(&mut self, rule: &Permission) {
        for &(kind, tools) in OWN_TOOLS {
            for tool in tools.iter().filter(|tool| overlap(rule.tool, tool)) {
                self.add_own_tool(rule, kind, tool);
            }
        }
        if is_own(rule.tool) {
            return;
        }
        let mut matched = Matched::anywhere(rule.tool, WILD);
        if rule.input != "*" {
            matched = matched.only_if(rule.input);
        }
        let verdict = match rule.action.verdict {
            Verdict::Allow if rule.action.is_switch => Verdict::Unset,
            verdict => verdict,
        };
        let topic = self.list_of(rule, GrantKind::Tool);
        self.push(rule, topic, matched, verdict.level());
    }

    fn add_own_tool(&mut self, rule: &Permission, kind: GrantKind, tool: &str) {
        let shown = match rule.input {
            "*" => rule.tool.to_owned(),
            input => format!("{}({input})", rule.tool),
        };
        let matched = match kind {
            GrantKind::Shell => Matched::command(tool, rule.input, WILD),
            _ => Matched::argument(tool, rule.input, WILD, &shown),
        };
        if tool == "read" && self.reaches_secrets(rule) {
            let secrets = Matched {
                shown: format_smolstr!("{shown} on .env files"),
                ..matched.clone()
            };
            let topic = self.list_of(rule, GrantKind::Sandbox);
            self.push(rule, topic, secrets, rule.level_from(Verdict::Ask));
        }
        if EDITING_TOOLS.contains(&tool) {
            self.weigh_against_built_in_limit(rule, &matched);
        }
        let default = match kind {
            GrantKind::Sandbox => Verdict::Ask,
            _ => Verdict::Allow,
        };
        self.push(
            rule,
            self.list_of(rule, kind),
            matched,
            rule.level_from(default),
        );
    }

    /// It asks before it reads a `.env` file, unless a rule says otherwise. Most custom agents list
    /// `read` among their tools, which counts as such a rule only if sessions start in that agent.
    fn reaches_secrets(&self, rule: &Permission) -> bool {
        let is_aside = rule.agent.is_some_and(|agent| {
            !BUILT_IN_AGENTS.contains(&agent) && self.default_agent.as_deref() != Some(agent)
        });
        let is_listed = rule.tool == "read" && rule.input == "*";
        (overlap(rule.input, "*.env") || rule.input.contains(".env"))
            && !rule.input.ends_with(".env.example")
            && !(is_aside && is_listed && rule.action.verdict == Verdict::Allow)
    }

    fn weigh_against_built_in_limit(&mut self, rule: &Permission, edits: &Matched) {
        let (kind, holder) = (GrantKind::File, self.holder.clone());
        let (topic, level) = match rule.agent {
            // The agent may write its plans already.
            _ if rule.input.starts_with(".opencode/plans/") && rule.input.ends_with(".md") => {
                return;
            }
            None => {
                let (key, item) = (READERS_EDIT_KEY.into(), Some(SmolStr::default()));
                let rank = u64::from(rule.action.verdict == Verdict::Allow);
                (
                    Topic::Setting {
                        kind,
                        holder,
                        key,
                        item,
                    },
                    Level { rank, default: 0 },
                )
            }
            Some(agent) if READING_AGENTS.contains(&agent) => {
                let list = List::Approvals(format_smolstr!("built-in {agent}"));
                (
                    Topic::Rules { kind, holder, list },
                    rule.level_from(Verdict::Deny),
                )
            }
            Some(_) => return,
        };
        self.push(rule, topic, edits.clone(), level);
    }

    fn list_of(&self, rule: &Permission, kind: GrantKind) -> Topic {
        Topic::Rules {
            kind,
            holder: self.holder.clone(),
            list: rule
                .agent
                .map_or(List::HEEDED, |name| List::OfAgent(name.into())),
        }
    }

    fn push(&mut self, rule: &Permission, topic: Topic, matched: Matched, level: Level) {
        let power = Power::Rule(PatternRule {
            pattern: matched.pattern,
            condition: matched.condition,
            level,
        });
        let place = rule.action.place.clone();
        self.grants
            .push(Grant::new(topic, power, matched.shown, place));
    }
}

impl Permission<'_> {
    fn level_from(&self, default: Verdict) -> Level {
        Level {
            rank: self.action.verdict as u64,
            default: default as u64,
        }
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
