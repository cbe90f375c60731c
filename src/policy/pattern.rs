//! The globs of a policy.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

use super::sieve::Sifted;
use crate::text::paths::folder_of;
use crate::text::source::Text;

const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: Text,
    /// How many bytes at its start are plain text.
    plain_start: usize,
    /// `None` for plain text. Compiling waits until a name gets past the plain start.
    glob: Option<(Glob, OnceLock<GlobMatcher>)>,
}

impl Pattern {
    /// In a pattern for paths, `*` does not match `/`.
    pub fn new(text: Text, is_for_paths: bool) -> Result<Self, globset::Error> {
        let special = text.find(SPECIAL);
        let glob = special
            .map(|_| {
                GlobBuilder::new(&text)
                    .literal_separator(is_for_paths)
                    .build()
            })
            .transpose()?;
        Ok(Self {
            plain_start: special.unwrap_or(text.len()),
            glob: glob.map(|glob| (glob, OnceLock::new())),
            text,
        })
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    pub fn matches(&self, name: &str) -> bool {
        let fits = |(glob, matcher): &(Glob, OnceLock<GlobMatcher>)| {
            matcher
                .get_or_init(|| glob.compile_matcher())
                .is_match(name)
        };
        name.starts_with(&self.text[..self.plain_start])
            && (self.text.value == name || self.glob.as_ref().is_some_and(fits))
    }

    /// Whether it matches `path` or a folder that holds it.
    pub fn covers(&self, path: &str) -> bool {
        self.matches(path)
            || path
                .match_indices('/')
                .any(|(end, _)| self.matches(&path[..end]))
    }

    /// Whether it is certain to match every name that `other` does.
    pub fn matches_all_of(&self, other: &Self) -> bool {
        self.text.value == other.text.value || !other.is_glob() && self.matches(&other.text)
    }

    /// Whether it is certain to cover every path that `other` does.
    pub fn covers_all_of(&self, other: &Self) -> bool {
        let plain = &other.text[..other.plain_start];
        let holder = if other.is_glob() {
            folder_of(plain)
        } else {
            plain
        };
        self.text.value == other.text.value || !holder.is_empty() && self.covers(holder)
    }

    /// An exact name beats any glob, and a glob with more plain text beats one with less.
    pub fn specificity(&self) -> (bool, usize) {
        (
            !self.is_glob(),
            self.text
                .chars()
                .filter(|character| !SPECIAL.contains(character))
                .count(),
        )
    }
}

impl Sifted for Pattern {
    /// Those outside its classes and groups. `**/` may match nothing, so `/` is left off.
    fn literals(&self) -> Vec<&str> {
        let before = self.text.split(['[', '{', '\\']).next().unwrap_or_default();
        let after = self
            .text
            .rsplit([']', '}'])
            .next()
            .filter(|_| !self.text.contains('\\'));
        let runs = [before]
            .into_iter()
            .chain(after)
            .flat_map(|part| part.split(['*', '?']));
        runs.map(|run| run.trim_matches('/'))
            .filter(|run| !run.is_empty())
            .collect()
    }
}
