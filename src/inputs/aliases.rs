//! The names that files are loaded by, where links make those differ from their own paths.

use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub struct Aliases(HashMap<String, Vec<String>>);

impl Aliases {
    pub fn add(&mut self, path: &str, name: &str) {
        self.0
            .entry(path.to_owned())
            .or_default()
            .push(name.to_owned());
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub fn extend(&mut self, other: &Aliases) {
        for (path, names) in &other.0 {
            self.0
                .entry(path.clone())
                .or_default()
                .extend_from_slice(names);
        }
    }

    /// Every name of the file at `path`. With no link to it, that is `path` alone.
    pub fn names_of<'a>(&'a self, path: &'a str) -> Vec<&'a str> {
        match self.0.get(path) {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => vec![path],
        }
    }
}
