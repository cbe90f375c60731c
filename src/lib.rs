//! flowpin: a CI gate for what an AI agent may do.
//!
//! The command line is the interface; [`run`] is the only public item.
//! The modules are layers: each uses only those above it here, and a test holds that.

// Sources and spans, words, paths, hosts and secrets.
mod text;

// Findings, and the table of rules.
mod finding;

// A folder or a commit, as a checkout would show it.
mod revision;

// Each input language into one spanned tree, under a budget.
mod syntax;

// JSON Schema, by meaning.
mod schema;

// A workflow's `${{ }}`, and what its conditions imply.
mod expression;

// Command lines and scripts, as the programs that they start.
mod shell;

// What a server's command or URL runs and reaches.
mod launch;

// What an agent may do, and the one comparison of it.
mod grant;

// The settings. It judges nothing.
mod policy;

// The kinds of file, and a reader for each.
mod inputs;

// Poisoning and hidden text.
mod detect;

// Typed facts about a revision, and typed differences between two.
mod analysis;

// From those to findings, in English.
mod rules;

// The formats, and all that is printed.
mod report;

// The HTTP client.
mod http;

// The list-only MCP client.
mod mcp;

// What a server's package holds, from the user's own package manager.
mod registry;

// The commands, as one pipeline.
mod engine;

// The proxy that enforces the pins and the policy.
mod guard;

// Tests of a model against the pinned tools.
mod probe;

// Events, consent and reporting back.
mod github;

// Arguments in, exit status out.
mod cli;

#[cfg(any(fuzzing, test))]
pub mod fuzzing;

/// Runs the command given by this process's arguments, and returns its exit status.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
