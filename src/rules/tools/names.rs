//! `tool-name`, and the half of `tool-shadowing` that compares names.

use std::collections::HashMap;

use super::subject::{Part, Subject};
use crate::detect::language::fold::{Folded, appearance};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::policy::Policy;
use crate::syntax::Node;
use crate::text::words::quote;

pub fn check_pattern(subject: &Subject, tool: &Tool, policy: &Policy) -> Option<Finding> {
    let is_usual =
        |character: char| character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-');
    let fault = match &policy.tool_name_pattern {
        Some(pattern) if pattern.is_match(&tool.name) => return None,
        Some(_) => "does not match the policy's `tool_name_pattern`".to_owned(),
        None if tool.name.is_empty() => "is empty, so ChainWeaver refuses the tool".to_owned(),
        None => {
            let odd = tool.name.chars().find(|&character| !is_usual(character))?;
            format!(
                "has `{odd}` (U+{:04X}), which is outside `[A-Za-z0-9._-]`",
                u32::from(odd)
            )
        }
    };
    let message = format!("the name {} {fault}", subject.name());
    Some(
        subject
            .finding(Rule::ToolName, tool.name.span, message)
            .help(Rule::ToolName.info().fix),
    )
}

/// Names in one file that a client or a reviewer would take for one another.
pub fn check_collisions(catalog: &Catalog, findings: &mut Findings) {
    let mut first_seen: HashMap<String, &Tool> = HashMap::with_capacity(catalog.tools.len());
    for tool in catalog.tool_per_name() {
        let subject = Subject {
            catalog,
            part: Part::Tool(tool),
            audience: None,
        };
        let report = |span, other: &Tool, fault: &str| {
            let message = format!("{} {fault} {}", subject.name(), quote(&other.name));
            let finding = subject
                .finding(Rule::ToolName, span, message)
                .help("have one of them renamed");
            finding.related(catalog.source.at(other.name.span), "the other tool")
        };
        if let Some(inner) = tool.field("name").and_then(Node::as_text)
            && let Some(other) = catalog
                .tool(&inner)
                .filter(|other| other.name.value != tool.name.value)
        {
            findings.push(report(
                inner.span,
                other,
                "is a second definition with the name",
            ));
        }
        let other = *first_seen.entry(appearance(&tool.name)).or_insert(tool);
        if other.name.value != tool.name.value {
            let is_plain = tool.name.is_ascii() && other.name.is_ascii();
            let finding = report(
                tool.name.span,
                other,
                "differs only in case or lookalike characters from",
            );
            findings.push(finding.severity(if is_plain {
                Severity::Warning
            } else {
                Severity::Error
            }));
        }
    }
}

type Named<'a> = (&'a Catalog, &'a Tool);

/// Names on different servers. Grouping them by key avoids comparing every pair.
pub fn check_lookalikes(catalogs: &[&Catalog], findings: &mut Findings) {
    /// Bounds the work when very many names are anagrams of each other.
    const COMPARED: usize = 16;
    let mut tools: Vec<Named> = catalogs
        .iter()
        .flat_map(|&catalog| catalog.tool_per_name().map(move |tool| (catalog, tool)))
        .collect();
    // The later of two is the one reported, so the plainer name goes first.
    tools.sort_by_key(|(_, tool)| {
        tool.name
            .bytes()
            .filter(|byte| !matches!(byte, b'a'..=b'z' | b'_'))
            .count()
    });
    let mut groups: HashMap<Vec<char>, Vec<(Vec<char>, Named)>> =
        HashMap::with_capacity(tools.len());
    // Never full, so that a crowd of anagrams cannot cover for an exact lookalike.
    let mut first_seen: HashMap<Vec<char>, Named> = HashMap::with_capacity(tools.len());
    for (catalog, tool) in tools {
        let outline = outline(&tool.name);
        let mut letters = outline.clone();
        letters.sort_unstable();
        letters.dedup_by(|a, b| a == b && a.is_alphabetic());
        let group = groups.entry(letters).or_default();
        let alike = group.iter().filter(|(other, (owner, _))| {
            owner.server.value != catalog.server.value && is_slip(other, &outline)
        });
        let closest = alike
            .map(|&(_, other)| other)
            .min_by_key(|(_, other)| other.name.value == tool.name.value);
        let first = *first_seen.entry(outline.clone()).or_insert((catalog, tool));
        let closest = closest.or((first.0.server.value != catalog.server.value).then_some(first));
        findings.extend(closest.map(|other| lookalike((catalog, tool), other)));
        if group.len() < COMPARED {
            group.push((outline, (catalog, tool)));
        }
    }
}

/// A name's appearance without its separators. Numbers that stand alone keep their digits.
fn outline(name: &str) -> Vec<char> {
    let folded = Folded::new(name);
    let shape = |part: &str| {
        if part.contains(char::is_alphabetic) {
            appearance(part)
        } else {
            part.to_owned()
        }
    };
    folded
        .text
        .split(['_', '-', '.', ' '])
        .map(shape)
        .collect::<String>()
        .chars()
        .collect()
}

/// Equal, or but for a doubled letter or two swapped ones. Other small edits make honest names:
/// `get_user` and `get_users`, `get_chat` and `get_chart`.
fn is_slip(a: &[char], b: &[char]) -> bool {
    const SHORTEST: usize = 7;
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let shared = short.iter().zip(long).take_while(|(a, b)| a == b).count();
    match (&short[shared..], &long[shared..]) {
        ([], []) => true,
        _ if short.len() < SHORTEST => false,
        ([a, b, rest @ ..], [c, d, other @ ..]) if (a, b, rest) == (d, c, other) => {
            a.is_alphabetic() && b.is_alphabetic()
        }
        (rest, [extra, other @ ..]) => {
            rest == other && extra.is_alphabetic() && short[..shared].last() == Some(extra)
        }
        _ => false,
    }
}

fn lookalike((catalog, tool): Named, (owner, other): Named) -> Finding {
    let subject = Subject {
        catalog,
        part: Part::Tool(tool),
        audience: None,
    };
    let (name, server) = (subject.name(), quote(&owner.server));
    let report = |message| {
        let finding = subject.finding(Rule::ToolShadowing, tool.name.span, message);
        finding.related(owner.source.at(other.name.span), "the other tool")
    };
    if tool.name.value == other.name.value {
        return report(format!("{name} is also a tool of the server {server}"))
            .severity(Severity::Note);
    }
    report(format!(
        "{name} looks like {} of the server {server}, and may get its calls",
        quote(&other.name)
    ))
    .help(Rule::ToolShadowing.info().fix)
}
