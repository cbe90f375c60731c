//! Whether a pull request's own code is at the root when the agent starts. The agent obeys the
//! settings and hooks of whatever is there.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::conditions::has_any;
use super::job::Site;
use super::programs::{are_named_in, is_among};
use super::script::{assignment, shield_expressions};
use super::{AgentStep, Aspect, as_given};
use crate::grant::Power;
use crate::syntax::{Node, shell};
use crate::text::source::Text;
use crate::text::work::{Bounded, Work};

/// A revision with one of these in it is a pull request's.
#[rustfmt::skip]
const HEAD_MARKS: &[&str] = &[
    ".head", "refs/pull/", "merge_commit_sha", "GITHUB_HEAD_REF", "headRefName", "headRefOid",
];

/// The subcommands of `git` that put a revision's files in the working tree.
const MOVES: &str = "checkout cherry-pick merge pull rebase reset restore switch";

/// Follows a pull request's head through a job's steps.
struct Trail<'a> {
    site: &'a Site<'a>,
    work: &'a Work,
    /// The branches that hold it, and the variables, each with its `$`.
    holders: BTreeSet<String>,
}

pub fn read(agent: &mut AgentStep, site: &Site, work: &Work) -> Bounded<()> {
    let holders = BTreeSet::new();
    let mut trail = Trail {
        site,
        work,
        holders,
    };
    for step in site.earlier_steps().iter().chain([site.step]) {
        if let Some(head) = trail.step(step)? {
            let power = Power::Gives(SmolStr::default());
            agent.grant(Aspect::Checkout, power, head.value, head.span);
        }
    }
    Ok(())
}

impl Trail<'_> {
    fn step(&mut self, step: &Node) -> Bounded<Option<Text>> {
        let variables = &self.site.variables;
        for variable in step.get("env").map(Node::entries).unwrap_or_default() {
            let value = variables.expand(&as_given(&variable.value), self.work)?;
            self.assign(variable.name(), &value)?;
        }
        if let Some(mut revision) = revision_at_root(step) {
            revision.value = variables.expand(&revision, self.work)?.into();
            return Ok(self.is_head(&revision)?.then_some(revision));
        }
        let script = step.get("run").and_then(Node::as_text);
        let Some(script) = script.filter(|script| has_any(script, &["git", "gh "])) else {
            return Ok(None);
        };
        let split = shell::split(&shield_expressions(&variables.expand(&script, self.work)?));
        let mut commands: Vec<&Vec<String>> = split.pipelines.iter().flatten().collect();
        if std::ptr::eq(step, self.site.step) {
            let last = commands.iter().rposition(|it| are_named_in(&it.join(" ")));
            commands.truncate(last.map_or(usize::MAX, |index| index + 1));
        }
        for command in commands {
            if let Some(value) = self.command(command)? {
                let (value, span) = (value.into(), script.span);
                return Ok(Some(Text { value, span }));
            }
        }
        Ok(None)
    }

    /// What to call the command, if it checks the head out.
    fn command(&mut self, words: &[String]) -> Bounded<Option<String>> {
        let line = words.join(" ");
        let is_message = line.starts_with("echo ") || line.starts_with("printf ");
        if !is_message || line.contains("GITHUB_ENV") {
            for (name, value) in words.iter().filter_map(|word| assignment(word)) {
                self.assign(name, value)?;
            }
        }
        if is_message {
            return Ok(None);
        }
        if line.contains("gh pr checkout") {
            return Ok(Some("gh pr checkout".to_owned()));
        }
        // A script for another shell is one word, so the words are parted anew.
        let mut words = line.split_whitespace().skip_while(|word| *word != "git");
        let Some(verb) = words.find(|word| is_among(word, MOVES) || *word == "fetch") else {
            return Ok(None);
        };
        let (mut previous, mut has_head) = ("", false);
        for word in words {
            let is_new_branch = is_among(previous, "-b -B -c -C");
            if !is_new_branch && self.is_head(word)? {
                has_head = true;
                if let Some((_, branch)) = word.rsplit_once(':') {
                    self.holders.insert(branch_name(branch).to_owned());
                }
            }
            previous = word;
        }
        if has_head && verb == "fetch" {
            self.holders.insert("FETCH_HEAD".to_owned());
        }
        let keeps_files = verb == "fetch" || verb == "reset" && !line.contains("--hard");
        Ok((has_head && !keeps_files).then(|| format!("git {verb}")))
    }

    fn assign(&mut self, name: &str, value: &str) -> Bounded<()> {
        if self.is_head(value)? {
            self.holders.insert(format!("${name}"));
        }
        Ok(())
    }

    fn is_head(&self, word: &str) -> Bounded<bool> {
        if names_head(word) || self.holders.contains(branch_name(word)) {
            return Ok(true);
        }
        for rest in word.split('$').skip(1) {
            let rest = rest
                .trim_start_matches(['{', ' '])
                .trim_start_matches("env.");
            let name = rest
                .split(|it| !shell::is_in_name(it))
                .next()
                .unwrap_or_default();
            let value = self.site.variables.env(name).unwrap_or_default();
            self.work.spend(value.len())?;
            if names_head(value) || self.holders.contains(&format!("${name}")) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn branch_name(reference: &str) -> &str {
    let starts = ["refs/", "heads/", "remotes/"].into_iter();
    starts.fold(reference, |rest, start| {
        rest.strip_prefix(start).unwrap_or(rest)
    })
}

fn names_head(text: &str) -> bool {
    has_any(text, HEAD_MARKS) || text.trim_start_matches('+').starts_with("pull/")
}

fn revision_at_root(step: &Node) -> Option<Text> {
    let inputs = step.get("with")?;
    let path = inputs.get("path").and_then(Node::as_str);
    let path: String = path.unwrap_or_default().split_whitespace().collect();
    let mut folders = path.trim_start_matches("${{github.workspace}}").split('/');
    let is_at_root = folders.all(|folder| matches!(folder, "" | ".")) || path.contains("..");
    inputs.get("ref")?.as_text().filter(|_| is_at_root)
}
