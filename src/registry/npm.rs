//! A package from npm: its tree from a lockfile that npm writes, and its archive from `npm pack`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::digest;
use serde::Deserialize;

use super::archive::{self, Format};
use super::manager::Manager;
use super::{Answer, Question, checked, name_and_range};
use crate::launch::contents::{Contents, dependency_line};
use crate::launch::package::Package;

/// A dependency from git is prepared by running its code, so npm is given no git. By default npm
/// would wait over a minute for a registry that is down.
const OPTIONS: &str = "--prefix=. --ignore-scripts --allow-git=none --git=false --no-dry-run \
    --no-update-notifier --loglevel=error --no-json --fetch-retries=1 --fetch-retry-mintimeout=500";
const RESOLVE: &str = "install --package-lock-only --package-lock --lockfile-version=3 --save \
    --no-audit --no-fund --no-prefer-offline --prefer-online";
/// When the registry is down, npm answers from its cache. An empty one proves that it answered.
const PACK: &str = "pack --cache=cache --pack-destination=.";

#[derive(Deserialize)]
struct Lockfile {
    /// By the folder that each is installed in.
    packages: BTreeMap<String, Locked>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Locked {
    /// Only if the folder has another.
    name: Option<String>,
    version: String,
    integrity: Option<String>,
    has_install_script: bool,
}

pub async fn registry(manager: &Manager) -> Result<String> {
    manager.run("npm", "config get registry", &[]).await
}

pub async fn ask(question: &Question, manager: &Manager) -> Answer {
    let packages = std::iter::once(&question.package).chain(&question.with);
    let specs = packages.map(spec).collect::<Result<Vec<_>>>()?;
    let [resolve, pack] = [RESOLVE, PACK].map(|verb| format!("{verb} {OPTIONS} --"));
    let (resolved, packed) = tokio::join!(
        manager.run("npm", &resolve, &specs),
        manager.run("npm", &pack, &specs[..1])
    );
    resolved.and(packed)?;

    let name = &question.package.name;
    let mut contents = read_lockfile(manager, name)?;
    let given = contents.integrity.take();
    let given = given.context("the registry gives no digest for it")?;
    let bytes = archive::load(&archive_path(manager)?)?;
    // One registry may give only the SHA-1 of a release for which another gives the SHA-512.
    let mut digests = (question.pinned.iter().map(String::as_str)).chain(given.split(' '));
    let integrity = match &bytes {
        Some(bytes) => digests.find(|integrity| is_digest_of(integrity, bytes)),
        None => given.split(' ').find(|it| parse_digest(it).is_some()),
    };
    let integrity = integrity.context("its archive does not have the registry's digest")?;
    contents.integrity = Some(integrity.to_owned());
    archive::add_code(&mut contents, name, bytes, Format::Npm).await?;
    Ok(contents)
}

fn spec(package: &Package) -> Result<String> {
    let (name, range) = name_and_range(package)?;
    Ok(format!("{name}@{}", range.as_deref().unwrap_or("latest")))
}

fn read_lockfile(manager: &Manager, main: &str) -> Result<Contents> {
    let text = std::fs::read(manager.folder().join("package-lock.json"));
    let lockfile: Lockfile = serde_json::from_slice(&text.context("npm wrote no lockfile")?)
        .context("npm's lockfile is malformed")?;
    let mut contents = Contents::default();
    for (folder, locked) in &lockfile.packages {
        let Some((above, name)) = folder.rsplit_once("node_modules/") else {
            continue;
        };
        let is_main = above.is_empty() && name == main;
        let (name, version) = checked(locked.name.as_deref().unwrap_or(name), &locked.version)?;
        if locked.has_install_script {
            contents.install_scripts.insert(name.to_owned());
        }
        if is_main {
            contents.resolved = Some(version.to_owned());
            contents.integrity.clone_from(&locked.integrity);
        } else {
            let integrity = locked.integrity.as_deref();
            let strong = integrity.filter(|it| it.starts_with("sha512-"));
            (contents.dependencies).insert(dependency_line(name, version, strong));
        }
    }
    Ok(contents)
}

/// The package chooses the archive's name, so it is looked for and not taken from npm's output.
fn archive_path(manager: &Manager) -> Result<std::path::PathBuf> {
    let mut paths = std::fs::read_dir(manager.folder())?
        .flatten()
        .map(|it| it.path());
    let found = paths.find(|path| path.extension().is_some_and(|ending| ending == "tgz"));
    found.context("npm wrote no archive")
}

fn parse_digest(integrity: &str) -> Option<(&'static digest::Algorithm, Vec<u8>)> {
    let (name, value) = integrity.split_once('-')?;
    let algorithm = match name {
        "sha1" => &digest::SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => &digest::SHA256,
        "sha384" => &digest::SHA384,
        "sha512" => &digest::SHA512,
        _ => return None,
    };
    let value = BASE64_STANDARD.decode(value).ok()?;
    (value.len() == algorithm.output_len()).then_some((algorithm, value))
}

fn is_digest_of(integrity: &str, bytes: &[u8]) -> bool {
    parse_digest(integrity)
        .is_some_and(|(algorithm, value)| digest::digest(algorithm, bytes).as_ref() == value)
}
