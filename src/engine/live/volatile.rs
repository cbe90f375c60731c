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
    let tools = definitions.entries().iter();
    file.set_definitions(object(
        tools.map(|tool| (tool.name(), settle(tool, pinned, entries))),
    ));
}

fn settle(tool: &Entry, pinned: &Catalog, entries: &[Volatile]) -> Node {
    let mut live = tool.value.clone();
    let Some(old) = pinned
        .tool(tool.name())
        .and_then(|old| old.definition.as_ref())
    else {
        return live;
    };
    let full_name = format!("{}__{}", pinned.server, tool.name());
    for entry in entries {
        if entry.subject.matches(&full_name) || entry.subject.matches(tool.name()) {
            live = restore(&live, &old.value, &entry.field);
        }
    }
    live
}

/// `live` with the value at `path` taken from `old`, where `*` is any key or index. A field that
/// only one of them has is left alone: its coming or going is still a change.
pub fn restore(live: &Node, old: &Node, path: &[String]) -> Node {
    let Some((step, rest)) = path.split_first() else {
        return old.clone();
    };
    match &live.value {
        Value::Map(entries) => {
            let old: HashMap<_, _> = old
                .entries()
                .iter()
                .map(|entry| (entry.name(), &entry.value))
                .collect();
            object(entries.iter().map(|entry| {
                let (key, old) = (entry.name(), old.get(entry.name()).copied());
                (
                    key,
                    restore_member(&entry.value, old.filter(|_| selects(step, key)), rest),
                )
            }))
        }
        Value::List(items) => {
            let items = items.iter().enumerate().map(|(index, item)| {
                let old = old.items().get(index);
                restore_member(
                    item,
                    old.filter(|_| selects(step, &index.to_string())),
                    rest,
                )
            });
            Node::detached(Value::List(items.collect()))
        }
        _ => live.clone(),
    }
}

fn restore_member(live: &Node, old: Option<&Node>, path: &[String]) -> Node {
    old.map_or_else(|| live.clone(), |old| restore(live, old, path))
}

fn selects(step: &str, key: &str) -> bool {
    step == "*" || step == key
}
