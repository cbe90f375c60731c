//! One issue for each server that has drifted.

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::api::Api;
use super::posts::{BODY_BYTES, Posts, warn_on_failure};
use crate::finding::{Rule, Severity};
use crate::report::{Report, markdown};
use crate::text::source::hex;
use crate::text::words::{quote, shorten};

/// `listed` names the servers that were reached. A failure here is a warning, never an error.
pub fn sync(report: &Report, listed: &[String]) {
    if listed.is_empty() {
        return;
    }
    let api = Api::default();
    let outcome = Posts::list(&api, "issues", "state=open&").map(|open| {
        for server in listed {
            let task = format!("keep the drift issue for {}", quote(server));
            warn_on_failure(&task, "issues", sync_server(&api, &open, report, server));
        }
    });
    warn_on_failure("keep the drift issues", "issues", outcome);
}

fn sync_server(api: &Api, open: &Posts, report: &Report, server: &str) -> Result<()> {
    // A name could end the marker early.
    let marker = format!(
        "<!-- flowpin drift {} -->",
        hex(&Sha256::digest(server)[..8])
    );
    let ours = open.ours(&marker)?;
    let own = about(report, server);
    // A note is drift that is harmless, or that the policy accepts.
    let has_drifted = own
        .findings
        .iter()
        .any(|finding| finding.rule == Rule::Drift && finding.severity > Severity::Note);
    if has_drifted {
        let body = format!(
            "{marker}\n{}",
            markdown::drift_issue(&own, server, BODY_BYTES)
        );
        match ours.first() {
            Some(issue) if issue.says(&body) => {}
            Some(issue) => {
                api.patch(&format!("issues/{}", issue.number), &json!({"body": body}))?
            }
            None => {
                let name = own.escaper().code(&shorten(server, 100));
                let title = format!(
                    "MCP server {} has drifted from its pins",
                    shorten(&name, 200)
                );
                api.post::<IgnoredAny>("issues", &json!({"title": title, "body": body}))?;
            }
        }
    }
    let closing = json!({"state": "closed", "state_reason": "completed"});
    let mut done = ours.iter().skip(usize::from(has_drifted));
    done.try_for_each(|issue| api.patch(&format!("issues/{}", issue.number), &closing))
}

/// The part of the report that concerns one server.
fn about(report: &Report, server: &str) -> Report {
    let findings = report
        .findings
        .iter()
        .filter(|finding| finding.server.as_deref() == Some(server));
    Report {
        findings: findings.cloned().collect(),
        changes: report
            .changes
            .iter()
            .filter(|change| change.server == server)
            .cloned()
            .collect(),
        earlier: report.earlier,
        secrets: report.secrets.clone(),
        root_prefix: report.root_prefix.clone(),
        ..Report::default()
    }
}
