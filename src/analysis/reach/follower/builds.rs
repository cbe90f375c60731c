//! A build only reads its sources, unless something runs what it builds. That may be another hook.

use std::collections::HashSet;

use anyhow::Result;

use super::{Follower, Origin, Use};
use crate::analysis::reach::callers::Purpose;
use crate::analysis::reach::paths::Spelling;
use crate::shell::Invocation;
use crate::shell::programs::program_name;
use crate::text::words::is_among;

const OUTPUT_OPTIONS: &str = "-o --output --outfile --outdir --out-dir --outDir";
/// Where compilers put JavaScript, under the name that its source has.
const COMPILED_FOLDERS: &str = "dist build out lib";
/// Stands for a program's name that only the project's manifest gives. No file has this name.
const ANY_NAME: &str = "/";

#[derive(Default)]
pub struct Builds {
    /// Each as the command that would run its sources, with the names that its output may have.
    waiting: Vec<(Invocation, Origin, Vec<String>)>,
    /// The names of the programs that may run though the repository lacks them, and of their folders.
    absent_programs: HashSet<String>,
}

impl Follower<'_, '_> {
    pub(super) fn note_build(&mut self, invocation: &Invocation, origin: &Origin) {
        if let Some(run) = invocation.as_run_of_sources() {
            let names = output_names(invocation, &run);
            self.builds.waiting.push((run, origin.clone(), names));
        }
    }

    /// `word` may be run, and names no file of the repository.
    pub(super) fn note_absent_program(&mut self, word: &str) {
        let names = &mut self.builds.absent_programs;
        match Vec::from_iter(word.split(['/', '\\']))[..] {
            ["", "dev", ..] | [.., "..."] => {}
            // A system's folders, such as `/usr/bin`, say nothing of what built a program.
            ["", .., name] => names.extend([program_name(name)]),
            [folder, name]
                if !name.contains('.') && (folder == "." || folder.contains("PROJECT")) =>
            {
                names.extend([program_name(name), ANY_NAME.to_owned()]);
            }
            ref parts => names.extend(parts.iter().map(|part| program_name(part))),
        }
    }

    /// A hook that runs `dist/a.js` runs what `src/a.ts` says, whoever compiles it.
    pub(super) fn typescript_behind(
        &mut self,
        word: &str,
        is_committed: bool,
        origin: &Origin,
    ) -> Result<()> {
        let is_own = Spelling::of(word).is_some()
            && !word.starts_with('/')
            && !word.contains("node_modules");
        let is_hooks = is_own && origin.caller.purpose <= Purpose::Runs;
        let Some(stem) = word.strip_suffix("js").filter(|_| is_hooks) else {
            return Ok(());
        };
        let source = format!("{stem}ts");
        let parts: Vec<&str> = source.split('/').collect();
        let Some(index) = parts.iter().rposition(|it| is_among(it, COMPILED_FOLDERS)) else {
            return Ok(());
        };
        let (above, below) = (&parts[..index], &parts[index + 1..]);
        let mut is_found = false;
        for sources in ["src", "."] {
            let path = [above, &[sources], below].concat().join("/");
            is_found |= self.word(&path, Use::Interpreted, origin)?;
        }
        if !is_found && !is_committed {
            let anywhere = format!("$SOURCES/{}", below.join("/"));
            self.word(&anywhere, Use::Interpreted, origin)?;
        }
        Ok(())
    }

    /// Follows the builds whose output runs. Their sources may run what yet another build makes.
    pub(super) fn follow_builds(&mut self) -> Result<()> {
        while self.reach.unbounded.is_none() {
            let Builds {
                waiting,
                absent_programs,
            } = &mut self.builds;
            let is_run = |names: &[String]| names.iter().any(|it| absent_programs.contains(it));
            let Some(index) = waiting.iter().position(|(_, _, names)| is_run(names)) else {
                break;
            };
            let (run, mut origin, _) = waiting.swap_remove(index);
            self.invocation(&run, &mut origin)?;
            self.pending_scripts()?;
            if !self.has_budget(self.builds.waiting.len()) {
                self.reach.unbounded = Some(origin.caller);
            }
        }
        Ok(())
    }
}

/// The names of the file that `build` writes, or of a folder on the way to it.
fn output_names(build: &Invocation, run: &Invocation) -> Vec<String> {
    let name_of = |path: &str| program_name(path.trim_end_matches('/'));
    let mut names: Vec<String> = build.values_of(OUTPUT_OPTIONS).map(name_of).collect();
    if names.is_empty() && build.name == "go" {
        let sources = run.arguments.iter().skip(1);
        names.extend(sources.map(|it| name_of(it.trim_end_matches(".go"))));
    } else if names.is_empty() && !run.program.is_empty() {
        // Cargo, .NET and Swift have a folder for each profile.
        names.extend(["debug", "release"].map(str::to_owned));
    }
    for name in names.iter_mut().filter(|name| *name == ".") {
        ANY_NAME.clone_into(name);
    }
    names
}
