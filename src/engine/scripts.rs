//! Follows what clients run unasked to the repository's scripts, and finds those that changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::analysis::scripts::{Caller, Script, ScriptChange, Version, callers};
use crate::finding::Findings;
use crate::inputs::client::ClientConfig;
use crate::launch::calls::Calls;
use crate::revision::{Contents, Entry, Revision, Target};
use crate::syntax::{self, Budget, Language, Limits, Node, Value};
use crate::text::paths::{as_prefix, folder_of, has_suffix, joined};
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
    /// For a `package.json`, its `scripts`.
    scripts: Option<Node>,
}

/// The scripts of one revision, each read at most once.
pub struct Follower<'a> {
    revision: &'a Revision,
    files: HashMap<String, Arc<File>>,
    calls: HashMap<Script, Arc<Calls>>,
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
    let mut reached = before.reach(&head_callers)?;
    reached.extend(after.reach(&head_callers)?);
    let mut changes = Vec::new();
    for (script, caller) in reached {
        let (old, new) = (before.version(&script)?, after.version(&script)?);
        // Outside the checked paths, a file that only the disk has may be an ignored build.
        if old.is_none()
            && new
                .as_ref()
                .is_some_and(|new| !head.holds(new.place.path()))
        {
            continue;
        }
        if old.as_ref().map(|version| &version.identity)
            != new.as_ref().map(|version| &version.identity)
        {
            changes.push(ScriptChange {
                script,
                caller: caller.clone(),
                before: old,
                after: new,
            });
        }
    }
    if !changes.is_empty() {
        // What only a new command runs is reported with that command.
        let base_callers = callers(base_configs);
        let mut known = before.reach(&base_callers)?;
        known.extend(after.reach(&base_callers)?);
        changes.retain(|change| known.contains_key(&change.script));
    }
    Ok(changes)
}

impl<'a> Follower<'a> {
    pub fn new(revision: &'a Revision) -> Self {
        Self {
            revision,
            files: HashMap::new(),
            calls: HashMap::new(),
            lookups: 0,
        }
    }

    /// The paths of the files that were reached, with links followed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|file| file.entry.path.as_str())
    }

    /// Each script that `callers` run, with the first of them that does.
    pub fn reach<'c, 'f>(
        &mut self,
        callers: &'c [Caller<'f>],
    ) -> Result<BTreeMap<Script, &'c Caller<'f>>> {
        let mut reached = BTreeMap::new();
        let mut seen = HashSet::new();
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
                        reached.entry(script).or_insert(caller);
                    }
                }
                level = next;
            }
        }
        Ok(reached)
    }

    fn scripts_in(&mut self, calls: &Calls, starts: &BTreeSet<String>) -> Result<Vec<Script>> {
        let mut folders = starts.clone();
        for start in starts {
            let entered = calls
                .folders
                .iter()
                .filter_map(|folder| joined(start, folder));
            folders.extend(entered.filter(|folder| self.revision.holds(folder)));
        }
        self.lookups += (folders.len() + 1)
            * (calls.files.len() + calls.package_scripts.len() + calls.folders.len());
        if self.lookups > MOST_LOOKUPS {
            let cause = "hooks and servers call too many scripts to follow; exclude some configs";
            return Err(OverLimit(cause.to_owned()).into());
        }
        let mut scripts = Vec::new();
        for folder in &folders {
            for path in calls.files.iter().filter_map(|file| joined(folder, file)) {
                scripts.push(Script { path, name: None });
            }
            for name in &calls.package_scripts {
                let path = format!("{}package.json", as_prefix(folder));
                scripts.push(Script {
                    path,
                    name: Some(name.clone()),
                });
            }
        }
        let mut present = Vec::new();
        for script in scripts {
            if self.is_present(&script)? {
                present.push(script);
            }
        }
        Ok(present)
    }

    fn is_present(&mut self, script: &Script) -> Result<bool> {
        Ok(match (self.file(&script.path)?, &script.name) {
            (Some(file), Some(name)) => file
                .scripts
                .as_ref()
                .is_none_or(|scripts| scripts.get(name).is_some()),
            (Some(_), None) => true,
            (None, _) => matches!(self.revision.resolve(&script.path)?, Target::Submodule(_)),
        })
    }

    /// Only shell scripts and those of a `package.json` are followed further.
    fn calls_of(&mut self, script: &Script) -> Result<Arc<Calls>> {
        if let Some(calls) = self.calls.get(script) {
            return Ok(Arc::clone(calls));
        }
        let text = match (self.file(&script.path)?, &script.name) {
            (Some(file), Some(name)) => file
                .script(name)
                .and_then(Node::as_str)
                .unwrap_or_default()
                .to_owned(),
            (Some(file), None) if is_shell(&file.source) => without_comments(&file.source.text),
            _ => String::new(),
        };
        let calls = Arc::new(Calls::of(&text));
        self.calls.insert(script.clone(), Arc::clone(&calls));
        Ok(calls)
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
            }));
        };
        if let Some(name) = script.name.as_ref().filter(|_| file.scripts.is_some()) {
            return Ok(file.script(name).map(|line| Version {
                identity: syntax::write::canonical(line),
                place: file.source.at(line.span),
            }));
        }
        Ok(Some(Version {
            identity: file
                .identity
                .clone()
                .unwrap_or_else(|| file.source.digest()),
            place: file.source.at(Span::default()),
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
        let scripts = has_suffix(name, "package.json")
            .then(|| scripts_of(&source))
            .flatten();
        Ok(Self {
            entry,
            source,
            identity,
            scripts,
        })
    }

    fn script(&self, name: &str) -> Option<&Node> {
        self.scripts.as_ref()?.get(name)
    }
}

/// `None` if the file does not parse. All of it then stands for each of its scripts.
fn scripts_of(source: &Arc<Source>) -> Option<Node> {
    let mut budget = Budget::new(Limits::default());
    let root = syntax::parse(
        source,
        Language::Jsonc,
        &mut budget,
        &mut Findings::default(),
    )?;
    Some(
        root.get("scripts")
            .cloned()
            .unwrap_or(Node::detached(Value::Null)),
    )
}

fn is_shell(source: &Source) -> bool {
    let first_line = source.text.lines().next().unwrap_or_default();
    let names_shell = first_line
        .split([' ', '/'])
        .any(|word| matches!(word, "sh" | "bash" | "zsh" | "dash"));
    first_line.starts_with("#!") && names_shell
        || [".sh", ".bash"]
            .iter()
            .any(|end| has_suffix(&source.path, end))
}

fn without_comments(script: &str) -> String {
    let lines = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    lines.collect::<Vec<_>>().join("\n").replace("\\\n", " ")
}
