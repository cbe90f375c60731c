//! Claude's grammar of rules: `Tool`, `Tool(argument)` and `mcp__SERVER__TOOL`.

use smol_str::format_smolstr;

use super::approvals::Matched;
use super::dialects::Client;
use super::format::Keys;
use super::heed::Heed;
use super::reader::ConfigReader;
use super::topic::{List, Topic, Verdict};
use crate::grant::{Glob, GrantKind, Power, Wildcards};
use crate::text::source::Span;
use crate::text::words::quote;

/// The client runs these without asking. No rule lets them write, or read outside the project.
#[rustfmt::skip]
const READ_ONLY_COMMANDS: Keys = &[
    "ls", "cat", "echo", "pwd", "head", "tail", "grep", "find", "wc", "which", "diff", "stat", "du",
    "cd", "git status",
];

/// It runs these without asking too, but a rule with `*` also approves `--output=FILE`.
const READ_ONLY_AS_WRITTEN: Keys = &["git log", "git diff", "git show", "git blame"];

/// The tools whose names people misspell, by letter case or as another client has them.
const MISSPELT_TOOLS: Keys = &["Bash", "Read", "Edit", "Write"];

/// The client never asks before it uses these.
#[rustfmt::skip]
const FREE_TOOLS: Keys = &[
    "Glob", "Grep", "LS", "LSP", "NotebookRead", "TodoRead", "TodoWrite", "Task", "Agent",
    "AskUserQuestion", "BashOutput", "KillShell", "KillBash", "TaskCreate", "TaskGet", "TaskList",
    "TaskUpdate", "TaskOutput", "TaskStop", "ToolSearch", "EnterPlanMode",
];

/// The kinds of list that hold rules for a client's own tools.
pub const OWN_KINDS: [GrantKind; 4] = [
    GrantKind::Shell,
    GrantKind::File,
    GrantKind::Web,
    GrantKind::Plugin,
];

/// A rule as written, and what is to be done with it.
pub(super) struct Written<'a> {
    pub text: &'a str,
    pub list: &'a List,
    pub verdict: Verdict,
    pub span: Span,
}

impl Written<'_> {
    pub fn approves(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    /// For a rule that was seen to match nothing. `mended` is the spelling that works.
    pub fn ignored(&self, cause: &str, mended: &str) -> Heed {
        let effect = format!("does not obey {}: {cause}", quote(self.text));
        Heed::ignored(self.span, effect, format!("write {}", quote(mended)))
    }
}

impl ConfigReader<'_> {
    /// Reads one rule into `list`.
    pub fn claude_rule(&mut self, text: &str, list: &List, verdict: Verdict, span: Span) {
        let rule = Written {
            text,
            list,
            verdict,
            span,
        };
        if let Some(mended) = respelt_for_server(text).filter(|_| !rule.approves()) {
            let heed = rule.ignored("a server's tool does not go in parentheses", &mended);
            return self.read_as(heed, |reader| reader.read_rule(&rule, &mended));
        }
        match respelt(text) {
            Some(mended) if !rule.approves() || text.ends_with("()") => {
                let heed = rule.ignored("it is not of the form `Tool` or `Tool(pattern)`", &mended);
                self.read_as(heed, |reader| reader.read_rule(&rule, &mended));
            }
            _ => self.read_rule(&rule, text),
        }
    }

    fn read_rule(&mut self, rule: &Written, text: &str) {
        let (tool, argument) = match text.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((tool, argument)) => (tool, Some(argument)),
            None => (text, None),
        };
        match (text.strip_prefix("mcp__"), argument) {
            (Some(name), _) => self.mcp_rule(rule, name),
            _ if tool.contains('*') => self.rule_for_many(rule, tool),
            (_, None) => self.rule_for_any_use(rule, tool),
            // Only a bare `Read` reaches outside the project.
            (_, Some("*")) => {
                let heed = Heed::unproven_if(tool == "Read" && rule.approves(), text);
                self.read_as(heed, |reader| reader.rule_for_any_use(rule, tool));
            }
            (_, Some(argument)) => self.rule_with_argument(rule, tool, argument),
        }
    }

    fn rule_for_any_use(&mut self, rule: &Written, tool: &str) {
        let shown = if tool == "Bash" { "*" } else { tool };
        let tools = match tool {
            _ if rule.approves() && FREE_TOOLS.contains(&tool) => return,
            "Read" if rule.verdict == Verdict::Deny => &["Read", "Edit", "Write"],
            _ => &[tool][..],
        };
        for tool in tools {
            self.add(rule, kind_of(tool), Matched::any_use(tool, shown));
        }
    }

    pub(super) fn add(&mut self, rule: &Written, kind: GrantKind, matched: Matched) {
        self.rule(kind, rule.list.clone(), matched, rule.verdict, rule.span);
    }

    pub(super) fn unclear(&mut self, rule: &Written) {
        let topic = Topic::Unexplained {
            file: self.path.clone(),
            keys: vec!["permissions".into()],
            item: Some(rule.text.into()),
        };
        self.grant(topic, Power::Gives("".into()), rule.text, rule.span);
    }

    /// Claude skips an approval with `*` in the tool's name, but another reader may not.
    fn rule_for_many(&mut self, rule: &Written, tools: &str) {
        let list = list_if_skipped(rule);
        let mut matched = Matched::anywhere(&format!("{tools}:*"), Wildcards::Star);
        matched.shown = rule.text.into();
        if rule.text != tools {
            matched = matched.only_if(rule.text);
        }
        for kind in OWN_KINDS {
            self.rule(kind, list.clone(), matched.clone(), rule.verdict, rule.span);
        }
        if rule.text == "*" && rule.verdict != Verdict::Allow {
            self.add(rule, GrantKind::Tool, Matched::everything());
        }
    }

    fn rule_with_argument(&mut self, rule: &Written, tool: &str, argument: &str) {
        let matched = match (tool, argument.strip_prefix("domain:")) {
            ("Bash", _) => return self.command_rule(rule, tool, argument),
            ("PowerShell", _) => return self.command_rule(rule, tool, &argument.to_lowercase()),
            ("Read" | "Edit", _) => return self.path_rule(rule, tool, argument),
            ("WebFetch", Some(host)) => Matched::host(tool, host, rule.text),
            _ if rule.approves() && FREE_TOOLS.contains(&tool) => return,
            ("Write" | "MultiEdit" | "NotebookEdit" | "Glob", _) => {
                return self.unconsulted_path_rule(rule, tool, argument);
            }
            ("WebFetch", None) => Matched::any_use(tool, rule.text).only_if(argument),
            _ => Matched {
                shown: rule.text.into(),
                ..Matched::command(tool, &spaced(argument), Wildcards::Star)
            },
        };
        self.add(rule, kind_of(tool), matched);
    }

    fn command_rule(&mut self, rule: &Written, shell: &str, written: &str) {
        let pattern = spaced(written);
        if shell == "Bash" && rule.approves() && is_read_only(&pattern) {
            return;
        }
        let heed = match written.strip_suffix(":*") {
            // No client was run with another shell, so nothing is claimed of one.
            Some(start) if shell != "Bash" => {
                let is_odd = start.contains('*') || start.is_empty() || start.ends_with(' ');
                Heed::unproven_if(is_odd, written)
            }
            Some(start) if start.contains('*') => {
                let mended = format!("{shell}({}*)", start.trim_end_matches('*'));
                rule.ignored("before a final `:*`, a `*` is no wildcard", &mended)
            }
            Some(start) if start.is_empty() || start.ends_with(' ') => {
                let mended = format!("{shell}({})", format!("{} *", start.trim()).trim_start());
                rule.ignored("`:*` must follow a word", &mended)
            }
            // Only `Bash` and `Bash(*)` also approve redirections.
            _ => Heed::unproven_if(written.trim_matches(['*', ' ']).is_empty(), written),
        };
        let matched = Matched::command(shell, &pattern, Wildcards::Star);
        self.read_as(heed, |reader| reader.add(rule, GrantKind::Shell, matched));
    }

    /// `SERVER`, `SERVER__TOOL` or `SERVER__TOOL(CONDITION)`. Only `*` is wild.
    fn mcp_rule(&mut self, rule: &Written, rest: &str) {
        let (name, condition) = rest.split_at(rest.find('(').unwrap_or(rest.len()));
        let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
        let whole_name = format_smolstr!("{server}__{tool}");
        let mut matched = match (server, tool) {
            ("*", "*") => Matched::everything(),
            _ if server.contains('*') => Matched::anywhere(&whole_name, Wildcards::Star),
            _ => self.tools_of(server, tool, Wildcards::Star),
        };
        if !condition.is_empty() {
            matched = matched.only_if(condition);
        }
        // Claude matches rules against rewritten names, so one with `.` in it holds nothing back.
        let is_as_rewritten = Client::Claude.dialect().rewrite(name) == name;
        if !is_as_rewritten && rule.verdict != Verdict::Allow {
            matched.pattern = Glob::new(&whole_name, Wildcards::Star);
        }
        if is_as_rewritten && !server.contains('*') {
            self.add(rule, GrantKind::Tool, matched);
        } else {
            self.tool_rule(list_if_skipped(rule), matched, rule.verdict, rule.span);
        }
    }
}

/// An approval that may be skipped is still reported, in a list where it can mask nothing.
fn list_if_skipped(rule: &Written) -> List {
    match rule.list {
        List::Approvals(name) => List::Approvals(format_smolstr!("{name} skipped rules")),
        other => other.clone(),
    }
}

pub fn kind_of(tool: &str) -> GrantKind {
    match tool {
        "Bash" | "PowerShell" | "Monitor" => GrantKind::Shell,
        "Read" | "Edit" | "Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep" => {
            GrantKind::File
        }
        "WebFetch" | "WebSearch" => GrantKind::Web,
        _ => GrantKind::Plugin,
    }
}

/// `ls:*` is the older spelling of `ls *`.
pub fn spaced(pattern: &str) -> String {
    match pattern.strip_suffix(":*") {
        Some(start) => format!("{start} *"),
        None => pattern.to_owned(),
    }
}

/// The rule that a misspelt one was meant to be.
fn respelt(text: &str) -> Option<String> {
    let (name, argument) = text.split_once('(').unwrap_or((text, ""));
    let name = name.trim();
    let known = MISSPELT_TOOLS
        .iter()
        .find(|it| it.eq_ignore_ascii_case(name));
    let tool = match known {
        _ if name == "Shell" => "Bash",
        Some(tool) => tool,
        None if text.ends_with("()") => name,
        None => return None,
    };
    let argument = argument.trim_end();
    let mended = match argument.strip_suffix(')').unwrap_or(argument) {
        "" => tool.to_owned(),
        argument => format!("{tool}({argument})"),
    };
    (mended != text).then_some(mended)
}

/// The rule that `mcp__SERVER(TOOL)` was meant to be. A skill obeys `mcp__SERVER(*)` as written.
fn respelt_for_server(text: &str) -> Option<String> {
    let (server, tool) = text
        .strip_prefix("mcp__")?
        .strip_suffix(')')?
        .split_once('(')?;
    let is_name = !tool.is_empty() && !tool.contains([':', ' ', ',', '*']);
    (is_name && !server.contains("__")).then(|| format!("mcp__{server}__{tool}"))
}

/// Whether Claude Code runs every such command without asking.
pub fn is_read_only(pattern: &str) -> bool {
    let as_written = READ_ONLY_AS_WRITTEN
        .iter()
        .filter(|_| !pattern.contains('*'));
    let commands = READ_ONLY_COMMANDS.iter().chain(as_written);
    let mut rests = commands.filter_map(|command| pattern.strip_prefix(command));
    // An exact rule also approves the options that write or run, and operators.
    let does_more = pattern.contains(['>', '|', '&', ';', '`', '$', '\n'])
        || [
            "-exec", "-ok", "-delete", "-fprint", "-fls", "--ou", "--ext", "--textc",
        ]
        .iter()
        .any(|option| pattern.contains(option));
    !does_more && rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
}
