//! Whether a call to a pinned tool is allowed, needs a person or is denied.

use super::servers::Pinned;
use super::tools::ToolFacts;
use crate::inputs::catalog::Catalog;
use crate::policy::{Permission, Policy, SideEffect};

/// From loosest to strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ruling {
    Allowed,
    /// Destructive, and not allowed by name.
    Unvetted,
    Prompt,
    AboveCeiling {
        level: SideEffect,
        ceiling: SideEffect,
    },
    Denied,
}

impl Ruling {
    /// What `flowpin guard` does with a call to the tool of that name, while it matches its pin:
    /// the strictest that any of its pinned forms gets. With no pin, it refuses the call.
    pub fn of_name(catalog: &Catalog, name: &str, policy: &Policy) -> Option<Self> {
        let forms = catalog.forms_of(name);
        forms
            .map(|tool| Self::of_pinned(Pinned { catalog, tool }, policy))
            .max()
    }

    pub fn of_pinned(pinned: Pinned, policy: &Policy) -> Self {
        Self::of(&ToolFacts::of_pinned(pinned, policy), policy)
    }

    pub fn of(tool: &ToolFacts, policy: &Policy) -> Self {
        let permission = tool.permission.as_ref().map(|known| known.value);
        let level = tool.side_effects.as_ref().map(|known| known.value);
        match (permission, level.zip(policy.max_side_effect_level)) {
            (Some(Permission::Deny), _) => Self::Denied,
            (_, Some((level, ceiling))) if level > ceiling => Self::AboveCeiling { level, ceiling },
            (Some(Permission::Prompt), _) => Self::Prompt,
            _ if tool.is_unvetted() => Self::Unvetted,
            _ => Self::Allowed,
        }
    }

    pub fn permission(self) -> Permission {
        match self {
            Self::Allowed => Permission::Allow,
            Self::Unvetted | Self::Prompt => Permission::Prompt,
            Self::AboveCeiling { .. } | Self::Denied => Permission::Deny,
        }
    }
}

/// The reason, as a clause about the tool.
impl std::fmt::Display for Ruling {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Allowed => out.write_str("the policy allows it"),
            Self::Unvetted => out.write_str("it is destructive"),
            Self::Prompt => out.write_str("the policy marks it `prompt`"),
            Self::AboveCeiling { level, ceiling } => write!(
                out,
                "it is `{level}`, above the `max_side_effect_level` of `{ceiling}`"
            ),
            Self::Denied => out.write_str("it is denied by the policy"),
        }
    }
}
