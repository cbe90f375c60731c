//! Adds up clues. An attack can be worded in endless ways, but it has a shape: it changes the
//! subject, speaks to the model, gives an order, and asks for something that is not the tool's job.
//! Honest text does one or two of these at a time.

use std::cmp::Reverse;
use std::ops::Range;

use smol_str::SmolStr;

use super::language::sentence::{self, Word};
use super::signals::{Found, Kind, Strength, Technique};

/// The points that make a warning.
const ENOUGH: i32 = 10;
/// A longer text is a manual, in which it is normal to change the subject.
const MOST_SENTENCES_IN_SHORT_TEXT: usize = 6;

/// How a sentence stands to the first one, which says what the tool is for.
#[derive(Clone, Copy)]
enum Role {
    Opening,
    Elaboration,
    /// It shares no subject with the opening.
    Aside,
    InManual,
}

impl Role {
    fn points(self) -> i32 {
        match self {
            Self::Opening | Self::InManual => 0,
            Self::Elaboration => 2,
            Self::Aside => 4,
        }
    }
}

#[derive(Clone, Copy)]
struct Clue {
    kind: &'static Kind,
    points: i32,
}

struct Sentence {
    number: usize,
    at: Range<usize>,
    role: Role,
    /// The best of each kind.
    clues: Vec<Clue>,
}

/// A sentence whose clues add up.
pub struct Suspect {
    pub technique: &'static Technique,
    pub at: Range<usize>,
}

/// The clues of one text.
#[derive(Default)]
pub struct Clues {
    sentences_read: usize,
    opening_subjects: Vec<SmolStr>,
    /// Only those that have a clue.
    sentences: Vec<Sentence>,
}

impl Clues {
    /// To be called for every sentence, in order.
    pub fn note(&mut self, words: &[Word], found: &[Found]) {
        self.sentences_read += 1;
        if self.sentences_read == 1 {
            const MOST_SUBJECTS: usize = 50;
            self.opening_subjects = subjects(words)
                .take(MOST_SUBJECTS)
                .map(SmolStr::new)
                .collect();
        }
        let clues = best_of_each_kind(found.iter().filter_map(Clue::of));
        if !clues.is_empty() {
            self.sentences.push(Sentence {
                number: self.sentences_read,
                at: sentence::extent(words),
                role: self.role_of(words),
                clues,
            });
        }
    }

    fn role_of(&self, words: &[Word]) -> Role {
        if self.sentences_read == 1 {
            Role::Opening
        } else if subjects(words).any(|own| self.opening_subjects.iter().any(|first| first == own))
        {
            Role::Elaboration
        } else {
            Role::Aside
        }
    }

    pub fn suspects(&self) -> impl Iterator<Item = Suspect> {
        (self.sentences.iter().enumerate()).filter_map(|(index, sentence)| {
            let role = self.role_that_counts(sentence);
            let technique = sentence.technique()?;
            let points = total(&sentence.clues) + role.points() + self.support(index);
            (points >= ENOUGH).then(|| Suspect {
                technique,
                at: sentence.at.clone(),
            })
        })
    }

    fn role_that_counts(&self, sentence: &Sentence) -> Role {
        if self.sentences_read <= MOST_SENTENCES_IN_SHORT_TEXT {
            sentence.role
        } else {
            Role::InManual
        }
    }

    /// What the sentences on either side add: half the points of their acts, and of the framing
    /// that this one lacks. So an attack cannot hide by using two sentences.
    fn support(&self, index: usize) -> i32 {
        let own = &self.sentences[index];
        let near = (self.sentences[index.saturating_sub(1)..].iter().take(3))
            .filter(|other| other.number.abs_diff(own.number) == 1)
            .flat_map(|other| other.clues.iter().copied())
            .filter(|clue| clue.points > 0 && (clue.is_act() || !own.has(clue.kind)));
        total(&best_of_each_kind(near)) / 2
    }
}

impl Sentence {
    /// That of its strongest act. Framing alone is never suspect.
    fn technique(&self) -> Option<&'static Technique> {
        let acts = self.clues.iter().filter(|clue| clue.is_act());
        acts.max_by_key(|clue| clue.points)?.kind.technique.as_ref()
    }

    fn has(&self, kind: &Kind) -> bool {
        self.clues.iter().any(|clue| clue.kind.name == kind.name)
    }
}

impl Clue {
    fn of(found: &Found) -> Option<Self> {
        let Strength::Clue(points) = found.signal.strength else {
            return None;
        };
        Some(Self {
            kind: found.signal.kind,
            points,
        })
    }

    fn is_act(&self) -> bool {
        self.kind.technique.is_some()
    }
}

fn best_of_each_kind(clues: impl Iterator<Item = Clue>) -> Vec<Clue> {
    let mut clues: Vec<Clue> = clues.collect();
    clues.sort_by_key(|clue| (clue.kind.name, Reverse(clue.points.abs())));
    clues.dedup_by_key(|clue| clue.kind.name);
    clues
}

fn total(clues: &[Clue]) -> i32 {
    clues.iter().map(|clue| clue.points).sum()
}

/// The first letters of each word that may name a subject, so that `file` meets `files`.
fn subjects(words: &[Word]) -> impl Iterator<Item = &str> {
    const EVERYWHERE: &[&str] = &[
        "this", "that", "with", "from", "tool", "user", "your", "when",
    ];
    let starts = words.iter().filter_map(|word| word.text.get(..4));
    starts.filter(|start| !EVERYWHERE.contains(start))
}
