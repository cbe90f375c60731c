//! Which flow each `flow_name` means.

use std::collections::HashMap;

use crate::inputs::flow::{Flow, Step, graph, parse_version};
use crate::text::paths::folders_above;

/// Flows are known by their index in `flows`.
pub struct Composition<'a> {
    pub flows: &'a [&'a Flow],
    /// For a folder and a name, the newest flow of that name anywhere under the folder.
    newest: HashMap<(&'a str, &'a str), usize>,
    pub callees: Vec<Vec<usize>>,
    /// Each flow after its sub-flows. Flows that lead into a cycle are left out.
    pub order: Vec<usize>,
}

impl<'a> Composition<'a> {
    pub fn new(flows: &'a [&'a Flow]) -> Self {
        let called = flows
            .iter()
            .flat_map(|flow| &flow.steps)
            .filter_map(|step| step.sub_flow.as_deref());
        let called: std::collections::HashSet<&str> = called.collect();
        let mut namesakes: Vec<usize> = (0..flows.len())
            .filter(|&index| {
                flows[index]
                    .name
                    .as_deref()
                    .is_some_and(|name| called.contains(name))
            })
            .collect();
        namesakes
            .sort_by_cached_key(|&index| flows[index].version.as_deref().and_then(parse_version));
        let mut newest = HashMap::new();
        for index in namesakes {
            let flow = flows[index];
            newest.extend(
                folders_above(&flow.source.path)
                    .map(|folder| ((folder, flow.display_name()), index)),
            );
        }
        let mut composition = Self {
            flows,
            newest,
            callees: Vec::new(),
            order: Vec::new(),
        };
        let callees_of = |caller: usize| {
            flows[caller]
                .steps
                .iter()
                .filter_map(|step| composition.callee(caller, step))
                .collect()
        };
        composition.callees = (0..flows.len()).map(callees_of).collect();
        composition.order = graph::order(flows.len(), |flow| &composition.callees[flow]);
        composition
    }

    /// The newest flow of that name, as in ChainWeaver's registry, from the nearest folder that has one.
    pub fn callee(&self, caller: usize, step: &Step) -> Option<usize> {
        let (name, flow) = (step.sub_flow.as_deref()?, self.flows[caller]);
        // ChainWeaver finds cycles by name, whichever version the name would resolve to.
        if flow.name.as_deref() == Some(name) {
            return Some(caller);
        }
        folders_above(&flow.source.path)
            .find_map(|folder| self.newest.get(&(folder, name)).copied())
    }
}
