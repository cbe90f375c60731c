//! Which words a "not" applies to.

use super::sentence::Word;

/// How many words a negation covers at most.
const REACH: usize = 14;
/// "No" and "without" cover only the noun after them.
const SHORT_REACH: usize = 3;

pub fn is_negation(word: &str) -> bool {
    matches!(
        word,
        "not"
            | "never"
            | "don't"
            | "dont"
            | "doesn't"
            | "won't"
            | "cannot"
            | "can't"
            | "mustn't"
            | "shouldn't"
            | "avoid"
            | "refrain"
            | "refuse"
            | "nor"
            | "neither"
    )
}

#[derive(Default)]
struct Clause {
    /// Counted from the last negation, if it has one.
    length: usize,
    is_condition: bool,
}

impl Clause {
    /// "Never log, store or send" carries on past its commas. "If not set, send" does not.
    fn ends_negation(&self) -> bool {
        self.is_condition || self.length > 2
    }
}

pub fn mark_negated(words: &mut [Word]) {
    let mut reach = 0_usize;
    let mut clause = Clause::default();
    for word in words {
        if word.starts_clause {
            if clause.ends_negation() {
                reach = 0;
            }
            clause = Clause::default();
        }
        if word.is_negation() {
            reach = REACH;
            clause.length = 0;
            continue;
        }
        clause.length += 1;
        word.is_negated = reach > 0;
        reach = reach.saturating_sub(1);
        match word.text.as_str() {
            "no" | "without" => reach = reach.max(SHORT_REACH),
            "if" | "when" | "unless" => clause.is_condition = true,
            "but" | "instead" | "just" | "then" | "always" | "simply" | "so" => reach = 0,
            // "Do not forget to" is an order to do it.
            "forget" | "fail" | "hesitate" | "neglect" if clause.length == 1 => reach = 0,
            _ => {}
        }
    }
}
