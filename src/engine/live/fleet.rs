//! The project that `lock` and `drift` work in: its servers, and each one's pin file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::options::Options;
use super::pin_names::default_path;
use crate::engine::Selection;
use crate::engine::document::{Content, Document};
use crate::engine::policies::Policies;
use crate::engine::snapshot::Snapshot;
use crate::inputs::catalog::Catalog;
use crate::inputs::client::ClientConfig;
use crate::inputs::{Kind, PIN_FOLDER, PIN_SUFFIX, client};
use crate::launch::provenance::{Identity, Provenance};
use crate::launch::server::{Launch, Server, Skip};
use crate::launch::ties::{Ties, can_have_own_pins, project_of};
use crate::policy::Policy;
use crate::revision::Revision;
use crate::revision::root::{current_folder, relative};
use crate::syntax::Limits;
use crate::text::paths::{as_prefix, file_name, folders_above};
use crate::text::source::{Place, Side, Source, Span};
use crate::text::words::{quote, suggestion};

pub struct Fleet {
    pub root: PathBuf,
    pub root_prefix: String,
    /// The current folder, as a prefix of paths from the root.
    here: String,
    /// With more room than `limits`, so that a large server can be listed and then warned about.
    pub policy: Policy,
    /// What `check` would hold a pin file to.
    pub limits: Limits,
    pub revision: Revision,
    pub snapshot: Snapshot,
}

/// One server and one pin file. A server that is pinned in two places is two of these.
pub struct PinnedServer<'s> {
    pub name: String,
    /// Of the pin file, whether or not there is one yet.
    pub path: String,
    pub pins: Option<&'s Arc<Document>>,
    /// The entry to list it by, unless the command line says where it is.
    pub server: Option<&'s Server>,
    /// Every entry that the pin file speaks for.
    pub entries: Vec<&'s Server>,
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

    pub fn provenance(&self) -> Option<Provenance> {
        Provenance::in_pin_file(&self.pinned()?.root)
    }

    pub fn pinned_issuer(&self) -> Option<String> {
        self.provenance()?.issuer
    }

    /// Whether its entry starts a program.
    pub fn is_process(&self) -> bool {
        self.server
            .is_some_and(|server| matches!(server.launch, Launch::Stdio { .. }))
    }

    /// Where to point at the server as a whole.
    pub fn place(&self) -> Place {
        match (self.server, self.pinned()) {
            (Some(server), _) => server.source.at(server.name.span),
            (None, Some(catalog)) => catalog.source.at(catalog.server.span),
            (None, None) => Source::new(&self.path, "", Side::Head).at(Span::default()),
        }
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
        let snapshot = Snapshot::load(&request.head, &policy)?;
        let root = request
            .head
            .store
            .folder()
            .context("the project is not a folder")?
            .to_owned();
        Ok(Self {
            here: as_prefix(&relative(&current_folder()?, &root)),
            root,
            root_prefix: request.root_prefix,
            policy,
            limits,
            revision: request.head,
            snapshot,
        })
    }

    /// Each pin file with its server's name.
    fn pin_files(&self) -> impl Iterator<Item = (&str, &Arc<Document>)> {
        let documents = self.snapshot.documents.iter();
        documents
            .filter(|document| document.kind == Kind::Pin)
            .map(|document| (server_of(document), document))
    }

    fn configs(&self) -> impl Iterator<Item = &ClientConfig> {
        let documents = self.snapshot.documents.iter();
        documents.filter_map(|document| match &document.content {
            Some(Content::Config(config)) => Some(config),
            _ => None,
        })
    }

    /// The client configs with an entry that the pin file speaks for.
    pub fn configs_of(&self, target: &PinnedServer) -> impl Iterator<Item = &ClientConfig> {
        let is_tied = |server: &Server| target.entries.iter().any(|&one| std::ptr::eq(one, server));
        self.configs()
            .filter(move |config| config.servers.iter().any(is_tied))
    }

    fn client_servers(&self) -> impl Iterator<Item = &Server> {
        self.configs().flat_map(|config| &config.servers)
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

    /// The servers that only their pin file says how to reach.
    pub fn names_known_by_url(&self) -> impl Iterator<Item = &str> {
        let with_entry: BTreeSet<&str> =
            self.client_servers().map(|server| &*server.name).collect();
        self.pin_files()
            .filter(move |(name, pins)| !with_entry.contains(name) && records_whole_url(pins))
            .map(|(name, _)| name)
    }

    /// Takes the servers that the policy skips out of `names`, and returns all of those.
    pub fn drop_skipped(&self, names: &mut BTreeSet<&str>) -> &[Skip] {
        for skip in &self.policy.skipped {
            names.remove(&*skip.name);
        }
        &self.policy.skipped
    }

    pub fn skips_every_server(&self) -> bool {
        let mut names = self.configured_names();
        let skipped = self.drop_skipped(&mut names);
        !skipped.is_empty() && names.is_empty() && self.unreadable_configs().next().is_none()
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
        let is_typed = options.origin.is_some();
        if is_typed && names.len() != 1 {
            bail!(
                "--from, --url and a command each stand for one server: \
                 name it, as in `flowpin lock NAME --from FILE`"
            );
        }
        let mut targets = Vec::new();
        for &name in names {
            if name.trim().is_empty() {
                bail!("a server's name may not be empty");
            }
            for pins in self.files_of(name, is_typed) {
                let path = pins.map_or_else(|| default_path(name), |file| file.source.path.clone());
                let server = self.server(name, &path).filter(|_| !is_typed);
                if pins.is_none() && server.is_none() && !is_typed {
                    self.refuse_unknown(name)?;
                }
                targets.push(PinnedServer {
                    name: name.to_owned(),
                    path,
                    pins,
                    server,
                    entries: Vec::new(),
                });
            }
        }
        self.tie_entries(&mut targets);
        Ok(targets)
    }

    /// A server's pin files, or one `None` if it has none yet.
    fn files_of(&self, name: &str, is_typed: bool) -> Vec<Option<&Arc<Document>>> {
        let own = self.pin_files().filter(|&(server, _)| server == name);
        let mut files: Vec<_> = own.map(|(_, file)| file).collect();
        let Some(least) = files.iter().map(|file| project_depth(file)).min() else {
            return vec![None];
        };
        if is_typed {
            // The other files belong to projects whose server of this name may be another.
            let around = files.iter().filter(|file| self.is_around(&file.path));
            match around.map(|file| project_of(&file.path)).max() {
                Some(nearest) => files.retain(|file| project_of(&file.path) == nearest),
                None => files.retain(|file| project_depth(file) == least),
            }
        }
        files.into_iter().map(Some).collect()
    }

    /// Whether the current folder is in the project that the file at `path` belongs to.
    fn is_around(&self, path: &str) -> bool {
        self.here.starts_with(&as_prefix(project_of(path)))
    }

    /// A `lock` of named servers, run in a project that gives one of those names to another server
    /// than the pin file above it is listed by, makes that project a pin file of its own.
    pub fn prefer_own_pins<'s>(&'s self, targets: &mut [PinnedServer<'s>]) {
        for target in targets.iter_mut() {
            if let Some(entry) = self.dissenting_entry(target) {
                let project = as_prefix(project_of(&entry.source.path));
                target.path = project + &default_path(&target.name);
                target.pins = None;
                target.server = target.server.and(Some(entry));
            }
        }
        self.tie_entries(targets);
    }

    fn dissenting_entry<'s>(&'s self, target: &PinnedServer<'s>) -> Option<&'s Server> {
        let listed = Identity::of(target.entries.first()?);
        let entries = target.entries.iter().copied();
        let own = entries
            .filter(|entry| self.is_around(&entry.source.path))
            .filter(|entry| can_have_own_pins(entry, &target.path, &self.policy.servers))
            .min_by_key(|entry| remoteness(entry, &self.here))?;
        (!Identity::of(own).is_same_server(&listed)).then_some(own)
    }

    fn tie_entries<'s>(&'s self, targets: &mut [PinnedServer<'s>]) {
        let existing = self.pin_files().map(|(name, file)| (name, &*file.path));
        let wanted = targets.iter().map(|target| (&*target.name, &*target.path));
        let pins = existing.chain(wanted);
        let ties = Ties::new(pins, &self.policy.servers, self.client_servers());
        for target in targets {
            target.entries = ties.entries(&target.name, &target.path);
        }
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
        let in_policy = self
            .policy
            .servers
            .iter()
            .find(|server| server.name.value == name);
        let in_clients = self
            .client_servers()
            .filter(|server| server.name.value == name);
        in_policy.or_else(|| in_clients.min_by_key(|server| remoteness(server, pin_path)))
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
}

/// A pin file that cannot be read is known by its own name.
fn server_of(pins: &Document) -> &str {
    match catalog_of(pins) {
        Some(catalog) => &catalog.server,
        None => file_name(&pins.path)
            .strip_suffix(PIN_SUFFIX)
            .unwrap_or("default"),
    }
}

fn records_whole_url(pins: &Document) -> bool {
    let recorded = catalog_of(pins).and_then(|catalog| Provenance::in_pin_file(&catalog.root));
    recorded.is_some_and(|recorded| recorded.identity.whole_url().is_some())
}

fn project_depth(file: &Document) -> usize {
    project_of(&file.path).split_terminator('/').count()
}

/// Least for the entry that suits the pin file best.
fn remoteness(server: &Server, pin_path: &str) -> impl Ord + use<> {
    let project = project_of(&server.source.path);
    let steps = folders_above(pin_path).position(|folder| folder == project);
    let is_other_client = file_name(&server.source.path) != ".mcp.json";
    (
        steps.unwrap_or(usize::MAX),
        server.disabled,
        is_other_client,
    )
}

/// The current folder, and by name the configs and pins in it, which people often keep out of git.
fn paths_to_read() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
    let own = entries.filter(is_config_or_pins).map(|entry| entry.path());
    std::iter::once(".".into()).chain(own).collect()
}

fn is_config_or_pins(entry: &std::fs::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().into_owned();
    match entry.file_type() {
        Ok(kind) if kind.is_dir() => name == PIN_FOLDER || client::is_config_folder(&name),
        Ok(kind) => kind.is_file() && client::is_config(&name),
        Err(_) => false,
    }
}
