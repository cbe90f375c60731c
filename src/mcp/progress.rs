//! One line on a terminal that names the servers still being listed.

use std::io::{IsTerminal, Write};
use std::time::Instant;

use super::Job;
use crate::report::escape::Escaper;
use crate::text::words::shorten;

const ERASE_LINE: &str = "\r\x1b[K";

pub struct Progress {
    /// `None` once listed.
    names: Vec<Option<String>>,
    started: Instant,
    is_shown: bool,
}

impl Progress {
    pub fn new(jobs: &[Job]) -> Self {
        // A sign-in prints an address to copy.
        let is_shown = !jobs.iter().any(|job| job.sign_in.has_person)
            && std::io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self {
            names: jobs.iter().map(|job| Some(job.name.clone())).collect(),
            started: Instant::now(),
            is_shown,
        }
    }

    pub fn finish(&mut self, index: usize) {
        self.names[index] = None;
    }

    pub fn show(&self) {
        if !self.is_shown {
            return;
        }
        let waiting: Vec<&str> = self.names.iter().flatten().map(String::as_str).collect();
        let (all, seconds) = (self.names.len(), self.started.elapsed().as_secs());
        let names = Escaper::default().line(&waiting.join(", "));
        // A line that wraps cannot be erased.
        let names = shorten(&names, 40);
        let done = all - waiting.len();
        let _ = write!(
            std::io::stderr(),
            "{ERASE_LINE}listing {names} ({done} of {all} done, {seconds} s)"
        );
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "{ERASE_LINE}");
        }
    }
}
