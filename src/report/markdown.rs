//! The job summary, the pull request comment and the drift issue: the digest, and the rest folded.

use std::collections::BTreeMap;

use super::digest::{Digest, Row};
use super::edit::ShownEdit;
use super::escape::Escaper;
use super::page::{Page, Priority};
use super::{Report, location, plan, shown_details};
use crate::finding::{Finding, Rule, Severity};
use crate::grant::{Direction, GrantKind};
use crate::text::words::{count, shorten};

/// GitHub drops a step's summary whole if it is over 1 MiB.
pub const SUMMARY_BYTES: usize = 1_000_000;
/// In the fold that has every finding in full.
const EDIT_LINES: usize = 60;

/// At most `most_bytes` long. What does not fit is counted, and every fold is still closed.
pub fn render(report: &Report, most_bytes: usize) -> String {
    let escaper = report.escaper();
    let sign = ["✅", "❌", "⚠️"][usize::from(report.exit_code())];
    let mut lines = vec![format!("### {sign} flowpin {}", report.verdict())];
    lines.extend(report.consent_line().map(|line| escaper.markdown(&line)));
    if report.files.is_empty() && report.findings.is_empty() && !report.incomplete {
        lines.push("No flow file, pin file or client config needed checking.".to_owned());
    }
    page(lines, report, &escaper).finish(most_bytes)
}

/// The body of the issue about one server. `report` holds only what concerns that server.
pub fn drift_issue(report: &Report, server: &str, most_bytes: usize) -> String {
    let escaper = report.escaper();
    let remedies = report.drift_remedies();
    let remedies = remedies.iter().map(|help| escaper.markdown(help));
    let server = escaper.code(server);
    let lines = vec![
        format!("### The server {server} no longer matches its pins"),
        format!(
            "flowpin updates this issue, and closes it once the drift is gone. Next: {}.",
            Vec::from_iter(remedies).join("; ")
        ),
    ];
    page(lines, report, &escaper).finish(most_bytes)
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

fn page(head: Vec<String>, report: &Report, escaper: &Escaper) -> Page {
    let digest = Digest::of(report);
    let mut page = Page::default();
    page.unfolded("", head);
    for section in &digest.sections {
        let shown = section.shown().map(|row| shown_row(row, escaper));
        page.unfolded(&format!("#### {}\n", section.title), shown);
        let folded = section.folded();
        let rows = folded.iter().map(|row| folded_row(row, escaper));
        page.folded(
            &format!("{} more", folded.len()),
            rows.collect(),
            Priority::Rest,
        );
    }
    let scores = report.scores.iter();
    let scores = scores.map(|score| format!("- {}", escaper.markdown(&score.line())));
    page.unfolded("#### Scenarios\n", scores);
    grants(&mut page, report, escaper);
    let minor = digest.minor.iter().map(|row| folded_row(row, escaper));
    let title = count(digest.minor.len(), "other edit");
    page.folded(
        &format!(
            "{title} to tools and their parameters, {}",
            report.earlier.harmlessness()
        ),
        minor.collect(),
        Priority::Background,
    );
    flows(&mut page, report, escaper);
    findings(&mut page, report, escaper);
    page
}

fn shown_row(row: &Row, escaper: &Escaper) -> String {
    let indent = if row.beneath.is_some() { "  " } else { "" };
    format!("{indent}- {}", row_text(row, escaper))
}

/// In a fold it stands apart from its server's row.
fn folded_row(row: &Row, escaper: &Escaper) -> String {
    let server = row.beneath.map(|name| format!("{}: ", escaper.code(name)));
    format!("- {}{}", server.unwrap_or_default(), row_text(row, escaper))
}

fn row_text(row: &Row, escaper: &Escaper) -> String {
    const MOST_PLACES: usize = 3;
    let mut text = escaper.markdown(&row.text);
    if let Some(words) = &row.quoted {
        text += &format!(": “{}”", escaper.markdown(words));
    }
    let mut all = Vec::from_iter(row.findings.iter().map(|finding| location(&finding.place)));
    all.dedup();
    let shown = all.iter().take(MOST_PLACES);
    let mut places = Vec::from_iter(shown.map(|place| escaper.code(&shorten(place, 120))));
    if all.len() > MOST_PLACES {
        places.push(format!("{} more", all.len() - MOST_PLACES));
    }
    if !places.is_empty() {
        text += &format!(" ({})", places.join(", "));
    }
    let finding = row.edit_of;
    text.extend(finding.map(|finding| fenced_edit(finding, escaper, row.edit_lines)));
    text
}

fn fenced_edit(finding: &Finding, escaper: &Escaper, most_lines: usize) -> String {
    let edit = ShownEdit::beside_message(finding, escaper, most_lines);
    edit.map(|edit| edit.markdown()).unwrap_or_default()
}

/// Every widened grant, whatever became of its finding, by file and kind.
fn grants(page: &mut Page, report: &Report, escaper: &Escaper) {
    const IN_A_LINE: usize = 25;
    let mut groups: BTreeMap<(&str, GrantKind), Vec<String>> = BTreeMap::new();
    for grant in &report.grants {
        if grant.direction == Direction::Widened {
            let targets = groups.entry((grant.place.path(), grant.kind)).or_default();
            targets.push(escaper.code(&grant.target));
        }
    }
    let mut lines = Vec::new();
    for ((path, kind), targets) in &groups {
        let lead = format!("- {kind}, in {}", escaper.code(path));
        let chunks = targets.chunks(IN_A_LINE);
        lines.extend(chunks.map(|targets| format!("{lead}: {}", targets.join(", "))));
    }
    let number: usize = groups.values().map(Vec::len).sum();
    let title = format!("Every new or wider grant ({number})");
    page.folded(&title, lines, Priority::Grants);
}

fn flows(page: &mut Page, report: &Report, escaper: &Escaper) {
    let mut lines = plan::change_rows(&report.flows, escaper);
    let graphs = plan::change_graphs(&report.flows, escaper);
    lines.extend(graphs.iter().map(|graph| format!("\n{}", graph.trim_end())));
    let title = count(report.flows.len(), "changed flow");
    page.folded(&title, lines, Priority::Background);
}

fn findings(page: &mut Page, report: &Report, escaper: &Escaper) {
    let (routine, new): (Vec<_>, Vec<_>) = report
        .new_findings()
        .into_iter()
        .partition(|finding| finding.is_routine());
    let mut details = new.iter().flat_map(|finding| &finding.details);
    let has_text_diff = details.any(|line| line.contains("{+") || line.contains("[-"));
    let key = has_text_diff.then(|| "Text is marked `[-removed-]` and `{+added+}`.\n".to_owned());
    let mut lines = Vec::from_iter(key);
    lines.extend(new.iter().map(|finding| in_full(finding, escaper)));
    for chunk in routine.chunks(50) {
        let places = Vec::from_iter(chunk.iter().map(|one| {
            let server = escaper.code(one.server.as_deref().unwrap_or_default());
            format!("{server} at {}", escaper.code(&location(&one.place)))
        }));
        lines.push(format!(
            "- **{}** `{}`: local programs are started for {}",
            Severity::Note,
            Rule::StdioServer,
            places.join(", ")
        ));
    }
    page.folded("Every finding, in full", lines, Priority::Background);

    let existing = Vec::from_iter(report.existing().map(|one| in_brief(one, escaper)));
    let title = format!("{} {}", existing.len(), report.earlier.already());
    page.folded(&title, existing, Priority::Background);
}

fn in_brief(finding: &Finding, escaper: &Escaper) -> String {
    format!(
        "- **{}** `{}` at {}: {}",
        finding.severity,
        finding.rule,
        escaper.code(&location(&finding.place)),
        escaper.markdown(&finding.message)
    )
}

fn in_full(finding: &Finding, escaper: &Escaper) -> String {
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
    in_brief(finding, escaper) + &fenced_edit(finding, escaper, EDIT_LINES) + &items
}
