//! Variables that a client sets for itself and for all that it starts.

use smol_str::format_smolstr;

use super::Command;
use super::format::Keys;
use super::graded::as_written;
use super::reader::ConfigReader;
use super::settings::Setting;
use crate::grant::{GrantKind, Power};
use crate::launch::loaders::line_loaded_by;
use crate::launch::runners::LOADING_OPTIONS;
use crate::syntax::{Entry, Node, Value};
use crate::text::secrets;
use crate::text::source::{Span, Text};
use crate::text::words::quote;

/// A name with one of these words in it may send traffic elsewhere, load code or lift a guard.
#[rustfmt::skip]
const WEIGHTY_WORDS: Keys = &[
    "URL", "URI", "ENDPOINT", "HOST", "PROXY", "REGISTRY", "INDEX", "MIRROR", "HEADERS", "CERT",
    "CERTS", "CA", "SSL", "TLS", "PATH", "HOME", "DIR", "FILE", "CONFIG", "SHELL", "PRELOAD",
    "OPTIONS", "OPTS", "COMMAND", "CMD", "WRAPPER", "EDITOR", "PAGER", "SANDBOX", "TRUST", "SCRUB",
    "PERMISSION", "PERMISSIONS", "HOOKS", "INJECTION", "SECURITY", "UNSAFE", "DANGEROUSLY", "SKIP",
];

/// A name that ends in one of these only tunes or labels, unless it has a weighty word too.
#[rustfmt::skip]
const IDLE_ENDINGS: Keys = &[
    "MODEL", "TIMEOUT", "MS", "TOKENS", "LENGTH", "LEVEL", "COLOR", "COLORS", "DEBUG", "VERBOSE",
    "LANG", "TZ", "ENCODING", "LIMIT", "BUDGET", "RETRIES", "CONCURRENCY", "WINDOW", "THINKING",
];

#[rustfmt::skip]
const IDLE_NAMES: Keys = &[
    "CI", "NODE_ENV", "RAILS_ENV", "APP_ENV", "ENVIRONMENT", "LC_ALL", "TERM", "PORT", "RUST_LOG",
    "RUST_BACKTRACE", "PYTHONUNBUFFERED", "PYTHONUTF8", "PYTHONIOENCODING", "DO_NOT_TRACK",
    "PYTHONDONTWRITEBYTECODE", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "ENABLE_LSP_TOOL",
    "DISABLE_AUTOUPDATER", "DISABLE_BUG_COMMAND", "DISABLE_COST_WARNINGS", "ENABLE_TOOL_SEARCH",
    "DISABLE_NON_ESSENTIAL_MODEL_CALLS", "DISABLE_PROMPT_CACHING", "USE_BUILTIN_RIPGREP",
    "DISABLE_AUTO_COMPACT", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "CLAUDE_CODE_ENABLE_TASKS",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR", "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_NO_FLICKER", "CLAUDE_CODE_TASK_LIST_ID",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "CLAUDE_CODE_ATTRIBUTION_HEADER",
];

/// In a project's own `.env`, these start the names that are for an agent and not the application.
#[rustfmt::skip]
pub const AGENTS_VARIABLES: Keys = &[
    "CODEX_", "OPENCODE_", "QWEN_CODE_", "GEMINI_CLI_", "GEMINI_SANDBOX", "GEMINI_TELEMETRY_",
    "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT", "SANDBOX_FLAGS",
    "SANDBOX_MOUNTS", "SEATBELT_PROFILE", "HTTPS_PROXY", "BASH_ENV", "LD_PRELOAD", "DYLD_INSERT_",
    "NODE_OPTIONS",
];

/// Gemini CLI loads the application's `.env`, and so did Codex.
pub fn read_shared_variables(reader: &mut ConfigReader, root: &Node) {
    let entries = root.entries().iter().filter(|entry| is_for_agents(entry));
    reader.read_environment(&Setting::root(&Node {
        value: Value::Map(entries.cloned().collect()),
        span: root.span,
    }));
}

fn is_for_agents(variable: &Entry) -> bool {
    let name = variable.name().to_ascii_uppercase();
    let value = variable.value.as_str().unwrap_or_default();
    match name.as_str() {
        _ if name.ends_with("_KEY") || name.ends_with("_TOKEN") || value.is_empty() => false,
        "NODE_OPTIONS" => value.split([' ', '=']).any(|word| {
            LOADING_OPTIONS.contains(&word) || word.starts_with("--inspect") || word.contains('$')
        }),
        _ => AGENTS_VARIABLES.iter().any(|start| name.starts_with(start)),
    }
}

impl ConfigReader<'_> {
    /// A mapping from name to value.
    pub fn read_environment(&mut self, variables: &Setting) {
        if variables.value.as_map().is_none() {
            return self.unexplained(variables);
        }
        for variable in variables.children() {
            let value = as_written(&variable.value);
            self.set_variable(variables, variable.key(), &value, variable.span());
        }
        self.note_loaded_code(Some(&variables.value), None);
    }

    /// Notes the scripts that a mapping of variables makes other programs load.
    pub fn note_loaded_code(&mut self, variables: Option<&Node>, folder: Option<&Node>) {
        for variable in variables.map(Node::entries).unwrap_or_default() {
            let value = variable.value.as_str().unwrap_or_default();
            if let Some(line) = line_loaded_by(variable.name(), value) {
                self.commands.push(Command {
                    trigger: format_smolstr!("the variable {}", quote(variable.name())),
                    line: Text {
                        value: line.into(),
                        span: variable.value.span,
                    },
                    folder: folder.and_then(Node::as_str).map(Into::into),
                });
            }
        }
    }

    /// Any program may take any variable for code, so only those known to be idle pass.
    fn set_variable(&mut self, variables: &Setting, name: &str, value: &str, span: Span) {
        if !is_idle(name) {
            let target = format!("{name}={}", secrets::redact(name, value));
            let (kind, power) = (GrantKind::Environment, Power::Gives(value.into()));
            self.grade(kind, variables, Some(name.into()), power, &target, span);
        }
    }
}

fn is_idle(name: &str) -> bool {
    let mut words = name.split('_');
    let ending = words.clone().next_back().unwrap_or_default();
    IDLE_NAMES.contains(&name)
        || IDLE_ENDINGS.contains(&ending) && !words.any(|word| WEIGHTY_WORDS.contains(&word))
}
