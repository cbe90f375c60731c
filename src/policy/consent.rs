//! Whether a maintainer has agreed to what a change newly permits.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;

use super::Policy;
use crate::finding::Rule;
use crate::text::source::Text;
use crate::text::words::{Word, quote, quote_all, word_enum};

word_enum! { Channel { Review = "review", Author = "author", Push = "push" } }

/// Who may consent, and how: everything under `consent`.
#[derive(Clone, Debug)]
pub struct Terms {
    pub channels: Vec<Channel>,
    /// The list `people` of each policy that has one. A person must be on all of them.
    pub people: Vec<Vec<Text>>,
    /// The rules for which the author's own consent is not enough.
    pub second_person: Vec<Rule>,
}

/// An entry of `people`.
pub enum Party<'a> {
    Login(&'a str),
    Team {
        organisation: &'a str,
        slug: &'a str,
    },
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            channels: vec![Channel::Review, Channel::Author],
            people: Vec::new(),
            second_person: Vec::new(),
        }
    }
}

impl Terms {
    /// Leaves only what `other` allows too.
    pub fn restrict_to(&mut self, other: &Self) {
        self.channels
            .retain(|channel| other.channels.contains(channel));
        self.people.extend(other.people.iter().cloned());
        self.second_person.extend(&other.second_person);
        self.second_person.sort();
        self.second_person.dedup();
    }

    /// `author` and `push` are both a person's consent to their own change.
    pub fn accepts(&self, channel: Channel) -> bool {
        self.channels.contains(&channel)
            && (channel == Channel::Review || self.second_person.is_empty())
    }

    pub fn bars_everyone(&self) -> bool {
        self.channels.is_empty() || self.people.iter().any(Vec::is_empty)
    }

    /// What `people` and `second_person` ask for, as sentences that each end in a space.
    pub fn conditions(&self) -> String {
        let mut text = String::new();
        if !self.second_person.is_empty() {
            let rules = quote_all(self.second_person.iter().map(|rule| rule.word()), "and");
            text += &format!(
                "For {rules} the policy asks for a second person, so the author's own consent is not enough. "
            );
        }
        let names = |list: &Vec<Text>| quote_all(list.iter().map(|name| &name.value), "or");
        text + &match &self.people[..] {
            [] => String::new(),
            lists if lists.iter().any(Vec::is_empty) => {
                "The policy's `consent.people` lists nobody. ".to_owned()
            }
            [list] => format!("Only {} may consent. ", names(list)),
            lists => format!(
                "Only someone on both policies' lists may consent: {}. ",
                Vec::from_iter(lists.iter().map(names)).join("; and ")
            ),
        }
    }
}

impl<'a> Party<'a> {
    pub fn of(entry: &'a str) -> Self {
        let team = entry.strip_prefix('@').and_then(|it| it.split_once('/'));
        team.map_or(Self::Login(entry), |(organisation, slug)| Self::Team {
            organisation,
            slug,
        })
    }

    /// Why nobody could match `entry`, with the spelling that was probably meant.
    pub fn fault_of(entry: &str) -> Option<String> {
        let is_name = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphanumeric())
                && name
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        let is_valid = |entry: &str| match Party::of(entry) {
            Party::Login(login) => is_name(login),
            Party::Team { organisation, slug } => is_name(organisation) && is_name(slug),
        };
        if is_valid(entry) {
            return None;
        }
        if entry.ends_with("[bot]") {
            return Some(format!("{} is a bot, and bots never consent", quote(entry)));
        }
        let name = entry.trim().trim_start_matches('@');
        let meant = if name.contains('/') {
            format!("@{}", name.to_lowercase().replace(' ', "-"))
        } else {
            name.to_owned()
        };
        let advice = if is_valid(&meant) {
            format!("write `\"{meant}\"`")
        } else {
            "write one as `octo-lead` or `\"@example/security\"`".to_owned()
        };
        Some(format!(
            "{} is no login and no team; {advice}",
            quote(entry)
        ))
    }
}

/// Whether `list` has `login` itself, and not through a team.
pub fn names(list: &[Text], login: &str) -> bool {
    let mut parties = list.iter().map(|entry| Party::of(entry));
    parties.any(|party| matches!(party, Party::Login(listed) if is_same_login(listed, login)))
}

/// A caller may write a login as it is mentioned, with an `@`.
fn is_same_login(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|login| login.trim().trim_start_matches('@'));
    one.eq_ignore_ascii_case(other)
}

impl Policy {
    /// Whether going from this policy to `later` could let a finding of `rule` escape its second
    /// person. Such an edit needs one too, or an author could do alone in two changes what they
    /// cannot do in one.
    pub fn could_lift_second_person(&self, rule: Rule, later: &Self) -> bool {
        let ignores = |policy: &Self, rule: Rule| {
            let ignores = policy.ignores.iter().filter(|ignore| ignore.rule == rule);
            HashSet::<_>::from_iter(ignores.map(|ignore| (ignore.describe(), ignore.expires)))
        };
        let exclusions = |policy: &Self| {
            HashSet::<_>::from_iter(policy.exclude.iter().map(|it| it.text.value.clone()))
        };
        let loosens = |rule| {
            later.level_of(rule) < self.level_of(rule)
                || !ignores(later, rule).is_subset(&ignores(self, rule))
        };
        self.consent.second_person.contains(&rule)
            && (!later.consent.second_person.contains(&rule)
                || loosens(rule)
                // The next edit to the policy might then need nobody's consent.
                || loosens(Rule::PolicyChanged)
                || !exclusions(later).is_subset(&exclusions(self)))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Consent {
    /// A GitHub login, or the name that the caller gave.
    pub by: String,
    /// A [`Channel`]'s word, or `caller`.
    pub channel: &'static str,
    /// `None` if folders were compared, or the change is not all committed.
    pub commit: Option<String>,
    /// Of the review or the author's last push, or else of the check. `None` only in a log.
    pub time: Option<String>,
}

/// The time of this check, to the second, as GitHub writes its own.
pub fn now() -> String {
    format!("{:.0}", Timestamp::now())
}

impl std::fmt::Display for Consent {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} consented", quote(&self.by))?;
        if let Some(commit) = &self.commit {
            write!(out, " to commit `{}`", commit.get(..12).unwrap_or(commit))?;
        }
        write!(out, " (channel: {})", self.channel)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Decision {
    /// Nobody was asked: there is no pull request, or nothing in it needs consent.
    #[default]
    NotAsked,
    Granted(Consent),
    /// The change is already merged or queued, so `review` findings no longer gate.
    AlreadyMade,
    /// Says why, and who can unblock the check and how.
    Withheld(String),
}

impl Decision {
    /// The caller vouches that `name` consented to the change that `author` made.
    pub fn vouched(
        name: &str,
        author: Option<&str>,
        commit: Option<String>,
        terms: &Terms,
    ) -> Self {
        if terms.channels.is_empty() {
            let why = "The policy closes every consent channel, so `--consent-by` does not count.";
            return Self::Withheld(why.into());
        }
        let needs_second = !terms.second_person.is_empty();
        let fault = if let Some(list) = terms.people.iter().find(|list| !names(list, name)) {
            let has_teams = list.iter().any(|entry| entry.starts_with('@'));
            let teams = if has_teams {
                ", and only the action can look up a team"
            } else {
                ""
            };
            format!("{} is not named in `consent.people`{teams}.", quote(name))
        } else if needs_second && author.is_none() {
            "Say who made the change with `--author NAME`.".to_owned()
        } else if needs_second && author.is_some_and(|author| is_same_login(author, name)) {
            format!("{} made the change.", quote(name))
        } else {
            return Self::Granted(Consent {
                by: name.to_owned(),
                channel: "caller",
                commit,
                time: Some(now()),
            });
        };
        Self::Withheld(terms.conditions() + &fault)
    }

    pub fn is_favourable(&self) -> bool {
        matches!(self, Self::Granted(_) | Self::AlreadyMade)
    }
}
