//! One thing that differs between two definitions, graded.

use super::Trust;
use super::text::WordDiff;
use crate::detect::rules_tripped_by;
use crate::finding::Class;
use crate::schema::Compatibility;
use crate::syntax::{Node, write};
use crate::text::source::Span;
use crate::text::words::{Word, quote, quote_all};

#[derive(Clone, Debug)]
pub struct Difference {
    /// It names no tool, so that a difference which repeats over many tools can be grouped.
    pub headline: String,
    /// Whether the headline reads on from the tool's name, as "is now destructive" does.
    pub continues_name: bool,
    /// The changed words, one passage each.
    pub passages: Vec<String>,
    pub compatibility: Compatibility,
    pub trust: Trust,
    pub class: Option<Class>,
    /// In the new file.
    pub span: Option<Span>,
    /// In the old file, for something that the new one lacks.
    pub old_span: Option<Span>,
}

impl Difference {
    pub fn new(headline: impl Into<String>, trust: Trust) -> Self {
        Self {
            headline: headline.into(),
            continues_name: false,
            passages: Vec::new(),
            compatibility: Compatibility::Compatible,
            trust,
            class: None,
            span: None,
            old_span: None,
        }
    }

    /// One whose headline has the tool as its subject.
    pub fn of_tool(headline: impl Into<String>, trust: Trust) -> Self {
        Self {
            continues_name: true,
            ..Self::new(headline, trust)
        }
    }

    /// A value that was set, dropped or edited. `subject` is such as "the description".
    pub fn of_value(subject: &str, old: Option<&Node>, new: Option<&Node>) -> Self {
        let [before, after] = [old, new].map(|side| side.map(written).unwrap_or_default());
        let is_brief = |text: &str| text.len() <= 40 && !text.contains(char::is_whitespace);
        let mut difference = if is_brief(&before) && is_brief(&after) {
            // Without its quotes, "1" would look the same as 1.
            let shown = |node| {
                quote(&if before == after {
                    write::canonical(node)
                } else {
                    written(node)
                })
            };
            let headline = match (old.map(shown), new.map(shown)) {
                (Some(old), Some(new)) => format!("{subject} went from {old} to {new}"),
                (None, Some(new)) => format!("{subject} is now {new}"),
                (old, None) => format!("{subject} is no longer {}", old.unwrap_or_default()),
            };
            Self::new(headline, Trust::Changed).screened(&before, &after)
        } else {
            Self::of_text(subject, old.map(|_| &*before), new.map(|_| &*after))
        };
        difference.span = new.map(Node::anchor);
        difference.old_span = old.filter(|_| new.is_none()).map(Node::anchor);
        difference
    }

    pub fn of_text(subject: &str, old: Option<&str>, new: Option<&str>) -> Self {
        let verb = match (old, new) {
            (None, _) => "was added",
            (_, None) => "was removed",
            _ => "changed",
        };
        Self::new(format!("{subject} {verb}"), Trust::Changed)
            .with_words(old.unwrap_or_default(), new.unwrap_or_default())
    }

    /// Shows the words that differ, and screens them.
    pub fn with_words(self, old: &str, new: &str) -> Self {
        Self {
            passages: WordDiff::new(old, new).passages(),
            ..self
        }
        .screened(old, new)
    }

    /// Escalates if the new text trips a rule that the old did not. The added words are also tried
    /// alone, so that an old match cannot cover for a new one.
    pub fn screened(mut self, old: &str, new: &str) -> Self {
        if new.is_empty() {
            return self;
        }
        let mut tripped = rules_tripped_by(new);
        if !old.is_empty() {
            let before = if tripped.is_empty() {
                Vec::new()
            } else {
                rules_tripped_by(old)
            };
            tripped.retain(|rule| !before.contains(rule));
            tripped.extend(rules_tripped_by(&WordDiff::new(old, new).added()));
        }
        tripped.sort();
        tripped.dedup();
        if !tripped.is_empty() {
            let rules = quote_all(tripped.iter().map(|rule| rule.word()), "and");
            self.headline = format!("{}, and the new text trips {rules}", self.headline);
            self.trust = Trust::Escalated;
            self.class = self
                .class
                .or(tripped.iter().find_map(|rule| rule.info().class));
        }
        self
    }

    pub fn graded(self, compatibility: Compatibility) -> Self {
        Self {
            compatibility,
            ..self
        }
    }

    pub fn at(self, span: Span) -> Self {
        Self {
            span: Some(span),
            ..self
        }
    }

    /// Greater for what a reviewer should see first.
    pub fn seriousness(&self) -> impl Ord + use<> {
        let is_escalated = self.trust == Trust::Escalated;
        let is_permission = self.class == Some(Class::PermissionEscalation);
        (is_permission, is_escalated, self.compatibility, self.trust)
    }

    /// A sentence about `name`, which is already quoted.
    pub fn about(&self, name: &str) -> String {
        format!(
            "{name}{} {}",
            if self.continues_name { "" } else { ":" },
            self.headline
        )
    }

    /// The headline with its first passage, then each further passage.
    pub fn lines(&self) -> Vec<String> {
        let Some((first, rest)) = self.passages.split_first() else {
            return vec![self.headline.clone()];
        };
        let rest = rest.iter().map(|passage| format!("  and {passage}"));
        std::iter::once(format!("{}: {first}", self.headline))
            .chain(rest)
            .collect()
    }
}

/// A string as it is, and any other value as JSON in which text is left unescaped for the rules.
pub fn written(node: &Node) -> String {
    if let Some(text) = node.as_str() {
        text.to_owned()
    } else if let Some(items) = node.as_list() {
        format!(
            "[{}]",
            items.iter().map(nested).collect::<Vec<_>>().join(", ")
        )
    } else if let Some(entries) = node.as_map() {
        let entries = write::sorted(entries).into_iter();
        let entries =
            entries.map(|entry| format!("\"{}\": {}", entry.name(), nested(&entry.value)));
        format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
    } else {
        write::canonical(node)
    }
}

fn nested(node: &Node) -> String {
    node.as_str()
        .map_or_else(|| written(node), |text| format!("\"{text}\""))
}
