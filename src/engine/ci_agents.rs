//! What a revision's workflows lead to: the local workflows and actions that they call, and the
//! files that they hand to an agent.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::document::{Content, Document};
use crate::finding::{Finding, Findings, Severity};
use crate::inputs::Kind;
use crate::inputs::agent_workflow::{self, AgentWorkflow, Callees, Reading, Tree};
use crate::inputs::client::{self, ClientConfig, Name, Topic};
use crate::policy::Policy;
use crate::revision::{Contents, Revision, Target};
use crate::rules;
use crate::text::source::Source;
use crate::text::work::{OverLimit, Work};

/// For following all the calls of one revision: a fraction of a second.
const MOST_STEPS: usize = 200_000_000;
const MOST_FILES_HANDED: usize = 1000;

#[derive(Default)]
pub struct CiAgents {
    /// The agents that calls lead to, by the workflow that makes the first call.
    pub called: Vec<AgentWorkflow>,
    /// By [`Reading::name`]. `None` for one that is missing or grants nothing.
    handed: BTreeMap<String, Option<ClientConfig>>,
    pub findings: Vec<Finding>,
    pub secrets: Vec<String>,
    /// Every path that was looked for, and where each link led.
    pub paths: BTreeSet<String>,
}

struct Opener<'a> {
    revision: &'a Revision,
    policy: &'a Policy,
    trees: HashMap<String, Option<Rc<Tree>>>,
    paths: BTreeSet<String>,
    bytes: usize,
    /// The first, after which nothing more is read.
    error: Option<anyhow::Error>,
}

enum Opened {
    Text(Arc<Source>),
    /// Holds what tells its contents from any other's.
    TooLarge(String),
}

impl CiAgents {
    pub fn of(documents: &[Arc<Document>], revision: &Revision, policy: &Policy) -> Result<Self> {
        let workflows = documents.iter().filter(|it| it.kind == Kind::Workflow);
        let workflows: Vec<&Document> = workflows.map(|it| &**it).collect();
        let mut opener = Opener {
            revision,
            policy,
            trees: HashMap::new(),
            paths: BTreeSet::new(),
            bytes: 0,
            error: None,
        };
        let mut agents = Self {
            called: opener.follow_calls(&workflows)?,
            ..Self::default()
        };
        let mut findings = Findings::default();
        for workflow in &agents.called {
            rules::agent_workflows::check_exposure(workflow, &mut findings);
        }
        agents.findings = findings.into_vec();
        for reading in agents.readings(&workflows) {
            if !agents.handed.contains_key(&reading.name) && !policy.excludes(&reading.path) {
                let config = agents.read_handed(&reading, &mut opener)?;
                agents.handed.insert(reading.name, config);
            }
        }
        agents.paths = opener.paths;
        Ok(agents)
    }

    pub fn configs(&self) -> impl Iterator<Item = &ClientConfig> {
        self.handed.values().flatten()
    }

    /// A file that no agent is handed any more has lost its denials along with its agent.
    pub fn configs_still_handed_in<'a>(
        &'a self,
        head: &'a Self,
    ) -> impl Iterator<Item = &'a ClientConfig> {
        self.configs()
            .filter(|config| head.handed.contains_key(config.path.as_str()))
    }

    fn readings(&self, workflows: &[&Document]) -> Vec<Reading> {
        let own = workflows
            .iter()
            .filter_map(|document| match &document.content {
                Some(Content::Workflow(workflow)) => Some(workflow),
                _ => None,
            });
        let steps = own.chain(&self.called).flat_map(|workflow| &workflow.steps);
        let files: BTreeSet<_> = steps.flat_map(|step| &step.files).collect();
        files.into_iter().flat_map(|file| file.readings()).collect()
    }

    fn read_handed(
        &mut self,
        reading: &Reading,
        opener: &mut Opener,
    ) -> Result<Option<ClientConfig>> {
        if self.handed.len() == MOST_FILES_HANDED {
            let cause =
                format!("the workflows hand their agents more than {MOST_FILES_HANDED} files");
            return Err(OverLimit(cause).into());
        }
        let name = Name {
            path: &reading.name,
            owner: None,
        };
        let source = match opener.read(&reading.path)? {
            Some(Opened::Text(source)) => source,
            Some(Opened::TooLarge(identity)) => {
                let source = Source::new(&reading.path, "", opener.revision.side);
                return Ok(client::opaque(name, &source, &identity));
            }
            None => return Ok(None),
        };
        let mut document = Document::parse_as(name, Kind::Config, source, opener.policy);
        self.secrets.append(&mut document.secrets);
        let mut config = match document.content.take() {
            Some(Content::Config(config)) => Some(config),
            _ => client::opaque(name, &document.source, &document.source.digest()),
        };
        if reading.is_in_usual_place() {
            config = config.map(only_ignored);
        } else {
            // Earlier releases did not read these files, so no fault in one is an error.
            let faults = document.findings.into_iter();
            self.findings.extend(faults.map(at_most_a_warning));
        }
        Ok(config.map(with_ignored_keys_obeyed))
    }
}

fn at_most_a_warning(finding: Finding) -> Finding {
    match finding.severity {
        Severity::Note => finding,
        _ => finding.severity(Severity::Warning),
    }
}

/// All else in the file is judged under its own name.
fn only_ignored(mut config: ClientConfig) -> ClientConfig {
    config
        .grants
        .retain(|grant| matches!(grant.topic, Topic::Ignored { .. }));
    config.servers.clear();
    config.entries.clear();
    config.commands.clear();
    config
}

/// What a client ignores in a project's file, it obeys in one that it is handed.
fn with_ignored_keys_obeyed(mut config: ClientConfig) -> ClientConfig {
    for grant in &mut config.grants {
        if let Topic::Ignored { file, key } = grant.topic.clone() {
            grant.topic = Topic::Unexplained {
                file,
                keys: vec![key],
                item: None,
            };
        }
    }
    config
}

impl Opener<'_> {
    fn follow_calls(&mut self, workflows: &[&Document]) -> Result<Vec<AgentWorkflow>> {
        /// So that few trees are held at once.
        const BATCH: usize = 32;
        let work = Work::new(MOST_STEPS);
        let sources = workflows.iter().map(|document| &document.source);
        let callers: Vec<_> = sources
            .filter(|it| agent_workflow::may_call(&it.text))
            .collect();
        let mut called = Vec::new();
        for batch in callers.chunks(BATCH) {
            let trees: Vec<Tree> = batch.par_iter().map(|source| Tree::parse(source)).collect();
            for tree in &trees {
                called.extend(agent_workflow::read_calls(tree, self, &work));
            }
        }
        self.error.take().map_or(Ok(called), Err)
    }

    fn read(&mut self, path: &str) -> Result<Option<Opened>> {
        self.paths.insert(path.to_owned());
        let entry = match self.revision.resolve(path)? {
            Target::File(entry) => entry,
            Target::NotAFile(reached) => {
                self.paths.insert(reached);
                return Ok(None);
            }
            Target::Submodule(_) | Target::Unsafe(_) => return Ok(None),
        };
        self.paths.insert(entry.path.clone());
        let (store, limits) = (&self.revision.store, &self.policy.limits);
        let Contents::Bytes(bytes) = store.read(&entry, limits.parse.max_bytes)? else {
            let id = store.blob_id(&entry).map(|id| id.to_string());
            let side = self.revision.side;
            return Ok(Some(Opened::TooLarge(
                id.unwrap_or_else(|| format!("{side:?}")),
            )));
        };
        self.bytes += bytes.len();
        if self.bytes > limits.max_total_bytes {
            let cause = format!(
                "the files that the workflows name, such as {path}, are too large to check \
                 together; raise `limits.max_total_bytes` in the policy"
            );
            return Err(OverLimit(cause).into());
        }
        let text = String::from_utf8_lossy(&bytes);
        Ok(Some(Opened::Text(Source::new(
            &entry.path,
            text,
            self.revision.side,
        ))))
    }
}

impl Callees for Opener<'_> {
    fn open(&mut self, path: &str) -> Option<Rc<Tree>> {
        if self.error.is_none() && !self.trees.contains_key(path) {
            let tree = match self.read(path) {
                Ok(Some(Opened::Text(source))) => Some(Rc::new(Tree::parse(&source))),
                Ok(_) => None,
                Err(error) => {
                    self.error = Some(error);
                    None
                }
            };
            self.trees.insert(path.to_owned(), tree);
        }
        self.trees.get(path)?.clone()
    }
}
