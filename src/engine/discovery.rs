//! Finds the checked files of a revision, under each name that a checkout would give them.

use anyhow::Result;

use super::view::View;
use crate::inputs::client::{
    Name, Owner, PluginFolders, PointedPaths, Pointee, Pointer, is_more_than_prose,
    is_shared_dotenv, may_be_unlisted_clients, may_point, pointers_in,
};
use crate::inputs::gate_workflow::is_workflow;
use crate::inputs::instructions::is_instructions_folder;
use crate::inputs::{Kind, is_special_folder, may_have_kind};
use crate::revision::{Contents, Entry, FileType, Revision, Target, is_above_root};
use crate::syntax::Budget;
use crate::text::paths::as_prefix;
use crate::text::source::Source;
use crate::text::work::OverLimit;

/// Links multiply: each to a folder gives every file in it a further name.
const MOST_LINKED_FILES: usize = 10_000;
const MOST_NAMES_TRIED: usize = 500_000;

pub struct Candidate {
    /// The name that it is loaded by.
    pub path: String,
    pub kind: Kind,
    pub owner: Option<Owner>,
    pub target: Target,
    /// The link or submodule that it is reached through, by its own path.
    pub link: Option<String>,
    /// Whether it stands in the place of a client's folder, and is no file.
    pub is_folder: bool,
}

/// What a file is taken for.
struct Role {
    kind: Kind,
    owner: Option<Owner>,
}

struct Discovery<'a> {
    revision: &'a Revision,
    view: &'a View<'a>,
    plugins: &'a PluginFolders<'a>,
    pointed: PointedPaths<'a>,
    linked: Vec<Candidate>,
    names_tried: usize,
    most_names_tried: usize,
    /// The links that are being followed. Meeting one again would go round for ever.
    following: Vec<String>,
}

/// Also returns the folders of the plugins that marketplaces list.
pub fn candidates(revision: &Revision, view: &View) -> Result<(Vec<Candidate>, Vec<String>)> {
    let notable = revision
        .files
        .matching_in_part(|part, file_type| file_type != FileType::Regular || may_have_kind(part));
    let mut plugins = PluginFolders::among(notable.iter().map(|entry| entry.path.as_str()));
    let by_place = Discovery::new(revision, view, &plugins, &[]).run(&notable)?;
    let mut pointers = pointers_among(&by_place, revision, view)?;
    let listed = pointers
        .iter()
        .filter(|pointer| pointer.pointee == Pointee::Plugin);
    let listed: Vec<String> = listed.map(|pointer| pointer.path.clone()).collect();
    // Most of a marketplace's plugins are known already, and need no second search.
    pointers.retain(|Pointer { path, pointee, .. }| {
        let is_folder = revision.entry(path).is_none() && revision.holds(path);
        *pointee != Pointee::Plugin || !plugins.is_plugin(path) || !is_folder
    });
    if pointers.is_empty() {
        return Ok((by_place, listed));
    }
    listed.iter().for_each(|folder| plugins.add(folder));
    let found = Discovery::new(revision, view, &plugins, &pointers).run(&notable)?;
    Ok((found, listed))
}

/// The further files that these make a client read.
fn pointers_among(found: &[Candidate], revision: &Revision, view: &View) -> Result<Vec<Pointer>> {
    let limits = &view.policy.limits;
    let (mut pointers, mut total_bytes) = (Vec::new(), 0);
    let configs = found.iter().filter(|found| found.kind == Kind::Config);
    for candidate in configs.filter(|found| may_point(&found.path)) {
        // Past that limit, loading the files fails.
        if let Target::File(entry) = &candidate.target
            && total_bytes <= limits.max_total_bytes
            && let Contents::Bytes(bytes) = revision.store.read(entry, limits.parse.max_bytes)?
        {
            total_bytes += bytes.len();
            let source = Source::new(&entry.path, String::from_utf8_lossy(&bytes), revision.side);
            let mut budget = Budget::new(limits.parse);
            pointers.extend(pointers_in(&candidate.path, &source, &mut budget));
        }
    }
    Ok(pointers)
}

impl Candidate {
    pub fn name(&self) -> Name<'_> {
        Name {
            path: &self.path,
            owner: self.owner.as_ref(),
        }
    }

    pub fn imported(path: String, entry: Entry) -> Self {
        let (kind, owner) = (Kind::Instructions, None);
        Self::file(&path, Role { kind, owner }, Target::File(entry), None)
    }

    fn file(name: &str, Role { kind, owner }: Role, target: Target, link: Option<&Entry>) -> Self {
        Self {
            path: name.to_owned(),
            kind,
            owner,
            target,
            link: link.map(|link| link.path.clone()),
            is_folder: false,
        }
    }
}

impl<'a> Discovery<'a> {
    fn new(
        revision: &'a Revision,
        view: &'a View<'a>,
        plugins: &'a PluginFolders<'a>,
        pointers: &'a [Pointer],
    ) -> Self {
        Self {
            revision,
            view,
            plugins,
            pointed: PointedPaths::of(pointers),
            linked: Vec::new(),
            names_tried: 0,
            most_names_tried: MOST_NAMES_TRIED + 4 * revision.files.count(),
            following: Vec::new(),
        }
    }

    /// The files under their own names, then those that links lead to.
    /// `notable` are the entries that may matter by their paths alone.
    fn run(mut self, notable: &[Entry]) -> Result<Vec<Candidate>> {
        let owned = self.owned_files();
        let mut found = Vec::new();
        for entry in notable.iter().chain(&owned) {
            if is_above_root(&entry.path) {
                continue;
            }
            if entry.file_type != FileType::Regular {
                self.follow(&entry.path, entry)?;
            } else if let Some(role) = self.role_of(&entry.path) {
                let target = Target::File(entry.clone());
                found.push(Candidate::file(&entry.path, role, target, None));
            }
        }
        found.append(&mut self.linked);
        Ok(found)
    }

    /// The files with ordinary paths that a plugin or a pointer gives a meaning.
    fn owned_files(&self) -> Vec<Entry> {
        if self.plugins.is_empty() && self.pointed.is_empty() {
            return Vec::new();
        }
        self.revision.files.matching(|path, file_type| {
            file_type == FileType::Regular && !may_have_kind(path) && self.owner_of(path).is_some()
        })
    }

    fn role_by_place(&self, name: &str) -> Option<Role> {
        let kind = Kind::of(name).or_else(|| is_workflow(name).then_some(Kind::Workflow));
        if matches!(kind, None | Some(Kind::Instructions))
            && let Some(owner) = self.owner_of(name)
        {
            return Some(Role {
                kind: Kind::Config,
                owner: Some(owner),
            });
        }
        let is_unlisted = kind.is_none() && may_be_unlisted_clients(name);
        Some(Role {
            kind: kind.or(is_unlisted.then_some(Kind::Config))?,
            owner: is_unlisted.then_some(Owner::Unlisted),
        })
    }

    fn owner_of(&self, name: &str) -> Option<Owner> {
        if let Some(part) = self.plugins.part(name) {
            return Some(Owner::Plugin(part.project.to_owned()));
        }
        let pointer = self.pointed.to_file(name)?;
        Some(Owner::Pointer(pointer.pointee, pointer.project.clone()))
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
            let is_optional = is_shared_dotenv(name) || role.owner == Some(Owner::Unlisted);
            if is_optional && matches!(target, Target::NotAFile(_) | Target::Unsafe(_)) {
                return Ok(());
            }
            let must_be_file = match (role.kind, &target) {
                // A client sends whatever the link leads to, such as an ignored `.env`.
                (Kind::Instructions, Target::NotAFile(path)) => {
                    !self.revision.holds(path) && is_more_than_prose(path, "")
                }
                (Kind::Instructions, target) => matches!(target, Target::Unsafe(_)),
                // GitHub runs no such workflow.
                (kind, _) => kind != Kind::Workflow,
            };
            if must_be_file || matches!(target, Target::File(_)) {
                self.add(Candidate::file(name, role, target, Some(link)))?;
            }
            if must_be_file {
                return Ok(());
            }
        }
        // The files behind any other link are checked under their own names, and in the same way
        // unless the view tells places apart.
        let is_special = is_special_folder(name)
            || self.plugins.has_folder(name)
            || self.pointed.has_folder(name);
        let gives_meaning =
            is_special || is_instructions_folder(name) || self.plugins.leads_to_plugin(name);
        let matters = gives_meaning || !self.view.is_uniform();
        if !matters || self.view.policy.excludes(name) || self.following.contains(&link.path) {
            return Ok(());
        }
        let target = if is_special {
            self.revision.resolve(&link.path)?
        } else {
            self.revision.resolve_after_build(&link.path)?
        };
        match target {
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
                        owner: None,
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
            // Prose is checked alike under every name.
            let is_same_prose = |role: Role| {
                role.kind == Kind::Instructions
                    && Kind::of(&entry.path) == Some(role.kind)
                    && self.view.is_uniform()
            };
            if is_regular && self.role_by_place(&alias).is_none_or(is_same_prose)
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
