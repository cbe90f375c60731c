//! Pairs the steps that start an agent in the base with those in the head, and compares them.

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

pub fn changes<'a>(base: &[&'a AgentWorkflow], head: &[&'a AgentWorkflow]) -> Vec<StepChange<'a>> {
    let work = Work::new(MOST_STEPS);
    let mut unpaired = steps_only_in(base, head);
    let mut changes = Vec::new();
    let mut edited = Vec::new();
    // Renaming a job or its file, or putting a step before another, changes nothing.
    for after in steps_only_in(head, base) {
        let mut candidates = unpaired.iter();
        match candidates.position(|before| is_no_wider(before, after, &work) == Ok(true)) {
            Some(index) => changes.push(change(Some(unpaired.remove(index)), after, &work)),
            None => edited.push(after),
        }
    }
    for after in edited {
        let index = unpaired.iter().position(|before| is_in_place_of(before, after));
        changes.push(change(index.map(|index| unpaired.remove(index)), after, &work));
    }
    changes
}

/// A file that base and head share is parsed once.
fn steps_only_in<'a>(own: &[&'a AgentWorkflow], others: &[&AgentWorkflow]) -> Vec<&'a AgentStep> {
    let shared: std::collections::HashSet<_> = others.iter().map(|&other| std::ptr::from_ref(other)).collect();
    let changed = own.iter().filter(|&&workflow| !shared.contains(&std::ptr::from_ref(workflow)));
    changed.flat_map(|workflow| &workflow.steps).collect()
}

fn is_in_place_of(before: &AgentStep, after: &AgentStep) -> bool {
    before.client == after.client
        && before.job == after.job
        && before.place.path() == after.place.path()
        && before.is_unreadable() == after.is_unreadable()
}

fn is_no_wider(before: &AgentStep, after: &AgentStep, work: &Work) -> Bounded<bool> {
    work.spend(20 * (1 + before.grants.len() + after.grants.len()))?;
    if before.client != after.client || before.is_unreadable() != after.is_unreadable() {
        return Ok(false);
    }
    let shifts = grant::compare(&before.grants, &after.grants, work)?;
    Ok(shifts.is_empty() || is_in_place_of(before, after) && !shifts.iter().any(Shift::widens))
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
    StepChange { before, after, shifts }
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
