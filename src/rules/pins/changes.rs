//! `pin-added`, `pin-changed` and `pin-removed`.

use crate::analysis::pins::{self, Change, ChangeKind, Difference, PairKind, Trust};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::{Pair, listing};
use crate::schema::Compatibility;
use crate::text::words::{quote, quote_all, shorten};

/// Each change with its finding. Levels and ignores apply afterwards.
pub fn compare(pair: &Pair<Catalog>) -> Vec<(Change, Finding)> {
    let has_listing = pair
        .old
        .into_iter()
        .chain(pair.new)
        .any(|side| listing::is_listing(&side.root));
    explain(
        pair,
        if has_listing {
            PairKind::WithListing
        } else {
            PairKind::PinFiles
        },
    )
}

/// The same, where the new side is what a server sent, in the form of a pin file.
pub fn compare_live(pair: &Pair<Catalog>) -> Vec<(Change, Finding)> {
    explain(pair, PairKind::WithListing)
}

fn explain(pair: &Pair<Catalog>, pair_kind: PairKind) -> Vec<(Change, Finding)> {
    let mut explained = Vec::new();
    for mut change in pins::compare(pair, pair_kind) {
        change.details = change
            .differences
            .iter()
            .flat_map(Difference::lines)
            .collect();
        let same_server = pair.new.filter(|new| new.server.value == change.server);
        let tool = same_server
            .zip(change.tool.as_ref())
            .and_then(|(new, name)| new.tool(name));
        if let Some(finding) = finding(&change, tool, pair) {
            explained.push((change, finding));
        }
    }
    explained
}

fn finding(change: &Change, tool: Option<&Tool>, pair: &Pair<Catalog>) -> Option<Finding> {
    let lead = change.differences.first()?;
    let was_at = pair
        .old
        .zip(lead.old_span)
        .map(|(old, span)| old.source.at(span));
    let place = match (pair.new, lead.span.or(tool.map(Tool::anchor))) {
        (Some(new), Some(span)) => new.source.at(span),
        (Some(new), None) => new.tools_place(),
        (None, _) => was_at.clone()?,
    };
    let rule = match change.kind {
        ChangeKind::Added => Rule::PinAdded,
        ChangeKind::Removed => Rule::PinRemoved,
        ChangeKind::Changed => Rule::PinChanged,
    };
    let mut finding = Finding::new(rule, place, message(change, lead)).server(&change.server);
    finding.tool.clone_from(&change.tool);
    finding.class = change
        .differences
        .iter()
        .find_map(|difference| difference.class);
    finding.label = Some(format!(
        "compatibility: {}, trust: {}",
        change.compatibility, change.trust
    ));
    finding.details = lead.notes();
    finding.details.extend(
        change
            .differences
            .iter()
            .skip(1)
            .flat_map(Difference::lines),
    );
    if let Some(place) = was_at.filter(|_| pair.new.is_some()) {
        finding = finding.related(place, "it was here");
    }
    let is_harmless =
        (change.compatibility, change.trust) == (Compatibility::Compatible, Trust::Same);
    Some(if is_harmless {
        finding.severity(Severity::Note)
    } else {
        finding
    })
}

fn message(change: &Change, lead: &Difference) -> String {
    let Some(tool) = &change.tool else {
        return lead.about(&format!("server {}", quote(&change.server)));
    };
    if !change.shown_to.is_empty() {
        return shorten(&lead.about(&quote(tool)), 350).into();
    }
    let fingerprints = match (&change.old_fingerprint, &change.new_fingerprint) {
        (Some(old), Some(new)) if old == new => format!("fingerprint still `{new}`"),
        (Some(old), Some(new)) => format!("fingerprint `{old}` → `{new}`"),
        (Some(old), None) => format!("fingerprint was `{old}`"),
        (None, Some(new)) => format!("fingerprint `{new}`"),
        (None, None) => "no fingerprint".to_owned(),
    };
    let fields = match quote_all(&change.fields, "and") {
        fields if fields.is_empty() => fields,
        fields => format!("{} changed; ", shorten(&fields, 150)),
    };
    format!(
        "{} ({fields}{fingerprints})",
        shorten(&lead.about(&quote(tool)), 350)
    )
}
