//! The JSON report. Names and paths are exact; prose is escaped as in every other format.

use serde_json::{Value, json};

use super::edit::ShownEdit;
use super::{Counts, Escaper, Report, escape};
use crate::analysis::grants::GrantChange;
use crate::analysis::pins::Change;
use crate::finding::Finding;
use crate::policy::consent::Decision;
use crate::text::source::{Place, Side};

const EDIT_LINES: usize = 200;

pub fn render(report: &Report) -> String {
    let escaper = report.escaper();
    let change = |change: &Change| Change {
        details: lines(&change.details, &escaper),
        tool: name(change.tool.as_deref(), &escaper).map(Into::into),
        ..change.clone()
    };
    let mut document = json!({
        "format_version": 1,
        "files": report.files,
        "findings": report.findings.iter().map(|it| finding(it, &escaper)).collect::<Vec<_>>(),
        "changes": report.changes.iter().map(change).collect::<Vec<_>>(),
        "flows": report.flows,
        "grants": report.grants.iter().map(|change| grant_change(change, &escaper)).collect::<Vec<_>>(),
        "summary": Counts::of(&report.findings),
        "summary_new": Counts::of(report.findings.iter().filter(|finding| finding.new)),
        "ignored": report.ignored,
        "consent": if let Decision::Granted(consent) = &report.decision { json!(consent) } else { Value::Null },
        "consent_message": report.consent_line().map(|line| escaper.line(&line)),
        "exit_code": report.exit_code(),
    });
    if !report.scores.is_empty() {
        let scores = report.scores.iter().map(|score| score.masked(&escaper));
        document["probe"] = json!(Vec::from_iter(scores));
    }
    escape::json(&format!("{document:#}"))
}

fn lines(lines: &[String], escaper: &Escaper) -> Vec<String> {
    lines.iter().map(|line| escaper.line(line)).collect()
}

fn name(name: Option<&str>, escaper: &Escaper) -> Option<String> {
    name.map(|name| escaper.mask(name))
}

pub fn finding(finding: &Finding, escaper: &Escaper) -> Value {
    let related = finding
        .related
        .iter()
        .map(|label| placed(&label.place, json!({"message": escaper.line(&label.text)})));
    let mut fields = json!({
        "rule": finding.rule,
        "severity": finding.severity,
        "message": escaper.line(&finding.message),
        "new": finding.new,
        "server": name(finding.server.as_deref(), escaper),
        "tool": name(finding.tool.as_deref(), escaper),
        "class": finding.class,
        "details": lines(&finding.details, escaper),
        "help": finding.help.as_ref().map(|help| escaper.line(help)),
        "related": related.collect::<Vec<_>>(),
    });
    if let Some(edit) = ShownEdit::of(finding, escaper, EDIT_LINES) {
        fields["edit"] = json!(edit);
    }
    placed(&finding.place, fields)
}

pub fn grant_change(change: &GrantChange, escaper: &Escaper) -> Value {
    let mut fields = grant(change, escaper);
    fields["change"] = json!(change.direction);
    fields["in_base"] = (change.place.source.side == Side::Base).into();
    fields
}

pub fn grant(change: &GrantChange, escaper: &Escaper) -> Value {
    json!({
        "kind": change.kind,
        "client": change.client,
        "target": escaper.mask(&change.target),
        "trigger": change.trigger.as_ref().map(|trigger| escaper.mask(trigger)),
        "asks": change.asks,
        "path": change.place.path(),
        "line": change.place.start().line,
    })
}

fn placed(place: &Place, mut fields: Value) -> Value {
    let (start, end) = (place.start(), place.end());
    fields["path"] = place.path().into();
    fields["line"] = start.line.into();
    fields["column"] = start.column.into();
    fields["end_line"] = end.line.into();
    fields["end_column"] = end.column.into();
    fields["in_base"] = (place.source.side == Side::Base).into();
    fields
}
