//! Changes to what a pin file says of how it was made. `pin-stale` and `drift` rest on that.

use std::collections::BTreeSet;

use super::edit::Field;
use super::{ChangeKind, Compared, Difference};
use crate::inputs::catalog::Catalog;
use crate::launch::provenance;
use crate::syntax::{Entry, Node};

const FIELDS: [&str; 2] = [provenance::FIELD, "listed_with"];
/// A pin file may give a field any number of members.
const MOST_MEMBERS_TOLD: usize = 16;

pub(super) fn compare<'a>(old: &'a Catalog, new: &'a Catalog) -> Vec<Compared<'a>> {
    let mut compared = Vec::new();
    for field in FIELDS {
        let (was, now) = (old.root.given(field), new.root.given(field));
        if is_same(was, now) {
            continue;
        }
        let mut differences = member_differences(field, was, now);
        if differences.is_empty() {
            differences.push(Difference::of_value(Field::Named(field.into()), was, now));
        }
        compared.push(Compared {
            server: &new.server.value,
            kind: ChangeKind::between(was.is_some(), now.is_some()),
            old: None,
            new: None,
            fields: vec![field.to_owned()],
            differences,
        });
    }
    compared
}

fn is_same(was: Option<&Node>, now: Option<&Node>) -> bool {
    match (was, now) {
        (Some(was), Some(now)) => was.same(now),
        _ => was.is_none() && now.is_none(),
    }
}

/// Nothing unless both sides are small objects, or absent.
fn member_differences(field: &str, was: Option<&Node>, now: Option<&Node>) -> Vec<Difference> {
    let sides = [was, now].into_iter().flatten();
    let names: BTreeSet<&str> = sides
        .clone()
        .flat_map(Node::entries)
        .map(Entry::name)
        .collect();
    if names.len() > MOST_MEMBERS_TOLD || sides.clone().any(|side| side.as_map().is_none()) {
        return Vec::new();
    }
    let mut differences = Vec::new();
    // In reverse, so that a version or a URL comes before the digests.
    for name in names.into_iter().rev() {
        let [before, after] = [was, now].map(|side| side?.get(name));
        if !is_same(before, after) {
            let member = Field::Named(format!("{field}.{name}").into());
            differences.push(Difference::of_value(member, before, after));
        }
    }
    differences
}
