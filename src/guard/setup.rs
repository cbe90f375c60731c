//! Finds the policy, the pin file and the server. A client waits for this, so it opens the two
//! files by name, and walks the project only for a pin file in an unusual place.

use std::iter::once;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use super::describe;
use super::pins::Pins;
use super::places::Places;
use crate::engine::document::{Content, Document};
use crate::engine::live::options::Origin;
use crate::engine::live::pin_file::REDACTED;
use crate::engine::live::pin_names::default_path;
use crate::engine::policies;
use crate::engine::snapshot::Snapshot;
use crate::finding::Findings;
use crate::inputs::catalog::{self, Catalog};
use crate::inputs::listing;
use crate::launch::guard::Arguments;
use crate::launch::provenance::Provenance;
use crate::launch::server::Launch;
use crate::launch::ties::project_of;
use crate::mcp::endpoint::{Address, Process, Secrets};
use crate::mcp::oauth::SignIn;
use crate::mcp::{Client, Job};
use crate::policy::{DEFAULT_PATH, Policy, layers};
use crate::report::console::{self, log};
use crate::revision::Revision;
use crate::revision::folder::Folder;
use crate::revision::root::{current_folder, relative};
use crate::rules;
use crate::text::paths::as_prefix;
use crate::text::source::Side;
use crate::text::words::quote;

pub fn load(arguments: &Arguments) -> Result<(Pins, Job)> {
    let here = current_folder()?;
    let outside = |file: &Option<String>| {
        let file = file.as_deref().map(Path::new);
        file.map(policies::read_outside).transpose()
    };
    let places = Places::find(&arguments.server, &here, outside(&arguments.config)?)?;
    let (root, mut others) = (places.root, places.policies.clone());
    let own = others.extract_if(.., |(folder, _)| *folder == root).next();
    let policy = own.map(|(_, policy)| policy).unwrap_or_default();
    let others = others.into_iter().map(|(_, policy)| policy);
    let floors = Vec::from_iter(
        (others.chain(outside(&arguments.org_policy)?))
            .flat_map(|other| once(policy.over(&other)).chain(layers::floors(&other, &policy))),
    );
    let catalog = find_pins(&arguments.server, &places, &policy)?;
    if places.policies.is_empty() {
        log(
            "note",
            &format!("there is no {DEFAULT_PATH}, so the defaults apply"),
        );
    }

    let mut secrets = Secrets::default();
    let address = address(arguments, &policy, root, &mut secrets);
    console::hide(secrets.expanded.iter().chain(&secrets.credentials));
    let mut address = address?;
    let is_https_only = once(&policy).chain(&floors).any(|it| it.https_only);
    match address {
        Address::Remote(remote) if is_https_only && remote.is_plain() => {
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
        floors,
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

/// The pin file nearest above the entry's project.
fn find_pins(name: &str, places: &Places, policy: &Policy) -> Result<Catalog> {
    let Places { root, project, .. } = *places;
    let folders = project.ancestors().take_while(|it| it.starts_with(root));
    let usual = folders
        .map(|folder| folder.join(default_path(name)))
        .find(|file| file.symlink_metadata().is_ok() && !places.excludes(file));
    let relock = format!("run `flowpin lock {name}` and commit the pin file");
    let read = |file: &Path| {
        read_pins(file, policy).map_err(|error| anyhow!("{error:#}\n  repair it, or {relock}"))
    };
    let usual = usual.as_deref().map(read).transpose()?;
    if let Some(catalog) = usual.filter(|catalog| catalog.server.value == name) {
        return Ok(catalog);
    }
    match search_project(name, places, policy)? {
        Some(path) => read(&root.join(path)),
        None => bail!(
            "{} has no pin file in {}: {relock}",
            quote(name),
            root.display()
        ),
    }
}

fn search_project(name: &str, places: &Places, policy: &Policy) -> Result<Option<String>> {
    let folder = Folder::whole(places.root.to_owned(), Vec::new());
    let snapshot = Snapshot::load(&Revision::open(folder, Side::Head)?, policy)?;
    let is_wanted = |file: &Document| {
        matches!(&file.content, Some(Content::Pins(pins)) if pins.server.value == name)
            && !places.excludes(&places.root.join(&file.path))
    };
    let files = snapshot.documents.iter().filter(|file| is_wanted(file));
    let here = &relative(places.project, places.root);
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
