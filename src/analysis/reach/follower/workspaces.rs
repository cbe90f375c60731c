//! The packages of a workspace that a command selects, as `pnpm --filter` and `turbo` do.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{Follower, Origin};
use crate::analysis::reach::callers::Purpose;
use crate::shell::Invocation;
use crate::shell::programs::Kind;
use crate::text::paths::{file_name, folder_of};
use crate::text::words::is_among;

const SELECTING_OPTIONS: &str = "--filter -F --workspace -w workspace --scope";
const EVERY_PACKAGE: &str = "-r --recursive --workspaces -ws workspaces";
/// These run a task in every package unless they are told otherwise.
const ORCHESTRATORS: &str = "turbo lerna nx";
/// Where a package defines tasks, and the program that alone reads them there.
const PACKAGE_FILES: [(Option<&str>, &str); 3] = [
    (None, "package.json"),
    (Some("nx"), "project.json"),
    (Some("turbo"), "turbo.json"),
];

#[derive(Default)]
pub struct Workspaces {
    /// The folders of the packages, under each name that selects them. All are under "".
    packages: Option<HashMap<String, Vec<String>>>,
    /// Each runner with a task that has been followed in every package, which keeps the cost linear.
    followed: HashSet<(String, String, Purpose)>,
}

fn selectors(invocation: &Invocation) -> Vec<&str> {
    let values = invocation.values_of(SELECTING_OPTIONS);
    values
        .filter(|_| invocation.kind == Kind::PackageManager)
        .collect()
}

/// Any selector but a plain name or folder may take in any package.
fn is_plain(selector: &str) -> bool {
    !selector.contains(['*', '{', '[', '!', '$']) && !selector.contains("...")
}

impl Follower<'_, '_> {
    fn packages(&mut self, selector: &str) -> Result<Vec<String>> {
        if self.workspaces.packages.is_none() {
            let mut packages: HashMap<String, Vec<String>> = HashMap::new();
            let listing = &self.files.revision.files;
            for entry in listing.matching_in_part(|part, _| {
                matches!(file_name(part), "package.json" | "project.json")
            }) {
                let (file, folder) = (self.files.get(&entry.path)?, folder_of(&entry.path));
                let name = file
                    .as_ref()
                    .and_then(|it| it.tasks.as_ref()?.package_name.as_deref());
                let name = name.unwrap_or_default();
                for key in HashSet::from([
                    "",
                    folder,
                    folder_of(folder),
                    file_name(folder),
                    name,
                    file_name(name),
                ]) {
                    packages
                        .entry(key.to_owned())
                        .or_default()
                        .push(folder.to_owned());
                }
            }
            self.workspaces.packages = Some(packages);
        }
        let found = self
            .workspaces
            .packages
            .as_ref()
            .and_then(|packages| packages.get(selector));
        Ok(found
            .filter(|found| self.has_budget(found.len()))
            .cloned()
            .unwrap_or_default())
    }

    /// The folders of the packages that the command selects one by one.
    pub(super) fn selected_packages(&mut self, invocation: &Invocation) -> Result<Vec<String>> {
        let mut folders = Vec::new();
        for selector in selectors(invocation).into_iter().filter(|it| is_plain(it)) {
            folders.extend(self.packages(selector.trim_start_matches("./").trim_end_matches('/'))?);
        }
        Ok(folders)
    }

    pub(super) fn tasks_of_every_package(
        &mut self,
        invocation: &Invocation,
        names: &[String],
        origin: &Origin,
    ) -> Result<()> {
        let is_for_all = is_among(&invocation.name, ORCHESTRATORS)
            || invocation.kind == Kind::PackageManager && invocation.has_argument(EVERY_PACKAGE)
            || !selectors(invocation).into_iter().all(is_plain);
        let files = PACKAGE_FILES.iter();
        let files = files.filter(|(reader, _)| reader.is_none_or(|it| it == invocation.name));
        for name in names.iter().filter(|_| is_for_all) {
            let task = (invocation.name.clone(), name.clone(), origin.caller.purpose);
            if self.workspaces.followed.insert(task) {
                for folder in self.packages("")? {
                    for (_, file) in files.clone() {
                        self.tasks_in(&folder, file, std::slice::from_ref(name), false, origin)?;
                    }
                }
            }
        }
        Ok(())
    }
}
