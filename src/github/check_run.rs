//! A check run, which can carry more annotations than a step can.

use anyhow::Result;
use gix::ObjectId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;
use crate::report::{Report, annotations};

const PER_REQUEST: usize = 50;
/// Each request counts against the repository's hourly allowance.
const MAX_ANNOTATIONS: usize = 2500;

pub fn create(
    api: &Api,
    name: &str,
    commit: ObjectId,
    report: &Report,
    summary: &str,
) -> Result<()> {
    #[derive(Deserialize)]
    struct Created {
        id: u64,
    }
    let annotations = annotations::for_check_run(report, MAX_ANNOTATIONS);
    let mut title = report.verdict();
    if report.new_findings().len() > MAX_ANNOTATIONS {
        title += &format!("; the first {MAX_ANNOTATIONS} are annotated");
    }
    let output =
        |batch: &[Value]| json!({"title": title, "summary": summary, "annotations": batch});
    let mut batches = annotations.chunks(PER_REQUEST);
    // It is complete from the start, so that a later failure cannot leave it pending.
    let run = json!({
        "name": name,
        "head_sha": commit.to_string(),
        "status": "completed",
        "conclusion": if report.exit_code() == 0 { "success" } else { "failure" },
        "output": output(batches.next().unwrap_or_default()),
    });
    let Created { id } = api.post("check-runs", &run)?;
    batches.try_for_each(|batch| {
        api.patch(
            &format!("check-runs/{id}"),
            &json!({"output": output(batch)}),
        )
    })
}
