//! A list of plugins that people install from, and how firmly each is pinned.

use super::{json, named_items, plugin, without_keys};
use crate::grant::{Glob, GrantKind, PatternRule, Power, Wildcards, digest};
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::graded::as_written;
use crate::inputs::client::pointers::{Pointee, Pointer};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Allows, Harmless, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::Verdict;
use crate::syntax::Node;

const KEYS: Table = &[
    ("plugins", Read(plugins)),
    (
        "allowCrossMarketplaceDependenciesOn",
        Allows(GrantKind::Plugin),
    ),
    (
        "name owner description version metadata interface",
        Harmless,
    ),
];

const PIN_KEYS: Keys = &["sha", "sha256", "version"];

pub const fn format(folder: &'static str) -> Format {
    Format {
        pointers: Some(listed_plugins),
        ..json(folder, &["marketplace.json"], KEYS)
    }
}

/// The plugins in the repository, and the paths that their entries name.
fn listed_plugins(marketplace: &Node, folder: &str) -> Vec<Pointer> {
    let metadata = marketplace.get("metadata");
    let root = metadata.and_then(|metadata| metadata.get("pluginRoot")?.as_str());
    let entries = marketplace.get("plugins").map(Node::items);
    let mut pointers = Vec::new();
    for entry in entries.unwrap_or_default() {
        let Some(path) = entry.get("source").and_then(local_path) else {
            continue;
        };
        let path = match root {
            Some(root) if !path.starts_with('.') => format!("{root}/{path}"),
            _ => path.to_owned(),
        };
        if let Some(mut listed) = Pointee::Plugin.at(&path, folder, folder) {
            listed.project.clone_from(&listed.path);
            pointers.extend(plugin::component_paths(entry, &listed.path));
            pointers.push(listed);
        }
    }
    pointers
}

/// An entry may hold all that a manifest does.
fn plugins(reader: &mut ConfigReader, list: &Setting) {
    if list.value.as_list().is_none() {
        return reader.unexplained(list);
    }
    for entry in named_items(list) {
        if let Some(source) = entry.get("source") {
            read_source(reader, &source);
        }
        let value = without_keys(&entry.value, &["source", "policy"]);
        let (folder, first_command) = (
            entry
                .value
                .get("source")
                .and_then(local_path)
                .map(Into::into),
            reader.commands.len(),
        );
        reader.walk(&Setting { value, ..entry }, plugin::MANIFEST);
        // The entry's hooks run in the plugin's folder.
        for command in &mut reader.commands[first_command..] {
            command.folder.clone_from(&folder);
        }
    }
}

/// With no pin, a source stands for every version. So adding one narrows, and moving it widens.
fn read_source(reader: &mut ConfigReader, source: &Setting) {
    let node = &source.value;
    if local_path(node).is_some() {
        return;
    }
    if node.get("command").is_some() {
        return reader.autorun("the source of a plugin", node);
    }
    reader.note_sources(source);
    let key = pin_key(node);
    let pin = node.get(key);
    let is_exact = if key == "version" {
        is_release
    } else {
        is_hash
    };
    let exact = pin.and_then(Node::as_str).filter(|pin| is_exact(pin));
    let origin = match node.as_map() {
        Some(_) if exact.is_some() || pin.is_none() => digest(&without_keys(node, PIN_KEYS)),
        _ => digest(node),
    };
    let rule = Power::Rule(PatternRule {
        pattern: Glob::new(
            &format!("{origin}@{}", exact.unwrap_or("*")),
            Wildcards::Star,
        ),
        condition: None,
        level: Verdict::Allow.level(),
    });
    let address = ["repo", "url", "package"]
        .iter()
        .find_map(|key| node.get(key));
    let address = as_written(address.unwrap_or(node));
    let target = match exact {
        Some(pin) => format!("{address}@{pin}"),
        None => format!("{address}, unpinned"),
    };
    let span = pin.map_or(source.span(), |pin| pin.span);
    reader.grade(GrantKind::Plugin, source, None, rule, &target, span);
}

/// For a plugin in the repository, whose files are read on their own.
fn local_path(source: &Node) -> Option<&str> {
    let path = match source.get("source").and_then(Node::as_str) {
        Some("local") => source.get("path")?,
        Some("url") => source
            .get("url")
            .filter(|url| url.as_str().is_some_and(|it| it.starts_with("./")))?,
        _ => source,
    };
    path.as_str()
        .filter(|path| !path.contains(':') && !path.contains("..") && !path.starts_with('/'))
}

/// The one key that pins this kind of source. The client ignores the others.
fn pin_key(source: &Node) -> &'static str {
    match source.get("source").and_then(Node::as_str) {
        Some("npm" | "pip") => "version",
        Some("archive") => "sha256",
        _ => "sha",
    }
}

fn is_hash(pin: &str) -> bool {
    pin.len() >= 40 && pin.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A version that is neither a range nor a tag.
fn is_release(pin: &str) -> bool {
    let release = pin.split(['-', '+']).next().unwrap_or_default();
    let numbers: Vec<&str> = release.split('.').collect();
    numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
        && !pin.contains([' ', '*', '|'])
}
