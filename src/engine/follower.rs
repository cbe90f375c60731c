//! Follows what clients run unasked to the repository's scripts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::script_files::ScriptFiles;
use super::script_paths::{code_in, home_of, is_glob, matching, selects};
use crate::analysis::scripts::{Caller, Part, Purpose, Route, Script};
use crate::launch::calls::Calls;
use crate::launch::programs::SHELLS;
use crate::launch::runners::{RunBy, is_code};
use crate::revision::{FileType, Revision};
use crate::syntax::Node;
use crate::text::paths::{as_prefix, file_name, folder_of, has_suffix, joined};
use crate::text::work::OverLimit;

/// How many scripts deep one may call another.
const DEEPEST: usize = 4;
const MOST_LOOKUPS: usize = 2_000_000;

pub struct Reached<'c, 'f> {
    pub caller: &'c Caller<'f>,
    pub route: Route,
}

/// Follows calls in one revision.
pub struct Follower<'a> {
    revision: &'a Revision,
    pub files: ScriptFiles<'a>,
    calls: HashMap<Script, Arc<Calls>>,
    /// The paths that some command runs in each way.
    run: BTreeSet<(RunBy, String)>,
    globs: HashMap<String, Vec<String>>,
    lookups: usize,
}

pub fn merged<'c, 'f>(
    mut all: BTreeMap<Script, Reached<'c, 'f>>,
    more: BTreeMap<Script, Reached<'c, 'f>>,
) -> BTreeMap<Script, Reached<'c, 'f>> {
    for (script, reached) in more {
        if reached.route == Route::Called || !all.contains_key(&script) {
            all.insert(script, reached);
        }
    }
    all
}

impl<'a> Follower<'a> {
    pub fn new(revision: &'a Revision) -> Self {
        Self {
            revision,
            files: ScriptFiles::new(revision),
            calls: HashMap::new(),
            run: BTreeSet::new(),
            globs: HashMap::new(),
            lookups: 0,
        }
    }

    /// Each script that `callers` run, with the first of them that does.
    pub fn reach<'c, 'f>(
        &mut self,
        callers: &'c [Caller<'f>],
    ) -> Result<BTreeMap<Script, Reached<'c, 'f>>> {
        let mut reached = BTreeMap::new();
        let mut beside = BTreeMap::new();
        let mut seen = HashSet::new();
        let mut homes = HashSet::new();
        for caller in callers {
            let mut level = self.scripts_in(&caller.calls(), &caller.folders)?;
            if caller.purpose == Purpose::Reads {
                for script in std::mem::take(&mut level) {
                    let route = Route::Called;
                    reached.entry(script).or_insert(Reached { caller, route });
                }
            }
            for _ in 0..DEEPEST {
                let mut next = Vec::new();
                for script in level {
                    if seen.insert((script.clone(), &caller.folders)) {
                        let mut folders = caller.folders.clone();
                        folders.insert(folder_of(&script.path).to_owned());
                        let calls = self.calls_of(&script)?;
                        next.extend(self.scripts_in(&calls, &folders)?);
                        if let Some(home) = home_of(&script.path)
                            && homes.insert(home.to_owned())
                        {
                            for script in self.scripts_kept_in(home)? {
                                let route = Route::Beside;
                                beside.entry(script).or_insert(Reached { caller, route });
                            }
                        }
                        let route = Route::Called;
                        reached.entry(script).or_insert(Reached { caller, route });
                    }
                }
                level = next;
            }
        }
        Ok(merged(beside, reached))
    }

    pub fn is_run_by(&self, run_by: RunBy, path: &str) -> bool {
        self.run.contains(&(run_by, path.to_owned()))
    }

    fn spend(&mut self, lookups: usize) -> Result<()> {
        self.lookups += lookups;
        if self.lookups > MOST_LOOKUPS {
            let cause = "hooks and servers call too many scripts to follow; exclude some configs";
            return Err(OverLimit(cause.to_owned()).into());
        }
        Ok(())
    }

    /// Only links are read, so that `paths` has their targets.
    fn scripts_kept_in(&mut self, home: &str) -> Result<Vec<Script>> {
        let mut scripts = Vec::new();
        for entry in code_in(self.revision, home) {
            self.spend(1)?;
            let path = entry.path.clone();
            if entry.file_type == FileType::Regular || self.files.get(&path)?.is_some() {
                scripts.push(Script { path, part: None });
            }
        }
        Ok(scripts)
    }

    fn scripts_in(&mut self, calls: &Calls, starts: &BTreeSet<String>) -> Result<Vec<Script>> {
        if !calls.is_complete() {
            let cause = "a script that runs unasked gives its variables too many values to follow";
            return Err(OverLimit(cause.to_owned()).into());
        }
        let mut scripts = Vec::new();
        for folder in self.folders_of(calls, starts)? {
            self.spend(calls.files.len() + calls.package_scripts.len() + calls.packages.len())?;
            for call in &calls.files {
                let Some(written) = joined(&folder, &call.path) else {
                    continue;
                };
                let mut paths = Vec::new();
                if is_glob(&call.path) {
                    paths = self.matching(&written)?;
                }
                for path in paths.into_iter().chain([written]) {
                    if self.files.get(&path)?.is_some() {
                        self.run.insert((call.run_by, path.clone()));
                    }
                    scripts.push(Script { path, part: None });
                }
            }
            let names = calls.package_scripts.iter().cloned();
            scripts.extend(names.map(|name| in_package(&folder, Part::Script(name))));
            let packages = calls
                .packages
                .iter()
                .filter_map(|package| joined(&folder, package));
            scripts.extend(packages.map(|package| in_package(&package, Part::Main)));
        }
        let mut present = Vec::new();
        for script in scripts {
            if self.files.has(&script)? {
                present.push(script);
            }
        }
        Ok(present)
    }

    /// The folders that `calls` may be made from.
    fn folders_of(&mut self, calls: &Calls, starts: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut folders = starts.clone();
        self.spend(starts.len() * calls.folders.len())?;
        for start in starts {
            let entered = calls
                .folders
                .iter()
                .filter_map(|folder| joined(start, folder));
            folders.extend(entered.filter(|folder| self.revision.holds(folder)));
        }
        if calls.workspaces.is_empty() {
            return Ok(folders);
        }
        for path in self.matching("**/package.json")? {
            self.spend(calls.workspaces.len())?;
            let file = self.files.get(&path)?;
            let name = file
                .as_ref()
                .and_then(|file| file.package.as_ref()?.get("name")?.as_str());
            let folder = folder_of(&path);
            if calls
                .workspaces
                .iter()
                .any(|selector| selects(selector, folder, name))
            {
                folders.insert(folder.to_owned());
            }
        }
        Ok(folders)
    }

    fn matching(&mut self, glob: &str) -> Result<Vec<String>> {
        const COST_OF_A_GLOB: usize = 2_000;
        if !self.globs.contains_key(glob) {
            self.spend(COST_OF_A_GLOB)?;
            self.globs
                .insert(glob.to_owned(), matching(self.revision, glob));
        }
        self.spend(self.globs[glob].len())?;
        Ok(self.globs[glob].clone())
    }

    /// Only shell scripts and the parts of a `package.json` are followed further.
    fn calls_of(&mut self, script: &Script) -> Result<Arc<Calls>> {
        if let Some(calls) = self.calls.get(script) {
            return Ok(Arc::clone(calls));
        }
        let calls = match (self.files.get(&script.path)?, &script.part) {
            (Some(file), Some(part)) => {
                let text = file.part(part).and_then(Node::as_str).unwrap_or_default();
                match part {
                    Part::Script(_) => Calls::of(text),
                    Part::Main => Calls::of_module(text),
                }
            }
            (Some(file), None) if self.is_shell(&script.path, &file.source.text) => {
                Calls::of(&file.source.text)
            }
            _ => return Ok(Arc::default()),
        };
        let calls = Arc::new(calls);
        self.calls.insert(script.clone(), Arc::clone(&calls));
        Ok(calls)
    }

    fn is_shell(&self, path: &str, text: &str) -> bool {
        let first_line = text.lines().next().unwrap_or_default();
        let is_shell_by_itself = match first_line.strip_prefix("#!") {
            Some(program) => program.split([' ', '/']).any(|word| SHELLS.contains(&word)),
            // A shell takes a program with no `#!` for a script of its own.
            None => !file_name(path).contains('.') && self.is_run_by(RunBy::Itself, path),
        };
        is_shell_by_itself
            || [".sh", ".bash", ".zsh"]
                .iter()
                .any(|end| has_suffix(path, end))
            || !is_code(path) && self.is_run_by(RunBy::Shell, path)
    }
}

fn in_package(folder: &str, part: Part) -> Script {
    Script {
        path: format!("{}package.json", as_prefix(folder)),
        part: Some(part),
    }
}
