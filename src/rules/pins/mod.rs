//! `pin-mismatch` and `weak-pin`: whether what a reviewer reads is what the runtime enforces.

mod changes;
mod package;
mod wording;

pub use self::changes::{compare, compare_live};
pub use self::package::NOT_COMPARED;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::catalog::{Catalog, Fingerprint, Tool};
use crate::text::words::quote;

pub fn check(catalog: &Catalog, findings: &mut Findings) {
    let relock = format!("run `flowpin lock {}`", catalog.server);
    if catalog.has_definitions {
        let mismatches = catalog
            .tools
            .iter()
            .filter_map(|tool| Some(mismatch(catalog, tool)?.tool(&tool.name)));
        findings.extend(mismatches.map(|finding| finding.server(&catalog.server).help(&relock)));
    } else if !catalog.tools.is_empty() {
        let message =
            "this file pins only hashes, so a changed description or annotation would go unseen";
        findings.push(
            Finding::new(Rule::WeakPin, catalog.tools_place(), message)
                .server(&catalog.server)
                .help(relock),
        );
    }
}

fn mismatch(catalog: &Catalog, tool: &Tool) -> Option<Finding> {
    let name = quote(&tool.name);
    let at = |span, message| {
        Some(Finding::new(
            Rule::PinMismatch,
            catalog.source.at(span),
            message,
        ))
    };
    let Some(definition) = &tool.definition else {
        let pinned = tool
            .fingerprint
            .as_ref()
            .map_or_else(String::new, |pinned| format!(" as `{}`", pinned.value));
        return at(
            tool.name.span,
            format!("{name} is pinned{pinned}, but has no definition to review"),
        );
    };
    if !tool.is_pinned {
        return at(
            definition.span,
            format!("{name} has a definition but no fingerprint, so it is not checked"),
        );
    }
    if let Some(inner) = definition
        .value
        .get("name")
        .filter(|inner| inner.as_str() != Some(&tool.name))
    {
        return at(
            inner.anchor(),
            format!(
                "the definition shown for {name} is that of {}",
                inner.brief()
            ),
        );
    }
    let (pinned, actual) = (
        tool.fingerprint.as_ref()?,
        Fingerprint::of(&definition.value),
    );
    if pinned.value == actual {
        return None;
    }
    let message = format!(
        "{name} is pinned as `{}`, but the definition shown has the fingerprint `{actual}`",
        pinned.value
    );
    at(pinned.span, message)
        .map(|finding| finding.related(catalog.source.at(definition.span), "the definition shown"))
}
