//! Text to one spanned tree, within limits, with the values that the runtime would read.

mod budget;
mod dotenv;
pub mod front_matter;
pub mod json;
mod lines;
pub mod mentions;
mod node;
pub mod predicate;
pub mod reader;
mod starlark;
mod toml;
pub mod write;
mod yaml;

use std::sync::Arc;

use sha2::{Digest, Sha256};

pub use self::budget::{Budget, Limits};
pub use self::node::{Entry, Node, Value, one_or_many};
use crate::finding::{Finding, Findings, Rule};
use crate::text::source::{Side, Source, Span, hex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    /// As PyYAML's `safe_load` reads it.
    Yaml,
    /// The same, with what else GitHub allows: a tab for a space, and an anchor's name used again.
    Workflow,
    /// As Python's `json.loads` reads it.
    Json,
    /// JSON with comments, trailing commas and a BOM, as editors save it.
    Jsonc,
    Toml,
    Dotenv,
    /// A list of the lines that are neither blank nor comments.
    Lines,
    /// Only calls with literal arguments.
    Starlark,
    /// The YAML at the top of a Markdown file, read as leniently as any client reads it.
    FrontMatter,
}

/// Something wrong with the text itself.
#[derive(Debug)]
pub struct Problem {
    pub rule: Rule,
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(rule: Rule, span: Span, message: impl Into<String>) -> Self {
        Self {
            rule,
            span,
            message: message.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn found_in(self, source: &Arc<Source>) -> Finding {
        Finding {
            help: self.help,
            ..Finding::new(self.rule, source.at(self.span), self.message)
        }
    }
}

/// Parses `source`. With `None` there is at least one finding; with a tree there may be some.
pub fn parse(
    source: &Arc<Source>,
    language: Language,
    budget: &mut Budget,
    findings: &mut Findings,
) -> Option<Node> {
    let mut noted = Vec::new();
    let mut note = |problem: Problem| noted.push(problem);
    let parsed = match language {
        Language::Yaml | Language::Workflow => {
            yaml::parse(&source.text, language, budget, &mut note)
        }
        Language::Json | Language::Jsonc => json::parse(&source.text, language, budget, &mut note),
        Language::Dotenv => dotenv::parse(&source.text, budget),
        Language::Lines => lines::parse(&source.text, budget),
        Language::Starlark => starlark::parse(&source.text, budget),
        Language::Toml => toml::parse(&source.text, budget),
        Language::FrontMatter => front_matter::parse(&source.text, budget),
    };
    findings.extend(noted.into_iter().map(|problem| problem.found_in(source)));
    parsed
        .map_err(|problem| {
            // The runtime refuses a malformed flow or pin file too. Behind any other failure it
            // may read what was not checked.
            let runtime_refuses = problem.rule == Rule::ParseError
                && matches!(language, Language::Yaml | Language::Json);
            let finding = problem.found_in(source);
            findings.push(if runtime_refuses {
                finding
            } else {
                finding.until_edited()
            });
        })
        .ok()
}

/// Lockfiles are written by programs, and are far larger than what people write.
pub const MOST_LOCKFILE_BYTES: usize = 64 << 20;

pub fn parse_lockfile(source: &Arc<Source>, language: Language) -> Option<Node> {
    let limits = Limits {
        max_bytes: MOST_LOCKFILE_BYTES,
        max_nodes: 4_000_000,
        ..Limits::default()
    };
    parse(
        source,
        language,
        &mut Budget::new(limits),
        &mut Findings::default(),
    )
}

/// Bytes as text, or the finding that says why they are not UTF-8.
pub fn decode(path: &str, bytes: Vec<u8>, side: Side) -> Result<Arc<Source>, Box<Finding>> {
    let wide = matches!(
        bytes[..],
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=255, 0, ..] | [1..=255, 0, _, 0, ..]
    );
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !wide => return Ok(Source::new(path, text, side)),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, span, message) = match bytes.utf8_chunks().next().filter(|_| !wide) {
        Some(chunk) => {
            let offset = chunk.valid().len();
            let message = format!("byte 0x{:02X} is not valid UTF-8", bytes[offset]);
            (
                String::from_utf8_lossy(&bytes),
                Span::new(offset, offset + 3),
                message,
            )
        }
        None => (
            "".into(),
            Span::default(),
            "the file is UTF-16, and only UTF-8 is read".to_owned(),
        ),
    };
    let finding = Finding::new(
        Rule::ParseError,
        Source::new(path, text, side).at(span),
        message,
    );
    // Some clients read such a file anyway, so an edit to it must not pass as an old fault.
    Err(Box::new(
        finding
            .help("save the file as UTF-8")
            .identity(hex(&Sha256::digest(&bytes))),
    ))
}

/// Python refuses to convert a decimal integer with more digits than this.
pub const MAX_INTEGER_DIGITS: usize = 4300;

fn long_integer(span: Span) -> Problem {
    Problem::new(
        Rule::ParseError,
        span,
        format!("Python refuses an integer of over {MAX_INTEGER_DIGITS} digits"),
    )
    .help("quote it")
}

#[cfg(test)]
pub mod tests;
