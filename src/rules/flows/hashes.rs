//! `flow-hash-changed`.

use std::collections::HashMap;

use crate::finding::{Finding, Findings, Rule, Severity};
use crate::inputs::Pair;
use crate::inputs::flow::Flow;
use crate::text::words::quote;

pub fn check(pair: &Pair<Flow>, findings: &mut Findings) {
    let Some((old, new)) = pair.old.zip(pair.new) else {
        return;
    };
    let mut before: HashMap<&str, _> = old
        .tool_hashes
        .iter()
        .map(|(tool, hash)| (&**tool, hash))
        .collect();
    let mut report = |tool: &str, span, what: String, grade: &dyn Fn(Finding) -> Finding| {
        let message = format!("the schema hash of {} {what}", quote(tool));
        findings.push(grade(
            Finding::new(Rule::FlowHashChanged, new.source.at(span), message).tool(tool),
        ));
    };
    for (tool, hash) in &new.tool_hashes {
        match before.remove(&**tool) {
            Some(was) if was.value == hash.value => {}
            Some(was) => report(
                tool,
                hash.span,
                format!("changed from {} to {}", quote(was), quote(hash)),
                &|found| found,
            ),
            // A hash where there was none only turns a check on.
            None => report(
                tool,
                hash.span,
                format!("is now recorded as {}", quote(hash)),
                &|found| found.severity(Severity::Note),
            ),
        }
    }
    for (tool, was) in old
        .tool_hashes
        .iter()
        .filter(|(tool, _)| before.contains_key(&**tool))
    {
        let span = new
            .tool_hashes
            .first()
            .map_or(new.anchor(), |(first, _)| first.span);
        let what = format!("({}) was removed, which turns its check off", quote(was));
        report(tool, span, what, &|found| {
            found.related(old.source.at(was.span), "it was here")
        });
    }
}
