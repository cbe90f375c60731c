//! Consent to a pull request, from its live reviews and from who pushed to it.

use anyhow::Result;
use serde::Deserialize;

use super::api::{Api, in_path, is_absent, is_forbidden};
use super::event::{Branch, Object, PullRequest, User};
use super::reviews::{CONSENT_WORDS, Review, Reviews, Stance};
use super::timeline::Timeline;
use super::{activity, rerun};
use crate::policy::consent::{Channel, Consent, Decision};
use crate::text::words::{Word, quote, quote_all};

const MOST_REMARKS: usize = 3;

/// The pull request as it is now, which may be later than the event.
#[derive(Deserialize)]
pub struct Live {
    pub head: Object,
    base: Option<Branch>,
    user: Option<User>,
    assignees: Option<Vec<User>>,
}

/// Consent is to the event's head commit, which is the one that was judged.
pub fn resolve(api: &Api, pull: &PullRequest, channels: &[Channel]) -> Decision {
    if !channels.contains(&Channel::Review) && !channels.contains(&Channel::Author) {
        return Decision::Withheld(
            "The base's policy closes the consent channels `review` and `author`, so only someone who may bypass this check can merge these changes.".into(),
        );
    }
    look_up(api, pull, channels).unwrap_or_else(|error| {
        let how = how_to_unblock(pull, channels);
        Decision::Withheld(format!("{} {how}", failed_lookup(api, &error)))
    })
}

pub fn failed_lookup(api: &Api, error: &anyhow::Error) -> String {
    let advice = if is_forbidden(error) || !api.has_token() {
        " The job needs a `token` with `contents: read` and `pull-requests: read`."
    } else {
        ""
    };
    format!("Consent could not be looked up: {error:#}.{advice}")
}

fn look_up(api: &Api, pull: &PullRequest, channels: &[Channel]) -> Result<Decision> {
    let commit = pull.head.sha.0.to_string();
    let live: Live = api.get(&format!("pulls/{}", pull.number))?;
    if live.head.sha != pull.head.sha {
        return Ok(Decision::Withheld(format!(
            "The pull request has moved on from commit {}, so nobody can consent to it; the run for the newest commit decides.",
            short(&commit)
        )));
    }
    if live.base.is_some_and(|base| base.name != pull.base.name) {
        return Ok(Decision::Withheld(
            "The pull request now has another base branch, so nobody can consent to what this run judged; a new run decides.".into(),
        ));
    }
    let reviews = Reviews::of(api, pull.number)?;
    let objectors = objectors(api, &reviews)?;
    if !objectors.is_empty() {
        return Ok(Decision::Withheld(format!(
            "{} requested changes, which blocks consent until they approve or the review is dismissed. {}",
            quote_all(objectors, "and"),
            how_to_unblock(pull, channels)
        )));
    }
    let mut inquiry = Inquiry {
        api,
        pull,
        opener: pull.user.as_ref().or(live.user.as_ref()),
        assignees: live.assignees.as_deref().unwrap_or_default(),
        reviews: &reviews,
        timeline: &Timeline::of(api, pull.number)?,
        remarks: Vec::new(),
    };
    if let Some((user, channel)) = inquiry.consenter(channels)? {
        return Ok(Decision::Granted(Consent {
            by: user.login.clone(),
            channel: channel.word(),
            commit: Some(commit),
        }));
    }
    inquiry.remarks.truncate(MOST_REMARKS);
    Ok(Decision::Withheld(format!(
        "No maintainer has consented. {}{}",
        inquiry.remarks.concat(),
        how_to_unblock(pull, channels)
    )))
}

fn objectors<'a>(api: &Api, reviews: &'a Reviews) -> Result<Vec<&'a str>> {
    let mut objectors = Vec::new();
    for (user, _) in reviews.with_stance(Stance::ChangesRequested) {
        if has_write_access(api, user)? {
            objectors.push(user.login.as_str());
        }
    }
    Ok(objectors)
}

/// The search for someone who has consented.
struct Inquiry<'a> {
    api: &'a Api,
    pull: &'a PullRequest,
    /// `None` for a deleted account.
    opener: Option<&'a User>,
    assignees: &'a [User],
    reviews: &'a Reviews,
    timeline: &'a Timeline,
    /// Why each thing that looks like consent is none.
    remarks: Vec<String>,
}

impl<'a> Inquiry<'a> {
    fn consenter(&mut self, channels: &[Channel]) -> Result<Option<(&'a User, Channel)>> {
        if channels.contains(&Channel::Review)
            && let Some(user) = self.approver()?
        {
            return Ok(Some((user, Channel::Review)));
        }
        if !channels.contains(&Channel::Author) {
            return Ok(None);
        }
        let author = match self.author_who_said_so()? {
            Some(author) => Some(author),
            None => self.author_who_made_every_push()?,
        };
        Ok(author.map(|author| (author, Channel::Author)))
    }

    fn approver(&mut self) -> Result<Option<&'a User>> {
        for (user, review) in self.reviews.with_stance(Stance::Approved) {
            let fault = if self.is_opener(user) {
                Some("is the author's own".to_owned())
            } else if self.asked_the_agent(user) {
                Some("is the author's own, since the agent opened this for them".to_owned())
            } else {
                self.fault_of(user, review)?
            };
            let Some(fault) = fault else {
                return Ok(Some(user));
            };
            self.remark_on("approval", user, &fault);
        }
        for (user, _) in self.reviews.with_stance(Stance::Dismissed) {
            self.remark_on("review", user, "was dismissed");
        }
        Ok(None)
    }

    fn author_who_said_so(&mut self) -> Result<Option<&'a User>> {
        for (user, review) in self.reviews.saying_consent() {
            let fault = if !self.is_opener(user) && !self.asked_the_agent(user) {
                Some("is not the author's".to_owned())
            } else if self.timeline.was_edited(review.id, review.submitted_at) {
                Some("was edited afterwards".to_owned())
            } else {
                self.fault_of(user, review)?
            };
            let Some(fault) = fault else {
                return Ok(Some(user));
            };
            self.remark_on(&quote(CONSENT_WORDS), user, &fault);
        }
        Ok(None)
    }

    /// This never holds for a fork, whose pushes this repository's token may be unable to list.
    fn author_who_made_every_push(&mut self) -> Result<Option<&'a User>> {
        let (Some(author), Some(branch)) = (self.opener, &self.pull.head.name) else {
            return Ok(None);
        };
        if self.pull.is_from_fork() || !has_write_access(self.api, author)? {
            return Ok(None);
        }
        let doubt = if self.timeline.was_base_changed_by_other_than(author) {
            Some("someone else changed its base".to_owned())
        } else {
            activity::doubt_about_pushes(self.api, self.pull, branch, author)?
        };
        let Some(doubt) = doubt else {
            return Ok(Some(author));
        };
        let remark = format!("The author may not have seen all of this branch: {doubt}. ");
        self.remarks.insert(0, remark);
        Ok(None)
    }

    fn is_opener(&self, user: &User) -> bool {
        self.opener.is_some_and(|opener| opener.is(user))
    }

    fn asked_the_agent(&self, user: &User) -> bool {
        let Some(agent) = self.opener.filter(|opener| opener.may_be_coding_agent()) else {
            return false;
        };
        // An agent assigns its pull request to whoever asked, but a reviewer may be assigned later.
        let is_assignee = self.assignees.iter().any(|assignee| assignee.is(user));
        !user.is_bot()
            && (self.timeline.set_to_work(agent, user)
                || is_assignee && !self.timeline.was_brought_in_later(agent, user))
    }

    /// Why a review does not show that a maintainer saw this very change.
    fn fault_of(&self, user: &User, review: &Review) -> Result<Option<String>> {
        let reviewed = review.commit_id.as_deref().unwrap_or_default();
        let head = self.pull.head.sha.0.to_string();
        Ok(if user.is_bot() {
            Some("is a bot's".to_owned())
        } else if reviewed != head {
            Some(format!("is of another commit, {}", short(reviewed)))
        } else if let Some(rewrite) = self.timeline.rewrite_since(review.submitted_at) {
            Some(format!("lapsed when {rewrite}"))
        } else if !has_write_access(self.api, user)? {
            Some("comes without write access".to_owned())
        } else {
            None
        })
    }

    fn remark_on(&mut self, what: &str, user: &User, fault: &str) {
        let login = quote(&user.login);
        self.remarks
            .push(format!("The {what} by {login} {fault}. "));
    }
}

/// Only a person counts. `author_association` will not do, since a member may have read access alone.
fn has_write_access(api: &Api, user: &User) -> Result<bool> {
    #[derive(Deserialize)]
    struct Access {
        permission: String,
    }
    if user.is_bot() {
        return Ok(false);
    }
    match api.get::<Access>(&format!(
        "collaborators/{}/permission",
        in_path(&user.login)
    )) {
        Ok(access) => Ok(matches!(
            access.permission.as_str(),
            "admin" | "maintain" | "write"
        )),
        Err(error) if is_absent(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

fn how_to_unblock(pull: &PullRequest, channels: &[Channel]) -> String {
    let commit = short(&pull.head.sha.0.to_string());
    let mut ways = Vec::new();
    if channels.contains(&Channel::Review) {
        ways.push(format!(
            "a person with write access, other than the author, must approve commit {commit} in a review"
        ));
    }
    if channels.contains(&Channel::Author) {
        ways.push(format!(
            "an author with write access must submit a review of commit {commit} that says only `{CONSENT_WORDS}`"
        ));
    }
    format!(
        "To unblock the `review` findings, {}. {}",
        ways.join(", or "),
        how_to_run_again(pull)
    )
}

/// The review's own run does this if its token may, which a fork's never does.
fn how_to_run_again(pull: &PullRequest) -> String {
    let when = if pull.is_from_fork() {
        "Then they must"
    } else {
        "If this check then stays red,"
    };
    let page = rerun::own_page().unwrap_or_else(|| "this run's page".to_owned());
    format!("{when} open {page} and {}.", rerun::CLICKS)
}

fn short(commit: &str) -> String {
    quote(commit.get(..12).unwrap_or(commit))
}
