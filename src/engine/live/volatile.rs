//! Keeps the pinned value of each field that the policy says differs from listing to listing.

use std::collections::HashMap;

use super::pin_file::{PinFile, object};
use crate::inputs::catalog::Catalog;
use crate::policy::Volatile;
use crate::syntax::{Entry, Node, Value};

pub fn keep_pinned(file: &mut PinFile, pinned: &Catalog, entries: &[Volatile]) {
    let server = &pinned.server;
    for entry in entries.iter().filter(|entry| entry.subject.matches(server)) {
        let Some((key, rest)) = entry.field.split_first() else {
            continue;
        };
        if let ("instructions" | "prompts", Some(live), Some(old)) =
            (key.as_str(), file.get(key), pinned.root.given(key))
        {
            file.set(key, Some(restore(live, old, rest)));
        }
    }
    let Some(definitions) = file.get("definitions").filter(|_| !entries.is_empty()) else {
        return;
    };
    let settle = |tool: &Entry| {
        let Some(old) = pinned
            .tool(tool.name())
            .and_then(|old| old.definition.as_ref())
        else {
            return tool.value.clone();
        };
        let full_name = format!("{server}__{}", tool.name());
        let own = entries.iter().filter(|entry| {
            entry.subject.matches(&full_name) || entry.subject.matches(tool.name())
        });
        own.fold(tool.value.clone(), |live, entry| {
            restore(&live, &old.value, &entry.field)
        })
    };
    file.set_definitions(object(
        definitions
            .entries()
            .iter()
            .map(|tool| (tool.name(), settle(tool))),
    ));
}

/// `live` with the value at `path` taken from `old`, where `*` is any key or index. A field that
/// only one of them has is left alone: its coming or going is still a change.
fn restore(live: &Node, old: &Node, path: &[String]) -> Node {
    let Some((step, rest)) = path.split_first() else {
        return old.clone();
    };
    let member = |key: &str, live: &Node, old: Option<&Node>| match old {
        Some(old) if step == "*" || step == key => restore(live, old, rest),
        _ => live.clone(),
    };
    match &live.value {
        Value::Map(entries) => {
            let old: HashMap<_, _> = old
                .entries()
                .iter()
                .map(|entry| (entry.name(), &entry.value))
                .collect();
            object(entries.iter().map(|entry| {
                (
                    entry.name(),
                    member(entry.name(), &entry.value, old.get(entry.name()).copied()),
                )
            }))
        }
        Value::List(items) => {
            let items = items
                .iter()
                .enumerate()
                .map(|(index, item)| member(&index.to_string(), item, old.items().get(index)));
            Node::detached(Value::List(items.collect()))
        }
        _ => live.clone(),
    }
}
