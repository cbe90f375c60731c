//! Which file of the base each file of the head used to be.

use std::collections::HashMap;
use std::sync::Arc;

use super::document::{Content, Document};
use super::snapshot::Snapshot;
use crate::inputs::{Kind, Pair, Touched};
use crate::revision::Revision;
use crate::syntax::write;

#[derive(Default)]
pub struct Pairing<'a> {
    pub touched: Touched<'a>,
    /// From a path in the head to the other path that the file had in the base.
    pub renames: HashMap<&'a str, &'a str>,
}

pub fn pair<'a>(base: &'a Snapshot, head: &'a Snapshot) -> Pairing<'a> {
    let mut pairing = Pairing::default();
    let mut gone: Vec<Option<&Document>> = base
        .documents
        .iter()
        .filter(|old| head.get(&old.path).is_none())
        .map(|old| Some(&**old))
        .collect();
    let mut added = Vec::new();
    for new in &head.documents {
        match base.get(&new.path) {
            Some(old) if Arc::ptr_eq(old, new) => {}
            Some(old) => pairing.add(Some(old), Some(new)),
            None => added.push(&**new),
        }
    }
    for likeness in [same_text, same_name, same_pins] {
        let mut index_of: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, old) in gone
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, old)| Some((index, (*old)?)))
        {
            index_of
                .entry((old.kind, likeness(old)))
                .or_default()
                .push(index);
        }
        added.retain(|new| {
            let key = (!index_of.is_empty()).then(|| likeness(new)).flatten();
            let old =
                key.and_then(|key| gone[index_of.get_mut(&(new.kind, Some(key)))?.pop()?].take());
            old.inspect(|old| pairing.add(Some(old), Some(new)))
                .is_none()
        });
    }
    added
        .into_iter()
        .for_each(|new| pairing.add(None, Some(new)));
    gone.into_iter()
        .flatten()
        .for_each(|old| pairing.add(Some(old), None));
    pairing
}

/// A client config takes effect by where it is, so moving one is never a mere rename.
fn same_text(document: &Document) -> Option<String> {
    (document.kind != Kind::Config && !document.source.text.is_empty())
        .then(|| document.source.digest())
}

fn same_name(document: &Document) -> Option<String> {
    match document.content.as_ref()? {
        Content::Flow(flow) => flow.name.as_ref().map(ToString::to_string),
        Content::Pins(catalog) => Some(catalog.server.to_string()),
        Content::Config(_) => None,
    }
}

fn same_pins(document: &Document) -> Option<String> {
    let Content::Pins(catalog) = document.content.as_ref()? else {
        return None;
    };
    catalog.root.get("tools").map(write::canonical)
}

impl<'a> Pairing<'a> {
    fn add(&mut self, old: Option<&'a Document>, new: Option<&'a Document>) {
        if let Some((old, new)) = old
            .zip(new)
            .filter(|(old, new)| old.source.path != new.source.path)
        {
            self.renames.insert(&new.source.path, &old.source.path);
        }
        // An unreadable file is already an error, and says nothing about what it used to hold.
        if new.is_some_and(|new| new.content.is_none() && !new.findings.is_empty()) {
            return;
        }
        let [old, new] = [old, new].map(|document| document?.content.as_ref());
        macro_rules! pair {
            ($kind:ident) => {{
                let [old, new] = [old, new].map(|side| {
                    if let Some(Content::$kind(model)) = side {
                        Some(model)
                    } else {
                        None
                    }
                });
                Pair { old, new }
            }};
        }
        match new.or(old) {
            Some(Content::Flow(_)) => self.touched.flows.push(pair!(Flow)),
            Some(Content::Pins(_)) => self.touched.catalogs.push(pair!(Pins)),
            Some(Content::Config(_)) => self.touched.configs.push(pair!(Config)),
            None => {}
        }
    }
}

/// The files that only the head has and that Python could import.
pub fn added_python_files<'a>(base: &Revision, head: &'a Revision) -> Vec<&'a str> {
    let paths = head.entries().iter().map(|entry| entry.path.as_str());
    let importable = paths.filter(|path| {
        [".py", ".pyc", ".so", ".pyd"]
            .iter()
            .any(|suffix| path.ends_with(suffix))
    });
    importable
        .filter(|path| base.entry(path).is_none())
        .collect()
}
