//! `stale-ignore`.

use std::collections::HashSet;

use crate::finding::{Finding, Rule};
use crate::inputs::aliases::Aliases;
use crate::policy::{Ignore, Policy};

/// `raw` is every finding of a whole revision.
pub fn check(policy: &Policy, raw: &[Finding], aliases: &Aliases) -> Vec<Finding> {
    if policy.ignores.is_empty() {
        return Vec::new();
    }
    let mut used = HashSet::new();
    for finding in raw {
        for name in aliases.names_of(finding.place.path()) {
            used.extend(
                policy
                    .ignores_matching(finding, name)
                    .map(std::ptr::from_ref),
            );
        }
    }
    let mut stale = Vec::new();
    for ignore in policy.ignores.iter() {
        let fault = match ignore.expires {
            Some(date) if ignore.has_expired() => {
                format!("expired on {date}, and no longer applies")
            }
            _ if comes_and_goes(ignore) || used.contains(&std::ptr::from_ref(ignore)) => continue,
            _ => "matches no finding".to_owned(),
        };
        let message = format!("the ignore for {} {fault}", ignore.describe());
        stale.push(Finding::new(
            Rule::StaleIgnore,
            policy.place_or_blank(ignore.span),
            message,
        ));
    }
    stale
}

/// An ignore for a rule about changes, live servers or a model is stale only once it expires.
fn comes_and_goes(ignore: &Ignore) -> bool {
    ignore.rule.compares_revisions()
        || matches!(
            ignore.rule,
            Rule::ServerUnreachable
                | Rule::ProbeFailed
                | Rule::SchemaRefUnreviewed
                | Rule::StaleIgnore
        )
}
