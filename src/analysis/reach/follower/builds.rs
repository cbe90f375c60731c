//! A build only reads its sources, unless something runs what it builds. That may be another hook.

use std::collections::HashSet;

use anyhow::Result;

use super::{Follower, Origin, Use};
use crate::analysis::reach::callers::Purpose;
use crate::shell::Invocation;
use crate::shell::programs::{Kind, identify, program_name};
use crate::text::words::is_among;

/// Where compilers put JavaScript, under the name that its source has.
const COMPILED_FOLDERS: &str = "dist build out lib";
/// Stands for the folder that a command starts in. No file or folder has this name.
const WORKING_FOLDER: &str = "/";

#[derive(Default)]
pub struct Builds {
    /// Each as the command that would run its sources, with the names that its output may have.
    waiting: Vec<(Invocation, Origin, Vec<String>)>,
    /// The names of the programs that run though the repository lacks them, and of their folders.
    absent_programs: HashSet<String>,
}

impl Follower<'_, '_> {
    pub(super) fn note_build(&mut self, invocation: &Invocation, origin: &Origin) {
        if let Some(run) = invocation.as_run_of_sources() {
            let names = output_names(invocation);
            self.builds.waiting.push((run, origin.clone(), names));
        }
    }

    /// `word` is run, and names no file of the repository.
    pub(super) fn absent_program(&mut self, word: &str, origin: &Origin) -> Result<()> {
        let parts: Vec<&str> = word.split(['/', '\\']).collect();
        let names = &mut self.builds.absent_programs;
        match parts[..] {
            _ if identify(word).1 != Kind::Unknown => {}
            // A system's folders, such as `/usr/bin`, say nothing of what built a program.
            ["", .., name] => names.extend([stem_of(name)]),
            [_, name] if word.starts_with(['.', '$']) => {
                names.extend([stem_of(name), WORKING_FOLDER.to_owned()]);
            }
            _ => names.extend(parts.iter().map(|part| stem_of(part))),
        }

        let compiled = parts.iter().rposition(|it| is_among(it, COMPILED_FOLDERS));
        let is_hook = origin.caller.purpose <= Purpose::Runs;
        if let Some(index) = compiled.filter(|_| is_hook && word.ends_with("js")) {
            for sources in ["src", "."] {
                let path = [&parts[..index], &[sources], &parts[index + 1..]].concat();
                self.word(&path.join("/"), Use::Interpreted, origin)?;
            }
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

/// An output is named after an option's value or a source, or else lies in the tool's usual folder.
fn output_names(build: &Invocation) -> Vec<String> {
    let usual_folder = match &*build.name {
        _ if build.has_argument("-o --output") => None,
        "go" => Some(WORKING_FOLDER),
        "cargo" => Some("target"),
        "dotnet" => Some("bin"),
        "swift" => Some(".build"),
        _ => None,
    };
    let words = build.arguments.iter().filter(|it| it.value != "build");
    let words = words.map(|word| word.rsplit('=').next().unwrap_or(word));
    let names = words.map(|path| stem_of(path.trim_end_matches('/')));
    let mut names: Vec<String> = names.filter(|name| name != ".").collect();
    names.extend(usual_folder.map(str::to_owned));
    names
}

/// `dist/Hook.js` and `src/hook.ts` are both `hook`.
fn stem_of(path: &str) -> String {
    let name = program_name(path);
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem.to_owned(),
        _ => name,
    }
}
