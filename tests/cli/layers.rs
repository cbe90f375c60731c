//! No module uses one that `src/lib.rs` declares after it.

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

/// The top-level modules that `text` names. `depth` is how many `super`s lead to the crate's root.
fn modules_used(text: &str, depth: usize) -> Vec<&str> {
    let mut used = Vec::new();
    for start in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in text.split(&start).skip(1) {
            let paths = match rest.strip_prefix('{') {
                Some(group) => group.split('}').next().unwrap().split(',').collect(),
                None => vec![rest],
            };
            for path in paths {
                let mut words = path.trim().split(|next: char| !next.is_alphanumeric());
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
        for used in modules_used(std::str::from_utf8(&bytes).unwrap(), parts.len()) {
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
fn imports_are_seen_however_they_are_written() {
    let text = "use crate::{cli, engine::check};\nuse super::super::report;\ncrate::mcp::list()";
    assert_eq!(modules_used(text, 2), ["cli", "engine", "mcp", "report"]);
}
