//! Whose policy and pins bind a guard. A client does not say which config the entry came from,
//! and may start the root's entry in any folder below, where a change can add a policy unreviewed.
//! So the folders that have the entry decide, and the current one does not.

use std::fs::read_dir;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::live::pin_names::default_path;
use crate::engine::policies;
use crate::engine::snapshot::Snapshot;
use crate::inputs::{PIN_FOLDER, client};
use crate::launch::server::Server;
use crate::policy::{DEFAULT_PATH, Policy};
use crate::revision::Revision;
use crate::revision::folder::Folder;
use crate::revision::root::{self, relative};
use crate::text::source::Side;

pub struct Places<'a> {
    /// The folder of the policy that applies in full, or else the top of the repository.
    pub root: &'a Path,
    /// The search for the pin file starts here.
    pub project: &'a Path,
    /// Each policy from the current folder up, with its folder.
    pub policies: Vec<(&'a Path, Policy)>,
}

impl<'a> Places<'a> {
    /// With `given`, that policy is the only one.
    pub fn find(name: &str, here: &'a Path, given: Option<Policy>) -> Result<Self> {
        let top = root::top_of_repository(here)
            .or_else(|| root::on_disk(here, DEFAULT_PATH))
            .or_else(|| root::nearest(here, None, |folder| folder.join(PIN_FOLDER).is_dir()))
            .unwrap_or(here);
        let folders = Vec::from_iter(here.ancestors().take_while(|it| it.starts_with(top)));
        let root_of = |folder| root::on_disk(folder, DEFAULT_PATH).unwrap_or(top);
        let mut policies = Vec::new();
        for &folder in folders.iter().filter(|_| given.is_none()) {
            let policy = policies::read_in_folder(folder)?;
            policies.extend(policy.file.is_some().then_some((folder, policy)));
        }
        let mut places = Self {
            root: top,
            project: top,
            policies,
        };
        if here != top {
            let mut projects = places.with_entry(name, &folders)?;
            // The entry is then in the user's own settings.
            if projects.is_empty() {
                let has_pins = |folder: &&Path| folder.join(default_path(name)).exists();
                projects.extend(folders.iter().copied().rfind(has_pins));
            }
            // Of two entries with one name, it may be the outer one that was started.
            places.root = root_of(projects.last().unwrap_or(&top));
            places.project = projects.first().unwrap_or(&top);
        }
        places.policies.extend(given.map(|it| (places.root, it)));
        Ok(places)
    }

    /// A file that a policy excludes was never reviewed.
    pub fn excludes(&self, file: &Path) -> bool {
        let mut policies = self.policies.iter();
        policies.any(|(root, it)| file.starts_with(root) && it.excludes(&relative(file, root)))
    }

    /// Those of `folders` where a client's config starts the guard for `name`, in the same order.
    fn with_entry(&self, name: &str, folders: &[&'a Path]) -> Result<Vec<&'a Path>> {
        let files = folders.iter().flat_map(|folder| own_files(folder));
        let files = files.filter(|file| !self.excludes(file));
        let paths = files.map(|file| relative(&file, self.root));
        let configs = Folder {
            root: self.root.to_owned(),
            repository: None,
            named: paths.filter(|path| client::is_config(path)).collect(),
            whole: false,
        };
        let snapshot = Snapshot::load(&Revision::open(configs, Side::Head)?, &Policy::default())?;
        let is_entry = |server: &Server| {
            let guard = server.guard.as_ref();
            !server.disabled && guard.is_some_and(|guard| guard.arguments.server == name)
        };
        let mut configs = snapshot.project().configs;
        configs.retain(|config| config.servers.iter().any(is_entry));
        let has_entry = |folder: &&Path| {
            let mut configs = configs.iter();
            configs.any(|config| config.project == relative(folder, self.root))
        };
        Ok(folders.iter().copied().filter(has_entry).collect())
    }
}

/// What is in `folder`, and in its clients' folders such as `.cursor`.
fn own_files(folder: &Path) -> Vec<PathBuf> {
    let children = |folder: &Path| {
        let entries = read_dir(folder).into_iter().flatten().flatten();
        Vec::from_iter(entries.map(|entry| entry.path()))
    };
    let mut files = children(folder);
    let of_clients = files
        .iter()
        .filter(|path| client::is_config_folder(&relative(path, folder)));
    files.extend(Vec::from_iter(of_clients.flat_map(|path| children(path))));
    files
}
