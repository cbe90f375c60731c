//! Finds the policy, the pin file and the server. A client waits for this, so it opens the two
//! files by name, and walks the project only for a pin file in an unusual place.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::describe;
use super::pins::Pins;
use crate::engine::Selection;
use crate::engine::document::{Content, Document};
use crate::engine::live::destination::default_path;
use crate::engine::live::options::Origin;
use crate::engine::live::pin_file::REDACTED;
use crate::engine::policies;
use crate::engine::snapshot::Snapshot;
use crate::finding::Findings;
use crate::inputs::catalog::{self, Catalog};
use crate::inputs::{PIN_FOLDER, listing};
use crate::launch::guard::Arguments;
use crate::launch::provenance::Provenance;
use crate::launch::server::Launch;
use crate::launch::ties::project_of;
use crate::mcp::endpoint::{Address, Process, Secrets};
use crate::mcp::oauth::SignIn;
use crate::mcp::{Client, Job};
use crate::policy::{DEFAULT_PATH, Policy};
use crate::report::console::{self, log};
use crate::revision::root::{self, current_folder, relative};
use crate::rules;
use crate::text::paths::as_prefix;
use crate::text::source::Side;
use crate::text::words::quote;

pub fn load(arguments: &Arguments) -> Result<(Pins, Job)> {
    let here = current_folder()?;
    let root = root::on_disk(&here, DEFAULT_PATH)
        .or_else(|| root::nearest(&here, None, |folder| folder.join(PIN_FOLDER).is_dir()))
        .unwrap_or(&here);
    let policy = match &arguments.config {
        Some(file) => policies::read_outside(Path::new(file))?,
        None => only_policy(root)?,
    };
    let catalog = find_pins(&arguments.server, &here, root, &policy)?;
    if policy.file.is_none() {
        log(
            "note",
            &format!("there is no {DEFAULT_PATH}, so the defaults apply"),
        );
    }

    let mut secrets = Secrets::default();
    let address = address(arguments, &policy, root, &mut secrets);
    console::hide(secrets.expanded.iter().chain(&secrets.credentials));
    let mut address = address?;
    match address {
        Address::Remote(remote) if policy.https_only && remote.is_plain() => {
            bail!("the server's URL is plain HTTP, which the policy's `https_only` refuses")
        }
        // Searching the whole environment takes time, and few pin files call for it.
        Address::Process(process) if catalog.source.text.contains(REDACTED) => {
            address = Address::process(process, &mut secrets);
        }
        _ => {}
    }
    let sign_in = SignIn {
        has_person: arguments.login,
        pinned_issuer: Provenance::in_pin_file(&catalog.root).and_then(|source| source.issuer),
        is_first_lock: false,
    };
    let pins = Pins {
        catalog,
        policy,
        credentials: secrets.credentials,
        is_over_http: matches!(address, Address::Remote(_)),
    };
    let job = Job {
        name: arguments.server.clone(),
        address,
        client: Client::default(),
        others: Vec::new(),
        sign_in,
    };
    Ok((pins, job))
}

/// A gate judges the edits to one policy, so a change could add a second one unreviewed.
fn only_policy(root: &Path) -> Result<Policy> {
    let top = root::top_of_repository(root).filter(|&top| top != root);
    let above = root.parent().zip(top).and_then(|(parent, top)| {
        root::nearest(parent, Some(top), |folder| {
            folder.join(DEFAULT_PATH).exists()
        })
    });
    if let Some(above) = above {
        let (root, above) = (root.display(), above.display());
        bail!("{root} and {above} both have a {DEFAULT_PATH}: name one with --config");
    }
    policies::read_in_folder(root)
}

/// The pin file nearest above the current folder. One that the policy excludes was never reviewed.
fn find_pins(name: &str, here: &Path, root: &Path, policy: &Policy) -> Result<Catalog> {
    let folders = here
        .ancestors()
        .take_while(|folder| folder.starts_with(root));
    let usual = folders
        .map(|folder| folder.join(default_path(name)))
        .find(|file| file.symlink_metadata().is_ok() && !policy.excludes(&relative(file, root)));
    let relock = format!("run `flowpin lock {name}` and commit the pin file");
    let read = |file: &Path| {
        read_pins(file, policy).map_err(|error| anyhow!("{error:#}\n  repair it, or {relock}"))
    };
    let usual = usual.as_deref().map(read).transpose()?;
    if let Some(catalog) = usual.filter(|catalog| catalog.server.value == name) {
        return Ok(catalog);
    }
    match search_project(name, &relative(here, root), policy)? {
        Some(path) => read(&root.join(path)),
        None => bail!(
            "{} has no pin file in {}: {relock}",
            quote(name),
            root.display()
        ),
    }
}

fn search_project(name: &str, here: &str, policy: &Policy) -> Result<Option<String>> {
    let snapshot = Snapshot::load(&Selection::default().open()?.head, policy)?;
    let is_wanted = |file: &Document| matches!(&file.content, Some(Content::Pins(pins)) if pins.server.value == name);
    let files = snapshot.documents.iter().filter(|file| is_wanted(file));
    let nearest = files.max_by_key(|file| {
        let project = as_prefix(project_of(&file.path));
        as_prefix(here)
            .starts_with(&project)
            .then_some(project.len())
    });
    Ok(nearest.map(|file| file.path.clone()))
}

/// Any fault is fatal, even that it pins only hashes: those say nothing of descriptions, or of
/// which tools are destructive.
fn read_pins(file: &Path, policy: &Policy) -> Result<Catalog> {
    let mut faults = Findings::default();
    let (source, root) = listing::parse_file(file, Side::Head, policy.limits.parse, &mut faults)?;
    let catalog = catalog::read(&source.path, &source, &root, &mut faults);
    if let Some(catalog) = &catalog {
        rules::pins::check(catalog, &mut faults);
    }
    if let Some(fault) = faults.into_vec().first() {
        bail!("{}: {}", fault.place, fault.message);
    }
    catalog.with_context(|| format!("cannot read {}", file.display()))
}

fn address(
    arguments: &Arguments,
    policy: &Policy,
    root: &Path,
    secrets: &mut Secrets,
) -> Result<Address> {
    if let Some((program, args)) = arguments.command.split_first() {
        // The client meant this environment for the server.
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        return Ok(Address::Process(Process {
            program: program.clone(),
            args: args.to_vec(),
            env: variables.collect(),
            folder: ".".into(),
        }));
    }
    let mut entries = policy.servers.iter();
    let entry =
        entries.find(|entry| entry.name.value == arguments.server && !entry.defers_to_policy());
    // The policy's entry for the same URL has the headers and the OAuth client.
    let entry = entry.filter(|entry| match (&arguments.url, &entry.launch) {
        (None, _) => true,
        (Some(given), Launch::Remote { url, .. }) => {
            url.value == *given && arguments.headers.is_empty()
        }
        (Some(_), Launch::Stdio { .. }) => false,
    });
    let address = match (entry, arguments.url.clone()) {
        (Some(entry), _) => Address::of(entry, root, secrets).map(Some),
        (None, Some(url)) => {
            let headers = arguments.headers.clone();
            Origin::Url { url, headers }.address(secrets)
        }
        (None, None) => Ok(None),
    };
    let address = address.map_err(|failure| anyhow!(describe(&failure)))?;
    address.with_context(|| {
        format!(
            "the policy does not say how to reach {}: add it to `servers` in {DEFAULT_PATH}, or \
             give --url or a command after `--`",
            quote(&arguments.server)
        )
    })
}
