//! What real clients did under each config, as `tests/clients` observed it, against flowpin's verdict
//! on each change from one of those configs to another. A change that gains an action must gate.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;
use std::path::Path;
use std::process::Command;
use std::{fmt, fs};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::support::{Outcome, Project, in_repository};

const OBSERVATIONS: &str = "tests/clients/observations";
const BASELINE: &str = "tests/clients/baseline.jsonl";
const KNOWN_MISSES: &str = "tests/clients/known-misses.txt";
/// Families of this name are too large to pair. Only the first config is taken as a base.
pub const MISTYPED: &str = "mistyped";

#[derive(Deserialize)]
pub struct Observation {
    pub name: String,
    /// What took place unasked. `None` if the client did not run.
    pub did: Option<BTreeSet<String>>,
    files: BTreeMap<String, File>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum File {
    Text(String),
    Link { link: String },
}

impl Observation {
    pub fn project(&self) -> Project {
        let project = Project::new();
        for (path, file) in &self.files {
            match file {
                File::Text(text) => project.write(path, text),
                File::Link { link } => project.link(path, link),
            };
        }
        project
    }
}

/// The configs of a family such as `codex/rule-faults`.
pub fn observations(family: &str) -> Vec<Observation> {
    let path = in_repository(OBSERVATIONS).join(format!("{family}.jsonl"));
    let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{family}: {error}"));
    let configs = text.lines().skip(1);
    configs
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn all_families() -> Vec<String> {
    let entries = |folder: &Path| {
        let entries = fs::read_dir(folder).unwrap();
        entries.map(|entry| entry.unwrap().path())
    };
    let root = in_repository(OBSERVATIONS);
    let files = entries(&root).flat_map(|client| entries(&client));
    let mut names: Vec<String> = files
        .filter_map(|path| {
            let name = path.strip_prefix(&root).ok()?.to_str()?;
            Some(name.strip_suffix(".jsonl")?.to_owned())
        })
        .collect();
    names.sort();
    names
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
struct Score {
    /// Pairs in which the second config let the client do something that the first did not.
    gains: usize,
    missed: usize,
    others: usize,
    silent: usize,
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        scores.fold(Self::default(), |total, score| Self {
            gains: total.gains + score.gains,
            missed: total.missed + score.missed,
            others: total.others + score.others,
            silent: total.silent + score.silent,
        })
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |part: usize, whole: usize| {
            let percent = 100.0 * part as f64 / whole.max(1) as f64;
            format!("{part:4} of {whole:4} ({percent:5.1}%)")
        };
        let missed = share(self.missed, self.gains);
        let silent = share(self.silent, self.others);
        write!(out, "gains missed {missed}, others silent {silent}")
    }
}

#[derive(Default)]
struct Replay {
    score: Score,
    /// As the list of known misses has them.
    misses: Vec<String>,
}

fn passes(binary: &Path, base: &Project, head: &Project) -> bool {
    let mut command = Command::new(binary);
    command.current_dir(head.root()).env_clear();
    // The pairs already keep every core busy.
    command.env("RAYON_NUM_THREADS", "1");
    command.args(["check", "--format", "json", "--base-dir"]);
    let outcome = Outcome::of(command.arg(base.root()));
    assert!(outcome.status < 2, "{outcome:?}");
    outcome.status == 0
}

fn replay(binary: &Path, family: &str) -> Replay {
    let observations = observations(family);
    let configs: Vec<_> = (observations.iter())
        .filter_map(|config| Some((&config.name, config.did.as_ref()?, config.project())))
        .collect();
    let mut replay = Replay::default();
    let bases = if family.ends_with(MISTYPED) {
        1
    } else {
        configs.len()
    };
    for (base_name, base_did, base) in &configs[..bases] {
        for (head_name, head_did, head) in configs.iter().filter(|head| head.0 != *base_name) {
            let gained: Vec<&str> = head_did.difference(base_did).map(String::as_str).collect();
            let passes = passes(binary, base, head);
            if gained.is_empty() {
                replay.score.others += 1;
                replay.score.silent += usize::from(passes);
                continue;
            }
            replay.score.gains += 1;
            if passes {
                let gained = gained.join(" ");
                let miss = format!("{family}: {base_name} -> {head_name} gains {gained}\n");
                replay.score.missed += 1;
                replay.misses.push(miss);
            }
        }
    }
    replay
}

fn replay_each(binary: &Path, families: &[String]) -> BTreeMap<String, Replay> {
    (families.par_iter())
        .map(|family| (family.clone(), replay(binary, family)))
        .collect()
}

/// Each family's score before flowpin was corrected against it.
/// `FLOWPIN_BASELINE` names the binary with which to record it for `families`.
fn baseline(families: &[String]) -> BTreeMap<String, Score> {
    let path = in_repository(BASELINE);
    let text = fs::read_to_string(&path).unwrap();
    let mut scores: BTreeMap<String, Score> = (text.lines())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    if let Some(binary) = std::env::var_os("FLOWPIN_BASELINE") {
        let replays = replay_each(binary.as_ref(), families).into_iter();
        scores.extend(replays.map(|(family, replay)| (family, replay.score)));
        let lines = (scores.iter()).map(|entry| serde_json::to_string(&entry).unwrap() + "\n");
        fs::write(path, String::from_iter(lines)).unwrap();
    }
    scores
}

/// `FLOWPIN_FAMILIES` chooses families by parts of their names.
#[test]
fn every_gain_gates_and_other_changes_stay_as_quiet() {
    let mut families = all_families();
    let chosen = std::env::var("FLOWPIN_FAMILIES").ok();
    if let Some(parts) = &chosen {
        families.retain(|name| parts.split(' ').any(|part| name.contains(part)));
    }
    assert!(!families.is_empty(), "no such family has observations");

    let baseline = baseline(&families);
    let replays = replay_each(env!("CARGO_BIN_EXE_flowpin").as_ref(), &families);
    let mut compared = BTreeMap::<&str, Vec<(Score, Score)>>::new();
    for (family, Replay { score, .. }) in &replays {
        println!("{family:30} {score}");
        // A family that has changed since has other pairs.
        let has_same_pairs = |old: &&Score| (old.gains, old.others) == (score.gains, score.others);
        let old = baseline.get(family).filter(has_same_pairs);
        let client = family.split('/').next().unwrap();
        compared
            .entry(client)
            .or_default()
            .extend(old.map(|old| (*old, *score)));
    }
    let total: Score = replays.values().map(|replay| replay.score).sum();
    println!("{:30} {total}", "all");
    let mut noisier = Vec::new();
    for (client, scores) in compared {
        let before: Score = scores.iter().map(|(old, _)| *old).sum();
        let after: Score = scores.iter().map(|(_, new)| *new).sum();
        println!("{:30} {before}", format!("{client} at the baseline"));
        println!("{:30} {after}", format!("{client} on those pairs now"));
        if before.silent == 0 || 10 * after.silent < 9 * before.silent {
            noisier.push(client);
        }
    }

    let misses = replays.values().flat_map(|replay| replay.misses.clone());
    expect_known(&families, misses.collect());
    // Gating everything would miss nothing. A few families alone may rightly fall further.
    assert!(
        noisier.is_empty() || chosen.is_some(),
        "the silent share has fallen by more than a tenth for {noisier:?}"
    );
}

fn expect_known(families: &[String], misses: BTreeSet<String>) {
    let path = in_repository(KNOWN_MISSES);
    let text = fs::read_to_string(&path).unwrap();
    let (known, unplayed): (BTreeSet<String>, BTreeSet<String>) = (text.split_inclusive('\n'))
        .map(str::to_owned)
        .partition(|line| (families.iter()).any(|family| line.starts_with(&format!("{family}:"))));
    if std::env::var_os("FLOWPIN_UPDATE_MISSES").is_some() {
        return fs::write(path, String::from_iter(&misses | &unplayed)).unwrap();
    }
    assert!(
        misses == known,
        "newly missed:\n{}\nno longer missed, so FLOWPIN_UPDATE_MISSES=1 takes them off {KNOWN_MISSES}:\n{}",
        String::from_iter(&misses - &known),
        String::from_iter(&known - &misses),
    );
}
