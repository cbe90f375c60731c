//! Kiro.

use super::{Dialect, agent_file};
use crate::inputs::client::format::Format;
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        Format::of_servers(".kiro/settings", &["mcp.json"], Variables::Braced),
        agent_file::format(".kiro/agents", &["*.json"]),
    ],
    approving_keys: &["autoApprove"],
    held_tools_key: Some("disabledTools"),
    off_keys: &["disabled"],
    file_reference: Some("file://"),
    ..Dialect::PLAIN
};
