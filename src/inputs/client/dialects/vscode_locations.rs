//! The settings that tell VS Code where to find hooks, agents, prompt files and skills.

use crate::grant::GrantKind::{Autorun, Plugin, Sandbox};
use crate::grant::Power;
use crate::inputs::client::pointers::{Pointee, Pointer};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Setting;
use crate::syntax::Node;
use crate::text::paths::leaves_project;

/// The keys under `chat`, each a mapping from a path to whether it is on.
const LOCATIONS: &[(&str, Pointee)] = &[
    ("hookFilesLocations", Pointee::CopilotHooks),
    ("agentFilesLocations", Pointee::CopilotAgents),
    ("modeFilesLocations", Pointee::CopilotAgents),
    ("promptFilesLocations", Pointee::CopilotPrompts),
    ("agentSkillsLocations", Pointee::Skills),
];

/// Switching a place off may disarm the guards in it.
pub fn hook_locations(reader: &mut ConfigReader, setting: &Setting) {
    const USUAL: &[&str] = &[".github/hooks", ".claude/", "~/"];
    reader.read_switches(Autorun, setting);
    for place in setting.children() {
        let path = place.key().trim_start_matches("./");
        let is_usual = USUAL.iter().any(|start| path.starts_with(start));
        if is_usual && place.value.as_bool() == Some(false) {
            let (item, power) = (Some(place.key().into()), Power::Gives("".into()));
            let shown = format!("{}: false", place.key());
            reader.grade(Sandbox, setting, item, power, &shown, place.span());
        }
    }
}

/// The files in a folder of the project are read, and those at home are the user's own. Any other
/// place may hold what nobody has reviewed.
pub fn extension_locations(reader: &mut ConfigReader, setting: &Setting) {
    if setting.value.as_map().is_none() {
        return reader.unexplained(setting);
    }
    for place in setting.children() {
        let path = place.key();
        let inside = path.strip_prefix("~/").unwrap_or(path);
        let is_unread = leaves_project(inside) || inside.contains(['*', '?', '[', '{', ':']);
        if is_unread && place.value.as_bool() != Some(false) {
            let (item, power) = (Some(path.into()), Power::Gives("".into()));
            reader.grade(Plugin, setting, item, power, path, place.span());
        }
    }
}

pub fn named_files(settings: &Node, project: &str) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for &(key, pointee) in LOCATIONS {
        let nested = settings.get("chat").and_then(|chat| chat.get(key));
        let spellings = [settings.get(&format!("chat.{key}")), nested];
        let places = spellings.into_iter().flatten().flat_map(Node::entries);
        let on = places.filter(|place| place.value.as_bool() != Some(false));
        pointers.extend(on.filter_map(|place| pointee.at(place.name(), project, project)));
    }
    pointers
}

/// In a workspace file or a devcontainer.
pub fn embedded_named_files(root: &Node, folder: &str) -> Vec<Pointer> {
    let project = folder.split(".devcontainer").next().unwrap_or(folder);
    let editor = root
        .get("customizations")
        .and_then(|tools| tools.get("vscode"));
    let holders = [root].into_iter().chain(editor);
    holders
        .filter_map(|holder| holder.get("settings"))
        .flat_map(|settings| named_files(settings, project.trim_end_matches('/')))
        .collect()
}
