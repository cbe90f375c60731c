//! Which removed name most likely became which added one.

use std::collections::BTreeSet;

use crate::text::names::words_in;
use crate::text::words::shorten;

/// Every pair is scored, so beyond this many nothing is suggested.
const MOST_PAIRS: usize = 10_000;
const LIKELY: f64 = 0.7;
const CERTAIN: f64 = 1.0;

pub struct Candidate<'a> {
    pub name: &'a str,
    pub description: &'a str,
    /// Equal for two that are used alike, or `None` if that tells nothing.
    pub shape: Option<String>,
}

/// Positions in the two lists of candidates.
pub struct Rename {
    pub old: usize,
    pub new: usize,
    pub is_certain: bool,
}

type Words = BTreeSet<String>;

pub fn suggest(removed: &[Candidate], added: &[Candidate]) -> Vec<Rename> {
    if !(1..=MOST_PAIRS).contains(&removed.len().saturating_mul(added.len())) {
        return Vec::new();
    }
    let all = || removed.iter().chain(added);
    let mut names: Vec<Words> = all()
        .map(|one| Words::from_iter(words_in(&shorten(one.name, 80))))
        .collect();
    // A prefix that every name has, such as `browser_`, is no sign of a rename.
    if names.len() > 2 {
        let mut common = names[0].clone();
        common.retain(|word| names.iter().all(|name| name.contains(word)));
        names
            .iter_mut()
            .for_each(|name| name.retain(|word| !common.contains(word)));
    }
    let telling = |word: &String| word.len() > 2 && word != "the";
    let texts: Vec<Words> = all()
        .map(|one| {
            words_in(&shorten(one.description, 300))
                .into_iter()
                .filter(telling)
                .collect()
        })
        .collect();
    let mut scored = Vec::new();
    for (old, before) in removed.iter().enumerate() {
        for (new, after) in added.iter().enumerate() {
            let other = removed.len() + new;
            let same_shape = before.shape.is_some() && before.shape == after.shape;
            let has_no_rival =
                names.len() == 2 && (texts[old].is_empty() || texts[other].is_empty());
            let score = overlap(&names[old], &names[other])
                + overlap(&texts[old], &texts[other])
                + match (same_shape, has_no_rival) {
                    (true, true) => LIKELY,
                    (true, false) => 0.3,
                    _ => 0.0,
                };
            scored.extend((score >= LIKELY).then_some((score, old, new)));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut renames: Vec<Rename> = Vec::new();
    for (score, old, new) in scored {
        if renames
            .iter()
            .all(|taken| taken.old != old && taken.new != new)
        {
            renames.push(Rename {
                old,
                new,
                is_certain: score >= CERTAIN,
            });
        }
    }
    renames
}

/// From 0 for no word in common to 1 for all.
fn overlap(a: &Words, b: &Words) -> f64 {
    (2 * a.intersection(b).count()) as f64 / (a.len() + b.len()).max(1) as f64
}
