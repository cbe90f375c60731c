//! Applies the policy to raw findings: new or existing, levels and ignores.

use crate::finding::{Finding, Severity};
use crate::policy::{Policy, today};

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
