//! The action, run as the runner runs it, against a loopback GitHub backed by a real repository.

mod audit;
mod authors;
mod consent;
mod drift;
mod events;
mod inputs;
mod job;
mod manifests;
mod mending;
mod mock;
mod native;
mod people;
mod probe;
mod pushes;
mod reading;
mod reporting;
mod rerun;
mod workflows;

const ALLOWLIST: &str = "schema_refs:\n  allow: [myapp]\n";
const WIDER: &str = "schema_refs:\n  allow: [myapp, other]\n";

/// A flow whose line 7 holds a ref that `ALLOWLIST` denies and `WIDER` allows.
fn denied(name: &str) -> String {
    crate::support::flow(name, "input_schema_ref: other.module:Model\n")
}
