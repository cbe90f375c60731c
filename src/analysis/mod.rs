//! Typed facts about one revision, and typed differences between two.

pub mod agent_workflows;
pub mod agents;
mod custom_agents;
mod extensions;
pub mod flows;
pub mod grants;
pub mod pins;
pub mod policy;
pub mod scripts;
mod server_shifts;
mod successors;
