//! Follows what clients run unasked to the repository's scripts, and finds those that changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::script_paths::{code_in, home_of, is_glob, matching, selects};
use crate::analysis::scripts::{Caller, Part, Route, Script, ScriptChange, Version, callers};
use crate::finding::Findings;
use crate::inputs::client::ClientConfig;
use crate::launch::calls::Calls;
use crate::launch::programs::SHELLS;
use crate::launch::runners::{RunBy, is_code};
use crate::revision::{Contents, Entry, FileType, Revision, Target};
use crate::syntax::{self, Budget, Language, Limits, Node};
use crate::text::paths::{as_prefix, file_name, folder_of, has_suffix, joined};
use crate::text::source::{Source, Span, hex};
use crate::text::work::OverLimit;

/// Of a larger file, only the identity is compared.
const MOST_BYTES: usize = 4 << 20;
/// How many scripts deep one may call another.
const DEEPEST: usize = 4;
const MOST_LOOKUPS: usize = 2_000_000;

/// A file as it is reached by some name.
struct File {
    entry: Entry,
    source: Arc<Source>,
    /// Set where `source` does not hold the file's bytes.
    identity: Option<String>,
    /// Set for a `package.json` that parses. Of one that does not, all stands for each part.
    package: Option<Node>,
}

pub struct Reached<'c, 'f> {
    caller: &'c Caller<'f>,
    route: Route,
}

/// The scripts of one revision, each read at most once.
pub struct Follower<'a> {
    revision: &'a Revision,
    files: HashMap<String, Arc<File>>,
    calls: HashMap<Script, Arc<Calls>>,
    /// The paths that some command runs in each way.
    run: BTreeSet<(RunBy, String)>,
    globs: HashMap<String, Vec<String>>,
    lookups: usize,
}

/// The scripts that both sides run, and that differ between them.
pub fn changes<'a>(
    base: &Revision,
    base_configs: &[&ClientConfig],
    head: &Revision,
    head_configs: &[&'a ClientConfig],
) -> Result<Vec<ScriptChange<'a>>> {
    let (mut before, mut after) = (Follower::new(base), Follower::new(head));
    let head_callers = callers(head_configs);
    let reached = merged(before.reach(&head_callers)?, after.reach(&head_callers)?);
    let mut changes = Vec::new();
    for (script, Reached { caller, route }) in reached {
        if route == Route::Beside && is_same_blob(base, head, &script.path) {
            continue;
        }
        let (old, new) = (before.version(&script)?, after.version(&script)?);
        // Outside the checked paths, a file that only the disk has may be an ignored build.
        if old.is_none()
            && new
                .as_ref()
                .is_some_and(|new| !head.holds(new.place.path()))
        {
            continue;
        }
        let is_disarmed = caller.is_guard
            && after.is_run_by(RunBy::Itself, &script.path)
            && old.as_ref().is_some_and(|old| old.is_executable)
            && new.as_ref().is_some_and(|new| !new.is_executable);
        let change = ScriptChange {
            script,
            caller: caller.clone(),
            route,
            before: old,
            after: new,
        };
        if is_disarmed || !change.has_same_contents() {
            changes.push(change);
        }
    }
    if !changes.is_empty() {
        // What only a new command runs is reported with that command.
        let base_callers = callers(base_configs);
        let known = merged(before.reach(&base_callers)?, after.reach(&base_callers)?);
        changes.retain(|change| {
            let earlier = known.get(&change.script);
            earlier.is_some_and(|earlier| matters(change, earlier.route))
        });
    }
    Ok(changes)
}

/// A script may come with the hook that calls it, and go with it. Only a guard misses an import.
fn matters(change: &ScriptChange, earlier: Route) -> bool {
    match (earlier, change.route) {
        (Route::Called, Route::Called) => true,
        (Route::Beside, Route::Called) => change.before.is_some(),
        (Route::Called, Route::Beside) => change.after.is_some(),
        (Route::Beside, Route::Beside) => change.after.is_some() || change.caller.is_guard,
    }
}

fn merged<'c, 'f>(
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

fn is_same_blob(base: &Revision, head: &Revision, path: &str) -> bool {
    let [old, new] = [base, head].map(|revision| {
        let entry = revision.entry(path);
        entry
            .filter(|entry| entry.file_type == FileType::Regular)?
            .blob_id()
    });
    old.is_some() && old == new
}

impl<'a> Follower<'a> {
    pub fn new(revision: &'a Revision) -> Self {
        Self {
            revision,
            files: HashMap::new(),
            calls: HashMap::new(),
            run: BTreeSet::new(),
            globs: HashMap::new(),
            lookups: 0,
        }
    }

    /// The paths of the files that were read, with links followed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|file| file.entry.path.as_str())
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
            let mut level = self.scripts_in(&Calls::of(&caller.line), &caller.folders)?;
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

    fn is_run_by(&self, run_by: RunBy, path: &str) -> bool {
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
            if entry.file_type == FileType::Regular || self.file(&path)?.is_some() {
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
                    if self.file(&path)?.is_some() {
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
            if self.is_present(&script)? {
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
            let file = self.file(&path)?;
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

    fn is_present(&mut self, script: &Script) -> Result<bool> {
        Ok(match (self.file(&script.path)?, &script.part) {
            (Some(file), Some(part)) => file.package.is_none() || file.part(part).is_some(),
            (Some(_), None) => true,
            (None, _) => matches!(self.revision.resolve(&script.path)?, Target::Submodule(_)),
        })
    }

    /// Only shell scripts and the parts of a `package.json` are followed further.
    fn calls_of(&mut self, script: &Script) -> Result<Arc<Calls>> {
        if let Some(calls) = self.calls.get(script) {
            return Ok(Arc::clone(calls));
        }
        let calls = match (self.file(&script.path)?, &script.part) {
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

    fn version(&mut self, script: &Script) -> Result<Option<Version>> {
        let Some(file) = self.file(&script.path)? else {
            let Target::Submodule(entry) = self.revision.resolve(&script.path)? else {
                return Ok(None);
            };
            let place = Source::new(&entry.path, "", self.revision.side).at(Span::default());
            return Ok(Some(Version {
                identity: format!("{:?}", entry.blob_id()),
                place,
                is_executable: false,
            }));
        };
        if let Some(part) = script.part.as_ref().filter(|_| file.package.is_some()) {
            return Ok(file.part(part).map(|line| Version {
                identity: syntax::write::canonical(line),
                place: file.source.at(line.span),
                is_executable: false,
            }));
        }
        Ok(Some(Version {
            identity: file
                .identity
                .clone()
                .unwrap_or_else(|| file.source.digest()),
            place: file.source.at(Span::default()),
            is_executable: self.revision.is_executable(&file.entry),
        }))
    }

    fn file(&mut self, path: &str) -> Result<Option<Arc<File>>> {
        if let Some(file) = self.files.get(path) {
            return Ok(Some(Arc::clone(file)));
        }
        let Target::File(entry) = self.revision.resolve(path)? else {
            return Ok(None);
        };
        let file = Arc::new(File::read(self.revision, entry, path)?);
        self.files.insert(path.to_owned(), Arc::clone(&file));
        Ok(Some(file))
    }
}

impl File {
    fn read(revision: &Revision, entry: Entry, name: &str) -> Result<Self> {
        let (text, identity) = match revision.store.read(&entry, MOST_BYTES)? {
            Contents::Bytes(bytes) => match String::from_utf8(bytes) {
                Ok(text) => (text, None),
                Err(error) => (String::new(), Some(hex(&Sha256::digest(error.as_bytes())))),
            },
            Contents::TooLarge(_) => {
                let id = revision.store.blob_id(&entry);
                let identity =
                    id.map_or_else(|| format!("{:?}", revision.side), |id| id.to_string());
                (String::new(), Some(identity))
            }
        };
        let source = Source::new(&entry.path, text, revision.side);
        let package = has_suffix(name, "package.json")
            .then(|| parse_package(&source))
            .flatten();
        Ok(Self {
            entry,
            source,
            identity,
            package,
        })
    }

    fn part(&self, part: &Part) -> Option<&Node> {
        let package = self.package.as_ref()?;
        match part {
            Part::Script(name) => package.get("scripts")?.get(name),
            Part::Main => package.get("main"),
        }
    }
}

fn parse_package(source: &Arc<Source>) -> Option<Node> {
    let mut budget = Budget::new(Limits::default());
    syntax::parse(
        source,
        Language::Jsonc,
        &mut budget,
        &mut Findings::default(),
    )
}

fn in_package(folder: &str, part: Part) -> Script {
    Script {
        path: format!("{}package.json", as_prefix(folder)),
        part: Some(part),
    }
}
