//! The report for people: each new finding with its snippet, then the digest and the verdict.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::digest::{Digest, Row};
use super::escape::{Escaper, push_visible};
use super::{Earlier, Report, location, shown_details};
use crate::analysis::pins::{Change, Difference};
use crate::finding::{Finding, Severity};
use crate::text::source::{Place, Side};
use crate::text::words::{Word, count, join, quote};

/// So many fit on a screen, and need no digest.
const FEW_FINDINGS: usize = 4;

pub fn render(report: &Report, colour: bool) -> String {
    let escaper = report.escaper();
    // Lines are cut below, where the cut can go around the marked text.
    let renderer = if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    }
    .term_width(1000);
    let mut sections = Vec::new();
    let existing = report.existing().map(|finding| {
        let Finding {
            severity,
            rule,
            place,
            message,
            ..
        } = finding;
        format!(
            "existing {severity}[{rule}]: {}",
            escaper.line(&format!("{place}: {message}"))
        )
    });
    sections.push(existing.collect::<Vec<_>>().join("\n"));
    // The most severe come last, where a terminal leaves them in view.
    let new = report.findings.iter().filter(|finding| finding.new);
    let (routine, mut findings): (Vec<_>, Vec<_>) = new.partition(|finding| finding.is_routine());
    sections.push(local_programs(&routine, &escaper));
    findings.sort_by_key(|finding| finding.severity);
    sections.extend(
        fold_repeats(&findings, &report.changes)
            .iter()
            .map(|(finding, repeats)| {
                let groups = diagnostic(finding, repeats, report.earlier, &escaper);
                without_colon_markers(&renderer.render(&groups))
            }),
    );
    if !report.changes.is_empty() || findings.len() > FEW_FINDINGS {
        sections.push(digest(&Digest::of(report), &escaper));
    }
    let consent = report
        .consent_line()
        .map_or_else(String::new, |line| escaper.line(&line) + "\n");
    sections.push(format!("{consent}flowpin {}\n", report.verdict()));
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

fn local_programs(notes: &[&Finding], escaper: &Escaper) -> String {
    let Some(first) = notes.first() else {
        return String::new();
    };
    let places = Vec::from_iter(
        notes
            .iter()
            .map(|note| escaper.line(&note.place.to_string())),
    );
    format!(
        "{}[{}]: local programs are started at {}",
        first.severity,
        first.rule,
        places.join(", ")
    )
}

fn digest(digest: &Digest, escaper: &Escaper) -> String {
    let mut lines = Vec::new();
    for section in &digest.sections {
        lines.push(format!("{}:", section.title));
        lines.extend(section.shown().map(|row| digest_row(row, escaper)));
        match section.folded().len() {
            0 => {}
            more => lines.push(format!("  - and {more} more, told above")),
        }
    }
    let edits = count(digest.minor.len(), "other edit");
    if digest.minor.len() > FEW_FINDINGS {
        lines.push(format!(
            "{edits} to tools, with no flow broken, told above."
        ));
    } else if !digest.minor.is_empty() {
        lines.push(format!("{edits} to tools, with no flow broken:"));
        lines.extend(digest.minor.iter().map(|row| digest_row(row, escaper)));
    }
    lines.join("\n")
}

fn digest_row(row: &Row, escaper: &Escaper) -> String {
    let indent = if row.beneath.is_some() { "    " } else { "  " };
    let mut text = format!("{indent}- {}", escaper.line(&row.text));
    if let Some(words) = &row.quoted {
        text += &format!(": “{}”", escaper.line(words));
    }
    if let Some((first, others)) = row.findings.split_first() {
        let place = escaper.line(&location(&first.place));
        text += &match others.len() {
            0 => format!(" ({place})"),
            more => format!(" ({place} and {more} more)"),
        };
    }
    text
}

/// Gathers the findings about tools that lead with the same difference, to share one snippet.
fn fold_repeats<'a>(
    findings: &[&'a Finding],
    changes: &[Change],
) -> Vec<(&'a Finding, Vec<&'a Finding>)> {
    let leads: HashMap<_, &Difference> = changes
        .iter()
        .filter_map(|change| {
            Some((
                (&change.server, change.tool.as_ref()?),
                change.differences.first()?,
            ))
        })
        .collect();
    let lead_of = |finding: &Finding| {
        leads
            .get(&(finding.server.as_ref()?, finding.tool.as_ref()?))
            .copied()
            .filter(|_| finding.rule.is_pin_change())
    };
    let mut folded: Vec<(&Finding, Vec<&Finding>)> = Vec::new();
    let mut index_of = HashMap::new();
    for &finding in findings {
        let Finding {
            rule,
            severity,
            server,
            label,
            ..
        } = finding;
        let key = lead_of(finding).map(|lead| {
            (
                rule,
                severity,
                server,
                finding.place.path(),
                label,
                lead.headline(),
            )
        });
        match key
            .map(|key| *index_of.entry(key).or_insert(folded.len()))
            .and_then(|index| folded.get_mut(index))
        {
            Some((_, repeats)) => repeats.push(finding),
            None => folded.push((finding, Vec::new())),
        }
    }
    folded.sort_by_key(|(finding, _)| {
        (
            finding.severity,
            lead_of(finding).map(Difference::seriousness),
        )
    });
    folded
}

/// Names the tools that share `first`'s snippet, with their details where those differ.
fn repeat_lines(first: &Finding, repeats: &[&Finding]) -> Vec<String> {
    let name = |finding: &Finding| {
        format!(
            "{} (line {})",
            quote(finding.tool.as_deref().unwrap_or_default()),
            finding.place.start().line
        )
    };
    let mut groups: Vec<(&[String], Vec<String>)> = vec![(&first.details, Vec::new())];
    for repeat in repeats {
        match groups
            .iter_mut()
            .find(|(details, _)| *details == repeat.details)
        {
            Some((_, names)) => names.push(name(repeat)),
            None => groups.push((&repeat.details, vec![name(repeat)])),
        }
    }
    let mut lines = Vec::new();
    for (index, (details, names)) in groups.iter().enumerate() {
        let lead = if index == 0 { "the same for" } else { "also" };
        lines.extend(
            names
                .chunks(4)
                .map(|names| format!("{lead} {}", join(names, "and"))),
        );
        lines.extend(
            shown_details(details)
                .filter(|_| index > 0)
                .map(|line| format!("  {line}")),
        );
    }
    lines
}

/// The renderer starts a further location with `:::`, which GitHub's runner would try to obey.
/// Escaped text has no `::`, so each one is the renderer's. Those with no location are dropped.
fn without_colon_markers(rendered: &str) -> String {
    let lines = rendered.lines().filter(|line| {
        line.split_once(":::")
            .is_none_or(|(_, rest)| rest.contains(':'))
    });
    lines
        .map(|line| line.replacen(":::", "-->", 1).trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

fn diagnostic(
    finding: &Finding,
    repeats: &[&Finding],
    earlier: Earlier,
    escaper: &Escaper,
) -> Vec<Group<'static>> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Review => Level::WARNING.with_name("review"),
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(
        level
            .primary_title(escaper.line(&finding.message))
            .id(finding.rule.word()),
    );
    let related = finding
        .related
        .iter()
        .map(|label| (&label.place, Some(&label.text), AnnotationKind::Context));
    for (place, label, kind) in [(
        &finding.place,
        finding.label.as_ref(),
        AnnotationKind::Primary,
    )]
    .into_iter()
    .chain(related)
    {
        let start = place.start();
        let side = if place.source.side == Side::Base && earlier == Earlier::Base {
            "(base) "
        } else {
            ""
        };
        let path = format!("{side}{}", escaper.line(place.path()));
        group = group.element(
            Origin::path(path)
                .line(start.line)
                .char_column(start.column),
        );
        if !place.source.text.is_empty() {
            let (text, marked) = excerpt(place, escaper);
            let annotation = kind
                .span(marked)
                .label(label.map(|label| escaper.line(label)));
            group = group.element(
                Snippet::source(text)
                    .line_start(start.line)
                    .annotation(annotation),
            );
        }
    }
    let details = shown_details(&finding.details)
        .chain(repeat_lines(finding, repeats))
        .map(|line| Level::NOTE.no_name().message(escaper.line(&line)));
    let help = finding
        .help
        .iter()
        .map(|help| Level::HELP.message(escaper.line(help)));
    vec![group.elements(details.chain(help))]
}

/// The safe text of the place's first line, cut to fit, and the range in it to mark.
fn excerpt(place: &Place, escaper: &Escaper) -> (String, Range<usize>) {
    const AROUND: usize = 80;
    const MARKED: usize = 100;
    // A secret that is cut must still be recognised, so masking sees more than is shown.
    const MASKED_AROUND: usize = 2048;
    let (text, span) = (&place.source.text, place.span.range());
    let line = place.source.line_at(span.start).1;
    let clamp = |offset: usize| text.floor_char_boundary(offset.clamp(line.start, line.end));
    let start = clamp(span.start);
    let seen = clamp(start.saturating_sub(MASKED_AROUND))..clamp(start + MASKED_AROUND);
    let masked = escaper.mask(&text[seen.clone()]).replace('\t', " ");
    let end = clamp(span.end.clamp(start, start + MARKED));
    let cuts = [
        clamp(start.saturating_sub(AROUND)),
        start,
        end,
        clamp(end + AROUND),
    ];
    let mut shown = String::from(if cuts[0] > line.start { "…" } else { "" });
    let ends = [0, 1, 2].map(|part| {
        push_visible(
            &masked,
            cuts[part] - seen.start..cuts[part + 1] - seen.start,
            &mut shown,
        );
        shown.len()
    });
    shown.push_str(if cuts[3] < line.end { "…" } else { " " });
    (shown, ends[0]..ends[1])
}
