//! Hands each widened grant of an agent to the rule that words it.

use std::collections::HashSet;

use super::autoruns::{self, AutorunChanges, Trigger};
use super::permissions::{self, RuleChanges};
use super::servers::changes::ServerChanges;
use super::unexplained;
use crate::analysis::agent::AgentChange;
use crate::finding::{Finding, Findings, Rule};
use crate::grant::{GrantKind, Shift};
use crate::inputs::client::{
    BINDING_SUBAGENT_KEY, COMMAND_AGENT_KEY, Contents, MERGED_SERVER_KEY, Part, READERS_EDIT_KEY,
    Topic,
};
use crate::text::source::{Place, Side, Span};
use crate::text::words::quote;
use crate::text::work::TooComplex;

pub fn check(change: &AgentChange, findings: &mut Findings) {
    let shifts = match &change.shifts {
        Ok(shifts) => shifts,
        Err(TooComplex) => return findings.extend(refusal(change)),
    };
    mask_secrets(change, shifts, findings);
    let mut servers = ServerChanges::new(change);
    let mut rules = RuleChanges::default();
    let mut runs = AutorunChanges::new(shifts);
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
            Topic::Rules {
                kind: kind @ (GrantKind::Server | GrantKind::Tool),
                ..
            } => servers.add_rule(*kind, shift),
            Topic::Rules { kind, .. } => rules.add(change, *kind, shift),
            Topic::Setting { key, .. } if key == READERS_EDIT_KEY => {
                findings.push(permissions::readers_may_edit(change, shift));
            }
            Topic::Setting { key, .. } if key == BINDING_SUBAGENT_KEY => {
                findings.push(permissions::unbound_subagent(change, shift));
            }
            Topic::Setting {
                key,
                item: Some(command),
                ..
            } if key == COMMAND_AGENT_KEY => {
                findings.push(permissions::command_agent(change, shift, command));
            }
            Topic::Setting { key, .. } if key == MERGED_SERVER_KEY => {
                findings.push(permissions::merged_server(change, shift));
            }
            Topic::Setting {
                kind, key, item, ..
            } => findings.push(match kind {
                GrantKind::Autorun | GrantKind::Environment | GrantKind::Plugin => {
                    autoruns::setting(change, shift, *kind, key, item.is_some())
                }
                _ => permissions::setting(change, shift, key, item.is_some()),
            }),
            Topic::Autorun {
                file,
                trigger,
                action,
                role,
            } => runs.add(
                Trigger {
                    file,
                    name: trigger,
                },
                action,
                *role,
                shift,
            ),
            Topic::Variable { key, .. } => findings.push(autoruns::variable(change, shift, key)),
            Topic::Code { .. } => findings.push(autoruns::code(change, shift)),
            Topic::Ignored { .. } => findings.push(permissions::ignored(change, shift)),
        }
    }
    servers.report(findings);
    findings.extend(rules.findings(change));
    findings.extend(runs.findings(change));
}

/// A project may have thousands of skills, and a report shows only those that widen.
fn mask_secrets(change: &AgentChange, shifts: &[Shift<Topic>], findings: &mut Findings) {
    let widened = shifts.iter().filter(|shift| shift.widens());
    let shown: HashSet<&str> = widened.map(|shift| shift.about.place.path()).collect();
    for config in change.before.configs.iter().chain(&change.after.configs) {
        if config.contents != Contents::Prose || shown.contains(config.source.path.as_str()) {
            findings.mask_secrets_in(&config.source);
        }
    }
}

fn refusal(change: &AgentChange) -> Option<Finding> {
    let configs = change.before.configs.iter().chain(&change.after.configs);
    let largest = configs.max_by_key(|config| config.grants.len())?;
    let message = "there are too many overlapping rules to tell what this change permits";
    let finding = Finding::new(
        Rule::PermissionWidened,
        largest.source.at(Span::default()),
        message,
    );
    Some(finding.help("a maintainer reads the whole change to this client's files, and consents"))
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

/// For something that was removed from a file that remains, also shows where it was.
pub fn with_origin(finding: Finding, shift: &Shift<Topic>) -> Finding {
    let origin = &shift.about.place;
    let is_revived = (shift.before.as_ref().zip(shift.after.as_ref()))
        .is_some_and(|(before, after)| before.doubt.is_some() && after.doubt.is_none());
    if is_revived {
        return finding.detail("the client may have ignored it until now");
    }
    if shift.after.is_none()
        && finding.place.source.side == Side::Head
        && origin.span != Span::default()
    {
        finding.related(origin.clone(), "it was here")
    } else {
        finding
    }
}

/// Shows how a value changed if it is too long for a message to quote.
pub fn with_values(finding: Finding, shift: &Shift<Topic>) -> Finding {
    let [before, after] =
        [&shift.before, &shift.after].map(|grant| grant.as_ref().map_or("", |grant| &grant.target));
    if is_quoted_whole(before) && is_quoted_whole(after) {
        finding
    } else {
        finding.edit(before, after)
    }
}

pub fn is_quoted_whole(text: &str) -> bool {
    quote(text) == format!("`{text}`")
}

/// What became of the value under `key`, or with `is_item` of one item in it.
pub fn setting_in_words(shift: &Shift<Topic>, key: &str, is_item: bool) -> String {
    let key = match key {
        "" => "this file".to_owned(),
        _ => quote(key),
    };
    let before = shift.before.as_ref().map(|grant| quote(&grant.target));
    let after = shift.after.as_ref().map(|grant| quote(&grant.target));
    let is_limit = shift.about.rule().is_some();
    match (before, after) {
        (_, Some(after)) if is_limit => format!("{key} gains {after}"),
        (_, None) if is_limit => format!("{key} is no longer set"),
        (None, Some(after)) if is_item => format!("{key} gains {after}"),
        (Some(before), None) if is_item => format!("{key} loses {before}"),
        (None, Some(after)) => format!("{key} is now {after}"),
        (Some(before), None) => format!("{key} is no longer {before}"),
        (Some(before), Some(after)) if before != after => {
            format!("{key} went from {before} to {after}")
        }
        _ => format!("{key} changed"),
    }
}
