//! No module uses one that `src/lib.rs` declares after it, and the largest have no circle inside.

use std::collections::{BTreeMap, BTreeSet};

use crate::corpus::files_in;
use crate::support::in_repository;

fn layers() -> Vec<String> {
    let root = std::fs::read_to_string(in_repository("src/lib.rs")).unwrap();
    let declared = root.lines().filter_map(|line| {
        let line = line.strip_prefix("pub ").unwrap_or(line);
        line.strip_prefix("mod ")?.strip_suffix(';')
    });
    declared.map(str::to_owned).collect()
}

/// The modules of `parent` that `text` names. `depth` is how many `super`s lead to `parent`.
fn modules_used<'a>(text: &'a str, parent: &str, depth: usize) -> Vec<&'a str> {
    let mut used = Vec::new();
    for start in [format!("{parent}::"), "super::".repeat(depth)] {
        for rest in text.split(&start).skip(1) {
            let paths = match rest.strip_prefix('{') {
                Some(group) => group.split('}').next().unwrap().split(',').collect(),
                None => vec![rest],
            };
            for path in paths {
                let mut words = path
                    .trim()
                    .split(|next: char| !next.is_alphanumeric() && next != '_');
                used.extend(words.next());
            }
        }
    }
    used
}

#[test]
fn a_module_uses_only_those_above_it() {
    let layers = layers();
    let mut uses = 0;
    for (path, bytes) in files_in(&in_repository("src")) {
        let Some(module) = path
            .strip_suffix(".rs")
            .filter(|&name| name != "lib" && name != "main")
        else {
            continue;
        };
        let parts: Vec<&str> = module.trim_end_matches("/mod").split('/').collect();
        let own = layers.iter().position(|layer| layer == parts[0]).unwrap();
        for used in modules_used(std::str::from_utf8(&bytes).unwrap(), "crate", parts.len()) {
            assert!(
                !layers[own + 1..].iter().any(|below| below == used),
                "src/{path} uses `{used}`"
            );
            uses += 1;
        }
    }
    assert!(uses > 500, "only {uses} imports were seen");
}

#[test]
fn analysis_and_engine_have_no_circle_inside() {
    let sources = files_in(&in_repository("src"));
    let folders = sources
        .iter()
        .filter_map(|(path, _)| path.strip_suffix("/mod.rs"));
    for layer in folders.filter(|it| it.starts_with("analysis") || it.starts_with("engine")) {
        let parent = format!("crate::{}", layer.replace('/', "::"));
        let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for (path, bytes) in files_in(&in_repository(&format!("src/{layer}"))) {
            let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
            let parts: Vec<&str> = module.split('/').collect();
            let text = std::str::from_utf8(&bytes).unwrap();
            let used = modules_used(text, &parent, parts.len());
            let others = used.into_iter().filter(|used| *used != parts[0]);
            uses.entry(parts[0].to_owned())
                .or_default()
                .extend(others.map(str::to_owned));
        }
        // What is left once every module that uses no other has been peeled off is a circle.
        while let Some((leaf, _)) = uses
            .iter()
            .find(|(_, used)| !used.iter().any(|it| uses.contains_key(it)))
        {
            uses.remove(&leaf.clone());
        }
        assert!(uses.is_empty(), "{layer}: {uses:?}");
    }
}

#[test]
fn imports_are_seen_however_they_are_written() {
    let text = "use crate::{cli, engine::check};\nuse super::super::report;\ncrate::mcp::list()";
    assert_eq!(
        modules_used(text, "crate", 2),
        ["cli", "engine", "mcp", "report"]
    );
}
