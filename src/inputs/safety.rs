//! What running a tool or a flow can do.

use serde::Serialize;

use super::catalog::Tool;
use crate::policy::SideEffect;

/// The fields of ChainWeaver's safety contract that vary between MCP tools. For those it sets
/// `safe_to_retry` equal to `idempotent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Contract {
    pub side_effects: SideEffect,
    pub idempotent: bool,
}

/// As ChainWeaver's adapter derives it. A tool with no annotations is `external`.
pub fn from_annotations(tool: &Tool) -> Contract {
    let hint = |name| tool.hint(name).map(|hint| hint.value);
    let side_effects = match (hint("destructiveHint"), hint("readOnlyHint")) {
        (Some(true), _) => SideEffect::Destructive,
        (_, Some(true)) => SideEffect::Read,
        _ => SideEffect::External,
    };
    Contract {
        side_effects,
        idempotent: hint("idempotentHint").unwrap_or(side_effects.is_read_only()),
    }
}
