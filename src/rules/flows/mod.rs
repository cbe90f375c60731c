//! Rules for flows: alone, among other flows, against their tools, and against the base.

mod chains;
mod changes;
mod composition;

mod literal_secrets;
mod near_miss;
mod permissions;
pub mod steps;
mod wiring;

use rayon::prelude::*;

pub use self::changes::check as check_change;
use super::schema_refs;
use crate::analysis::flows::tools::ToolFacts;
use crate::analysis::flows::{Analysis, Call};
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::flow::Flow;
use crate::policy::Policy;
use crate::syntax::predicate;
use crate::text::words::quote;

/// What a flow file shows on its own.
pub fn check_file(flow: &Flow, policy: &Policy, findings: &mut Findings) {
    schema_refs::check(flow, policy, findings);
    literal_secrets::check(flow, findings);
    for text in flow.steps.iter().flat_map(|step| &step.predicates) {
        if let Err(why) = predicate::names(text) {
            let message = format!("the predicate {} would fail: {why}", quote(text));
            findings.push(Finding::new(
                Rule::InvalidPredicate,
                flow.source.at(text.span),
                message,
            ));
        }
    }
}

pub fn check_together(analysis: &Analysis, findings: &mut Findings) {
    composition::check(&analysis.composition, findings);
    if analysis.toolbox.is_empty() {
        return;
    }
    let check_flow = |flow: usize| {
        let mut own = Findings::default();
        wiring::check(analysis, flow, &mut own);
        permissions::check(analysis, flow, &mut own);
        own
    };
    let found: Vec<Findings> = (0..analysis.flows().len())
        .into_par_iter()
        .map(check_flow)
        .collect();
    found.into_iter().for_each(|own| findings.append(own));
    chains::check(analysis, findings);
}

/// Names the call's server and tool, so that an ignore can pick the finding out.
fn about(call: Call, finding: Finding) -> Finding {
    match call.tool.and_then(ToolFacts::pinned) {
        Some(pinned) => finding
            .server(&pinned.catalog.server)
            .tool(&pinned.tool.name),
        None => finding.tool(call.name),
    }
}
