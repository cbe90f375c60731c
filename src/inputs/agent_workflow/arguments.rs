//! The tools, modes and settings that a step hands its agent, as inputs, flags or JSON.

use std::collections::HashMap;

use smol_str::{SmolStr, format_smolstr};

use super::files::{NamedFile, Purpose};
use super::{AgentStep, Aspect};
use crate::finding::Findings;
use crate::grant::{Level, Power, digest};
use crate::inputs::client::{Client, only_reads, split_rules};
use crate::inputs::gate_workflow::LIMITS;
use crate::syntax::{self, Budget, Language, Node, Value, shell, write};
use crate::text::secrets;
use crate::text::source::{Side, Source, Span, Text};

/// A setting's values, from strictest to loosest.
pub struct Scale {
    name: &'static str,
    values: &'static [&'static str],
    default: u64,
}

impl Scale {
    pub const SANDBOX: Self = Self {
        name: "sandbox",
        values: &["read-only", "workspace-write", "danger-full-access"],
        default: 1,
    };
    pub const SAFETY_STRATEGY: Self = Self {
        name: "safety-strategy",
        values: &["read-only", "unprivileged-user", "drop-sudo", "unsafe"],
        default: 2,
    };
    pub const APPROVAL_MODE: Self = Self {
        name: "approval-mode",
        values: &["plan", "default", "auto_edit", "yolo"],
        default: 1,
    };
    const PERMISSION_MODE: Self = Self {
        name: "permission-mode",
        values: &[
            "plan",
            "dontAsk",
            "default",
            "acceptEdits",
            "auto",
            "bypassPermissions",
        ],
        default: 2,
    };
}

#[rustfmt::skip]
const HARMLESS_FLAGS: &[&str] = &[
    "--append-system-prompt", "--color", "--effort", "--ephemeral", "--fallback-model", "--json",
    "--json-schema", "--max-budget-usd", "--max-turns", "--model", "-m", "--output-format",
    "--output-schema", "--strict-mcp-config", "--system-prompt", "--verbose",
];

#[rustfmt::skip]
const HARMLESS_SETTINGS: &[&str] = &[
    "$schema", "attribution", "includeCoAuthoredBy", "maxSessionTurns", "model", "output", "ui",
];

const SHELLS: &[&str] = &[
    "Bash(*)",
    "run_shell_command(*)",
    "ShellTool(*)",
    "shell(*)",
    "*",
];

const DENIED: u64 = 0;
const UNSET: u64 = 1;
const ALLOWED: u64 = 2;

pub struct Options<'s> {
    pub agent: &'s mut AgentStep,
    pub has_token: bool,
    /// Whether it has every tool until it is given a list.
    pub is_unlimited: bool,
    /// Whether it has every tool, whatever it is given.
    approves_all: bool,
    /// `None` until a list is given.
    allowed: Option<Vec<Text>>,
    denied: Vec<Text>,
    /// The loosest rank so far on each scale.
    modes: HashMap<&'static str, u64>,
}

impl<'s> Options<'s> {
    pub fn new(agent: &'s mut AgentStep) -> Self {
        agent.exposure.has_shell = agent.client == Client::Codex;
        Self {
            agent,
            has_token: false,
            is_unlimited: false,
            approves_all: false,
            allowed: None,
            denied: Vec::new(),
            modes: HashMap::new(),
        }
    }

    pub fn allow(&mut self, rules: &str, span: Span) {
        self.allowed
            .get_or_insert_default()
            .extend(texts(rules, span).filter(|rule| !only_reads(rule)));
    }

    pub fn deny(&mut self, rules: &str, span: Span) {
        self.denied.extend(texts(rules, span));
    }

    pub fn approve_all(&mut self) {
        self.approves_all = true;
    }

    /// Clients differ on which of two settings wins, so the looser counts.
    pub fn set_mode(&mut self, scale: &Scale, value: &str, span: Span) {
        let value = value.trim();
        // An expression could be any of them.
        let position = scale.values.iter().position(|known| *known == value);
        let level = Level {
            rank: position.unwrap_or(scale.values.len() - 1) as u64,
            default: scale.default,
        };
        let loosest = self.modes.entry(scale.name).or_default();
        if level.rank < *loosest {
            return;
        }
        *loosest = level.rank;
        match value {
            "read-only" => self.agent.exposure.has_shell = false,
            "workspace-write" | "danger-full-access" => self.agent.exposure.has_shell = true,
            "bypassPermissions" | "yolo" => self.approve_all(),
            _ => {}
        }
        let aspect = Aspect::Mode(scale.name.into());
        self.agent.grant(aspect, Power::Level(level), value, span);
    }

    pub fn name_file(&mut self, purpose: Purpose, path: &str) {
        self.agent.files.push(NamedFile::new(purpose, path));
    }

    /// For a value that may give or hold back.
    pub fn decide(&mut self, name: &str, value: &str, span: Span) {
        self.option(name, value, Power::Decides, span);
    }

    pub fn other(&mut self, name: &str, value: &str, span: Span) {
        self.option(name, value, Power::Gives, span);
    }

    pub fn limit(&mut self, name: &str, value: &str, span: Span) {
        self.option(name, value, Power::Restrains, span);
    }

    fn option(&mut self, name: &str, value: &str, power: fn(SmolStr) -> Power, span: Span) {
        let value = value.trim();
        let aspect = Aspect::Option {
            name: name.into(),
            value: digest(&Node::detached(Value::Str(value.into()))),
        };
        let target = format_smolstr!("{name} {}", secrets::redact(name, value));
        self.agent
            .grant(aspect, power(SmolStr::default()), target.trim_end(), span);
    }

    pub fn read_arguments(&mut self, line: &Text) {
        let words = words_of(line);
        for group in words.chunk_by(|_, next| !is_flag(next)) {
            let (flag, attached) = match group[0].split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (group[0].as_str(), None),
            };
            let values: Vec<&str> = attached
                .into_iter()
                .chain(group[1..].iter().map(String::as_str))
                .collect();
            self.read_flag(flag, &values, line.span);
        }
    }

    pub fn read_flag(&mut self, flag: &str, values: &[&str], span: Span) {
        let value = values.join(" ");
        match flag {
            "--allowedTools" | "--allowed-tools" => self.allow(&value, span),
            "--disallowedTools" | "--disallowed-tools" => self.deny(&value, span),
            "--permission-mode" => self.set_mode(&Scale::PERMISSION_MODE, &value, span),
            "--dangerously-skip-permissions" => {
                self.set_mode(&Scale::PERMISSION_MODE, "bypassPermissions", span);
            }
            "--sandbox" | "-s" => self.set_mode(&Scale::SANDBOX, &value, span),
            "--dangerously-bypass-approvals-and-sandbox" | "--yolo" => {
                self.agent.exposure.has_shell = true;
                self.other(flag, &value, span);
            }
            "--settings" => self.read_settings(&value, span),
            "--mcp-config" => {
                for value in values {
                    self.read_servers(flag, value, span);
                }
            }
            "--tools" => self.limit(flag, &value, span),
            // An expression after the flag's own value could hold more flags.
            _ if HARMLESS_FLAGS.contains(&flag) => {
                for extra in values
                    .iter()
                    .skip(1)
                    .filter(|extra| extra.starts_with("${{"))
                {
                    self.other("arguments", extra, span);
                }
            }
            _ => self.other(flag, &value, span),
        }
    }

    pub fn read_settings(&mut self, text: &str, span: Span) {
        match json(text).filter(|root| root.as_map().is_some()) {
            Some(root) => self.read_setting("", &root, span),
            None => {
                self.name_file(Purpose::Settings, text);
                self.decide("settings", text, span);
            }
        }
    }

    /// `text` is JSON or a path.
    pub fn read_servers(&mut self, name: &str, text: &str, span: Span) {
        let root = json(text);
        match root.as_ref().map(Node::entries) {
            Some([only]) if only.name() == "mcpServers" => {
                self.read_setting(only.name(), &only.value, span);
            }
            _ => {
                self.name_file(Purpose::Servers, text.trim_start_matches('@'));
                self.other(name, text, span);
            }
        }
    }

    fn read_setting(&mut self, path: &str, value: &Node, span: Span) {
        let rules = value.items().iter().filter_map(Node::as_str);
        // A client ignores another's keys.
        let (approvals, denials): (&[&str], &[&str]) = match self.agent.client {
            Client::Gemini => (
                &["tools.core", "coreTools"],
                &["tools.exclude", "excludeTools"],
            ),
            _ => (&["permissions.allow"], &["permissions.deny"]),
        };
        match path {
            _ if HARMLESS_SETTINGS.contains(&path) => {}
            _ if approvals.contains(&path) && value.as_list().is_some() => {
                self.allowed.get_or_insert_default();
                rules.for_each(|rule| self.allow(rule, span));
            }
            _ if denials.contains(&path) && value.as_list().is_some() => {
                rules.for_each(|rule| self.deny(rule, span));
            }
            "permissions.defaultMode" => {
                self.set_mode(
                    &Scale::PERMISSION_MODE,
                    value.as_str().unwrap_or_default(),
                    span,
                );
            }
            "" | "permissions" | "tools" | "mcpServers" if value.as_map().is_some() => {
                for entry in value.entries() {
                    let inner = format!("{path}.{}", entry.name());
                    self.read_setting(inner.trim_start_matches('.'), &entry.value, span);
                }
            }
            _ if path.starts_with("mcpServers.") => {
                self.other(path, &write::canonical(value), span)
            }
            // Taking away a hook or a sandbox can widen too.
            _ => self.decide(path, &write::canonical(value), span),
        }
    }

    /// Denials come last, since they win.
    pub fn finish(self) {
        let Self {
            agent,
            is_unlimited,
            approves_all,
            allowed,
            denied,
            ..
        } = self;
        let span = agent.place.span;
        let is_unlimited = approves_all || is_unlimited && allowed.is_none();
        let mut allowed = allowed.unwrap_or_default();
        if is_unlimited {
            allowed.push(Text {
                value: "*".into(),
                span,
            });
        }
        agent.exposure.has_shell |= allowed.iter().any(is_shell);
        agent.exposure.has_shell &= !denied.iter().any(is_shell);
        agent.rule(Aspect::Tools, "*", UNSET, "*", span);
        for (rules, rank) in [(allowed, ALLOWED), (denied, DENIED)] {
            for rule in rules {
                for pattern in patterns(&rule) {
                    let target = secrets::redact("", &rule);
                    agent.rule(Aspect::Tools, &pattern, rank, &target, rule.span);
                }
            }
        }
    }
}

impl AgentStep {
    /// Whether a rule on tools approves them, as opposed to holding them back or saying nothing.
    pub fn approves(power: &Power) -> bool {
        matches!(power, Power::Rule(rule) if rule.level.rank == ALLOWED)
    }
}

/// A prompt may open with a dash too, as in `- be brief`.
pub fn is_flag(word: &str) -> bool {
    let name = word.strip_prefix("--").or_else(|| word.strip_prefix('-'));
    name.is_some_and(|name| !name.starts_with(|first: char| first == '-' || first.is_whitespace()))
}

fn texts(rules: &str, span: Span) -> impl Iterator<Item = Text> {
    split_rules(rules).into_iter().map(move |rule| Text {
        value: rules[rule].into(),
        span,
    })
}

fn is_shell(rule: &Text) -> bool {
    patterns(rule)
        .iter()
        .any(|pattern| SHELLS.contains(&pattern.as_str()))
}

/// What a rule matches, with each use of a tool written as `TOOL(INPUT)`.
fn patterns(rule: &str) -> Vec<String> {
    let Some((tool, input)) = rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) else {
        return vec![match rule.strip_prefix("mcp__") {
            Some(server) if !server.contains("__") => format!("{rule}__*(*)"),
            _ if rule == "*" => rule.to_owned(),
            _ => format!("{rule}(*)"),
        }];
    };
    let prefix = input
        .strip_suffix(":*")
        .or_else(|| input.strip_suffix(" *"));
    // Gemini CLI takes every command for a prefix.
    match prefix.or((tool == "run_shell_command" && input != "*").then_some(input)) {
        Some(prefix) => vec![format!("{tool}({prefix})"), format!("{tool}({prefix} *)")],
        None => vec![rule.to_owned()],
    }
}

/// A JSON list, or else shell words in which an expression is one word.
fn words_of(line: &str) -> Vec<String> {
    if let Some(list) = json(line).filter(|root| root.as_list().is_some()) {
        return list
            .items()
            .iter()
            .filter_map(Node::as_str)
            .map(str::to_owned)
            .collect();
    }
    let mut parts = line.split("${{");
    let mut compact = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (expression, rest) = part.split_at(part.find("}}").unwrap_or(0));
        compact.push_str("${{");
        compact.extend(expression.split_whitespace());
        compact.push_str(rest);
    }
    shell::words(&compact)
}

pub fn json(text: &str) -> Option<Node> {
    let source = Source::new("", text, Side::Head);
    let mut budget = Budget::new(LIMITS);
    syntax::parse(
        &source,
        Language::Jsonc,
        &mut budget,
        &mut Findings::default(),
    )
}
