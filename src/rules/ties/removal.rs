//! What it means to remove a pinned server: `pin-orphaned` if the pins stay, and else a narrowing.

use std::collections::HashSet;

use super::{entries_of, ties_of};
use crate::analysis::flows::{Analysis, Call};
use crate::analysis::pins;
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::Catalog;
use crate::launch::server::Server;
use crate::rules::Change;
use crate::text::words::quote;

pub fn orphaned(catalog: &Catalog, removed: &Server) -> Finding {
    let name = quote(&catalog.server);
    let message = format!("{name} is still pinned, but no entry says how to reach it any more");
    Finding::new(
        Rule::PinOrphaned,
        catalog.source.at(catalog.server.span),
        message,
    )
    .server(&catalog.server)
    .related(removed.source.at(removed.name.span), "this was its entry")
    .help("delete this file too, or add the server to `servers` in the policy")
}

/// Makes notes of the removals from pin files whose server went with them. Pins that a flow or an
/// entry still needs stay under review, since without them nothing checks that server.
pub fn mark_narrowings(
    change: &Change,
    base: &Analysis,
    head: &Analysis,
    compared: &mut [(pins::Change, Finding)],
) {
    let deleted = change
        .touched
        .catalogs
        .iter()
        .filter(|pair| pair.new.is_none());
    let mut gone: Vec<&Catalog> = deleted.filter_map(|pair| pair.old).collect();
    if gone.is_empty() {
        return;
    }
    let before = ties_of(change.base, change.base_policy, &[]);
    let after = ties_of(change.head, change.head_policy, &gone);
    gone.retain(|old| !entries_of(old, &before).is_empty() && entries_of(old, &after).is_empty());
    let needed = still_called(base, head);
    let paths = gone.iter().map(|old| &*old.source.path);
    let narrowed: HashSet<&str> = paths.filter(|path| !needed.contains(path)).collect();
    for (removal, finding) in compared {
        if finding.rule == Rule::PinRemoved && narrowed.contains(&*removal.path) {
            finding.severity = Severity::Note;
            finding.label = Some("the server is gone too".to_owned());
            // The summary of differences is what a reviewer is asked to permit.
            removal.differences.clear();
        }
    }
}

/// The paths of the base's pin files that have a tool which a flow of the head still calls.
fn still_called<'a>(base: &'a Analysis, head: &Analysis) -> HashSet<&'a str> {
    let names: HashSet<&str> = calls(head).map(|call| &**call.name).collect();
    let kept = calls(base).filter(|call| names.contains(&**call.name));
    kept.filter_map(|call| call.tool)
        .flat_map(|tool| &tool.pins)
        .map(|pinned| &*pinned.catalog.source.path)
        .collect()
}

fn calls<'a>(analysis: &'a Analysis) -> impl Iterator<Item = Call<'a>> {
    analysis
        .flows()
        .iter()
        .enumerate()
        .flat_map(move |(flow, model)| {
            (0..model.steps.len()).flat_map(move |step| analysis.calls(flow, step))
        })
}
