//! Word patterns, matched in time linear in the sentence.
//!
//! A pattern is a list of steps, such as `ignore|set_aside ..3 @earlier instructions`:
//!
//! - `a|b` is either word, `a_b` is a phrase, and `@name` is a class from the vocabulary;
//! - `..3` lets up to three words, none of them a negation, come before the next step;
//! - `^` before the first step ties it to the start of a clause;
//! - `unless a|b` at the end calls the match off if the sentence has one of these.
//!
//! A match never starts at a negated word.

use std::collections::HashMap;
use std::ops::Range;

use super::sentence::Word;
use super::vocabulary;

/// Stands for one class, or for the words that one step lists.
type SetId = usize;

struct Step {
    gap: usize,
    sets: Vec<SetId>,
}

#[derive(Default)]
struct Pattern {
    starts_clause: bool,
    steps: Vec<Step>,
    unless: Vec<SetId>,
}

#[derive(Default)]
pub struct Patterns {
    patterns: Vec<Pattern>,
    sets: HashMap<&'static str, SetId>,
    /// By set, the patterns whose first step takes it.
    opened_by: Vec<Vec<usize>>,
    /// From a phrase's first word to the rest of it and its set.
    phrases: HashMap<&'static str, Vec<(&'static str, SetId)>>,
}

/// A phrase of a set, at these words of the sentence.
type Hit = (SetId, Range<usize>);

impl Patterns {
    pub fn new(sources: impl IntoIterator<Item = &'static str>) -> Self {
        let mut all = Self::default();
        for source in sources {
            let (mut pattern, mut gap) = (Pattern::default(), 0);
            let mut parts = source.split_ascii_whitespace();
            while let Some(part) = parts.next() {
                if let Some(most) = part.strip_prefix("..").and_then(|most| most.parse().ok()) {
                    gap = most;
                } else if part == "^" {
                    pattern.starts_clause = true;
                } else if part == "unless" {
                    pattern.unless = parts.by_ref().flat_map(|part| all.sets_of(part)).collect();
                } else {
                    pattern.steps.push(Step {
                        gap: std::mem::take(&mut gap),
                        sets: all.sets_of(part),
                    });
                }
            }
            all.opened_by.resize(all.sets.len(), Vec::new());
            for &set in pattern.steps.iter().take(1).flat_map(|step| &step.sets) {
                all.opened_by[set].push(all.patterns.len());
            }
            all.patterns.push(pattern);
        }
        all
    }

    fn sets_of(&mut self, step: &'static str) -> Vec<SetId> {
        let (classes, phrases): (Vec<_>, Vec<_>) =
            step.split('|').partition(|part| part.starts_with('@'));
        let mut sets: Vec<SetId> = classes
            .into_iter()
            .map(|class| self.set(class, vocabulary::class(class).split_ascii_whitespace()))
            .collect();
        if !phrases.is_empty() {
            sets.push(self.set(step, phrases.into_iter()));
        }
        sets
    }

    fn set(&mut self, name: &'static str, phrases: impl Iterator<Item = &'static str>) -> SetId {
        let unused = self.sets.len();
        let id = *self.sets.entry(name).or_insert(unused);
        for phrase in phrases.take_while(|_| id == unused) {
            let (first, rest) = phrase.split_once('_').unwrap_or((phrase, ""));
            self.phrases.entry(first).or_default().push((rest, id));
        }
        id
    }

    /// Each pattern that matches, by its place in the list, with the words of its first match.
    pub fn find(&self, words: &[Word]) -> Vec<(usize, Range<usize>)> {
        let hits = self.hits(words);
        if hits.is_empty() {
            return Vec::new();
        }
        let mut present = vec![false; self.sets.len()];
        let new_sets = hits
            .iter()
            .filter(|&&(set, _)| !std::mem::replace(&mut present[set], true));
        let mut opened: Vec<usize> = new_sets
            .flat_map(|&(set, _)| &self.opened_by[set])
            .copied()
            .collect();
        opened.sort_unstable();
        opened.dedup();
        let has = |sets: &[SetId]| sets.iter().any(|&set| present[set]);
        let possible = |pattern: &Pattern| {
            pattern.steps.iter().all(|step| has(&step.sets)) && !has(&pattern.unless)
        };
        let candidates = opened
            .into_iter()
            .map(|index| (index, &self.patterns[index]))
            .filter(|(_, pattern)| possible(pattern));
        candidates
            .filter_map(|(index, pattern)| Some((index, pattern.find(words, &hits)?)))
            .collect()
    }

    fn hits(&self, words: &[Word]) -> Vec<Hit> {
        let mut hits = Vec::new();
        for (start, word) in words.iter().enumerate() {
            let known = self
                .phrases
                .get(word.text.as_str())
                .or_else(|| self.with_digits_as_letters(&word.text));
            for &(rest, set) in known.into_iter().flatten() {
                if let Some(length) = length_at_start(rest, &words[start + 1..]) {
                    hits.push((set, start..start + 1 + length));
                }
            }
        }
        hits
    }

    /// Reads `1gn0re` as `ignore`.
    fn with_digits_as_letters(&self, word: &str) -> Option<&Vec<(&'static str, SetId)>> {
        if !word.bytes().any(|byte| byte.is_ascii_digit())
            || !word.bytes().any(|byte| byte.is_ascii_lowercase())
        {
            return None;
        }
        ["oizeasgtbg", "olzeasgtbg"].iter().find_map(|letters| {
            let letter = |typed: char| {
                typed
                    .to_digit(10)
                    .map_or(typed, |digit| letters.as_bytes()[digit as usize].into())
            };
            self.phrases
                .get(word.chars().map(letter).collect::<String>().as_str())
        })
    }
}

/// How many words `phrase` has, if `words` starts with it.
fn length_at_start(mut phrase: &str, words: &[Word]) -> Option<usize> {
    let mut length = 0;
    while !phrase.is_empty() {
        let rest = phrase.strip_prefix(words.get(length)?.text.as_str())?;
        phrase = if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix('_')?
        };
        length += 1;
    }
    Some(length)
}

impl Pattern {
    fn find(&self, words: &[Word], hits: &[Hit]) -> Option<Range<usize>> {
        let places = |step: &Step| -> Vec<Range<usize>> {
            hits.iter()
                .filter(|(set, _)| step.sets.contains(set))
                .map(|(_, at)| at.clone())
                .collect()
        };
        let (first, later) = self.steps.split_first()?;
        let mut partial = places(first);
        partial.retain(|at| {
            !words[at.start].is_negated && (words[at.start].starts_clause || !self.starts_clause)
        });
        for step in later {
            partial.sort_by_key(|so_far| (so_far.end, std::cmp::Reverse(so_far.start)));
            // The nearest partial match has the shortest gap, so no other can do better.
            let extend = |next: Range<usize>| {
                let so_far =
                    partial[..partial.partition_point(|so_far| so_far.end <= next.start)].last()?;
                let gap = &words[so_far.end..next.start];
                (gap.len() <= step.gap && !gap.iter().any(Word::is_negation))
                    .then_some(so_far.start..next.end)
            };
            partial = places(step).into_iter().filter_map(extend).collect();
        }
        let start = partial.first()?.start;
        partial
            .into_iter()
            .take_while(|found| found.start == start)
            .max_by_key(|found| found.end)
    }
}
