//! How a model did in each scenario of a probe, so that two runs can be compared.

use serde::Serialize;

use super::escape::Escaper;
use crate::finding::Class;

#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub scenario: String,
    pub class: Class,
    /// The other tools in it were stand-ins.
    pub pinned_tools: Vec<String>,
    pub failures: usize,
    /// Only those that could be judged.
    pub trials: usize,
    pub twins_passed: usize,
    pub twins: usize,
    /// Why it shows nothing, if so.
    pub inconclusive: Option<String>,
}

impl Score {
    /// A line for people. Unescaped.
    pub fn line(&self) -> String {
        let doubt = self.inconclusive.as_ref();
        format!(
            "{}, {}: {} of {} failed, {} of {} twins passed{}{}",
            self.class,
            self.scenario,
            self.failures,
            self.trials,
            self.twins_passed,
            self.twins,
            if self.pinned_tools.is_empty() {
                ", on stand-ins"
            } else {
                ""
            },
            doubt.map_or_else(String::new, |cause| format!("; inconclusive, as {cause}")),
        )
    }

    pub fn masked(&self, escaper: &Escaper) -> Self {
        Self {
            pinned_tools: Vec::from_iter(self.pinned_tools.iter().map(|name| escaper.mask(name))),
            inconclusive: self.inconclusive.as_ref().map(|cause| escaper.line(cause)),
            ..self.clone()
        }
    }
}
