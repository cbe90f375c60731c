//! `stale-ignore`.

use crate::finding::{Finding, Rule};
use crate::policy::{Ignore, Policy, today};

/// `raw` is every finding of a whole revision. Rules about changes and live servers come and go,
/// so an ignore for one of them is stale only once it expires.
pub fn check(policy: &Policy, raw: &[Finding]) -> Vec<Finding> {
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
