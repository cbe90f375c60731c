//! Roo Code, and Zoo Code, which continues it.

use super::{Dialect, others};
use crate::inputs::client::format::Format;
use crate::inputs::client::ignore_files::ignore_file;
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    folders: &[".roo"],
    formats: &[
        ignore_file(&[".rooignore"]),
        others::modes(&[".roomodes"]),
        others::modules(".roo/tools"),
        Format::of_servers(".roo", &["mcp.json"], Variables::Braced),
    ],
    approving_keys: &["alwaysAllow"],
    held_tools_key: Some("disabledTools"),
    off_keys: &["disabled"],
    ..Dialect::PLAIN
};
