//! Which flows of the base each flow of the head takes the place of.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::Analysis;
use super::composition::newest_by_folder;
use crate::inputs::flow::Flow;
use crate::text::paths::folders_above;

/// What one flow of the head takes the place of.
pub struct Lineage {
    /// Indexes into the base: its earlier self first, then each flow that a caller of its name used
    /// to get.
    pub predecessors: Vec<usize>,
    /// False for a new flow. A copy, such as a flow's next version, is new too. So is a renamed flow,
    /// since callers of its new name may have known a milder flow that was deleted earlier.
    pub continues_one: bool,
}

/// For each flow of `head`. `renames` maps a head path to its path in the base.
pub fn trace(base: &Analysis, head: &Analysis, renames: &HashMap<&str, &str>) -> Vec<Lineage> {
    let (base, head) = (base.flows(), head.flows());
    let earlier = earlier_selves(base, head, renames);
    let pairs = earlier.iter().zip(0..);
    let successors: HashMap<usize, usize> =
        pairs.filter_map(|(&old, new)| Some((old?, new))).collect();
    let mut lineages = Vec::from_iter(earlier.iter().zip(head).map(|(&old, flow)| Lineage {
        predecessors: Vec::from_iter(old),
        continues_one: old.is_some_and(|old| base[old].display_name() == flow.display_name()),
    }));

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
            let predecessors = &mut lineages[new].predecessors;
            if was_newest && !stays_level && !predecessors.contains(&old) {
                predecessors.push(old);
            }
        }
    }
    lineages
}

/// Pairs flows by file and name, those that are left by name, and the rest by file.
fn earlier_selves(
    base: &[&Flow],
    head: &[&Flow],
    renames: &HashMap<&str, &str>,
) -> Vec<Option<usize>> {
    let mut earlier = vec![None; head.len()];
    for (by_file, by_name) in [(true, true), (false, true), (true, false)] {
        let key = |file, name| (by_file.then_some(file), by_name.then_some(name));
        let taken: HashSet<usize> = earlier.iter().flatten().copied().collect();
        let mut free: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (flow, old) in base.iter().zip(0..).filter(|(_, old)| !taken.contains(old)) {
            let alike = free.entry(key(flow.source.path.as_str(), flow.display_name()));
            alike.or_default().push_back(old);
        }
        for (flow, old) in head.iter().zip(&mut earlier) {
            let path = flow.source.path.as_str();
            let alike = key(renames.get(path).unwrap_or(&path), flow.display_name());
            *old = old.or_else(|| free.get_mut(&alike)?.pop_front());
        }
    }
    earlier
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
