//! `flowpin init`: a starter policy and workflows that fit the project as it stands.

mod templates;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::templates::{Action, DEFAULT_ACTION};
use super::output::{log, print};
use crate::model::client::variables::{Origin, Variables};
use crate::model::flow::Flow;
use crate::model::server::Server;
use crate::policy::{self, DEFAULT_PATH, Policy};
use crate::report::escape::Escaper;
use crate::revision::git::Repository;
use crate::rules::schema_refs::{Standing, standing};
use crate::scan::policies::Policies;
use crate::scan::snapshot::Snapshot;
use crate::scan::workspace::Selection;
use crate::source::{Side, Source};
use crate::words::{quote, quote_all};

const PULL_REQUEST_WORKFLOW: &str = ".github/workflows/flowpin.yml";
const DRIFT_WORKFLOW: &str = ".github/workflows/flowpin-drift.yml";

#[derive(clap::Args)]
pub struct Args {
    /// The action that the workflows use; a commit as REF is safest
    #[arg(long, value_name = "OWNER/REPO@REF", default_value = DEFAULT_ACTION)]
    action: Action,
}

pub fn run(Args { action }: &Args) -> Result<u8> {
    let root = find_root()?;
    let request = Selection {
        paths: vec![root.clone()],
        ..Selection::default()
    }
    .open()?;
    let policy = Policies::load(&request)
        .map(|policies| policies.in_force)
        .unwrap_or_else(|error| {
            log("warning", &format!("{error:#}"));
            Policy::default()
        });
    let snapshot = Snapshot::load(&request.head, &policy, None)?;
    let project = snapshot.project();
    let configured = project.configs.iter().flat_map(|config| &config.servers);
    let servers = Vec::from_iter(policy.servers.iter().chain(configured));
    let (modules, secrets) = (allowlist(&project.flows), secret_names(&servers));

    let mut next = Vec::new();
    if create(&root, DEFAULT_PATH, || starter_policy(action, &modules))? && !modules.is_empty() {
        next.push(format!(
            "read the allowlist, which lets flows import {}",
            quote_all(&modules, "and")
        ));
    }
    let wrote_gate = create(&root, PULL_REQUEST_WORKFLOW, || {
        Ok(templates::pull_request_workflow(action))
    })?;
    let wrote_drift = create(&root, DRIFT_WORKFLOW, || {
        Ok(templates::drift_workflow(action, &servers, &secrets))
    })?;

    if action.is_placeholder() && (wrote_gate || wrote_drift) {
        next.push(
            "replace `YOUR_ORG` in the workflows with the owner of your copy of flowpin".to_owned(),
        );
    }
    if wrote_drift && !secrets.is_empty() {
        next.push(format!(
            "set {} in the repository's secrets, for the drift scan",
            quote_all(&secrets, "and")
        ));
    }
    if !servers.is_empty() && project.catalogs.is_empty() {
        next.push("run `flowpin lock` to pin the servers' tools".to_owned());
    }
    if wrote_gate {
        next.push(
            "run `flowpin check`, commit, and make the job `flowpin` a required status check"
                .to_owned(),
        );
    }
    for step in next {
        print(&format!("next: {}\n", Escaper::default().line(&step)))?;
    }
    Ok(0)
}

/// GitHub reads workflows only at the top of a repository.
fn find_root() -> Result<PathBuf> {
    let current = std::env::current_dir().context("cannot find the current folder")?;
    let with_policy = || {
        current
            .ancestors()
            .find(|folder| folder.join(DEFAULT_PATH).symlink_metadata().is_ok())
    };
    Ok(Repository::find_top(&current)
        .or_else(with_policy)
        .unwrap_or(&current)
        .to_owned())
}

/// The modules that the flows import, without those that another one covers.
fn allowlist<'a>(flows: &[&'a Flow]) -> Vec<&'a str> {
    let mut modules = BTreeSet::new();
    for &flow in flows {
        for class_ref in &flow.refs {
            match standing(class_ref) {
                Standing::Harmless => {}
                Standing::UpToAllowlist => {
                    modules.insert(class_ref.module());
                }
                Standing::Forbidden(why) => {
                    let (place, text) =
                        (flow.source.at(class_ref.text.span), quote(&class_ref.text));
                    log(
                        "warning",
                        &format!("{place}: no allowlist permits the ref {text}, which {why}"),
                    );
                }
            }
        }
    }
    let mut outermost = Vec::from_iter(modules);
    // `.` sorts before every character of a name, so the modules under a package follow it directly.
    outermost.dedup_by(|module, package| {
        module
            .strip_prefix(*package)
            .is_some_and(|rest| rest.starts_with('.'))
    });
    outermost
}

/// The variables that the servers' headers and environments need, and that a runner does not set.
fn secret_names<'a>(servers: &[&'a Server]) -> BTreeSet<&'a str> {
    let is_secret = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_uppercase())
            && name
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            && !["HOME", "PATH", "PWD", "USER", "LANG", "SHELL", "CI"].contains(name)
            && !["GITHUB_", "RUNNER_", "ACTIONS_", "INPUT_"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
    };
    let mut names = BTreeSet::new();
    for &server in servers {
        for (_, value) in server.headers.iter().chain(&server.env) {
            // A variable that a client passes by name is held as `${NAME}`, whatever the file's syntax.
            let references = server
                .variables
                .references(value)
                .chain(Variables::Shell.references(value));
            let needed = references
                .filter(|found| found.origin == Origin::Environment && found.default.is_none());
            names.extend(needed.map(|found| found.name).filter(is_secret));
        }
    }
    names
}

fn starter_policy(action: &Action, modules: &[&str]) -> Result<String> {
    let text = templates::policy(action, modules);
    if let Some(fault) = policy::read(&Source::new(DEFAULT_PATH, &*text, Side::Head))
        .err()
        .iter()
        .flatten()
        .next()
    {
        bail!("the refs in use do not fit in a policy: {}", fault.message);
    }
    Ok(text)
}

/// Writes the file unless it is there, says which happened, and returns whether it wrote.
fn create(root: &Path, path: &str, text: impl FnOnce() -> Result<String>) -> Result<bool> {
    let spellings = [PathBuf::from(path), Path::new(path).with_extension("yaml")];
    if let Some(existing) = spellings
        .iter()
        .find(|path| root.join(path).symlink_metadata().is_ok())
    {
        print(&format!(
            "kept {}, which already exists\n",
            existing.display()
        ))?;
        return Ok(false);
    }
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    if let Some(link) = folder
        .ancestors()
        .find(|folder| root.join(folder).is_symlink())
    {
        bail!(
            "cannot write {path}: {} is a link, and may lead out of the project",
            link.display()
        );
    }
    let text = text()?;
    std::fs::create_dir_all(root.join(folder))
        .and_then(|()| std::fs::File::create_new(root.join(path))?.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {path}"))?;
    print(&format!("wrote {path}\n"))?;
    Ok(true)
}
