//! Paths inside a revision, which are relative and use `/`.

/// It runs many times for each file of a repository.
#[inline]
pub fn has_suffix(path: &str, suffix: &str) -> bool {
    let start = path.len().checked_sub(suffix.len());
    start.is_some_and(|start| path.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}

pub fn file_name(path: &str) -> &str {
    &path[last_slash(path).map_or(0, |slash| slash + 1)..]
}

/// A file's folder and each one above it, ending with the root, which is "".
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/')
        .map(|(end, _)| &path[..end])
        .chain([""])
}

/// Whether `path` is `folder` or lies inside it. Everything lies inside "".
pub fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// What the paths inside `folder` start with.
pub fn as_prefix(folder: &str) -> String {
    if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    }
}

/// Empty for a file at the root.
pub fn folder_of(path: &str) -> &str {
    &path[..last_slash(path).unwrap_or(0)]
}

fn last_slash(path: &str) -> Option<usize> {
    path.bytes().rposition(|byte| byte == b'/')
}

/// `path` as seen from `folder`, without `.` and `..`. `None` if it leads out of the root.
pub fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Whether the path that `text` starts with may lie outside the folder that it is relative to.
pub fn leaves_project(text: &str) -> bool {
    let path = text.split(['}', '"']).next().unwrap_or(text).trim_start();
    path.starts_with(['/', '~', '{', '$']) || path.split(['/', '\\']).any(|part| part == "..")
}
