//! What has happened to a pull request, as far as consent depends on it.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::api::Api;
use super::event::User;

/// An update this soon after a review was submitted is GitHub's own, and no edit.
const SUBMISSION_TIME: SignedDuration = SignedDuration::from_secs(5);

/// Oldest first.
pub struct Timeline(Vec<Entry>);

/// Each kind of entry has only some of these fields.
#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    event: String,
    id: Option<u64>,
    actor: Option<User>,
    assignee: Option<User>,
    created_at: Option<Time>,
    updated_at: Option<Time>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Time(Timestamp);

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

/// False unless both are known.
pub fn is_after(time: Option<Time>, limit: Option<Time>) -> bool {
    time.zip(limit).is_some_and(|(time, limit)| time > limit)
}

impl Timeline {
    pub fn of(api: &Api, number: u64, until: Option<Time>) -> Result<Self> {
        let mut entries: Vec<Entry> = api.get_all(&format!("issues/{number}/timeline"), "")?;
        entries.retain(|entry| !is_after(entry.created_at, until));
        Ok(Self(entries))
    }

    /// What has since made the pull request another change than the one that was reviewed. A
    /// review's `commit_id` cannot tell, since GitHub may move it to the new head.
    pub fn rewrite_since(&self, reviewed: Option<Time>) -> Option<&'static str> {
        let mut later = self
            .0
            .iter()
            .filter(|entry| !is_after(reviewed, entry.created_at));
        later.find_map(|entry| match entry.event.as_str() {
            "base_ref_changed" | "automatic_base_change_succeeded" => {
                Some("the base branch was changed")
            }
            "base_ref_force_pushed" => Some("the base branch was force-pushed"),
            "head_ref_force_pushed" => Some("the branch was force-pushed"),
            _ => None,
        })
    }

    /// Another base can bring commits into the change that `author` never pushed.
    pub fn was_base_changed_by_other_than(&self, author: &User) -> bool {
        self.entries("base_ref_changed")
            .chain(self.entries("base_ref_force_pushed"))
            .any(|entry| !entry.actor.as_ref().is_some_and(|actor| actor.is(author)))
    }

    /// Anyone with write access can edit the text of another person's review.
    pub fn was_edited(&self, review: u64, submitted: Option<Time>) -> bool {
        self.entries("reviewed")
            .filter(|entry| entry.id == Some(review))
            .filter_map(|entry| entry.updated_at.zip(submitted))
            .any(|(updated, submitted)| updated.0.duration_since(submitted.0) > SUBMISSION_TIME)
    }

    /// Whether `person` set `agent` to work on the pull request that it opened, or was assigned by it.
    /// Unlike the pull request's list of assignees, this record cannot be edited.
    pub fn set_to_work(&self, agent: &User, person: &User) -> bool {
        let start = self.entries("copilot_work_started").next();
        let starter = start.and_then(|entry| entry.actor.as_ref());
        let mut requesters = starter.into_iter().chain(self.paired_with(agent));
        requesters.any(|requester| requester.is(person))
    }

    /// Whether only people assigned `person`, and the agent works for someone else. Who started
    /// Copilot does not show the latter, since asking it for a review leaves the same entry.
    pub fn was_brought_in_later(&self, agent: &User, person: &User) -> bool {
        let own = self
            .assignments()
            .filter(|(_, assignee)| assignee.is(person));
        let assigners = Vec::from_iter(own.map(|(actor, _)| actor));
        !assigners.is_empty()
            && assigners.iter().all(|assigner| !assigner.is_bot())
            && self.paired_with(agent).any(|other| !other.is_bot())
    }

    /// Those who assigned `agent`, and those whom it assigned.
    fn paired_with(&self, agent: &User) -> impl Iterator<Item = &User> {
        self.assignments().filter_map(move |pair| match pair {
            (actor, assignee) if actor.is(agent) => Some(assignee),
            (actor, assignee) if assignee.is(agent) => Some(actor),
            _ => None,
        })
    }

    /// Who assigned whom.
    fn assignments(&self) -> impl Iterator<Item = (&User, &User)> {
        let entries = self.entries("assigned");
        entries.filter_map(|entry| entry.actor.as_ref().zip(entry.assignee.as_ref()))
    }

    fn entries(&self, event: &'static str) -> impl Iterator<Item = &Entry> {
        self.0.iter().filter(move |entry| entry.event == event)
    }
}
