//! Which flows of the base each flow of the head takes the place of.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::Analysis;
use super::composition::newest_by_folder;
use super::plan::Posture;
use crate::inputs::flow::Flow;
use crate::policy::{Permission, SideEffect};
use crate::text::paths::folders_above;

/// What one flow of the head takes the place of.
pub struct Lineage {
    /// Indexes into the base: the same file first, then each flow that a caller of its name used
    /// to get.
    pub predecessors: Vec<usize>,
    /// False for a new flow. A copy of an old one, such as its next version, is new too.
    pub continues_one: bool,
}

/// For each flow of `head`. `renames` maps a head path to its path in the base.
pub fn trace(base: &Analysis, head: &Analysis, renames: &HashMap<&str, &str>) -> Vec<Lineage> {
    let mut lineages = by_file_and_name(base.flows(), head.flows(), renames);
    follow_renamed(base, head, &mut lineages);
    lineages
}

fn by_file_and_name(base: &[&Flow], head: &[&Flow], renames: &HashMap<&str, &str>) -> Vec<Lineage> {
    let by_path: HashMap<&str, usize> = base
        .iter()
        .map(|flow| flow.source.path.as_str())
        .zip(0..)
        .collect();
    let head_names: HashSet<&str> = head.iter().map(|flow| flow.display_name()).collect();
    let mut name_counts: HashMap<&str, usize> = HashMap::new();
    for flow in base {
        *name_counts.entry(flow.display_name()).or_default() += 1;
    }
    let mut lineages = Vec::with_capacity(head.len());
    let mut successors = HashMap::new();
    for (index, flow) in head.iter().enumerate() {
        let path = flow.source.path.as_str();
        let same_file = by_path.get(renames.get(path).unwrap_or(&path)).copied();
        // The flow that was in this file has moved if another now has its name.
        let same_file = same_file.filter(|&old| {
            let name = base[old].display_name();
            name == flow.display_name() || name_counts[name] > 1 || !head_names.contains(name)
        });
        successors.extend(same_file.map(|old| (old, index)));
        lineages.push(Lineage {
            predecessors: same_file.into_iter().collect(),
            continues_one: same_file.is_some(),
        });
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
            let predecessors = &mut lineages[new].predecessors;
            if was_newest && !stays_level && !predecessors.contains(&old) {
                predecessors.push(old);
            }
        }
    }
    lineages
}

/// A flow whose file and name both change would need review as a new one. It is taken for a flow
/// that went in the same change, if that reached each of its tools that need review.
fn follow_renamed(base: &Analysis, head: &Analysis, lineages: &mut [Lineage]) {
    let paired = lineages.iter().filter(|lineage| lineage.continues_one);
    let continued: HashSet<usize> = paired.map(|lineage| lineage.predecessors[0]).collect();
    let mut gone = Gone::new();
    for old in (0..base.flows().len()).filter(|old| !continued.contains(old)) {
        if let Some(reach) = GraveReach::of(base, old) {
            gone.entry(reach).or_default().push_back(old);
        }
    }
    for (new, lineage) in lineages.iter_mut().enumerate() {
        if !lineage.continues_one
            && let Some(reach) = GraveReach::of(head, new)
            && let Some(old) = take_covering(&mut gone, &reach)
        {
            lineage.predecessors.retain(|&other| other != old);
            lineage.predecessors.insert(0, old);
            lineage.continues_one = true;
        }
    }
}

type Gone<'a> = BTreeMap<GraveReach<'a>, VecDeque<usize>>;

/// A flow that reached the same, or else more.
fn take_covering<'a>(gone: &mut Gone<'a>, reach: &GraveReach<'a>) -> Option<usize> {
    /// Keeps the cost linear. A missed match costs only a review.
    const MOST_COMPARED: usize = 100;
    let same = gone.get_mut(reach).and_then(VecDeque::pop_front);
    same.or_else(|| {
        let others = gone.iter_mut().take(MOST_COMPARED);
        let mut wider = others.filter(|(other, _)| other.0.is_superset(&reach.0));
        wider.find_map(|(_, flows)| flows.pop_front())
    })
}

/// The destructive and approval-needing tools of a flow, each by its server and its own name. A
/// sub-flow adds those that stand for its own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GraveReach<'a>(BTreeSet<(&'a str, &'a str)>);

impl<'a> GraveReach<'a> {
    /// `None` for a flow that would need no review if it were new.
    fn of(analysis: &'a Analysis, flow: usize) -> Option<Self> {
        let steps = 0..analysis.flows()[flow].steps.len();
        let own = steps.flat_map(|step| analysis.calls(flow, step));
        let callees = analysis.composition.callees[flow].iter();
        let inner = callees.flat_map(|&callee| analysis.notable_calls(callee));
        let grave = own.chain(inner).filter(|call| {
            call.side_effects() == Some(SideEffect::Destructive)
                || call.permission() == Some(Permission::Prompt)
        });
        let tools =
            BTreeSet::from_iter(
                grave.map(|call| match call.tool.and_then(|tool| tool.pinned()) {
                    Some(pinned) => (&*pinned.catalog.server, &*pinned.tool.name),
                    None => ("", call.name.value.as_str()),
                }),
            );
        let is_destructive = Posture::of(analysis, flow).level() == Some(SideEffect::Destructive);
        (is_destructive || !tools.is_empty()).then_some(Self(tools))
    }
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
