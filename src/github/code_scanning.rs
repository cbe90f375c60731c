//! Uploads a SARIF report, and waits to hear that it was taken.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::write::GzEncoder;
use gix::ObjectId;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, in_path, is_absent};
use super::event::Event;
use super::variable;
use crate::report::{Format, Report};

const MAX_GZIPPED_BYTES: usize = 10_000_000;
const MAX_WAIT: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Upload {
    id: String,
}

#[derive(Deserialize)]
struct Progress {
    processing_status: String,
    errors: Option<Vec<String>>,
}

/// `commit` is the one whose files were read.
pub fn upload(api: &Api, event: &Event, commit: ObjectId, report: &Report) -> Result<()> {
    ensure!(
        !report.incomplete,
        "the scan is incomplete, and would close the alerts for what it missed"
    );
    // On `pull_request_target` GITHUB_REF is the default branch, whose alerts this must not replace.
    let reference = match event.pull_request() {
        Some(pull) if pull.head.sha.0 == commit => format!("refs/pull/{}/head", pull.number),
        Some(pull) => format!("refs/pull/{}/merge", pull.number),
        None => variable("GITHUB_REF").context("GITHUB_REF is not set")?,
    };
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(report.render(Format::Sarif, false).as_bytes())?;
    let gzipped = gzip.finish()?;
    ensure!(
        gzipped.len() <= MAX_GZIPPED_BYTES,
        "it is over code scanning's limit of 10 MB gzipped"
    );
    let body = json!({
        "commit_sha": commit.to_string(),
        "ref": reference,
        "sarif": BASE64_STANDARD.encode(gzipped),
        "tool_name": "flowpin",
    });
    let Upload { id } = api.post("code-scanning/sarifs", &body)?;
    let (start, mut pause) = (Instant::now(), Duration::from_millis(250));
    for attempt in 1.. {
        match api.get::<Progress>(&format!("code-scanning/sarifs/{}", in_path(&id))) {
            Ok(progress) if progress.processing_status == "complete" => break,
            Ok(progress) if progress.processing_status == "failed" => {
                bail!(
                    "code scanning failed to process it: {}",
                    progress.errors.unwrap_or_default().join("; ")
                )
            }
            Ok(_) => {}
            // An upload may take a moment to appear.
            Err(error) if is_absent(&error) && attempt <= 4 => {}
            Err(error) => return Err(error.context("it was sent, but its outcome is unknown")),
        }
        ensure!(
            start.elapsed() < MAX_WAIT,
            "it was sent, but was still pending after {} s",
            MAX_WAIT.as_secs()
        );
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_secs(5));
    }
    Ok(())
}
