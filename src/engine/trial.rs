//! From findings to a report. Levels, ignores and new-or-existing are applied here and nowhere else.

use std::collections::HashMap;

use crate::analysis::pins::Change;
use crate::finding::{Finding, Findings, Severity, mark_existing};
use crate::policy::{Policy, today};
use crate::report::Report;

pub struct Trial<'p> {
    policy: &'p Policy,
    /// Not yet judged.
    pub findings: Vec<Finding>,
    pub report: Report,
}

impl<'p> Trial<'p> {
    pub fn new(policy: &'p Policy) -> Self {
        Self {
            policy,
            findings: Vec::new(),
            report: Report::default(),
        }
    }

    /// Takes the secrets of `findings` for masking, and returns the findings themselves.
    pub fn unpack(&mut self, mut findings: Findings) -> Vec<Finding> {
        self.report.secrets.append(&mut findings.secrets);
        findings.into_vec()
    }

    /// Adds the faults that the head has. Those that the base has too are marked as existing.
    /// `renames` maps a head path to its path in the base.
    pub fn add_faults(
        &mut self,
        mut in_head: Vec<Finding>,
        in_base: Vec<Finding>,
        renames: &HashMap<&str, &str>,
    ) {
        mark_existing(&mut in_head, &in_base, renames);
        self.findings.append(&mut in_head);
    }

    /// Adds findings about the change itself, which are always new.
    pub fn add_caused(&mut self, caused: Findings) {
        let caused = self.unpack(caused);
        self.findings.extend(caused);
    }

    pub fn add_pin_changes(&mut self, compared: Vec<(Change, Finding)>) {
        let mut caused = Findings::default();
        for (change, finding) in compared {
            self.report.changes.push(change);
            caused.push(finding);
        }
        self.add_caused(caused);
    }

    pub fn judge(mut self) -> Report {
        let judged = judge(self.policy, self.findings);
        self.report.ignored = judged.ignored;
        self.report.add_findings(judged.findings);
        self.report
    }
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
