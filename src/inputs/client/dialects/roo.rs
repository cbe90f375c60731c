//! Roo Code.

use super::Dialect;
use crate::inputs::client::format::Format;
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[Format::of_servers(".roo", &["mcp.json"], Variables::Braced)],
    approving_keys: &["alwaysAllow"],
    held_tools_key: Some("disabledTools"),
    off_keys: &["disabled"],
    ..Dialect::PLAIN
};
