//! Consent to a push: a merged pull request brought it, or the policy trusts whoever pushes.

use anyhow::Result;
use gix::ObjectId;
use serde::Deserialize;

use super::api::Api;
use super::consent::{Outcome, failed_lookup};
use super::event::{Object, Push, User};
use super::objects::Objects;
use super::timeline::Time;
use super::{activity, people};
use crate::policy::consent::{Channel, Consent, Decision, Terms, now};
use crate::text::words::Word;

/// Each commit of a rebase merge can cost two requests.
const MAX_COMMITS: usize = 100;

#[derive(Deserialize)]
pub struct MergedPull {
    #[serde(default)]
    pub number: u64,
    /// `None` only in GitHub's reply, which lists open ones too.
    pub merged_at: Option<Time>,
    merge_commit_sha: Option<String>,
    base: BaseBranch,
}

#[derive(Deserialize)]
struct BaseBranch {
    #[serde(rename = "ref")]
    name: String,
}

impl MergedPull {
    pub fn ends_at(&self, commit: ObjectId) -> bool {
        self.merge_commit_sha == Some(commit.to_string())
    }
}

pub fn resolve(objects: &Objects, push: &Push, terms: &Terms) -> Decision {
    let why = match was_merged(objects, push) {
        Ok(true) => return Decision::AlreadyMade,
        Ok(false) => "No merged pull request brought this push, so nobody has consented.".into(),
        Err(error) => failed_lookup(&objects.api, &error),
    };
    let advice = match by_pushing(
        &objects.api,
        push.pusher(),
        push.after.0,
        Some(now()),
        terms,
    ) {
        Ok(Outcome::Given(consent)) => return Decision::Granted(consent),
        Ok(Outcome::Lacking(advice)) => advice,
        Err(error) => failed_lookup(&objects.api, &error),
    };
    Decision::Withheld(format!(
        "{why} Read the `review` findings, and revert what you do not want. {}",
        advice.trim_end()
    ))
}

/// Whether pushing `commit` at `time` was itself consent.
pub fn by_pushing(
    api: &Api,
    pusher: Option<User>,
    commit: ObjectId,
    time: Option<String>,
    terms: &Terms,
) -> Result<Outcome> {
    let why = match pusher.filter(|pusher| !pusher.is_bot()) {
        _ if !terms.second_person.is_empty() => terms.conditions(),
        _ if !terms.accepts(Channel::Push) => {
            "If maintainers may push such changes, add `push` to the policy's `consent.channels`. "
                .into()
        }
        None => "The channel `push` counts only for a person's push. ".into(),
        Some(pusher) if !people::is_listed(api, &pusher, terms)? => terms.conditions(),
        Some(pusher) => {
            return Ok(Outcome::Given(Consent {
                by: pusher.login,
                channel: Channel::Push.word(),
                commit: Some(commit.to_string()),
                time,
            }));
        }
    };
    Ok(Outcome::Lacking(why))
}

fn was_merged(objects: &Objects, push: &Push) -> Result<bool> {
    let Some(branch) = push.reference.strip_prefix("refs/heads/") else {
        return Ok(false);
    };
    if push.forced || push.before.0.is_null() {
        return Ok(false);
    }
    // The activity list decides where it can. GitHub also calls a pull request merged when someone
    // pushes its commits past the checks.
    if let Some(is_merge) = activity::is_merge(&objects.api, push)? {
        return Ok(is_merge);
    }
    let after = push.after.0;
    let merged = pulls_merged_into(branch, &objects.api, after)?;
    Ok(merged.iter().any(|pull| pull.ends_at(after))
        && are_earlier_commits_merged(objects, push, branch)?)
}

/// One push could hold a merged pull request on top of a commit that nobody reviewed.
fn are_earlier_commits_merged(objects: &Objects, push: &Push, branch: &str) -> Result<bool> {
    let mut commit = push.after.0;
    for _ in 0..MAX_COMMITS {
        match first_parent(objects, commit)? {
            Some(parent) if parent == push.before.0 => return Ok(true),
            Some(parent) if !pulls_merged_into(branch, &objects.api, parent)?.is_empty() => {
                commit = parent;
            }
            _ => break,
        }
    }
    Ok(false)
}

fn pulls_merged_into(branch: &str, api: &Api, commit: ObjectId) -> Result<Vec<MergedPull>> {
    let mut pulls = merged_pulls(api, commit)?;
    pulls.retain(|pull| pull.base.name == branch);
    Ok(pulls)
}

/// Those that brought `commit`.
pub fn merged_pulls(api: &Api, commit: ObjectId) -> Result<Vec<MergedPull>> {
    let mut pulls: Vec<MergedPull> = api.get_all(&format!("commits/{commit}/pulls"), "")?;
    pulls.retain(|pull| pull.merged_at.is_some());
    Ok(pulls)
}

fn first_parent(objects: &Objects, commit: ObjectId) -> Result<Option<ObjectId>> {
    #[derive(Deserialize)]
    struct Commit {
        parents: Vec<Object>,
    }
    let local = objects.local.as_ref();
    if let Some(parents) = local.and_then(|local| local.parents(commit)) {
        return Ok(parents.first().copied());
    }
    let remote: Commit = objects.api.get(&format!("git/commits/{commit}"))?;
    Ok(remote.parents.first().map(|parent| parent.sha.0))
}
