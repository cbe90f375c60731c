//! What `lock` and `drift` share: live servers beside their pin files.

mod contact;
pub mod destination;
pub mod fleet;
pub mod listed;
pub mod options;
pub mod packages;
pub mod pin_file;
pub mod provenance;
pub mod run;
mod verdict;
pub mod volatile;
