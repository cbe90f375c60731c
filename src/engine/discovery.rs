//! Finds the checked files of a revision, under each name that a checkout would give them.

use anyhow::Result;

use super::view::View;
use crate::inputs::{Kind, is_special_folder};
use crate::revision::{Entry, FileType, Revision, Target, is_above_root};
use crate::text::paths::as_prefix;
use crate::text::work::OverLimit;

/// Links multiply: each to a folder gives every file in it a further name.
const MOST_LINKED_FILES: usize = 10_000;
const MOST_NAMES_TRIED: usize = 500_000;

pub struct Candidate {
    /// The name that it is loaded by.
    pub path: String,
    pub kind: Kind,
    pub target: Target,
    /// The link or submodule that it is reached through, by its own path.
    pub link: Option<String>,
    /// Whether it stands in the place of a client's folder, and is no file.
    pub is_folder: bool,
}

struct Discovery<'a> {
    revision: &'a Revision,
    view: &'a View<'a>,
    found: Vec<Candidate>,
    linked: Vec<Candidate>,
    names_tried: usize,
    /// The links that are being followed. Meeting one again would go round for ever.
    following: Vec<&'a str>,
}

/// The files under their own names, then those that links lead to.
pub fn candidates(revision: &Revision, view: &View) -> Result<Vec<Candidate>> {
    let mut discovery = Discovery {
        revision,
        view,
        found: Vec::new(),
        linked: Vec::new(),
        names_tried: 0,
        following: Vec::new(),
    };
    for entry in revision
        .entries()
        .iter()
        .filter(|entry| !is_above_root(&entry.path))
    {
        if entry.file_type != FileType::Regular {
            discovery.follow(&entry.path, entry)?;
        } else if let Some(kind) = discovery.kind_of(&entry.path) {
            discovery.found.push(Candidate::file(
                &entry.path,
                kind,
                Target::File(entry.clone()),
                None,
            ));
        }
    }
    discovery.found.append(&mut discovery.linked);
    Ok(discovery.found)
}

impl Candidate {
    fn file(name: &str, kind: Kind, target: Target, link: Option<&Entry>) -> Self {
        Self {
            path: name.to_owned(),
            kind,
            target,
            link: link.map(|link| link.path.clone()),
            is_folder: false,
        }
    }
}

impl<'a> Discovery<'a> {
    fn kind_of(&self, name: &str) -> Option<Kind> {
        let kind = Kind::of(name)?;
        if self.view.policy.excludes(name) {
            tracing::debug!("skipped {name}: the policy excludes it");
            return None;
        }
        Some(kind)
    }

    /// `link` is anything but a regular file, and is reached by `name`.
    fn follow(&mut self, name: &str, link: &'a Entry) -> Result<()> {
        if let Some(kind) = self.kind_of(name) {
            let target = self.revision.resolve(&link.path)?;
            return self.add(Candidate::file(name, kind, target, Some(link)));
        }
        // The files behind any other link are checked under their own names, and in the same way
        // unless the view tells places apart.
        let is_special = is_special_folder(name);
        let matters = is_special || !self.view.is_uniform();
        if !matters
            || self.view.policy.excludes(name)
            || self.following.contains(&link.path.as_str())
        {
            return Ok(());
        }
        match self.revision.resolve(&link.path)? {
            Target::NotAFile(folder) if self.revision.holds(&folder) => {
                self.following.push(&link.path);
                self.enter(name, &folder, is_special)?;
                self.following.pop();
                Ok(())
            }
            Target::File(_) => Ok(()),
            target if is_special => self.add(Candidate {
                is_folder: true,
                ..Candidate::file(name, Kind::Config, target, Some(link))
            }),
            _ => Ok(()),
        }
    }

    /// `name` is a link to `folder`. If it `is_special`, it gives the files there their meaning.
    fn enter(&mut self, name: &str, folder: &str, is_special: bool) -> Result<()> {
        let prefix = as_prefix(folder);
        let inside = self.revision.under(&prefix);
        self.names_tried += inside.len() * self.following.len();
        if self.names_tried > MOST_NAMES_TRIED + 4 * self.revision.entries().len() {
            return Err(too_many_links(name));
        }
        for entry in inside.iter().filter(|entry| !is_above_root(&entry.path)) {
            let alias = format!("{name}/{}", &entry.path[prefix.len()..]);
            let is_regular = entry.file_type == FileType::Regular;
            if is_regular && Kind::of(&alias).is_none()
                || !is_special && !self.view.shelters(&entry.path, &alias)
            {
                continue;
            }
            if !is_regular {
                self.follow(&alias, entry)?;
            } else if let Some(kind) = self.kind_of(&alias) {
                self.add(Candidate::file(
                    &alias,
                    kind,
                    Target::File(entry.clone()),
                    None,
                ))?;
            }
        }
        Ok(())
    }

    fn add(&mut self, candidate: Candidate) -> Result<()> {
        if self.linked.len() == MOST_LINKED_FILES {
            return Err(too_many_links(&candidate.path));
        }
        self.linked.push(candidate);
        Ok(())
    }
}

fn too_many_links(name: &str) -> anyhow::Error {
    let cause = format!(
        "links such as {name} give too many names to the same files; remove or exclude some"
    );
    OverLimit(cause).into()
}
