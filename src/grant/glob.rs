//! Patterns in no client's spelling. Each reader says which characters are wild to its client.

use crate::text::work::{Bounded, Work};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wildcards {
    None,
    Star,
    StarAndQuestionMark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Char(char),
    AnyOne,
    AnyRun,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Glob {
    pieces: Vec<Piece>,
}

impl Glob {
    pub fn new(text: &str, wildcards: Wildcards) -> Self {
        Self::default().then(text, wildcards)
    }

    pub fn everything() -> Self {
        Self::new("*", Wildcards::Star)
    }

    pub fn then(mut self, text: &str, wildcards: Wildcards) -> Self {
        self.pieces
            .extend(text.chars().map(|character| match (character, wildcards) {
                ('*', Wildcards::Star | Wildcards::StarAndQuestionMark) => Piece::AnyRun,
                ('?', Wildcards::StarAndQuestionMark) => Piece::AnyOne,
                _ => Piece::Char(character),
            }));
        self
    }

    pub fn is_literal(&self) -> bool {
        self.pieces.iter().all(|piece| piece.literal().is_some())
    }

    /// What everything that matches starts with.
    pub fn prefix(&self) -> String {
        self.pieces
            .iter()
            .map_while(|piece| piece.literal())
            .collect()
    }

    /// Whether it is certain that this matches all that `other` does.
    pub fn covers(&self, other: &Glob, work: &Work) -> Bounded<bool> {
        let (mut own, mut theirs) = (0, 0);
        // Where to try again, with the latest `*` taking one piece more.
        let mut retry = None;
        loop {
            work.spend(1)?;
            match (self.pieces.get(own), other.pieces.get(theirs)) {
                (None, None) => return Ok(true),
                (Some(Piece::AnyRun), _) if own + 1 == self.pieces.len() => return Ok(true),
                (Some(Piece::AnyRun), _) => {
                    own += 1;
                    retry = Some((own, theirs));
                }
                (Some(wanted), Some(&found)) if wanted.covers(found) => {
                    own += 1;
                    theirs += 1;
                }
                _ => match retry {
                    Some((after_star, start)) if start < other.pieces.len() => {
                        (own, theirs) = (after_star, start + 1);
                        retry = Some((own, theirs));
                    }
                    _ => return Ok(false),
                },
            }
        }
    }

    /// Whether anything could match both.
    pub fn may_overlap(&self, other: &Glob, work: &Work) -> Bounded<bool> {
        if other.is_literal() {
            return self.covers(other, work);
        }
        if self.is_literal() {
            return other.covers(self, work);
        }
        work.spend(1 + self.pieces.len().min(other.pieces.len()))?;
        // Between their first and last `*`, each can take whatever the other asks for.
        let starts = self.pieces.iter().zip(&other.pieces);
        let ends = self.pieces.iter().rev().zip(other.pieces.iter().rev());
        Ok(agree_up_to_a_star(starts) && agree_up_to_a_star(ends))
    }
}

fn agree_up_to_a_star<'a>(pairs: impl Iterator<Item = (&'a Piece, &'a Piece)>) -> bool {
    pairs
        .take_while(|&(&a, &b)| a != Piece::AnyRun && b != Piece::AnyRun)
        .all(|(&a, &b)| a.covers(b) || b.covers(a))
}

impl Piece {
    fn literal(self) -> Option<char> {
        match self {
            Self::Char(character) => Some(character),
            Self::AnyOne | Self::AnyRun => None,
        }
    }

    fn covers(self, other: Piece) -> bool {
        self == other || self == Self::AnyOne && other != Self::AnyRun
    }
}
