//! The files above a project's root that still bear on it. A revision names them with `../`.

use crate::text::paths::is_within;

/// A file or folder, by its two names.
pub struct Outer {
    pub from_top: String,
    pub from_root: String,
}

impl Outer {
    /// The revision's name for `path`, which starts at the top, if it is this or lies inside it.
    pub fn name_of(&self, path: &str) -> Option<String> {
        let rest = path.strip_prefix(&self.from_top)?;
        is_within(path, &self.from_top).then(|| format!("{}{rest}", self.from_root))
    }
}

/// The workflows that run the gate are at the top, and each folder on the way may set attributes.
pub fn acts_from_above(root_prefix: &str) -> Vec<Outer> {
    let folders: Vec<&str> = root_prefix.split_terminator('/').collect();
    let mut outer = Vec::new();
    for depth in 0..folders.len() {
        let down: String = folders[..depth]
            .iter()
            .map(|name| format!("{name}/"))
            .collect();
        let up = "../".repeat(folders.len() - depth);
        let at_top = (depth == 0).then_some(".github");
        for name in at_top.into_iter().chain([".gitattributes"]) {
            outer.push(Outer {
                from_top: format!("{down}{name}"),
                from_root: format!("{up}{name}"),
            });
        }
    }
    outer
}

/// The revision's name for `path`, which starts at the top. `None` if it has no such file.
pub fn name_from_root(path: &str, root_prefix: &str) -> Option<String> {
    let above = || {
        acts_from_above(root_prefix)
            .iter()
            .find_map(|it| it.name_of(path))
    };
    path.strip_prefix(root_prefix)
        .map(str::to_owned)
        .or_else(above)
}

pub fn is_above_root(path: &str) -> bool {
    path.starts_with("../")
}
