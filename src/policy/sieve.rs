//! A list of entries with patterns, indexed so that a name is tried against few of them.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use aho_corasick::AhoCorasick;

/// Up to this many entries, trying each is quicker than building an index.
const FEW: usize = 16;
/// The tries allowed: this many, and more for each question. Only a hostile list needs more.
const SPARE_TRIES: usize = 200_000;
const TRIES_PER_QUESTION: usize = 32;

pub trait Sifted {
    /// Texts that are all in whatever this matches.
    fn literals(&self) -> Vec<&str>;
}

#[derive(Clone, Debug)]
pub struct Sieve<T> {
    entries: Vec<T>,
    index: Arc<OnceLock<Index>>,
}

#[derive(Debug)]
struct Index {
    /// Finds the rarest literal of each entry.
    finder: Option<AhoCorasick>,
    /// For each of the finder's literals, the entries that have it.
    owners: Vec<Vec<usize>>,
    without_literal: Vec<usize>,
    /// Zero for good once they run out.
    tries_left: AtomicUsize,
}

impl<T: Sifted> Sieve<T> {
    /// The entries that could match, given the texts that they are about, in the list's order.
    /// Once [`Self::is_spent`] it gives none, and the caller must not take that for an answer.
    pub fn candidates(&self, texts: &[&str]) -> Vec<&T> {
        if self.entries.len() <= FEW {
            return self.entries.iter().collect();
        }
        let index = self.index.get_or_init(|| Index::new(&self.entries));
        index
            .positions(texts)
            .into_iter()
            .map(|position| &self.entries[position])
            .collect()
    }

    pub fn is_spent(&self) -> bool {
        self.index.get().is_some_and(Index::is_spent)
    }
}

impl Index {
    fn new(entries: &[impl Sifted]) -> Self {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for literal in entries.iter().flat_map(Sifted::literals) {
            *counts.entry(literal).or_default() += 1;
        }
        let mut by_literal: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut without_literal = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            let literals = entry.literals().into_iter();
            match literals.min_by_key(|literal| (counts[literal], usize::MAX - literal.len())) {
                Some(rarest) => by_literal.entry(rarest).or_default().push(position),
                None => without_literal.push(position),
            }
        }
        let (literals, owners): (Vec<&str>, Vec<_>) = by_literal.into_iter().unzip();
        let finder = AhoCorasick::new(literals).ok();
        if finder.is_none() {
            without_literal = (0..entries.len()).collect();
        }
        Self {
            finder,
            owners,
            without_literal,
            tries_left: AtomicUsize::new(SPARE_TRIES),
        }
    }

    fn is_spent(&self) -> bool {
        self.tries_left.load(Ordering::Relaxed) == 0
    }

    fn positions(&self, texts: &[&str]) -> Vec<usize> {
        if self.is_spent() {
            return Vec::new();
        }
        let mut literals = Vec::new();
        if let Some(finder) = &self.finder {
            let found = texts
                .iter()
                .flat_map(|&text| finder.find_overlapping_iter(text));
            literals.extend(found.map(|found| found.pattern().as_usize()));
        }
        literals.sort_unstable();
        literals.dedup();
        let mut positions = self.without_literal.clone();
        positions.extend(
            literals
                .into_iter()
                .flat_map(|literal| &self.owners[literal]),
        );
        positions.sort_unstable();
        let _ = self
            .tries_left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                (left > 0).then(|| (left + TRIES_PER_QUESTION).saturating_sub(positions.len()))
            });
        positions
    }
}

impl<T> From<Vec<T>> for Sieve<T> {
    fn from(entries: Vec<T>) -> Self {
        Self {
            entries,
            index: Arc::default(),
        }
    }
}

impl<T> Default for Sieve<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> Deref for Sieve<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.entries
    }
}
