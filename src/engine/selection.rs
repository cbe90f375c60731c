//! From the paths and revisions that a user names to a [`Request`].

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::commits::{Base, Commits, History, SHALLOW};
use super::policies::PolicyChoice;
use super::{Request, Selection};
use crate::inputs::{Kind, PIN_FOLDER};
use crate::policy::DEFAULT_PATH;
use crate::revision::commit::ObjectSource;
use crate::revision::folder::Folder;
use crate::revision::git::Repository;
use crate::revision::root::{self, current_folder, normalise, relative, top_of_repository};
use crate::revision::{Revision, acts_from_above};
use crate::text::paths::{as_prefix, folders_above};
use crate::text::source::Side;

impl Selection {
    pub fn open(&self) -> Result<Request> {
        let mut paths = Vec::new();
        for path in &self.paths {
            paths.push(self.locate(path)?);
        }
        if paths.is_empty() {
            paths.push(current_folder()?);
        }
        let common = root::nearest(&paths[0], None, |folder| {
            folder.is_dir() && paths.iter().all(|path| path.starts_with(folder))
        });
        let common = common.context("the paths have no folder in common")?;
        if self.base.is_some() || self.head.is_some() {
            self.open_commits(&paths, common)
        } else {
            self.open_folder(&paths, common)
        }
    }

    /// The absolute path, with links resolved except for a link to a file, which is checked as one.
    fn locate(&self, path: &Path) -> Result<PathBuf> {
        let unreadable = || format!("cannot check {}", path.display());
        let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), path.is_dir())
        else {
            return path.canonicalize().with_context(unreadable);
        };
        if self.head.is_some() {
            return Ok(normalise(&current_folder()?.join(path)));
        }
        path.symlink_metadata().with_context(unreadable)?;
        let located = Path::new(".")
            .join(parent)
            .canonicalize()
            .with_context(unreadable)?
            .join(name);
        if Kind::of(&located.to_string_lossy()).is_none() && !located.ends_with(DEFAULT_PATH) {
            bail!(
                "{}: by its name it is no flow file (*.flow.yaml, *.flow.json), pin file or client config",
                unreadable()
            );
        }
        Ok(located)
    }

    fn open_folder(&self, paths: &[PathBuf], common: &Path) -> Result<Request> {
        let current = current_folder()?;
        let project =
            root::on_disk(common, DEFAULT_PATH).or_else(|| root::nearest(common, None, holds_pins));
        let mut root = project.unwrap_or(if common.starts_with(&current) {
            &current
        } else {
            common
        });

        let base_dir = self.base_folder()?;
        // A base folder stands for the whole root if it has the given folder in it, or else for
        // that folder alone.
        if let Some(base) = &base_dir
            && paths == [common]
            && !base.join(relative(common, root)).is_dir()
        {
            root = common;
        }
        let scope: Vec<String> = paths.iter().map(|path| relative(path, root)).collect();

        let mut folder = self.working_tree(root, &scope);
        if project.is_none() {
            // The root may then be any large folder, so only neighbours give context.
            folder.whole = false;
            folder.named.extend(neighbours(root, &scope));
        }
        let mut head = Revision::open(folder, Side::Head)?;
        if let Some(base) = base_dir
            .as_ref()
            .filter(|base| base.starts_with(root) && *base != root)
        {
            head = head.without(&as_prefix(&relative(base, root)));
        }
        tracing::debug!("the root is {}", root.display());
        if let Some(base) = &base_dir {
            tracing::debug!("the base is the folder {}", base.display());
        }
        let top = top_of_repository(common);
        let request = Request {
            base: base_dir
                .map(|folder| open_base_folder(folder, &scope))
                .transpose()?,
            policy: self.policy_on_disk(root),
            root_prefix: top
                .map(|top| as_prefix(&relative(root, top)))
                .unwrap_or_default(),
            scope,
            allowed_modules: self.allowed_modules.clone(),
            ..Request::of(head)
        };
        // With no base, no change could have written the file.
        let org_policy = self.org_policy.as_ref().map(|file| match request.base {
            Some(_) => choice_on_disk(file, root),
            None => PolicyChoice::Outside(file.clone()),
        });
        request.with_organisation(org_policy)
    }

    fn base_folder(&self) -> Result<Option<PathBuf>> {
        let Some(given) = &self.base_dir else {
            return Ok(None);
        };
        match given.canonicalize() {
            Ok(folder) if folder.is_dir() => Ok(Some(folder)),
            _ => bail!("the base folder {} does not exist", given.display()),
        }
    }

    fn open_commits(&self, paths: &[PathBuf], common: &Path) -> Result<Request> {
        let repository = Repository::around(common)?.context(
            "--base, --head and --rev need a git repository; to compare folders, use --base-dir",
        )?;
        let (top, is_bare) = (&repository.top.clone(), repository.is_bare());
        let commits = self.commits(&repository)?;
        self.refuse_new_links(&repository, commits, top)?;
        let history = History::open(Arc::new(repository), commits, top, paths)?;
        if self.head.is_none() && !is_bare {
            let mut folder = self.working_tree(&history.root, &history.paths);
            let outer = acts_from_above(&history.root_prefix());
            folder
                .named
                .extend(outer.into_iter().map(|outer| outer.from_root));
            return history.request_with(self, || Revision::open(folder, Side::Head));
        }
        let mut request = history.request(self)?;
        if let Some(folder) = self.base_folder()? {
            request.base = Some(open_base_folder(folder, &[])?);
        }
        Ok(request)
    }

    /// A change could move a folder, leave a link in its place, and so leave its policy behind.
    fn refuse_new_links(
        &self,
        repository: &Repository,
        commits: Commits,
        top: &Path,
    ) -> Result<()> {
        let Some(base) = commits.base else {
            return Ok(());
        };
        for path in &self.paths {
            let named = normalise(&current_folder()?.join(path));
            let Some(link) = root::nearest(&named, Some(top), Path::is_symlink) else {
                continue;
            };
            let inside = as_prefix(&relative(link, top));
            let files = repository.files(base.tip)?;
            if files.under(&inside).next().is_some() {
                bail!(
                    "cannot check {}: {inside} is a folder in the base and a link on disk; \
                     check the folder above it",
                    path.display()
                );
            }
        }
        Ok(())
    }

    fn commits(&self, repository: &Repository) -> Result<Commits> {
        let tip = self.base.as_deref().map(|base| repository.commit(base));
        let tip = tip.transpose().context("the base is missing")?;
        let head = match &self.head {
            Some(head) => repository.commit(head)?,
            // On a branch with no commit yet, the files on disk are all there is of the head.
            None => repository
                .commit("HEAD")
                .ok()
                .or(tip)
                .context("the repository has no commits")?,
        };
        let base = tip
            .map(|tip| self.base_of(repository, tip, head))
            .transpose()?;
        Ok(Commits { head, base })
    }

    /// What landed on the base since the head left it is not part of the change.
    fn base_of(&self, repository: &Repository, tip: ObjectId, head: ObjectId) -> Result<Base> {
        Ok(match repository.merge_base(tip, head) {
            // A head that is named and lies behind the base is a rollback, compared as it stands.
            Some(start) if start == head && self.head.is_some() => Base::at(tip),
            Some(start) => Base { start, tip },
            // The test merge of a pull request names its base, though the clone lacks that link.
            None if repository
                .parents(head)
                .is_some_and(|parents| parents.contains(&tip)) =>
            {
                Base::at(tip)
            }
            None if repository.is_shallow() => bail!(SHALLOW),
            None => Base::at(tip),
        })
    }

    fn working_tree(&self, root: &Path, scope: &[String]) -> Folder {
        let policy = match self.policy_on_disk(root) {
            PolicyChoice::Named(path) => path,
            PolicyChoice::Default | PolicyChoice::Outside(_) => DEFAULT_PATH.to_owned(),
        };
        let named = scope.iter().cloned().chain([policy]).collect();
        Folder::whole(root.to_owned(), named)
    }

    fn policy_on_disk(&self, root: &Path) -> PolicyChoice {
        let config = self.config.as_ref();
        config.map_or(PolicyChoice::Default, |file| choice_on_disk(file, root))
    }
}

fn choice_on_disk(config: &Path, root: &Path) -> PolicyChoice {
    // By name first, as a change could turn a folder on the way into a link that leads out.
    let by_name = std::path::absolute(config)
        .ok()
        .map(|file| normalise(&file));
    let inside = [by_name, config.canonicalize().ok()]
        .into_iter()
        .flatten()
        .find(|file| file.starts_with(root));
    match inside {
        Some(file) => PolicyChoice::Named(relative(&file, root)),
        None => PolicyChoice::Outside(config.to_owned()),
    }
}

fn holds_pins(folder: &Path) -> bool {
    folder.join(PIN_FOLDER).is_dir() && std::env::home_dir().as_deref() != Some(folder)
}

fn open_base_folder(root: PathBuf, scope: &[String]) -> Result<Revision> {
    Revision::open(Folder::whole(root, scope.to_vec()), Side::Base)
}

/// The flows and pin files in the folders that lead to `scope`.
fn neighbours(root: &Path, scope: &[String]) -> Vec<String> {
    let paths = scope.iter().filter(|path| !path.is_empty());
    let folders: BTreeSet<&str> = paths.flat_map(|path| folders_above(path)).collect();
    let mut found = Vec::new();
    for folder in folders {
        for child in std::fs::read_dir(root.join(folder))
            .into_iter()
            .flatten()
            .flatten()
        {
            let path = relative(&child.path(), root);
            if matches!(Kind::of(&path), Some(Kind::Flow | Kind::Pin)) {
                found.push(path);
            }
        }
    }
    found
}
