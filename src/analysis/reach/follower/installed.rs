//! What a server runs from the repository's own dependencies, itself or through tasks and scripts.

use std::collections::HashSet;

use anyhow::Result;

use super::{Follower, MOST_STEPS, Origin, Reach};
use crate::analysis::reach::callers::{Caller, Purpose};
use crate::analysis::reach::code::Leads;
use crate::analysis::reach::files::Files;
use crate::launch::installed::Installed;
use crate::launch::server::Server;
use crate::revision::Revision;
use crate::shell::{Invocation, Walk};
use crate::text::file_types::{is_code, is_shell_script};
use crate::text::source::{Source, Text};
use crate::text::work::Work;

/// Follows each server by itself, as a script that several share counts for each of them.
pub struct Starts<'r> {
    files: Files<'r>,
    work: Work,
}

impl<'r> Starts<'r> {
    pub fn new(revision: &'r Revision) -> Self {
        Self {
            files: Files::new(revision),
            work: Work::new(MOST_STEPS),
        }
    }

    /// Whether there was too much to follow, so that answers may lack something.
    pub fn is_cut_short(&self) -> bool {
        self.work.spend(1).is_err()
    }

    /// What is likeliest to be the server itself comes first.
    pub fn of(&mut self, server: &Server) -> Result<Vec<Installed>> {
        let mut all = Vec::new();
        for caller in Caller::of_server(server) {
            let reach = Reach::follow([caller.clone()], &mut self.files, &self.work, None)?;
            all.extend(reach.installed);
            for (_, file) in reach.items.values() {
                if self.work.spend(file.source.text.len() / 8).is_ok() {
                    all.extend(started_by_code(&file.source));
                }
            }
            // A script may start whatever it is given.
            for invocation in (caller.walk.invocations.iter()).filter(|_| !reach.items.is_empty()) {
                for folder in &caller.folders {
                    all.extend(Installed::given_to(invocation, folder));
                }
            }
        }
        all.extend(Installed::of(server));
        let mut seen = HashSet::new();
        all.retain(|installed| seen.insert(installed.clone()));
        all.sort_by_key(|installed| installed.named);
        Ok(all)
    }
}

/// For an entry file in JavaScript or Python, which may only wrap the server.
fn started_by_code(source: &Source) -> Vec<Installed> {
    /// A larger file is a bundle of the application.
    const MOST_BYTES: usize = 128 << 10;
    if !is_code(&source.path) || is_shell_script(&source.path) || source.text.len() > MOST_BYTES {
        return Vec::new();
    }
    let leads = Leads::of(&source.text);
    let commands = leads.commands.iter().map(|it| it.trim_start_matches("_ "));
    let programs = leads.opened.iter().filter(|path| path.contains("bin/"));
    let mut all = Installed::spelt_in(&source.text, source.folder());
    for line in commands.chain(programs.map(String::as_str)) {
        for invocation in Walk::of(&Text::detached(line)).invocations {
            all.extend(Installed::serving(&invocation, source.folder()));
        }
    }
    all
}

impl Follower<'_, '_> {
    pub(super) fn note_installed(&mut self, invocation: &Invocation, origin: &Origin) {
        let (Purpose::Serves, Some(script)) = (origin.caller.purpose, &origin.script) else {
            return;
        };
        for folder in &origin.folders {
            if self.has_budget(1 + invocation.arguments.len()) {
                (self.reach.installed).extend(Installed::in_script(invocation, folder, script));
            }
        }
    }
}
