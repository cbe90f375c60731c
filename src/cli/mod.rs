//! Arguments in, exit status out. Each command has a file.

mod action;
mod check;
mod diff;
mod drift;
mod explain;
mod guard;
mod home;
mod init;
mod list;
mod listing;
mod lock;
mod log;
mod output;
mod plan;
mod probe;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::report::{console, verbose};

/// A CI gate for what an AI agent may do.
///
/// Exit status: 0 passed, 1 gating findings, 2 could not check.
#[derive(Parser)]
#[command(name = "flowpin", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Log the root, policy, base, files and requests to stderr
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check agents' settings, hooks, skills, servers, CI jobs and flows, alone or against a base
    Check(check::Args),
    /// List servers and grants, or ask who may run a command or a package
    List(list::Args),
    /// Print when each grant came and went, in which commit, and by whom
    Log(log::Args),
    /// Ask servers for their tools, and write their pin files
    Lock(lock::Args),
    /// Compare live servers with their pin files
    Drift(drift::Args),
    /// Stand in front of an MCP server, and hold each call to its pins and the policy
    Guard(guard::Args),
    /// Explain the changes between two pin files or saved tools/list results
    Diff(diff::Args),
    /// Show what each step of a flow would do, running nothing
    Plan(plan::Args),
    /// Test whether a model can be talked into misusing the pinned tools, executing nothing
    Probe(probe::Args),
    /// Write a starter policy and workflows, overwriting nothing
    Init(init::Args),
    /// The container action's entry point, which takes its options from INPUT_* variables
    Action(action::Args),
    /// Explain one rule, or list them all
    Explain(explain::Args),
}

impl Command {
    fn run(self) -> Result<u8> {
        match self {
            Self::Check(args) => check::run(args),
            Self::List(args) => list::run(args),
            Self::Log(args) => log::run(&args),
            Self::Lock(args) => lock::run(&args),
            Self::Drift(args) => drift::run(&args),
            Self::Guard(args) => guard::run(&args),
            Self::Diff(args) => diff::run(&args),
            Self::Plan(args) => plan::run(&args),
            Self::Probe(args) => probe::run(args),
            Self::Init(args) => init::run(&args),
            Self::Action(args) => action::run(&args),
            Self::Explain(args) => explain::run(&args),
        }
    }
}

/// Trees are walked by recursion, as deep as `max_depth` may be set.
const STACK_BYTES: usize = 16 << 20;

pub fn run() -> ExitCode {
    home::restart_if_missing();
    let Arguments { command, verbose } = Arguments::parse();
    if verbose {
        verbose::enable();
    }
    let _ = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build_global();
    // A panic is a failure to check, and must have that status.
    match std::panic::catch_unwind(|| command.run()) {
        Ok(Ok(status)) => return ExitCode::from(status),
        Ok(Err(error)) => console::log_error(&error),
        Err(_) => console::log(
            "error",
            "flowpin failed; please report this with the input that caused it",
        ),
    }
    ExitCode::from(2)
}
