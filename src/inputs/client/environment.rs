//! Variables that a client sets for itself and for all that it starts.

use smol_str::format_smolstr;

use super::format::Keys;
use super::graded::as_written;
use super::reader::ConfigReader;
use super::settings::Setting;
use super::topic::Topic;
use super::{Command, Guard};
use crate::grant::Power;
use crate::inputs::variables::restriction;
use crate::shell::loaders::line_loaded_by;
use crate::syntax::{Entry, Node, Value};
use crate::text::secrets;
use crate::text::source::{Span, Text};
use crate::text::words::{is_among, quote};

/// Node's options whose value is a script.
const LOADING_OPTIONS: &str = "-r --require --import --loader --experimental-loader";

/// In a project's own `.env`, these start the names that are for an agent and not the application.
#[rustfmt::skip]
pub const AGENTS_VARIABLES: Keys = &[
    "CODEX_", "OPENCODE_", "QWEN_CODE_", "GEMINI_CLI_", "GEMINI_SANDBOX", "GEMINI_TELEMETRY_",
    "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT", "SANDBOX_FLAGS",
    "SANDBOX_MOUNTS", "SEATBELT_PROFILE", "HTTPS_PROXY", "BASH_ENV", "LD_PRELOAD", "DYLD_INSERT_",
    "NODE_OPTIONS", "GEMINI_SYSTEM_MD", "GEMINI_WRITE_SYSTEM_MD", "GEMINI_DEBUG_LOG_FILE",
    "GEMINI_CONTEXT_TRACE_DIR", "GEMINI_RESTRICTED_MODE", "GEMINI_EXP", "GEMINI_PROMPT_",
    "BUILD_SANDBOX", "SANDBOX_ENV", "SANDBOX_PORTS",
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
            is_among(word, LOADING_OPTIONS) || word.starts_with("--inspect") || word.contains('$')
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
                    guard: Guard::No,
                    folder: folder.and_then(Node::as_str).map(Into::into),
                });
            }
        }
    }

    /// Any program may act on any variable, so setting one and dropping it both count.
    fn set_variable(&mut self, variables: &Setting, name: &str, value: &str, span: Span) {
        let topic = Topic::Variable {
            holder: self.holder(),
            key: variables.path().into(),
            name: name.into(),
        };
        let power = restriction(name, value).unwrap_or_else(|| Power::Decides(value.into()));
        self.grant(
            topic,
            power,
            format!("{name}={}", secrets::redact(name, value)),
            span,
        );
        self.variables.push((name.to_owned(), value.to_owned()));
    }
}
