//! Rules that hold each pin file to the entries of its server.

mod floating;
mod missing;
mod removal;
mod stale;

use std::collections::{HashMap, HashSet};

pub use self::floating::suggest_locked_releases;
pub use self::removal::mark_narrowings;
use super::Change;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::Project;
use crate::inputs::catalog::Catalog;
use crate::launch::provenance;
use crate::launch::server::{Launch, Server};
use crate::launch::ties::{Ties, project_of};
use crate::policy::Policy;
use crate::syntax::write;
use crate::text::words::quote;

/// The entries are those of the revision's `own_policy`. `policy` judges, and says what is skipped.
pub fn check_together(
    project: &Project,
    policy: &Policy,
    own_policy: &Policy,
    findings: &mut Findings,
) {
    if project.catalogs.is_empty() {
        return;
    }
    let ties = ties_of(project, own_policy, &[]);
    let (mut seen, mut comparisons) = (HashSet::new(), Comparisons::default());
    for catalog in &project.catalogs {
        if !seen.insert(claim(catalog)) || !comparisons.admit(catalog, findings) {
            continue;
        }
        stale::check_against_source(catalog, &entries_of(catalog, &ties), policy, findings);
    }
    missing::check(project, own_policy, findings);
}

pub fn check_change(change: &Change, findings: &mut Findings) {
    let before = ties_of(change.base, change.base_policy, &[]);
    let after = ties_of(change.head, change.head_policy, &[]);
    let earlier: HashMap<&str, &Catalog> = change
        .base
        .catalogs
        .iter()
        .map(|old| (&*old.source.path, *old))
        .collect();
    let (mut seen, mut comparisons) = (HashSet::new(), Comparisons::default());
    for new in &change.head.catalogs {
        let path = &*new.source.path;
        let Some(old) = earlier.get(change.renames.get(path).unwrap_or(&path)) else {
            continue;
        };
        let is_left_alone = stale::is_left_alone(old, new);
        if !seen.insert((claim(old), claim(new), is_left_alone))
            || !comparisons.admit(new, findings)
        {
            continue;
        }
        let (had, has) = (entries_of(old, &before), entries_of(new, &after));
        if has.is_empty() && old.server.value == new.server.value {
            findings.extend(had.first().map(|entry| removal::orphaned(new, entry)));
        } else if is_left_alone {
            stale::check_against_base(new, &had, &has, change.policy, findings);
        }
        if stale::pins_nothing_new(old, new) {
            stale::check_masked_parts(&had, &has, findings);
        }
    }
}

/// By server and project, how many pin files have been compared, each with every entry.
#[derive(Default)]
struct Comparisons<'a>(HashMap<(&'a str, &'a str), usize>);

impl<'a> Comparisons<'a> {
    const MOST: usize = 16;

    /// A file that is not admitted is an error.
    fn admit(&mut self, catalog: &'a Catalog, findings: &mut Findings) -> bool {
        let key = (&*catalog.server, project_of(&catalog.source.path));
        let compared = self.0.entry(key).or_default();
        *compared += 1;
        if *compared > Self::MOST {
            let message = format!(
                "over {} pin files give different sources for {}, which is too many to check; keep one",
                Self::MOST,
                quote(&catalog.server)
            );
            findings.push(Finding::new(
                Rule::ParseLimit,
                catalog.tools_place(),
                message,
            ));
        }
        *compared <= Self::MOST
    }
}

/// Equal for pin files that say the same of the same entries, which need only one comparison.
fn claim(catalog: &Catalog) -> impl std::hash::Hash + Eq {
    let source = catalog.root.given(provenance::FIELD).map(write::canonical);
    (&*catalog.server, project_of(&catalog.source.path), source)
}

/// `gone` are pin files to tie as though the project still had them.
fn ties_of<'a>(project: &Project<'a>, own_policy: &'a Policy, gone: &[&Catalog]) -> Ties<'a> {
    let catalogs = project.catalogs.iter().chain(gone);
    let pins = catalogs.map(|catalog| (&*catalog.server, &*catalog.source.path));
    let in_clients = project.configs.iter().flat_map(|config| &config.servers);
    // The policy's own entry stands for these, and is that of this revision.
    let in_clients = in_clients.filter(|entry| !entry.defers_to_policy());
    Ties::new(pins, &own_policy.servers, in_clients)
}

fn entries_of<'a>(catalog: &Catalog, ties: &Ties<'a>) -> Vec<&'a Server> {
    ties.entries(&catalog.server, &catalog.source.path)
}

/// The command that pins `entry`'s server.
fn lock_command(entry: &Server) -> String {
    let name = shlex::try_quote(&entry.name).unwrap_or("NAME".into());
    match entry.launch {
        Launch::Stdio { .. } => format!("flowpin lock {name} --allow-stdio"),
        Launch::Remote { .. } => format!("flowpin lock {name}"),
    }
}
