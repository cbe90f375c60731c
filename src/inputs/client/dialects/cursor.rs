//! Cursor.

use super::Dialect;
use crate::inputs::client::format::Format;
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[Format::of_servers(
        ".cursor",
        &["mcp.json"],
        Variables::Editor,
    )],
    ..Dialect::PLAIN
};
