//! For each commit of a log, the pull request that brought it and who consented before it was merged.

use std::collections::HashMap;

use anyhow::{Result, bail};
use gix::ObjectId;

use super::activity::{self, DirectPush};
use super::api::{Api, api_url, is_absent, is_forbidden};
use super::consent::{self, Outcome};
use super::push::{self, MergedPull};
use super::variable;
use crate::policy::consent::{Channel, Terms};
use crate::report::console::{StatusLine, in_github_actions};
use crate::report::log::{Entry, Standing};
use crate::revision::git::Repository;
use crate::revision::history::Step;
use crate::text::words::quote;

/// `OWNER/NAME`. A workflow's variable names the workflow's repository, and not each one that it clones.
pub fn name_of(repository: &Repository) -> Option<String> {
    let (given, own) = (variable("GITHUB_REPOSITORY"), name_of_origin(repository));
    if in_github_actions() {
        own.or(given)
    } else {
        given.or(own)
    }
}

fn name_of_origin(repository: &Repository) -> Option<String> {
    let (host, path) = repository.origin()?;
    let api = url::Url::parse(&api_url()).ok()?;
    let name = path.trim_matches('/').trim_end_matches(".git");
    let is_name = matches!(Vec::from_iter(name.split('/'))[..], [owner, name] if owner != ".." && name != "..");
    let is_served = host.eq_ignore_ascii_case(api.host_str()?.trim_start_matches("api."));
    (is_served && is_name).then(|| name.to_owned())
}

pub struct Lookup<'a> {
    api: &'a Api,
    branch: Option<String>,
    /// How many commits of the history are newer than each.
    depths: HashMap<ObjectId, usize>,
}

impl<'a> Lookup<'a> {
    /// `steps` are the history of `branch`, newest first.
    pub fn new(api: &'a Api, branch: Option<String>, steps: &[Step]) -> Self {
        let depths = steps.iter().map(|step| step.commit).zip(0..).collect();
        Self {
            api,
            branch,
            depths,
        }
    }

    pub fn complete(&self, entries: &mut [Entry]) {
        let (status, all) = (StatusLine::on_terminal(), entries.len());
        // A bad token or a spent rate limit would fail each further request too.
        let mut failure = None;
        for (index, entry) in entries.iter_mut().enumerate() {
            if let Some(status) = &status {
                status.show(&format!(
                    "asking GitHub about commit {} of {all}",
                    index + 1
                ));
            }
            if failure.is_none() {
                match self.pull_of(entry.commit.id) {
                    Ok(pull) => self.add(entry, pull.as_ref()),
                    Err(error) => failure = Some(explain(&error)),
                }
            }
            if let Some(failure) = &failure {
                entry.standing = Standing::Unknown(failure.clone());
            }
        }
    }

    /// The base branch is not compared with this one, which may have had another name then.
    fn pull_of(&self, commit: ObjectId) -> Result<Option<MergedPull>> {
        match push::merged_pulls(self.api, commit) {
            Ok(pulls) => Ok(pulls
                .into_iter()
                .min_by_key(|it| (!it.ends_at(commit), it.merged_at))),
            // GitHub does not have the commit. With 404 it does not show the repository.
            Err(error) if is_absent(&error) && !is_forbidden(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn add(&self, entry: &mut Entry, pull: Option<&MergedPull>) {
        entry.pull_request = pull.map(|pull| pull.number);
        let Some(terms) = &entry.terms else {
            return;
        };
        entry.standing = match self.outcome(entry.commit.id, pull, terms) {
            Ok(Outcome::Given(consent)) => Standing::Given(consent),
            Ok(Outcome::Lacking(why)) => Standing::Nobody(why),
            Err(error) => Standing::Unknown(explain(&error)),
        };
    }

    fn outcome(
        &self,
        commit: ObjectId,
        pull: Option<&MergedPull>,
        terms: &Terms,
    ) -> Result<Outcome> {
        let push = match &self.branch {
            Some(branch) => activity::push_of(commit, self.api, branch, &self.depths)?,
            None if pull.is_none() && terms.accepts(Channel::Push) => {
                bail!("pushes are listed by branch, so name one with `--rev`")
            }
            None => None,
        };
        // GitHub also calls a pull request merged when someone pushes a merge of their own making,
        // which may hold anything besides what was reviewed.
        let Some(DirectPush { pusher, time }) = push else {
            return match pull {
                Some(pull) => consent::before_merge(self.api, pull.number, pull.merged_at, terms),
                None => Ok(Outcome::Lacking(
                    "GitHub lists no merged pull request and no push that brought it.".into(),
                )),
            };
        };
        let who = pusher
            .as_ref()
            .map_or_else(|| "An unknown account".to_owned(), |it| quote(&it.login));
        let time = time.map(|time| time.to_string());
        Ok(
            match push::by_pushing(self.api, pusher, commit, time, terms)? {
                Outcome::Lacking(why) => {
                    Outcome::Lacking(format!("{who} pushed it past any review. {why}"))
                }
                given @ Outcome::Given(_) => given,
            },
        )
    }
}

fn explain(error: &anyhow::Error) -> String {
    let advice = if is_forbidden(error) {
        "; the token must be able to read this repository's contents and pull requests"
    } else {
        ""
    };
    format!("{error:#}{advice}")
}
