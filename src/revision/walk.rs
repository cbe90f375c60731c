//! Lists a folder in parallel. In a git working tree: every tracked file, and the untracked ones
//! that are not ignored.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use gix::bstr::BStr;
use gix::glob::pattern::Case;
use gix::ignore::Search;
use gix::index::Entry as Tracked;
use gix::index::entry::{Flags, Mode};
use rayon::prelude::*;
use rustix::fs::OFlags;

use super::folder::read_file;
use super::git::Repository;
use super::{Contents, Entry, FileType, Location};

/// What git knows of a working tree. Its paths start at the top of the repository.
pub struct GitView {
    index: Option<gix::index::File>,
    repository: Repository,
    /// From the top to the folder being listed, ending in `/` unless empty.
    prefix: String,
    /// The ignore rules from outside that folder.
    outer_rules: Search,
}

impl GitView {
    pub fn new(repository: &Repository, root: &Path) -> Result<Self> {
        let local = repository.local();
        let index = local.index_path().exists().then(|| {
            gix::index::File::at(
                local.index_path(),
                local.object_hash(),
                true,
                Default::default(),
            )
            .map_err(|error| {
                anyhow!("cannot read git's index ({error}); check the commit instead, with `--head HEAD`")
            })
        });
        let top = repository.top.clone();
        let below_top = root.strip_prefix(&top)?;
        let mut outer_rules = Search::default();
        let config_home = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let default_global = config_home.or_else(|| Some(std::env::home_dir()?.join(".config")));
        let global = local
            .config_snapshot()
            .trusted_path("core.excludesFile")
            .ok()
            .flatten();
        let global = global.or(default_global.map(|config| config.join("git/ignore")));
        for file in global
            .into_iter()
            .chain([local.common_dir().join("info/exclude")])
        {
            add_rules(&mut outer_rules, file, None);
        }
        for folder in Vec::from_iter(below_top.ancestors().skip(1))
            .into_iter()
            .rev()
        {
            add_rules(
                &mut outer_rules,
                top.join(folder).join(".gitignore"),
                Some(&top),
            );
        }
        let prefix = below_top
            .iter()
            .map(|part| format!("{}/", part.to_string_lossy()))
            .collect();
        Ok(Self {
            index: index.transpose()?,
            repository: repository.clone(),
            prefix,
            outer_rules,
        })
    }

    /// Those of `entries` whose paths start with `start`. Narrowing them folder by folder keeps each
    /// search short.
    fn starting_with<'a>(&self, entries: &'a [Tracked], start: &[u8]) -> &'a [Tracked] {
        let Some(index) = &self.index else {
            return &[];
        };
        let rest = &entries[entries.partition_point(|it| it.path(index) < start)..];
        &rest[..rest.partition_point(|it| it.path(index).starts_with(start))]
    }

    fn has_file(&self, entries: &[Tracked], path: &BStr) -> bool {
        self.index.as_ref().is_some_and(|index| {
            let found = entries.binary_search_by(|it| it.path(index).cmp(path));
            found.is_ok()
        })
    }

    /// Submodules, and the tracked files that a sparse checkout leaves out.
    fn absent_files(&self, root: &Path) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for mut entry in self.skipped_entries()? {
            let Some(path) = entry.path.strip_prefix(&self.prefix) else {
                continue;
            };
            entry.path = path.to_owned();
            // Git does not stop anyone from putting a file there, and a client would read that.
            if entry.file_type != FileType::Submodule
                && let Ok(metadata) = root.join(&entry.path).symlink_metadata()
            {
                let on_disk = file_type(metadata.file_type());
                entries.extend(on_disk.map(|file_type| Entry::on_disk(entry.path, file_type)));
            } else {
                entries.push(entry);
            }
        }
        Ok(entries)
    }

    /// What the index has and a checkout does not write, with paths from the top.
    fn skipped_entries(&self) -> Result<Vec<Entry>> {
        let Some(index) = &self.index else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::new();
        for entry in index.entries().iter().filter(|entry| {
            entry.flags.contains(Flags::SKIP_WORKTREE) || entry.mode == Mode::COMMIT
        }) {
            let path = entry.path(index).to_string();
            let file_type = match entry.mode {
                // A sparse index has one entry for a whole folder, whose path ends in `/`.
                Mode::DIR => {
                    let files = self.repository.files_under(entry.id);
                    let files = files.with_context(|| format!("cannot list {path}"))?;
                    entries.extend(files.under("").map(|file| Entry {
                        path: format!("{path}{}", file.path),
                        ..file
                    }));
                    continue;
                }
                Mode::COMMIT => FileType::Submodule,
                Mode::SYMLINK => FileType::Link,
                _ => FileType::Regular,
            };
            entries.push(Entry {
                path,
                file_type,
                location: Location::Blob(entry.id, None),
                is_executable: Some(entry.mode == Mode::FILE_EXECUTABLE),
            });
        }
        Ok(entries)
    }
}

/// A file that cannot be read adds no rules, so more is checked, never less.
fn add_rules(rules: &mut Search, file: PathBuf, top: Option<&Path>) {
    let flags = if top.is_some() {
        OFlags::NOFOLLOW
    } else {
        OFlags::empty()
    };
    if let Ok(Contents::Bytes(bytes)) = read_file(&file, 1 << 20, flags) {
        let _ = rules.add_patterns_buffer(&bytes, file, top, Default::default());
    }
}

/// The ignore rules in force in a folder, innermost first.
struct Rules<'a> {
    own: &'a Search,
    outer: Option<&'a Rules<'a>>,
    /// Whether the folder itself is ignored, and was entered only for its tracked files.
    all_ignored: bool,
}

impl Rules<'_> {
    fn ignore(&self, path: &BStr, is_folder: bool) -> bool {
        let mut layers = std::iter::successors(Some(self), |rules| rules.outer);
        let matched = layers.find_map(|rules| {
            rules
                .own
                .pattern_matching_relative_path(path, Some(is_folder), Case::Sensitive)
        });
        self.all_ignored || matched.is_some_and(|found| !found.pattern.is_negative())
    }
}

/// `None` for a folder.
pub fn file_type(kind: fs::FileType) -> Option<FileType> {
    match kind {
        _ if kind.is_dir() => None,
        _ if kind.is_file() => Some(FileType::Regular),
        _ if kind.is_symlink() => Some(FileType::Link),
        _ => Some(FileType::Special),
    }
}

/// Lists `folder`, which is empty or ends in `/`, with paths relative to `root`.
pub fn list(root: &Path, folder: &str, git: Option<&GitView>) -> Result<Vec<Entry>> {
    let no_rules = Search::default();
    let rules = Rules {
        own: git.map_or(&no_rules, |git| &git.outer_rules),
        outer: None,
        all_ignored: false,
    };
    let index = git.and_then(|git| git.index.as_ref());
    let tracked = index.map_or(&[][..], |index| index.entries());
    let mut entries: Vec<Entry> = descend(&root.join(folder), folder, git, tracked, &rules)?
        .into_iter()
        .flatten()
        .collect();
    entries.extend(
        git.map(|git| git.absent_files(root))
            .transpose()?
            .unwrap_or_default(),
    );
    Ok(entries)
}

/// One list for each folder. `tracked` holds all that the index has in `folder`.
fn descend(
    disk: &Path,
    folder: &str,
    git: Option<&GitView>,
    tracked: &[Tracked],
    outer: &Rules,
) -> Result<Vec<Vec<Entry>>> {
    let unreadable = || format!("cannot list the folder {}", disk.display());
    let children = fs::read_dir(disk).with_context(unreadable)?.map(|child| {
        child.and_then(|child| Ok((child.file_name(), file_type(child.file_type()?))))
    });
    let children: Vec<_> = children
        .collect::<Result<_, _>>()
        .with_context(unreadable)?;
    let mut own = Search::default();
    if let Some(git) = git.filter(|_| children.iter().any(|(name, _)| name == ".gitignore")) {
        add_rules(&mut own, disk.join(".gitignore"), Some(&git.repository.top));
    }
    let rules = Rules {
        own: &own,
        outer: Some(outer),
        all_ignored: outer.all_ignored,
    };
    let is_utf8 = disk.to_str().is_some();
    let (mut files, mut folders) = (Vec::with_capacity(children.len()), Vec::new());
    for (name, file_type) in children.iter().filter(|(name, _)| name != ".git") {
        let path = [folder, &name.to_string_lossy()].concat();
        let (mut is_ignored, mut tracked_below) = (false, tracked);
        if let Some(git) = git {
            let from_top = [git.prefix.as_bytes(), path.as_bytes()].concat();
            let (from_top, is_folder) = (BStr::new(&from_top), file_type.is_none());
            let is_in_index = if is_folder {
                tracked_below = git.starting_with(tracked, &[from_top, b"/".as_slice()].concat());
                !tracked_below.is_empty()
            } else {
                git.has_file(tracked, from_top)
            };
            // A name that is not UTF-8 cannot be looked up here, so it is taken as tracked.
            let is_tracked = is_in_index || path.contains(char::REPLACEMENT_CHARACTER);
            is_ignored = (is_folder || !is_tracked) && rules.ignore(from_top, is_folder);
            let is_other_repository = || is_folder && disk.join(name).join(".git").exists();
            if !is_tracked && (is_ignored || is_other_repository()) {
                tracing::debug!("skipped {path}: git ignores it, or it is another repository");
                continue;
            }
        }
        match *file_type {
            None => folders.push((disk.join(name), path + "/", tracked_below, is_ignored)),
            Some(file_type) if is_utf8 && name.to_str().is_some() => {
                files.push(Entry::on_disk(path, file_type));
            }
            Some(file_type) => files.push(Entry {
                path,
                file_type,
                location: Location::DiskAt(disk.join(name).into()),
                is_executable: None,
            }),
        }
    }
    let below = folders
        .into_par_iter()
        .map(|(disk, path, tracked, all_ignored)| {
            descend(
                &disk,
                &path,
                git,
                tracked,
                &Rules {
                    own: rules.own,
                    outer: rules.outer,
                    all_ignored,
                },
            )
        });
    Ok(below
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .chain([files])
        .collect())
}
