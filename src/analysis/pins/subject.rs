//! From the differences of one tool, or of a server's own text, to its change and its finding.

use std::cmp::Reverse;

use super::tool::fingerprint;
use super::{Change, ChangeKind, Difference, Trust};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::Pair;
use crate::inputs::catalog::{Catalog, Tool};
use crate::schema::Compatibility;
use crate::text::words::{quote, quote_all, shorten};

pub struct Subject<'a> {
    /// The one that names its server.
    pub catalog: &'a Catalog,
    pub kind: ChangeKind,
    pub old: Option<&'a Tool>,
    pub new: Option<&'a Tool>,
    pub fields: Vec<String>,
    pub differences: Vec<Difference>,
}

impl<'a> Subject<'a> {
    pub fn tool(
        catalog: &'a Catalog,
        kind: ChangeKind,
        old: Option<&'a Tool>,
        new: Option<&'a Tool>,
        differences: Vec<Difference>,
    ) -> Self {
        Self {
            catalog,
            kind,
            old,
            new,
            fields: Vec::new(),
            differences,
        }
    }

    /// `is_present` is for the old side, then the new.
    pub fn server(
        catalog: &'a Catalog,
        field: &str,
        is_present: [bool; 2],
        difference: Difference,
    ) -> Self {
        let kind = match is_present {
            [false, _] => ChangeKind::Added,
            [_, false] => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        Self {
            catalog,
            kind,
            old: None,
            new: None,
            fields: vec![field.to_owned()],
            differences: vec![difference],
        }
    }

    /// `None` if nothing differs.
    pub fn report(mut self, pair: &Pair<Catalog>) -> Option<(Change, Finding)> {
        // An addition or a removal leads, whatever else changed.
        let lead = usize::from(self.kind != ChangeKind::Changed);
        self.differences
            .get_mut(lead..)?
            .sort_by_key(|difference| Reverse(difference.seriousness()));
        let [old_fingerprint, new_fingerprint] = [self.old, self.new].map(|tool| {
            tool.and_then(fingerprint)
                .map(|fingerprint| fingerprint.to_string())
        });
        let change = Change {
            server: self.catalog.server.value.clone(),
            tool: self.new.or(self.old).map(|tool| tool.name.value.clone()),
            kind: self.kind,
            compatibility: self
                .differences
                .iter()
                .map(|difference| difference.compatibility)
                .max()?,
            trust: self
                .differences
                .iter()
                .map(|difference| difference.trust)
                .max()?,
            details: self
                .differences
                .iter()
                .flat_map(Difference::lines)
                .collect(),
            path: pair.new.or(pair.old)?.source.path.clone(),
            fields: self.fields,
            old_fingerprint,
            new_fingerprint,
            differences: self.differences,
        };
        let finding = finding(&change, self.new, pair)?;
        Some((change, finding))
    }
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
    finding.details = lead.passages.clone();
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
