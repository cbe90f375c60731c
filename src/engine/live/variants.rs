//! The `variants` of a pin file: where other clients' listings differ from the first.

use std::collections::{BTreeMap, BTreeSet};

use super::pin_file::{PinFile, list, object, string};
use crate::inputs::catalog::Catalog;
use crate::inputs::shown::{self, Audience, Era, Key, SHOWN_TO, Section, Viewer};
use crate::syntax::{Node, Value, write};
use crate::text::words::Word;

type Items = BTreeMap<Key, Node>;

/// One other client's listing.
#[derive(Clone)]
pub struct View {
    /// Both kinds of revision if the server spoke only one, so that the other starts no drift.
    audience: Audience,
    pub file: PinFile,
}

impl View {
    pub fn new(client: &str, eras: &[Era], file: PinFile) -> Self {
        let viewers = eras.iter().map(|&era| Viewer {
            client: client.into(),
            era,
        });
        Self {
            audience: viewers.collect(),
            file,
        }
    }

    /// `own` with the variants that are pinned for this view.
    pub fn as_pinned(&self, own: &Node, pinned: Option<&Catalog>) -> Node {
        let mut items = items_of(own);
        for variant in pinned.into_iter().flat_map(|pinned| &pinned.variants) {
            if !variant.audience.is_disjoint(&self.audience) {
                match variant.shown() {
                    Some(item) => items.insert(item.key(), item.value.clone()),
                    None => items.remove(&variant.item.key()),
                };
            }
        }
        object(sections(&items))
    }
}

/// `None` if every view shows what `own` does. A value that several views share is written once.
pub fn between(own: &Node, views: &[View]) -> Option<Node> {
    let own = items_of(own);
    let mut by_value: BTreeMap<(Key, String), (Node, Audience)> = BTreeMap::new();
    for view in views {
        for (key, value) in differing(&own, items_of(&view.file.root())) {
            let shared = by_value.entry((key, write::canonical(&value)));
            let (_, audience) = shared.or_insert((value, Audience::new()));
            audience.extend(view.audience.iter().cloned());
        }
    }
    let mut by_audience: BTreeMap<Vec<String>, Items> = BTreeMap::new();
    for ((key, _), (value, audience)) in by_value {
        let items = by_audience.entry(shown::spell(&audience)).or_default();
        items.insert(key, value);
    }
    let variants = by_audience.iter().map(|(words, items)| {
        let shown_to = (SHOWN_TO, list(words.iter().map(|word| string(word))));
        object(sections(items).chain([shown_to]))
    });
    (!by_audience.is_empty()).then(|| list(variants))
}

/// With null for what `shown` lacks. A capability that it lacks shows a model nothing.
fn differing(own: &Items, mut shown: Items) -> Items {
    let withheld = own
        .keys()
        .filter(|key| key.0 != Section::Capabilities && !shown.contains_key(key));
    let withheld = Vec::from_iter(withheld.map(|key| (key.clone(), Node::detached(Value::Null))));
    shown.retain(|key, value| {
        let usual = own.get(key);
        usual.is_none_or(|usual| !shown::is_same(key.0, usual, value))
    });
    shown.extend(withheld);
    shown
}

fn items_of(root: &Node) -> Items {
    let sections = Section::ALL.iter();
    let items = sections.flat_map(|&section| shown::items_in(root, section));
    let given = items.filter(|item| !item.value.is_null() && item.value.as_str() != Some(""));
    given.map(|item| (item.key(), item.value)).collect()
}

fn sections(items: &Items) -> impl Iterator<Item = (&'static str, Node)> {
    let present = BTreeSet::from_iter(items.keys().map(|&(section, _)| section));
    present.into_iter().filter_map(|section| {
        let mut members = items.iter().filter(|(key, _)| key.0 == section);
        let value = match section {
            Section::Instructions => members.next()?.1.clone(),
            _ => object(members.map(|((_, name), value)| (name.as_str(), value.clone()))),
        };
        Some((section.word(), value))
    })
}
