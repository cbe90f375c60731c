//! The one comparison: which grants are new or wider, and which are gone or narrower.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::{Grant, Level, Power, RuleList};
use crate::text::words::word_enum;
use crate::text::work::Work;

word_enum! { Direction { Widened = "widened", Narrowed = "narrowed" } }

#[derive(Clone, Debug)]
pub struct Shift<Topic> {
    pub direction: Direction,
    pub before: Option<Grant<Topic>>,
    pub after: Option<Grant<Topic>>,
    /// Whichever of those two names what moved more exactly.
    pub about: Grant<Topic>,
}

impl<Topic> Shift<Topic> {
    pub fn widens(&self) -> bool {
        self.direction == Direction::Widened
    }
}

struct Sides<'a, Topic> {
    before: Vec<&'a Grant<Topic>>,
    after: Vec<&'a Grant<Topic>>,
}

/// In order of topic. Only lists of rules cost `work`. Without it, more of their edits seem to widen.
pub fn compare<Topic: Ord + Clone>(
    before: &[Grant<Topic>],
    after: &[Grant<Topic>],
    work: &Work,
) -> Vec<Shift<Topic>> {
    let mut shifts = Vec::new();
    for sides in differing(before, after) {
        if sides.all().all(|grant| grant.rule().is_some()) {
            shifts.extend(sides.compare_lists(work));
        } else {
            shifts.extend(sides.compare_values());
        }
    }
    shifts
}

/// The same for grants among which there is no rule.
pub fn compare_values<Topic: Ord + Clone>(
    before: &[Grant<Topic>],
    after: &[Grant<Topic>],
) -> Vec<Shift<Topic>> {
    differing(before, after)
        .filter_map(|sides| sides.compare_values())
        .collect()
}

fn differing<'a, Topic: Ord + Clone>(
    before: &'a [Grant<Topic>],
    after: &'a [Grant<Topic>],
) -> impl Iterator<Item = Sides<'a, Topic>> {
    let mut topics = BTreeMap::new();
    for grant in before {
        topics
            .entry(&grant.topic)
            .or_insert_with(Sides::new)
            .before
            .push(grant);
    }
    for grant in after {
        topics
            .entry(&grant.topic)
            .or_insert_with(Sides::new)
            .after
            .push(grant);
    }
    topics.into_values().filter(|sides| !sides.are_equal())
}

impl<'a, Topic: Clone> Sides<'a, Topic> {
    fn new() -> Self {
        Self {
            before: Vec::new(),
            after: Vec::new(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &'a Grant<Topic>> {
        self.before.iter().chain(&self.after).copied()
    }

    fn are_equal(&self) -> bool {
        let meaning = |grant: &&'a Grant<Topic>| (&grant.power, &grant.doubt);
        let before = self.before.iter().map(meaning);
        before.eq(self.after.iter().map(meaning))
    }

    fn compare_values(&self) -> Option<Shift<Topic>> {
        let (before, after) = (self.before.last().copied(), self.after.last().copied());
        let directions = self.directions();
        let direction = [Direction::Widened, Direction::Narrowed]
            .into_iter()
            .find(|direction| directions.contains(direction))?;
        Some(Shift {
            direction,
            before: before.cloned(),
            after: after.cloned(),
            about: after.or(before)?.clone(),
        })
    }

    /// How the value may have moved, whichever of the doubted grants take effect.
    fn directions(&self) -> Vec<Direction> {
        let doubt = |grants: &[&'a Grant<Topic>]| grants.last()?.doubt.as_ref();
        let share_fate = doubt(&self.before) == doubt(&self.after);
        let mut directions = Vec::new();
        for (reading, before) in readings(&self.before).into_iter().enumerate() {
            for (other_reading, after) in readings(&self.after).into_iter().enumerate() {
                if reading == other_reading || !share_fate {
                    directions.extend(direction(before, after));
                }
            }
        }
        directions
    }

    fn compare_lists(&self, work: &Work) -> Vec<Shift<Topic>> {
        let default = self
            .all()
            .find_map(Grant::rule)
            .map_or(0, |rule| rule.level.default);
        let before = RuleList::new(self.before.iter().copied(), default);
        let after = RuleList::new(self.after.iter().copied(), default);
        let mut shifts = Vec::new();
        for gain in after.gains_over(&before, work) {
            shifts.push(Shift {
                direction: Direction::Widened,
                before: gain.stricter.cloned(),
                after: gain.looser.cloned(),
                about: gain.about.clone(),
            });
        }
        for loss in before.gains_over(&after, work) {
            shifts.push(Shift {
                direction: Direction::Narrowed,
                before: loss.looser.cloned(),
                after: loss.stricter.cloned(),
                about: loss.about.clone(),
            });
        }
        shifts
    }
}

/// What holds if the last grant is obeyed, if it is skipped, and if it only resets the value.
fn readings<'a, Topic>(grants: &[&'a Grant<Topic>]) -> [Option<&'a Power>; 3] {
    let is_sure = |grant: &&&Grant<Topic>| grant.doubt.is_none();
    let last = grants.last();
    [last, grants.iter().rfind(is_sure), last.filter(is_sure)]
        .map(|grant| grant.map(|grant| &grant.power))
}

/// Only the ways to narrow are listed. Whatever else differs is taken to widen.
fn direction(before: Option<&Power>, after: Option<&Power>) -> Option<Direction> {
    match (before, after) {
        _ if before == after => None,
        (Some(Power::Gives(_)), None) | (None, Some(Power::Restrains(_))) => {
            Some(Direction::Narrowed)
        }
        (Some(Power::Level(before)), Some(Power::Level(after))) => by_rank(before.rank, after.rank),
        (Some(&Power::Level(Level { rank, default })), None) => by_rank(rank, default),
        (None, Some(&Power::Level(Level { rank, default }))) => by_rank(default, rank),
        _ => Some(Direction::Widened),
    }
}

fn by_rank(before: u64, after: u64) -> Option<Direction> {
    match after.cmp(&before) {
        Ordering::Greater => Some(Direction::Widened),
        Ordering::Less => Some(Direction::Narrowed),
        Ordering::Equal => None,
    }
}
