//! What changed between two catalogs, and what that means for callers and for trust.

mod difference;
pub mod edit;
mod package;
mod record;
mod renames;
mod schema;
mod server_text;
mod tool;
mod variants;

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;
use serde::Serialize;
use smol_str::SmolStr;

pub use self::difference::{Difference, Remark};
use self::edit::{Edit, Field, Gap};
use self::renames::Candidate;
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::shown::{Key, Section};
use crate::inputs::{Pair, safety};
use crate::policy::SideEffect;
use crate::schema::Compatibility;
use crate::syntax::{Entry, Node};
use crate::text::words::word_enum;

word_enum! { ChangeKind { Added = "added", Removed = "removed", Changed = "changed" } }

word_enum! { Trust { Same = "same", Unknown = "unknown", Changed = "changed", Escalated = "escalated" } }

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub server: SmolStr,
    /// `None` for all else that the server shows.
    pub tool: Option<SmolStr>,
    /// The clients that see the change, if not all do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shown_to: Vec<String>,
    pub kind: ChangeKind,
    pub compatibility: Compatibility,
    pub trust: Trust,
    /// One line each, once `rules::pins` has worded the differences.
    pub details: Vec<String>,
    /// The pin file.
    pub path: String,
    /// The definition's fields that differ.
    pub fields: Vec<String>,
    pub old_fingerprint: Option<String>,
    pub new_fingerprint: Option<String>,
    /// What `details` tells, most serious first.
    #[serde(skip)]
    pub differences: Vec<Difference>,
    /// The lines of `details` that name the flow steps which it concerns.
    #[serde(skip)]
    pub steps: Vec<String>,
}

impl ChangeKind {
    fn between(was_there: bool, is_there: bool) -> Self {
        match (was_there, is_there) {
            (false, _) => Self::Added,
            (_, false) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

/// What is being compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PairKind {
    PinFiles,
    /// One side is what a server sent. It is held only to what the other pins, which may be hashes.
    WithListing,
}

/// One tool, or one piece of a server's own text, and how it differs.
struct Compared<'a> {
    server: &'a SmolStr,
    kind: ChangeKind,
    old: Option<&'a Tool>,
    new: Option<&'a Tool>,
    fields: Vec<String>,
    differences: Vec<Difference>,
}

/// Verdicts rest on the two files alone, so that no policy can hide a change.
pub fn compare(pair: &Pair<Catalog>, pair_kind: PairKind) -> Vec<Change> {
    let Some(file) = pair.new.or(pair.old) else {
        return Vec::new();
    };
    let servers = match (pair.old, pair.new) {
        // Policies and flows know a tool by its server's name, so under another it is another tool.
        (Some(old), Some(new)) if old.server.value != new.server.value => {
            vec![(Some(old), None), (None, Some(new))]
        }
        both => vec![both],
    };
    let mut compared = Vec::new();
    for (old, new) in servers {
        compared.extend(server_text::compare(old, new, pair_kind));
        if let (Some(old), Some(new)) = (old, new) {
            compared.extend(record::compare(old, new, pair_kind));
        }
        compared.extend(tools(old, new, pair_kind));
        compared.extend(variants::compare(old, new, pair_kind, &compared));
    }
    compared
        .into_iter()
        .filter_map(|one| one.into_change(&file.source.path))
        .collect()
}

impl Compared<'_> {
    /// `None` for the record of how the file was made.
    fn key(&self) -> Option<Key> {
        if let Some(tool) = self.new.or(self.old) {
            return Some((Section::Tools, tool.name.value.clone()));
        }
        match &self.differences.first()?.edit {
            Edit::Text {
                of: Field::Item(section, name),
                ..
            } => Some((*section, name.clone())),
            _ => None,
        }
    }

    /// `None` if nothing differs.
    fn into_change(mut self, path: &str) -> Option<Change> {
        // An addition or a removal leads, whatever else changed.
        let lead = usize::from(self.kind != ChangeKind::Changed);
        self.differences
            .get_mut(lead..)?
            .sort_by_key(|difference| Reverse(difference.seriousness()));
        let shown_to = self.differences.first()?.shown_to.clone();
        // Only the file's own tools have fingerprints.
        let fingerprint = |tool: Option<&Tool>| {
            let pinned = tool?.pinned_as().filter(|_| shown_to.is_empty())?;
            Some(pinned.to_string())
        };
        Some(Change {
            server: self.server.clone(),
            tool: self.new.or(self.old).map(|tool| tool.name.value.clone()),
            kind: self.kind,
            compatibility: self.differences.iter().map(|one| one.compatibility).max()?,
            trust: self.differences.iter().map(|one| one.trust).max()?,
            details: Vec::new(),
            path: path.to_owned(),
            fields: self.fields,
            old_fingerprint: fingerprint(self.old),
            new_fingerprint: fingerprint(self.new),
            shown_to,
            differences: self.differences,
            steps: Vec::new(),
        })
    }
}

fn tools<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    pair_kind: PairKind,
) -> Vec<Compared<'a>> {
    let (gone, added) = (only_in(old, new), only_in(new, old));
    let (mut successors, mut predecessors) = (HashMap::new(), HashMap::new());
    for rename in renames::suggest(&candidates(&gone), &candidates(&added)) {
        let (from, to) = (&gone[rename.old].name.value, &added[rename.new].name.value);
        successors.insert(from, to);
        predecessors.insert(to, from);
    }
    let mut compared = Vec::new();
    if let Some(catalog) = old {
        compared.extend(
            gone.iter()
                .map(|tool| removal(catalog, tool, successors.get(&tool.name.value).copied())),
        );
    }
    if let Some(catalog) = new {
        compared.par_extend(catalog.tools.par_iter().map(|tool| {
            let twin = old.and_then(|old| old.tool(&tool.name));
            kept_or_added(
                catalog,
                twin,
                tool,
                predecessors.get(&tool.name.value).copied(),
                pair_kind,
            )
        }));
    }
    compared
}

fn only_in<'a>(ours: Option<&'a Catalog>, theirs: Option<&Catalog>) -> Vec<&'a Tool> {
    let tools = ours.into_iter().flat_map(|catalog| &catalog.tools);
    tools
        .filter(|tool| {
            theirs
                .and_then(|catalog| catalog.tool(&tool.name))
                .is_none()
        })
        .collect()
}

fn removal<'a>(catalog: &'a Catalog, tool: &'a Tool, successor: Option<&SmolStr>) -> Compared<'a> {
    let edit = Edit::ToolRemoved {
        renamed_to: successor.cloned(),
    };
    let mut difference = Difference::new(edit, Trust::Changed).graded(Compatibility::Breaking);
    difference.old_span = Some(tool.name.span);
    Compared {
        server: &catalog.server.value,
        kind: ChangeKind::Removed,
        old: Some(tool),
        new: None,
        fields: Vec::new(),
        differences: vec![difference],
    }
}

fn kept_or_added<'a>(
    catalog: &'a Catalog,
    twin: Option<&'a Tool>,
    tool: &'a Tool,
    predecessor: Option<&SmolStr>,
    pair_kind: PairKind,
) -> Compared<'a> {
    let (kind, lead) = match twin {
        Some(twin) if twin.is_pinned == tool.is_pinned => (ChangeKind::Changed, None),
        Some(twin) if twin.is_pinned => {
            let mut lead = Difference::new(Edit::Unclear(Gap::LostFingerprint), Trust::Changed);
            lead.old_span = Some(twin.name.span);
            (
                ChangeKind::Removed,
                Some(lead.graded(Compatibility::Unknown)),
            )
        }
        _ => (ChangeKind::Added, Some(addition(tool, predecessor))),
    };
    let inner = twin
        .map(|twin| tool::compare(twin, tool, pair_kind))
        .unwrap_or_default();
    Compared {
        server: &catalog.server.value,
        kind,
        old: twin,
        new: Some(tool),
        fields: inner.fields,
        differences: lead.into_iter().chain(inner.differences).collect(),
    }
}

fn addition(tool: &Tool, predecessor: Option<&SmolStr>) -> Difference {
    let is_destructive = safety::from_annotations(tool).side_effects == SideEffect::Destructive;
    let difference = Difference::new(Edit::ToolAdded { is_destructive }, Trust::Escalated);
    Difference {
        remark: predecessor.cloned().map(Remark::ProbablyRenamedFrom),
        ..difference.showing("", description(tool)).at(tool.anchor())
    }
}

fn description(tool: &Tool) -> &str {
    tool.field("description")
        .and_then(Node::as_str)
        .unwrap_or_default()
}

fn candidates<'a>(tools: &[&'a Tool]) -> Vec<Candidate<'a>> {
    let candidates = tools.iter().map(|tool| Candidate {
        name: &tool.name,
        description: description(tool),
        shape: shape(tool),
        types: None,
    });
    candidates.collect()
}

/// The names of its parameters or, with no definition, its fingerprint.
fn shape(tool: &Tool) -> Option<String> {
    if tool.definition.is_none() {
        return tool.pinned_as().map(|fingerprint| fingerprint.to_string());
    }
    let parameters = tool.field("inputSchema")?.get("properties")?;
    let mut names: Vec<&str> = parameters.entries().iter().map(Entry::name).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| names.join(" "))
}
