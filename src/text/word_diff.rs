//! The words that differ between two texts, marked as in `git diff --word-diff`.

use std::collections::HashSet;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::words::{count, shorten};

/// Aligning is quadratic at worst, so beyond this many words a linear method is used.
const MOST_ALIGNED: usize = 500;
const CONTEXT_WORDS: usize = 3;
const MOST_PASSAGES: usize = 12;
/// With its context, a passage must fit in one line of a report.
const REMOVED_CHARS: usize = 100;
const ADDED_CHARS: usize = 240;

struct Edit {
    removed: Range<usize>,
    added: Range<usize>,
}

pub struct WordDiff<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    edits: Vec<Edit>,
    /// Whether a removal's place in the new text is known.
    is_aligned: bool,
    differs: bool,
}

impl<'a> WordDiff<'a> {
    pub fn new(old_text: &'a str, new_text: &'a str) -> Self {
        // Unusual spaces stay inside words, where they are seen as edits.
        let [old, new] =
            [old_text, new_text].map(|text| Vec::from_iter(text.split_ascii_whitespace()));
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let tail = old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let (before, after) = (&old[start..old.len() - tail], &new[start..new.len() - tail]);
        let is_aligned = before.len() + after.len() <= MOST_ALIGNED;
        let found = if is_aligned {
            align(before, after)
        } else {
            unshared(before, after)
        };
        let shift = |range: Range<usize>| range.start + start..range.end + start;
        let edits = found.into_iter().map(|edit| Edit {
            removed: shift(edit.removed),
            added: shift(edit.added),
        });
        Self {
            edits: edits.collect(),
            old,
            new,
            is_aligned,
            differs: old_text != new_text,
        }
    }

    /// Each run of added words on a line of its own.
    pub fn added(&self) -> String {
        let runs = self.edits.iter().filter(|edit| !edit.added.is_empty());
        runs.map(|edit| self.new[edit.added.clone()].join(" "))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn passages(&self) -> Vec<String> {
        if self.edits.is_empty() && self.differs {
            return vec!["only in white space".to_owned()];
        }
        let mut passages = Vec::new();
        for (index, edit) in self.edits.iter().enumerate() {
            let mut added = edit.added.clone();
            let mut removed = edit.removed.clone();
            // A long insertion goes on over further passages, since its end is where an attack hides.
            loop {
                if passages.len() == MOST_PASSAGES {
                    let later = self.edits[index + 1..]
                        .iter()
                        .map(|edit| edit.added.len() + edit.removed.len());
                    let left = added.len() + removed.len() + later.sum::<usize>();
                    passages.push(format!(
                        "{} not shown; read the file",
                        count(left, "changed word")
                    ));
                    return passages;
                }
                let shown = added.start..added.start + fitting(&self.new[added.clone()]);
                let is_placed = self.is_aligned || !shown.is_empty();
                let context = [shown.start == edit.added.start, shown.end == edit.added.end]
                    .map(|is_end| is_end && is_placed);
                passages.push(self.passage(std::mem::take(&mut removed), shown.clone(), context));
                added.start = shown.end;
                if added.is_empty() {
                    break;
                }
            }
        }
        passages
    }

    fn passage(
        &self,
        removed: Range<usize>,
        added: Range<usize>,
        [leads, trails]: [bool; 2],
    ) -> String {
        let from = added
            .start
            .saturating_sub(if leads { CONTEXT_WORDS } else { 0 });
        let to = self
            .new
            .len()
            .min(added.end + if trails { CONTEXT_WORDS } else { 0 });
        let run = |words: &[&str], open: &str, close: &str, most| {
            (!words.is_empty()).then(|| format!("{open}{}{close}", shorten(&words.join(" "), most)))
        };
        let parts = [
            (from > 0).then(|| "…".to_owned()),
            run(&self.new[from..added.start], "", "", 50),
            run(&self.old[removed], "[-", "-]", REMOVED_CHARS),
            run(&self.new[added.clone()], "{+", "+}", ADDED_CHARS),
            run(&self.new[added.end..to], "", "", 50),
            (to < self.new.len()).then(|| "…".to_owned()),
        ];
        format!(
            "`{}`",
            parts
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" ")
                .replace('`', "'")
        )
    }
}

/// How many of `words` go in one passage: at least one, if there is any.
fn fitting(words: &[&str]) -> usize {
    let mut length = 0;
    let fits = |word: &&&str| {
        length += word.len() + 1;
        length <= ADDED_CHARS
    };
    words
        .iter()
        .take_while(fits)
        .count()
        .max(1)
        .min(words.len())
}

fn align(old: &[&str], new: &[&str]) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, removed, added) = operation.as_tag_tuple();
        match edits.last_mut() {
            _ if tag == DiffTag::Equal => {}
            // A stray "the" in common would cut one rewritten sentence into pieces.
            Some(last) if added.start <= last.added.end + 2 => {
                last.removed.end = removed.end.max(last.removed.end);
                last.added.end = added.end.max(last.added.end);
            }
            _ => edits.push(Edit { removed, added }),
        }
    }
    edits
}

/// The runs of words that are in no three-word phrase of the other text. Additions come first.
fn unshared(old: &[&str], new: &[&str]) -> Vec<Edit> {
    let runs = |words: &[&str], other: &[&str]| {
        let phrases: HashSet<&[&str]> = other.windows(3).collect();
        let mut runs = Vec::new();
        let mut shared_until = 0;
        for (index, _) in words
            .windows(3)
            .enumerate()
            .filter(|(_, phrase)| phrases.contains(phrase))
        {
            runs.extend((shared_until < index).then_some(shared_until..index));
            shared_until = index + 3;
        }
        runs.extend((shared_until < words.len()).then_some(shared_until..words.len()));
        runs
    };
    let added = runs(new, old).into_iter().map(|added| Edit {
        removed: 0..0,
        added,
    });
    let removed = runs(old, new).into_iter().map(|removed| Edit {
        removed,
        added: 0..0,
    });
    let edits: Vec<Edit> = added.chain(removed).collect();
    if edits.is_empty() {
        vec![Edit {
            removed: 0..old.len(),
            added: 0..new.len(),
        }]
    } else {
        edits
    }
}
