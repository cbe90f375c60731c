//! Reports back to GitHub in the ways that the inputs ask for.

use anyhow::Context;

use super::Scanned;
use super::inputs::Inputs;
use crate::github::api::Api;
use crate::github::event::{Event, Trigger};
use crate::github::posts::{BODY_BYTES, warn_on_failure};
use crate::github::{check_run, code_scanning, comment, rerun, variable};
use crate::policy::consent::Decision;
use crate::report::{Report, markdown};

pub struct Audience<'a> {
    pub inputs: &'a Inputs,
    pub event: &'a Event,
    pub api: &'a Api,
}

impl Audience<'_> {
    pub fn tell(&self, scanned: &Scanned) {
        let Scanned {
            report,
            commit,
            is_relevant,
        } = scanned;
        if self.event.is_deletion() {
            return;
        }
        if self.inputs.comment || self.inputs.check_run {
            self.post(report, &markdown::render(report, BODY_BYTES), *is_relevant);
        }
        if self.inputs.upload_sarif {
            let commit = commit.with_context(Event::why_no_commit);
            let outcome = commit
                .and_then(|commit| code_scanning::upload(self.api, self.event, commit, report));
            warn_on_failure("upload the SARIF report", "security-events", outcome);
        }
        if let Some(pull) = self.event.pull_request()
            && matches!(report.decision, Decision::Granted(_))
            && report.exit_code() == 0
        {
            rerun::after_approval(self.api, pull);
        }
    }

    /// An earlier pass must not be left standing.
    pub fn tell_failure(&self, error: &anyhow::Error) {
        let report = Report {
            incomplete: true,
            ..Report::default()
        };
        self.post(&report, &markdown::failure(&format!("{error:#}")), true);
    }

    fn post(&self, report: &Report, markdown: &str, is_relevant: bool) {
        let name = self
            .inputs
            .category()
            .map_or_else(|| "flowpin".into(), |name| format!("flowpin-{name}"));
        if let Some(pull) = self.event.pull_request().filter(|_| self.inputs.comment) {
            let outcome = comment::keep(self.api, pull, &name, markdown, is_relevant);
            warn_on_failure("comment on the pull request", "pull-requests", outcome);
        }
        if self.inputs.check_run {
            // A push asks for no consent, so its run must not stand in for a pull request's.
            let name = match self.event.trigger {
                Trigger::PullRequest { .. } | Trigger::MergeGroup(_) => name,
                Trigger::Push(_) | Trigger::Other => {
                    format!(
                        "{name} ({})",
                        variable("GITHUB_EVENT_NAME").unwrap_or_default()
                    )
                }
            };
            let commit = self.event.subject().with_context(Event::why_no_commit);
            let outcome = commit
                .and_then(|commit| check_run::create(self.api, &name, commit, report, markdown));
            warn_on_failure("create the check run", "checks", outcome);
        }
    }
}
