//! The job summary and the pull request comment: a verdict, tables, and details folded below.

use std::collections::BTreeSet;

use super::escape::Escaper;
use super::{Report, changes, plan, shown_details};
use crate::finding::{Finding, Rule, Severity};

/// GitHub drops a step's summary whole if it is over 1 MiB.
pub const SUMMARY_BYTES: usize = 1_000_000;

const PERMITS: &str = "What this change newly permits";
const TABLE_HEADER: &str = "| Severity | Rule | Where | Finding |\n| --- | --- | --- | --- |";

/// At most `most_bytes` long. What does not fit is counted, and every section is still closed.
pub fn render(report: &Report, most_bytes: usize) -> String {
    let escaper = report.escaper();
    let sign = ["✅", "❌", "⚠️"][usize::from(report.exit_code())];
    let mut page = Page {
        text: format!("### {sign} flowpin {}\n", report.verdict()),
        most_bytes,
        left_out: 0,
    };
    if let Some(line) = report.consent_line() {
        page.section("", [escaper.markdown(&line)], "");
    }
    if report.files.is_empty() && report.findings.is_empty() && !report.incomplete {
        page.section(
            "",
            ["No flow file, pin file or client config needed checking.".to_owned()],
            "",
        );
    }
    finish(page, report, &escaper)
}

/// The body of the issue about one server. `report` holds only what concerns that server.
pub fn drift_issue(report: &Report, server: &str, most_bytes: usize) -> String {
    let escaper = report.escaper();
    let text = format!(
        "### The server {} no longer matches its pins\n",
        escaper.code(server)
    );
    let mut page = Page {
        text,
        most_bytes,
        left_out: 0,
    };
    let drift = report
        .findings
        .iter()
        .filter(|finding| finding.rule == Rule::Drift);
    let remedies = BTreeSet::from_iter(drift.filter_map(|finding| finding.help.as_ref()));
    let remedies = remedies
        .into_iter()
        .take(5)
        .map(|help| format!("- {}", escaper.markdown(help)));
    page.section(
        "flowpin updates this issue as the drift changes, and closes it once the drift is gone.\n\n",
        remedies,
        "",
    );
    finish(page, report, &escaper)
}

/// For a run that could not check at all.
pub fn failure(cause: &str) -> String {
    let escaper = Escaper::default();
    let lines = cause
        .lines()
        .take(20)
        .map(|line| format!("\n{}\n", escaper.markdown(line)));
    format!(
        "### ⚠️ flowpin could not check\n{}",
        lines.collect::<String>()
    )
}

fn finish(mut page: Page, report: &Report, escaper: &Escaper) -> String {
    let new = report.new_findings();
    let table = |keep: &dyn Fn(&Finding) -> bool| {
        new.iter()
            .filter(|finding| keep(finding))
            .map(|finding| row(finding, escaper))
            .collect::<Vec<_>>()
    };
    let needs_consent =
        |finding: &Finding| finding.severity == Severity::Review || finding.consented;
    // These have a table of their own, in which a change that repeats is one row.
    let is_pin_change = |finding: &Finding| finding.rule.is_pin_change();
    let faults = table(&|finding| {
        finding.severity > Severity::Note && !needs_consent(finding) && !is_pin_change(finding)
    });
    page.section(&format!("#### Findings\n\n{TABLE_HEADER}\n"), faults, "");
    let permits = table(&|finding| needs_consent(finding) && !is_pin_change(finding));
    let permits_tools = permits.is_empty() && new.iter().any(|finding| needs_consent(finding));
    page.section(&format!("#### {PERMITS}\n\n{TABLE_HEADER}\n"), permits, "");
    tool_changes(
        &mut page,
        if permits_tools {
            PERMITS
        } else {
            "Tool changes"
        },
        report,
        escaper,
    );
    page.section(
        "#### Changed flows\n\n",
        plan::change_rows(&report.flows, escaper),
        "",
    );
    let explained = new.iter().filter(|finding| {
        is_pin_change(finding)
            || !finding.details.is_empty()
            || finding.help.is_some() && finding.severity > Severity::Note
    });
    let has_text_diff = |line: &String| line.contains("{+") || line.contains("[-");
    let needs_key = new
        .iter()
        .flat_map(|finding| &finding.details)
        .any(has_text_diff);
    let key = if needs_key {
        "Text is marked `[-removed-]` and `{+added+}`.\n\n"
    } else {
        ""
    };
    page.folded(
        "Details",
        key,
        explained.map(|finding| details(finding, escaper)),
    );
    page.folded(
        "Graphs of the changed flows",
        "",
        plan::change_graphs(&report.flows, escaper),
    );
    let notes = table(&|finding| {
        finding.severity == Severity::Note && !needs_consent(finding) && !is_pin_change(finding)
    });
    page.folded("Notes", &format!("{TABLE_HEADER}\n"), notes);
    let existing = report
        .findings
        .iter()
        .filter(|finding| !finding.new)
        .map(|finding| row(finding, escaper));
    page.folded(
        "Already in the base",
        &format!("{TABLE_HEADER}\n"),
        existing,
    );
    if page.left_out > 0 {
        page.text += &format!(
            "\n{} more entries did not fit here; the log and the JSON report have them all.\n",
            page.left_out
        );
    }
    page.text
}

/// In a long table, the changes that neither break nor escalate are folded.
fn tool_changes(page: &mut Page, title: &str, report: &Report, escaper: &Escaper) {
    const SHORT: usize = 12;
    let rows = changes::markdown_rows(&report.changes, escaper);
    let Some((header, rows)) = rows.split_first() else {
        return;
    };
    // The last two cells are the verdicts, and a grave one is bold.
    let is_grave = |row: &String| row.rsplit('|').take(3).any(|cell| cell.contains("**"));
    let folds = rows.len() > SHORT && rows.iter().any(is_grave);
    let (shown, milder): (Vec<_>, Vec<_>) = rows
        .iter()
        .cloned()
        .partition(|row| !folds || is_grave(row));
    page.section(&format!("#### {title}\n\n{header}\n"), shown, "");
    page.folded("Milder changes", &format!("{header}\n"), milder);
}

fn place(finding: &Finding, escaper: &Escaper) -> String {
    escaper.code(&format!(
        "{}:{}",
        finding.place.path(),
        finding.place.start().line
    ))
}

fn row(finding: &Finding, escaper: &Escaper) -> String {
    format!(
        "| {} | `{}` | {} | {} |",
        finding.severity,
        finding.rule,
        place(finding, escaper),
        escaper.markdown(&finding.message)
    )
}

fn details(finding: &Finding, escaper: &Escaper) -> String {
    let related = finding
        .related
        .iter()
        .map(|label| format!("`{}`: {}", label.place, label.text));
    let lines = shown_details(&finding.details)
        .chain(related)
        .chain(finding.help.iter().map(|help| format!("help: {help}")));
    let items: String = lines
        .map(|line| format!("\n  - {}", escaper.markdown(&line)))
        .collect();
    format!(
        "- **{}** `{}` at {}: {}{items}",
        finding.severity,
        finding.rule,
        place(finding, escaper),
        escaper.markdown(&finding.message)
    )
}

struct Page {
    text: String,
    most_bytes: usize,
    left_out: usize,
}

impl Page {
    /// Room for closing a section and for saying what was left out.
    const RESERVE: usize = 200;

    /// Adds as many of `lines` as fit, and nothing at all if none does. It leaves a third of the
    /// room, so that a flood of findings cannot push out what a maintainer is asked to consent to.
    fn section(&mut self, opening: &str, lines: impl IntoIterator<Item = String>, closing: &str) {
        let mut body = String::new();
        let room = self
            .most_bytes
            .saturating_sub(self.text.len() + Self::RESERVE)
            / 3
            * 2;
        let left_out_before = self.left_out;
        for line in lines {
            if opening.len() + body.len() + line.len() <= room && self.left_out == left_out_before {
                body = body + &line + "\n";
            } else {
                self.left_out += 1;
            }
        }
        if !body.is_empty() {
            self.text += &format!("\n{opening}{body}{closing}");
        }
    }

    fn folded(&mut self, title: &str, header: &str, lines: impl IntoIterator<Item = String>) {
        self.section(
            &format!("<details><summary>{title}</summary>\n\n{header}"),
            lines,
            "\n</details>\n",
        );
    }
}
