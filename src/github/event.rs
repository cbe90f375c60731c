//! The event that started the job, from the runner's variables and the payload.

use anyhow::{Context, Result};
use gix::ObjectId;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::variable;
use crate::revision::git::SHA256_IS_UNSUPPORTED;

pub struct Event {
    pub trigger: Trigger,
    /// `GITHUB_SHA`, whose meaning depends on the event.
    pub commit: Option<ObjectId>,
    pub default_branch: Option<String>,
}

pub enum Trigger {
    /// With `is_target`, the event's commit is the default branch and not a test merge.
    PullRequest {
        pull: Box<PullRequest>,
        is_target: bool,
    },
    MergeGroup(MergeGroup),
    Push(Push),
    /// A schedule, a manual run or any other event that brings no change.
    Other,
}

/// A commit, tree or blob id.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(try_from = "String")]
pub struct Sha(pub ObjectId);

impl TryFrom<String> for Sha {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if is_sha256(&text) {
            return Err(SHA256_IS_UNSUPPORTED);
        }
        ObjectId::from_hex(text.as_bytes())
            .map(Self)
            .map_err(|_| "a git id is not 40 hex digits")
    }
}

fn is_sha256(id: &str) -> bool {
    id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A reply, or part of one, that names a git object.
#[derive(Deserialize)]
pub struct Object {
    pub sha: Sha,
}

#[derive(Deserialize)]
pub struct PullRequest {
    #[serde(default)]
    pub number: u64,
    pub user: Option<User>,
    pub head: Branch,
    pub base: Branch,
}

#[derive(Deserialize)]
pub struct Branch {
    pub sha: Sha,
    #[serde(rename = "ref")]
    pub name: Option<String>,
    /// Null once a fork is deleted.
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: Option<String>,
    default_branch: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
pub struct MergeGroup {
    pub base_sha: Sha,
    pub head_sha: Sha,
}

#[derive(Deserialize)]
pub struct Push {
    /// All zeros for a new ref.
    pub before: Sha,
    /// All zeros for a deleted ref.
    pub after: Sha,
    #[serde(default)]
    pub forced: bool,
    #[serde(default, rename = "ref")]
    pub reference: String,
    sender: Option<User>,
    pusher: Option<Pusher>,
}

#[derive(Deserialize)]
struct Pusher {
    name: String,
}

impl Push {
    /// GitHub promises only `pusher`, but only `sender` gives the kind of account.
    pub fn pusher(&self) -> Option<User> {
        let named = self.pusher.as_ref().map(|pusher| User {
            login: pusher.name.clone(),
            kind: None,
        });
        self.sender.clone().or(named)
    }
}

impl User {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.login.ends_with("[bot]")
    }

    /// Update bots act unasked, so whoever they assign is a reviewer.
    pub fn may_be_coding_agent(&self) -> bool {
        self.is_bot() && !matches!(self.login.as_str(), "dependabot[bot]" | "renovate[bot]")
    }

    pub fn is(&self, other: &User) -> bool {
        self.login.eq_ignore_ascii_case(&other.login)
    }
}

impl Branch {
    /// `OWNER/NAME`.
    pub fn repository(&self) -> Option<String> {
        self.repo.as_ref()?.full_name.clone()
    }
}

impl PullRequest {
    /// A branch that is not known to be in this repository counts as a fork's.
    pub fn is_from_fork(&self) -> bool {
        let this = self
            .base
            .repository()
            .or_else(|| variable("GITHUB_REPOSITORY"));
        !self
            .head
            .repository()
            .zip(this)
            .is_some_and(|(home, this)| home.eq_ignore_ascii_case(&this))
    }
}

impl Event {
    pub fn read() -> Result<Self> {
        let name = variable("GITHUB_EVENT_NAME").unwrap_or_default();
        let commit = variable("GITHUB_SHA")
            .and_then(|sha| Sha::try_from(sha).ok())
            .map(|sha| sha.0);
        if !(name.starts_with("pull_request") || name == "merge_group" || name == "push") {
            return Ok(Self {
                trigger: Trigger::Other,
                commit,
                default_branch: None,
            });
        }
        Self::with_change(&name, commit).with_context(|| format!("cannot read the `{name}` event"))
    }

    fn with_change(name: &str, commit: Option<ObjectId>) -> Result<Self> {
        let path = variable("GITHUB_EVENT_PATH").context("GITHUB_EVENT_PATH is not set")?;
        let bytes = std::fs::read(&path).with_context(|| path.clone())?;
        let payload: serde_json::Value =
            serde_json::from_slice(&bytes).with_context(|| path.clone())?;
        let trigger = match name {
            "push" => Trigger::Push(Push::deserialize(&payload)?),
            "merge_group" => Trigger::MergeGroup(part(&payload, "merge_group")?),
            _ => {
                let mut pull: Box<PullRequest> = part(&payload, "pull_request")?;
                pull.number = payload["number"].as_u64().unwrap_or(pull.number);
                Trigger::PullRequest {
                    pull,
                    is_target: name == "pull_request_target",
                }
            }
        };
        let repository = part::<Repository>(&payload, "repository").ok();
        Ok(Self {
            trigger,
            commit,
            default_branch: repository.and_then(|found| found.default_branch),
        })
    }

    /// Why `commit` is absent.
    pub fn why_no_commit() -> &'static str {
        match variable("GITHUB_SHA").map(Sha::try_from) {
            Some(Err(cause)) => cause,
            _ => "GITHUB_SHA is not set",
        }
    }

    pub fn pull_request(&self) -> Option<&PullRequest> {
        if let Trigger::PullRequest { pull, .. } = &self.trigger {
            Some(pull)
        } else {
            None
        }
    }

    pub fn is_deletion(&self) -> bool {
        matches!(&self.trigger, Trigger::Push(push) if push.after.0.is_null())
    }

    /// The commit whose checks people look at.
    pub fn subject(&self) -> Option<ObjectId> {
        match &self.trigger {
            Trigger::PullRequest { pull, .. } => Some(pull.head.sha.0),
            Trigger::MergeGroup(group) => Some(group.head_sha.0),
            // For an annotated tag, `after` is the tag and not its commit.
            Trigger::Push(push)
                if !self.is_deletion() && !push.reference.starts_with("refs/tags/") =>
            {
                Some(push.after.0)
            }
            Trigger::Push(_) | Trigger::Other => self.commit,
        }
    }
}

fn part<T: DeserializeOwned>(payload: &serde_json::Value, key: &str) -> Result<T> {
    T::deserialize(&payload[key]).with_context(|| format!("in `{key}`"))
}
