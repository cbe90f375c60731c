//! Pairs the steps that start an agent in the base with those in the head, and compares them.

use std::collections::HashSet;

use super::agents::MOST_STEPS;
use super::grants::GrantChange;
use crate::grant::{self, Direction, GrantKind, Shift};
use crate::inputs::agent_workflow::{AgentStep, AgentWorkflow, Aspect};
use crate::text::work::{Bounded, TooComplex, Work};

pub struct StepChange<'a> {
    /// `None` for a new step.
    pub before: Option<&'a AgentStep>,
    pub after: &'a AgentStep,
    pub shifts: Result<Vec<Shift<Aspect>>, TooComplex>,
}

/// Ways to tell that a step of the head is one of the base, the surest first.
#[derive(Clone, Copy)]
enum Likeness {
    SameJobAndNoWider,
    SameJob,
    /// Its job or its file was renamed.
    NoWider,
}

pub fn changes<'a>(base: &[&'a AgentWorkflow], head: &[&'a AgentWorkflow]) -> Vec<StepChange<'a>> {
    let work = Work::new(MOST_STEPS);
    let (mut gone, mut added) = (steps_only_in(base, head), steps_only_in(head, base));
    let mut changes = Vec::new();
    for likeness in [
        Likeness::SameJobAndNoWider,
        Likeness::SameJob,
        Likeness::NoWider,
    ] {
        added.retain(|&after| {
            let index = gone
                .iter()
                .position(|before| likeness.holds(before, after, &work));
            changes.extend(index.map(|index| change(Some(gone.remove(index)), after, &work)));
            index.is_none()
        });
    }
    changes.extend(added.into_iter().map(|after| change(None, after, &work)));
    changes
}

/// A file that base and head share is parsed once.
fn steps_only_in<'a>(own: &[&'a AgentWorkflow], others: &[&AgentWorkflow]) -> Vec<&'a AgentStep> {
    let shared: HashSet<_> = others
        .iter()
        .map(|&other| std::ptr::from_ref(other))
        .collect();
    let changed = own
        .iter()
        .filter(|&&workflow| !shared.contains(&std::ptr::from_ref(workflow)));
    changed.flat_map(|workflow| &workflow.steps).collect()
}

impl Likeness {
    /// Where the work runs out, steps go unpaired and so need review.
    fn holds(self, before: &AgentStep, after: &AgentStep, work: &Work) -> bool {
        if before.client != after.client || before.is_unreadable() != after.is_unreadable() {
            return false;
        }
        let is_same_job = before.job == after.job && before.place.path() == after.place.path();
        match self {
            Self::SameJobAndNoWider => {
                is_same_job && is_no_wider(before, after, work).unwrap_or(false)
            }
            Self::SameJob => is_same_job,
            Self::NoWider => is_no_wider(before, after, work).unwrap_or(false),
        }
    }
}

fn is_no_wider(before: &AgentStep, after: &AgentStep, work: &Work) -> Bounded<bool> {
    work.spend(20 * (1 + before.grants.len() + after.grants.len()))?;
    let shifts = grant::compare(&before.grants, &after.grants, work)?;
    Ok(!shifts.iter().any(Shift::widens))
}

fn change<'a>(before: Option<&'a AgentStep>, after: &'a AgentStep, work: &Work) -> StepChange<'a> {
    let earlier = before.map_or(&[][..], |step| &step.grants);
    let mut shifts = grant::compare(earlier, &after.grants, work);
    if let (None, Ok(shifts)) = (before, &mut shifts) {
        // That a new agent has the client's ordinary tools is no news.
        shifts.retain(|shift| {
            let is_tool = shift.about.topic == Aspect::Tools;
            shift.widens() && (!is_tool || AgentStep::approves(&shift.about.power))
        });
    }
    StepChange {
        before,
        after,
        shifts,
    }
}

impl StepChange<'_> {
    /// For the report's list. In CI there is nobody to ask.
    pub fn grants(&self) -> Vec<GrantChange> {
        let started = GrantChange {
            direction: Direction::Widened,
            kind: GrantKind::Trigger,
            client: Some(self.after.client),
            target: self.after.job.clone(),
            asks: false,
            place: self.after.place.clone(),
        };
        let shifts = self.shifts.iter().flatten();
        let moved = shifts.map(|shift| GrantChange {
            direction: shift.direction,
            kind: shift.about.topic.kind(),
            target: shift.about.target.clone(),
            place: shift.about.place.clone(),
            ..started.clone()
        });
        let mut grants: Vec<GrantChange> = moved.collect();
        grants.dedup_by(|a, b| a.direction == b.direction && a.target == b.target);
        grants.extend(self.before.is_none().then_some(started));
        grants
    }
}
