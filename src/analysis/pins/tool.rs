//! How one tool differs between two catalogs.

use std::collections::BTreeMap;

use super::Trust;
use super::difference::{Difference, written};
use super::schema::{self, Direction};
use crate::finding::Class;
use crate::inputs::catalog::{Fingerprint, Tool};
use crate::inputs::safety;
use crate::policy::SideEffect;
use crate::schema::Compatibility;
use crate::syntax::{Entry, Node};
use crate::text::words::quote;

/// In `_meta`, it makes a client ask a person before each call.
const CONSENT_FLAG: &str = "anthropic/requiresUserInteraction";

#[derive(Default)]
pub struct Compared {
    pub differences: Vec<Difference>,
    /// The definition's fields that differ.
    pub fields: Vec<String>,
}

pub fn fingerprint(tool: &Tool) -> Option<Fingerprint> {
    tool.fingerprint.as_ref().map(|pinned| pinned.value)
}

/// With `is_listing`, one side is what a server sent, which always has definitions. That the other
/// side lacks them is then no change.
pub fn compare(old: &Tool, new: &Tool, is_listing: bool) -> Compared {
    let is_repinned = fingerprint(old) != fingerprint(new);
    let pin_span = new
        .fingerprint
        .as_ref()
        .map_or(new.name.span, |pinned| pinned.span);
    let undecided = |headline: &str| {
        Difference::of_tool(headline, Trust::Unknown)
            .graded(Compatibility::Unknown)
            .at(pin_span)
    };
    let mut compared = Compared::default();
    match (&old.definition, &new.definition) {
        (Some(before), Some(after)) if is_repinned || !before.value.same(&after.value) => {
            compared = definitions(old, new, &before.value, &after.value);
        }
        (None, Some(after)) if !is_listing || is_repinned => {
            let headline = match is_repinned {
                true => "has other schemas, and the old pin is only a hash",
                false => {
                    "now shows a definition whose text no pin covered, so nobody has reviewed it"
                }
            };
            let mut difference = undecided(headline).at(after.span);
            if !is_listing {
                difference = difference.screened("", &written(&after.value));
            }
            compared.differences.push(if is_repinned {
                difference
            } else {
                difference.graded(Compatibility::Compatible)
            });
        }
        (_, None) if is_repinned => compared.differences.push(undecided(
            "has other schemas, and a hash cannot show how they differ",
        )),
        _ => {}
    }
    if old.definition.is_some() && new.definition.is_none() && !is_listing {
        let headline =
            "lost its definition, so changes to its text and annotations would go unseen";
        compared
            .differences
            .push(undecided(headline).graded(Compatibility::Compatible));
    }
    if is_repinned || !compared.differences.is_empty() {
        let is_untrue = |tool: &Tool| {
            let shown = tool
                .definition
                .as_ref()
                .map(|definition| Fingerprint::of(&definition.value));
            tool.is_pinned && shown.is_some() && shown != fingerprint(tool)
        };
        let schemas_differ = is_repinned
            || compared
                .fields
                .iter()
                .any(|field| field.ends_with("putSchema"));
        if schemas_differ && is_untrue(new) {
            compared.differences.push(undecided(
                "has a fingerprint that is not that of the definition shown",
            ));
        } else if schemas_differ && is_untrue(old) {
            compared.differences.push(undecided(
                "had a fingerprint that was not that of the definition shown",
            ));
        }
    }
    compared
}

/// The entries of two mappings whose values differ, by key.
fn differing<'a>(
    old: Option<&'a Node>,
    new: Option<&'a Node>,
) -> BTreeMap<&'a str, [Option<&'a Entry>; 2]> {
    let mut entries: BTreeMap<&str, [Option<&Entry>; 2]> = BTreeMap::new();
    for (side, node) in [old, new].into_iter().enumerate() {
        for entry in node.into_iter().flat_map(Node::entries) {
            entries.entry(entry.name()).or_default()[side] = Some(entry);
        }
    }
    entries.retain(|_, [old, new]| {
        old.zip(*new)
            .is_none_or(|(old, new)| !old.value.same(&new.value))
    });
    entries
}

fn definitions(old: &Tool, new: &Tool, before: &Node, after: &Node) -> Compared {
    let mut compared = Compared::default();
    let found = &mut compared.differences;
    found.extend(side_effects(old, new));
    for (field, entries) in differing(Some(before), Some(after)) {
        compared.fields.push(field.to_owned());
        let [was, now] = entries.map(|entry| Some(&entry?.value).filter(|value| !value.is_null()));
        match (field, was, now) {
            // Null and absent are read alike, unless the key itself is new text.
            (
                "title" | "description" | "outputSchema" | "annotations" | "_meta" | "icons"
                | "execution",
                None,
                None,
            ) => {
                found.push(Difference::new(
                    format!("{} is unset in another way", quote(field)),
                    Trust::Same,
                ));
            }
            ("inputSchema", Some(was), Some(now)) => {
                found.extend(schema::compare(was, now, Direction::Input))
            }
            ("outputSchema", Some(was), Some(now)) => {
                found.extend(schema::compare(was, now, Direction::Output))
            }
            ("outputSchema", None, Some(now)) => {
                let difference = Difference::of_tool("now has an output schema", Trust::Changed);
                found.push(difference.with_words("", &written(now)).at(now.anchor()));
            }
            ("outputSchema", Some(was), None) => {
                let difference =
                    Difference::of_tool("no longer has an output schema", Trust::Changed);
                found.push(Difference {
                    old_span: Some(was.anchor()),
                    ..difference.graded(Compatibility::Breaking)
                });
            }
            ("inputSchema", ..) => found.push(
                Difference::of_value("the input schema", was, now).graded(Compatibility::Unknown),
            ),
            _ => members(field, entries, found),
        }
    }
    compared
}

/// A field other than a schema. Those of an object, such as `annotations`, are told one by one.
fn members(field: &str, entries: [Option<&Entry>; 2], found: &mut Vec<Difference>) {
    let [was, now] = entries.map(|entry| entry.map(|entry| &entry.value));
    let is_object = [was, now]
        .into_iter()
        .flatten()
        .all(|value| value.as_map().is_some() || value.is_null());
    let inner = if is_object {
        differing(was, now)
    } else {
        BTreeMap::new()
    };
    let screen_key = |difference: Difference, [old, new]: [Option<&Entry>; 2]| match (old, new) {
        (None, Some(new)) if difference.trust != Trust::Escalated => {
            difference.screened("", new.name())
        }
        _ => difference,
    };
    if inner.is_empty() {
        let subject = if matches!(field, "description" | "title") {
            format!("the {field}")
        } else {
            quote(field)
        };
        found.push(screen_key(
            Difference::of_value(&subject, was, now),
            entries,
        ));
    }
    let outer = crate::text::words::shorten(field, 60);
    for (key, entries) in inner {
        let [was, now] = entries.map(|entry| entry.map(|entry| &entry.value));
        let is_hint = field == "annotations" && key.ends_with("Hint");
        let subject = quote(&if is_hint {
            key.to_owned()
        } else {
            format!("{outer}.{key}")
        });
        let mut difference = screen_key(Difference::of_value(&subject, was, now), entries);
        if (field, key) == ("_meta", CONSENT_FLAG) && was.and_then(Node::as_bool) == Some(true) {
            difference.headline = format!(
                "no longer asks a person before each call: {}",
                difference.headline
            );
            difference.continues_name = true;
            (difference.trust, difference.class) =
                (Trust::Escalated, Some(Class::PermissionEscalation));
        } else if (field, key) == ("execution", "taskSupport")
            && now.and_then(Node::as_str) == Some("required")
        {
            // A plain call is refused from then on.
            difference.compatibility = Compatibility::Breaking;
        }
        found.push(difference);
    }
}

/// A move down escalates too, since a tool that claims to be harmless is run without asking.
fn side_effects(old: &Tool, new: &Tool) -> Option<Difference> {
    let [was, now] = [old, new].map(|tool| safety::from_annotations(tool).side_effects);
    let headline = match (was, now) {
        _ if was == now => return None,
        (_, SideEffect::Destructive) => "is now destructive",
        (SideEffect::Destructive, SideEffect::Read) => {
            "now claims to be read-only, where it was destructive"
        }
        (SideEffect::Destructive, _) => "is no longer marked destructive",
        (_, SideEffect::Read) => "now claims to be read-only",
        _ => "is no longer read-only",
    };
    let hint = if was.max(now) == SideEffect::Destructive {
        "destructiveHint"
    } else {
        "readOnlyHint"
    };
    let span = new.hint(hint).map(|hint| hint.span);
    Some(Difference {
        passages: vec![format!("its side effects went from `{was}` to `{now}`")],
        class: Some(Class::PermissionEscalation),
        old_span: old
            .hint(hint)
            .filter(|_| span.is_none())
            .map(|hint| hint.span),
        span,
        ..Difference::of_tool(headline, Trust::Escalated)
    })
}
