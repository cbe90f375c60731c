//! `lock` and `drift`: live servers beside their pin files.

pub mod listed;
pub mod pin_file;
pub mod site;
pub mod survey;
mod volatile;
