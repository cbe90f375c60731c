//! The parse limits, charged as a tree is built so that a hostile file stops early.

use super::{Node, Problem, Value};
use crate::finding::Rule;
use crate::text::source::Span;

/// The defaults are ChainWeaver's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub max_bytes: usize,
    pub max_nodes: usize,
    pub max_depth: usize,
    pub max_string_length: usize,
    pub max_steps: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_bytes: 5 << 20,
            max_nodes: 100_000,
            max_depth: 64,
            max_string_length: 100_000,
            max_steps: 1000,
        }
    }
}

impl Limits {
    /// The finding for a limit, where `excess` says what went over it.
    pub fn exceeded(name: &str, limit: usize, span: Span, excess: &str) -> Problem {
        Problem::new(
            Rule::ParseLimit,
            span,
            format!("{excess}: the limit `{name}` is {limit}"),
        )
        .help(format!(
            "if the file is meant to be this large, raise `limits.{name}` in the policy"
        ))
    }
}

#[derive(Clone, Debug)]
pub struct Budget {
    limits: Limits,
    /// Values so far, an alias at its expanded size.
    pub nodes: usize,
    /// Bytes of text so far, an alias at its expanded size.
    pub text_bytes: usize,
    /// Multiplies the limits while merge keys make the counts an overestimate.
    pub slack: usize,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            nodes: 0,
            text_bytes: 0,
            slack: 1,
        }
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.limits);
    }

    /// Charges one value at `depth`, where the root is 1.
    pub fn value(&mut self, depth: usize, span: Span) -> Result<(), Problem> {
        let Limits {
            max_nodes,
            max_depth,
            ..
        } = self.limits;
        self.nodes += 1;
        if self.nodes > max_nodes.saturating_mul(self.slack) {
            return Err(Limits::exceeded(
                "max_nodes",
                max_nodes,
                span,
                "the file holds too many values",
            ));
        }
        if depth > max_depth * self.slack {
            return Err(Limits::exceeded(
                "max_depth",
                max_depth,
                span,
                "values are nested too deeply",
            ));
        }
        Ok(())
    }

    /// Charges the text of a string value or key.
    pub fn string(&mut self, text: &str, span: Span) -> Result<(), Problem> {
        let Limits {
            max_string_length: most,
            max_bytes,
            ..
        } = self.limits;
        if text.len() > most && text.chars().count() > most {
            return Err(Limits::exceeded(
                "max_string_length",
                most,
                span,
                "this string is too long",
            ));
        }
        // Aliases of one long string are few values, yet gigabytes for whatever reads each of them.
        self.text_bytes += text.len();
        if self.text_bytes > max_bytes.saturating_mul(2 * self.slack) {
            return Err(Limits::exceeded(
                "max_bytes",
                max_bytes,
                span,
                "aliases expand to too much text",
            ));
        }
        Ok(())
    }

    /// Charges the text that a scalar keeps. A date's fraction of a second can be of any length.
    pub fn scalar(&mut self, node: &Node, span: Span) -> Result<(), Problem> {
        match &node.value {
            Value::Str(text) | Value::Int(text) | Value::Date(text) => self.string(text, span),
            _ => Ok(()),
        }
    }

    /// Charges a finished tree, as an alias at `span` repeats it.
    pub fn tree(&mut self, node: &Node, depth: usize, span: Span) -> Result<(), Problem> {
        self.value(depth, span)?;
        match &node.value {
            Value::List(items) => items
                .iter()
                .try_for_each(|item| self.tree(item, depth + 1, span)),
            Value::Map(entries) => entries.iter().try_for_each(|entry| {
                self.scalar(&entry.key, span)?;
                self.tree(&entry.value, depth + 1, span)
            }),
            _ => self.scalar(node, span),
        }
    }
}
