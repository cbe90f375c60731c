//! Commands, paths and hosts as patterns that can be compared.
//!
//! A command is matched with a space after it, so that `ls *` takes `ls` and not `lsof`. A path is
//! matched with a `/` on both sides of each part, so that `**` may stand for no folder at all.

use smol_str::format_smolstr;

use super::approvals::Matched;
use crate::grant::{Glob, Wildcards};
use crate::text::paths::file_name;

/// Where a path that does not say so itself starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Project,
    /// Any folder of the project.
    AnyFolder,
    Home,
    Root,
}

impl Matched {
    fn of_tool(tool: &str, argument: Glob, shown: &str) -> Self {
        Self {
            pattern: Glob::new(&format!("{tool}:"), Wildcards::None).followed_by(argument),
            condition: None,
            server: None,
            shown: shown.into(),
        }
    }

    /// Every use of one of the client's own tools.
    pub fn any_use(tool: &str, shown: &str) -> Self {
        Self::of_tool(tool, Glob::everything(), shown)
    }

    pub fn argument(tool: &str, pattern: &str, wildcards: Wildcards, shown: &str) -> Self {
        Self::of_tool(tool, Glob::new(pattern, wildcards), shown)
    }

    /// A whole command line. A final ` *` may match nothing if it is the only wildcard.
    pub fn command(shell: &str, pattern: &str, wildcards: Wildcards) -> Self {
        let is_open = match pattern.strip_suffix('*') {
            Some(start) if start.ends_with(' ') => !start.contains('*'),
            // The space that ends a command must not stand in for one of its own characters.
            Some(start) => !start.trim_end_matches('*').ends_with([' ', '?']),
            None => false,
        };
        let end = if is_open { "" } else { " " };
        let line = Glob::new(pattern, wildcards).then(end, Wildcards::None);
        Self::of_tool(shell, line, pattern)
    }

    /// Every command that starts with these words.
    pub fn command_prefix(shell: &str, words: &str) -> Self {
        if words.is_empty() {
            return Self::any_use(shell, "*");
        }
        let line = Glob::new(words, Wildcards::None).then(" *", Wildcards::Star);
        Self::of_tool(shell, line, &format!("{words} *"))
    }

    /// A path as `.gitignore` has it, where whatever matches a folder takes all below it.
    pub fn ignore_pattern(tool: &str, start: Start, path: &str, shown: &str) -> Self {
        let is_dotted = |folder: &&str| file_name(folder).contains('.');
        let path = &path
            .strip_suffix("/*")
            .map_or(path.to_owned(), |it| format!("{it}/**"));
        let folder = path
            .strip_suffix('/')
            .or(path.strip_suffix("/**").filter(is_dotted));
        let pattern = match folder {
            // `.env/` leaves out a file of that name. A plain name is taken to be no file's.
            Some(folder) if !may_name_folder(file_name(folder)) => format!("{folder}/*/**"),
            _ if path.ends_with("/**") => path.to_owned(),
            _ => format!("{path}/**"),
        };
        Self::path(tool, start, &pattern, shown)
    }

    /// A path with `*` and `**`. One that ends in a plain name takes all below it.
    pub fn path(tool: &str, start: Start, path: &str, shown: &str) -> Self {
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let steps_up = parts.clone().filter(|part| *part == "..").count();
        let origin = match start {
            Start::Project | Start::AnyFolder => ".",
            Start::Home => "~",
            Start::Root => "",
        };
        // A path that climbs out is not under the place where it starts.
        let mut glob = Glob::new(&("^".repeat(steps_up) + origin), Wildcards::None);
        if start == Start::AnyFolder {
            glob = glob.followed_by(Glob::everything());
        }
        for part in parts {
            if part.contains(['[', '{', '\\', '!', '(']) {
                let some = Self::of_tool(tool, glob.followed_by(Glob::everything()), shown);
                return some.only_if(format_smolstr!("{origin}{path}"));
            }
            glob = match part {
                "**" => glob.followed_by(Glob::everything()),
                _ => glob.then(&format!("/{part}/"), Wildcards::WithinPart),
            };
        }
        if path.rsplit('/').next().is_some_and(may_name_folder) {
            glob = glob.followed_by(Glob::everything());
        }
        Self::of_tool(tool, glob, shown)
    }

    /// `*` is every host, a leading `*.` any depth, and any other `*` stays in one label.
    pub fn host(tool: &str, host: &str, shown: &str) -> Self {
        let labels = host.trim_end_matches('.').to_lowercase().replace('.', "/");
        let glob = match labels.strip_prefix('*') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                Glob::everything().then(rest, Wildcards::WithinPart)
            }
            _ => Glob::new(&labels, Wildcards::WithinPart),
        };
        Self::of_tool(tool, glob, shown)
    }
}

/// A name with a dot is taken for a file's, so that `.env*` covers `.env`.
fn may_name_folder(part: &str) -> bool {
    !part.contains(['*', '?', '.']) || matches!(part, "." | "..")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::text::work::Work;

    fn matches(pattern: &[u8], text: &[u8]) -> bool {
        match pattern.split_first() {
            None => text.is_empty(),
            Some((b'*', rest)) => (0..=text.len()).any(|taken| matches(rest, &text[taken..])),
            Some((&wanted, rest)) => {
                text.first()
                    .is_some_and(|&found| wanted == b'?' || wanted == found)
                    && matches(rest, &text[1..])
            }
        }
    }

    fn command_matches(rule: &str, command: &str) -> bool {
        let bare = rule.strip_suffix(" *").filter(|start| !start.contains('*'));
        bare == Some(command) || matches(rule.as_bytes(), command.as_bytes())
    }

    fn path_matches(rule: &[String], path: &[String], takes_all_below: bool) -> bool {
        match rule.split_first() {
            None => path.is_empty() || takes_all_below,
            Some((part, rest)) if part == "**" => {
                (0..=path.len()).any(|taken| path_matches(rest, &path[taken..], takes_all_below))
            }
            Some((part, rest)) => {
                path.first()
                    .is_some_and(|name| matches(part.as_bytes(), name.as_bytes()))
                    && path_matches(rest, &path[1..], takes_all_below)
            }
        }
    }

    /// What covers another takes all that the other does, and what shares a match may overlap.
    fn assert_sound([wide, narrow]: [Matched; 2], found: impl Iterator<Item = [bool; 2]>) {
        let work = Work::new(1 << 20);
        let covers = wide.pattern.covers(&narrow.pattern, &work).unwrap();
        let overlaps = wide.pattern.may_overlap(&narrow.pattern, &work).unwrap();
        for [by_wide, by_narrow] in found {
            assert!(!(covers && by_narrow && !by_wide));
            assert!(overlaps || !(by_wide && by_narrow));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(12),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_shell_rule_covers_another_only_if_it_takes_its_commands(
            rules in prop::array::uniform2("[ab*]{1,2}( [ab*]{1,2}){0,2}"),
            commands in prop::collection::vec("[ab]{1,2}( [ab]{1,2}){0,2}", 30),
        ) {
            assert_sound(
                rules.each_ref().map(|rule| Matched::command("Bash", rule, Wildcards::Star)),
                commands.iter().map(|command| {
                    rules.each_ref().map(|rule| command_matches(rule, command))
                }),
            );
        }

        #[test]
        fn a_path_rule_covers_another_only_if_it_takes_its_paths(
            rules in prop::array::uniform2(prop::collection::vec("[ab*?]{1,2}|\\*\\*", 1..4)),
            paths in prop::collection::vec(prop::collection::vec("[ab]{1,2}", 1..4), 30),
        ) {
            assert_sound(
                rules.each_ref().map(|rule| {
                    Matched::path("Edit", Start::Project, &rule.join("/"), "")
                }),
                paths.iter().map(|path| rules.each_ref().map(|rule| {
                    path_matches(rule, path, may_name_folder(&rule[rule.len() - 1]))
                })),
            );
        }
    }
}
