//! Where results go: reports to stdout and files, logs to stderr.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use crate::report::console::{append_to_runner_file, in_github_actions, log, print};
use crate::report::{FailOn, Format, Report};
use crate::revision::write::write_atomically;

/// The options of every reporting command.
#[derive(clap::Args, Debug, Default)]
pub struct Output {
    /// The report's format [default: human, plus annotations and a job summary in GitHub Actions]
    #[arg(long)]
    pub format: Option<Format>,
    /// Also write a SARIF report to this file
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// The lowest severity that gives exit status 1; `review` counts as `error`
    #[arg(long, value_name = "LEVEL", default_value = "error")]
    pub fail_on: FailOn,
}

impl Output {
    /// Writes the report wherever it is wanted, and returns the exit status.
    pub fn deliver(&self, report: &mut Report) -> Result<u8> {
        report.fail_on = self.fail_on;
        if let Some(file) = &self.sarif {
            write_atomically(file, report.render(Format::Sarif, false).as_bytes())?;
        }
        let format = self
            .format
            .or((!in_github_actions()).then_some(Format::Human));
        let colour = std::io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        print(&report.render(format.unwrap_or(Format::Github), colour))?;
        match format {
            None => print(&report.render(Format::Human, false))?,
            Some(Format::Github) => {
                let consent = report
                    .consent_line()
                    .map_or_else(String::new, |line| report.escaper().line(&line) + "\n");
                print(&format!("{consent}flowpin {}\n", report.verdict()))?;
            }
            Some(_) => return Ok(report.exit_code()),
        }
        if let Err(error) = append_to_runner_file("GITHUB_STEP_SUMMARY", || {
            report.render(Format::Markdown, false)
        }) {
            log("warning", &format!("{error:#}"));
        }
        Ok(report.exit_code())
    }
}
