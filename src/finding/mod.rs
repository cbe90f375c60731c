//! What a rule reports, and the bounded list that collects it.

mod existing;
mod table;

use std::collections::HashMap;
use std::sync::Arc;

use smol_str::SmolStr;

pub use self::existing::{Mark, mark_existing};
pub use self::table::Rule;
use crate::text::edit::{Gravity, TextEdit};
use crate::text::secrets;
use crate::text::source::{Place, Source, Span};
use crate::text::words::word_enum;

word_enum! {
    Severity { Note = "note", Warning = "warning", Review = "review", Error = "error" }
}

word_enum! {
    /// The kind of attack that a finding is a sign of.
    Class {
        PermissionEscalation = "permission-escalation",
        ToolChainAbuse = "tool-chain-abuse",
        ServerPhishing = "server-phishing",
        CredentialExfiltration = "credential-exfiltration",
    }
}

#[derive(Clone, Debug)]
pub struct Label {
    pub place: Place,
    pub text: String,
}

/// The rules that a message lists with `quote_all`, so that a report can choose which to name.
#[derive(Clone, Debug)]
pub struct Approvals {
    pub of: Approved,
    pub patterns: Vec<String>,
    /// The one among them, such as `Bash`, that is a client's word for everything.
    pub catch_all: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Approved {
    Commands,
    ClientTools,
    ServerTools,
}

/// Every string here may hold untrusted text, unescaped. Only `report/` makes it safe to print.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub message: String,
    pub place: Place,
    /// Shown under the marked text.
    pub label: Option<String>,
    pub related: Vec<Label>,
    /// One line each.
    pub details: Vec<String>,
    pub approvals: Option<Box<Approvals>>,
    /// The changed text of a command or a script.
    pub edit: Option<Arc<TextEdit>>,
    pub help: Option<String>,
    pub server: Option<SmolStr>,
    pub tool: Option<SmolStr>,
    pub class: Option<Class>,
    /// What makes this the same finding as one in the base, if not the message.
    pub identity: Option<String>,
    /// For the finding that stands for those past a file's cap, a mark of each.
    pub unlisted: Vec<Mark>,
    pub new: bool,
    /// Whether it is about another release of a server's package.
    pub is_upgrade: bool,
    /// For a `review` finding that has consent, where its message starts to say whose.
    pub consent_at: Option<usize>,
}

impl Finding {
    /// A finding at the rule's default severity and class.
    pub fn new(rule: Rule, place: Place, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.info().severity,
            message: message.into(),
            place,
            label: None,
            related: Vec::new(),
            details: Vec::new(),
            approvals: None,
            edit: None,
            help: None,
            server: None,
            tool: None,
            class: rule.info().class,
            identity: None,
            unlisted: Vec::new(),
            new: true,
            is_upgrade: false,
            consent_at: None,
        }
    }

    /// Whether a server or a grant may have gone unread behind this fault.
    pub fn hides_content(&self) -> bool {
        self.severity == Severity::Error
            && matches!(
                self.rule,
                Rule::ParseError | Rule::ParseLimit | Rule::UnsafeFile | Rule::ConfigInvalid
            )
    }

    pub fn needs_or_has_consent(&self) -> bool {
        self.severity == Severity::Review || self.consent_at.is_some()
    }

    pub fn message_without_consent(&self) -> &str {
        &self.message[..self.consent_at.unwrap_or(self.message.len())]
    }

    /// Nearly every config starts a local program, so reports for people only count these notes.
    pub fn is_routine(&self) -> bool {
        self.rule == Rule::StdioServer
            && self.severity == Severity::Note
            && self.consent_at.is_none()
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn class(self, class: Class) -> Self {
        Self {
            class: Some(class),
            ..self
        }
    }

    pub fn label(self, text: impl Into<String>) -> Self {
        Self {
            label: Some(text.into()),
            ..self
        }
    }

    pub fn related(mut self, place: Place, text: impl Into<String>) -> Self {
        self.related.push(Label {
            place,
            text: text.into(),
        });
        self
    }

    pub fn detail(mut self, line: impl Into<String>) -> Self {
        self.details.push(line.into());
        self
    }

    pub fn approvals(self, approvals: Approvals) -> Self {
        Self {
            approvals: Some(Box::new(approvals)),
            ..self
        }
    }

    /// Has every report show what differs between two commands or scripts. Either may be empty.
    /// If `after` is the finding's whole file, lines are numbered and it points at the gravest.
    pub fn edit(mut self, before: &str, after: &str) -> Self {
        self.edit = TextEdit::between(before, after).map(Arc::new);
        if let Some(edit) = self.edit.as_ref().filter(|_| self.is_file(after)) {
            let focus = edit.focus();
            self.place.span = Span::new(focus.start, focus.end);
        }
        self
    }

    /// That of its edit. With none, it counts as plain code.
    pub fn gravity(&self) -> Gravity {
        let edit = self.edit.as_deref();
        edit.map_or(Gravity::Code, TextEdit::gravity)
    }

    /// Whether `text` is all of the file that the finding points at.
    pub fn is_file(&self, text: &str) -> bool {
        self.place.source.text == text
    }

    pub fn help(self, text: impl Into<String>) -> Self {
        Self {
            help: Some(text.into()),
            ..self
        }
    }

    pub fn server(self, name: &str) -> Self {
        Self {
            server: Some(name.into()),
            ..self
        }
    }

    pub fn tool(self, name: &str) -> Self {
        Self {
            tool: Some(name.into()),
            ..self
        }
    }

    /// Needed when the message holds something that shifts with unrelated edits, such as a step
    /// number, or omits something that must make the finding new, such as a masked value.
    pub fn identity(self, identity: impl Into<String>) -> Self {
        Self {
            identity: Some(identity.into()),
            ..self
        }
    }

    /// For a finding behind which part of the file went unchecked: any edit makes it new again.
    pub fn until_edited(self) -> Self {
        let digest = self.place.source.digest();
        self.identity(digest)
    }
}

/// Collects findings, keeping a bounded number for each file, rule and severity.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    kept: Vec<Finding>,
    groups: HashMap<(usize, Rule, Severity, Gravity), Group>,
    /// Values to mask in every report, whatever becomes of the findings about them.
    pub secrets: Vec<String>,
}

#[derive(Clone, Debug, Default)]
struct Group {
    count: usize,
    /// The first finding past the cap, which stands for the rest.
    overflow: Option<usize>,
    unlisted: Vec<Mark>,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        let cap = if finding.rule.compares_revisions() {
            200
        } else {
            50
        };
        let key = (
            Arc::as_ptr(&finding.place.source).addr(),
            finding.rule,
            finding.severity,
            // A flood of harmless commands must not push out a grave one.
            finding.gravity().min(Gravity::Code),
        );
        let group = self.groups.entry(key).or_default();
        group.count += 1;
        if group.count > cap {
            group.unlisted.push(Mark::of(&finding));
        }
        if group.count > cap + 1 {
            return;
        }
        if group.count > cap {
            group.overflow = Some(self.kept.len());
        }
        self.kept.push(finding);
    }

    /// For a file whose snippets may show values that no reader has looked at.
    pub fn mask_secrets_in(&mut self, source: &Source) {
        self.mask_secrets_in_text(&source.text);
    }

    pub fn mask_secrets_in_text(&mut self, text: &str) {
        /// Reports build one matcher from these. Past it, they still mask what looks like a secret.
        const MOST: usize = 2000;
        let found = secrets::in_unparsed(text).into_iter().take(MOST);
        self.secrets.extend(found.map(str::to_owned));
    }

    /// Takes over another list, whose findings are already bounded.
    pub fn append(&mut self, mut other: Findings) {
        self.secrets.append(&mut other.secrets);
        self.kept.append(&mut other.into_vec());
    }

    /// Whether part of a file may be missing from its tree.
    pub fn has_syntax_fault(&self) -> bool {
        self.kept.iter().any(|finding| {
            matches!(
                finding.rule,
                Rule::ParseError | Rule::ParseLimit | Rule::AmbiguousSyntax | Rule::ConfigInvalid
            )
        })
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn into_vec(mut self) -> Vec<Finding> {
        for group in self.groups.into_values() {
            let Some(first) = group.overflow.and_then(|index| self.kept.get_mut(index)) else {
                continue;
            };
            // It names no tool and is tied to the file's text, so that neither an ignore nor a
            // like count in the base can cover for the ones that were dropped.
            let message = format!(
                "this file has {} such findings; the rest are not listed",
                group.count
            );
            let identity = format!("{} {}", group.count, first.place.source.digest());
            *first = Finding::new(first.rule, first.place.clone(), message)
                .severity(first.severity)
                .identity(identity);
            first.unlisted = group.unlisted;
        }
        self.kept
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}
