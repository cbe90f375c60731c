//! The marks that a value can carry, each with the path by which it came.

use std::rc::Rc;

use super::Call;
use crate::inputs::flow::Flow;
use crate::text::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    /// An outsider chose it.
    Untrusted,
    /// It is private, and an outsider chose which private thing it is.
    Stolen,
    Secret,
}

const MARKS: [Mark; 3] = [Mark::Untrusted, Mark::Stolen, Mark::Secret];

#[derive(Clone, Copy)]
pub enum Hop<'a> {
    /// Stands for whatever a caller passes under this key.
    Input(&'a str, Mark),
    Secret {
        flow: &'a Flow,
        name: &'a str,
        span: Span,
    },
    Fetches(Call<'a>),
    Passes(Call<'a>),
    Reads(Call<'a>),
    Sends(Call<'a>),
    Destroys(Call<'a>),
}

#[derive(Clone)]
pub struct Trail<'a> {
    pub hops: Rc<[Hop<'a>]>,
    /// Whether steps that only pass the data on were left out.
    pub is_abridged: bool,
    /// Whether any label on the way is a guess, not the policy's word.
    pub is_inferred: bool,
}

impl<'a> Trail<'a> {
    const MOST_HOPS: usize = 10;

    pub fn starting(hop: Hop<'a>, is_inferred: bool) -> Self {
        Self {
            hops: Rc::new([hop]),
            is_abridged: false,
            is_inferred,
        }
    }

    pub fn then(&self, hop: Hop<'a>, is_inferred: bool) -> Self {
        self.extended(&[hop], false, is_inferred)
    }

    /// This trail in place of the input that `inner` starts at.
    pub fn followed_by(&self, inner: &Self) -> Self {
        self.extended(&inner.hops[1..], inner.is_abridged, inner.is_inferred)
    }

    fn extended(&self, more: &[Hop<'a>], is_abridged: bool, is_inferred: bool) -> Self {
        let hops = self.hops.iter().chain(more).copied();
        let mut excess = (self.hops.len() + more.len()).saturating_sub(Self::MOST_HOPS);
        let is_abridged = self.is_abridged || is_abridged || excess > 0;
        let is_kept = |hop: &Hop| {
            let is_dropped = excess > 0 && matches!(hop, Hop::Passes(_));
            excess -= usize::from(is_dropped);
            !is_dropped
        };
        Self {
            hops: hops.filter(is_kept).collect(),
            is_abridged,
            is_inferred: self.is_inferred || is_inferred,
        }
    }

    pub fn input(&self) -> Option<(&'a str, Mark)> {
        if let Some(&Hop::Input(key, mark)) = self.hops.first() {
            Some((key, mark))
        } else {
            None
        }
    }
}

/// All about some marks that can affect a sub-flow.
#[derive(PartialEq, Eq, Hash)]
pub struct MarkPattern([Presence; MARKS.len()]);

#[derive(PartialEq, Eq, Hash)]
enum Presence {
    Absent,
    Inferred,
    Stated,
}

/// One trail for each mark is enough to show it.
#[derive(Clone, Default)]
pub struct Marks<'a>([Option<Trail<'a>>; 3]);

impl<'a> Marks<'a> {
    pub fn secret(flow: &'a Flow, name: &'a str, span: Span) -> Self {
        Self([
            None,
            None,
            Some(Trail::starting(Hop::Secret { flow, name, span }, false)),
        ])
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn get(&self, mark: Mark) -> Option<&Trail<'a>> {
        self.0[mark as usize].as_ref()
    }

    /// A trail that rests on the policy's labels displaces one that rests on guesses.
    pub fn add(&mut self, mark: Mark, trail: &Trail<'a>) {
        if self
            .get(mark)
            .is_none_or(|kept| kept.is_inferred && !trail.is_inferred)
        {
            self.0[mark as usize] = Some(trail.clone());
        }
    }

    pub fn join(&mut self, other: &Self) {
        for mark in MARKS {
            if let Some(trail) = other.get(mark) {
                self.add(mark, trail);
            }
        }
    }

    pub fn map(&self, change: impl Fn(&Trail<'a>) -> Option<Trail<'a>>) -> Self {
        Self(MARKS.map(|mark| self.get(mark).and_then(&change)))
    }

    pub fn pattern(&self) -> MarkPattern {
        MarkPattern(MARKS.map(|mark| match self.get(mark) {
            None => Presence::Absent,
            Some(trail) if trail.is_inferred => Presence::Inferred,
            Some(_) => Presence::Stated,
        }))
    }

    /// The same marks as a sub-flow sees them under `key`.
    pub fn as_input(&self, key: &'a str) -> Self {
        Self(MARKS.map(|mark| {
            self.get(mark)
                .map(|trail| Trail::starting(Hop::Input(key, mark), trail.is_inferred))
        }))
    }
}
