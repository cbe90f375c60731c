//! Claude's grammar of rules: `Tool`, `Tool(argument)` and `mcp__SERVER__TOOL`.

use smol_str::format_smolstr;

use super::approvals::Matched;
use super::dialects::Client;
use super::format::Keys;
use super::patterns::Start;
use super::reader::ConfigReader;
use super::topic::{List, Topic, Verdict};
use crate::grant::{Glob, GrantKind, Power, Wildcards};
use crate::syntax::{Node, Value};
use crate::text::paths::file_name;
use crate::text::source::Span;

/// The client runs these without asking, so approving them adds nothing.
#[rustfmt::skip]
const READ_ONLY_COMMANDS: Keys = &[
    "ls", "cat", "echo", "pwd", "head", "tail", "grep", "find", "wc", "which", "diff", "stat", "du",
    "cd", "git status", "git log", "git diff", "git show", "git blame",
];

/// The client never asks before it uses these.
#[rustfmt::skip]
const FREE_TOOLS: Keys = &[
    "Glob", "Grep", "LS", "LSP", "NotebookRead", "TodoRead", "TodoWrite", "Task", "Agent",
    "AskUserQuestion", "BashOutput", "KillShell", "KillBash", "TaskCreate", "TaskGet", "TaskList",
    "TaskUpdate", "TaskOutput", "TaskStop", "ToolSearch", "EnterPlanMode",
];

/// A path given to one of these is accepted and never consulted.
const PATHLESS_TOOLS: Keys = &["Write", "MultiEdit", "NotebookEdit", "Glob"];

/// The kinds of list that hold rules for a client's own tools.
pub const OWN_KINDS: [GrantKind; 4] = [
    GrantKind::Shell,
    GrantKind::File,
    GrantKind::Web,
    GrantKind::Plugin,
];

/// A rule as written, and what is to be done with it.
struct Written<'a> {
    text: &'a str,
    list: &'a List,
    verdict: Verdict,
    span: Span,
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
        let (tool, argument) = match text.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            // Claude may drop such a rule, so it holds nothing back.
            Some((_, "")) if verdict != Verdict::Allow => return self.unclear(&rule),
            Some((tool, "" | "*")) => (tool, None),
            Some((tool, argument)) => (tool, Some(argument)),
            None => (text, None),
        };
        if let Some(name) = text.strip_prefix("mcp__") {
            self.mcp_rule(&rule, name);
        } else if tool.contains('*') {
            self.rule_for_many(&rule, tool);
        } else if let Some(argument) = argument {
            self.rule_with_argument(&rule, tool, argument);
        } else if verdict != Verdict::Allow || !FREE_TOOLS.contains(&tool) {
            let shown = if tool == "Bash" { "*" } else { tool };
            self.add(&rule, kind_of(tool), Matched::any_use(tool, shown));
        }
    }

    fn add(&mut self, rule: &Written, kind: GrantKind, matched: Matched) {
        self.rule(kind, rule.list.clone(), matched, rule.verdict, rule.span);
    }

    fn unclear(&mut self, rule: &Written) {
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
        let approves = rule.verdict == Verdict::Allow;
        let matched = match (tool, argument.strip_prefix("domain:")) {
            ("Bash", _) if approves && is_read_only(&spaced(argument)) => return,
            ("Bash", _) => Matched::command(tool, &spaced(argument), Wildcards::Star),
            ("PowerShell", _) => {
                Matched::command(tool, &spaced(argument).to_lowercase(), Wildcards::Star)
            }
            ("Read" | "Edit", _) => return self.path_rule(rule, tool, argument),
            ("WebFetch", Some(host)) => Matched::host(tool, host, rule.text),
            _ if approves && FREE_TOOLS.contains(&tool) => return,
            _ if PATHLESS_TOOLS.contains(&tool) => {
                let value = Node::detached(Value::Bool(approves));
                return self.ignored(rule.text, &value, rule.span);
            }
            ("WebFetch", None) => Matched::any_use(tool, rule.text).only_if(argument),
            _ => Matched {
                shown: rule.text.into(),
                ..Matched::command(tool, &spaced(argument), Wildcards::Star)
            },
        };
        self.add(rule, kind_of(tool), matched);
    }

    fn path_rule(&mut self, rule: &Written, tool: &str, written: &str) {
        // As in `.gitignore`, this may make an exception to the other rules.
        if written.starts_with('!') && rule.verdict != Verdict::Allow {
            return self.unclear(rule);
        }
        let (start, path) = start_of(written, rule.verdict);
        let path = &match rule.verdict {
            Verdict::Allow => path.to_owned(),
            _ => without_the_file_itself(path),
        };
        let is_in_project =
            matches!(start, Start::Project | Start::AnyFolder) && !path.contains("..");
        if tool == "Read" && rule.verdict == Verdict::Allow && is_in_project {
            return;
        }
        let blocks_edits = tool == "Read" && rule.verdict == Verdict::Deny;
        for tool in [tool].into_iter().chain(blocks_edits.then_some("Edit")) {
            let matched = Matched::path(tool, start, path, rule.text);
            self.add(rule, GrantKind::File, matched);
        }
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

fn kind_of(tool: &str) -> GrantKind {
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
fn spaced(pattern: &str) -> String {
    match pattern.strip_suffix(":*") {
        Some(start) => format!("{start} *"),
        None => pattern.to_owned(),
    }
}

fn is_read_only(pattern: &str) -> bool {
    let mut rests = READ_ONLY_COMMANDS
        .iter()
        .filter_map(|command| pattern.strip_prefix(command));
    // An exact rule also approves the options that write or run, and operators.
    let does_more = pattern.contains(['>', '|', '&', ';', '`', '$', '\n'])
        || [
            "-exec",
            "-ok",
            "-delete",
            "-fprint",
            "-fls",
            "--output",
            "--ext-diff",
        ]
        .iter()
        .any(|option| pattern.contains(option));
    !does_more && rests.any(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// `.env/` and `.env/**` hold back what is in a folder of that name, and not a file `.env`.
fn without_the_file_itself(path: &str) -> String {
    match path.strip_suffix("/**").or(path.strip_suffix('/')) {
        Some(folder) if file_name(folder).contains('.') && !folder.ends_with('.') => {
            format!("{folder}/*/**")
        }
        _ => path.to_owned(),
    }
}

fn start_of(written: &str, verdict: Verdict) -> (Start, &str) {
    let anchors = [
        ("//", Start::Root),
        ("~/", Start::Home),
        ("/", Start::Project),
    ];
    for (anchor, start) in anchors {
        if let Some(path) = written.strip_prefix(anchor) {
            return (start, path);
        }
    }
    let path = written.strip_prefix("./").unwrap_or(written);
    // `src/**` holds back a `src` at any depth, but approves only the one at the top.
    let name = match verdict {
        Verdict::Allow => path,
        _ => path.strip_suffix("/**").unwrap_or(path),
    };
    if name.trim_end_matches('/').contains('/') {
        (Start::Project, path)
    } else {
        (Start::AnyFolder, path)
    }
}
