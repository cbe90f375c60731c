//! A command may be read in several ways: once for each value of the variable that names its
//! program, or both as an unknown program's argument and as what that wraps. It still runs only once.

use std::collections::HashMap;
use std::ops::Range;

use smol_str::SmolStr;

use super::invocation::Invocation;

/// Each of `readings` holds the invocations from one way of reading a command. If an invocation has
/// the same words as one in an earlier reading, its `original` is set to that one's.
pub fn note_repeats(invocations: &mut [Invocation], readings: &[Range<usize>]) {
    if readings.iter().filter(|it| !it.is_empty()).count() < 2 {
        return;
    }
    let mut originals: HashMap<Vec<SmolStr>, usize> = HashMap::new();
    for reading in readings {
        let mut fresh = Vec::new();
        for invocation in &mut invocations[reading.clone()] {
            let words = [&invocation.program]
                .into_iter()
                .chain(&invocation.arguments);
            let words: Vec<SmolStr> = words.map(|word| word.value.clone()).collect();
            match originals.get(&words) {
                Some(&original) => invocation.original = original,
                None => fresh.push((words, invocation.original)),
            }
        }
        originals.extend(fresh);
    }
}
