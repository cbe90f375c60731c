//! Keeps the pinned value of each field that the policy says differs from listing to listing.

use std::collections::HashMap;

use super::pin_file::{PinFile, object};
use crate::inputs::shown::Section;
use crate::policy::Volatile;
use crate::syntax::{Node, Value};
use crate::text::words::Word;

/// `pinned` is the root of a pin file.
pub fn keep_pinned(file: &mut PinFile, server: &str, pinned: &Node, entries: &[Volatile]) {
    for entry in entries.iter().filter(|entry| entry.subject.matches(server)) {
        let Some((key, rest)) = entry.field.split_first() else {
            continue;
        };
        if Section::from_word(key).is_some_and(|section| section != Section::Tools)
            && let (Some(live), Some(old)) = (file.get(key), pinned.given(key))
        {
            file.set(key, Some(restore(live, old, rest)));
        }
    }
    let Some(definitions) = file.get("definitions").filter(|_| !entries.is_empty()) else {
        return;
    };
    let old = pinned.get("definitions").map_or(&[][..], Node::entries);
    let old: HashMap<_, _> = old.iter().map(|tool| (tool.name(), &tool.value)).collect();
    let tools = definitions.entries().iter().map(|tool| {
        let settled = old
            .get(tool.name())
            .map(|old| settle_tool(tool.name(), &tool.value, old, server, entries));
        (tool.name(), settled.unwrap_or_else(|| tool.value.clone()))
    });
    file.set_definitions(object(tools));
}

/// The same for one item, with `old` as its pinned value.
pub fn settle_item(
    (section, name): (Section, &str),
    live: &Node,
    old: &Node,
    server: &str,
    entries: &[Volatile],
) -> Node {
    if section == Section::Tools {
        return settle_tool(name, live, old, server, entries);
    }
    let own = entries.iter().filter(|entry| entry.subject.matches(server));
    own.fold(live.clone(), |live, entry| match &entry.field[..] {
        [key] if key == section.word() => old.clone(),
        [key, step, rest @ ..] if key == section.word() && selects(step, name) => {
            restore(&live, old, rest)
        }
        _ => live,
    })
}

fn settle_tool(name: &str, live: &Node, old: &Node, server: &str, entries: &[Volatile]) -> Node {
    let mut live = live.clone();
    let full_name = format!("{server}__{name}");
    for entry in entries {
        if entry.subject.matches(&full_name) || entry.subject.matches(name) {
            live = restore(&live, old, &entry.field);
        }
    }
    live
}

/// `live` with the value at `path` taken from `old`, where `*` is any key or index. A field that
/// only one of them has is left alone: its coming or going is still a change.
fn restore(live: &Node, old: &Node, path: &[String]) -> Node {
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
