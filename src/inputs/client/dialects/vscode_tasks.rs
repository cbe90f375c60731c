//! What VS Code runs when a folder is opened.

use std::collections::HashMap;

use crate::grant::GrantKind::Autorun;
use crate::inputs::client::format::Keys;
use crate::inputs::client::graded::as_written;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::Decides;
use crate::inputs::client::settings::Setting;
use crate::syntax::{Node, one_or_many};

const SHARED_KEYS: Keys = &[
    "options", "windows", "linux", "osx", "command", "args", "inputs",
];

/// What stands beside `tasks` applies to each of them.
pub fn folder_open_tasks(reader: &mut ConfigReader, root: &Setting) {
    let tasks = root.value.get("tasks").map(Node::items).unwrap_or_default();
    let (mut pending, others): (Vec<&Node>, Vec<&Node>) =
        tasks.iter().partition(|task| runs_on_open(task));
    if !pending.is_empty() {
        for shared in SHARED_KEYS.iter().filter_map(|key| root.get(key)) {
            reader.apply(Decides(Autorun), &shared);
        }
    }
    let mut by_name: HashMap<String, Vec<&Node>> = HashMap::new();
    for task in others {
        by_name.entry(name_of(task)).or_default().push(task);
    }
    while let Some(task) = pending.pop() {
        reader.autorun("opening the folder", task);
        for needed in task.get("dependsOn").map(one_or_many).unwrap_or_default() {
            let name = needed
                .as_str()
                .map_or_else(|| name_of(needed), str::to_owned);
            pending.extend(by_name.remove(&name).unwrap_or_default());
        }
    }
}

fn runs_on_open(task: &Node) -> bool {
    let when = task
        .get("runOptions")
        .and_then(|options| options.get("runOn"));
    when.and_then(Node::as_str)
        .is_some_and(|when| !when.eq_ignore_ascii_case("default"))
}

fn name_of(task: &Node) -> String {
    let label = ["label", "taskName", "identifier"]
        .iter()
        .find_map(|key| task.get(key));
    match (label, task.get("script")) {
        (Some(label), _) => as_written(label),
        (None, Some(script)) => format!("npm: {}", as_written(script)),
        (None, None) => String::new(),
    }
}

/// One command, or a mapping from a name to each of several.
pub fn run_each(reader: &mut ConfigReader, setting: &Setting) {
    let trigger = format!("`{}`", setting.key());
    match setting.value.as_map() {
        Some(named) => named
            .iter()
            .for_each(|entry| reader.autorun(&trigger, &entry.value)),
        None => reader.autorun(&trigger, &setting.value),
    }
}
