//! The commands, packages and hosts that a revision's agents use or may use unasked, whichever file
//! says so. `forbid`, `trusted_servers` and the questions of `list` all ask this one model.

mod approvals;
mod expressions;
mod gather;
mod lines;
mod model;

use std::collections::HashSet;

pub use self::gather::Inputs;
use self::gather::{Lookup, gather, too_much};
pub use self::model::{Thing, Trust, Use};

use self::approvals::{Approvals, STEPS_PER_FINDING};
use super::agent::MOST_STEPS;
use crate::grant::{Glob, Wildcards};
use crate::policy::forbid::Subject;
use crate::text::work::{Bounded, OverLimit, Work};

pub struct Uses {
    /// What is named outright.
    named: Vec<Use>,
    approvals: Approvals,
    /// For all the questions together.
    work: Work,
    placing: Work,
}

impl Uses {
    pub fn of(inputs: &Inputs, lookup: Lookup) -> anyhow::Result<Self> {
        let (named, approvals) = gather(inputs, lookup)?;
        Ok(Self {
            named,
            approvals,
            work: Work::new(10 * MOST_STEPS),
            placing: Work::new(MOST_STEPS),
        })
    }

    /// For each subject, the uses that overlap it and that no denial takes back.
    pub fn reaching(&self, subjects: &[&Subject]) -> Result<Vec<Vec<Use>>, OverLimit> {
        let found = self.overlapping(subjects).map_err(too_much)?;
        Ok(found.into_iter().map(|it| self.for_showing(it)).collect())
    }

    /// Those of the uses that are named outright which are wanted.
    pub fn matching(&self, is_wanted: impl Fn(&Use) -> bool) -> Vec<Use> {
        self.for_showing(
            self.named
                .iter()
                .filter(|it| is_wanted(it))
                .cloned()
                .collect(),
        )
    }

    /// Each once, and at its line for as long as there is work left to search scripts.
    fn for_showing(&self, mut uses: Vec<Use>) -> Vec<Use> {
        let mut seen = HashSet::new();
        uses.retain(|it| {
            let place = (it.place.path().to_owned(), it.place.span);
            seen.insert((place, it.user.name.clone(), it.shown.clone()))
        });
        for found in &mut uses {
            if self.placing.spend(found.place.text().len() / 16).is_ok() {
                found.place = found.exact_place();
            }
        }
        uses
    }

    fn overlapping(&self, subjects: &[&Subject]) -> Bounded<Vec<Vec<Use>>> {
        let mut found = self.approvals.reaching(subjects, &self.work)?;
        for (subject, found) in subjects.iter().zip(&mut found) {
            let pattern = match subject {
                Subject::Shell(command) => lines::pattern_of(command, Wildcards::Star),
                Subject::Host(host) => Glob::new(host, Wildcards::Star),
                Subject::Package(_) => Glob::default(),
            };
            for named in &self.named {
                if self.overlaps(subject, &pattern, &named.thing)? {
                    self.work.spend(STEPS_PER_FINDING)?;
                    found.push(named.clone());
                }
            }
        }
        Ok(found)
    }

    fn overlaps(&self, subject: &Subject, pattern: &Glob, thing: &Thing) -> Bounded<bool> {
        self.work.spend(1)?;
        match (subject, thing) {
            (Subject::Shell(_), Thing::Command(spellings)) => {
                for spelling in spellings {
                    if pattern.may_overlap(spelling, &self.work)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            (Subject::Package(releases), Thing::Package(package)) => {
                releases.may_include(package, &self.work)
            }
            (Subject::Host(_), Thing::Host { hosts, .. }) => pattern.may_overlap(hosts, &self.work),
            _ => Ok(false),
        }
    }
}
