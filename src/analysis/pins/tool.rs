//! How one tool differs between two catalogs.

use std::collections::BTreeMap;

use super::difference::{Difference, written};
use super::edit::{Edit, Field, Gap, SchemaSide};
use super::{PairKind, Trust, schema};
use crate::finding::Class;
use crate::inputs::catalog::{ASK_FLAG, Fingerprint, Tool};
use crate::inputs::safety;
use crate::policy::SideEffect;
use crate::schema::Compatibility;
use crate::syntax::Node;
use crate::text::words::shorten;

/// Null and absent are read alike for these. Any other key is text that the model may read.
#[rustfmt::skip]
const OPTIONAL_FIELDS: &[&str] = &[
    "title", "description", "outputSchema", "annotations", "_meta", "icons", "execution",
];

#[derive(Default)]
pub struct ToolDifferences {
    pub differences: Vec<Difference>,
    /// The definition's fields that differ.
    pub fields: Vec<String>,
}

/// The two values of one key.
#[derive(Clone, Copy, Default)]
struct Values<'a> {
    was: Option<&'a Node>,
    now: Option<&'a Node>,
}

pub fn compare(old: &Tool, new: &Tool, pair_kind: PairKind) -> ToolDifferences {
    let is_repinned = old.pinned_as() != new.pinned_as();
    let mut compared = ToolDifferences::default();
    if let (Some(before), Some(after)) = (&old.definition, &new.definition) {
        if is_repinned || !before.value.same(&after.value) {
            compared.differences.extend(side_effects(old, new));
            for (field, values) in differing(Some(&before.value), Some(&after.value)) {
                compared.fields.push(field.to_owned());
                compared.differences.extend(compare_field(field, values));
            }
        }
    } else {
        compared.differences = without_both_definitions(old, new, pair_kind);
    }
    if is_repinned
        || compared
            .fields
            .iter()
            .any(|field| field.ends_with("putSchema"))
    {
        if is_untrue(new) {
            compared
                .differences
                .push(unclear(Gap::FingerprintIsUntrue, new));
        } else if is_untrue(old) {
            compared
                .differences
                .push(unclear(Gap::FingerprintWasUntrue, new));
        }
    }
    compared
}

/// A listing always has definitions, so that the other side lacks them is then no change.
fn without_both_definitions(old: &Tool, new: &Tool, pair_kind: PairKind) -> Vec<Difference> {
    let is_repinned = old.pinned_as() != new.pinned_as();
    let are_pins = pair_kind == PairKind::PinFiles;
    let mut found = Vec::new();
    if let Some(shown) = &new.definition {
        let text = if are_pins {
            written(&shown.value)
        } else {
            String::new()
        };
        if is_repinned {
            found.push(
                unclear(Gap::OldPinIsHash, new)
                    .at(shown.span)
                    .screened("", &text),
            );
        } else if are_pins {
            let first = unclear(Gap::FirstDefinition, new).graded(Compatibility::Compatible);
            found.push(first.at(shown.span).screened("", &text));
        }
        return found;
    }
    if is_repinned {
        found.push(unclear(Gap::NewPinIsHash, new));
    }
    if old.definition.is_some() && are_pins {
        found.push(unclear(Gap::LostDefinition, new).graded(Compatibility::Compatible));
    }
    found
}

fn unclear(gap: Gap, tool: &Tool) -> Difference {
    let span = tool
        .fingerprint
        .as_ref()
        .map_or(tool.name.span, |pinned| pinned.span);
    Difference::new(Edit::Unclear(gap), Trust::Unknown)
        .graded(Compatibility::Unknown)
        .at(span)
}

/// Whether its fingerprint is not that of the definition shown.
fn is_untrue(tool: &Tool) -> bool {
    let shown = tool
        .definition
        .as_ref()
        .map(|definition| Fingerprint::of(&definition.value));
    tool.is_pinned && shown.is_some() && shown != tool.pinned_as()
}

/// The keys of two mappings whose values differ.
fn differing<'a>(old: Option<&'a Node>, new: Option<&'a Node>) -> BTreeMap<&'a str, Values<'a>> {
    let mut by_key: BTreeMap<&str, Values> = BTreeMap::new();
    for entry in old.into_iter().flat_map(Node::entries) {
        by_key.entry(entry.name()).or_default().was = Some(&entry.value);
    }
    for entry in new.into_iter().flat_map(Node::entries) {
        by_key.entry(entry.name()).or_default().now = Some(&entry.value);
    }
    by_key.retain(|_, Values { was, now }| was.zip(*now).is_none_or(|(was, now)| !was.same(now)));
    by_key
}

fn compare_field(field: &str, values: Values) -> Vec<Difference> {
    let was = values.was.filter(|value| !value.is_null());
    let now = values.now.filter(|value| !value.is_null());
    let only = match (field, was, now) {
        (_, None, None) if OPTIONAL_FIELDS.contains(&field) => Difference::new(
            Edit::UnsetOtherwise {
                field: field.into(),
            },
            Trust::Same,
        ),
        ("inputSchema", Some(was), Some(now)) => {
            return schema::compare(was, now, SchemaSide::Input);
        }
        ("outputSchema", Some(was), Some(now)) => {
            return schema::compare(was, now, SchemaSide::Output);
        }
        ("outputSchema", None, Some(now)) => {
            Difference::new(Edit::OutputSchemaAdded, Trust::Changed)
                .with_words("", &written(now))
                .quoting_prose(None, Some(now))
                .at(now.anchor())
        }
        ("outputSchema", Some(was), None) => Difference {
            old_span: Some(was.anchor()),
            ..Difference::new(Edit::OutputSchemaRemoved, Trust::Changed)
                .graded(Compatibility::Breaking)
        },
        ("inputSchema", ..) => Difference::of_value(Field::InputSchema, was, now)
            .quoting_prose(was, now)
            .graded(Compatibility::Unknown),
        _ => return compare_members(field, values),
    };
    vec![only]
}

/// The members of an object, such as `annotations`, are told one by one.
fn compare_members(field: &str, values: Values) -> Vec<Difference> {
    let is_object = values
        .was
        .into_iter()
        .chain(values.now)
        .all(|value| value.as_map().is_some() || value.is_null());
    let members = if is_object {
        differing(values.was, values.now)
    } else {
        BTreeMap::new()
    };
    if members.is_empty() {
        return vec![of_key(field, field, values)];
    }
    members
        .into_iter()
        .map(|(key, values)| compare_member(field, key, values))
        .collect()
}

fn compare_member(field: &str, key: &str, values: Values) -> Difference {
    let is_hint = field == "annotations" && key.ends_with("Hint");
    let name = if is_hint {
        key.to_owned()
    } else {
        format!("{}.{key}", shorten(field, 60))
    };
    let mut difference = of_key(&name, key, values);
    if (field, key) == ("_meta", ASK_FLAG) && values.was.and_then(Node::as_bool) == Some(true) {
        difference.edit = Edit::StopsAsking(Box::new(difference.edit));
        difference.trust = Trust::Escalated;
        difference.class = Some(Class::PermissionEscalation);
    } else if (field, key) == ("execution", "taskSupport")
        && values.now.and_then(Node::as_str) == Some("required")
    {
        // A plain call is refused from then on.
        difference.compatibility = Compatibility::Breaking;
    }
    difference
}

/// A new key is text too.
fn of_key(name: &str, key: &str, values: Values) -> Difference {
    let difference = Difference::of_value(Field::Named(name.into()), values.was, values.now);
    if values.was.is_none() && difference.trust != Trust::Escalated {
        difference.screened("", key)
    } else {
        difference
    }
}

/// A move down escalates too, since a tool that claims to be harmless is run without asking.
fn side_effects(old: &Tool, new: &Tool) -> Option<Difference> {
    let was = safety::from_annotations(old).side_effects;
    let now = safety::from_annotations(new).side_effects;
    if was == now {
        return None;
    }
    let hint = if was.max(now) == SideEffect::Destructive {
        "destructiveHint"
    } else {
        "readOnlyHint"
    };
    let span = new.hint(hint).map(|hint| hint.span);
    Some(Difference {
        class: Some(Class::PermissionEscalation),
        old_span: old
            .hint(hint)
            .filter(|_| span.is_none())
            .map(|hint| hint.span),
        span,
        ..Difference::new(Edit::SideEffects { was, now }, Trust::Escalated)
    })
}
