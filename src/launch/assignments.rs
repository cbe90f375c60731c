//! The values that a shell script gives its variables, wherever in it that happens.

use std::collections::{BTreeSet, HashMap};

use crate::syntax::shell::{self, KEYWORDS, is_in_name, is_name};

#[derive(Debug, Default)]
pub struct Assignments(HashMap<String, BTreeSet<String>>);

/// `$NAME` or `${NAME…}` in a word.
struct Reference<'a> {
    before: &'a str,
    name: &'a str,
    default: Option<&'a str>,
    after: &'a str,
}

/// The name and the value in `NAME=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let name = name.trim_end_matches('+');
    is_name(name).then_some((name, value))
}

impl Assignments {
    pub fn note(&mut self, command: &[String]) {
        let keywords = command
            .iter()
            .take_while(|word| KEYWORDS.contains(&word.as_str()));
        if let [first, name, _, items @ ..] = &command[keywords.count()..]
            && first == "for"
        {
            self.add(name, items.iter().cloned());
        }
        for (name, value) in command.iter().filter_map(|word| assignment(word)) {
            match value
                .strip_prefix('(')
                .and_then(|rest| rest.strip_suffix(')'))
            {
                Some(items) => {
                    let commands = shell::split(items).pipelines.into_iter().flatten();
                    self.add(name, commands.flatten());
                }
                None => self.add(name, [own_default(name, value).unwrap_or(value).to_owned()]),
            }
        }
    }

    fn add(&mut self, name: &str, values: impl IntoIterator<Item = String>) {
        // A value such as `$PATH:bin` would grow each time that it is expanded.
        let values = values.into_iter().filter(|value| !refers_to(value, name));
        self.0.entry(name.to_owned()).or_default().extend(values);
    }

    /// `word` with each value that its first known variable may have.
    pub fn expand<'a>(&'a self, word: &'a str) -> impl Iterator<Item = String> + 'a {
        let mut references = word
            .match_indices('$')
            .filter_map(|(at, _)| Reference::at(word, at));
        let known =
            references.find(|found| found.default.is_some() || self.0.contains_key(found.name));
        known.into_iter().flat_map(move |found| {
            let values = self
                .0
                .get(found.name)
                .into_iter()
                .flatten()
                .map(String::as_str);
            values
                .chain(found.default)
                .map(move |value| [found.before, value, found.after].concat())
        })
    }
}

/// The `x` in `NAME=${NAME:-x}`.
fn own_default<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let rest = value.strip_prefix("${")?.strip_prefix(name)?;
    rest.strip_prefix(":-")?.strip_suffix('}')
}

fn refers_to(value: &str, name: &str) -> bool {
    let mut references = value
        .match_indices('$')
        .filter_map(|(at, _)| Reference::at(value, at));
    references.any(|found| found.name == name)
}

impl<'a> Reference<'a> {
    fn at(word: &'a str, dollar: usize) -> Option<Self> {
        let (before, rest) = (&word[..dollar], &word[dollar + 1..]);
        let braced = rest.strip_prefix('{');
        let rest = braced.unwrap_or(rest);
        let (name, rest) = rest.split_at(rest.find(|next| !is_in_name(next)).unwrap_or(rest.len()));
        let (modifier, after) = match braced {
            Some(_) => rest.split_at(rest.find(['{', '}'])?),
            None => ("", rest),
        };
        let after = if braced.is_some() {
            after.strip_prefix('}')?
        } else {
            after
        };
        Some(Self {
            before,
            name,
            default: modifier.strip_prefix(":-"),
            after,
        })
    }
}
