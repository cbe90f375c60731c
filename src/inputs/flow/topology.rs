//! The shape of a DAG flow: unique ids, known dependencies, no cycle, and branches that lead on.

use std::collections::HashMap;

use smol_str::SmolStr;

use super::{Step, graph};
use crate::syntax::reader::Reader;
use crate::text::source::Text;
use crate::text::words::{quote, quote_all};

/// Fills in each step's parents, and returns the order in which the steps can run.
pub fn link(reader: &mut Reader, steps: &mut [Step]) -> Vec<usize> {
    let ids: Vec<SmolStr> = steps
        .iter()
        .map(|step| step.id.clone().unwrap_or_default().value)
        .collect();
    let mut index_of = HashMap::with_capacity(steps.len());
    for (index, id) in steps
        .iter()
        .enumerate()
        .filter_map(|(index, step)| Some((index, step.id.as_ref()?)))
    {
        if *index_of.entry(ids[index].as_str()).or_insert(index) != index {
            reader.error(
                id.span,
                format!("the `step_id` {} is used twice", quote(id)),
            );
        }
    }
    let find = |reader: &mut Reader, name: &Text| {
        index_of.get(name.value.as_str()).copied().or_else(|| {
            let hint = reader.suggest(name, ids.iter().map(SmolStr::as_str));
            reader.error(
                name.span,
                format!("no step has the id {}{hint}", quote(name)),
            );
            None
        })
    };
    for step in steps.iter_mut() {
        step.parents = step
            .depends_on
            .iter()
            .filter_map(|name| find(reader, name))
            .collect();
        step.parents.sort_unstable();
        step.parents.dedup();
    }
    for (index, step) in steps
        .iter()
        .enumerate()
        .filter(|(_, step)| step.id.is_some())
    {
        let index = index_of.get(ids[index].as_str()).unwrap_or(&index);
        for name in &step.successors {
            if find(reader, name)
                .is_some_and(|target| steps[target].parents.binary_search(index).is_err())
            {
                let message = format!(
                    "{} is branched to, so it must depend directly on {}",
                    quote(name),
                    quote(&ids[*index])
                );
                reader.error(name.span, message);
            }
        }
    }
    let parents = |index: usize| steps[index].parents.as_slice();
    let order = graph::order(steps.len(), parents);
    for cycle in graph::cycles(steps.len(), parents, &order) {
        let (first, next) = (&steps[cycle[0]], &ids[cycle[1 % cycle.len()]]);
        let edge = first.depends_on.iter().find(|name| name.value == *next);
        let names = quote_all(cycle.iter().map(|&index| &ids[index]), "and");
        let message = match cycle.len() {
            1 => format!("the step {names} depends on itself, which is a cycle"),
            _ => format!("the steps {names} depend on each other in a cycle"),
        };
        reader.error(edge.map_or(first.anchor, |name| name.span), message);
    }
    order
}
