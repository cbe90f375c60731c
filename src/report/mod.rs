//! The result of a run, and its five formats. Only `escape` decides what is safe to print.

pub mod annotations;
pub mod console;
mod decoys;
mod digest;
mod edit;
pub mod escape;
mod human;
pub mod inventory;
mod json;
mod line_hash;
pub mod log;
pub mod markdown;
mod page;
pub mod plan;
pub mod sarif;
pub mod scores;
mod snippet;
pub mod table;
pub mod verbose;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use self::edit::ShownEdit;
use self::escape::Escaper;
use self::scores::Score;
use crate::analysis::flows::impact::FlowChange;
use crate::analysis::grants::GrantChange;
use crate::analysis::pins::Change;
use crate::analysis::skills::ListedSkill;
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::Kind;
use crate::policy::consent::Decision;
use crate::text::source::Place;
use crate::text::words::{count, join};

const HOW_TO_CONSENT: &str =
    "A maintainer must agree to each `review` finding. Once one has, pass `--consent-by NAME`.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    Github,
    Sarif,
    Markdown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

impl FailOn {
    /// Under `never` the findings that would gate are still worth telling apart.
    pub fn lowest_gating(self) -> Severity {
        match self {
            Self::Warning => Severity::Warning,
            Self::Error | Self::Never => Severity::Review,
        }
    }
}

/// What a run compares with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Earlier {
    #[default]
    Base,
    Pins,
    /// The pins that `lock` has just replaced, if there were any.
    LastLock,
    /// The first of the two that `diff` was given.
    OldFile,
}

impl Earlier {
    fn already(self) -> &'static str {
        match self {
            Self::Base => "already in the base",
            Self::Pins | Self::LastLock => "already in the pins",
            Self::OldFile => "already in the old file",
        }
    }

    /// What holds for the edits to tools that have no row of their own.
    fn harmlessness(self) -> &'static str {
        match self {
            Self::Base => "with no flow broken",
            Self::Pins | Self::LastLock | Self::OldFile => "with no caller broken",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct CheckedFile {
    pub path: String,
    pub kind: Kind,
}

#[derive(Debug, Default)]
pub struct Report {
    pub files: Vec<CheckedFile>,
    /// In order of path and position. Added with [`Self::add_findings`].
    pub findings: Vec<Finding>,
    pub changes: Vec<Change>,
    pub flows: Vec<FlowChange>,
    pub grants: Vec<GrantChange>,
    pub new_skills: Vec<ListedSkill>,
    /// Only a probe has these.
    pub scores: Vec<Score>,
    /// How many findings the policy's ignores hid.
    pub ignored: usize,
    pub earlier: Earlier,
    pub decision: Decision,
    pub fail_on: FailOn,
    /// Whether something could not be checked, which is never a pass.
    pub incomplete: bool,
    /// Values to mask wherever they appear.
    pub secrets: Vec<String>,
    /// What was sent to servers, which is masked wherever it turns up.
    pub credentials: Vec<String>,
    /// From the top of the repository to the root, for the formats that GitHub places on files.
    pub root_prefix: String,
    /// Sets a scan apart from a whole `check`, so that its SARIF closes only its own alerts.
    pub category: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub error: usize,
    pub review: usize,
    pub warning: usize,
    pub note: usize,
}

impl Counts {
    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut counts = Self::default();
        for finding in findings {
            *match finding.severity {
                Severity::Error => &mut counts.error,
                Severity::Review => &mut counts.review,
                Severity::Warning => &mut counts.warning,
                Severity::Note => &mut counts.note,
            } += 1;
        }
        counts
    }
}

impl Report {
    /// Keeps findings in a stable order, dropping the repeats that aliases and links cause.
    pub fn add_findings(&mut self, mut findings: Vec<Finding>) {
        findings.append(&mut self.findings);
        fn key(finding: &Finding) -> impl Ord {
            let Finding {
                place,
                severity,
                rule,
                message,
                ..
            } = finding;
            (
                place.path(),
                place.span,
                Reverse(*severity),
                *rule,
                message.as_str(),
            )
        }
        findings.sort_by(|a, b| key(a).cmp(&key(b)).then(b.new.cmp(&a.new)));
        findings.dedup_by(|a, b| key(a) == key(b));
        self.findings = findings;
    }

    /// With consent, each `review` finding becomes a note that says who gave it.
    pub fn decide(&mut self, decision: Decision) {
        if let Decision::Granted(consent) = &decision {
            for finding in self
                .findings
                .iter_mut()
                .filter(|finding| finding.new && finding.severity == Severity::Review)
            {
                finding.severity = Severity::Note;
                finding.consent_at = Some(finding.message.len());
                finding.message = format!("{}; {consent}", finding.message);
            }
        }
        self.decision = decision;
    }

    pub fn awaiting_consent(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.findings.iter();
        findings.filter(|finding| finding.new && finding.severity == Severity::Review)
    }

    pub fn needs_consent(&self) -> bool {
        self.awaiting_consent().next().is_some()
    }

    pub fn gates(&self, finding: &Finding) -> bool {
        let gating = match finding.severity {
            Severity::Error => self.fail_on != FailOn::Never,
            Severity::Review => self.fail_on != FailOn::Never && !self.decision.is_favourable(),
            Severity::Warning => self.fail_on == FailOn::Warning,
            Severity::Note => false,
        };
        gating && finding.new
    }

    pub fn exit_code(&self) -> u8 {
        if self.incomplete {
            2
        } else {
            self.findings
                .iter()
                .any(|finding| self.gates(finding))
                .into()
        }
    }

    /// The findings that the change caused, most severe first.
    pub fn new_findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> =
            self.findings.iter().filter(|finding| finding.new).collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings
    }

    /// The findings that the change did not cause, and that are worth telling again.
    fn existing(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.findings.iter();
        findings.filter(|finding| !finding.new && !finding.is_routine())
    }

    /// The first few ways to accept its drift, each once.
    fn drift_remedies(&self) -> Vec<&str> {
        let findings = self.findings.iter();
        let drift = findings.filter(|finding| finding.rule == Rule::Drift);
        let remedies = BTreeSet::from_iter(drift.filter_map(|finding| finding.help.as_deref()));
        remedies.into_iter().take(3).collect()
    }

    /// One line, with no untrusted text: "failed: 1 error and 2 warnings in 3 files".
    pub fn verdict(&self) -> String {
        let new = Counts::of(self.findings.iter().filter(|finding| finding.new));
        let tally = [
            (new.error, count(new.error, "error")),
            (
                new.review,
                format!("{} to review", count(new.review, "change")),
            ),
            (new.warning, count(new.warning, "warning")),
            (new.note, count(new.note, "note")),
        ];
        let tally = join(
            tally
                .into_iter()
                .filter(|(number, _)| *number > 0)
                .map(|(_, words)| words),
            "and",
        );
        let existing = self.existing().count();
        let tally = match (tally.is_empty(), existing) {
            (true, 0) => "no findings",
            (true, _) => "no new findings",
            _ => &tally,
        };
        let asides = [
            (existing, self.earlier.already()),
            (self.ignored, "ignored"),
        ]
        .into_iter()
        .filter(|(number, _)| *number > 0);
        let asides: String = asides
            .map(|(number, words)| format!("; {number} {words}"))
            .collect();
        let outcome =
            ["passed", "failed", "could not check everything"][usize::from(self.exit_code())];
        format!(
            "{outcome}: {tally} in {}{asides}",
            count(self.files.len(), "file")
        )
    }

    /// Who consented, or how to get consent. Unescaped.
    pub fn consent_line(&self) -> Option<String> {
        let waiting = self
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Review && self.gates(finding));
        match &self.decision {
            Decision::Granted(consent) => Some(format!("{consent}.")),
            Decision::AlreadyMade => Some(
                "This change is already merged or queued, so `review` findings do not gate.".into(),
            ),
            Decision::Withheld(how) => Some(how.clone()).filter(|_| waiting),
            // Only `check` takes consent.
            Decision::NotAsked => {
                (waiting && self.earlier == Earlier::Base).then(|| HOW_TO_CONSENT.into())
            }
        }
    }

    pub fn escaper(&self) -> Escaper {
        Escaper::with_guesses(&self.credentials, &decoys::without_decoys(self))
    }

    /// `colour` applies to the human format only.
    pub fn render(&self, format: Format, colour: bool) -> String {
        match format {
            Format::Human => human::render(self, colour),
            Format::Json => json::render(self),
            Format::Github => annotations::render(self),
            Format::Sarif => sarif::render(self),
            Format::Markdown => markdown::render(self, markdown::SUMMARY_BYTES),
        }
    }
}

/// A finding's message, edit, details and help as safe lines, for the formats that have no snippet.
fn full_text(finding: &Finding, escaper: &Escaper, edit_lines: usize) -> String {
    let related = finding
        .related
        .iter()
        .map(|label| format!("{}: {}", label.place, label.text));
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let rest = shown_details(&finding.details).chain(related).chain(help);
    let mut lines = vec![escaper.line(&finding.message)];
    lines.extend(plain_edit(finding, escaper, edit_lines));
    lines.extend(rest.map(|line| escaper.line(&line)));
    lines.join("\n")
}

/// Safe lines, or none if the finding has no edit to show.
fn plain_edit(finding: &Finding, escaper: &Escaper, most_lines: usize) -> Vec<String> {
    let edit = ShownEdit::beside_message(finding, escaper, most_lines);
    edit.map(|edit| edit.plain()).unwrap_or_default()
}

/// The first details, and a count of the rest.
fn shown_details(details: &[String]) -> impl Iterator<Item = String> {
    const SHOWN: usize = 20;
    let more = (details.len() > SHOWN).then(|| {
        format!(
            "and {} more; the JSON report has them",
            details.len() - SHOWN
        )
    });
    details.iter().take(SHOWN).cloned().chain(more)
}

/// "path:line".
fn location(place: &Place) -> String {
    format!("{}:{}", place.path(), place.start().line)
}
