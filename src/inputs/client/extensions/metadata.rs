//! Front matter that no table knows. Authors add keys of their own freely, so a key passes if both
//! its name and the shape of its value say that it only describes the file.

use crate::inputs::client::format::Keys;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Setting;
use crate::syntax::{Node, one_or_many};
use crate::text::names;

/// Harmless whatever they hold, in any letter case and with or without `-` or `_` between words.
#[rustfmt::skip]
const DESCRIPTIVE: Keys = &[
    "name", "description", "argumenthint", "arguments", "args", "parameters", "inputs", "outputs",
    "whentouse", "userinvocable", "userinvokable", "model", "effort", "metadata", "license",
    "compatibility", "author", "authors", "examples", "tags", "triggers", "paths", "globs",
    "alwaysapply", "hidden", "deprecated", "experimental", "draft", "hidefromslashcommandtool",
    "capabilities", "changelog", "proactive", "requires", "requirements", "prerequisites",
    "dependencies", "dependson", "related", "relatedskills", "seealso", "references", "links",
    "source", "upstream", "maintainer", "maintainers", "contributors", "keywords", "categories",
    "expertise", "persona", "usage", "input", "output", "featured", "published", "public",
    "internal", "beta", "stable", "verified", "reviewed", "tested", "generated", "official",
    "optional", "required", "recommended", "interactive", "gitignored", "project", "thinking",
    "progressivedisclosure", "platforms", "languages", "toc", "sidebar",
];

/// A key with one of these words in its name may be a power that a client has just gained.
#[rustfmt::skip]
const WEIGHTY_WORDS: Keys = &[
    "allow", "allowed", "approval", "approve", "auto", "bash", "bypass", "cmd", "dangerously",
    "deny", "directories", "disallowed", "env", "environment", "exec", "hook", "hooks", "install",
    "mcp", "network", "permission", "permissions", "plugin", "plugins", "run", "sandbox", "script",
    "scripts", "server", "servers", "shell", "tool", "tools", "trust", "unsafe", "yolo",
];

pub fn other_key(reader: &mut ConfigReader, setting: &Setting) {
    let key = setting.key();
    let is_label = !is_weighty(key) && one_or_many(&setting.value).iter().all(is_plain);
    // No client has a key with a space in it, so that is a sentence with a colon.
    let is_prose = key.trim().contains(' ');
    let unnumbered = key.split('#').next().unwrap_or(key);
    let bare = unnumbered.replace(['-', '_'], "").to_ascii_lowercase();
    if !is_label && !is_prose && !DESCRIPTIVE.contains(&bare.as_str()) {
        reader.unexplained(setting);
    }
}

fn is_weighty(key: &str) -> bool {
    let mut words = names::split(key, |character| character.is_ascii_alphabetic());
    key == "---"
        || words.any(|word| {
            WEIGHTY_WORDS
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known))
        })
}

/// A switch that is on, or a mapping, configures something.
fn is_plain(value: &Node) -> bool {
    value.as_map().is_none() && value.as_list().is_none() && value.as_bool() != Some(true)
}
