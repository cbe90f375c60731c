//! Names the flow steps that each change to a tool concerns, in that change's details.

use std::collections::HashMap;

use super::wiring;
use crate::analysis::flows::{Analysis, describe_step};
use crate::analysis::pins::Change;
use crate::finding::{Finding, Findings, mark_existing};
use crate::text::source::Place;

/// `before` knows the tools as they were, since a removed tool has no callers afterwards.
pub fn name_affected(before: &Analysis, changes: &mut [(Change, Finding)]) {
    let mut callers: HashMap<_, Vec<_>> = HashMap::new();
    for (flow, model) in before
        .flows()
        .iter()
        .enumerate()
        .filter(|_| !changes.is_empty())
    {
        for call in (0..model.steps.len()).flat_map(|step| before.calls(flow, step)) {
            for pinned in call.tool.iter().flat_map(|tool| &tool.pins) {
                callers
                    .entry((&*pinned.catalog.server, &*pinned.tool.name))
                    .or_default()
                    .push(call);
            }
        }
    }
    add_lines(changes, &callers, |call| {
        format!(
            "affects {} {}",
            describe_step(call.flow, call.step),
            at(&call.place())
        )
    });
}

/// For changes that are not yet in any file, and so give no `step-wiring` finding of their own.
pub fn name_broken(before: &Analysis, after: &Analysis, changes: &mut [(Change, Finding)]) {
    let [old, mut new] = [before, after].map(|analysis| {
        let mut faults = Findings::default();
        (0..analysis.flows().len())
            .filter(|_| !changes.is_empty())
            .for_each(|flow| wiring::check(analysis, flow, &mut faults));
        faults.into_vec()
    });
    mark_existing(&mut new, &old, &HashMap::new());
    let mut by_tool: HashMap<_, Vec<_>> = HashMap::new();
    for fault in new.iter().filter(|fault| fault.new) {
        by_tool
            .entry((
                fault.server.as_deref().unwrap_or_default(),
                fault.tool.as_deref().unwrap_or_default(),
            ))
            .or_default()
            .push(fault);
    }
    add_lines(changes, &by_tool, |fault| {
        format!("{} {}", fault.message, at(&fault.place))
    });
}

fn at(place: &Place) -> String {
    format!("(`{}:{}`)", place.path(), place.start().line)
}

/// They go first, where no format cuts them off.
fn add_lines<T>(
    changes: &mut [(Change, Finding)],
    by_tool: &HashMap<(&str, &str), Vec<T>>,
    line: impl Fn(&T) -> String,
) {
    const SHOWN: usize = 8;
    for (change, finding) in changes {
        let Some(items) = change
            .tool
            .as_deref()
            // Flows are shown no variant.
            .filter(|_| change.shown_to.is_empty())
            .and_then(|tool| by_tool.get(&(&*change.server, tool)))
        else {
            continue;
        };
        let more = (items.len() > SHOWN).then(|| format!("and {} more steps", items.len() - SHOWN));
        let lines: Vec<String> = items.iter().take(SHOWN).map(&line).chain(more).collect();
        finding.details.splice(..0, lines.clone());
        change.steps.extend(lines.clone());
        change.details.extend(lines);
    }
}
