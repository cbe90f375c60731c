//! A plan as a table, JSON or a Mermaid graph, and the summary's section on changed flows.

use std::fmt::Write;

use super::escape::{self, Escaper};
use crate::analysis::flows::impact::FlowChange;
use crate::analysis::flows::plan::{DryRun, Plan, Posture, Row};
use crate::policy::SideEffect;
use crate::text::words::{Word, shorten};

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

pub fn table(plan: &Plan, escaper: &Escaper) -> String {
    let name = |text: &str| escaper.line(&shorten(text, 60));
    let cells = |row: &Row| {
        [
            row.step_id.as_ref().map_or_else(
                || row.step.clone(),
                |id| format!("{} {}", row.step, name(id)),
            ),
            if row.role == "tool" {
                name(&row.tool)
            } else {
                format!("{} ({})", name(&row.tool), row.role)
            },
            row.server.as_deref().map_or_else(|| "-".to_owned(), name),
            level_word(row.side_effects).to_owned(),
            row.source.map_or("-", Word::word).to_owned(),
            format!(
                "{}{}",
                row.policy,
                if row.above_ceiling { " (ceiling)" } else { "" }
            ),
            row.dry_run.to_string(),
        ]
    };
    let header = [
        "STEP",
        "TOOL",
        "SERVER",
        "SIDE EFFECTS",
        "FROM",
        "POLICY",
        "DRY RUN",
    ]
    .map(str::to_owned);
    let lines: Vec<[String; 7]> = std::iter::once(header)
        .chain(plan.steps.iter().map(cells))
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
        name(&plan.flow),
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
    let plain = |character: char| {
        character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | ' ' | '…')
    };
    let coded = |character: char| {
        if plain(character) {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    };
    escaper
        .line(&shorten(text, 60))
        .chars()
        .map(coded)
        .collect()
}

pub fn mermaid(plan: &Plan, escaper: &Escaper) -> String {
    let node = |step: &str| format!("s{}", step.replace('.', "_"));
    let mut out = String::from("flowchart TD\n");
    for (index, row) in plan.steps.iter().enumerate() {
        let id = if row.is_main() {
            node(&row.step)
        } else {
            format!("other{index}")
        };
        let level = level_word(row.side_effects);
        let policy = if row.policy == crate::policy::Permission::Allow {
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
    let fills = [
        ("unknown", "e5e7eb"),
        ("none", "ffffff"),
        ("read", "bbf7d0"),
        ("write", "fef08a"),
        ("external", "fed7aa"),
        ("destructive", "fca5a5"),
    ];
    for (level, fill) in fills.into_iter().filter(|(level, _)| {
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
    let row = |change: &FlowChange| {
        let before = change
            .before
            .map_or_else(|| "not there".to_owned(), describe);
        let after = change.after.map_or_else(|| "deleted".to_owned(), describe);
        let after = if change.before == change.after {
            after
        } else {
            format!("**{after}**")
        };
        format!(
            "| {} | {} | {before} | {after} |",
            escaper.code(&change.flow),
            escaper.code(&change.path)
        )
    };
    header.into_iter().chain(changes.iter().map(row)).collect()
}

/// A titled Mermaid block for each changed flow that has a plan.
pub fn change_graphs(changes: &[FlowChange], escaper: &Escaper) -> Vec<String> {
    let graph = |plan: &Plan| {
        format!(
            "{}\n\n```mermaid\n{}```\n",
            escaper.code(&plan.flow),
            mermaid(plan, escaper)
        )
    };
    changes
        .iter()
        .filter_map(|change| change.plan.as_ref())
        .map(graph)
        .collect()
}
