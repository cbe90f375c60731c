//! `policy-changed`: what an edit to the policy does, and whether that loosens the gate.

use std::collections::BTreeSet;

use crate::finding::{Finding, Findings, Rule, Severity};
use crate::policy::{DataLabel, Ignore, Permission, Policy, SideEffect, ToolEntry, Volatile};
use crate::text::source::{Place, Span, Text};
use crate::text::words::{Word, quote};

/// A missing file stands for the defaults.
pub fn changes(old: &Policy, new: &Policy) -> Vec<Finding> {
    let mut edits = Edits {
        old,
        new,
        findings: Findings::default(),
    };
    edits.allowlist(
        &["schema_refs", "allow"],
        old.allowed_modules.as_deref(),
        new.allowed_modules.as_deref(),
    );
    edits.allowlist(
        &["trusted_servers"],
        old.trusted_servers.as_deref(),
        new.trusted_servers.as_deref(),
    );
    edits.settings();
    edits.levels();
    edits.exemptions();
    edits.servers();
    edits.tools();
    edits.findings.into_vec()
}

struct Edits<'p> {
    old: &'p Policy,
    new: &'p Policy,
    findings: Findings,
}

/// The items of `items` whose key none of `others` has.
fn only_in<'a, T, K: Ord>(items: &'a [T], others: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<&'a T> {
    let known: BTreeSet<K> = others.iter().map(&key).collect();
    items
        .iter()
        .filter(|&item| !known.contains(&key(item)))
        .collect()
}

impl Edits<'_> {
    fn report(&mut self, place: Option<Place>, loosens: bool, what: String) {
        let Some(place) = place else { return };
        let finding = Finding::new(Rule::PolicyChanged, place, format!("the policy {what}"));
        self.findings.push(if loosens {
            finding.label("this loosens the gate")
        } else {
            finding.severity(Severity::Note)
        });
    }

    fn at_key(&mut self, keys: &[&str], loosens: bool, what: String) {
        self.report(
            self.new.place_of(keys).or_else(|| self.old.place_of(keys)),
            loosens,
            what,
        );
    }

    fn at_span(&mut self, span: Span, loosens: bool, what: String) {
        self.report(self.new.at(span), loosens, what);
    }

    fn setting(&mut self, keys: &[&str], old: impl ToString, new: impl ToString, loosens: bool) {
        let (old, new) = (old.to_string(), new.to_string());
        if old != new {
            self.at_key(
                keys,
                loosens,
                format!(
                    "changes `{}` from {} to {}",
                    keys.join("."),
                    quote(&old),
                    quote(&new)
                ),
            );
        }
    }

    fn allowlist(&mut self, keys: &[&str], old: Option<&[Text]>, new: Option<&[Text]>) {
        let name = keys.join(".");
        match (old, new) {
            (None, None) => {}
            (None, Some(_)) => self.at_key(keys, false, format!("now has `{name}`")),
            (Some(_), None) => self.at_key(
                keys,
                true,
                format!("no longer has `{name}`, so anything is allowed"),
            ),
            (Some(old), Some(new)) => {
                for added in only_in(new, old, |entry| &entry.value) {
                    let narrows =
                        keys[0] == "schema_refs" && crate::policy::modules::is_allowed(added, old);
                    self.at_span(
                        added.span,
                        !narrows,
                        format!("adds {} to `{name}`", quote(added)),
                    );
                }
                for removed in only_in(old, new, |entry| &entry.value) {
                    self.at_key(
                        keys,
                        false,
                        format!("removes {} from `{name}`", quote(removed)),
                    );
                }
            }
        }
    }

    fn settings(&mut self) {
        let (old, new) = (self.old, self.new);
        let (mut old_limits, mut new_limits) = (old.limits, new.limits);
        for ((name, before, _), (_, after, _)) in
            old_limits.by_name().into_iter().zip(new_limits.by_name())
        {
            self.setting(&["limits", name], *before, *after, after > before);
        }
        self.setting(
            &["on_drift"],
            old.on_drift,
            new.on_drift,
            new.on_drift > old.on_drift,
        );
        self.setting(
            &["https_only"],
            old.https_only,
            new.https_only,
            old.https_only,
        );
        // `cap` gives every tool a level, and `ignore` gives none a level.
        let trusts = (old.annotation_trust, new.annotation_trust);
        self.setting(
            &["annotation_trust"],
            trusts.0,
            trusts.1,
            trusts.1 > trusts.0,
        );
        let ceilings = [old, new].map(|policy| {
            policy
                .max_side_effect_level
                .unwrap_or(SideEffect::Destructive)
        });
        self.setting(
            &["max_side_effect_level"],
            ceilings[0],
            ceilings[1],
            ceilings[1] > ceilings[0],
        );
        let patterns = [old, new].map(|policy| {
            policy
                .tool_name_pattern
                .as_ref()
                .map_or("the default", |regex| regex.as_str())
        });
        self.setting(&["tool_name_pattern"], patterns[0], patterns[1], true);
        for (from, to, verb) in [(old, new, "opens"), (new, old, "closes")] {
            for channel in only_in(&to.consent_channels, &from.consent_channels, |channel| {
                channel
            }) {
                self.at_key(
                    &["consent", "channels"],
                    verb == "opens",
                    format!("{verb} the consent channel `{channel}`"),
                );
            }
        }
    }

    fn levels(&mut self) {
        for &rule in Rule::ALL {
            let [old, new] = [self.old, self.new].map(|policy| policy.levels.get(&rule).copied());
            let effective =
                |level: Option<Option<Severity>>| level.unwrap_or(Some(rule.info().severity));
            // Left alone, a rule may grade a finding above its usual severity; a set level stops that.
            let caps_errors =
                old.is_none() && rule.may_raise_severity() && new != Some(Some(Severity::Error));
            let show = |level: Option<Option<Severity>>| {
                level.map_or("its default", |set| set.map_or("off", Word::word))
            };
            self.setting(
                &["rules", rule.word()],
                show(old),
                show(new),
                effective(new) < effective(old) || caps_errors,
            );
        }
    }

    fn exemptions(&mut self) {
        let (old, new) = (self.old, self.new);
        for added in only_in(&new.exclude, &old.exclude, |pattern| &pattern.text.value) {
            self.at_span(
                added.text.span,
                true,
                format!("now excludes {}", quote(&added.text)),
            );
        }
        for removed in only_in(&old.exclude, &new.exclude, |pattern| &pattern.text.value) {
            self.at_key(
                &["exclude"],
                false,
                format!("no longer excludes {}", quote(&removed.text)),
            );
        }
        let describe =
            |entry: &Volatile| format!("`{}` of `{}`", entry.field.join("."), entry.subject.text);
        for added in only_in(&new.volatile, &old.volatile, describe) {
            self.at_span(
                added.span,
                true,
                format!("now treats {} as volatile", describe(added)),
            );
        }
        for removed in only_in(&old.volatile, &new.volatile, describe) {
            self.at_key(
                &["volatile"],
                false,
                format!("no longer treats {} as volatile", describe(removed)),
            );
        }
        let last_day = |ignore: &Ignore| ignore.expires.unwrap_or(jiff::civil::Date::MAX);
        for added in only_in(&new.ignores, &old.ignores, |ignore| {
            (ignore.describe(), ignore.expires)
        }) {
            let what = added.describe();
            let shortens = old.ignores.iter().any(|was| {
                was.rule == added.rule && last_day(was) > last_day(added) && was.describe() == what
            });
            let until = added
                .expires
                .map_or_else(String::new, |date| format!(" until {date}"));
            self.at_span(added.span, !shortens, format!("now ignores {what}{until}"));
        }
        for removed in only_in(&old.ignores, &new.ignores, Ignore::describe) {
            self.at_key(
                &["ignore"],
                false,
                format!("no longer ignores {}", removed.describe()),
            );
        }
    }

    /// A drift scan runs these commands and sends these headers, and skips a server that is gone.
    fn servers(&mut self) {
        let (old, new) = (self.old, self.new);
        for server in &new.servers {
            let verb = match old
                .servers
                .iter()
                .find(|was| was.name.value == server.name.value)
            {
                Some(was) if was.entry.same(&server.entry) => continue,
                Some(_) => "changes how it reaches",
                None => "adds",
            };
            self.at_span(
                server.name.span,
                true,
                format!("{verb} the server {}", quote(&server.name)),
            );
        }
        for skip in only_in(&new.skipped, &old.skipped, |skip| &skip.name.value) {
            self.at_span(
                skip.reason.span,
                true,
                format!("skips the server {}", quote(&skip.name)),
            );
        }
        for removed in only_in(&old.servers, &new.servers, |server| &server.name.value) {
            self.at_key(
                &["servers"],
                true,
                format!("removes the server {}", quote(&removed.name)),
            );
        }
    }

    fn tools(&mut self) {
        let (old, new) = (self.old, self.new);
        // Each edit is weighed against every old entry, so past this many they all count as loosening.
        const MOST_WEIGHED: usize = 200;
        for (index, entry) in only_in(&new.tools, &old.tools, describe_tool)
            .into_iter()
            .enumerate()
        {
            let was = || {
                old.tools
                    .iter()
                    .find(|was| was.pattern.text.value == entry.pattern.text.value)
            };
            let loosens = index >= MOST_WEIGHED
                || overrides_stricter(entry, old)
                || was().is_some_and(|was| drops_a_setting(was, entry));
            self.at_span(
                entry.pattern.text.span,
                loosens,
                format!("sets {}", describe_tool(entry)),
            );
        }
        for removed in only_in(&old.tools, &new.tools, |entry| &entry.pattern.text.value) {
            self.at_key(
                &["tools"],
                true,
                format!("removes the entry for {}", quote(&removed.pattern.text)),
            );
        }
    }
}

fn describe_tool(entry: &ToolEntry) -> String {
    let labels = entry.labels.as_ref().map(|labels| {
        labels
            .iter()
            .map(|label| label.word())
            .collect::<BTreeSet<_>>()
    });
    let settings = [
        entry.permission.map(|value| format!("policy: {value}")),
        entry
            .side_effects
            .map(|value| format!("side_effects: {value}")),
        entry.idempotent.map(|value| format!("idempotent: {value}")),
        entry
            .supports_dry_run
            .map(|value| format!("supports_dry_run: {value}")),
        labels.map(|labels| format!("labels: [{}]", Vec::from_iter(labels).join(", "))),
    ];
    format!(
        "`{}` to `{{{}}}`",
        entry.pattern.text,
        settings
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn drops_a_setting(was: &ToolEntry, now: &ToolEntry) -> bool {
    let set = |entry: &ToolEntry| {
        [
            entry.permission.is_some(),
            entry.side_effects.is_some(),
            entry.idempotent.is_some(),
            entry.labels.is_some(),
        ]
    };
    set(was)
        .into_iter()
        .zip(set(now))
        .any(|(was_set, is_set)| was_set && !is_set)
}

/// Whether some tool could be treated more leniently under `entry` than under `old`.
fn overrides_stricter(entry: &ToolEntry, old: &Policy) -> bool {
    let before = old.treatment(&entry.pattern.text);
    // Two globs may overlap though neither matches the other's text.
    let rivals = || {
        old.tools
            .iter()
            .filter(|other| entry.pattern.is_glob() && other.pattern.is_glob())
    };
    let permission = before
        .permission
        .map(|(value, _)| value)
        .max(rivals().filter_map(|other| other.permission).max());
    // With no setting, a tool's annotations and inferred labels applied, and those could be anything.
    let side_effects = before
        .side_effects
        .map_or(SideEffect::Destructive, |(value, _)| value);
    let side_effects = rivals()
        .filter_map(|other| other.side_effects)
        .fold(side_effects, SideEffect::max);
    let labels = before.labels.map_or(DataLabel::ALL, |(labels, _)| labels);
    let mut labels = labels.iter().chain(
        rivals()
            .filter_map(|other| other.labels.as_deref())
            .flatten(),
    );
    entry.permission.is_some_and(|now| Some(now) < permission)
        // An explicit `allow` also excuses a destructive tool from needing approval.
        || entry.permission == Some(Permission::Allow) && permission.is_none()
        || entry.side_effects.is_some_and(|now| now < side_effects)
        || entry.labels.as_ref().is_some_and(|now| labels.any(|label| !now.contains(label)))
        || entry.idempotent == Some(true) && !matches!(before.idempotent, Some((true, _)))
}
