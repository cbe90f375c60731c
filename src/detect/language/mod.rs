//! Reads text as sentences of plain words, and finds word patterns in them.

pub mod fold;
mod marks;
pub mod pattern;
pub mod sentence;
mod vocabulary;
