//! How a server is started or reached, and what its command line or URL really does.

pub mod address;
mod assignments;
pub mod calls;
pub mod command;
pub mod loaders;
pub mod oauth;
pub mod package;
pub mod programs;
pub mod provenance;
pub mod public;
pub mod read_only;
pub mod runners;
pub mod server;
pub mod ties;
pub mod variables;
