//! What a drift scan has to say in issues. A job that starts servers runs their code, so it may not
//! write issues: it hands this to another job, as an output.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::posts::BODY_BYTES;
use crate::finding::{Rule, Severity};
use crate::report::{Report, markdown};

/// An input reaches the action as a variable, and Linux lets one hold 128 KiB. The workflow that
/// `init` writes puts two reports in one input.
const MAX_ENCODED_BYTES: usize = 64_000;
const MAX_DECODED_BYTES: usize = 32 << 20;
/// Room for an issue's heading and for the command that accepts the drift.
const MIN_BODY_BYTES: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct DriftReport {
    /// Those that answered.
    pub servers: Vec<ServerState>,
}

#[derive(Serialize, Deserialize)]
pub struct ServerState {
    pub name: String,
    /// The text of its issue. `None` if it matches its pins.
    pub issue: Option<String>,
}

impl DriftReport {
    /// `listed` names the servers that answered.
    pub fn of(report: &Report, listed: &[String]) -> Self {
        Self::with_bodies_up_to(BODY_BYTES, report, listed)
    }

    fn with_bodies_up_to(most_bytes: usize, report: &Report, listed: &[String]) -> Self {
        let state = |name: &String| {
            let own = about(report, name);
            let issue = has_drifted(&own).then(|| markdown::drift_issue(&own, name, most_bytes));
            // A package that could not be checked is no reason to close an issue.
            let is_checked = own
                .findings
                .iter()
                .all(|it| it.rule != Rule::ServerUnreachable);
            let name = name.clone();
            (issue.is_some() || is_checked).then_some(ServerState { name, issue })
        };
        Self {
            servers: listed.iter().filter_map(state).collect(),
        }
    }

    /// As one line of base64, with the issues shortened until it fits in an input.
    pub fn encode(report: &Report, listed: &[String]) -> Result<String> {
        let mut most_bytes = BODY_BYTES;
        loop {
            let json = serde_json::to_vec(&Self::with_bodies_up_to(most_bytes, report, listed))?;
            let mut packed = GzEncoder::new(Vec::new(), Compression::default());
            packed.write_all(&json)?;
            let encoded = BASE64_STANDARD.encode(packed.finish()?);
            if encoded.len() <= MAX_ENCODED_BYTES && json.len() <= MAX_DECODED_BYTES {
                return Ok(encoded);
            }
            most_bytes /= 2;
            ensure!(
                most_bytes >= MIN_BODY_BYTES,
                "too many servers have drifted for one job's output; split the scan with `shard`"
            );
        }
    }

    pub fn decode(encoded: &str) -> Result<Self> {
        let packed = BASE64_STANDARD.decode(encoded).context("not base64")?;
        let mut json = Vec::new();
        GzDecoder::new(packed.as_slice())
            .take(MAX_DECODED_BYTES as u64)
            .read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }
}

/// A note is drift that is harmless, or that the policy accepts.
fn has_drifted(report: &Report) -> bool {
    let mut findings = report.findings.iter();
    findings.any(|finding| finding.rule == Rule::Drift && finding.severity > Severity::Note)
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
        credentials: report.credentials.clone(),
        root_prefix: report.root_prefix.clone(),
        ..Report::default()
    }
}
