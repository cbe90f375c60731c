//! An organisation's policy under a repository's.
//!
//! No merge of two policies is safe key by key, as an exclusion, a limit or a tool's entry can undo
//! any other key. So a change is judged under each layer, and the strictest verdict stands.

use std::sync::Arc;

use super::{Policy, ToolEntry};
use crate::finding::Rule;

/// The policies that a change must satisfy besides [`Policy::over`], the organisation's own first.
pub fn floors(organisation: &Policy, repository: &Policy) -> Vec<Policy> {
    let floor = floor(organisation, repository);
    if repository.tools.is_empty() {
        return vec![floor];
    }
    // What only the repository knows of a tool must still meet the organisation's ceiling.
    let informed = Policy {
        tools: stacked_tools(&floor, repository).into(),
        ..floor.clone()
    };
    vec![floor, informed]
}

/// The organisation's policy, with only what it leaves to the repository.
fn floor(organisation: &Policy, repository: &Policy) -> Policy {
    let is_waivable = |rule: &Rule| organisation.allow_ignores.contains(rule);
    let mut floor = organisation.clone();
    let ignores = repository.ignores.iter();
    let ignores = ignores.filter(|ignore| is_waivable(&ignore.rule));
    floor.set_ignores(
        organisation
            .ignores
            .iter()
            .chain(ignores)
            .cloned()
            .collect(),
    );
    let levels = repository.levels.iter();
    floor
        .levels
        .extend(levels.filter(|(rule, _)| is_waivable(rule)));
    // An allowlist is stricter than none, except that it silences `schema-ref-unreviewed`.
    let unreviewed = Rule::SchemaRefUnreviewed;
    let insists = organisation
        .levels
        .get(&unreviewed)
        .is_some_and(Option::is_some)
        && !is_waivable(&unreviewed);
    if floor.allowed_modules.is_none() && !insists {
        floor
            .allowed_modules
            .clone_from(&repository.allowed_modules);
        floor.fallback = Some(Arc::new(repository.clone()));
    }
    floor
}

/// Each entry keeps the place where it is written.
fn stacked_tools(below: &Policy, above: &Policy) -> Vec<ToolEntry> {
    let lifted = above.tools.iter().map(|entry| ToolEntry {
        layer: 1,
        ..entry.clone()
    });
    below.tools.iter().cloned().chain(lifted).collect()
}

impl Policy {
    /// This policy, with the organisation's settings wherever it has none of its own.
    pub fn over(&self, organisation: &Policy) -> Policy {
        let mut merged = self.clone();
        if let Some(modules) = &organisation.allowed_modules
            && !self.sets(&["schema_refs", "allow"])
        {
            let allowed = merged.allowed_modules.get_or_insert_default();
            allowed.extend(modules.iter().cloned());
        }
        let mut limits = organisation.limits;
        let pairs = merged.limits.by_name().into_iter().zip(limits.by_name());
        for ((name, own, _), (_, inherited, _)) in pairs {
            if !self.sets(&["limits", name]) {
                *own = *inherited;
            }
        }
        if !self.sets(&["annotation_trust"]) {
            merged.annotation_trust = organisation.annotation_trust;
        }
        if self.tool_name_pattern.is_none() {
            merged.tool_name_pattern = organisation.tool_name_pattern.clone();
        }
        merged.max_side_effect_level = self
            .max_side_effect_level
            .or(organisation.max_side_effect_level);
        merged.https_only |= organisation.https_only;
        merged.consent.restrict_to(&organisation.consent);
        merged.levels = organisation.levels.clone();
        merged.levels.extend(&self.levels);
        merged.servers.extend(organisation.servers.iter().cloned());
        merged.skipped.extend(organisation.skipped.iter().cloned());
        merged.exclude = [&*organisation.exclude, &*self.exclude].concat().into();
        merged.set_ignores([&*organisation.ignores, &*self.ignores].concat());
        merged.tools = stacked_tools(organisation, self).into();
        merged.fallback = Some(Arc::new(organisation.clone()));
        merged
    }
}
