//! `pin-missing`.

use std::collections::HashSet;

use super::lock_command;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::Project;
use crate::policy::Policy;
use crate::text::words::quote;

/// Once for each name, at its first entry.
pub fn check(project: &Project, own_policy: &Policy, findings: &mut Findings) {
    let pinned = project.catalogs.iter().map(|catalog| &*catalog.server);
    let skipped = own_policy.skipped.iter().map(|skip| &*skip.name);
    let mut settled: HashSet<&str> = pinned.chain(skipped).collect();
    let in_clients = project.configs.iter().flat_map(|config| &config.servers);
    for entry in in_clients.chain(&own_policy.servers) {
        if entry.disabled || !settled.insert(&entry.name) {
            continue;
        }
        let name = quote(&entry.name);
        let message = format!("{name} has no pins, so its tools can change unseen");
        let help = format!(
            "run `{}`, or give it `skip` in the policy",
            lock_command(entry)
        );
        let finding = Finding::new(Rule::PinMissing, entry.source.at(entry.name.span), message);
        findings.push(finding.server(&entry.name).help(help));
    }
}
