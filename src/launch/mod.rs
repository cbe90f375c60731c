//! How a server is started or reached, and what its command line or URL really does.

pub mod address;
pub mod command;
pub mod package;
pub mod server;
pub mod variables;
