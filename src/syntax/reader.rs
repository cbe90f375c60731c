//! Typed access to a tree. A value of the wrong shape becomes a finding and `None`.

use std::sync::Arc;

use super::{Entry, Node, Value};
use crate::finding::{Finding, Findings, Rule};
use crate::text::source::{Source, Span, Text};
use crate::text::words::{Word, quote, quote_all, shorten, suggestion};

pub struct Reader<'a> {
    pub source: &'a Arc<Source>,
    pub findings: &'a mut Findings,
    rule: Rule,
    /// Whether anything was refused.
    pub failed: bool,
    suggestions_left: usize,
}

impl<'a> Reader<'a> {
    /// Errors are reported under `rule`.
    pub fn new(source: &'a Arc<Source>, rule: Rule, findings: &'a mut Findings) -> Self {
        Self {
            source,
            findings,
            rule,
            failed: false,
            suggestions_left: 60,
        }
    }

    /// As [`suggestion`], which is slow, for about as many mistakes as a report lists.
    pub fn suggest<'c>(
        &mut self,
        typed: &str,
        candidates: impl IntoIterator<Item = &'c str>,
    ) -> String {
        let Some(left) = self.suggestions_left.checked_sub(1) else {
            return String::new();
        };
        self.suggestions_left = left;
        suggestion(typed, candidates)
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.error_with_help(span, message, None);
    }

    pub fn error_with_help(
        &mut self,
        span: Span,
        message: impl Into<String>,
        help: Option<String>,
    ) {
        self.failed = true;
        self.findings.push(Finding {
            help,
            ..Finding::new(self.rule, self.source.at(span), message)
        });
    }

    /// Reports that `field` holds `node` and should hold `expected`.
    pub fn mismatch<T>(&mut self, node: &Node, field: &str, expected: &str) -> Option<T> {
        let found = if matches!(node.value, Value::Str(_)) {
            node.brief()
        } else {
            node.kind().to_owned()
        };
        self.error(
            node.anchor(),
            format!("{} must be {expected}, not {found}", quote(field)),
        );
        None
    }

    pub fn text(&mut self, node: &Node, field: &str) -> Option<Text> {
        if matches!(
            node.value,
            Value::Str(_) | Value::Null | Value::List(_) | Value::Map(_)
        ) {
            return node
                .as_text()
                .or_else(|| self.mismatch(node, field, "a string"));
        }
        let written = shorten(
            self.source.text.get(node.span.range()).unwrap_or_default(),
            40,
        );
        let message = format!(
            "{} must be a string, but {} is read as {}",
            quote(field),
            quote(&written),
            node.kind()
        );
        self.error_with_help(
            node.span,
            message,
            Some(format!("quote it: `\"{written}\"`")),
        );
        None
    }

    pub fn flag(&mut self, node: &Node, field: &str) -> Option<bool> {
        node.as_bool()
            .or_else(|| self.mismatch(node, field, "`true` or `false`"))
    }

    pub fn list<'n>(&mut self, node: &'n Node, field: &str) -> Option<&'n [Node]> {
        node.as_list()
            .or_else(|| self.mismatch(node, field, "a list"))
    }

    pub fn map<'n>(&mut self, node: &'n Node, field: &str) -> Option<&'n [Entry]> {
        node.as_map()
            .or_else(|| self.mismatch(node, field, "a mapping"))
    }

    /// A mapping's entries, without those whose key is not a string.
    pub fn named<'n>(&mut self, node: &'n Node, field: &str) -> Vec<(Text, &'n Node)> {
        let entries = self.map(node, field).unwrap_or_default().iter();
        entries
            .filter_map(|entry| Some((self.key(entry, field)?, &entry.value)))
            .collect()
    }

    /// Reports what [`named`](Self::named) would, and keeps nothing.
    pub fn check_names(&mut self, node: &Node, field: &str) {
        for entry in self.map(node, field).unwrap_or_default() {
            self.key(entry, field);
        }
    }

    fn key(&mut self, entry: &Entry, field: &str) -> Option<Text> {
        entry.key.as_text().or_else(|| {
            let message = format!(
                "a key of {} must be a string, but this is read as {}",
                quote(field),
                entry.key.kind()
            );
            self.error_with_help(entry.key.span, message, Some("quote it".to_owned()));
            None
        })
    }

    /// The strings of a list.
    pub fn texts(&mut self, node: &Node, field: &str) -> Vec<Text> {
        let items = self.list(node, field).unwrap_or_default().iter();
        items
            .filter_map(|item| {
                item.as_text()
                    .or_else(|| self.text(item, &format!("{field}[]")))
            })
            .collect()
    }

    /// The pairs of a mapping from string to string.
    pub fn text_pairs(&mut self, node: &Node, field: &str) -> Vec<(Text, Text)> {
        let entries = self.map(node, field).unwrap_or_default();
        // Most steps have one pair, and a list that grows would make room for four.
        let mut pairs = Vec::with_capacity(entries.len());
        for entry in entries {
            let Some(key) = self.key(entry, field) else {
                continue;
            };
            let value = entry.value.as_text();
            let value = value.or_else(|| self.text(&entry.value, &format!("{field}.{key}")));
            pairs.extend(value.map(|value| (key, value)));
        }
        pairs
    }

    pub fn one_of(
        &mut self,
        node: &Node,
        field: &str,
        words: &[&'static str],
    ) -> Option<&'static str> {
        words
            .iter()
            .copied()
            .find(|&word| node.as_str() == Some(word))
            .or_else(|| {
                let hint = self.suggest(node.as_str().unwrap_or_default(), words.iter().copied());
                let message = format!(
                    "{} must be {}, not {}{hint}",
                    quote(field),
                    quote_all(words, "or"),
                    node.brief()
                );
                self.error(node.anchor(), message);
                None
            })
    }

    pub fn word<W: Word>(&mut self, node: &Node, field: &str) -> Option<W> {
        node.as_str()
            .and_then(W::from_word)
            .or_else(|| W::from_word(self.one_of(node, field, &W::words())?))
    }

    /// A field that `owner`, such as "a flow", cannot do without.
    pub fn required<'n>(&mut self, parent: &'n Node, field: &str, owner: &str) -> Option<&'n Node> {
        parent.get(field).or_else(|| {
            self.error(parent.anchor(), format!("{owner} needs `{field}`"));
            None
        })
    }

    /// Refuses the keys of `parent` that are not `known`, suggesting the nearest.
    pub fn only(&mut self, parent: &Node, known: &[&str]) {
        for entry in parent
            .entries()
            .iter()
            .filter(|entry| !known.contains(&entry.name()))
        {
            let hint = match self.suggest(entry.name(), known.iter().copied()) {
                hint if hint.is_empty() => format!("; expected {}", quote_all(known, "or")),
                hint => hint,
            };
            self.error(
                entry.key.span,
                format!("unknown key {}{hint}", entry.key.brief()),
            );
        }
    }
}
