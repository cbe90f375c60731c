//! GitHub: events, revisions through the API, consent, and reporting back.

mod activity;
pub mod api;
pub mod audit;
pub mod check_run;
pub mod checkout;
pub mod code_scanning;
pub mod comment;
pub mod commits;
pub mod consent;
pub mod drift_report;
pub mod event;
pub mod issues;
pub mod objects;
pub mod org_policy;
mod people;
pub mod posts;
pub mod push;
pub mod relevance;
pub mod rerun;
mod reviews;
mod timeline;

/// An environment variable, unless it is unset or blank.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}
