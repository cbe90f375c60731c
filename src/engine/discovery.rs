//! Finds the checked files of a revision, under each name that a checkout would give them.

use anyhow::Result;

use super::view::View;
use crate::inputs::client::{Name, PluginFolders, is_shared_dotenv};
use crate::inputs::gate_workflow::is_workflow;
use crate::inputs::instructions::is_instructions_folder;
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
    /// The plugin's folder, if only that gives the file its meaning.
    pub plugin: Option<String>,
    pub target: Target,
    /// The link or submodule that it is reached through, by its own path.
    pub link: Option<String>,
    /// Whether it stands in the place of a client's folder, and is no file.
    pub is_folder: bool,
}

/// What a file is taken for.
struct Role {
    kind: Kind,
    plugin: Option<String>,
}

struct Discovery<'a> {
    revision: &'a Revision,
    view: &'a View<'a>,
    plugins: PluginFolders<'a>,
    found: Vec<Candidate>,
    linked: Vec<Candidate>,
    names_tried: usize,
    most_names_tried: usize,
    /// The links that are being followed. Meeting one again would go round for ever.
    following: Vec<String>,
}

/// The files under their own names, then those that links lead to.
pub fn candidates(revision: &Revision, view: &View) -> Result<Vec<Candidate>> {
    let manifests = revision
        .files
        .matching(|path, _| PluginFolders::is_mark(path));
    let mut discovery = Discovery {
        revision,
        view,
        plugins: PluginFolders::among(manifests.iter().map(|entry| entry.path.as_str())),
        found: Vec::new(),
        linked: Vec::new(),
        names_tried: 0,
        most_names_tried: MOST_NAMES_TRIED + 4 * revision.files.count(),
        following: Vec::new(),
    };
    // Few files are of any kind, and finding them is much of the work in a large repository.
    let entries = revision
        .files
        .matching(|path, file_type| discovery.may_matter(path, file_type));
    for entry in &entries {
        if entry.file_type != FileType::Regular {
            discovery.follow(&entry.path, entry)?;
        } else if let Some(role) = discovery.role_of(&entry.path) {
            discovery.found.push(Candidate::file(
                &entry.path,
                role,
                Target::File(entry.clone()),
                None,
            ));
        }
    }
    discovery.found.append(&mut discovery.linked);
    Ok(discovery.found)
}

impl Candidate {
    pub fn name(&self) -> Name<'_> {
        Name {
            path: &self.path,
            plugin: self.plugin.as_deref(),
        }
    }

    fn file(name: &str, Role { kind, plugin }: Role, target: Target, link: Option<&Entry>) -> Self {
        Self {
            path: name.to_owned(),
            kind,
            plugin,
            target,
            link: link.map(|link| link.path.clone()),
            is_folder: false,
        }
    }
}

impl Discovery<'_> {
    fn may_matter(&self, path: &str, file_type: FileType) -> bool {
        !is_above_root(path)
            && (file_type != FileType::Regular || self.role_by_place(path).is_some())
    }

    fn role_by_place(&self, name: &str) -> Option<Role> {
        let kind = Kind::of(name).or_else(|| is_workflow(name).then_some(Kind::Workflow));
        if matches!(kind, None | Some(Kind::Instructions))
            && let Some(part) = self.plugins.part(name)
        {
            return Some(Role {
                kind: Kind::Config,
                plugin: Some(part.project.to_owned()),
            });
        }
        Some(Role {
            kind: kind?,
            plugin: None,
        })
    }

    fn role_of(&self, name: &str) -> Option<Role> {
        let role = self.role_by_place(name)?;
        if self.view.policy.excludes(name) {
            tracing::debug!("skipped {name}: the policy excludes it");
            return None;
        }
        Some(role)
    }

    /// `link` is anything but a regular file, and is reached by `name`.
    fn follow(&mut self, name: &str, link: &Entry) -> Result<()> {
        if let Some(role) = self.role_of(name) {
            let target = self.revision.resolve(&link.path)?;
            // Such a link often leads to a file that git ignores.
            if is_shared_dotenv(name) && matches!(target, Target::NotAFile(_) | Target::Unsafe(_)) {
                return Ok(());
            }
            // Prose that is not in the repository grants nothing, and GitHub runs no such workflow.
            let must_be_file = !matches!(role.kind, Kind::Instructions | Kind::Workflow);
            if must_be_file || matches!(target, Target::File(_)) {
                self.add(Candidate::file(name, role, target, Some(link)))?;
            }
            if must_be_file {
                return Ok(());
            }
        }
        // The files behind any other link are checked under their own names, and in the same way
        // unless the view tells places apart.
        let is_special = is_special_folder(name) || self.plugins.has_folder(name);
        let gives_meaning = is_special || is_instructions_folder(name);
        let matters = gives_meaning || !self.view.is_uniform();
        if !matters || self.view.policy.excludes(name) || self.following.contains(&link.path) {
            return Ok(());
        }
        match self.revision.resolve(&link.path)? {
            Target::NotAFile(folder) if self.revision.holds(&folder) => {
                self.following.push(link.path.clone());
                self.enter(name, &folder, gives_meaning)?;
                self.following.pop();
                Ok(())
            }
            Target::File(_) => Ok(()),
            target if is_special => self.add(Candidate {
                is_folder: true,
                ..Candidate::file(
                    name,
                    Role {
                        kind: Kind::Config,
                        plugin: None,
                    },
                    target,
                    Some(link),
                )
            }),
            _ => Ok(()),
        }
    }

    /// `name` is a link to `folder`. If it `is_special`, it gives the files there their meaning.
    fn enter(&mut self, name: &str, folder: &str, is_special: bool) -> Result<()> {
        let prefix = as_prefix(folder);
        let inside: Vec<Entry> = self.revision.files.under(&prefix).collect();
        self.names_tried += inside.len() * self.following.len();
        if self.names_tried > self.most_names_tried {
            return Err(too_many_links(name));
        }
        for entry in inside.iter().filter(|entry| !is_above_root(&entry.path)) {
            let alias = format!("{name}/{}", &entry.path[prefix.len()..]);
            let is_regular = entry.file_type == FileType::Regular;
            if is_regular && self.role_by_place(&alias).is_none()
                || !is_special && !self.view.shelters(&entry.path, &alias)
            {
                continue;
            }
            if !is_regular {
                self.follow(&alias, entry)?;
            } else if let Some(role) = self.role_of(&alias) {
                self.add(Candidate::file(
                    &alias,
                    role,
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
