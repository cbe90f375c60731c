//! `server-changed`, for a server whose release is chosen by a lockfile.

use super::shown;
use crate::finding::{Finding, Rule};
use crate::inputs::lockfile::{Locked, is_one_package};
use crate::launch::server::Server;
use crate::launch::versions::Versions;
use crate::rules::pins::NOT_COMPARED;
use crate::text::source::Place;
use crate::text::words::quote;

/// `old` and `new` are the entries that the server may run from, the nearest first.
pub fn changed(server: &Server, old: &[Locked], new: &[Locked]) -> Option<Finding> {
    if let (Some(gone), []) = (old.first(), new) {
        let clause = format!("ran {}, and no lockfile fixes that any more", release(gone));
        let finding = about(server, server.source.at(server.name.span), &clause);
        return Some(finding.related(gone.place.clone(), "it was locked here"));
    }
    let mut unknown = new
        .iter()
        .filter(|now| !old.iter().any(|was| is_same(was, now)));
    let nearest = new.first()?;
    let namesake = |now: &Locked| old.iter().find(|was| was.name == now.name);
    let has_moved = namesake(nearest).is_some_and(|was| !is_same(was, nearest));
    let now = unknown.next().or(has_moved.then_some(nearest))?;
    let was = namesake(now);
    let runs = if is_one_package(new) {
        "now runs"
    } else {
        "may now run"
    };
    let mut clause = match was {
        Some(was) if release(was) == release(now) => {
            format!(
                "{runs} other bytes under the same version, {}",
                release(now)
            )
        }
        Some(was) => format!("{runs} {} in place of {}", release(now), release(was)),
        None => format!("{runs} {} from the project's dependencies", release(now)),
    };
    if now.has_install_script && was.is_none_or(|was| !was.has_install_script) {
        clause += ", which has a new install script";
    }
    let mut finding = about(server, now.place.clone(), &clause);
    let others = unknown.map(|other| format!("it may also run {}", release(other)));
    finding.details.extend(others);
    Some(finding.related(server.source.at(server.name.span), "its entry"))
}

/// `old` and `new` are what the manifests ask for. An install replaces a `locked` release that no
/// longer fits them.
pub fn redeclared(
    server: &Server,
    old: &[Locked],
    new: &[Locked],
    locked: &[Locked],
) -> Option<Finding> {
    if let (Some(gone), []) = (old.first(), new) {
        let clause = format!("ran {}, which is no longer a dependency", release(gone));
        let finding = about(server, server.source.at(server.name.span), &clause);
        return Some(finding.related(gone.place.clone(), "it was asked for here"));
    }
    let is_locked = |asked: &Locked| {
        let range = Versions::parse(&asked.version);
        let namesakes = locked.iter().filter(|it| it.name == asked.name);
        let mut releases = namesakes.filter_map(|it| Versions::parse(&it.version));
        range.is_some_and(|range| releases.any(|it| range.overlaps(&it)))
    };
    let is_new = |now: &&Locked| !old.iter().any(|was| is_same(was, now));
    let now = new.iter().filter(is_new).find(|now| !is_locked(now))?;
    let clause = format!(
        "may now run {}, which no readable lockfile fixes",
        release(now)
    );
    let finding = about(server, now.place.clone(), &clause);
    Some(finding.related(server.source.at(server.name.span), "its entry"))
}

pub fn unreadable(server: &Server, place: Place) -> Finding {
    let clause = "may run another release, as this lockfile changed and cannot be read";
    about(server, place, clause)
}

pub fn unfollowed(server: &Server) -> Finding {
    let clause =
        "or a later server may run another release, as their scripts are too many to follow";
    about(server, server.source.at(server.name.span), clause)
}

fn about(server: &Server, place: Place, clause: &str) -> Finding {
    let message = format!("{} {clause}; {NOT_COMPARED}", quote(&server.name));
    let help =
        "if it has pins, install this release and lock it again, to see how its tools change";
    Finding::new(Rule::ServerChanged, place, message)
        .server(&server.name)
        .help(help)
}

/// Files may go, as wheels do when a project drops a Python. If all go, nothing is checked.
fn is_same(was: &Locked, now: &Locked) -> bool {
    (&was.package, &was.version) == (&now.package, &now.version)
        && now.bytes.is_subset(&was.bytes)
        && now.bytes.is_empty() == was.bytes.is_empty()
}

fn release(entry: &Locked) -> String {
    shown(&format!("{}@{}", entry.package, entry.version))
}
