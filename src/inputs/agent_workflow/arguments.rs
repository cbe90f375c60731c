//! The tools, modes and settings that a step hands its agent, as inputs, flags or JSON.

use std::collections::{BTreeSet, HashMap};

use smol_str::{SmolStr, format_smolstr};

use super::files::{NamedFile, Purpose};
use super::formula::compact_expressions;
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
    pub const PERMISSION_MODE: Self = Self {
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
const HARMLESS_SETTINGS: &[&str] = &[
    "$schema", "attribution", "debug", "includeCoAuthoredBy", "maxSessionTurns", "model", "output",
    "ui",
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
    /// The lists of [`keep_only`](Self::keep_only) that have begun.
    kept: BTreeSet<String>,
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
            kept: BTreeSet::new(),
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
        // An expression could be any of them, and an edit to it could choose a looser one.
        let position = scale.values.iter().position(|known| *known == value);
        if value.contains("${{") {
            self.other(scale.name, &compact_expressions(value), span);
        }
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

    /// For a list without which there is no limit. Giving it twice adds to it.
    pub fn keep_only(&mut self, name: &str, items: &str, span: Span) {
        let aspect = Aspect::Listed(name.into());
        let open = Level {
            rank: 1,
            default: 1,
        };
        if self.kept.insert(name.to_owned()) {
            let closed = Level { rank: 0, ..open };
            self.agent.ranked(aspect.clone(), "*", closed, "*", span);
        }
        for item in texts(&compact_expressions(items), span) {
            let pattern = match (name, &*item) {
                ("--tools", "default") => "*",
                ("--extensions", "none") => continue,
                (_, item) => item,
            };
            self.agent
                .ranked(aspect.clone(), pattern, open, &item, span);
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
            _ if path.starts_with("mcpServers.") => self.read_server(path, value, span),
            // Taking away a hook or a sandbox can widen too.
            _ => self.decide(path, &write::canonical(value), span),
        }
    }

    /// Gemini CLI offers only some of a server's tools if its entry says so.
    fn read_server(&mut self, path: &str, server: &Node, span: Span) {
        if self.agent.client != Client::Gemini || server.as_map().is_none() {
            return self.other(path, &write::canonical(server), span);
        }
        let aspect = Aspect::Listed(path.into());
        if server.get("includeTools").and_then(Node::as_list).is_none() {
            self.agent.rule(aspect.clone(), "*", 1, "*", span);
        }
        for (key, rank) in [("includeTools", 1), ("excludeTools", 0)] {
            let tools = server.get(key).map(Node::items).unwrap_or_default();
            for tool in tools.iter().filter_map(Node::as_str) {
                // There a star is no wildcard.
                let pattern = tool.replace('*', "\u{ff0a}");
                self.agent.rule(aspect.clone(), &pattern, rank, tool, span);
            }
        }
        let mut rest = server.entries().to_vec();
        rest.retain(|entry| {
            !matches!(entry.name(), "includeTools" | "excludeTools")
                || entry.value.as_list().is_none()
        });
        let rest = Node::detached(Value::Map(rest.into()));
        self.other(path, &write::canonical(&rest), span);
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
pub fn words_of(line: &str) -> Vec<String> {
    if let Some(list) = json(line).filter(|root| root.as_list().is_some()) {
        return list
            .items()
            .iter()
            .filter_map(Node::as_str)
            .map(str::to_owned)
            .collect();
    }
    shell::words(&compact_expressions(line))
}

/// Makes a string of each expression that stands for a JSON value.
fn with_expressions_quoted(text: &str) -> String {
    let mut quoted = String::new();
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (index, part) in text.split("${{").enumerate() {
        let mut rest = part;
        if index > 0 {
            let (expression, after) = part.split_at(part.find("}}").map_or(0, |end| end + 2));
            let quote = if is_in_string { "" } else { "\"" };
            let expression = expression.replace(['"', '\\', '\n'], " ");
            quoted.extend([quote, "${{", &expression, quote]);
            rest = after;
        }
        for byte in rest.bytes() {
            is_in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        }
        quoted.push_str(rest);
    }
    quoted
}

pub fn json(text: &str) -> Option<Node> {
    let source = Source::new("", with_expressions_quoted(text), Side::Head);
    let mut budget = Budget::new(LIMITS);
    syntax::parse(
        &source,
        Language::Jsonc,
        &mut budget,
        &mut Findings::default(),
    )
}
