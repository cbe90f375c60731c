//! How the values of one keyword differ at one place in two schemas.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::analysis::pins::Trust;
use crate::analysis::pins::difference::{Difference, written};
use crate::analysis::pins::edit::{Field, Location, SchemaEdit};
use crate::schema::company::{Alternatives, Company};
use crate::schema::document::{Dialect, value_key};
use crate::schema::keywords::is_numeric;
use crate::schema::outline::Fact;
use crate::schema::types::Kind;
use crate::syntax::Node;

/// What one side says with the keyword.
#[derive(Clone, Copy)]
pub struct Said<'o, 'a> {
    pub facts: &'o [Fact<'a>],
    pub alternatives: &'o Alternatives,
}

impl<'a> Said<'_, 'a> {
    fn values(&self) -> BTreeMap<String, &'a Node> {
        self.facts
            .iter()
            .map(|fact| (value_key(fact.value), fact.value))
            .collect()
    }

    fn companies(&self) -> HashMap<String, HashSet<Company>> {
        let mut by_text: HashMap<_, HashSet<_>> = HashMap::new();
        for fact in self.facts {
            by_text
                .entry(value_key(fact.value))
                .or_default()
                .insert(self.alternatives.companies[fact.branch]);
        }
        by_text
    }
}

pub fn compare(keyword: &str, old: Said, new: Said, at: Location) -> Option<Difference> {
    let (before, after) = (old.values(), new.values());
    let (gone, added) = (only_in(&before, &after), only_in(&after, &before));
    if gone.is_empty() && added.is_empty() {
        let is_prose = !matches!(keyword, "type" | "enum" | "pattern" | "format")
            && new
                .facts
                .iter()
                .any(|fact| !is_wordless(keyword, fact.value));
        let edit = at.edit(SchemaEdit::MovedToAlternative {
            keyword: keyword.into(),
        });
        return (is_prose && has_moved(old, new)).then(|| Difference::new(edit, Trust::Changed));
    }

    let says_nothing = gone
        .iter()
        .chain(&added)
        .all(|value| is_wordless(keyword, value));
    let field = Field::Keyword {
        keyword: keyword.into(),
        at: at.clone(),
    };
    let mut difference = match keyword {
        "type" if says_nothing => {
            let edit = SchemaEdit::Types {
                was: texts(before.values()),
                now: texts(after.values()),
            };
            Difference::new(at.edit(edit), Trust::Same)
        }
        "enum" => listed_values(at, old, new, &gone, &added),
        _ if gone.len() <= 1 && added.len() <= 1 => {
            Difference::of_value(field, gone.first().copied(), added.first().copied())
        }
        _ => Difference::of_text(
            field,
            Some(&texts(&gone).join("\n")),
            Some(&texts(&added).join("\n")),
        ),
    };
    if says_nothing {
        difference.trust = Trust::Same;
    }
    difference.span = added.first().map(|value| value.anchor());
    difference.old_span = gone
        .first()
        .filter(|_| added.is_empty())
        .map(|value| value.anchor());
    Some(difference)
}

fn only_in<'a>(
    ours: &BTreeMap<String, &'a Node>,
    theirs: &BTreeMap<String, &Node>,
) -> Vec<&'a Node> {
    ours.iter()
        .filter(|(key, _)| !theirs.contains_key(*key))
        .map(|(_, &value)| value)
        .collect()
}

fn texts<'a>(values: impl IntoIterator<Item = &'a &'a Node>) -> Vec<String> {
    values.into_iter().map(|value| written(value)).collect()
}

fn listed_values(
    at: Location,
    old: Said,
    new: Said,
    gone: &[&Node],
    added: &[&Node],
) -> Difference {
    let added = texts(added);
    let is_cut_in_headline = added.len() > 8 || added.iter().any(|value| value.len() > 120);
    let all_added = added.join("\n");
    let edit = SchemaEdit::Values {
        gone: texts(gone),
        added,
        was_limited: !old.facts.is_empty(),
        is_limited: !new.facts.is_empty(),
    };
    let difference = Difference::new(at.edit(edit), Trust::Changed);
    if is_cut_in_headline {
        difference.with_words("", &all_added)
    } else {
        difference.screened("", &all_added)
    }
}

/// Whether a text that both sides have now stands beside other values.
pub fn has_moved(old: Said, new: Said) -> bool {
    let later = new.companies();
    old.companies().iter().any(|(text, was)| {
        later
            .get(text)
            .is_some_and(|now| old.alternatives.moved(was, new.alternatives, now))
    })
}

/// Whether the value is one of a fixed few, or a number, and so can carry no message to the model.
pub fn is_wordless(keyword: &str, value: &Node) -> bool {
    match keyword {
        "type" => !Kind::named(value).is_empty(),
        "$schema" => value.as_str().and_then(Dialect::named).is_some(),
        "schema"
        | "items"
        | "additionalItems"
        | "additionalProperties"
        | "uniqueItems"
        | "unevaluatedItems"
        | "unevaluatedProperties" => value.as_bool().is_some(),
        _ => is_numeric(keyword) && (value.as_f64().is_some() || value.as_bool().is_some()),
    }
}
