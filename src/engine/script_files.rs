//! The scripts of one revision, each read at most once.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::analysis::scripts::{Part, Script, Version};
use crate::finding::Findings;
use crate::revision::{Contents, Entry, Revision, Target};
use crate::syntax::{self, Budget, Language, Limits, Node};
use crate::text::paths::has_suffix;
use crate::text::source::{Source, Span, hex};

/// Of a larger file, only the identity is compared.
const MOST_BYTES: usize = 4 << 20;

/// A file as it is reached by some name.
pub struct File {
    entry: Entry,
    pub source: Arc<Source>,
    /// Set where `source` does not hold the file's bytes.
    identity: Option<String>,
    /// Set for a `package.json` that parses. Of one that does not, all stands for each part.
    pub package: Option<Node>,
}

pub struct ScriptFiles<'a> {
    revision: &'a Revision,
    files: HashMap<String, Arc<File>>,
}

impl<'a> ScriptFiles<'a> {
    pub fn new(revision: &'a Revision) -> Self {
        Self {
            revision,
            files: HashMap::new(),
        }
    }

    /// The paths of the files that were read, with links followed.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|file| file.entry.path.as_str())
    }

    pub fn has(&mut self, script: &Script) -> Result<bool> {
        Ok(match (self.get(&script.path)?, &script.part) {
            (Some(file), Some(part)) => file.package.is_none() || file.part(part).is_some(),
            (Some(_), None) => true,
            (None, _) => matches!(
                self.revision.resolve_after_build(&script.path)?,
                Target::Submodule(_)
            ),
        })
    }

    pub fn version(&mut self, script: &Script) -> Result<Option<Version>> {
        let Some(file) = self.get(&script.path)? else {
            let Target::Submodule(entry) = self.revision.resolve_after_build(&script.path)? else {
                return Ok(None);
            };
            let place = Source::new(&entry.path, "", self.revision.side).at(Span::default());
            return Ok(Some(Version::new(format!("{:?}", entry.blob_id()), place)));
        };
        if let Some(part) = script.part.as_ref().filter(|_| file.package.is_some()) {
            return Ok(file.part(part).map(|line| {
                Version::new(syntax::write::canonical(line), file.source.at(line.span))
            }));
        }
        let mut identity = file
            .identity
            .clone()
            .unwrap_or_else(|| file.source.digest());
        if file.entry.path != script.path
            && !matches!(self.revision.resolve(&script.path)?, Target::File(_))
        {
            identity.push_str(", through a folder that a checkout lacks");
        }
        Ok(Some(Version {
            is_executable: self.revision.is_executable(&file.entry),
            ..Version::new(identity, file.source.at(Span::default()))
        }))
    }

    pub fn get(&mut self, path: &str) -> Result<Option<Arc<File>>> {
        if let Some(file) = self.files.get(path) {
            return Ok(Some(Arc::clone(file)));
        }
        let Target::File(entry) = self.revision.resolve_after_build(path)? else {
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

    pub fn part(&self, part: &Part) -> Option<&Node> {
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
