//! Which policy judges a change: the base's, until a maintainer consents to the head's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustix::fs::OFlags;

use super::Request;
use crate::finding::Finding;
use crate::launch::server::Skip;
use crate::policy::modules::check_allowlist_entry;
use crate::policy::{self, DEFAULT_PATH, Policy};
use crate::revision::folder::{Folder, read_file};
use crate::revision::{Contents, Revision, Target};
use crate::rules::policy::{self as rule, Unreadable};
use crate::syntax;
use crate::text::source::{Side, Source, Span, Text};
use crate::text::work::OverLimit;

const MAX_BYTES: usize = 1 << 20;
const MISNAMED: &str = ".github/flowpin.yaml";

#[derive(Clone)]
pub enum PolicyChoice {
    /// `.github/flowpin.yml`, if there is one.
    Default,
    /// A path under the root, read from each revision.
    Named(String),
    /// A file that is no part of the change, and so is trusted as it stands.
    Outside(PathBuf),
}

#[derive(Clone)]
pub struct Policies {
    pub in_force: Policy,
    /// The head's policy, if the change edits it and it is valid.
    pub proposed: Option<Policy>,
    /// The policy that the change started from, if it edits it.
    earlier: Option<Policy>,
    /// How the change breaks the policy file, or that it replaces a broken one.
    pub faults: Vec<Finding>,
}

type Loaded = Result<Option<Arc<Source>>, Box<Finding>>;

impl Policies {
    pub fn load(request: &Request) -> Result<Self> {
        let mut policies = Self::read(request)?;
        let path = policies
            .in_force
            .source()
            .map_or("the defaults", |source| &source.path);
        let edit = if policies.proposed.is_some() {
            ", as it was before this change"
        } else {
            ""
        };
        tracing::debug!("the policy is {path}{edit}");
        for module in &request.allowed_modules {
            check_allowlist_entry(module)
                .map_err(|message| anyhow!("--schema-ref-allow: {message}"))?;
            for policy in policies.all() {
                policy.allowed_modules.get_or_insert_default().push(Text {
                    value: module.into(),
                    span: Span::default(),
                });
            }
        }
        Ok(policies)
    }

    /// The same policies, with `adjust` done to each one's list of skipped servers.
    pub fn with_skips(&self, adjust: impl Fn(&mut Vec<Skip>)) -> Self {
        let mut adjusted = self.clone();
        adjusted
            .all()
            .for_each(|policy| adjust(&mut policy.skipped));
        adjusted
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Policy> {
        std::iter::once(&mut self.in_force)
            .chain(&mut self.proposed)
            .chain(&mut self.earlier)
    }

    pub fn of_head(&self) -> &Policy {
        self.proposed.as_ref().unwrap_or(&self.in_force)
    }

    pub fn of_base(&self) -> &Policy {
        self.earlier.as_ref().unwrap_or(&self.in_force)
    }

    pub fn unedited(in_force: Policy) -> Self {
        Self {
            in_force,
            proposed: None,
            earlier: None,
            faults: Vec::new(),
        }
    }

    /// A broken policy can judge nothing, so the defaults judge the change that mends it.
    fn mended(path: &str, proposed: Policy) -> Self {
        Self {
            in_force: Policy::default(),
            faults: vec![rule::mended(path, &proposed)],
            proposed: Some(proposed),
            earlier: None,
        }
    }

    fn read(request: &Request) -> Result<Self> {
        let path = match &request.policy {
            PolicyChoice::Default => DEFAULT_PATH,
            PolicyChoice::Named(path) => path,
            PolicyChoice::Outside(file) => return Ok(Self::unedited(read_outside(file)?)),
        };
        let head = read_from(&request.head, path)?;
        let base = request
            .base
            .as_ref()
            .map(|base| read_from(base, path))
            .transpose()?;
        let tip = request
            .base_tip
            .as_ref()
            .map(|tip| read_from(tip, path))
            .transpose()?;
        let mut all = std::iter::once(&head).chain(&base).chain(&tip);
        if matches!(request.policy, PolicyChoice::Named(_))
            && all.all(|file| matches!(file, Ok(None)))
        {
            bail!(
                "cannot read the policy {path}: there is no such file; correct the path, or commit it"
            );
        }
        let Some(base) = base else {
            return Ok(Self::unedited(require_valid(&head)?));
        };
        let judging = tip.as_ref().unwrap_or(&base);
        // Where the text is the same, the head's copy is the one that a finding can point at.
        let in_force = require_valid(if same_text(judging, &head) {
            &head
        } else {
            judging
        });
        if in_force.is_err() && !same_text(&base, &head) && !same_text(judging, &head) {
            return Ok(Self::mended(path, require_valid(&head)?));
        }
        let in_force = in_force?;
        if same_text(&base, &head) || same_text(judging, &head) {
            return Ok(Self::unedited(in_force));
        }
        let earlier = parse(&base).unwrap_or_else(|_| in_force.clone());
        Ok(match parse(&head) {
            Ok(proposed) => Self {
                in_force,
                proposed: Some(proposed),
                earlier: Some(earlier),
                faults: Vec::new(),
            },
            Err(faults) => Self {
                faults: faults.into_iter().map(rule::broken).collect(),
                ..Self::unedited(in_force)
            },
        })
    }
}

/// The policy of the project in `root`, without listing the project.
pub fn read_in_folder(root: &Path) -> Result<Policy> {
    let folder = Folder {
        root: root.to_owned(),
        repository: None,
        named: vec![DEFAULT_PATH.to_owned(), MISNAMED.to_owned()],
        whole: false,
    };
    require_valid(&read_from(
        &Revision::open(folder, Side::Head)?,
        DEFAULT_PATH,
    )?)
}

pub fn read_outside(file: &Path) -> Result<Policy> {
    let name = file.to_string_lossy();
    let contents = read_file(file, MAX_BYTES, OFlags::empty())
        .with_context(|| format!("cannot read the policy {name}"))?;
    require_valid(&decode(&name, contents, Side::Head))
}

pub(super) fn same_text(a: &Loaded, b: &Loaded) -> bool {
    matches!((a, b), (Ok(a), Ok(b)) if a.as_ref().map(|a| &a.text) == b.as_ref().map(|b| &b.text))
}

fn unreadable(path: &str, side: Side, cause: &Unreadable) -> Loaded {
    Err(Box::new(rule::unreadable(path, side, cause)))
}

pub(super) fn decode(path: &str, contents: Contents, side: Side) -> Loaded {
    match contents {
        Contents::Bytes(bytes) => syntax::decode(path, bytes, side).map(Some),
        Contents::TooLarge(_) => unreadable(path, side, &Unreadable::TooLarge),
    }
}

pub(super) fn read_from(revision: &Revision, path: &str) -> Result<Loaded> {
    let target = match revision.resolve(path) {
        Err(error) if error.is::<OverLimit>() => {
            return Ok(unreadable(path, revision.side, &Unreadable::TooManyLinks));
        }
        target => target?,
    };
    Ok(match target {
        Target::File(entry) => decode(
            &entry.path,
            revision.store.read(&entry, MAX_BYTES)?,
            revision.side,
        ),
        Target::Unsafe(why) => unreadable(path, revision.side, &Unreadable::Unsafe(why)),
        Target::Submodule(_) => unreadable(path, revision.side, &Unreadable::InSubmodule),
        Target::NotAFile(_) if revision.entry(path).is_some() => {
            unreadable(path, revision.side, &Unreadable::BrokenLink)
        }
        // Passing under the defaults would look like passing under the policy.
        Target::NotAFile(_) if path == DEFAULT_PATH && revision.entry(MISNAMED).is_some() => {
            unreadable(MISNAMED, revision.side, &Unreadable::Misnamed)
        }
        Target::NotAFile(_) => Ok(None),
    })
}

fn parse(file: &Loaded) -> Result<Policy, Vec<Finding>> {
    match file {
        Ok(Some(source)) => policy::read(source),
        Ok(None) => Ok(Policy::default()),
        Err(fault) => Err(vec![(**fault).clone()]),
    }
}

pub(super) fn require_valid(file: &Loaded) -> Result<Policy> {
    parse(file).map_err(|mut faults| {
        faults.sort_by_key(|fault| fault.place.span);
        let (whose, way_out) = if faults
            .iter()
            .any(|fault| fault.place.source.side == Side::Base)
        {
            ("the base's", "; mend it in a change of its own")
        } else {
            ("the", "")
        };
        let lines = faults.iter().take(20).map(|fault| {
            let help = fault
                .help
                .as_ref()
                .map_or_else(String::new, |help| format!(" ({help})"));
            format!("\n  {}: {}{help}", fault.place, fault.message)
        });
        anyhow!(
            "{whose} policy is invalid{way_out}{}",
            lines.collect::<String>()
        )
    })
}
