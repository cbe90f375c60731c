//! Records what a server's package holds, by asking the user's own package manager. None of the
//! package's code is run for it.

mod archive;
mod image;
mod manager;
mod mentions;
mod npm;
mod pypi;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream};

use self::manager::Manager;
use crate::launch::contents::Contents;
use crate::launch::package::{Ecosystem, Package, names_registry};

/// Each is a process or two, and may hold an archive in memory.
const PACKAGES_AT_ONCE: usize = 8;

pub struct Question {
    pub package: Package,
    /// Those that the same command installs beside it.
    pub with: Vec<Package>,
    /// The registries that the server's entry names, with its variables filled in.
    pub registries: Vec<String>,
    /// The pinned digest. Where a package has several, that one is kept for as long as it holds.
    pub pinned: Option<String>,
}

/// The error says why the question could not be asked. It says nothing about the package.
pub type Answer = Result<Contents>;

/// The answers are in the order of `questions`, and each always has `resolved`, unless it is of an
/// image with a fixed version.
pub async fn ask_all(questions: &[Question], patience: Duration) -> Vec<Answer> {
    let answers = stream::iter(questions).map(|question| async move {
        let answer = tokio::time::timeout(patience, ask(question)).await;
        answer.with_context(|| format!("there was no answer in {} s", patience.as_secs()))?
    });
    answers.buffered(PACKAGES_AT_ONCE).collect().await
}

async fn ask(question: &Question) -> Answer {
    let mut manager = Manager::new()?;
    if question.package.runner == "pipx" {
        manager.variables = pypi::indexes_of_pip(&manager).await;
    }
    for registry in &question.registries {
        // The user's registry may have another package of that name, and must not learn a private one.
        ensure!(
            is_users_own(registry, question, &manager).await,
            "its entry names a registry that this machine is not set up to use"
        );
    }
    match question.package.ecosystem {
        Ecosystem::Npm => npm::ask(question, &manager).await,
        Ecosystem::Python => pypi::ask(question, &manager).await,
        Ecosystem::Image => image::ask(question, &manager).await,
        Ecosystem::Other => bail!("only npm, PyPI and images are recorded"),
    }
}

async fn is_users_own(registry: &str, question: &Question, manager: &Manager) -> bool {
    let is_same = |own: &str| own.trim().trim_end_matches('/') == registry.trim_end_matches('/');
    let is_in_environment = std::env::vars_os().any(|(name, value)| {
        names_registry(&name.to_string_lossy()) && is_same(&value.to_string_lossy())
    });
    is_in_environment
        || question.package.ecosystem == Ecosystem::Npm
            && npm::registry(manager).await.is_ok_and(|own| is_same(&own))
}

/// A package's name and the version or range that is wanted. Anything else that a manager takes,
/// such as a path or a git repository, would have it run code or read this machine's files.
fn name_and_range(package: &Package) -> Result<(&str, Option<String>)> {
    let (name, range) = (package.name.as_str(), package.version());
    let is_plain_range =
        |range: &String| !range.starts_with(['.', '-']) && is_spelt_with(range, ".*+-_!<>=~,^| ");
    ensure!(
        !package.is_from_url
            && !package.spec.contains("jsr:")
            && is_name(name)
            && range.iter().all(is_plain_range),
        "it is not fetched from a registry by a plain name and version"
    );
    Ok((name, range))
}

fn is_name(name: &str) -> bool {
    let is_part = |part: &str| !part.starts_with(['.', '-']) && is_spelt_with(part, ".-_");
    match name.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(name),
    }
}

/// A registry's text goes into the pin file only if it looks like what it should be.
fn checked<'a>(name: &'a str, version: &'a str) -> Result<(&'a str, &'a str)> {
    ensure!(
        is_name(name) && is_spelt_with(version, ".+-!"),
        "the registry gave a malformed name or version"
    );
    Ok((name, version))
}

fn is_spelt_with(text: &str, marks: &str) -> bool {
    const LONGEST: usize = 214;
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || marks.contains(it);
    (1..=LONGEST).contains(&text.len()) && text.chars().all(is_allowed)
}
