//! The forms in which each client runs a hook.

use super::matchers::{self, Matcher};
use super::shapes::Shape::{Having, Mapping, Number, OneOf, Positive, Such, Switch, Text, Texts};
use super::shapes::Shapes;
use crate::syntax::Node;

pub struct HookGrammar {
    /// How it spells the event before a tool's use, if it is known to take no other spelling.
    pub before_tool: &'static [&'static str],
    /// Whether it runs a hook only from a list of groups, each with a list of handlers.
    pub nests: bool,
    /// It drops a handler that does not have these.
    pub handler: Shapes,
    /// Reads the matcher at an event.
    pub matcher: fn(&str, &str) -> Matcher,
    pub timeout_units_per_second: f64,
    pub is_run_by_copilot: bool,
    /// Whether it waits for a hook that is marked to run in the background.
    pub ignores_async: bool,
}

/// The value of an event where hooks nest, in words.
pub const GROUPS: &str = r#"the form `[{"matcher": …, "hooks": [GUARD]}]`"#;

/// What every known client asks for.
pub const ANY: HookGrammar = HookGrammar {
    before_tool: &[],
    nests: false,
    handler: &[("matcher statusMessage if", Text), ("timeout", Number)],
    matcher: matchers::as_usual,
    timeout_units_per_second: 1.0,
    is_run_by_copilot: false,
    ignores_async: false,
};

pub const CLAUDE: HookGrammar = HookGrammar {
    before_tool: &["PreToolUse"],
    nests: true,
    handler: CLAUDE_HANDLER,
    matcher: matchers::as_claude,
    is_run_by_copilot: true,
    ..ANY
};

pub const CLAUDE_HANDLER: Shapes = &[
    (".", Having("type")),
    ("type", OneOf("command prompt agent http mcp_tool")),
    (
        ".",
        Such(
            "a hook with the `command`, `prompt`, `url` or `tool` of its type",
            is_complete,
        ),
    ),
    // The client does not look at the keys of another type.
    (
        ".",
        Such("a list of strings for `allowedEnvVars`", lists_variables),
    ),
    ("if statusMessage", Text),
    ("timeout", Positive),
    ("once async asyncRewake", Switch),
    ("args", Texts),
    ("shell", OneOf("bash powershell")),
    ("onFailure", OneOf("continue block")),
];

pub const CODEX: HookGrammar = HookGrammar {
    before_tool: &["PreToolUse"],
    nests: true,
    handler: &[(".", Having("type")), ("type", OneOf("command mcp_tool"))],
    matcher: matchers::as_codex,
    ..ANY
};

pub const COPILOT: HookGrammar = HookGrammar {
    before_tool: &["preToolUse", "PreToolUse"],
    handler: &[
        ("type", OneOf("command http prompt")),
        ("matcher bash powershell command cwd", Text),
        ("timeout timeoutSec", Number),
        ("env", Mapping),
        ("env.*", Text),
    ],
    matcher: matchers::as_copilot,
    ignores_async: true,
    ..ANY
};

pub const GEMINI: HookGrammar = HookGrammar {
    before_tool: &["BeforeTool"],
    nests: true,
    handler: &[(".", Having("type command")), ("type", OneOf("command"))],
    matcher: matchers::as_gemini,
    ignores_async: true,
    timeout_units_per_second: 1000.0,
    ..ANY
};

pub const QWEN: HookGrammar = HookGrammar {
    nests: true,
    timeout_units_per_second: 1000.0,
    ..ANY
};

fn is_complete(handler: &Node) -> bool {
    let needed = match handler.get("type").and_then(Node::as_str) {
        Some("command") => "command",
        Some("http") => "url",
        Some("mcp_tool") => "server tool",
        _ => "prompt",
    };
    let mut values = needed.split(' ').map(|key| handler.get(key));
    values.all(|value| value.is_some_and(|it| Text.fits(it)))
}

fn lists_variables(handler: &Node) -> bool {
    let is_http = handler.get("type").and_then(Node::as_str) == Some("http");
    !is_http
        || handler
            .get("allowedEnvVars")
            .is_none_or(|it| Texts.fits(it))
}
