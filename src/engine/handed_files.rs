//! The files that a revision's workflows hand to an agent, read as its client's own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::document::{Content, Document};
use crate::analysis::ci_agents::CiAgents;
use crate::finding::{Finding, Severity};
use crate::inputs::Kind;
use crate::inputs::agent_workflow::Reading;
use crate::inputs::client::{self, ClientConfig, Name};
use crate::policy::Policy;
use crate::revision::{Contents, Entry, Revision, Target};
use crate::text::source::Source;
use crate::text::work::OverLimit;

const MOST_FILES: usize = 1000;

#[derive(Default)]
pub struct HandedFiles {
    /// By [`Reading::name`]. `None` for one that is missing or grants nothing.
    configs: BTreeMap<String, Option<ClientConfig>>,
    pub findings: Vec<Finding>,
    pub secrets: Vec<String>,
    /// Every path that was looked for, and where each link led.
    pub paths: BTreeSet<String>,
    bytes: usize,
}

impl HandedFiles {
    pub fn of(agents: &CiAgents, revision: &Revision, policy: &Policy) -> Result<Self> {
        let steps = agents.workflows().flat_map(|workflow| &workflow.steps);
        let named: BTreeSet<_> = steps.flat_map(|step| &step.files).collect();
        let mut files = Self::default();
        for reading in named.into_iter().flat_map(|file| file.readings()) {
            if files.configs.len() == MOST_FILES || files.bytes > policy.limits.max_total_bytes {
                let cause = format!(
                    "with {}, the workflows hand their agents too much to check; exclude some of it",
                    reading.path
                );
                return Err(OverLimit(cause).into());
            }
            if !policy.excludes(&reading.path) {
                let config = files.read(&reading, revision, policy)?;
                let config = config.map(|config| config.into_handed(reading.is_in_usual_place()));
                files.configs.insert(reading.name, config);
            }
        }
        Ok(files)
    }

    pub fn configs(&self) -> impl Iterator<Item = &ClientConfig> {
        self.configs.values().flatten()
    }

    /// A file that no agent is handed any more has lost its denials along with its agent.
    pub fn configs_still_in<'a>(
        &'a self,
        head: &'a Self,
    ) -> impl Iterator<Item = &'a ClientConfig> {
        self.configs()
            .filter(|config| head.configs.contains_key(config.path.as_str()))
    }

    fn read(
        &mut self,
        reading: &Reading,
        revision: &Revision,
        policy: &Policy,
    ) -> Result<Option<ClientConfig>> {
        self.paths.insert(reading.path.clone());
        let entry = match revision.resolve(&reading.path)? {
            Target::File(entry) => entry,
            Target::NotAFile(reached) => {
                self.paths.insert(reached);
                return Ok(None);
            }
            Target::Submodule(_) | Target::Unsafe(_) => return Ok(None),
        };
        self.paths.insert(entry.path.clone());
        let (side, name) = (
            revision.side,
            Name {
                path: &reading.name,
                owner: None,
            },
        );
        let Contents::Bytes(bytes) = revision.store.read(&entry, policy.limits.parse.max_bytes)?
        else {
            return Ok(unread(name, &reading.path, &entry, revision));
        };
        self.bytes += bytes.len();
        let source = Source::new(&entry.path, String::from_utf8_lossy(&bytes), side);
        let mut document = Document::parse_as(name, Kind::Config, source, policy);
        self.secrets.append(&mut document.secrets);
        // Nothing shows that such a file is meant for the client alone, so no fault in it is an error.
        for finding in document
            .findings
            .into_iter()
            .filter(|_| !reading.is_in_usual_place())
        {
            let severity = finding.severity.min(Severity::Warning);
            self.findings.push(finding.severity(severity));
        }
        Ok(match document.content {
            Some(Content::Config(config)) => Some(config),
            _ => client::opaque(name, &document.source, &document.source.digest()),
        })
    }
}

/// Stands for a config that was not read, so that only an edit to it needs review.
pub fn unread(name: Name, path: &str, entry: &Entry, revision: &Revision) -> Option<ClientConfig> {
    let id = revision.store.blob_id(entry).map(|id| id.to_string());
    let identity = id.unwrap_or_else(|| format!("{:?}", revision.side));
    client::opaque(name, &Source::new(path, "", revision.side), &identity)
}
