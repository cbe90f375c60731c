//! Whether the bounds, steps and patterns of one shape follow from those of another.

use super::Compatibility::{self, Breaking, Unknown};
use super::document::{value_key, weight};
use super::shape::{Bound, Shape};
use super::types::Kind;
use crate::syntax::Node;
use crate::text::work::{Bounded, Work};

/// A keyword of the wider shape that is not met, and how sure that is.
pub type Unmet = (&'static str, Compatibility);

/// From here on, two different integers can be the same `f64`.
const INEXACT: f64 = (1_u64 << 53) as f64;

fn bound_keywords(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Integer | Kind::Fraction => &["minimum", "maximum"],
        Kind::String => &["minLength", "maxLength"],
        Kind::Array => &["minItems", "maxItems"],
        Kind::Object => &["minProperties", "maxProperties"],
        Kind::Null | Kind::Boolean => &[],
    }
}

/// What `wide` asks of values of `kind` and `narrow` does not ensure.
pub fn unmet_by_kind(narrow: &Shape, wide: &Shape, kind: Kind) -> Vec<Unmet> {
    let mut unmet = Vec::new();
    let is_whole = kind != Kind::Fraction;
    // A pattern or a format may limit strings in ways that are not worked out here.
    let is_patterned = kind == Kind::String && (narrow.has("pattern") || narrow.has("format"));
    let refused = if is_patterned { Unknown } else { Breaking };
    for &keyword in bound_keywords(kind) {
        let Some(asked) = wide.bound(keyword, is_whole) else {
            continue;
        };
        let stated = narrow.bound(keyword, is_whole);
        let implied = implied_bound(narrow, keyword).map(|limit| Bound {
            limit,
            is_exclusive: false,
        });
        if ![stated, implied]
            .into_iter()
            .flatten()
            .any(|ensured| ensured >= asked)
        {
            unmet.push((keyword, if stated.is_some() { Breaking } else { refused }));
        } else if asked.limit.abs() >= INEXACT && stated == Some(asked) {
            let spelt = |shape: &Shape| Vec::from_iter(shape.each(keyword).map(value_key));
            let is_same = narrow.has(keyword) && spelt(narrow) == spelt(wide);
            unmet.extend((!is_same).then_some((keyword, Unknown)));
        }
    }
    if matches!(kind, Kind::Integer | Kind::Fraction) {
        let whole = (kind == Kind::Integer).then_some(1.0);
        let steps: Vec<f64> = narrow
            .each("multipleOf")
            .filter_map(Node::as_f64)
            .chain(whole)
            .take(8)
            .collect();
        for asked in wide.each("multipleOf").filter_map(Node::as_f64) {
            let verdicts = steps.iter().map(|&step| is_multiple(step, asked));
            unmet.extend(
                match verdicts.max_by_key(|verdict| (*verdict == Some(true), verdict.is_none())) {
                    Some(Some(true)) => None,
                    Some(None) => Some(("multipleOf", Unknown)),
                    _ => Some(("multipleOf", Breaking)),
                },
            );
        }
    }
    if kind == Kind::String {
        for keyword in ["pattern", "format"] {
            let ensured: Vec<_> = narrow.each(keyword).take(8).map(Node::as_str).collect();
            for asked in wide
                .each(keyword)
                .map(Node::as_str)
                .filter(|asked| !ensured.contains(asked))
            {
                // Only some validators enforce `format`, and a pattern such as `.*` refuses nothing.
                let refuses = keyword == "pattern" && asked.is_some_and(refuses_something);
                unmet.push((keyword, if refuses { refused } else { Unknown }));
            }
        }
    }
    let is_unique = |shape: &Shape| {
        shape
            .each("uniqueItems")
            .any(|flag| flag.as_bool() == Some(true))
    };
    if kind == Kind::Array && is_unique(wide) && !is_unique(narrow) && narrow.most_items() > 1.0 {
        unmet.push(("uniqueItems", Breaking));
    }
    unmet
}

fn implied_bound(shape: &Shape, keyword: &str) -> Option<f64> {
    match keyword {
        "minLength" | "minItems" => Some(0.0),
        "minProperties" => Some(
            shape
                .required()
                .collect::<std::collections::HashSet<_>>()
                .len() as f64,
        ),
        "maxItems" => Some(-shape.most_items()),
        _ => None,
    }
}

/// Whether the pattern is anchored, or asks for a character, with nothing that could match anything.
fn refuses_something(pattern: &str) -> bool {
    let is_anchored = pattern.starts_with('^') && pattern.ends_with('$');
    let core = pattern.trim_start_matches('^').trim_end_matches('$');
    let may_be_all = ["", ".*", "(.*)", ".*?", "[\\s\\S]*"].contains(&core);
    !may_be_all
        && (is_anchored
            || !core.ends_with(['*', '?', '|'])
            || core.starts_with(char::is_alphanumeric))
}

/// `None` where binary floating point and decimal arithmetic could disagree.
fn is_multiple(number: f64, step: f64) -> Option<bool> {
    let is_exact =
        |number: f64| (number * 1024.0).fract() == 0.0 && number.abs() < INEXACT / 1024.0;
    if number == step {
        Some(true)
    } else {
        (is_exact(number) && is_exact(step)).then_some(number % step == 0.0)
    }
}

/// What `shape` asks and one particular value does not meet.
pub fn unmet_by_value(value: &Node, shape: &Shape, budget: &Work) -> Bounded<Vec<Unmet>> {
    budget.spend(weight(value) * (1 + shape.parts.len()))?;
    let kind = Kind::of(value);
    let is_compound = matches!(kind, Kind::Array | Kind::Object);
    if shape
        .values
        .as_ref()
        .is_some_and(|values| !values.contains_key(&value_key(value)))
    {
        return Ok(vec![("enum", Breaking)]);
    }
    if !shape.kinds.contains(&kind) {
        return Ok(vec![("type", Breaking)]);
    }
    let mut unmet = Vec::new();
    if is_compound {
        budget.spend(shape.cost())?;
        let mut constraints = shape
            .parts
            .iter()
            .flat_map(|part| shape.document.constraints(part));
        let is_read = |keyword| {
            matches!(
                keyword,
                "type" | "enum" | "const" | "$ref" | "allOf" | "anyOf" | "oneOf"
            )
        };
        unmet.extend(
            constraints
                .any(|entry| !is_read(entry.name()))
                .then_some(("enum", Unknown)),
        );
        return Ok(unmet);
    }
    let measure = value
        .as_str()
        .map(|text| text.chars().count() as f64)
        .or(value.as_f64())
        .unwrap_or(0.0);
    for &keyword in bound_keywords(kind) {
        let Some(asked) = shape.bound(keyword, false) else {
            continue;
        };
        let limit = if keyword.starts_with("max") {
            -measure
        } else {
            measure
        };
        if limit == asked.limit && limit.abs() >= INEXACT {
            unmet.push((keyword, Unknown));
        } else if (Bound {
            limit,
            is_exclusive: false,
        }) < asked
        {
            unmet.push((keyword, Breaking));
        }
    }
    let mut note = |keyword, is_met: Option<bool>| match is_met {
        Some(true) => {}
        Some(false) => unmet.push((keyword, Breaking)),
        None => unmet.push((keyword, Unknown)),
    };
    if let Some(number) = value.as_f64() {
        let steps = shape.each("multipleOf").filter_map(Node::as_f64);
        steps.for_each(|step| note("multipleOf", is_multiple(number, step)));
    }
    if let Some(text) = value.as_str() {
        shape.each("format").for_each(|_| note("format", None));
        for pattern in shape.each("pattern").filter_map(Node::as_str) {
            budget.spend(200 + pattern.len())?;
            note("pattern", matches(pattern, text));
        }
    }
    Ok(unmet)
}

/// Regular expression dialects agree only on printable ASCII.
fn matches(pattern: &str, text: &str) -> Option<bool> {
    if text.len() > 200
        || !pattern.is_ascii()
        || !text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
    {
        return None;
    }
    let regex = regex::bytes::RegexBuilder::new(pattern)
        .unicode(false)
        .size_limit(1 << 15)
        .build();
    Some(regex.ok()?.is_match(text.as_bytes()))
}
