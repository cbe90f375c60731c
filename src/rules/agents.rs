//! Hands each widened grant of an agent to the rule that words it.

use super::servers::changes::ServerChanges;
use super::unexplained;
use crate::analysis::agents::AgentChange;
use crate::finding::{Finding, Findings, Rule};
use crate::grant::Shift;
use crate::inputs::client::{Part, Topic};
use crate::text::source::{Place, Span};
use crate::text::work::TooComplex;

pub fn check(change: &AgentChange, findings: &mut Findings) {
    let shifts = match &change.shifts {
        Ok(shifts) => shifts,
        Err(TooComplex) => return findings.extend(refusal(change)),
    };
    for config in change.before.configs.iter().chain(&change.after.configs) {
        findings.mask_secrets_in(&config.source);
    }
    let mut servers = ServerChanges::new(change);
    // This match has no catch-all, so that a new topic cannot widen in silence.
    for shift in shifts.iter().filter(|shift| shift.widens()) {
        match &shift.about.topic {
            Topic::Unexplained { keys, item, .. } => {
                findings.push(unexplained::finding(change, shift, keys, item.is_some()))
            }
            Topic::Server {
                part: Part::Unexplained { keys },
                ..
            } => findings.push(unexplained::finding(change, shift, keys, false)),
            Topic::Server { entry, part } => servers.add_part(entry, part, shift),
            Topic::Rules { kind, .. } => servers.add_rule(*kind, shift),
        }
    }
    servers.report(findings);
}

fn refusal(change: &AgentChange) -> Option<Finding> {
    let configs = change.before.configs.iter().chain(&change.after.configs);
    let largest = configs.max_by_key(|config| config.grants.len())?;
    let message = "there are too many overlapping rules to tell what this change permits";
    let finding = Finding::new(
        Rule::ParseLimit,
        largest.source.at(Span::default()),
        message,
    );
    Some(finding.help("use fewer patterns that start with a wildcard"))
}

/// Where to point in the head. For something that was removed, that is the start of its file.
pub fn place_of(change: &AgentChange, shift: &Shift<Topic>) -> Place {
    if let Some(after) = &shift.after {
        return after.place.clone();
    }
    let removed = &shift.about.place;
    let mut remaining = change.after.configs.iter();
    let Some(config) = remaining.find(|config| config.source.path == removed.path()) else {
        return removed.clone();
    };
    let mut entries = config.entries.iter();
    let entry = entries.find(|entry| Some(&entry.name.value) == shift.about.server.as_ref());
    config
        .source
        .at(entry.map(|entry| entry.name.span).unwrap_or_default())
}
