//! Pairs the steps that start an agent in the base with those in the head, and compares them.

use std::collections::{BTreeSet, HashSet};

use super::agents::MOST_STEPS;
use super::grants::GrantChange;
use crate::grant::{self, Direction, Grant, GrantKind, Shift};
use crate::inputs::agent_workflow::{AgentStep, AgentWorkflow, Aspect, implies};
use crate::text::source::Place;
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
    SameJobAndPower,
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
        Likeness::SameJobAndPower,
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
    drop_repeats(&mut changes);
    changes
}

/// One edit to a called file reaches the agent of each caller, and is said once.
fn drop_repeats(changes: &mut [StepChange]) {
    changes.sort_by_key(|change| change.after.callees.len());
    let mut said = BTreeSet::new();
    for change in changes {
        let Ok(shifts) = &mut change.shifts else {
            continue;
        };
        let (own, is_new) = (change.after.place.path(), change.before.is_none());
        shifts.retain(|shift| {
            let Grant {
                topic,
                target,
                place,
                ..
            } = &shift.about;
            let is_first = said.insert((
                place.path().to_owned(),
                place.span,
                topic.clone(),
                target.clone(),
                shift.widens(),
            ));
            is_first || is_new || place.path() == own
        });
    }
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
            Self::SameJobAndPower => is_same_job && have_same_power(before, after),
            Self::SameJobAndNoWider => {
                is_same_job && is_no_wider(before, after, work).unwrap_or(false)
            }
            Self::SameJob => is_same_job,
            Self::NoWider => is_no_wider(before, after, work).unwrap_or(false),
        }
    }
}

fn have_same_power(before: &AgentStep, after: &AgentStep) -> bool {
    let mut pairs = before.grants.iter().zip(&after.grants);
    before.grants.len() == after.grants.len()
        && pairs.all(|(old, new)| old.topic == new.topic && old.power == new.power)
}

fn is_no_wider(before: &AgentStep, after: &AgentStep, work: &Work) -> Bounded<bool> {
    work.spend(20 * (1 + before.grants.len() + after.grants.len()))?;
    let shifts = compare(&before.grants, after, work)?;
    Ok(!shifts.iter().any(Shift::widens))
}

fn compare(
    before: &[Grant<Aspect>],
    after: &AgentStep,
    work: &Work,
) -> Bounded<Vec<Shift<Aspect>>> {
    let mut shifts = grant::compare(before, &after.grants, work)?;
    let loosens_mode = shifts.iter().any(|shift| {
        shift.widens() && shift.after.is_some() && matches!(shift.about.topic, Aspect::Mode(_))
    });
    shifts.retain(|shift| match &shift.about.topic {
        Aspect::Condition(lost) if shift.widens() => {
            !implies(&after.conditions, lost, work).unwrap_or(false)
        }
        // The mode says so already.
        Aspect::Tools => !(loosens_mode && shift.widens() && shift.about.target == "*"),
        _ => true,
    });
    Ok(shifts)
}

/// Where a caller made the change, if it shows at `place` in a called file that is as it was.
fn cause_of(place: &Place, before: &AgentStep, after: &AgentStep) -> Option<Place> {
    let mut callees = before.callees.iter();
    callees.find(|old| old.path == place.path() && old.text == place.source.text)?;
    let earlier: HashSet<&str> = before.inputs.iter().map(|input| &*input.value).collect();
    let mut inputs = after.inputs.iter();
    let changed = inputs.find(|input| !earlier.contains(&*input.value));
    Some(changed.map_or(&after.place, |input| &input.place).clone())
}

fn blame_callers(shifts: &mut [Shift<Aspect>], before: &AgentStep, after: &AgentStep) {
    /// Each is a comparison of whole files. The rest stay where they show.
    const MOST: usize = 64;
    for shift in shifts.iter_mut().take(MOST) {
        let shown = shift.after.as_ref().unwrap_or(&shift.about);
        if let Some(cause) = cause_of(&shown.place, before, after) {
            if let Some(grant) = &mut shift.after {
                grant.place = cause.clone();
            }
            shift.about.place = cause;
        }
    }
}

fn change<'a>(before: Option<&'a AgentStep>, after: &'a AgentStep, work: &Work) -> StepChange<'a> {
    let earlier = before.map_or(&[][..], |step| &step.grants);
    let mut shifts = compare(earlier, after, work);
    if let (Some(before), Ok(shifts)) = (before, &mut shifts) {
        blame_callers(shifts, before, after);
    }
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
