//! Changes to what a pin file says of how it was made. `pin-stale` and `drift` rest on that.

use std::collections::BTreeSet;

use super::edit::Field;
use super::{ChangeKind, Compared, Difference, PairKind, package};
use crate::inputs::catalog::Catalog;
use crate::launch::contents::{self, Contents};
use crate::launch::provenance::{self, Provenance};
use crate::syntax::{Entry, Node};

const FIELDS: [&str; 2] = [provenance::FIELD, "listed_with"];
/// A pin file may give a field any number of members.
const MOST_MEMBERS_TOLD: usize = 16;

pub(super) fn compare<'a>(
    old: &'a Catalog,
    new: &'a Catalog,
    pair_kind: PairKind,
) -> Vec<Compared<'a>> {
    let of_server = |field: &str, kind, differences| Compared {
        server: &new.server.value,
        kind,
        old: None,
        new: None,
        fields: vec![field.to_owned()],
        differences,
    };
    let mut compared = Vec::new();
    for field in FIELDS.iter().filter(|_| pair_kind == PairKind::PinFiles) {
        let (was, now) = (old.root.given(field), new.root.given(field));
        if is_same(was, now) {
            continue;
        }
        let whole = || {
            vec![Difference::of_value(
                Field::Named((*field).into()),
                was,
                now,
            )]
        };
        let differences = member_differences(field, was, now).unwrap_or_else(whole);
        let kind = ChangeKind::between(was.is_some(), now.is_some());
        compared.push(of_server(field, kind, differences));
    }
    let news = package::compare(old, new, pair_kind);
    match compared
        .iter_mut()
        .find(|it| it.fields == [provenance::FIELD])
    {
        Some(of_source) => of_source.differences.extend(news),
        None => compared.push(of_server(provenance::FIELD, ChangeKind::Changed, news)),
    }
    compared
}

fn is_same(was: Option<&Node>, now: Option<&Node>) -> bool {
    match (was, now) {
        (Some(was), Some(now)) => was.same(now),
        _ => was.is_none() && now.is_none(),
    }
}

/// `None` unless both sides are small objects, or one is absent and the other has members.
fn member_differences(
    field: &str,
    was: Option<&Node>,
    now: Option<&Node>,
) -> Option<Vec<Difference>> {
    let mut sides = [was, now].into_iter().flatten();
    let mut names: BTreeSet<&str> = sides
        .clone()
        .flat_map(Node::entries)
        .map(Entry::name)
        .collect();
    if names.is_empty() || sides.clone().any(|side| side.as_map().is_none()) {
        return None;
    }
    // The record of a package is compared by its meaning, wherever it can be read.
    if field == provenance::FIELD && sides.all(has_readable_package) {
        names.retain(|name| !contents::KEYS.contains(name));
    }
    if names.len() > MOST_MEMBERS_TOLD {
        return None;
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
    Some(differences)
}

fn has_readable_package(source: &Node) -> bool {
    let recorded = Provenance::in_source(source);
    recorded.is_some_and(|it| it.identity.package.is_some())
        && Contents::in_source(source).is_some()
}
