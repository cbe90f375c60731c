//! flowpin: a CI gate for what an AI agent may do.
//!
//! The command line is the interface; [`run`] is the only public item.

mod analysis;
mod cli;
mod detect;
mod engine;
mod finding;
#[cfg(fuzzing)]
pub mod fuzzing;
mod github;
mod http;
mod inputs;
mod launch;
mod mcp;
mod policy;
mod report;
mod revision;
mod rules;
mod schema;
mod syntax;
mod text;

/// Runs the command given by this process's arguments, and returns its exit status.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
