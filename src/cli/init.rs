//! `flowpin init`: a starter policy and workflows that fit the project as it stands.

mod protection;
mod repository;
mod secrets;
mod templates;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::protection::{CODEOWNERS_PATHS, Owner};
use self::secrets::Secret;
use self::templates::{Action, DEFAULT_ACTION};
use crate::engine::Selection;
use crate::engine::drift::Packages;
use crate::engine::policies::Policies;
use crate::engine::snapshot::Snapshot;
use crate::inputs::flow::Flow;
use crate::launch::server::{Launch, Server};
use crate::policy::{self, DEFAULT_PATH, Policy};
use crate::report::console::{log, print};
use crate::report::escape::Escaper;
use crate::revision::root;
use crate::revision::write::create_atomically;
use crate::rules::schema_refs::{Standing, standing};
use crate::text::source::{Side, Source};
use crate::text::words::{quote, quote_all};

const PULL_REQUEST_WORKFLOW: &str = ".github/workflows/flowpin.yml";
const PUSH_WORKFLOW: &str = ".github/workflows/flowpin-push.yml";
const DRIFT_WORKFLOW: &str = ".github/workflows/flowpin-drift.yml";

#[derive(clap::Args)]
pub struct Args {
    /// The action that the workflows use; a commit as REF is safest
    #[arg(long, value_name = "OWNER/REPO@REF", default_value = DEFAULT_ACTION)]
    action: Action,
    /// Use the action that needs no container, as for macOS or `ubuntu-slim` runners
    #[arg(long)]
    native: bool,
    /// Who must review a change to the gate: @USER, @ORG/TEAM or an email address; may be repeated [default: git's user.email]
    #[arg(long = "owner", value_name = "OWNER")]
    owners: Vec<Owner>,
}

pub fn run(args: &Args) -> Result<u8> {
    let mut action = args.action.clone();
    action.is_native |= args.native;
    let action = &action;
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
    let snapshot = Snapshot::load(&request.head, &policy)?;
    let project = snapshot.project();
    let configured = project.configs.iter().flat_map(|config| &config.servers);
    let mut servers = Vec::from_iter(policy.servers.iter().chain(configured));
    let skipped = BTreeSet::from_iter(policy.skipped.iter().map(|skip| &*skip.name));
    servers.retain(|server| !server.disabled && !skipped.contains(&*server.name));
    let modules = allowlist(&project.flows);
    let (fixed, unfixed): (Vec<&Server>, Vec<&Server>) =
        (servers.iter()).partition(|server| Packages::of(server, &request.head) == Packages::Fixed);
    let secrets = secrets::needed_by(&fixed);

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
    let branch = repository::default_branch(&root).unwrap_or_else(|| "main".to_owned());
    let wrote_push = create(&root, PUSH_WORKFLOW, || {
        Ok(templates::push_workflow(action, &branch))
    })?;
    let owners_step = name_code_owners(&root, &args.owners)?;

    if wrote_push {
        next.push(format!(
            "if the default branch is not {}, correct it in {PUSH_WORKFLOW}",
            quote(&branch)
        ));
    }
    if action.is_placeholder() && (wrote_gate || wrote_drift || wrote_push) {
        next.push(
            "replace `YOUR_ORG` in the workflows with the owner of your copy of flowpin".to_owned(),
        );
    }
    if wrote_drift {
        next.extend(secret_steps(&unfixed, &secrets));
    }
    if !servers.is_empty() && project.catalogs.is_empty() {
        next.push(lock_step(&servers));
    }
    // A project that adopted an earlier release has the gate, but nothing that protects it.
    let needs_protection = wrote_gate || wrote_push;
    if needs_protection {
        next.push(owners_step);
        next.push("run `flowpin check`, commit, and merge".to_owned());
    }
    for step in next {
        print(&format!("next: {}\n", Escaper::default().line(&step)))?;
    }
    if needs_protection {
        print(&format!(
            "next: as an admin, require the check and the owners' review; until then a pull request can replace the gate:\n  {}\n",
            protection::ruleset_command()
        ))?;
    }
    Ok(0)
}

/// Writes `CODEOWNERS` unless there is one, and returns what is left for the user to do.
fn name_code_owners(root: &Path, named: &[Owner]) -> Result<String> {
    let mut owners = named.to_vec();
    if owners.is_empty() {
        let user = repository::user_email(root).and_then(|email| Owner::with_email(&email));
        owners.push(user.unwrap_or_else(Owner::placeholder));
    }
    let path = protection::existing_codeowners(root).unwrap_or(CODEOWNERS_PATHS[0]);
    let lines = quote_all(protection::owner_lines(path, &owners), "and");
    let task = if create(root, path, || Ok(protection::codeowners(&owners)))? {
        format!("put your maintainers in the line {lines} of {path}")
    } else {
        format!("end {path} with {lines}, naming your maintainers")
    };
    Ok(format!(
        "{task}; an owner counts only with write access, and once it is merged \
         `gh api 'repos/{{owner}}/{{repo}}/codeowners/errors'` lists any who does not"
    ))
}

/// GitHub reads workflows only at the top of a repository.
fn find_root() -> Result<PathBuf> {
    let current = root::current_folder()?;
    let found = root::top_of_repository(&current).or_else(|| root::on_disk(&current, DEFAULT_PATH));
    Ok(found.unwrap_or(&current).to_owned())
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

fn secret_steps(unfixed: &[&Server], secrets: &[Secret]) -> Vec<String> {
    let mut steps = Vec::new();
    for server in secrets::withheld_from(unfixed) {
        steps.push(format!(
            "fix the version of the server {}, then delete {DRIFT_WORKFLOW} and run this again: \
             the drift scan hands no secret to a package that has no fixed version",
            quote(server)
        ));
    }
    if !secrets.is_empty() {
        let names = quote_all(secrets.iter().map(|secret| &secret.name), "and");
        steps.push(format!(
            "set {names} in the repository's secrets, for the drift scan"
        ));
    }
    for Secret { variable, name } in secrets {
        if variable != name {
            steps.push(format!(
                "put the value of {} in the secret {}: the workflow reads it there, \
                 since GitHub restricts the names of secrets",
                quote(variable),
                quote(name)
            ));
        }
    }
    steps
}

fn lock_step(servers: &[&Server]) -> String {
    let has_process = servers
        .iter()
        .any(|server| matches!(server.launch, Launch::Stdio { .. }));
    let step = if has_process {
        "run `flowpin lock --allow-stdio` to pin the servers' tools; it starts the local servers"
    } else {
        "run `flowpin lock` to pin the servers' tools"
    };
    let variables = BTreeSet::from_iter(
        servers
            .iter()
            .flat_map(|server| secrets::variables_of(server)),
    );
    if variables.is_empty() {
        return step.to_owned();
    }
    let variables = quote_all(variables, "and");
    format!("with {variables} in your environment, {step}")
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
    let spellings = [path.to_owned(), path.replace(".yml", ".yaml")];
    if let Some(existing) = spellings
        .iter()
        .find(|path| root.join(path).symlink_metadata().is_ok())
    {
        print(&format!("kept {existing}, which already exists\n"))?;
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
    create_atomically(&root.join(path), text()?.as_bytes())
        .with_context(|| format!("cannot write {path}"))?;
    print(&format!("wrote {path}\n"))?;
    Ok(true)
}
