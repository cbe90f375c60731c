//! Stdout, stderr and the runner's files. Nothing else prints.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::escape::Escaper;
use super::{annotations, markdown};

static IS_ACTION: AtomicBool = AtomicBool::new(false);
static KNOWN_SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// From now on no log line shows these values.
pub fn hide<'a>(secrets: impl IntoIterator<Item = &'a String>) {
    let mut known = KNOWN_SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    known.extend(secrets.into_iter().cloned());
}

/// `text` as a log line would show it.
pub fn masked(text: &str) -> String {
    escaper().line(text)
}

pub(super) fn escaper() -> Escaper {
    Escaper::new(&KNOWN_SECRETS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// From now on stdout is the runner's log, whatever the environment says.
pub fn speak_as_action() {
    IS_ACTION.store(true, Ordering::Relaxed);
}

pub fn in_github_actions() -> bool {
    IS_ACTION.load(Ordering::Relaxed)
        || std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// Appends to the file that the runner names in `variable`, if it names one.
pub fn append_to_runner_file(variable: &str, text: impl FnOnce() -> String) -> Result<()> {
    let Some(path) = std::env::var_os(variable).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = std::fs::File::options()
        .append(true)
        .create(true)
        .open(path);
    file.and_then(|mut file| file.write_all(text().as_bytes()))
        .with_context(|| format!("cannot write to ${variable}"))
}

/// `text` must already be safe. A reader that stops early, as `head` does, is no failure.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the report")
        }
        _ => Ok(()),
    }
}

/// `message` may hold untrusted text.
pub fn log(level: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "{level}: {}", escaper().lines(message));
}

/// One line on stderr that is written over, and erased at the end.
pub struct StatusLine(());

impl StatusLine {
    pub fn on_terminal() -> Option<Self> {
        let can_erase = std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        (std::io::stderr().is_terminal() && can_erase).then(|| Self(()))
    }

    /// `text` must already be safe, and short: a line that wraps cannot be erased.
    pub fn show(&self, text: &str) {
        let _ = write!(std::io::stderr(), "\r\x1b[K{text}");
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.show("");
    }
}

pub fn log_error(error: &anyhow::Error) {
    let cause = format!("{error:#}");
    log("error", &cause);
    if in_github_actions() {
        annotate("error", &cause);
        let _ = append_to_runner_file("GITHUB_STEP_SUMMARY", || markdown::failure(&cause));
    }
}

/// A warning that people should see even if they never open the job's log.
pub fn warn(message: &str) {
    log("warning", message);
    if in_github_actions() {
        annotate("warning", message);
    }
}

/// The runner reads both streams, and outside the action stdout may hold a JSON report.
fn annotate(level: &str, message: &str) {
    let command = annotations::general(level, message);
    if IS_ACTION.load(Ordering::Relaxed) {
        let _ = print(&command);
    } else {
        let _ = std::io::stderr().write_all(command.as_bytes());
    }
}
