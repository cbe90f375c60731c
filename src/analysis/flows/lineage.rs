//! Which flows of the base each flow of the head takes the place of.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::composition::newest_by_folder;
use crate::inputs::flow::Flow;
use crate::text::paths::folders_above;

/// For each flow of `head`, indexes into `base`: the same file first, then each flow that a caller
/// of its name used to get. `renames` maps a head path to its path in the base.
pub fn predecessors(
    base: &[&Flow],
    head: &[&Flow],
    renames: &HashMap<&str, &str>,
) -> Vec<Vec<usize>> {
    let by_path: HashMap<&str, usize> = base
        .iter()
        .map(|flow| flow.source.path.as_str())
        .zip(0..)
        .collect();
    let mut predecessors: Vec<Vec<usize>> = Vec::with_capacity(head.len());
    let mut successors = HashMap::new();
    for (index, flow) in head.iter().enumerate() {
        let path = flow.source.path.as_str();
        let same_file = by_path.get(renames.get(path).unwrap_or(&path)).copied();
        successors.extend(same_file.map(|old| (old, index)));
        predecessors.push(same_file.into_iter().collect());
    }

    let names = touched_names(base, head);
    let (before, after) = (
        newest_by_folder(base, &names),
        newest_by_folder(head, &names),
    );
    for (old, flow) in base.iter().enumerate() {
        let Some(name) = flow.name.as_deref().filter(|name| names.contains(name)) else {
            continue;
        };
        for folder in folders_above(&flow.path) {
            let place = (folder, name);
            let (Some(&newest), Some(&new)) = (before.get(&place), after.get(&place)) else {
                continue;
            };
            // Of several with the newest version, a caller may have got any.
            let was_newest = base[newest].parsed_version() == flow.parsed_version();
            // Of two flows with one name and version neither replaces the other: that is a finding.
            let stays_level = successors.get(&old).is_some_and(|&kept| {
                head[kept].name.as_deref() == Some(name)
                    && head[kept].parsed_version() == head[new].parsed_version()
            });
            if was_newest && !stays_level && !predecessors[new].contains(&old) {
                predecessors[new].push(old);
            }
        }
    }
    predecessors
}

/// The names of the flows in files that only one side has as they are.
fn touched_names<'a>(base: &[&'a Flow], head: &[&'a Flow]) -> HashSet<&'a str> {
    let mut sides: HashMap<_, usize> = HashMap::new();
    for flow in base.iter().chain(head) {
        *sides.entry(Arc::as_ptr(&flow.source)).or_default() += 1;
    }
    let touched = base
        .iter()
        .chain(head)
        .filter(|flow| sides[&Arc::as_ptr(&flow.source)] == 1);
    touched.filter_map(|flow| flow.name.as_deref()).collect()
}
