//! `list`: every server and grant of one revision.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::Selection;
use super::discovery;
use super::lockfiles::Lockfiles;
use super::policies::Policies;
use super::snapshot::Snapshot;
use super::view::View;
use crate::analysis::flows::Analysis;
use crate::analysis::flows::plan::Posture;
use crate::analysis::grants::GrantChange;
use crate::analysis::reach::Reach;
use crate::analysis::{agent_workflows, agents, grants, skills, usage};
use crate::finding::{Findings, Rule, Severity};
use crate::grant::{Direction, GrantKind};
use crate::inputs::{Kind, Project};
use crate::launch::command::Behaviour;
use crate::launch::provenance::Identity;
use crate::launch::server::Server;
use crate::launch::ties::Ties;
use crate::policy::Policy;
use crate::report::inventory::{Inventory, ListedServer};
use crate::revision::Revision;
use crate::text::file_types::is_for_people;

pub fn run(selection: &Selection) -> Result<Inventory> {
    let request = selection.open()?;
    let policies = Policies::load(&request)?;
    let policy = &policies.in_force;
    let mut view = View::new(policy, &request.scope);
    let snapshot = Snapshot::load_in(&view, &request.head, None)?;
    view.aliases.extend(&snapshot.aliases);
    let project = snapshot.project();
    let mut servers = servers(&project, policy, &mut Lockfiles::of(&request.head))?;
    servers.retain(|server| view.shows(server.place.path()));
    let mut secrets = Findings::default();
    let mut grants = standing_grants(&snapshot, &mut secrets);
    grants.extend(flow_grants(&Analysis::new(&project, policy)));
    grants.retain(|grant| grant.direction == Direction::Widened && view.shows(grant.place.path()));
    let mut skills = skills::all(&project.configs);
    skills.retain(|skill| view.shows(skill.place.path()));
    grants.sort_by(|a, b| (a.place.path(), a.place.span).cmp(&(b.place.path(), b.place.span)));

    let unread = snapshot.findings().filter(|finding| {
        finding.severity == Severity::Error
            && hides_content(finding.rule)
            && view.shows(finding.place.path())
    });
    Ok(Inventory {
        servers,
        grants,
        skills,
        unread: unread.cloned().collect(),
        excluded: count_excluded(&request.head, &view),
        secrets: snapshot.secrets().cloned().chain(secrets.secrets).collect(),
    })
}

/// The files that could hold a server or a grant, and that the policy excludes.
fn count_excluded(revision: &Revision, view: &View) -> usize {
    if view.policy.exclude.is_empty() {
        return 0;
    }
    let mut unlimited = view.policy.clone();
    unlimited.exclude = Vec::new().into();
    let paths: Vec<String> = match discovery::candidates(revision, &View::whole(&unlimited)) {
        Ok((mut files, _)) => {
            files.retain(|file| file.kind != Kind::Instructions);
            files.into_iter().map(|file| file.path).collect()
        }
        // A tangle of links may be the very reason for the exclusion, so every file counts.
        Err(_) => revision.files.under("").map(|file| file.path).collect(),
    };
    let in_scope = paths.iter().filter(|path| view.is_in_scope(path));
    in_scope.filter(|path| view.policy.excludes(path)).count()
}

fn hides_content(rule: Rule) -> bool {
    matches!(
        rule,
        Rule::ParseError | Rule::ParseLimit | Rule::UnsafeFile | Rule::ConfigInvalid
    )
}

fn servers(
    project: &Project,
    policy: &Policy,
    lockfiles: &mut Lockfiles,
) -> Result<Vec<ListedServer>> {
    let configured = project.configs.iter().flat_map(|config| {
        let servers = config.servers.iter();
        servers.map(|server| (server, Some(config.client)))
    });
    let catalogs = project.catalogs.iter();
    let pins = Vec::from_iter(catalogs.map(|catalog| (&*catalog.server, &*catalog.path)));
    let ties = Ties::new(
        pins.iter().copied(),
        &policy.servers,
        configured.clone().map(|(server, _)| server),
    );
    let pinned: HashSet<*const Server> = pins
        .iter()
        .flat_map(|(name, path)| ties.entries(name, path))
        .map(std::ptr::from_ref)
        .collect();
    let pinned_names: HashSet<&str> = pins.iter().map(|&(name, _)| name).collect();

    let in_policy = policy.servers.iter().map(|server| (server, None));
    configured
        .chain(in_policy)
        .map(|(server, client)| {
            let packages = Behaviour::of(server).packages;
            let listed = ListedServer {
                name: server.name.value.clone(),
                client,
                identity: Identity::of(server),
                has_pins: pinned.contains(&std::ptr::from_ref(server))
                    || client.is_none() && pinned_names.contains(&*server.name),
                is_version_fixed: (!packages.is_empty())
                    .then(|| packages.iter().all(|package| package.is_pinned)),
                is_disabled: server.disabled,
                place: server.source.at(server.name.span),
            };
            Ok(listed.installed_as(lockfiles.nearest_entry(server)?))
        })
        .collect()
}

/// What stands is what a change from nothing would grant, so `list` and `check` cannot disagree.
fn standing_grants(snapshot: &Snapshot, secrets: &mut Findings) -> Vec<GrantChange> {
    let configs = snapshot.all_configs();
    let mut agents = agents::changes(&[], &configs, &BTreeSet::new());
    usage::settle(&mut agents, &configs, [&Reach::default(); 2]);
    let mut grants = grants::list(&agents, &[]);
    let workflows: Vec<_> = snapshot.ci_agents.workflows().collect();
    for step in agent_workflows::changes(&[], &workflows) {
        grants.extend(step.grants());
    }
    let mut masked = HashSet::new();
    for GrantChange { place, .. } in &grants {
        let source = &place.source;
        // The prose of a skill has been searched already, and none of it is listed.
        if is_for_people(&source.path) {
            secrets.mask_secrets_in_text(place.text());
        } else if masked.insert(&source.path) {
            secrets.mask_secrets_in(source);
        }
    }
    grants
}

fn flow_grants(analysis: &Analysis) -> Vec<GrantChange> {
    let flows = analysis.flows().iter().enumerate();
    let grants = flows.map(|(index, flow)| GrantChange {
        direction: Direction::Widened,
        kind: GrantKind::Flow,
        client: None,
        target: flow.display_name().into(),
        asks: Posture::of(analysis, index).requires_approval,
        place: flow.source.at(flow.anchor()),
    });
    grants.collect()
}
