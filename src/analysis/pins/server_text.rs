//! What a server shows besides its tools. No fingerprint covers any of it.

use std::collections::{BTreeMap, HashMap};

use super::difference::{Difference, written};
use super::edit::Field;
use super::{ChangeKind, Compared, PairKind, Trust};
use crate::inputs::catalog::Catalog;
use crate::inputs::shown::{Item, Key, Section, differ_only_in_flags};
use crate::schema::Compatibility;
use crate::syntax::Node;
use crate::text::words::Word;

/// The sections in which two catalogs are compared.
pub(super) struct Scope(Vec<Section>);

impl Scope {
    pub fn new(old: Option<&Catalog>, new: Option<&Catalog>, pair_kind: PairKind) -> Self {
        let has = |side: &Catalog, section| side.items_in(section).next().is_some();
        let is_compared = |&section: &Section| {
            // Every server has some, so their first pinning is no news.
            if section == Section::Capabilities {
                let were_pinned = old.is_some_and(|old| old.knows_clients() || has(old, section));
                return were_pinned && new.is_some();
            }
            // A file of hashes holds a listing only to the kinds of text that it has itself.
            let sides = old.into_iter().chain(new);
            let mut hashes = sides.filter(|side| !side.has_definitions).peekable();
            pair_kind == PairKind::PinFiles
                || hashes.peek().is_none()
                || hashes.any(|side| has(side, section))
        };
        Self(Section::ALL.iter().copied().filter(is_compared).collect())
    }
}

pub(super) fn compare<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    pair_kind: PairKind,
) -> Vec<Compared<'a>> {
    let Some(catalog) = new.or(old) else {
        return Vec::new();
    };
    let mut pairs: BTreeMap<Key, (_, _)> = BTreeMap::new();
    for item in old.into_iter().flat_map(|catalog| &catalog.items) {
        pairs.entry(item.key()).or_default().0 = Some(item);
    }
    for item in new.into_iter().flat_map(|catalog| &catalog.items) {
        pairs.entry(item.key()).or_default().1 = Some(item);
    }
    let scope = Scope::new(old, new, pair_kind);
    let pairs = pairs.into_values();
    pairs
        .filter_map(|(was, now)| between(catalog, was, now, &scope))
        .collect()
}

/// `None` if they are the same, or out of scope.
pub(super) fn between<'a>(
    catalog: &'a Catalog,
    was: Option<&Item>,
    now: Option<&Item>,
    scope: &Scope,
) -> Option<Compared<'a>> {
    let item = now.or(was).filter(|item| scope.0.contains(&item.section))?;
    let [before, after] = [was, now].map(|item| item.map(|item| &item.value));
    if before.zip(after).is_some_and(|(old, new)| old.same(new)) {
        return None;
    }
    let span_of = |item: &Item| match item.section {
        Section::Instructions => item.value.span,
        _ => item.name.span,
    };
    let difference = Difference {
        span: now.map(span_of),
        old_span: was.filter(|_| now.is_none()).map(span_of),
        ..graded(item, before, after)
    };
    Some(Compared {
        server: &catalog.server.value,
        kind: ChangeKind::between(was.is_some(), now.is_some()),
        old: None,
        new: None,
        fields: vec![item.section.to_string()],
        differences: vec![difference],
    })
}

fn graded(item: &Item, old: Option<&Node>, new: Option<&Node>) -> Difference {
    let (was, now) = (old.map(written), new.map(written));
    let field = Field::Item(item.section, item.name.value.clone());
    let difference = Difference::of_text(field, was.as_deref(), now.as_deref());
    match (item.section, old, new) {
        (Section::Instructions, ..) => difference,
        (Section::Capabilities, Some(old), Some(new)) if differ_only_in_flags(old, new) => {
            Difference {
                trust: Trust::Same,
                ..difference.quoting_prose(None, None)
            }
        }
        (Section::Prompts | Section::ResourceTemplates, Some(was), _)
            if new.is_none_or(|now| breaks_callers(was, now)) =>
        {
            let broken = difference.graded(Compatibility::Breaking);
            broken.quoting_prose(old, new)
        }
        _ => difference.quoting_prose(old, new),
    }
}

fn breaks_callers(old: &Node, new: &Node) -> bool {
    let (before, after) = (arguments(old), arguments(new));
    before.keys().any(|name| !after.contains_key(name))
        || after
            .iter()
            .any(|(name, &is_required)| is_required && before.get(name) != Some(&true))
}

/// Whether each is required, by name.
fn arguments(prompt: &Node) -> HashMap<&str, bool> {
    let mut arguments = HashMap::new();
    for argument in prompt.get("arguments").into_iter().flat_map(Node::items) {
        if let Some(name) = argument.get("name").and_then(Node::as_str) {
            arguments.insert(
                name,
                argument.get("required").and_then(Node::as_bool) == Some(true),
            );
        }
    }
    arguments
}
