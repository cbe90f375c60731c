//! Typed facts about one revision, and typed differences between two.

pub mod agent;
pub mod agent_workflows;
pub mod agents;
pub mod ci_agents;
mod custom_agents;
mod extensions;
pub mod flows;
pub mod grants;
pub mod pins;
pub mod policy;
pub mod reach;
mod server_shifts;
pub mod skills;
mod successors;
pub mod usage;
pub mod uses;
