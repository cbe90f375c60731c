//! The project that `lock` and `drift` work in: its servers, and each one's pin file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::options::Options;
use crate::engine::document::{Content, Document};
use crate::engine::policies::Policies;
use crate::engine::selection::Selection;
use crate::engine::snapshot::Snapshot;
use crate::inputs::catalog::Catalog;
use crate::inputs::{Kind, PIN_FOLDER, PIN_SUFFIX, client};
use crate::launch::server::{Launch, Server};
use crate::policy::Policy;
use crate::syntax::Limits;
use crate::text::paths::{file_name, folders_above};
use crate::text::source::{Place, Side, Source, Span};
use crate::text::words::{quote, suggestion};

pub struct Fleet {
    pub root: PathBuf,
    pub root_prefix: String,
    /// With more room than `limits`, so that a large server can be listed and then warned about.
    pub policy: Policy,
    /// What `check` would hold a pin file to.
    pub limits: Limits,
    pub snapshot: Snapshot,
}

/// One server and one pin file. A server that is pinned in two places is two of these.
pub struct PinnedServer<'s> {
    pub name: String,
    /// Of the pin file, whether or not there is one yet.
    pub path: String,
    pub pins: Option<&'s Arc<Document>>,
    pub server: Option<&'s Server>,
}

pub fn catalog_of(document: &Document) -> Option<&Catalog> {
    if let Some(Content::Pins(catalog)) = &document.content {
        Some(catalog)
    } else {
        None
    }
}

impl<'s> PinnedServer<'s> {
    pub fn pinned(&self) -> Option<&'s Catalog> {
        catalog_of(self.pins?)
    }

    /// Whether its entry starts a program.
    pub fn is_process(&self) -> bool {
        self.server
            .is_some_and(|server| matches!(server.launch, Launch::Stdio { .. }))
    }

    /// Where to point at the server as a whole.
    pub fn place(&self) -> Place {
        let entry = self.server.map(|server| server.source.at(server.name.span));
        let pins = || {
            self.pinned()
                .map(|catalog| catalog.source.at(catalog.server.span))
        };
        entry
            .or_else(pins)
            .unwrap_or_else(|| Source::new(&self.path, "", Side::Head).at(Span::default()))
    }
}

impl Fleet {
    pub fn open(options: &Options) -> Result<Self> {
        let request = Selection {
            paths: paths_to_read(),
            config: options.config.clone(),
            ..Selection::default()
        }
        .open()?;
        let mut policy = Policies::load(&request)?.in_force;
        let limits = policy.limits.parse;
        let max_bytes = limits.max_bytes.max(64 << 20);
        policy.limits.parse = Limits {
            max_bytes,
            max_string_length: max_bytes,
            max_nodes: limits.max_nodes.saturating_mul(4).max(400_000),
            max_depth: limits.max_depth.max(128),
            ..limits
        };
        let snapshot = Snapshot::load(&request.head, &policy, None)?;
        let root = request
            .head
            .store
            .folder()
            .context("the project is not a folder")?
            .to_owned();
        Ok(Self {
            root,
            root_prefix: request.root_prefix,
            policy,
            limits,
            snapshot,
        })
    }

    /// Each pin file with its server's name. One that cannot be read is known by its own name.
    fn pin_files(&self) -> impl Iterator<Item = (&str, &Arc<Document>)> {
        self.snapshot
            .documents
            .iter()
            .filter(|document| document.kind == Kind::Pin)
            .map(|document| {
                let by_path = || {
                    file_name(&document.path)
                        .strip_suffix(PIN_SUFFIX)
                        .unwrap_or("default")
                };
                (
                    catalog_of(document).map_or_else(by_path, |catalog| &catalog.server),
                    document,
                )
            })
    }

    fn client_servers(&self) -> impl Iterator<Item = &Server> {
        self.snapshot
            .documents
            .iter()
            .flat_map(|document| match &document.content {
                Some(Content::Config(config)) => config.servers.as_slice(),
                _ => &[],
            })
    }

    pub fn pinned_names(&self) -> BTreeSet<&str> {
        self.pin_files().map(|(name, _)| name).collect()
    }

    /// Without those that are switched off.
    pub fn configured_names(&self) -> BTreeSet<&str> {
        self.policy
            .servers
            .iter()
            .chain(self.client_servers())
            .filter(|server| !server.disabled)
            .map(|server| &*server.name)
            .collect()
    }

    /// The client configs that could not be read, and so may hide a server.
    pub fn unreadable_configs(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.snapshot
            .documents
            .iter()
            .filter(|document| document.kind == Kind::Config && document.content.is_none())
    }

    pub fn targets<'s>(
        &'s self,
        names: &BTreeSet<&str>,
        options: &Options,
    ) -> Result<Vec<PinnedServer<'s>>> {
        if options.origin.is_some() && names.len() != 1 {
            bail!(
                "--from, --url and a command each stand for one server: name it, as in `flowpin lock NAME --from FILE`"
            );
        }
        let mut targets = Vec::new();
        for &name in names {
            if name.trim().is_empty() {
                bail!("a server's name may not be empty");
            }
            let mut files: Vec<_> = self
                .pin_files()
                .filter(|&(server, _)| server == name)
                .map(|(_, file)| Some(file))
                .collect();
            if files.is_empty() {
                files.push(None);
            }
            if options.origin.is_some() {
                // Deeper files belong to other projects, whose server of this name may be another.
                let depth = |file: &Option<&Arc<Document>>| {
                    file.map(|file| project_of(&file.path).split_terminator('/').count())
                };
                let least = files.iter().map(depth).min();
                files.retain(|file| Some(depth(file)) == least);
            }
            for pins in files {
                let path = pins.map_or_else(|| default_path(name), |file| file.source.path.clone());
                let server = self
                    .server(name, &path)
                    .filter(|_| options.origin.is_none());
                if pins.is_none() && server.is_none() && options.origin.is_none() {
                    self.refuse_unknown(name)?;
                }
                targets.push(PinnedServer {
                    name: name.to_owned(),
                    path,
                    pins,
                    server,
                });
            }
        }
        Ok(targets)
    }

    fn refuse_unknown(&self, name: &str) -> Result<()> {
        let hint = suggestion(
            name,
            self.configured_names().union(&self.pinned_names()).copied(),
        );
        let faults = self
            .unreadable_configs()
            .flat_map(|config| config.findings.last());
        let faults: String = faults
            .map(|fault| format!("\n  {}: {}", fault.place, fault.message))
            .collect();
        bail!(
            "no server is named {} in the policy or a client config{hint}{faults}",
            quote(name)
        )
    }

    /// The policy's entry, or else that of the client config nearest to the pin file.
    fn server(&self, name: &str, pin_path: &str) -> Option<&Server> {
        let distance = |server: &&Server| {
            let project = project_of(&server.source.path);
            let steps = folders_above(pin_path).position(|folder| folder == project);
            (
                steps.unwrap_or(usize::MAX),
                server.disabled,
                file_name(&server.source.path) != ".mcp.json",
            )
        };
        let is_it = |server: &&Server| server.name.value == name;
        self.policy
            .servers
            .iter()
            .find(is_it)
            .or_else(|| self.client_servers().filter(is_it).min_by_key(distance))
    }

    /// The folder that a configured server starts in.
    pub fn folder_of(&self, server: &Server) -> PathBuf {
        let is_in_policy = self
            .policy
            .file
            .as_ref()
            .is_some_and(|(file, _)| Arc::ptr_eq(file, &server.source));
        match project_of(&server.source.path) {
            folder if folder.is_empty() || is_in_policy => self.root.clone(),
            folder => self.root.join(folder),
        }
    }

    /// Where on disk to write a target's pin file.
    pub fn destination(&self, target: &PinnedServer) -> Result<PathBuf> {
        let file = self.root.join(&target.path);
        if target.pins.is_none() && file.symlink_metadata().is_ok() {
            let owner = self
                .snapshot
                .get(&target.path)
                .and_then(|document| catalog_of(document));
            let why = owner.map_or_else(
                || "it exists, but was not read: is it ignored or excluded?".to_owned(),
                |catalog| format!("it pins the server {}", quote(&catalog.server)),
            );
            bail!(
                "cannot write {} for {}: {why}",
                target.path,
                quote(&target.name)
            );
        }
        let folder = file
            .ancestors()
            .skip(1)
            .find_map(|folder| folder.canonicalize().ok());
        if !folder.is_some_and(|folder| {
            self.root
                .canonicalize()
                .is_ok_and(|root| folder.starts_with(root))
        }) {
            bail!(
                "cannot write {}: a link leads out of the project",
                target.path
            );
        }
        Ok(file)
    }
}

/// The current folder, and by name the configs and pins in it, which people often keep out of git.
fn paths_to_read() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(".")
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            entry.file_type().is_ok_and(|kind| {
                kind.is_file() && client::is_config(&name)
                    || kind.is_dir() && (name == PIN_FOLDER || client::is_config_folder(&name))
            })
        });
    std::iter::once(".".into())
        .chain(entries.map(|entry| entry.path()))
        .collect()
}

/// The folder above a file's first dot-folder, such as `.vscode`, or else its own.
fn project_of(path: &str) -> &str {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    if folder.starts_with('.') {
        ""
    } else {
        folder.split_once("/.").map_or(folder, |(above, _)| above)
    }
}

/// A name comes from a config, and may hold `/` or anything else.
fn default_path(server: &str) -> String {
    let is_kept = |character: char| character.is_alphanumeric() || "._-".contains(character);
    let name: String = server
        .chars()
        .take(60)
        .map(|character| if is_kept(character) { character } else { '-' })
        .collect();
    format!(
        "{PIN_FOLDER}/{}{PIN_SUFFIX}",
        name.trim_start_matches(['.', '-'])
    )
}
