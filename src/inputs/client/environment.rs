//! Variables that a client sets for itself and for all that it starts.

use super::format::Keys;
use super::graded::as_written;
use super::reader::ConfigReader;
use super::settings::Setting;
use crate::grant::{GrantKind, Power};
use crate::text::secrets;
use crate::text::source::Span;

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
