//! Typed facts about one revision, and typed differences between two.

pub mod flows;
pub mod pins;
