//! What changed between two catalogs, and what that means for callers and for trust.

mod difference;
mod renames;
mod schema;
mod subject;
mod text;
mod tool;

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;
use serde::Serialize;
use smol_str::SmolStr;

pub use self::difference::Difference;
use self::difference::written;
use self::renames::Candidate;
use self::subject::Subject;
use crate::finding::Finding;
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::{Pair, listing, safety};
use crate::policy::SideEffect;
use crate::schema::Compatibility;
use crate::syntax::{Entry, Node};
use crate::text::source::Text;
use crate::text::words::{quote, word_enum};

word_enum! { ChangeKind { Added = "added", Removed = "removed", Changed = "changed" } }
word_enum! { Trust { Same = "same", Unknown = "unknown", Changed = "changed", Escalated = "escalated" } }

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub server: SmolStr,
    /// `None` for the server's instructions and prompts.
    pub tool: Option<SmolStr>,
    pub kind: ChangeKind,
    pub compatibility: Compatibility,
    pub trust: Trust,
    /// One line each.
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
}

/// Each change with its `pin-added`, `pin-changed` or `pin-removed` finding. Verdicts rest on the
/// two files alone, so that no policy can hide a change; levels and ignores apply afterwards.
pub fn compare(pair: &Pair<Catalog>) -> Vec<(Change, Finding)> {
    compare_sides(
        pair,
        [pair.old, pair.new]
            .into_iter()
            .flatten()
            .any(|side| listing::is_listing(&side.root)),
    )
}

/// Like [`compare`], where the new side is what a server sent, in the form of a pin file.
pub fn compare_live(pair: &Pair<Catalog>) -> Vec<(Change, Finding)> {
    compare_sides(pair, true)
}

/// With `is_listing`, one side is what a server sent. It is held only to what the other side pins,
/// which may be just hashes.
fn compare_sides(pair: &Pair<Catalog>, is_listing: bool) -> Vec<(Change, Finding)> {
    let sides = match (pair.old, pair.new) {
        // Policies and flows know a tool by its server's name, so under another it is another tool.
        (Some(old), Some(new)) if old.server.value != new.server.value => {
            vec![(Some(old), None), (None, Some(new))]
        }
        sides => vec![sides],
    };
    let mut changes = Vec::new();
    for (old, new) in sides {
        let subjects = server_text(old, new, is_listing)
            .into_iter()
            .chain(tools(old, new, is_listing));
        changes.extend(subjects.filter_map(|subject| subject.report(pair)));
    }
    changes
}

fn tools<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    is_listing: bool,
) -> Vec<Subject<'a>> {
    let only_in = |ours: Option<&'a Catalog>, theirs: Option<&Catalog>| -> Vec<&'a Tool> {
        let tools = ours.into_iter().flat_map(|catalog| &catalog.tools);
        tools
            .filter(|tool| {
                theirs
                    .and_then(|catalog| catalog.tool(&tool.name))
                    .is_none()
            })
            .collect()
    };
    let (gone, added) = (only_in(old, new), only_in(new, old));
    let renames = renames::suggest(&candidates(&gone), &candidates(&added));
    let successors: HashMap<&str, &Tool> = renames
        .iter()
        .map(|one| (&*gone[one.old].name, added[one.new]))
        .collect();
    let predecessors: HashMap<&str, &Tool> = renames
        .iter()
        .map(|one| (&*added[one.new].name, gone[one.old]))
        .collect();
    let mut subjects = Vec::new();
    if let Some(catalog) = old {
        for tool in gone {
            let successor = successors
                .get(&*tool.name)
                .map(|new| format!(", and probably renamed to {}", quote(&new.name)));
            let removal = Difference::of_tool(
                format!("was removed{}", successor.unwrap_or_default()),
                Trust::Changed,
            );
            let removal = Difference {
                old_span: Some(tool.name.span),
                ..removal.graded(Compatibility::Breaking)
            };
            subjects.push(Subject::tool(
                catalog,
                ChangeKind::Removed,
                Some(tool),
                None,
                vec![removal],
            ));
        }
    }
    let Some(catalog) = new else { return subjects };
    let subject = |tool: &'a Tool| {
        let twin = old.and_then(|old| old.tool(&tool.name));
        let compared = twin
            .map(|twin| tool::compare(twin, tool, is_listing))
            .unwrap_or_default();
        let (kind, lead) = match twin {
            Some(twin) if twin.is_pinned == tool.is_pinned => (ChangeKind::Changed, None),
            Some(twin) if twin.is_pinned => {
                let lead = Difference::of_tool(
                    "lost its fingerprint, so it is no longer checked",
                    Trust::Changed,
                );
                let lead = Difference {
                    old_span: Some(twin.name.span),
                    ..lead.graded(Compatibility::Unknown)
                };
                (ChangeKind::Removed, Some(lead))
            }
            _ => (
                ChangeKind::Added,
                Some(addition(tool, predecessors.get(&*tool.name).copied())),
            ),
        };
        let differences = lead.into_iter().chain(compared.differences).collect();
        Subject {
            fields: compared.fields,
            ..Subject::tool(catalog, kind, twin, Some(tool), differences)
        }
    };
    subjects.par_extend(catalog.tools.par_iter().map(subject));
    subjects
}

fn addition(tool: &Tool, predecessor: Option<&Tool>) -> Difference {
    let is_destructive = safety::from_annotations(tool).side_effects == SideEffect::Destructive;
    let headline = format!(
        "is a new {}tool",
        if is_destructive { "destructive " } else { "" }
    );
    let mut difference = Difference::of_tool(headline, Trust::Escalated).at(tool.anchor());
    difference
        .passages
        .extend(predecessor.map(|old| format!("it is probably {} renamed", quote(&old.name))));
    difference
        .passages
        .extend(text::WordDiff::new("", description(tool)).passages());
    difference
}

fn description(tool: &Tool) -> &str {
    tool.field("description")
        .and_then(Node::as_str)
        .unwrap_or_default()
}

fn candidates<'a>(tools: &[&'a Tool]) -> Vec<Candidate<'a>> {
    let candidate = |tool: &&'a Tool| {
        let parameters = tool
            .field("inputSchema")
            .and_then(|schema| schema.get("properties"));
        let mut names: Vec<&str> = parameters
            .into_iter()
            .flat_map(Node::entries)
            .map(Entry::name)
            .collect();
        names.sort_unstable();
        let shape = match tool.definition {
            Some(_) => (!names.is_empty()).then(|| names.join(" ")),
            None => tool::fingerprint(tool).map(|fingerprint| fingerprint.to_string()),
        };
        Candidate {
            name: &tool.name,
            description: description(tool),
            shape,
        }
    };
    tools.iter().map(candidate).collect()
}

/// The instructions and prompts, which the model reads and no fingerprint covers.
fn server_text<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    is_listing: bool,
) -> Vec<Subject<'a>> {
    let Some(catalog) = new.or(old) else {
        return Vec::new();
    };
    let is_hashes_only = [old, new]
        .into_iter()
        .flatten()
        .any(|side| !side.has_definitions);
    let is_unpinned = |has: fn(&Catalog) -> bool| {
        is_listing
            && is_hashes_only
            && [old, new]
                .into_iter()
                .flatten()
                .all(|side| side.has_definitions || !has(side))
    };
    let mut subjects = Vec::new();
    let [was, now] =
        [old, new].map(|side| side?.instructions.as_ref().filter(|text| !text.is_empty()));
    if was.map(|text| &text.value) != now.map(|text| &text.value)
        && !is_unpinned(|side| side.instructions.is_some())
    {
        let mut difference = Difference::of_text(
            "the text of its instructions",
            was.map(|text| &**text),
            now.map(|text| &**text),
        );
        difference.span = now.map(|text| text.span);
        difference.old_span = was.filter(|_| now.is_none()).map(|text| text.span);
        subjects.push(Subject::server(
            catalog,
            "instructions",
            [was.is_some(), now.is_some()],
            difference,
        ));
    }
    if is_unpinned(|side| !side.prompts.is_empty()) {
        return subjects;
    }
    let mut prompts: BTreeMap<&str, [Option<&(Text, Node)>; 2]> = BTreeMap::new();
    for (side, catalog) in [old, new].into_iter().enumerate() {
        for prompt in catalog.into_iter().flat_map(|catalog| &catalog.prompts) {
            prompts.entry(&prompt.0).or_default()[side] = Some(prompt);
        }
    }
    for (name, [was, now]) in prompts {
        if was.zip(now).is_none_or(|(was, now)| !was.1.same(&now.1)) {
            subjects.push(Subject::server(
                catalog,
                "prompts",
                [was.is_some(), now.is_some()],
                prompt(name, was, now),
            ));
        }
    }
    subjects
}

fn prompt(name: &str, old: Option<&(Text, Node)>, new: Option<&(Text, Node)>) -> Difference {
    let [was, now] = [old, new].map(|side| side.map(|(_, definition)| written(definition)));
    let difference = Difference::of_text(
        &format!("the prompt {}", quote(name)),
        was.as_deref(),
        now.as_deref(),
    );
    let arguments = |definition: &'_ Node| -> HashMap<SmolStr, bool> {
        let listed = definition
            .get("arguments")
            .into_iter()
            .flat_map(Node::items);
        let is_required =
            |argument: &Node| argument.get("required").and_then(Node::as_bool) == Some(true);
        listed
            .filter_map(|argument| {
                Some((
                    argument.get("name")?.as_text()?.value,
                    is_required(argument),
                ))
            })
            .collect()
    };
    let breaks = match [old, new].map(|side| side.map(|(_, definition)| arguments(definition))) {
        [Some(before), Some(after)] => {
            before.keys().any(|name| !after.contains_key(name))
                || after
                    .iter()
                    .any(|(name, &is_required)| is_required && before.get(name) != Some(&true))
        }
        [_, after] => after.is_none(),
    };
    Difference {
        compatibility: if breaks {
            Compatibility::Breaking
        } else {
            Compatibility::Compatible
        },
        span: new.map(|(name, _)| name.span),
        old_span: old.filter(|_| new.is_none()).map(|(name, _)| name.span),
        ..difference
    }
}
