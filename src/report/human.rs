//! The report for a terminal. A small change is told in snippets and a large one in the digest,
//! never in both. What is not shown in full is counted at the end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::digest::{Digest, ERRORS, Row, Section, approvals};
use super::escape::Escaper;
use super::{Earlier, Report, edit, location, plain_edit, shown_details, snippet};
use crate::finding::{Finding, Rule, Severity};
use crate::text::words::{count, join, quote};

/// The snippets about a change must fit in about this many lines.
const SCREEN: usize = 40;
/// For each rule, this many errors have a snippet.
const ERROR_SNIPPETS: usize = 10;
/// The same for milder findings, and for errors that stand above a digest.
const OTHER_SNIPPETS: usize = 3;
/// After the snippets, this many of a rule's findings have a line each.
const BRIEF_LINES: usize = 10;
const EXISTING_LINES: usize = 20;
/// A digest lists its minor edits if it has no more.
const FEW_EDITS: usize = 4;

const LOCK_ONLY_RECORDS: &str = "`lock` only records. The pin files hold it all, and `flowpin check` judges the change to them.";

struct Terminal<'r> {
    report: &'r Report,
    escaper: Escaper,
    colour: bool,
    paragraphs: Vec<String>,
    /// The new findings that have no snippet and no line of their own, the most severe first.
    untold: BTreeMap<(Reverse<Severity>, Rule), usize>,
    untold_existing: usize,
}

pub fn render(report: &Report, colour: bool) -> String {
    let mut terminal = Terminal {
        report,
        escaper: report.escaper(),
        colour,
        paragraphs: Vec::new(),
        untold: BTreeMap::new(),
        untold_existing: 0,
    };
    terminal.skipped_servers();
    if needs_digest(report) {
        terminal.tell_in_digest();
    } else {
        terminal.tell_in_snippets();
    }
    terminal.scores();
    terminal.finish()
}

/// Whether it is about what the change does, and is no fault to mend at its line.
fn is_change(finding: &Finding) -> bool {
    finding.needs_or_has_consent() || finding.rule.is_pin_change()
}

fn is_skip(finding: &Finding) -> bool {
    finding.rule == Rule::ServerSkipped && finding.severity == Severity::Note
}

/// Snippets will not do if they overflow a screen, repeat themselves or bury an approval.
fn needs_digest(report: &Report) -> bool {
    let mut changes = report.new_findings();
    changes.retain(|finding| is_change(finding));
    let lines: usize = changes.iter().map(|finding| height(finding)).sum();
    let messages: HashSet<&String> = changes.iter().map(|finding| &finding.message).collect();
    // A first lock changes pins, and has no findings about them.
    let about_pins = changes.iter().filter(|one| one.rule.is_pin_change());
    lines > SCREEN
        || messages.len() < changes.len()
        || changes.iter().any(|finding| approvals::is_crowded(finding))
        || about_pins.count() < report.changes.len()
}

/// About how many lines its snippet takes.
fn height(finding: &Finding) -> usize {
    let excerpts = finding.edit.as_ref().map_or(0, |edit| edit.excerpts.len());
    7 + 4 * finding.related.len()
        + excerpts.min(edit::IN_FULL)
        + shown_details(&finding.details).count()
}

impl<'r> Terminal<'r> {
    /// The most severe come last, where a terminal leaves them in view.
    fn tell_in_snippets(&mut self) {
        self.existing();
        let (routine, mut findings): (Vec<_>, Vec<_>) =
            (self.report.new_findings().into_iter()).partition(|finding| finding.is_routine());
        self.local_programs(&routine);
        findings.retain(|finding| !is_skip(finding));
        findings.sort_by_key(|finding| finding.severity);
        for level in findings.chunk_by(|a, b| a.severity == b.severity) {
            let is_grave = level.iter().any(|one| one.severity == Severity::Error);
            let most = if is_grave {
                ERROR_SNIPPETS
            } else {
                OTHER_SNIPPETS
            };
            self.snippets(level, most);
        }
    }

    /// In the summary's order, with snippets in place of its rows of errors.
    fn tell_in_digest(&mut self) {
        let digest = Digest::of(self.report);
        let errors = digest.sections.iter().filter(|one| one.title == ERRORS);
        let rows = errors.flat_map(|section| &section.rows);
        let errors = Vec::from_iter(rows.flat_map(|row| &row.findings).copied());
        self.snippets(&errors, OTHER_SNIPPETS);

        let told: HashSet<_> = errors.into_iter().map(std::ptr::from_ref).collect();
        for finding in self.report.new_findings() {
            if !told.contains(&std::ptr::from_ref(finding)) && !is_skip(finding) {
                self.leave_untold(finding);
            }
        }
        self.untold_existing = self.report.existing().count();

        let sections = digest.sections.iter();
        let mut lines = Vec::from_iter(sections.flat_map(|section| self.section(section)));
        lines.extend(self.minor_edits(&digest.minor));
        lines.extend(self.drift_remedies());
        self.paragraphs.push(lines.join("\n"));
    }

    /// Of each rule's faults the first `most` have snippets, and the next a line each.
    fn snippets(&mut self, findings: &[&Finding], most: usize) {
        let mut seen: HashMap<Rule, usize> = HashMap::new();
        let mut brief = Vec::new();
        for finding in findings {
            let number = seen.entry(finding.rule).or_default();
            *number += 1;
            // `needs_digest` has already bounded the changes that do not gate as errors.
            // A probe has one finding a scenario at most.
            let is_bounded = is_change(finding) && finding.severity != Severity::Error
                || finding.rule == Rule::ProbeFailed;
            if *number <= most || is_bounded {
                let earlier = self.report.earlier;
                let text = snippet::render(finding, earlier, self.colour, &self.escaper);
                self.paragraphs.push(text);
            } else if *number <= most + BRIEF_LINES {
                brief.push(self.in_brief(finding));
            } else {
                self.leave_untold(finding);
            }
        }
        self.paragraphs.push(brief.join("\n"));
    }

    fn leave_untold(&mut self, finding: &Finding) {
        let kind = (Reverse(finding.severity), finding.rule);
        *self.untold.entry(kind).or_default() += 1;
    }

    fn in_brief(&self, finding: &Finding) -> String {
        let text = format!("{}: {}", finding.place, finding.message);
        let text = self.escaper.line(&text);
        format!("{}[{}]: {text}", finding.severity, finding.rule)
    }

    fn existing(&mut self) {
        let mut findings = Vec::from_iter(self.report.existing());
        findings.sort_by_key(|finding| Reverse(finding.severity));
        self.untold_existing = findings.len().saturating_sub(EXISTING_LINES);
        let shown = findings.iter().take(EXISTING_LINES);
        let lines = Vec::from_iter(shown.map(|one| format!("existing {}", self.in_brief(one))));
        self.paragraphs.push(lines.join("\n"));
    }

    /// However many there are, since nothing else says what was not checked.
    fn skipped_servers(&mut self) {
        let notes = self.report.new_findings().into_iter();
        let lines = notes
            .filter(|one| is_skip(one))
            .map(|one| self.in_brief(one));
        self.paragraphs.push(Vec::from_iter(lines).join("\n"));
    }

    fn scores(&mut self) {
        let scores = self.report.scores.iter();
        let lines = Vec::from_iter(scores.map(|score| self.escaper.line(&score.line())));
        self.paragraphs.push(lines.join("\n"));
    }

    fn local_programs(&mut self, notes: &[&Finding]) {
        let (shown, others) = notes.split_at(notes.len().min(BRIEF_LINES));
        let Some(first) = shown.first() else {
            return;
        };
        others.iter().for_each(|note| self.leave_untold(note));
        let places = shown.iter().map(|note| {
            let server = quote(note.server.as_deref().unwrap_or_default());
            format!("{server} at {}", note.place)
        });
        let places = Vec::from_iter(places.map(|place| self.escaper.line(&place)));
        self.paragraphs.push(format!(
            "{}[{}]: local programs are started for {}",
            first.severity,
            first.rule,
            places.join(", ")
        ));
    }

    fn section(&self, section: &Section) -> Vec<String> {
        let mut rows = Vec::from_iter(&section.rows);
        // The other errors have had their snippets.
        rows.retain(|row| section.title != ERRORS || row.findings.is_empty());
        if rows.is_empty() {
            return Vec::new();
        }
        let (shown, folded): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_shown);
        let mut lines = vec![format!("{}:", section.title)];
        lines.extend(shown.into_iter().map(|row| self.row(row)));
        if !folded.is_empty() {
            lines.push(format!("  - and {} more", folded.len()));
        }
        lines
    }

    fn row(&self, row: &Row) -> String {
        let indent = if row.beneath.is_some() { "    " } else { "  " };
        let mut text = format!("{indent}- {}", self.escaper.line(&row.text));
        if let Some(words) = &row.quoted {
            text += &format!(": “{}”", self.escaper.line(words));
        }
        let places = row.findings.iter().map(|finding| location(&finding.place));
        let mut places = Vec::from_iter(places);
        places.dedup();
        if !places.is_empty() {
            text += &format!(" ({})", self.escaper.line(&join(places, "and")));
        }
        if let Some(finding) = row.edit_of {
            let lines = plain_edit(finding, &self.escaper, row.edit_lines);
            text.extend(lines.iter().map(|line| format!("\n{indent}    {line}")));
        }
        text
    }

    fn minor_edits(&self, rows: &[Row]) -> Vec<String> {
        let edits = count(rows.len(), "other edit");
        let title = format!("{edits} to tools, {}", self.report.earlier.harmlessness());
        match rows.len() {
            0 => Vec::new(),
            1..=FEW_EDITS => {
                let rows = rows.iter().map(|row| self.row(row));
                [title + ":"].into_iter().chain(rows).collect()
            }
            _ => vec![title + "."],
        }
    }

    fn drift_remedies(&self) -> Vec<String> {
        let remedies = self.report.drift_remedies().into_iter();
        Vec::from_iter(remedies.map(|help| format!("help: {}", self.escaper.line(help))))
    }

    /// What was left out, and where to find it.
    fn untold_line(&self) -> Option<String> {
        let new = self.untold.iter();
        let mut counts = Vec::from_iter(
            new.map(|((Reverse(severity), rule), number)| format!("{number} {severity}[{rule}]")),
        );
        if self.untold_existing > 0 {
            counts.push(format!("{} existing", self.untold_existing));
        }
        let whole = match self.report.earlier {
            // A second `lock` would find nothing changed.
            Earlier::LastLock => {
                "`lock --format markdown` has them all; for the pins just written, \
                 run `flowpin check --base REV --format markdown`"
            }
            _ => "`--format markdown` and `--format json` have them all",
        };
        (!counts.is_empty()).then(|| format!("Not shown in full: {}. {whole}.", counts.join(", ")))
    }

    fn finish(mut self) -> String {
        let report = self.report;
        let mut lines = Vec::from_iter(self.untold_line());
        if report.earlier == Earlier::LastLock && !report.changes.is_empty() {
            lines.push(LOCK_ONLY_RECORDS.to_owned());
        }
        lines.extend(report.consent_line().map(|line| self.escaper.line(&line)));
        lines.push(format!("flowpin {}\n", report.verdict()));
        self.paragraphs.push(lines.join("\n"));
        self.paragraphs.retain(|paragraph| !paragraph.is_empty());
        self.paragraphs.join("\n\n")
    }
}
