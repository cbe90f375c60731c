//! Applies the policy to raw findings: new or existing, levels and ignores.

use std::collections::HashMap;

use jiff::civil::Date;

use super::{Ignore, Pattern, Policy};
use crate::finding::{Finding, Severity};
use crate::rules::Rule;

/// Marks the findings that the base has too. `renames` maps a head path to its path in the base.
pub fn mark_existing(head: &mut [Finding], base: &[Finding], renames: &HashMap<&str, &str>) {
    type Key = (Rule, Severity, String, String);
    let key = |finding: &Finding, path: &str| -> Key {
        let identity = finding.identity.as_ref().unwrap_or(&finding.message);
        (
            finding.rule,
            finding.severity,
            path.to_owned(),
            format!("{identity} {:?} {:?}", finding.server, finding.tool),
        )
    };
    let mut unmatched: HashMap<Key, Vec<&Finding>> = HashMap::new();
    for finding in base {
        unmatched
            .entry(key(finding, finding.place.path()))
            .or_default()
            .push(finding);
    }
    // When a change repeats an old fault, blame the copy whose surroundings the base lacks.
    for lines_compared in (0..=4).rev() {
        for finding in head.iter_mut().filter(|finding| finding.new) {
            let path = finding.place.path();
            let Some(twins) = unmatched.get_mut(&key(finding, renames.get(path).unwrap_or(&path)))
            else {
                continue;
            };
            let is_alike = |twin: &&Finding| {
                lines_up_to(twin, lines_compared).eq(lines_up_to(finding, lines_compared))
            };
            if let Some(index) = twins.iter().position(is_alike) {
                twins.remove(index);
                finding.new = false;
            }
        }
    }
}

/// The finding's line and those before it, nearest first, as far as they lie close by.
fn lines_up_to(finding: &Finding, count: usize) -> impl Iterator<Item = &str> {
    let (source, offset) = (&finding.place.source, finding.place.span.start as usize);
    let end = source
        .text
        .floor_char_boundary(source.line_at(offset).1.end.min(offset + 200));
    source.text[source.text.floor_char_boundary(end.saturating_sub(600))..end]
        .lines()
        .rev()
        .take(count)
        .map(str::trim)
}

pub struct Judged {
    pub findings: Vec<Finding>,
    pub ignored: usize,
}

pub fn judge(policy: &Policy, raw: Vec<Finding>) -> Judged {
    let today = today();
    let mut judged = Judged {
        findings: Vec::with_capacity(raw.len()),
        ignored: 0,
    };
    for finding in raw {
        let Some(severity) = level(policy, &finding) else {
            continue;
        };
        if policy
            .ignores
            .iter()
            .any(|ignore| !ignore.has_expired(today) && ignore.matches(&finding))
        {
            judged.ignored += 1;
        } else {
            judged.findings.push(finding.severity(severity));
        }
    }
    judged
}

fn level(policy: &Policy, finding: &Finding) -> Option<Severity> {
    // A level set for a rule is not meant for the changes that the rule itself calls harmless.
    let is_harmless_change =
        finding.rule.compares_revisions() && finding.severity == Severity::Note;
    match policy.levels.get(&finding.rule) {
        Some(Some(_)) if is_harmless_change => Some(Severity::Note),
        Some(&level) => level,
        None => Some(finding.severity),
    }
}

/// `raw` is every finding of a whole revision. Rules about changes and live servers come and go,
/// so an ignore for one of them is stale only once it expires.
pub fn stale_ignores(policy: &Policy, raw: &[Finding]) -> Vec<Finding> {
    let today = today();
    let stale = |ignore: &Ignore| {
        let comes_and_goes = ignore.rule.compares_revisions()
            || matches!(
                ignore.rule,
                Rule::ServerUnreachable | Rule::SchemaRefUnreviewed | Rule::StaleIgnore
            );
        let fault = match ignore.expires {
            Some(date) if ignore.has_expired(today) => {
                format!("expired on {date}, and no longer applies")
            }
            _ if comes_and_goes || raw.iter().any(|finding| ignore.matches(finding)) => {
                return None;
            }
            _ => "matches no finding".to_owned(),
        };
        let message = format!("the ignore for {} {fault}", ignore.describe());
        Some(Finding::new(
            Rule::StaleIgnore,
            policy.at(ignore.span)?,
            message,
        ))
    };
    policy.ignores.iter().filter_map(stale).collect()
}

fn today() -> Date {
    jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date()
}

impl Ignore {
    fn has_expired(&self, today: Date) -> bool {
        self.expires.is_some_and(|last_day| last_day < today)
    }

    fn matches(&self, finding: &Finding) -> bool {
        let names_tool = |pattern: &Pattern| {
            let Some(tool) = &finding.tool else {
                return false;
            };
            pattern.matches(tool)
                || finding
                    .server
                    .iter()
                    .any(|server| pattern.matches(&format!("{server}__{tool}")))
        };
        self.rule == finding.rule
            && self
                .path
                .as_ref()
                .is_none_or(|pattern| pattern.covers(finding.place.path()))
            && self
                .server
                .as_ref()
                .is_none_or(|pattern| finding.server.iter().any(|name| pattern.matches(name)))
            && self.tool.as_ref().is_none_or(names_tool)
    }

    /// The rule and all that narrows it. Two ignores with one description match the same findings.
    pub(super) fn describe(&self) -> String {
        let scopes = [
            ("for tool", &self.tool),
            ("on server", &self.server),
            ("in", &self.path),
        ];
        let scopes = scopes
            .into_iter()
            .filter_map(|(word, scope)| Some(format!(" {word} `{}`", scope.as_ref()?.text)));
        format!("`{}`{}", self.rule, scopes.collect::<String>())
    }
}
