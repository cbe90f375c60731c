//! `policy-changed`, for an edit to the policy.

use crate::analysis::policy::{Edit, Effect, List, Topic};
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::grant::Shift;
use crate::policy::Policy;
use crate::text::source::{Place, Side, Source, Span};
use crate::text::words::{Word, quote};
use crate::text::work::OverLimit;

pub fn edits(edits: &[Edit], old: &Policy, new: &Policy) -> Vec<Finding> {
    let mut findings = Findings::default();
    for Edit { shift, loosens } in edits {
        let place = match (&shift.about.topic, &shift.after) {
            (Topic::Value(keys), _) => place(old, new, keys),
            (Topic::RuleLevel(rule), _) => place(old, new, &["rules", rule.word()]),
            (Topic::Item { list, .. }, Some(after))
                if !matches!(list, List::Channels | List::SecondPerson) =>
            {
                after.place.clone()
            }
            (Topic::Allowlist(list) | Topic::Item { list, .. }, _) => place(old, new, list.keys()),
        };
        let finding = Finding::new(
            Rule::PolicyChanged,
            place,
            format!("the policy {}", describe(shift)),
        );
        findings.push(if *loosens {
            finding.label("this loosens the gate")
        } else {
            finding.severity(Severity::Note)
        });
    }
    findings.into_vec()
}

/// As near to `keys` as the new policy goes, or the old one if the file is gone.
fn place(old: &Policy, new: &Policy, keys: &[&str]) -> Place {
    let found = new.place_of(keys).or_else(|| old.place_of(keys));
    found.unwrap_or_else(|| new.place_or_blank(Span::default()))
}

fn describe(shift: &Shift<Topic>) -> String {
    match &shift.about.topic {
        Topic::Value(keys) => changed_value(&keys.join("."), shift),
        Topic::RuleLevel(rule) => changed_value(&format!("rules.{rule}"), shift),
        Topic::Allowlist(list) if shift.after.is_some() => {
            format!("now has `{}`", list.keys().join("."))
        }
        Topic::Allowlist(List::People) => {
            "no longer has `consent.people`, so anyone with write access may consent".to_owned()
        }
        Topic::Allowlist(list) => format!(
            "no longer has `{}`, so anything is allowed",
            list.keys().join(".")
        ),
        Topic::Item { list, item } if shift.after.is_some() => set_item(*list, item, shift),
        Topic::Item { list, item } => removed_item(*list, item),
    }
}

fn changed_value(key: &str, shift: &Shift<Topic>) -> String {
    let before = shift.before.as_ref().map_or("", |grant| &grant.target);
    format!(
        "changes `{key}` from {} to {}",
        quote(before),
        quote(&shift.about.target)
    )
}

fn set_item(list: List, item: &str, shift: &Shift<Topic>) -> String {
    let detail = &shift.about.target;
    match list {
        List::Modules | List::TrustedServers => {
            format!("adds {} to `{}`", quote(item), list.keys().join("."))
        }
        List::People => format!("adds {} to `consent.people`", quote(item)),
        List::SecondPerson => format!("now asks for a second person for `{item}`"),
        List::Channels => format!("opens the consent channel `{item}`"),
        List::Forbid => format!("now forbids {}", quote(item)),
        List::Exclude => format!("now excludes {}", quote(item)),
        List::Volatile => format!("now treats {item} as volatile"),
        List::Ignore => format!("now ignores {item}{detail}"),
        List::Servers if shift.before.is_some() => {
            format!("changes how it reaches the server {}", quote(item))
        }
        List::Servers => format!("adds the server {}", quote(item)),
        List::Skipped => format!("skips the server {}", quote(item)),
        List::Tools => format!("sets `{item}` to `{{{detail}}}`"),
    }
}

fn removed_item(list: List, item: &str) -> String {
    match list {
        List::Modules | List::TrustedServers => {
            format!("removes {} from `{}`", quote(item), list.keys().join("."))
        }
        List::People => format!("removes {} from `consent.people`", quote(item)),
        List::SecondPerson => format!("no longer asks for a second person for `{item}`"),
        List::Channels => format!("closes the consent channel `{item}`"),
        List::Forbid => format!("no longer forbids {}", quote(item)),
        List::Exclude => format!("no longer excludes {}", quote(item)),
        List::Volatile => format!("no longer treats {item} as volatile"),
        List::Ignore => format!("no longer ignores {item}"),
        List::Servers => format!("removes the server {}", quote(item)),
        List::Skipped => format!("no longer skips the server {}", quote(item)),
        List::Tools => format!("removes the entry for {}", quote(item)),
    }
}

pub fn irreversible(new: &Policy) -> Finding {
    let keys: &[&str] = if new.consent.channels.is_empty() {
        List::Channels.keys()
    } else if new.consent.bars_everyone() {
        List::People.keys()
    } else {
        &["rules", "policy-changed"]
    };
    let message =
        "under this policy nobody could consent to loosening it, so not even a revert would pass";
    Finding::new(Rule::PolicyChanged, place(new, new, keys), message)
        .severity(Severity::Error)
        .help("keep a consent channel open to someone, and `policy-changed` below `error`")
}

pub fn unworkable(new: &Policy, cause: &OverLimit) -> Finding {
    let message = format!("under this policy flowpin could not check the repository: {cause}");
    Finding::new(Rule::PolicyChanged, place(new, new, &["limits"]), message)
        .severity(Severity::Error)
}

/// For a change that edits a policy under which nothing can be checked.
pub fn outgrown(old: &Policy, new: &Policy, cause: &anyhow::Error) -> Finding {
    let message =
        format!("the base's policy cannot judge this change, so its own policy did: {cause}");
    Finding::new(Rule::PolicyChanged, place(old, new, &["limits"]), message)
}

/// For a change whose head can be checked, though its base cannot.
pub fn unchecked_base(old: &Policy, new: &Policy, cause: &anyhow::Error) -> Finding {
    let place = place(old, new, &["limits"]);
    let message = "the base cannot be checked, so each edited file counts as new, and what the \
                   change removes is not shown";
    let mut finding = Finding::new(Rule::UnexplainedChange, place, message);
    finding.details.push(format!("in the base, {cause}"));
    finding.help("a maintainer reads the whole change, and consents")
}

/// For a change that replaces an invalid policy at `path`, or deletes it.
pub fn mended(path: &str, new: &Policy) -> Finding {
    let source = new.source().cloned();
    let source = source.unwrap_or_else(|| Source::new(path, "", Side::Head));
    let message = "the base's policy is invalid, so this one is compared with the defaults";
    Finding::new(Rule::PolicyChanged, source.at(Span::default()), message)
        .help("a maintainer reads the whole policy, and consents")
}

/// `fault` is one that the change brings into a valid policy.
pub fn broken(fault: Finding) -> Finding {
    Finding {
        rule: Rule::PolicyChanged,
        severity: Severity::Error,
        message: format!("the change breaks the policy: {}", fault.message),
        ..fault
    }
}

/// Why the file that should hold a policy is not read.
pub enum Unreadable {
    TooLarge,
    TooManyLinks,
    /// What is unsafe about its path, as the revision words it.
    Unsafe(&'static str),
    InSubmodule,
    BrokenLink,
    Misnamed,
}

pub fn unreadable(path: &str, side: Side, cause: &Unreadable) -> Finding {
    let why = match cause {
        Unreadable::TooLarge => "is over 1 MiB",
        Unreadable::TooManyLinks => "lies behind too many links",
        Unreadable::Unsafe(why) => why,
        Unreadable::InSubmodule => "lies in a submodule",
        Unreadable::BrokenLink => "is a broken link",
        Unreadable::Misnamed => "must be named `flowpin.yml` to be read",
    };
    let place = Source::new(path, "", side).at(Span::default());
    Finding::new(Rule::PolicyChanged, place, format!("this file {why}"))
}

pub fn side_effects(effects: &[Effect], old: &Policy, new: &Policy) -> Vec<Finding> {
    let mut findings = Findings::default();
    for effect in effects {
        let what = match effect {
            Effect::Hides(finding) => format!(
                "no longer gates on `{}` at `{}`",
                finding.rule, finding.place
            ),
            Effect::LeavesUnread(path) => format!("now leaves {} unread", quote(path)),
            Effect::Uncovers(path) => format!(
                "no longer exempts {}, whose errors, pins or flow nobody has reviewed",
                quote(path)
            ),
            Effect::Raises { path, level } => format!(
                "raises the side effects of {} to `{level}`, so it could later call any such tool unreviewed",
                quote(path)
            ),
        };
        findings.push(Finding::new(
            Rule::PolicyChanged,
            place(old, new, &[]),
            format!("the policy {what}"),
        ));
    }
    findings.into_vec()
}
