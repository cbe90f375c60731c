//! One thing that differs between two definitions, graded.

use smol_str::SmolStr;

use super::edit::{Edit, Field};
use super::{ChangeKind, Trust};
use crate::detect::rules_tripped_by;
use crate::finding::{Class, Rule};
use crate::schema::Compatibility;
use crate::syntax::{Node, write};
use crate::text::sentences::{self, Sentence};
use crate::text::source::Span;
use crate::text::word_diff::WordDiff;

#[derive(Clone, Debug)]
pub struct Difference {
    pub edit: Edit,
    pub remark: Option<Remark>,
    /// The changed words, one passage each.
    pub passages: Vec<String>,
    /// The whole sentences that the model reads now and did not before.
    pub added_sentences: Vec<Sentence>,
    /// The text rules that the new text trips and the old did not.
    pub tripped: Vec<Rule>,
    pub compatibility: Compatibility,
    pub trust: Trust,
    pub class: Option<Class>,
    /// In the new file.
    pub span: Option<Span>,
    /// In the old file, for something that the new one lacks.
    pub old_span: Option<Span>,
    /// The clients that see it, if not all do.
    pub shown_to: Vec<String>,
}

/// Something to add that is no reason to tell two equal edits apart.
#[derive(Clone, Debug)]
pub enum Remark {
    ProbablyRenamedFrom(SmolStr),
    RenameIsGuess,
}

impl Difference {
    pub fn new(edit: Edit, trust: Trust) -> Self {
        Self {
            edit,
            remark: None,
            passages: Vec::new(),
            added_sentences: Vec::new(),
            tripped: Vec::new(),
            compatibility: Compatibility::Compatible,
            trust,
            class: None,
            span: None,
            old_span: None,
            shown_to: Vec::new(),
        }
    }

    /// A value that was set, dropped or edited.
    pub fn of_value(of: Field, old: Option<&Node>, new: Option<&Node>) -> Self {
        let (before, after) = (old.map(written), new.map(written));
        let mut difference = if is_brief(before.as_deref()) && is_brief(after.as_deref()) {
            // Without its quotes, "1" would look the same as 1.
            let show =
                if before.as_deref().unwrap_or_default() == after.as_deref().unwrap_or_default() {
                    write::canonical
                } else {
                    written
                };
            let edit = Edit::Value {
                of,
                was: old.map(show),
                now: new.map(show),
            };
            Self::new(edit, Trust::Changed)
                .screened(&before.unwrap_or_default(), &after.unwrap_or_default())
        } else {
            Self::of_text(of, before.as_deref(), after.as_deref())
        };
        difference.span = new.map(Node::anchor);
        difference.old_span = old.filter(|_| new.is_none()).map(Node::anchor);
        difference
    }

    pub fn of_text(of: Field, old: Option<&str>, new: Option<&str>) -> Self {
        let kind = ChangeKind::between(old.is_some(), new.is_some());
        Self::new(Edit::Text { of, kind }, Trust::Changed)
            .with_words(old.unwrap_or_default(), new.unwrap_or_default())
    }

    /// Shows the words that differ, and screens them.
    pub fn with_words(self, old: &str, new: &str) -> Self {
        self.showing(old, new).screened(old, new)
    }

    pub fn showing(self, old: &str, new: &str) -> Self {
        Self {
            passages: WordDiff::new(old, new).passages(),
            added_sentences: sentences::added(old, new),
            ..self
        }
    }

    /// For a schema or a prompt, whose JSON is no sentence.
    pub fn quoting_prose(self, old: Option<&Node>, new: Option<&Node>) -> Self {
        let [old, new] = [old, new].map(|node| node.map(prose).unwrap_or_default());
        Self {
            added_sentences: sentences::added(&old, &new),
            ..self
        }
    }

    /// Escalates if the new text trips a rule that the old did not.
    pub fn screened(mut self, old: &str, new: &str) -> Self {
        let tripped = newly_tripped(old, new);
        if !tripped.is_empty() {
            self.trust = Trust::Escalated;
            self.class = self
                .class
                .or(tripped.iter().find_map(|rule| rule.info().class));
            self.tripped = tripped;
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
}

fn is_brief(text: Option<&str>) -> bool {
    text.is_none_or(|text| text.len() <= 40 && !text.contains(char::is_whitespace))
}

/// The keys and strings in `node` that are more than a name, as paragraphs.
fn prose(node: &Node) -> String {
    const LONGEST_NAME: usize = 60;
    let keys = node.entries().iter().map(|entry| entry.name());
    let own = keys.chain(node.as_str()).filter(|text| {
        text.len() > LONGEST_NAME || !text.bytes().all(|byte| byte.is_ascii_graphic())
    });
    let values = node.entries().iter().map(|entry| &entry.value);
    let inner = values.chain(node.as_list().into_iter().flatten());
    let mut paragraphs = Vec::from_iter(own.map(str::to_owned).chain(inner.map(prose)));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

/// The added words are also tried alone, so that an old match cannot cover for a new one.
fn newly_tripped(old: &str, new: &str) -> Vec<Rule> {
    if new.is_empty() {
        return Vec::new();
    }
    let mut tripped = rules_tripped_by(new);
    if !old.is_empty() {
        if !tripped.is_empty() {
            let before = rules_tripped_by(old);
            tripped.retain(|rule| !before.contains(rule));
        }
        tripped.extend(rules_tripped_by(&WordDiff::new(old, new).added()));
    }
    tripped.sort();
    tripped.dedup();
    tripped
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
