//! From the paths and revisions that a user names to a [`Request`]: where the root is, and what
//! the base and head are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Request;
use super::policies::PolicyChoice;
use crate::inputs::{Kind, PIN_FOLDER};
use crate::policy::DEFAULT_PATH;
use crate::revision::Revision;
use crate::revision::folder::Folder;
use crate::revision::git::Repository;
use crate::text::paths::folders_above;
use crate::text::source::Side;

#[derive(Debug, Default)]
pub struct Selection {
    /// Empty means the current folder.
    pub paths: Vec<PathBuf>,
    pub base: Option<String>,
    pub base_dir: Option<PathBuf>,
    pub head: Option<String>,
    pub config: Option<PathBuf>,
    pub allowed_modules: Vec<String>,
}

impl Selection {
    pub fn open(&self) -> Result<Request> {
        let current = std::env::current_dir().context("cannot find the current folder")?;
        let mut paths = self
            .paths
            .iter()
            .map(|path| self.locate(path))
            .collect::<Result<Vec<_>>>()?;
        if paths.is_empty() {
            paths.push(current.clone());
        }
        let common = paths[0]
            .ancestors()
            .find(|folder| folder.is_dir() && paths.iter().all(|path| path.starts_with(folder)));
        let common = common.context("the paths have no folder in common")?;
        let mut request = if self.base.is_some() || self.head.is_some() {
            self.open_commits(&paths, common)?
        } else {
            self.open_folder(&paths, common, &current)?
        };
        request.allowed_modules.clone_from(&self.allowed_modules);
        Ok(request)
    }

    /// The absolute path, with links resolved except for a link to a file, which is checked as one.
    fn locate(&self, path: &Path) -> Result<PathBuf> {
        let unreadable = || format!("cannot check {}", path.display());
        let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), path.is_dir())
        else {
            return path.canonicalize().with_context(unreadable);
        };
        if self.head.is_some() {
            return std::path::absolute(path).with_context(unreadable);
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

    fn open_folder(&self, paths: &[PathBuf], common: &Path, current: &Path) -> Result<Request> {
        let top = Repository::find_top(common);
        let holds_policy = |folder: &&Path| folder.join(DEFAULT_PATH).symlink_metadata().is_ok();
        let in_repository = |folder: &&Path| top.is_none_or(|top| folder.starts_with(top));
        let project = common
            .ancestors()
            .take_while(in_repository)
            .find(holds_policy)
            .or(top);
        let holds_pins = |folder: &&Path| {
            folder.join(PIN_FOLDER).is_dir() && std::env::home_dir().as_deref() != Some(folder)
        };
        let project = project.or_else(|| common.ancestors().find(holds_pins));
        let natural_root = project.unwrap_or(if common.starts_with(current) {
            current
        } else {
            common
        });
        let base_dir = self.base_dir.as_ref().map(|folder| {
            folder
                .canonicalize()
                .ok()
                .filter(|folder| folder.is_dir())
                .with_context(|| format!("the base folder {} does not exist", folder.display()))
        });
        let base_dir = base_dir.transpose()?;
        // A base folder stands for the whole root if it has the given folder in it, or else for that folder.
        let stands_for_given = |base: &PathBuf| {
            paths == [common] && !base.join(relative(common, natural_root)).is_dir()
        };
        let root = if base_dir.as_ref().is_some_and(stands_for_given) {
            common
        } else {
            natural_root
        };
        let scope = Vec::from_iter(paths.iter().map(|path| relative(path, root)));
        // A repository that cannot be opened is read as a plain folder, which checks more, not less.
        let repository = top.and_then(|top| Repository::open(top).ok());
        let head = working_tree(
            root,
            repository.clone(),
            &scope,
            project.is_some(),
            self.config.as_deref(),
        )?;
        // A base folder inside the root is no part of the head.
        let head = match base_dir
            .as_ref()
            .filter(|base| base.starts_with(root) && *base != root)
        {
            Some(base) => head.without(&as_prefix(&relative(base, root))),
            None => head,
        };
        let base = base_dir.map(|root| {
            let repository = Repository::find_top(&root).and_then(|top| Repository::open(top).ok());
            Revision::open(
                Folder {
                    root,
                    repository,
                    named: scope.clone(),
                    whole: true,
                },
                Side::Base,
            )
        });
        Ok(Request {
            base: base.transpose()?,
            base_tip: None,
            policy: self.policy_choice(root, |_| true),
            root_prefix: top
                .map(|top| as_prefix(&relative(root, top)))
                .unwrap_or_default(),
            head,
            scope,
            allowed_modules: Vec::new(),
        })
    }

    fn open_commits(&self, paths: &[PathBuf], common: &Path) -> Result<Request> {
        let top = Repository::find_top(common).context(
            "--base and --head need a git repository; to compare folders, use --base-dir",
        )?;
        let repository = Repository::open(top)?;
        let tip = self
            .base
            .as_deref()
            .map(|base| repository.commit(base).context("the base is missing"))
            .transpose()?;
        let head_commit = match &self.head {
            Some(head) => Some(repository.commit(head)?),
            None => repository.commit("HEAD").ok(),
        };
        // What landed on the base since the head left it is not part of the change. A head that is
        // named and lies behind the base is a rollback, and is compared as it stands.
        let fork_point = tip
            .zip(head_commit)
            .and_then(|(tip, head)| repository.merge_base(tip, head));
        let base = fork_point
            .filter(|&fork| self.head.is_none() || Some(fork) != head_commit)
            .or(tip);
        // The base says where the root is, or a change could escape the policy by adding its own.
        let trusted = tip
            .or(head_commit)
            .context("the repository has no commits")?;
        let mut root = top;
        for folder in common.ancestors().take_while(|&folder| folder != top) {
            if repository
                .find(trusted, &relative(&folder.join(DEFAULT_PATH), top))?
                .is_some()
            {
                root = folder;
                break;
            }
        }
        let (root_path, scope) = (
            relative(root, top),
            Vec::from_iter(paths.iter().map(|path| relative(path, root))),
        );
        let open = |commit, side| Revision::open(repository.tree(commit, &root_path), side);
        let open_head = || match head_commit.filter(|_| self.head.is_some()) {
            Some(commit) => open(commit, Side::Head),
            None => working_tree(
                root,
                Some(repository.clone()),
                &scope,
                true,
                self.config.as_deref(),
            ),
        };
        let open_base = || match &self.base_dir {
            Some(folder) => Some(Revision::open(
                Folder {
                    root: folder.clone(),
                    repository: None,
                    named: Vec::new(),
                    whole: true,
                },
                Side::Base,
            )),
            None => base.map(|base| open(base, Side::Base)),
        };
        let (head, base_revision) = rayon::join(open_head, open_base);
        let (head, base_revision) = (head?, base_revision.transpose()?);
        for path in scope
            .iter()
            .filter(|path| !path.is_empty() && self.head.is_some())
        {
            let is_in = |revision: &Revision| {
                revision.entry(path).is_some() || !revision.under(&as_prefix(path)).is_empty()
            };
            if !is_in(&head) && !base_revision.as_ref().is_some_and(is_in) {
                bail!("cannot check {path}: it is in neither revision");
            }
        }
        let is_committed = |path: &str| {
            let from_top = as_prefix(&root_path) + path;
            [tip, head_commit]
                .into_iter()
                .flatten()
                .any(|commit| !matches!(repository.find(commit, &from_top), Ok(None)))
        };
        Ok(Request {
            base: base_revision,
            base_tip: tip
                .filter(|_| tip != base)
                .map(|tip| open(tip, Side::Base))
                .transpose()?,
            policy: self.policy_choice(root, is_committed),
            root_prefix: as_prefix(&root_path),
            head,
            scope,
            allowed_modules: Vec::new(),
        })
    }

    fn policy_choice(&self, root: &Path, is_part_of_change: impl Fn(&str) -> bool) -> PolicyChoice {
        let Some(config) = &self.config else {
            return PolicyChoice::Default;
        };
        let inside = config_path(config, root).filter(|path| is_part_of_change(path));
        inside.map_or_else(
            || PolicyChoice::Outside(config.clone()),
            PolicyChoice::Named,
        )
    }
}

/// The policy's path under the root, if it is there. It is taken by name first, as a change could
/// turn a folder on the way into a link that leads out of the root.
fn config_path(config: &Path, root: &Path) -> Option<String> {
    let absolute = std::path::absolute(config).ok()?;
    let by_name = gix::path::normalize(absolute.as_path().into(), root)?.into_owned();
    let resolved = absolute.canonicalize().ok();
    [Some(by_name), resolved]
        .into_iter()
        .flatten()
        .find(|path| path.starts_with(root))
        .map(|path| relative(&path, root))
}

fn working_tree(
    root: &Path,
    repository: Option<Repository>,
    scope: &[String],
    whole: bool,
    config: Option<&Path>,
) -> Result<Revision> {
    let mut named = scope.to_vec();
    // With nothing to mark a project the root may be any large folder, so only neighbours give context.
    let folders: BTreeSet<&str> = scope
        .iter()
        .filter(|path| !whole && !path.is_empty())
        .flat_map(|path| folders_above(path))
        .collect();
    for folder in folders {
        let children = std::fs::read_dir(root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        let neighbours = children.map(|child| relative(&child.path(), root));
        named.extend(
            neighbours.filter(|path| matches!(Kind::of(path), Some(Kind::Flow | Kind::Pin))),
        );
    }
    named.push(
        config
            .and_then(|config| config_path(config, root))
            .unwrap_or_else(|| DEFAULT_PATH.to_owned()),
    );
    Revision::open(
        Folder {
            root: root.to_owned(),
            repository,
            named,
            whole,
        },
        Side::Head,
    )
}

fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root)
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}

fn as_prefix(folder: &str) -> String {
    if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    }
}
