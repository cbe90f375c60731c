//! End-to-end tests of the real binary. They are one crate so that they link once.

#![allow(clippy::unwrap_used, clippy::panic)]

mod adoption;
mod agent_files;
mod agents_in_ci;
mod bare;
mod client_configs;
mod conformance;
mod corpus;
mod diff;
mod digest;
mod edits;
mod flow_tools;
mod forbid;
mod gate;
mod github;
mod guard;
mod layers;
mod list;
mod log;
mod organisation;
mod probe;
mod properties;
mod reach;
mod reading;
mod real_clients;
mod reports;
mod rule_examples;
mod servers;
mod snapshots;
mod summary;
mod support;
mod terminal;
mod tool_rules;
