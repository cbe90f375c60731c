//! A policy as grants, one for each thing that it says.

use std::collections::BTreeSet;

use jiff::civil::Date;
use smol_str::{SmolStr, format_smolstr};

use crate::finding::Rule;
use crate::grant::{Grant, Level, Power, digest};
use crate::policy::consent::Terms;
use crate::policy::forbid::Forbidden;
use crate::policy::{Ignore, Policy, SideEffect, ToolEntry};
use crate::text::source::{Span, Text};
use crate::text::words::Word;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A single value, by the keys that lead to it.
    Value(Vec<&'static str>),
    RuleLevel(Rule),
    /// That there is such a list at all.
    Allowlist(List),
    Item {
        list: List,
        item: SmolStr,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum List {
    Modules,
    TrustedServers,
    Forbid,
    Channels,
    People,
    SecondPerson,
    Exclude,
    Volatile,
    Ignore,
    Servers,
    Skipped,
    Tools,
}

impl List {
    pub fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Modules => &["schema_refs", "allow"],
            Self::TrustedServers => &["trusted_servers"],
            Self::Forbid => &["forbid"],
            Self::Channels => &["consent", "channels"],
            Self::People => &["consent", "people"],
            Self::SecondPerson => &["consent", "second_person"],
            Self::Exclude => &["exclude"],
            Self::Volatile => &["volatile"],
            Self::Ignore => &["ignore"],
            Self::Servers | Self::Skipped => &["servers"],
            Self::Tools => &["tools"],
        }
    }

    /// Only an allowlist means something else when it is absent than when it is empty.
    pub(super) fn is_in(self, policy: &Policy) -> bool {
        match self {
            Self::Modules => policy.allowed_modules.is_some(),
            Self::TrustedServers => policy.trusted_servers.is_some(),
            Self::People => !policy.consent.people.is_empty(),
            _ => true,
        }
    }
}

struct Grants<'p> {
    policy: &'p Policy,
    all: Vec<Grant<Topic>>,
}

pub fn grants(policy: &Policy) -> Vec<Grant<Topic>> {
    // No field is passed over with `..`, so that a new setting cannot be forgotten here.
    let Policy {
        file: _,
        ignored_paths: _,
        fallback: _,
        // It counts only in an organisation's file, any edit to which needs review.
        allow_ignores: _,
        allowed_modules,
        limits,
        exclude,
        on_drift,
        annotation_trust,
        max_side_effect_level,
        https_only,
        trusted_servers,
        forbid,
        tool_name_pattern,
        servers,
        skipped,
        tools,
        volatile,
        consent,
        levels,
        ignores,
    } = policy;
    let mut grants = Grants {
        policy,
        all: Vec::new(),
    };
    grants.allowlist(List::Modules, allowed_modules.as_deref());
    grants.allowlist(List::TrustedServers, trusted_servers.as_deref());

    for (name, limit, _) in limits.to_owned().by_name() {
        grants.ranked(&["limits", name], *limit as u64, limit);
    }
    grants.ranked(&["on_drift"], *on_drift as u64, on_drift);
    grants.ranked(&["https_only"], (!https_only).into(), https_only);
    grants.ranked(
        &["annotation_trust"],
        *annotation_trust as u64,
        annotation_trust,
    );
    let ceiling = max_side_effect_level.unwrap_or(SideEffect::Destructive);
    grants.ranked(&["max_side_effect_level"], ceiling as u64, ceiling);
    let pattern = tool_name_pattern
        .as_ref()
        .map_or("default", |regex| regex.as_str());
    grants.decided(Topic::Value(vec!["tool_name_pattern"]), pattern);
    for rule in Rule::ALL {
        let level = levels
            .get(rule)
            .map_or("default", |set| set.map_or("off", Word::word));
        grants.decided(Topic::RuleLevel(*rule), level);
    }

    grants.consent(consent);
    for Forbidden { key, written, .. } in forbid {
        let (item, power) = (
            format!("{key}: {written}"),
            Power::Restrains(SmolStr::default()),
        );
        grants.item(List::Forbid, &item, power, &item, written.span);
    }
    for pattern in exclude.iter() {
        grants.exemption(List::Exclude, &pattern.text, pattern.text.span);
    }
    for entry in volatile {
        let field = format!("`{}` of `{}`", entry.field.join("."), entry.subject.text);
        grants.item(
            List::Volatile,
            &field,
            Power::Gives(format_smolstr!("{:?}", entry.field)),
            &field,
            entry.span,
        );
    }
    grants.ignores(ignores);
    // A drift scan runs these commands and sends these headers, and skips a server that is gone.
    for server in servers {
        grants.item(
            List::Servers,
            &server.name,
            Power::Decides(digest(&server.entry)),
            &server.name,
            server.name.span,
        );
    }
    for skip in skipped {
        grants.exemption(List::Skipped, &skip.name, skip.reason.span);
    }
    for entry in tools.iter() {
        let (name, settings) = (&entry.pattern.text, tool_settings(entry));
        grants.item(
            List::Tools,
            name,
            Power::Decides(settings.as_str().into()),
            &settings,
            name.span,
        );
    }
    grants.all
}

impl Grants<'_> {
    fn add(&mut self, topic: Topic, power: Power, shown: &str, span: Span) {
        self.all.push(Grant::new(
            topic,
            power,
            shown,
            self.policy.place_or_blank(span),
        ));
    }

    fn ranked(&mut self, keys: &[&'static str], rank: u64, shown: impl ToString) {
        let power = Power::Level(Level { rank, default: 0 });
        self.add(
            Topic::Value(keys.to_vec()),
            power,
            &shown.to_string(),
            Span::default(),
        );
    }

    fn decided(&mut self, topic: Topic, value: &str) {
        self.add(topic, Power::Decides(value.into()), value, Span::default());
    }

    fn item(&mut self, list: List, item: &str, power: Power, shown: &str, span: Span) {
        self.add(
            Topic::Item {
                list,
                item: item.into(),
            },
            power,
            shown,
            span,
        );
    }

    fn exemption(&mut self, list: List, item: &str, span: Span) {
        self.item(list, item, Power::Gives(SmolStr::default()), item, span);
    }

    fn allowlist(&mut self, list: List, entries: Option<&[Text]>) {
        let Some(entries) = entries else {
            return;
        };
        self.add(
            Topic::Allowlist(list),
            Power::Restrains(SmolStr::default()),
            "",
            Span::default(),
        );
        for entry in entries {
            self.exemption(list, entry, entry.span);
        }
    }

    fn consent(&mut self, terms: &Terms) {
        let Terms {
            channels,
            people,
            second_person,
        } = terms;
        for channel in channels {
            self.exemption(List::Channels, channel.word(), Span::default());
        }
        for list in people {
            // GitHub ignores the case of logins and teams.
            let folded = list.iter().map(|entry| Text {
                value: entry.to_lowercase().into(),
                span: entry.span,
            });
            self.allowlist(List::People, Some(&Vec::from_iter(folded)));
        }
        for rule in second_person {
            let power = Power::Restrains(SmolStr::default());
            self.item(List::SecondPerson, rule.word(), power, "", Span::default());
        }
    }

    /// Of two that ignore the same, the one that lasts longer comes last and counts.
    fn ignores(&mut self, ignores: &[Ignore]) {
        let mut ignores: Vec<&Ignore> = ignores.iter().collect();
        ignores.sort_by_key(|ignore| lifetime(ignore));
        for ignore in ignores {
            let until = ignore
                .expires
                .map_or_else(String::new, |date| format!(" until {date}"));
            let power = Power::Level(Level {
                rank: lifetime(ignore),
                default: 0,
            });
            self.item(List::Ignore, &ignore.describe(), power, &until, ignore.span);
        }
    }
}

/// Above zero, and greater for an ignore that lasts longer.
fn lifetime(ignore: &Ignore) -> u64 {
    ignore.expires.map_or(u64::MAX, |last_day| {
        1 + last_day.duration_since(Date::MIN).as_secs().unsigned_abs()
    })
}

fn tool_settings(entry: &ToolEntry) -> String {
    let ToolEntry {
        pattern: _,
        place: _,
        layer: _,
        permission,
        side_effects,
        idempotent,
        supports_dry_run,
        labels,
    } = entry;
    let labels = labels.as_ref().map(|labels| {
        let words: BTreeSet<&str> = labels.iter().map(|label| label.word()).collect();
        Vec::from_iter(words).join(", ")
    });
    let settings = [
        permission.map(|value| format!("policy: {value}")),
        side_effects.map(|value| format!("side_effects: {value}")),
        idempotent.map(|value| format!("idempotent: {value}")),
        supports_dry_run.map(|value| format!("supports_dry_run: {value}")),
        labels.map(|labels| format!("labels: [{labels}]")),
    ];
    settings
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}
