//! How a server is started or reached, and what its command line or URL really does.

pub mod address;
pub mod command;
pub mod contents;
pub mod guard;
pub mod installed;
pub mod oauth;
pub mod package;
pub mod provenance;
pub mod public;
pub mod server;
mod starter;
pub mod ties;
pub mod variables;
pub mod versions;
