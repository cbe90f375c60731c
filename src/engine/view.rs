//! Which paths a run reports on, and what the policy exempts in each.

use std::collections::HashSet;

use crate::finding::{Finding, Severity};
use crate::inputs::aliases::Aliases;
use crate::policy::Policy;
use crate::text::paths::is_within;

#[derive(Clone)]
pub struct View<'a> {
    pub policy: &'a Policy,
    /// `None` for all paths.
    scope: Option<&'a [String]>,
    pub aliases: Aliases,
    /// Paths outside the scope that concern it, such as where one of its files was moved to.
    also_shown: HashSet<String>,
}

impl<'a> View<'a> {
    pub fn whole(policy: &'a Policy) -> Self {
        Self {
            policy,
            scope: None,
            aliases: Aliases::default(),
            also_shown: HashSet::new(),
        }
    }

    pub fn new(policy: &'a Policy, scope: &'a [String]) -> Self {
        let is_whole = scope.iter().any(String::is_empty);
        Self {
            scope: (!is_whole).then_some(scope),
            ..Self::whole(policy)
        }
    }

    pub fn also_show(&mut self, path: &str) {
        self.also_shown.insert(path.to_owned());
    }

    /// From now on the file at `path` has only the exemptions that it would have at `other` too.
    pub fn also_judge_at(&mut self, path: &str, other: &str) {
        if !self.aliases.has(path) {
            self.aliases.add(path, path);
        }
        self.aliases.add(path, other);
    }

    pub fn is_in_scope(&self, name: &str) -> bool {
        self.scope
            .is_none_or(|scope| scope.iter().any(|folder| is_within(name, folder)))
    }

    pub fn shows(&self, path: &str) -> bool {
        self.is_in_scope(path)
            || self.also_shown.contains(path)
            || self
                .aliases
                .names_of(path)
                .into_iter()
                .any(|name| self.is_in_scope(name))
    }

    /// An ignore must hold under every name that the file is loaded by.
    pub fn ignores(&self, finding: &Finding) -> bool {
        let names = self.aliases.names_of(finding.place.path());
        names
            .into_iter()
            .all(|name| self.policy.ignores_at(finding, name))
    }

    /// `None` if its rule is off.
    pub fn severity(&self, finding: &Finding) -> Option<Severity> {
        // A level set for a rule is not meant for the changes that the rule itself calls harmless.
        let is_harmless_change =
            finding.rule.compares_revisions() && finding.severity == Severity::Note;
        match self.policy.levels.get(&finding.rule) {
            Some(Some(_)) if is_harmless_change => Some(Severity::Note),
            Some(&level) => level,
            None => Some(finding.severity),
        }
    }

    /// Whether where a file lies makes no difference to how it is judged.
    pub fn is_uniform(&self) -> bool {
        self.scope.is_none()
            && self.policy.exclude.is_empty()
            && self.policy.ignored_paths.is_empty()
    }

    /// Whether a file at `path` has an exemption that it would lack at `other`.
    pub fn shelters(&self, path: &str, other: &str) -> bool {
        let mut ignoring = self.policy.ignored_paths.candidates(&[path]).into_iter();
        self.policy.excludes(path) && !self.policy.excludes(other)
            || !self.is_in_scope(path) && self.is_in_scope(other)
            || ignoring.any(|pattern| pattern.covers(path) && !pattern.covers(other))
    }
}
