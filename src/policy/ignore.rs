//! The entries under `ignore`.

use jiff::civil::Date;

use super::Pattern;
use crate::finding::{Finding, Rule};
use crate::text::source::Span;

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
    pub fn has_expired(&self, today: Date) -> bool {
        self.expires.is_some_and(|last_day| last_day < today)
    }

    pub fn matches(&self, finding: &Finding) -> bool {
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

pub fn today() -> Date {
    jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date()
}
