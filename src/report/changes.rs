//! The summary of changes to pinned definitions: one line for each difference, however many tools
//! have it, the most serious first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::escape::Escaper;
use crate::analysis::pins::{Change, ChangeKind, Difference, Trust};
use crate::schema::Compatibility;
use crate::text::words::{Word, count, join, quote, quote_all};

/// For each server. The findings have the rest.
const MOST_LINES: usize = 40;
/// Of those, the ones that neither escalate nor may break anything.
const MOST_MINOR_LINES: usize = 8;

struct Line<'a> {
    difference: &'a Difference,
    /// Empty for the server's own text.
    tools: Vec<&'a str>,
}

struct Summary<'a> {
    server: &'a str,
    /// Such as "2 added and 14 changed".
    tally: String,
    lines: Vec<Line<'a>>,
    left_out: usize,
}

fn summaries(changes: &[Change]) -> Vec<Summary<'_>> {
    let mut by_server: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
    changes
        .iter()
        .for_each(|change| by_server.entry(&change.server).or_default().push(change));
    let mut summaries: Vec<_> = by_server
        .into_iter()
        .map(|(server, changes)| summary(server, &changes))
        .collect();
    summaries.sort_by_key(|summary| {
        Reverse(
            summary
                .lines
                .first()
                .map(|line| line.difference.seriousness()),
        )
    });
    summaries
}

fn summary<'a>(server: &'a str, changes: &[&'a Change]) -> Summary<'a> {
    let mut lines: Vec<Line> = Vec::new();
    let mut index_of = HashMap::new();
    for change in changes {
        for difference in &change.differences {
            let key = (
                difference.headline(),
                difference.compatibility,
                difference.trust,
            );
            let index = *index_of.entry(key).or_insert(lines.len());
            if index == lines.len() {
                lines.push(Line {
                    difference,
                    tools: Vec::new(),
                });
            }
            lines[index].tools.extend(change.tool.as_deref());
        }
    }
    lines.iter_mut().for_each(|line| line.tools.dedup());
    lines.sort_by_key(|line| Reverse((line.difference.seriousness(), line.tools.len())));
    let is_grave = |line: &Line| {
        line.difference.trust == Trust::Escalated
            || line.difference.compatibility != Compatibility::Compatible
    };
    let shown = MOST_LINES.min(lines.partition_point(is_grave) + MOST_MINOR_LINES);
    let left_out = lines.len().saturating_sub(shown);
    lines.truncate(shown);
    let tally = ChangeKind::ALL.iter().filter_map(|&kind| {
        let tools = changes
            .iter()
            .filter(|change| change.kind == kind && change.tool.is_some())
            .count();
        (tools > 0).then(|| format!("{} {kind}", count(tools, "tool")))
    });
    let own = changes
        .iter()
        .any(|change| change.tool.is_none())
        .then(|| "its own text changed".to_owned());
    Summary {
        server,
        tally: join(tally.chain(own), "and"),
        lines,
        left_out,
    }
}

impl Line<'_> {
    /// The verdict that a reviewer most needs.
    fn grade(&self) -> &'static str {
        match (self.difference.trust, self.difference.compatibility) {
            (Trust::Escalated, _) => "escalated",
            (_, Compatibility::Breaking) => "breaking",
            (Trust::Unknown, _) | (_, Compatibility::Unknown) => "unknown",
            (Trust::Changed, _) => "changed",
            (Trust::Same, _) => "harmless",
        }
    }

    fn sentence(&self) -> String {
        const NAMED: usize = 3;
        match self.tools[..] {
            [] => self.difference.headline(),
            [tool] => self.difference.about(&quote(tool)),
            _ => {
                let more = (self.tools.len() > NAMED + 1)
                    .then(|| format!("{} more", self.tools.len() - NAMED));
                let named = self
                    .tools
                    .iter()
                    .take(NAMED + usize::from(more.is_none()))
                    .map(|tool| quote(tool));
                let named = join(named.chain(more), "and");
                if self.difference.continues_name() {
                    self.difference.about(&format!("each of {named}"))
                } else {
                    format!(
                        "{} ({named})",
                        self.difference.about(&count(self.tools.len(), "tool"))
                    )
                }
            }
        }
    }
}

fn left_out_line(left_out: usize) -> Option<String> {
    (left_out > 0)
        .then(|| format!("and {left_out} more, none more serious, told with the findings"))
}

pub fn human(changes: &[Change], escaper: &Escaper) -> String {
    let block = |summary: &Summary| {
        let heading = format!("server {}: {}", quote(summary.server), summary.tally);
        let lines = summary
            .lines
            .iter()
            .map(|line| format!("  {:<9}  {}", line.grade(), line.sentence()));
        let rest = left_out_line(summary.left_out).map(|line| format!("  {line}"));
        let all = std::iter::once(heading).chain(lines).chain(rest);
        all.map(|line| escaper.line(&line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    summaries(changes)
        .iter()
        .map(block)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// A table's rows, its header first; nothing if there are no changes.
pub fn markdown_rows(changes: &[Change], escaper: &Escaper) -> Vec<String> {
    const HEADER: &str =
        "| Server | Tools | Change | Compatibility | Trust |\n| --- | --- | --- | --- | --- |";
    let mut rows = Vec::from_iter((!changes.is_empty()).then(|| HEADER.to_owned()));
    let stressed = |word: &str, is_grave| {
        if is_grave {
            format!("**{word}**")
        } else {
            word.to_owned()
        }
    };
    for summary in summaries(changes) {
        let server = escaper.code(summary.server);
        for Line { difference, tools } in &summary.lines {
            let Difference {
                compatibility,
                trust,
                ..
            } = difference;
            rows.push(format!(
                "| {server} | {} | {} | {} | {} |",
                escaper.markdown(&quote_all(tools, "and")),
                escaper.markdown(&difference.headline()),
                stressed(
                    compatibility.word(),
                    *compatibility == Compatibility::Breaking
                ),
                stressed(trust.word(), *trust == Trust::Escalated),
            ));
        }
        rows.extend(
            left_out_line(summary.left_out).map(|line| format!("| {server} | | {line} | | |")),
        );
    }
    rows
}
