//! Finds the scripts that run unasked and that a change edits.

use anyhow::Result;

use super::follower::{Follower, Reached, merged};
use super::script_attributes::ScriptAttributes;
use crate::analysis::scripts::{Route, ScriptChange, callers};
use crate::inputs::client::ClientConfig;
use crate::launch::runners::RunBy;
use crate::revision::{FileType, Revision};

/// The scripts that both sides run, and that differ between them.
pub fn changes<'a>(
    base: &Revision,
    base_configs: &[&ClientConfig],
    head: &Revision,
    head_configs: &[&'a ClientConfig],
    root_prefix: &str,
) -> Result<Vec<ScriptChange<'a>>> {
    let (mut before, mut after) = (Follower::new(base), Follower::new(head));
    let head_callers = callers(head_configs);
    let reached = merged(before.reach(&head_callers)?, after.reach(&head_callers)?);
    let names = reached.keys().map(|script| script.path.as_str());
    let paths: Vec<&str> = names.chain(after.files.paths()).collect();
    let mut old_attributes = ScriptAttributes::read(base, root_prefix, &paths)?;
    let mut new_attributes = ScriptAttributes::read(head, root_prefix, &paths)?;
    let is_as_committed = old_attributes.are_none() && new_attributes.are_none();
    let mut changes = Vec::new();
    for (script, Reached { caller, route }) in reached {
        if route == Route::Beside && is_as_committed && is_same_blob(base, head, &script.path) {
            continue;
        }
        let old = before
            .files
            .version(&script)?
            .map(|old| old_attributes.applied_to(old));
        let new = after
            .files
            .version(&script)?
            .map(|new| new_attributes.applied_to(new));
        // Outside the checked paths, a file that only the disk has may be an ignored build.
        if old.is_none()
            && new
                .as_ref()
                .is_some_and(|new| !head.holds(new.place.path()))
        {
            continue;
        }
        let loses_mode = after.is_run_by(RunBy::Itself, &script.path)
            && old.as_ref().is_some_and(|old| old.is_executable)
            && new.as_ref().is_some_and(|new| !new.is_executable);
        let change = ScriptChange {
            script,
            caller: caller.clone(),
            route,
            before: old,
            after: new,
        };
        // Other languages take both kinds of line end, but not in the line that names them.
        let mut ways = [RunBy::Itself, RunBy::Shell].into_iter();
        let needs_lf = change.script.path.ends_with(".sh")
            || ways.any(|way| after.is_run_by(way, &change.script.path));
        let is_disarmed = caller.is_guard() && (loses_mode || needs_lf && change.gains_crlf());
        if is_disarmed || !change.has_same_contents() {
            changes.push(change);
        }
    }
    if !changes.is_empty() {
        // What only a new command runs is reported with that command.
        let base_callers = callers(base_configs);
        let known = merged(before.reach(&base_callers)?, after.reach(&base_callers)?);
        changes.retain(|change| {
            let earlier = known.get(&change.script);
            earlier.is_some_and(|earlier| matters(change, earlier.route))
        });
    }
    Ok(changes)
}

/// A script may come with the hook that calls it, and go with it. Only a guard misses an import.
fn matters(change: &ScriptChange, earlier: Route) -> bool {
    match (earlier, change.route) {
        (Route::Called, Route::Called) => true,
        (Route::Beside, Route::Called) => change.before.is_some(),
        (Route::Called, Route::Beside) => change.after.is_some(),
        (Route::Beside, Route::Beside) => change.after.is_some() || change.caller.is_guard(),
    }
}

fn is_same_blob(base: &Revision, head: &Revision, path: &str) -> bool {
    let [old, new] = [base, head].map(|revision| {
        let entry = revision.entry(path);
        entry
            .filter(|entry| entry.file_type == FileType::Regular)?
            .blob_id()
    });
    old.is_some() && old == new
}
