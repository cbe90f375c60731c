//! Whether a pull request's own code is at the root when the agent starts. The agent obeys the
//! settings and hooks of whatever is there.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::arguments::is_flag;
use super::conditions::has_any;
use super::job::Site;
use super::programs::{are_named_in, is_among};
use super::script::{DEEPEST, assignment, script_among, shield_expressions};
use super::{AgentStep, Aspect, as_given};
use crate::grant::Power;
use crate::launch::programs::program_name;
use crate::syntax::{Node, shell};
use crate::text::source::Text;
use crate::text::work::{Bounded, TooComplex, Work};

/// A revision with one of these in it is a pull request's.
#[rustfmt::skip]
const HEAD_MARKS: &[&str] = &[
    ".head", "refs/pull/", "merge_commit_sha", "GITHUB_HEAD_REF", "headRefName", "headRefOid",
];

/// The subcommands of `git` that put a revision's files in the working tree.
const MOVES: &str = "checkout cherry-pick merge pull rebase reset restore switch";

/// Those that give a revision a name.
const NAMERS: &str = "branch tag update-ref";
/// The options before a subcommand that take a value.
const GIT_OPTIONS: &str = "-C -c --git-dir --work-tree";

/// Follows a pull request's head through a job's steps.
struct Trail<'a> {
    site: &'a Site<'a>,
    work: &'a Work,
    /// The branches that hold it, and the variables, each with its `$`.
    holders: BTreeSet<String>,
    /// How the branches start that a refspec with a `*` fills.
    prefixes: Vec<String>,
}

pub fn read(agent: &mut AgentStep, site: &Site, work: &Work) -> Bounded<()> {
    let holders = BTreeSet::new();
    let mut trail = Trail {
        site,
        work,
        holders,
        prefixes: Vec::new(),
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
        if let Some(revision) = self.revision_at_root(step)? {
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
            if let Some(value) = self.command(command, 0)? {
                let (value, span) = (value.into(), script.span);
                return Ok(Some(Text { value, span }));
            }
        }
        Ok(None)
    }

    fn revision_at_root(&self, step: &Node) -> Bounded<Option<Text>> {
        let input = |name| step.get("with")?.get(name)?.as_text();
        let Some(mut revision) = input("ref") else {
            return Ok(None);
        };
        let variables = &self.site.variables;
        let path = variables.expand(&input("path").unwrap_or_default(), self.work)?;
        revision.value = variables.expand(&revision, self.work)?.into();
        Ok(may_be_root(&path).then_some(revision))
    }

    /// What to call the command, if it checks the head out.
    fn command(&mut self, words: &[String], depth: usize) -> Bounded<Option<String>> {
        let line = words.join(" ");
        self.work.spend(line.len())?;
        if depth > DEEPEST {
            return Err(TooComplex);
        }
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
        let Some(script) = inner_script(words) else {
            let start = words.iter().position(|word| program_name(word) == "git");
            return start.map_or(Ok(None), |start| self.git(&words[start + 1..]));
        };
        for inner in shell::split(&script).pipelines.iter().flatten() {
            if let Some(name) = self.command(inner, depth + 1)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn git(&mut self, mut words: &[String]) -> Bounded<Option<String>> {
        let mut is_at_root = true;
        let (verb, arguments) = loop {
            words = match words {
                [option, value, rest @ ..] if is_among(option, GIT_OPTIONS) => {
                    is_at_root &= option != "-C" || may_be_root(value);
                    rest
                }
                [option, rest @ ..] if is_flag(option) => rest,
                [verb, arguments @ ..] => break (verb.as_str(), arguments),
                [] => return Ok(None),
            };
        };
        let (mut previous, mut has_head) = ("", false);
        for word in arguments {
            let is_new_branch = is_among(previous, "-b -B -c -C");
            if !is_new_branch && self.is_head(word)? {
                has_head = true;
                if let Some((_, branch)) = word.rsplit_once(':') {
                    self.hold(branch);
                }
            }
            previous = word;
        }
        if !has_head {
            return Ok(None);
        }
        if verb == "fetch" {
            self.hold("FETCH_HEAD");
        } else if is_among(verb, NAMERS)
            && let Some(name) = arguments.iter().find(|word| !is_flag(word))
        {
            self.hold(name);
        }
        let is_soft = verb == "reset" && !arguments.iter().any(|word| word == "--hard");
        Ok((is_at_root && is_among(verb, MOVES) && !is_soft).then(|| format!("git {verb}")))
    }

    fn hold(&mut self, reference: &str) {
        let branch = branch_name(reference);
        // `git checkout` finds a remote's branch without the remote's name.
        let remote = reference.strip_prefix("refs/remotes/");
        let short = remote.and_then(|rest| Some(rest.split_once('/')?.1));
        let short = short.filter(|name| !name.starts_with('*'));
        for name in short.into_iter().chain([branch]) {
            match name.split_once('*') {
                Some((prefix, _)) => self.prefixes.push(prefix.to_owned()),
                None => {
                    self.holders.insert(name.to_owned());
                }
            }
        }
    }

    fn assign(&mut self, name: &str, value: &str) -> Bounded<()> {
        if self.is_head(value)? {
            self.holders.insert(format!("${name}"));
        }
        Ok(())
    }

    fn is_head(&self, word: &str) -> Bounded<bool> {
        // It may be a command that prints a revision, as in `$(git rev-parse FETCH_HEAD^0)`.
        for part in word.split([' ', '(', ')', '^', '"', '\'']) {
            self.work.spend(self.prefixes.len())?;
            let branch = branch_name(part);
            let is_held = self.holders.contains(branch)
                || self.prefixes.iter().any(|start| branch.starts_with(start));
            if is_held || names_head(part) {
                return Ok(true);
            }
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

/// What the command hands to another shell, or to a function that evaluates it.
fn inner_script(words: &[String]) -> Option<String> {
    match words {
        [first, rest @ ..] if is_among(first, "eval retry") => Some(rest.join(" ")),
        _ => script_among(words).map(str::to_owned),
    }
}

fn may_be_root(path: &str) -> bool {
    let mut folders = path.trim().split('/');
    let is_unknown = path.starts_with('/') || path.contains("..");
    is_unknown || folders.all(|name| matches!(name, "" | ".") || name.starts_with('$'))
}
