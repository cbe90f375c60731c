//! The tools, modes and settings that a step hands its agent, as inputs, flags or JSON.

use std::collections::{BTreeSet, HashMap};

use smol_str::{SmolStr, format_smolstr};

use super::files::{Call, NamedFile, Purpose};
use super::job::Site;
use super::{AgentStep, Aspect};
use crate::expression::{self, Piece};
use crate::finding::Findings;
use crate::grant::{Level, Power, digest_of_text};
use crate::inputs::client::{Client, Verdict, only_reads, split_rules};
use crate::inputs::gate_workflow::LIMITS;
use crate::syntax::{self, Budget, Language, Node, Value, write};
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
    /// `None` outside a workflow.
    site: Option<&'s Site<'s>>,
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
    pub fn new(agent: &'s mut AgentStep, site: Option<&'s Site<'s>>) -> Self {
        agent.exposure.has_shell = agent.client == Client::Codex;
        Self {
            agent,
            site,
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
            self.other(scale.name, value, span);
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

    pub fn name_files(&mut self, value: &str, span: Span) {
        let value = value.into();
        let call = self
            .site
            .map(|site| Call::naming(site, &Text { value, span }));
        self.agent.calls.extend(call);
    }

    /// For a value of which nothing is known, and which may name files.
    pub fn unknown(&mut self, name: &str, value: &str, span: Span) {
        self.name_files(value, span);
        self.decide(name, value, span);
    }

    /// For a harmless value, such as a prompt, whose secrets the agent still gets to read.
    pub fn note_secrets(&mut self, value: &str, span: Span) {
        for secret in expression::secrets_in(value) {
            self.agent.rule(Aspect::Secrets, &secret, 1, &secret, span);
        }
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
            value: digest_of_text(value),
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
        for item in texts(items, span) {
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
            Some(root) => {
                let usual_name = match self.agent.client {
                    Client::Gemini => ".gemini/settings.json",
                    _ => ".claude/settings.json",
                };
                self.agent
                    .note_inline(usual_name, write::canonical(&root), span);
                self.read_setting("", &root, span);
            }
            None => {
                self.name_file(Purpose::Settings, text);
                self.decide("settings", text, span);
            }
        }
    }

    /// `text` is JSON or a path.
    pub fn read_servers(&mut self, name: &str, text: &str, span: Span) {
        let root = json(text);
        if let Some(root) = &root {
            self.agent
                .note_inline(".mcp.json", write::canonical(root), span);
        }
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
            "telemetry" if value.get("enabled").and_then(Node::as_bool) == Some(false) => {}
            "telemetry" => self.other(path, &write::canonical(value), span),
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
            _ => self.unknown(path, &write::canonical(value), span),
        }
    }

    /// Gemini CLI offers only some of a server's tools if its entry says so.
    fn read_server(&mut self, path: &str, server: &Node, span: Span) {
        self.name_files(&write::canonical(server), span);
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
            site,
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
        for rule in &allowed {
            let command = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
            if let Some((_, command)) = command.filter(|(tool, _)| is_shell(&rule.with(tool))) {
                let command = rule.with(command.trim_end_matches(":*"));
                agent
                    .calls
                    .extend(site.map(|site| Call::approving(site, &command)));
            }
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
        Self::verdict_of(power) == Verdict::Allow
    }

    pub fn verdict_of(power: &Power) -> Verdict {
        match power {
            Power::Rule(rule) if rule.level.rank == ALLOWED => Verdict::Allow,
            Power::Rule(rule) if rule.level.rank == DENIED => Verdict::Deny,
            _ => Verdict::Unset,
        }
    }
}

/// An expression may stand for any rules, and counts as one.
fn texts(rules: &str, span: Span) -> impl Iterator<Item = Text> {
    let masked = expression::pieces(rules).map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Expression(written) => "$".repeat(written.len()),
    });
    let ranges = split_rules(&masked.collect::<String>()).into_iter();
    ranges.map(move |range| Text {
        value: rules[range].into(),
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

/// Makes a string of each expression that stands for a JSON value.
fn with_expressions_quoted(text: &str) -> String {
    let mut quoted = String::new();
    let (mut is_in_string, mut is_escaped) = (false, false);
    for piece in expression::pieces(text) {
        match piece {
            Piece::Expression(written) => {
                let quote = if is_in_string { "" } else { "\"" };
                quoted.extend([quote, &written.replace(['"', '\\', '\n'], " "), quote]);
            }
            Piece::Text(text) => {
                for byte in text.bytes() {
                    is_in_string ^= byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                }
                quoted.push_str(text);
            }
        }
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
