//! What `lock` and `drift` share: live servers beside their pin files.

mod clients;
mod contact;
pub mod destination;
pub mod fleet;
mod issuers;
pub mod listed;
pub mod options;
pub mod packages;
pub mod pin_file;
pub mod pin_names;
pub mod provenance;
mod received;
pub mod run;
mod variants;
mod verdict;
pub mod volatile;
