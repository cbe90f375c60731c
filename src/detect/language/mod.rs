//! Reads text as sentences of plain words, and finds word patterns in them.

pub mod fold;
mod marks;
mod negation;
pub mod pattern;
mod phrases;
pub mod sentence;
mod styles;
