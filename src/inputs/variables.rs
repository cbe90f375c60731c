//! What an environment variable does to an agent, as far as its name and value show.

use crate::grant::{Level, Power};
use crate::shell::loaders::line_loaded_by;
use crate::text::words::is_among;

/// A name with one of these words in it may send traffic elsewhere, load code or lift a guard.
const WEIGHTY_WORDS: &str = "URL URI ENDPOINT HOST PROXY REGISTRY INDEX MIRROR HEADERS CERT CERTS CA \
    SSL TLS PATH HOME DIR FILE CONFIG SHELL PRELOAD OPTIONS OPTS COMMAND CMD WRAPPER EDITOR PAGER \
    ACCESS ROLE SANDBOX TRUST SCRUB PERMISSION PERMISSIONS HOOKS INJECTION SECURITY UNSAFE DANGEROUSLY SKIP";

/// A name that ends in one of these only tunes or labels, unless it has a weighty word too.
const TUNING_ENDINGS: &str = "MODEL PROMPT INSTRUCTIONS VERSION EFFORT TURNS THINKING TIMEOUT MS \
    SECONDS MINUTES TOKENS LENGTH LEVEL LIMIT BUDGET CREDITS RETRIES ATTEMPTS CONCURRENCY WINDOW COLOR COLORS \
    DEBUG VERBOSE LANG TZ ENCODING LOG OUT OUTPUT REPORT RESPONSE RESULT REVIEW STATUS SUMMARY";

const TUNING_NAMES: &str = "CI NODE_ENV RAILS_ENV APP_ENV ENVIRONMENT LC_ALL TERM PORT RUST_BACKTRACE \
    PYTHONUNBUFFERED PYTHONUTF8 PYTHONIOENCODING PYTHONDONTWRITEBYTECODE DO_NOT_TRACK PROMPT_FILE \
    DISABLE_TELEMETRY DISABLE_ERROR_REPORTING ENABLE_LSP_TOOL DISABLE_AUTOUPDATER DISABLE_BUG_COMMAND \
    DISABLE_COST_WARNINGS ENABLE_TOOL_SEARCH DISABLE_NON_ESSENTIAL_MODEL_CALLS DISABLE_PROMPT_CACHING \
    USE_BUILTIN_RIPGREP DISABLE_AUTO_COMPACT CLAUDE_AUTOCOMPACT_PCT_OVERRIDE CLAUDE_CODE_ENABLE_TASKS \
    CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS \
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC CLAUDE_CODE_DISABLE_TERMINAL_TITLE \
    CLAUDE_CODE_DISABLE_AUTO_MEMORY CLAUDE_CODE_DISABLE_FEEDBACK_SURVEY CLAUDE_CODE_DISABLE_1M_CONTEXT \
    CLAUDE_CODE_NO_FLICKER CLAUDE_CODE_TASK_LIST_ID CLAUDE_CODE_DISABLE_BACKGROUND_TASKS \
    CLAUDE_CODE_ATTRIBUTION_HEADER FORCE_JAVASCRIPT_ACTIONS_TO_NODE24";

/// Switches that hold an agent back, each with the values that do so.
const RESTRICTIONS: &[(&str, &str)] = &[
    ("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", "1 true"),
    ("GEMINI_SANDBOX", "1 true docker podman sandbox-exec runsc"),
    ("GEMINI_CLI_TRUST_WORKSPACE", "0 false"),
];

/// A name with one of these endings holds a credential, or sends the model's traffic elsewhere.
const GIVING_ENDINGS: &[&str] = &["_KEY", "_TOKEN", "_SECRET", "_PASSWORD", "_BASE_URL"];

/// These load code too, but that code may stand in for a program in order to hold it back.
const WRAPPING_NAMES: &str = "PATH SHELL CLAUDE_CODE_SHELL CLAUDE_CODE_SHELL_PREFIX";

/// Whether it only tunes something, as long as no command uses it.
pub fn is_tuning(name: &str) -> bool {
    let ending = name.rsplit('_').next().unwrap_or_default();
    is_among(name, TUNING_NAMES)
        || name.ends_with("_MAX_OUTPUT_TOKENS")
        || is_among(ending, TUNING_ENDINGS) && !is_weighty(name)
}

pub fn is_weighty(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| is_among(word, WEIGHTY_WORDS))
        || line_loaded_by(&name, "any").is_some()
}

/// Whether taking the variable away only narrows, as long as no command uses it.
pub fn is_safe_to_drop(name: &str) -> bool {
    GIVING_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || line_loaded_by(name, "any").is_some() && !is_among(name, WRAPPING_NAMES)
}

/// The power of a known restriction. What holds when one is not set depends on other settings.
pub fn restriction(name: &str, value: &str) -> Option<Power> {
    if name == "CLAUDE_CODE_SCRIPT_CAPS" {
        return Some(Power::Restrains(value.into()));
    }
    let (_, restricting) = RESTRICTIONS.iter().find(|(known, _)| *known == name)?;
    let rank = if is_among(value, restricting) { 0 } else { 2 };
    Some(Power::Level(Level { rank, default: 1 }))
}
