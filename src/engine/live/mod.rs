//! What `lock` and `drift` share: live servers beside their pin files.

mod contact;
pub mod fleet;
pub mod listed;
pub mod options;
pub mod pin_file;
pub mod run;
mod volatile;
