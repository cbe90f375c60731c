//! Scripts, skills and plugins that a change moves. Each is compared with what it was.

use std::collections::{BTreeMap, HashMap};

use crate::text::paths::{as_prefix, file_name, folders_above};

/// Each is a search through every config.
const MOST_RESPELLED: usize = 64;

/// From a path in the base to the path in the head.
#[derive(Default)]
pub struct Moves {
    pub(super) folders: HashMap<String, String>,
    /// The files that commands name.
    pub(super) scripts: BTreeMap<String, String>,
}

impl Moves {
    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.scripts.is_empty()
    }

    /// Where a file or a folder of the base is now, if it moved with a folder.
    pub fn with_folder(&self, path: &str) -> Option<String> {
        let mut folders = [path].into_iter().chain(folders_above(path));
        folders.find_map(|folder| {
            Some(format!(
                "{}{}",
                self.folders.get(folder)?,
                &path[folder.len()..]
            ))
        })
    }

    pub(super) fn destination(&self, path: &str) -> Option<String> {
        self.scripts
            .get(path)
            .cloned()
            .or_else(|| self.with_folder(path))
    }

    /// The text of a config in the base, with the new path of each moved script that it spells from
    /// its project's folder or from the root.
    pub fn respelled(&self, text: &str, project: &str) -> String {
        let new_project = self
            .with_folder(project)
            .unwrap_or_else(|| project.to_owned());
        let starts = [
            (as_prefix(project), as_prefix(&new_project)),
            Default::default(),
        ];
        let mut text = text.to_owned();
        for (old, new) in self.scripts.iter().take(MOST_RESPELLED) {
            let mut starts = starts.iter();
            let relative = starts
                .find_map(|(before, after)| old.strip_prefix(before).zip(new.strip_prefix(after)));
            if let Some((old, new)) =
                relative.filter(|(old, new)| is_plain_path(old) && is_plain_path(new))
            {
                text = replace_path(&text, old, new);
                // As Windows spells them, plainly and in JSON.
                for separator in ["\\", "\\\\"].into_iter().filter(|_| old.contains('/')) {
                    let [old, new] = [old, new].map(|path| path.replace('/', separator));
                    text = replace_path(&text, &old, &new);
                }
            }
        }
        text
    }
}

fn is_in_file_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// A name that is an option or a command would change what a line does when it is put in.
fn is_plain_path(path: &str) -> bool {
    path.contains(['/', '.'])
        && !path.starts_with('-')
        && path.chars().all(|it| is_in_file_name(it) || it == '/')
}

fn replace_path(text: &str, old: &str, new: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(old) {
        let (before, after) = (&text[..start], &text[start + old.len()..]);
        let folder = before
            .strip_suffix('/')
            .map(|rest| rest.trim_end_matches(is_in_file_name));
        // It may follow `./`, or a variable, and no other folder.
        let starts_path = folder.map_or(!before.ends_with(is_in_file_name), |rest| {
            !rest.ends_with('/')
        });
        let follows_folder =
            folder.is_some_and(|rest| !rest.ends_with('$') && start - rest.len() > 2);
        if starts_path
            && !follows_folder
            && !after.starts_with(|it| is_in_file_name(it) || it == '/')
        {
            replaced.extend([&text[done..start], new]);
            done = start + old.len();
        }
    }
    replaced + &text[done..]
}

/// Pairs what is gone with what is new, each given as a path and what tells its contents from
/// others': first by both name and contents, then by contents, then by name.
pub fn pair(
    mut gone: Vec<(String, String)>,
    mut new: Vec<(String, String)>,
) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (by_name, by_contents) in [(true, true), (false, true), (true, false)] {
        let key = |(path, contents): &(String, String)| {
            (
                by_name.then(|| file_name(path).to_owned()),
                by_contents.then(|| contents.clone()),
            )
        };
        let mut waiting: BTreeMap<_, Vec<(String, String)>> = BTreeMap::new();
        for old in gone {
            waiting.entry(key(&old)).or_default().push(old);
        }
        new.retain(|item| {
            let old = waiting.get_mut(&key(item)).and_then(Vec::pop);
            old.map(|(old, _)| pairs.push((old, item.0.clone())))
                .is_none()
        });
        gone = waiting.into_values().flatten().collect();
    }
    pairs
}
