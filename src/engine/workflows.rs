//! `policy-changed` for the workflow step that runs flowpin.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::finding::{Finding, Findings, Rule};
use crate::revision::{Contents, Entry as File, FileType, Revision};
use crate::syntax::{self, Budget, Entry, Language, Limits, Node, write};
use crate::text::paths::file_name;
use crate::text::source::{Place, Source, Span};
use crate::text::words::{join, quote};

const LIMITS: Limits = Limits {
    max_bytes: 1 << 20,
    max_nodes: 50_000,
    max_depth: 32,
    max_string_length: 1 << 20,
    max_steps: 0,
};
/// Each is compared with every other, and carries all that its job and workflow set.
const MAX_GATES: usize = 64;

/// What decides, from outside a step, whether it runs, how, and whether its failure counts. A job's
/// name is the name of the required check.
const JOB_KEYS: [&str; 8] = [
    "name",
    "if",
    "continue-on-error",
    "env",
    "needs",
    "strategy",
    "defaults",
    "container",
];
const WORKFLOW_KEYS: [&str; 2] = ["env", "defaults"];

/// A step that runs flowpin.
struct Gate {
    place: Place,
    job: String,
    /// By name, as in "the job's `if`".
    settings: BTreeMap<String, Setting>,
}

struct Setting {
    digest: [u8; 32],
    span: Span,
}

struct Workflow {
    source: Arc<Source>,
    /// `None` if the file cannot be read with certainty.
    gates: Option<Vec<Gate>>,
}

/// A workflow, or a composite action beside the workflows. They may lie above the root.
pub fn is_workflow(path: &str) -> bool {
    let Some(inside) = path.trim_start_matches("../").strip_prefix(".github/") else {
        return false;
    };
    let Some(stem) = inside.strip_suffix(".yml").or(inside.strip_suffix(".yaml")) else {
        return false;
    };
    stem.strip_prefix("workflows/")
        .is_some_and(|name| !name.contains('/'))
        || stem.ends_with("/action")
}

pub fn changes(base: &Revision, head: &Revision) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    // Read only if a gate's file is gone, to see whether it was renamed.
    let mut moved_to: Option<Vec<Gate>> = None;
    for file in workflows(base) {
        let twin = head
            .entry(&file.path)
            .filter(|twin| twin.file_type == FileType::Regular);
        if twin.is_some_and(|twin| file.blob_id().is_some() && twin.blob_id() == file.blob_id()) {
            continue;
        }
        let Some(old) = read(base, file)?.filter(|old| mentions_flowpin(&old.text)) else {
            continue;
        };
        let new = twin.map(|twin| read(head, twin)).transpose()?;
        if new
            .as_ref()
            .and_then(Option::as_ref)
            .is_some_and(|new| new.text == old.text)
        {
            continue;
        }
        let old = Workflow::parse(old);
        let new = new.map(|new| {
            Workflow::parse(new.unwrap_or_else(|| Source::new(&file.path, "", head.side)))
        });
        match (old.gates, new) {
            (Some(gates), _) if gates.is_empty() => {}
            (
                Some(old),
                Some(Workflow {
                    gates: Some(new), ..
                }),
            ) => findings.extend(compare(old, new)),
            (Some(old), None) => {
                if moved_to.is_none() {
                    moved_to = Some(added_gates(base, head)?);
                }
                let is_gone =
                    |gate: &&Gate| !moved_to.iter().flatten().any(|moved| moved.is_like(gate));
                findings.extend(old.iter().filter(is_gone).map(Gate::removal));
            }
            (_, new) => {
                let place = new.map_or(old.source, |new| new.source).at(Span::default());
                let message = "this workflow runs flowpin, and the change to it cannot be read with certainty";
                findings.push(Finding::new(Rule::PolicyChanged, place, message));
            }
        }
    }
    Ok(findings)
}

fn workflows(revision: &Revision) -> impl Iterator<Item = &File> {
    let files = revision
        .under(".github/")
        .iter()
        .chain(revision.under("../"));
    files.filter(|file| file.file_type == FileType::Regular && is_workflow(&file.path))
}

fn added_gates(base: &Revision, head: &Revision) -> Result<Vec<Gate>> {
    // A composite action runs only where a workflow names its folder, so moving one is a change.
    let is_added =
        |file: &&File| base.entry(&file.path).is_none() && file.path.contains(".github/workflows/");
    let mut gates = Vec::new();
    for file in workflows(head).filter(is_added).take(MAX_GATES) {
        let source = read(head, file)?.filter(|source| mentions_flowpin(&source.text));
        let found = source
            .and_then(|source| Workflow::parse(source).gates)
            .unwrap_or_default();
        gates.extend(found.into_iter().filter(|gate| !gate.job.is_empty()));
    }
    Ok(gates)
}

/// `None` for a file that is too large or is not UTF-8.
fn read(revision: &Revision, file: &File) -> Result<Option<Arc<Source>>> {
    Ok(match revision.store.read(file, LIMITS.max_bytes)? {
        Contents::Bytes(bytes) => syntax::decode(&file.path, bytes, revision.side).ok(),
        Contents::TooLarge(_) => None,
    })
}

/// `old` is not empty. A step added beside a gate could undo it, as by installing another binary.
fn compare(mut old: Vec<Gate>, mut new: Vec<Gate>) -> Vec<Finding> {
    old.retain(|gate| {
        new.iter()
            .position(|twin| twin.is_like(gate))
            .map(|index| new.remove(index))
            .is_none()
    });
    let mut findings = Vec::new();
    for gate in &old {
        let distance = |&index: &usize| {
            (
                new[index].job != gate.job,
                gate.differences(&new[index]).count(),
            )
        };
        findings.push(match (0..new.len()).min_by_key(distance) {
            Some(index) => gate.edit(&new.remove(index)),
            None => gate.removal(),
        });
    }
    let added = |gate: Gate| {
        let message = format!(
            "the change adds another step that runs flowpin{}",
            gate.in_job()
        );
        Finding::new(Rule::PolicyChanged, gate.place, message)
    };
    findings
        .into_iter()
        .chain(new.into_iter().map(added))
        .collect()
}

impl Gate {
    fn differences<'a>(&'a self, other: &'a Gate) -> impl Iterator<Item = &'a String> {
        let differs = |name: &&String| {
            let digest = |gate: &Gate| gate.settings.get(*name).map(|setting| setting.digest);
            digest(self) != digest(other)
        };
        let only_other = other
            .settings
            .keys()
            .filter(|name| !self.settings.contains_key(*name));
        self.settings.keys().filter(differs).chain(only_other)
    }

    fn is_like(&self, other: &Gate) -> bool {
        self.differences(other).next().is_none()
    }

    fn in_job(&self) -> String {
        if self.job.is_empty() {
            String::new()
        } else {
            format!(" in the job {}", quote(&self.job))
        }
    }

    fn removal(&self) -> Finding {
        let message = format!(
            "the change removes the step that runs flowpin{}",
            self.in_job()
        );
        Finding::new(Rule::PolicyChanged, self.place.clone(), message)
            .help("later changes would go unchecked; a maintainer must consent")
    }

    fn edit(&self, new: &Gate) -> Finding {
        let span = self
            .differences(new)
            .find_map(|name| new.settings.get(name))
            .map(|setting| setting.span);
        let message = format!(
            "the change alters how flowpin runs{}: {}",
            self.in_job(),
            join(self.differences(new), "and")
        );
        Finding::new(
            Rule::PolicyChanged,
            new.place.source.at(span.unwrap_or(new.place.span)),
            message,
        )
        .help("this could weaken or skip the check; a maintainer must consent")
    }

    fn set(&mut self, name: String, value: impl AsRef<[u8]>, span: Span) {
        self.settings.insert(
            name,
            Setting {
                digest: Sha256::digest(value).into(),
                span,
            },
        );
    }

    fn take<'a>(&mut self, owner: &str, entries: impl IntoIterator<Item = &'a Entry>) {
        for entry in entries {
            if matches!(entry.name(), "with" | "env") && entry.value.as_map().is_some() {
                for inner in entry.value.entries() {
                    let key = inner
                        .key
                        .as_str()
                        .map_or_else(|| inner.key.brief(), str::to_owned);
                    let name = format!("{owner} `{}.{key}`", entry.name());
                    self.set(name, write::canonical(&inner.value), inner.key.span);
                }
            } else {
                self.set(
                    format!("{owner} `{}`", entry.name()),
                    write::canonical(&entry.value),
                    entry.key.span,
                );
            }
        }
    }

    /// A job is skipped, and so passes, when a job that it needs is skipped.
    fn take_needed(&mut self, job: &Node, jobs: &HashMap<&str, &Node>) {
        let (mut pending, mut seen) = (vec![job], HashSet::new());
        while let Some(job) = pending.pop() {
            let Some(needs) = job.get("needs") else {
                continue;
            };
            for name in std::iter::once(needs)
                .chain(needs.items())
                .filter_map(Node::as_str)
            {
                let Some(needed) = jobs.get(name).filter(|_| seen.insert(name)) else {
                    continue;
                };
                let conditions = ["if", "needs"]
                    .into_iter()
                    .filter_map(|key| needed.entry(key));
                self.take(&format!("the needed job {}'s", quote(name)), conditions);
                pending.push(needed);
            }
        }
    }
}

impl Workflow {
    fn parse(source: Arc<Source>) -> Self {
        let mut faults = Findings::default();
        let root = syntax::parse(
            &source,
            Language::Yaml,
            &mut Budget::new(LIMITS),
            &mut faults,
        );
        let root = root.filter(|root| faults.is_empty() && root.as_map().is_some());
        Self {
            gates: root.and_then(|root| gates(&source, &root)),
            source,
        }
    }
}

fn gates(source: &Arc<Source>, root: &Node) -> Option<Vec<Gate>> {
    let named = root.get("jobs").map(Node::entries).unwrap_or_default();
    let by_name: HashMap<&str, &Node> = named.iter().map(|job| (job.name(), &job.value)).collect();
    let jobs = named.iter().map(|job| (job.name(), &job.key, &job.value));
    let composite = root.entry("runs").map(|runs| ("", &runs.key, &runs.value));
    // YAML 1.1 reads a bare `on` as true.
    let is_on = |entry: &&Entry| {
        entry.name() == "on" || source.text.get(entry.key.span.range()) == Some("on")
    };
    let triggers = root.entries().iter().find(is_on);
    let mut gates = Vec::new();
    for (id, key, job) in jobs.chain(composite) {
        // A job that calls a reusable workflow is its own step.
        let steps = job
            .get("steps")
            .map_or(std::slice::from_ref(job), Node::items);
        for step in steps.iter().filter(|step| runs_flowpin(step)) {
            if gates.len() == MAX_GATES {
                return None;
            }
            let mut gate = Gate {
                place: source.at(step.anchor()),
                job: id.to_owned(),
                settings: BTreeMap::new(),
            };
            gate.take(
                "the step's",
                step.entries().iter().filter(|entry| entry.name() != "name"),
            );
            gate.take(
                "the job's",
                JOB_KEYS.iter().filter_map(|key| job.entry(key)),
            );
            gate.take(
                "the workflow's",
                WORKFLOW_KEYS.iter().filter_map(|key| root.entry(key)),
            );
            gate.take_needed(job, &by_name);
            gate.set("the job's id".to_owned(), id, key.span);
            if let Some(triggers) = triggers {
                take_triggers(&mut gate, triggers);
            }
            gates.push(gate);
        }
    }
    Some(gates)
}

/// `on: push`, `on: [push]` and `on: {push: }` are the same.
fn take_triggers(gate: &mut Gate, triggers: &Entry) {
    let name = |event: &str| format!("the trigger {}", quote(event));
    for event in std::iter::once(&triggers.value).chain(triggers.value.items()) {
        event
            .as_str()
            .into_iter()
            .for_each(|text| gate.set(name(text), "", event.span));
    }
    for event in triggers.value.entries() {
        let is_bare =
            event.value.is_null() || event.value.as_map().is_some_and(<[Entry]>::is_empty);
        let filters = if is_bare {
            String::new()
        } else {
            write::canonical(&event.value)
        };
        gate.set(name(event.name()), filters, event.key.span);
    }
}

fn mentions_flowpin(text: &str) -> bool {
    text.as_bytes()
        .windows(7)
        .any(|window| window.eq_ignore_ascii_case(b"flowpin"))
}

fn runs_flowpin(step: &Node) -> bool {
    let text = |key| step.get(key).and_then(Node::as_str).unwrap_or_default();
    let is_in_word = |character: char| character.is_alphanumeric() || "-_./".contains(character);
    let commands = text("run")
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let mut words = commands.flat_map(|line| line.split(move |character| !is_in_word(character)));
    mentions_flowpin(text("uses")) || words.any(|word| file_name(word) == "flowpin")
}
