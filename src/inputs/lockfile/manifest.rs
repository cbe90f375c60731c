//! What a project's manifest asks for, which is what gets installed where no lockfile agrees with it.

use std::sync::Arc;

use super::{Locked, Programs, split_spec};
use crate::launch::package::{Ecosystem, python_name};
use crate::syntax::{Node, write};
use crate::text::source::Source;
use crate::text::words::is_among;

/// Beside those with "dependencies" in their names, these tables choose releases.
const TABLES: &str = "dependency-groups overrides resolutions sources catalog catalogs";

/// Each entry's `version` is a range, or whatever else the manifest says of the package.
pub fn read(source: &Arc<Source>, root: &Node, ecosystem: Ecosystem) -> Vec<Locked> {
    let (mut all, mut pending) = (Vec::new(), vec![(root, false)]);
    while let Some((node, is_table)) = pending.pop() {
        for entry in node.entries() {
            let (key, value) = (entry.name(), &entry.value);
            let is_named_so = key.to_lowercase().ends_with("dependencies") || is_among(key, TABLES);
            pending.push((value, is_table || is_named_so));
            // A list is a group of requirements, and its key names no package.
            if is_table && value.items().is_empty() {
                let wanted = value.as_str().map(str::to_owned);
                let wanted = wanted.unwrap_or_else(|| write::canonical(value));
                all.push(declared(source, ecosystem, key, &wanted, value));
            }
        }
        for item in node.items().iter().filter(|_| is_table) {
            match item.as_str() {
                Some(requirement) => {
                    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
                    let rest = requirement.trim_start_matches(is_in_name);
                    let name = &requirement[..requirement.len() - rest.len()];
                    let range = rest.split_once(']').map_or(rest, |(_, range)| range);
                    let range = range.trim_matches([' ', '(', ')', '=']);
                    all.push(declared(source, ecosystem, name, range, item));
                }
                None => pending.push((item, true)),
            }
        }
    }
    all
}

fn declared(
    source: &Arc<Source>,
    ecosystem: Ecosystem,
    key: &str,
    wanted: &str,
    node: &Node,
) -> Locked {
    let (name, programs) = match ecosystem {
        Ecosystem::Python => (python_name(key), Programs::Unknown),
        // An override may be for `**/a`, `b>a` or `a@1`.
        _ => {
            let last = key
                .rsplit("**/")
                .next()
                .and_then(|it| it.rsplit('>').next());
            let (name, _) = split_spec(last.unwrap_or(key));
            (name.to_owned(), Programs::Unnamed)
        }
    };
    Locked {
        programs,
        is_own: wanted.starts_with("workspace:"),
        ..Locked::new(source, &name, wanted, node.span)
    }
}
