//! One line on a terminal that names the servers still being listed.

use std::time::Instant;

use super::Job;
use crate::report::console::StatusLine;
use crate::report::escape::Escaper;
use crate::text::words::shorten;

pub struct Progress {
    /// `None` once listed.
    names: Vec<Option<String>>,
    started: Instant,
    line: Option<StatusLine>,
}

impl Progress {
    pub fn new(jobs: &[Job]) -> Self {
        // A sign-in prints an address to copy.
        let signs_in = jobs.iter().any(|job| job.sign_in.has_person);
        Self {
            names: jobs.iter().map(|job| Some(job.name.clone())).collect(),
            started: Instant::now(),
            line: (!signs_in).then(StatusLine::on_terminal).flatten(),
        }
    }

    pub fn finish(&mut self, index: usize) {
        self.names[index] = None;
    }

    pub fn show(&self) {
        let Some(line) = &self.line else {
            return;
        };
        let waiting: Vec<&str> = self.names.iter().flatten().map(String::as_str).collect();
        let (all, seconds) = (self.names.len(), self.started.elapsed().as_secs());
        let names = Escaper::default().line(&waiting.join(", "));
        let names = shorten(&names, 40);
        let done = all - waiting.len();
        line.show(&format!(
            "listing {names} ({done} of {all} done, {seconds} s)"
        ));
    }
}
