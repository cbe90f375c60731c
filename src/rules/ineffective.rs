//! `ineffective-rule`: a denial, limit or guard that its client does not obey as written.

use std::collections::BTreeMap;

use crate::finding::{Finding, Findings, Rule};
use crate::grant::RuleList;
use crate::inputs::client::{AgentGrant, ClientConfig, Ineffective, Topic, Verdict, holds_back};
use crate::text::work::Work;

/// Steps of matching for one file. Once they are spent, every flaw is reported.
const MOST_STEPS: usize = 1_000_000;

pub fn check(config: &ClientConfig, findings: &mut Findings) {
    if config.ineffective.is_empty() {
        return;
    }
    findings.mask_secrets_in(&config.source);
    let (working, work) = (working_restrictions(config), Work::new(MOST_STEPS));
    let is_held_anyway = |grant: &AgentGrant| {
        let found = working.get(&grant.topic).zip(grant.rule());
        found.is_some_and(|(list, rule)| {
            matches!(list.most_generous(&rule.pattern, &work), Ok(Some(_)))
        })
    };
    for ineffective in &config.ineffective {
        // People write `Write(.env)` beside `Edit(.env)`, and are protected.
        if ineffective.lost.is_empty() || !ineffective.lost.iter().all(is_held_anyway) {
            let place = config.source.at(ineffective.flaw.span);
            let finding = Finding::new(Rule::Ineffective, place, in_words(ineffective));
            findings.push(finding.help(&ineffective.flaw.fix));
        }
    }
}

pub fn in_words(ineffective: &Ineffective) -> String {
    format!("{} {}", ineffective.client, ineffective.flaw.effect)
}

fn working_restrictions(config: &ClientConfig) -> BTreeMap<&Topic, RuleList<'_, Topic>> {
    let mut by_topic: BTreeMap<&Topic, Vec<&AgentGrant>> = BTreeMap::new();
    for grant in config.grants.iter().filter(|grant| holds_back(grant)) {
        by_topic.entry(&grant.topic).or_default().push(grant);
    }
    let default = Verdict::Unset.level().rank;
    let lists = by_topic.into_iter();
    lists
        .map(|(topic, rules)| (topic, RuleList::new(rules, default)))
        .collect()
}
