//! The entries under `ignore`.

use super::sieve::Sifted;
use super::{Pattern, Policy};
use crate::finding::{Finding, Rule};
use crate::text::source::Span;
use crate::text::words::Word;

#[derive(Clone, Debug)]
pub struct Ignore {
    pub span: Span,
    pub rule: Rule,
    pub path: Option<Pattern>,
    pub server: Option<Pattern>,
    pub tool: Option<Pattern>,
    /// The last day, in UTC, on which it applies.
    pub expires: Option<jiff::civil::Date>,
}

impl Ignore {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|last_day| {
            last_day
                < jiff::tz::Offset::UTC
                    .to_datetime(jiff::Timestamp::now())
                    .date()
        })
    }

    fn matches(&self, finding: &Finding, path: &str) -> bool {
        let server = finding.server.as_deref();
        self.rule == finding.rule
            && self
                .path
                .as_ref()
                .is_none_or(|pattern| pattern.covers(path))
            && self
                .server
                .as_ref()
                .is_none_or(|pattern| server.is_some_and(|name| pattern.matches(name)))
            && self
                .tool
                .as_ref()
                .is_none_or(|pattern| names_tool(pattern, finding))
    }

    /// Whether it is certain to hide all that `other` does, for as long.
    pub fn includes(&self, other: &Self) -> bool {
        self.rule == other.rule
            && self
                .expires
                .is_none_or(|end| other.expires.is_some_and(|sooner| sooner <= end))
            && is_as_wide(&self.server, &other.server, Pattern::matches_all_of)
            && is_as_wide(&self.tool, &other.tool, Pattern::matches_all_of)
            && is_as_wide(&self.path, &other.path, Pattern::covers_all_of)
    }

    /// The rule and all that narrows it. Two ignores with one description match the same findings.
    pub fn describe(&self) -> String {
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

/// No pattern at all is the widest.
fn is_as_wide(
    outer: &Option<Pattern>,
    inner: &Option<Pattern>,
    includes: fn(&Pattern, &Pattern) -> bool,
) -> bool {
    match (outer, inner) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some(outer), Some(inner)) => includes(outer, inner),
    }
}

fn names_tool(pattern: &Pattern, finding: &Finding) -> bool {
    let Some(tool) = &finding.tool else {
        return false;
    };
    pattern.matches(tool) || finding.server.is_some() && pattern.matches(&full_name(finding))
}

fn full_name(finding: &Finding) -> String {
    let server = finding.server.as_deref().unwrap_or_default();
    format!("{server}__{}", finding.tool.as_deref().unwrap_or_default())
}

impl Sifted for Ignore {
    fn literals(&self) -> Vec<&str> {
        let patterns = [&self.path, &self.server, &self.tool].into_iter().flatten();
        patterns
            .flat_map(Pattern::literals)
            .chain([self.rule.word()])
            .collect()
    }
}

impl Policy {
    pub(super) fn set_ignores(&mut self, ignores: Vec<Ignore>) {
        let paths = ignores.iter().filter_map(|ignore| ignore.path.clone());
        self.ignored_paths = Vec::from_iter(paths).into();
        self.ignores = ignores.into();
    }

    /// The ignores that match `finding` when its file is called `path`, expired ones too.
    pub fn ignores_matching(&self, finding: &Finding, path: &str) -> impl Iterator<Item = &Ignore> {
        let candidates = self
            .ignores
            .candidates(&[finding.rule.word(), path, &full_name(finding)]);
        candidates
            .into_iter()
            .filter(move |ignore| ignore.matches(finding, path))
    }

    pub fn ignores_at(&self, finding: &Finding, path: &str) -> bool {
        self.ignores_matching(finding, path)
            .any(|ignore| !ignore.has_expired())
    }
}
