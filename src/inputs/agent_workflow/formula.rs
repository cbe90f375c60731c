//! Whether some conditions let through only what another does, told from `&&` and `||` alone.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use crate::text::work::{Bounded, TooComplex, Work};

/// Below this many levels of brackets, the rest is one test.
const DEEPEST: usize = 12;
const MOST_WAYS: usize = 1024;

/// Unlike a space, it parts no words.
pub const KEPT_SPACE: char = '\u{2423}';
const CONTEXTS: &[&str] = &[
    "env.", "github.", "inputs.", "matrix.", "needs.", "secrets.", "steps.", "vars.",
];
const FROM_JSON: &str = "fromjson(";

/// A set of the tests of one condition, with a bit for each.
type Tests = u128;

enum Formula {
    Test(String),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

/// Whether `goal` holds whenever all of `given` do. Each is [`compact`].
pub fn implies(given: &[SmolStr], goal: &str, work: &Work) -> Bounded<bool> {
    let bytes: usize = given.iter().map(|part| part.len()).sum();
    work.spend(DEEPEST * (bytes + goal.len()))?;
    let goal = Formula::of(goal, 0);
    let tests: Vec<&str> = goal.tests().into_iter().collect();
    if tests.len() > Tests::BITS as usize {
        return Ok(false);
    }
    let given = Formula::All(given.iter().map(|part| Formula::of(part, 0)).collect());
    let ways = given.ways(&tests, work)?;
    let enough = goal.ways(&tests, work)?;
    work.spend(ways.len() * enough.len())?;
    Ok(ways
        .iter()
        .all(|way| enough.iter().any(|needed| way & needed == *needed)))
}

pub fn compact(condition: &str) -> String {
    without_spaces(&condition.to_lowercase())
}

/// Leaves no space in any `${{ }}`, and the text around them as it is.
pub fn compact_expressions(text: &str) -> String {
    respell_expressions(text, without_spaces)
}

/// Puts in what each `${{ inputs.name || 'fallback' }}` comes to when nothing is given.
pub fn with_fallbacks(text: &str) -> String {
    let mut parts = text.split("${{");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (expression, rest) = part.split_once("}}").unwrap_or_default();
        let mut others = expression.split("||").skip(1).map(str::trim);
        // A shell may have taken its quotes, so it is told from a name by the context.
        match others.find(|other| !CONTEXTS.iter().any(|it| other.starts_with(it))) {
            Some(fallback) => filled.extend([fallback.trim_matches('\''), rest]),
            None => filled.extend(["${{", part]),
        }
    }
    filled
}

/// A space in a string is part of its value, so it becomes [`KEPT_SPACE`].
fn without_spaces(expression: &str) -> String {
    let mut compacted = String::new();
    for (index, part) in expression.split('\'').enumerate() {
        let is_string = index % 2 == 1;
        let name = compacted.get(compacted.len().saturating_sub(FROM_JSON.len())..);
        let is_json = is_string && name.is_some_and(|name| name.eq_ignore_ascii_case(FROM_JSON));
        let mut keeps_spaces = is_string && !is_json;
        let mut previous = '\'';
        compacted.extend((index > 0).then_some('\''));
        for character in part.chars() {
            keeps_spaces ^= is_json && character == '"' && previous != '\\';
            if !character.is_whitespace() {
                compacted.push(character);
            } else if keeps_spaces {
                compacted.push(KEPT_SPACE);
            }
            previous = character;
        }
    }
    compacted
}

/// Equal for two spellings of the same expressions.
pub fn canonical_expressions(text: &str) -> String {
    respell_expressions(text, |expression| {
        compact(expression).replace("secrets.github_token}", "github.token}")
    })
}

/// `respell` is given each expression with its closing braces.
fn respell_expressions(text: &str, respell: fn(&str) -> String) -> String {
    let mut parts = text.split("${{");
    let mut respelt = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (expression, rest) = part.split_at(part.find("}}").map_or(0, |end| end + 2));
        respelt.extend(["${{", &respell(expression), rest]);
    }
    respelt
}

/// Whether any test of a [`compact`] condition is as `wanted`.
pub fn has_test(condition: &str, wanted: fn(&str) -> bool) -> bool {
    Formula::of(condition, 0).tests().into_iter().any(wanted)
}

/// What a [`compact`] condition comes to in a run that `event` started, if that settles it.
pub fn value_on(event: &str, condition: &str, work: &Work) -> Bounded<Option<bool>> {
    work.spend(DEEPEST * condition.len())?;
    Ok(value_within(event, condition, 0))
}

fn value_within(event: &str, text: &str, depth: usize) -> Option<bool> {
    if depth > DEEPEST {
        return None;
    }
    for (operator, decisive) in [("||", true), ("&&", false)] {
        let parts = operands(text, operator);
        if parts.len() == 1 {
            continue;
        }
        let mut value = Some(!decisive);
        for part in parts {
            match value_within(event, part, depth + 1) {
                Some(known) if known == decisive => return Some(decisive),
                Some(_) => {}
                None => value = None,
            }
        }
        return value;
    }
    if let Some(inner) = bracketed(text) {
        return value_within(event, inner, depth + 1);
    }
    match text.strip_prefix('!') {
        Some(inner) if inner.ends_with(')') => Some(!value_within(event, inner, depth + 1)?),
        _ => test_event(event, text),
    }
}

fn test_event(event: &str, test: &str) -> Option<bool> {
    let (before, after) = test.split_once("github.event_name")?;
    let sides: Vec<&str> = before.split('\'').chain(after.split('\'')).collect();
    match sides[..] {
        ["", "==", name, ""] | ["", name, "==", ""] => Some(event == name),
        ["", "!=", name, ""] | ["", name, "!=", ""] => Some(event != name),
        ["startswith(", ",", part, ")"] => Some(event.starts_with(part)),
        ["endswith(", ",", part, ")"] => Some(event.ends_with(part)),
        ["contains(", ",", part, ")"] => Some(event.contains(part)),
        ["contains(fromjson(", list, "),", ")"] if !list.contains('\\') => {
            Some(list.split('"').any(|name| name == event))
        }
        _ => None,
    }
}

/// What is inside a pair of brackets around the whole of `text`.
fn bracketed(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('(')?.strip_suffix(')')?;
    (outermost(text).count() == 1).then_some(inner)
}

/// The parts of `text` between each `operator` that is outside brackets and quotes.
pub fn operands<'t>(text: &'t str, operator: &str) -> Vec<&'t str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for offset in outermost(text) {
        if start <= offset && text.as_bytes()[offset..].starts_with(operator.as_bytes()) {
            parts.push(&text[start..offset]);
            start = offset + operator.len();
        }
    }
    parts.push(&text[start..]);
    parts
}

/// The offsets of the bytes that come after all brackets and quotes before them have closed.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut is_quoted) = (0_usize, false);
    text.bytes().enumerate().filter_map(move |(offset, byte)| {
        let is_outside = depth == 0 && !is_quoted;
        match byte {
            b'\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside.then_some(offset)
    })
}

impl Formula {
    fn of(text: &str, depth: usize) -> Self {
        if depth > DEEPEST {
            return Self::Test(text.to_owned());
        }
        match (operands(text, "||"), operands(text, "&&"), bracketed(text)) {
            (arms, ..) if arms.len() > 1 => Self::Any(Self::each(&arms, depth)),
            (_, terms, _) if terms.len() > 1 => Self::All(Self::each(&terms, depth)),
            (.., Some(inner)) => Self::of(inner, depth + 1),
            _ if text == "false" => Self::Any(Vec::new()),
            _ if is_trigger_phrase(text) => Self::All(Vec::new()),
            _ => Self::membership(text).unwrap_or_else(|| Self::Test(text.to_owned())),
        }
    }

    fn each(parts: &[&str], depth: usize) -> Vec<Self> {
        parts.iter().map(|part| Self::of(part, depth)).collect()
    }

    /// `contains(fromJSON('["a", "b"]'), x)` is `x == 'a' || x == 'b'`. After `!` it is
    /// `x != 'a' && x != 'b'`.
    fn membership(text: &str) -> Option<Self> {
        const LONGEST_SUBJECT: usize = 200;
        let negated = text.strip_prefix('!');
        let operator = if negated.is_some() { "!=" } else { "==" };
        let rest = negated
            .unwrap_or(text)
            .strip_prefix("contains(fromjson('[")?;
        let (items, subject) = rest.strip_suffix(')')?.split_once("]'),")?;
        if subject.len() > LONGEST_SUBJECT || subject.contains(['(', ')']) {
            return None;
        }
        let tests = items.split(',').map(|item| {
            let name = item.strip_prefix('"')?.strip_suffix('"')?;
            Some(Self::Test(format!("{subject}{operator}'{name}'")))
        });
        let tests = tests.collect::<Option<_>>()?;
        Some(if negated.is_some() {
            Self::All(tests)
        } else {
            Self::Any(tests)
        })
    }

    fn tests(&self) -> BTreeSet<&str> {
        match self {
            Self::Test(test) => BTreeSet::from([test.as_str()]),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::tests).collect(),
        }
    }

    /// For each way in which it can hold, which of the sorted `tests` then hold.
    fn ways(&self, tests: &[&str], work: &Work) -> Bounded<BTreeSet<Tests>> {
        let mut ways = BTreeSet::new();
        match self {
            Self::Test(test) => {
                let index = tests.binary_search(&test.as_str());
                ways.insert(index.map_or(0, |index| 1 << index));
            }
            Self::Any(arms) => {
                for arm in arms {
                    ways.extend(arm.ways(tests, work)?);
                }
            }
            Self::All(terms) => {
                ways.insert(0);
                for term in terms {
                    ways = both(&ways, &term.ways(tests, work)?, work)?;
                }
            }
        }
        Ok(ways)
    }
}

fn both(
    first: &BTreeSet<Tests>,
    second: &BTreeSet<Tests>,
    work: &Work,
) -> Bounded<BTreeSet<Tests>> {
    let count = first.len() * second.len();
    if count > MOST_WAYS {
        return Err(TooComplex);
    }
    work.spend(20 * count)?;
    let pairs = first.iter().flat_map(|a| second.iter().map(move |b| a | b));
    Ok(pairs.collect())
}

/// Anyone can write the words that such a test looks for, so it keeps nobody out.
fn is_trigger_phrase(test: &str) -> bool {
    let mut starts = ["contains(github.event.", "startswith(github.event."].into_iter();
    let arguments = starts.find_map(|start| test.strip_prefix(start)?.strip_suffix("')"));
    let arguments = arguments.and_then(|arguments| arguments.split_once(",'"));
    arguments.is_some_and(|(subject, phrase)| {
        (subject.ends_with(".body") || subject.ends_with(".title")) && !phrase.contains('\'')
    })
}
