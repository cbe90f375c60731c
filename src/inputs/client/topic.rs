//! What the grants of a client config are about.

use smol_str::SmolStr;

use crate::grant::{Grant, GrantKind, Level};

pub type AgentGrant = Grant<Topic>;

/// Topics are compared among the files of one client in one project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Server {
        entry: EntryId,
        part: Part,
    },
    /// A list of rules on what may be used or started unasked.
    Rules {
        kind: GrantKind,
        /// The file, or "" where the client merges its files.
        holder: SmolStr,
        list: List,
    },
    /// A value that the client's table grades.
    Setting {
        kind: GrantKind,
        /// The file, or "" where the client merges its files.
        holder: SmolStr,
        key: SmolStr,
        /// For a list or mapping whose parts stand alone, one of them.
        item: Option<SmolStr>,
    },
    /// A variable that the client sets for itself and for all that it starts.
    Variable {
        /// The file, or "" where the client merges its files.
        holder: SmolStr,
        key: SmolStr,
        name: SmolStr,
    },
    /// Something that runs with nobody asked.
    Autorun {
        /// The file, or its folder where the client runs what any settings file there says.
        file: SmolStr,
        /// What starts it, as in "the `Stop` hook".
        trigger: SmolStr,
        /// Equal for two actions that do the same.
        action: SmolStr,
        role: Role,
    },
    /// A file of code that the client loads, or puts on the path.
    Code {
        file: SmolStr,
    },
    /// A key that the client does not obey in a project.
    Ignored {
        file: SmolStr,
        key: SmolStr,
    },
    /// A value that no row of the client's table grades or calls harmless.
    Unexplained {
        file: SmolStr,
        keys: Vec<SmolStr>,
        /// For a list whose order does not matter, one item.
        item: Option<SmolStr>,
    },
}

/// What matters about an autorun. All but the first are about a hook that can refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Runs,
    Guards,
    FailsClosed,
    /// How much less than a minute the client waits for it.
    ShortTimeout,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EntryId {
    pub file: SmolStr,
    pub section: SmolStr,
    pub name: SmolStr,
}

/// A part of a server's entry. Each keeps the key that it is written under, so that a spelling
/// which the client ignores never stands in for the one that it reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Exists,
    /// An entry that configures a server whose program another file or an extension gives.
    DefinedElsewhere,
    /// An entry that only switches off another file's server.
    OffElsewhere,
    Off {
        key: SmolStr,
    },
    Launch,
    Guard(GuardPart),
    Helper {
        key: SmolStr,
    },
    Variable {
        key: SmolStr,
        name: SmolStr,
    },
    Header {
        key: SmolStr,
        name: SmolStr,
    },
    /// Anything else that is known to decide what runs or what it receives, such as `cwd`.
    Setting {
        key: SmolStr,
    },
    Input {
        id: SmolStr,
    },
    Unexplained {
        keys: Vec<SmolStr>,
    },
}

/// What `flowpin guard`, in front of a server, is told to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuardPart {
    Pins,
    DryRun,
    Audit,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum List {
    /// An approval in any one of these is enough. What the client may not heed goes in a list of
    /// its own, named for its key, where it is still reported and can mask nothing.
    Approvals(SmolStr),
    /// Rules that come after the heeded approvals, for one agent alone.
    OfAgent(SmolStr),
    /// Rules that win over every approval of the same kind and holder, the strictest first.
    Overrides,
    /// A filter on what the model is offered at all.
    Offered,
}

/// From strictest to loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Deny,
    Ask,
    /// Left to the user's own settings, which may allow it.
    Unset,
    Allow,
}

impl List {
    /// The approvals that the client is known to heed.
    pub const HEEDED: Self = Self::Approvals(SmolStr::new_static(""));
}

impl Verdict {
    pub fn level(self) -> Level {
        Level {
            rank: self as u64,
            default: Self::Unset as u64,
        }
    }

    /// Whether `grant` is a rule with this verdict.
    pub fn is_that_of(self, grant: &AgentGrant) -> bool {
        grant
            .rule()
            .is_some_and(|rule| rule.level.rank == self as u64)
    }
}
