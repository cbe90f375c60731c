//! A list of entries whose paths share one string. A large repository has 100,000 of them, and
//! that is quicker to fill and to search than a string for each.

use std::ops::Range;

use super::{Entry, FileType, Location};

#[derive(Default)]
pub struct Files {
    paths: String,
    details: Vec<Details>,
}

/// An [`Entry`] but for its path.
struct Details {
    path_end: usize,
    file_type: FileType,
    location: Location,
    is_executable: Option<bool>,
}

impl Files {
    pub fn with_capacity(files: usize, path_bytes: usize) -> Self {
        Self {
            paths: String::with_capacity(path_bytes),
            details: Vec::with_capacity(files),
        }
    }

    pub fn push(
        &mut self,
        path: &str,
        file_type: FileType,
        location: Location,
        is_executable: Option<bool>,
    ) {
        self.paths.push_str(path);
        self.details.push(Details {
            path_end: self.paths.len(),
            file_type,
            location,
            is_executable,
        });
    }

    pub fn count(&self) -> usize {
        self.details.len()
    }

    /// What they would take as entries of their own.
    pub fn entry_bytes(&self) -> usize {
        self.count() * size_of::<Entry>() + self.paths.len()
    }

    pub fn path(&self, index: usize) -> &str {
        let previous = index.checked_sub(1);
        let start = previous.map_or(0, |previous| self.details[previous].path_end);
        &self.paths[start..self.details[index].path_end]
    }

    pub fn file_type(&self, index: usize) -> FileType {
        self.details[index].file_type
    }

    /// The entry, with `prefix` before its path.
    pub fn entry(&self, index: usize, prefix: &str) -> Entry {
        let details = &self.details[index];
        Entry {
            path: [prefix, self.path(index)].concat(),
            file_type: details.file_type,
            location: details.location.clone(),
            is_executable: details.is_executable,
        }
    }

    /// The first index in `range` whose path is not before another. The paths must be in order.
    pub fn partition_point(
        &self,
        mut range: Range<usize>,
        is_before: impl Fn(&str) -> bool,
    ) -> usize {
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            if is_before(self.path(middle)) {
                range.start = middle + 1;
            } else {
                range.end = middle;
            }
        }
        range.start
    }
}

impl FromIterator<Entry> for Files {
    fn from_iter<Entries: IntoIterator<Item = Entry>>(entries: Entries) -> Self {
        let entries = entries.into_iter();
        let mut files = Self::with_capacity(entries.size_hint().0, 0);
        for entry in entries {
            files.push(
                &entry.path,
                entry.file_type,
                entry.location,
                entry.is_executable,
            );
        }
        files
    }
}
