//! A plan as a table, JSON or a Mermaid graph, and the summary's section on changed flows.

use std::fmt::Write;

use super::escape::{self, Escaper};
use crate::analysis::flows::impact::FlowChange;
use crate::analysis::flows::plan::{DryRun, Plan, Posture, Row};
use crate::policy::{Permission, SideEffect};
use crate::text::words::{Word, shorten};

#[rustfmt::skip]
const HEADER: [&str; 7] = ["STEP", "TOOL", "SERVER", "SIDE EFFECTS", "FROM", "POLICY", "DRY RUN"];

/// A graph's colour for each level of side effects.
const FILLS: [(&str, &str); 6] = [
    ("unknown", "e5e7eb"),
    ("none", "ffffff"),
    ("read", "bbf7d0"),
    ("write", "fef08a"),
    ("external", "fed7aa"),
    ("destructive", "fca5a5"),
];

fn level_word(level: Option<SideEffect>) -> &'static str {
    level.map_or("unknown", Word::word)
}

fn describe(posture: Posture) -> String {
    let approval = if posture.requires_approval {
        "requires approval"
    } else {
        "no approval"
    };
    let claim = posture
        .declared_side_effects
        .filter(|&claim| Some(claim) != posture.side_effects);
    let claim = claim.map_or_else(String::new, |claim| format!(" (declares {claim})"));
    format!("{}{claim}, {approval}", level_word(posture.side_effects))
}

fn short_name(text: &str, escaper: &Escaper) -> String {
    escaper.line(&shorten(text, 60))
}

fn cells(row: &Row, escaper: &Escaper) -> [String; 7] {
    let step = match &row.step_id {
        Some(id) => format!("{} {}", row.step, short_name(id, escaper)),
        None => row.step.clone(),
    };
    let tool = match (short_name(&row.tool, escaper), row.role) {
        (name, "tool") => name,
        (name, role) => format!("{name} ({role})"),
    };
    let ceiling = if row.above_ceiling { " (ceiling)" } else { "" };
    [
        step,
        tool,
        short_name(row.server.as_deref().unwrap_or("-"), escaper),
        level_word(row.side_effects).to_owned(),
        row.source.map_or("-", Word::word).to_owned(),
        format!("{}{ceiling}", row.policy),
        row.dry_run.to_string(),
    ]
}

pub fn table(plan: &Plan, escaper: &Escaper) -> String {
    let lines: Vec<[String; 7]> = std::iter::once(HEADER.map(str::to_owned))
        .chain(plan.steps.iter().map(|row| cells(row, escaper)))
        .collect();
    let widths: [usize; 7] = std::array::from_fn(|column| {
        lines
            .iter()
            .map(|line| line[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let mut out = format!(
        "flow {} ({}): {}\n\n",
        short_name(&plan.flow, escaper),
        escaper.line(&plan.path),
        describe(plan.posture)
    );
    for line in &lines {
        let padded: String = line
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect();
        let _ = writeln!(out, "{}", padded.trim_end());
    }
    if let Some(first) = plan
        .steps
        .iter()
        .find(|row| row.is_main() && row.dry_run == DryRun::Abort)
    {
        let _ = writeln!(out, "\nA dry run stops at step {}.", first.step);
    }
    out
}

pub fn json(plan: &Plan) -> String {
    let mut document = serde_json::json!(plan);
    document["format_version"] = 1.into();
    escape::json(&format!("{document:#}"))
}

/// Mermaid reads Markdown and HTML in labels, so all but plain characters are written as codes.
fn label(text: &str, escaper: &Escaper) -> String {
    let mut out = String::new();
    for character in short_name(text, escaper).chars() {
        if character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | ' ' | '…') {
            out.push(character);
        } else {
            let _ = write!(out, "#{};", u32::from(character));
        }
    }
    out
}

fn node(step: &str) -> String {
    format!("s{}", step.replace('.', "_"))
}

pub fn mermaid(plan: &Plan, escaper: &Escaper) -> String {
    let mut out = String::from("flowchart TD\n");
    for (index, row) in plan.steps.iter().enumerate() {
        let id = if row.is_main() {
            node(&row.step)
        } else {
            format!("other{index}")
        };
        let level = level_word(row.side_effects);
        let policy = if row.policy == Permission::Allow {
            String::new()
        } else {
            format!(", {}", row.policy)
        };
        let text = format!(
            "\"{} · {}<br>{level}{policy}\"",
            row.step,
            label(&row.tool, escaper)
        );
        let _ = if row.role == "sub-flow" {
            writeln!(out, "  {id}[[{text}]]")
        } else {
            writeln!(out, "  {id}[{text}]")
        };
        let _ = writeln!(out, "  class {id} {level}");
        if row.is_main() {
            out.extend(
                row.after
                    .iter()
                    .map(|earlier| format!("  {} --> {id}\n", node(earlier))),
            );
        } else {
            let _ = writeln!(out, "  {} -. {} .-> {id}", node(&row.step), row.role);
        }
    }
    for (level, fill) in FILLS.into_iter().filter(|(level, _)| {
        plan.steps
            .iter()
            .any(|row| level_word(row.side_effects) == *level)
    }) {
        let _ = writeln!(
            out,
            "  classDef {level} fill:#{fill},stroke:#374151,color:#111827"
        );
    }
    out
}

/// A table's rows, its header first; nothing if no flow changed.
pub fn change_rows(changes: &[FlowChange], escaper: &Escaper) -> Vec<String> {
    let header = (!changes.is_empty())
        .then(|| "| Flow | File | Before | After |\n| --- | --- | --- | --- |".to_owned());
    let rows = changes.iter().map(|change| change_row(change, escaper));
    header.into_iter().chain(rows).collect()
}

fn change_row(change: &FlowChange, escaper: &Escaper) -> String {
    let before = change.before.map_or_else(|| "not there".into(), describe);
    let after = change.after.map_or_else(|| "deleted".into(), describe);
    let stress = if change.before == change.after {
        ""
    } else {
        "**"
    };
    let (flow, path) = (escaper.cell(&change.flow), escaper.cell(&change.path));
    format!("| {flow} | {path} | {before} | {stress}{after}{stress} |")
}

/// A titled Mermaid block for each changed flow that has a plan.
pub fn change_graphs(changes: &[FlowChange], escaper: &Escaper) -> Vec<String> {
    let plans = changes.iter().filter_map(|change| change.plan.as_ref());
    plans.map(|plan| titled_graph(plan, escaper)).collect()
}

fn titled_graph(plan: &Plan, escaper: &Escaper) -> String {
    let (title, graph) = (escaper.code(&plan.flow), mermaid(plan, escaper));
    format!("{title}\n\n```mermaid\n{graph}```\n")
}
