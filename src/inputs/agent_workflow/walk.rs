//! Goes through a workflow's steps, and through the local workflows and actions that they call.

use std::rc::Rc;
use std::sync::Arc;

use super::actions::Action;
use super::job::{Job, Site};
use super::variables::Variables;
use super::{AgentStep, AgentWorkflow, Aspect, PassedInput, as_given, programs, remote, script};
use crate::finding::Findings;
use crate::grant::Power;
use crate::inputs::client::Client;
use crate::inputs::gate_workflow::LIMITS;
use crate::syntax::{self, Budget, Language, Node};
use crate::text::paths::joined;
use crate::text::source::{Source, Span};
use crate::text::work::{Bounded, TooComplex, Work};

/// Each carries all that its job and workflow set, and a moved one is compared with every other.
const MOST_AGENTS: usize = 64;
/// GitHub nests at most ten workflows, and as many actions.
const DEEPEST: usize = 20;
/// What reading one file's own steps may cost, for each of its bytes and besides.
const STEPS_PER_BYTE: usize = 400;
const STEPS_PER_FILE: usize = 2_000_000;
const STEPS_PER_SITE: usize = 200;

/// A workflow or an action, parsed.
pub struct Tree {
    source: Arc<Source>,
    root: Option<Node>,
}

pub trait Callees {
    /// `path` starts at the root.
    fn open(&mut self, path: &str) -> Option<Rc<Tree>>;
}

struct Walk<'w> {
    /// With them it looks only at the steps that calls lead to, and without only at the others.
    callees: Option<&'w mut dyn Callees>,
    work: &'w Work,
    opened: Vec<Arc<Source>>,
    found: Vec<AgentStep>,
}

impl Tree {
    pub fn parse(source: &Arc<Source>) -> Self {
        let (mut budget, mut faults) = (Budget::new(LIMITS), Findings::default());
        Self {
            source: Arc::clone(source),
            root: syntax::parse(source, Language::Workflow, &mut budget, &mut faults),
        }
    }
}

/// An escape in a quoted string can spell any name.
fn has_escape(text: &str) -> bool {
    let mut escapes = ["\\x", "\\u", "\\U", "\\\n", "\\\r", "\\/"].into_iter();
    escapes.any(|escape| text.contains(escape))
}

/// Whether a workflow may call a file of its own repository.
pub fn may_call(text: &str) -> bool {
    text.contains("./") || has_escape(text)
}

/// The agents that the file itself starts. `None` if there is none, whatever is wrong with it.
pub fn read(source: &Arc<Source>) -> Option<AgentWorkflow> {
    let text = &source.text;
    if !programs::are_named_in(text) && !remote::names_key(text) && !has_escape(text) {
        return None;
    }
    let work = Work::new(STEPS_PER_FILE + STEPS_PER_BYTE * text.len());
    match Tree::parse(source).root {
        Some(root) => Walk::new(None, &work).through(&root, source),
        None => Some(AgentWorkflow {
            steps: vec![unreadable(source, seems_to_start(text)?, &[])],
        }),
    }
}

/// The agents that the file starts through the repository's own workflows and actions.
pub fn read_calls(tree: &Tree, callees: &mut dyn Callees, work: &Work) -> Option<AgentWorkflow> {
    Walk::new(Some(callees), work).through(tree.root.as_ref()?, &tree.source)
}

/// For a file whose steps cannot be told apart.
fn seems_to_start(text: &str) -> Option<Client> {
    let by_action = Action::named_in(text).map(|action| action.client);
    by_action.or_else(|| {
        let mut lines = text.lines().filter(|line| programs::are_named_in(line));
        lines.find_map(|line| {
            let command = line.split_once("run:").map_or(line, |(_, rest)| rest);
            let command = command.trim().trim_start_matches(['"', '\'']);
            let work = Work::new(STEPS_PER_BYTE * line.len());
            let found = script::agents_in(command, &Variables::default(), &work).ok()?;
            Some(found.first()?.program.client)
        })
    })
}

/// GitHub may be more forgiving than flowpin, so any edit to these files will need review.
fn unreadable(source: &Arc<Source>, client: Client, callees: &[Arc<Source>]) -> AgentStep {
    let mut step = AgentStep::new(client, "", source.at(Span::default()));
    let digests: String = callees
        .iter()
        .chain([source])
        .map(|file| file.digest())
        .collect();
    let power = Power::Gives(digests.into());
    step.grant(
        Aspect::Unreadable,
        power,
        client.to_string(),
        Span::default(),
    );
    step
}

impl<'w> Walk<'w> {
    fn new(callees: Option<&'w mut dyn Callees>, work: &'w Work) -> Self {
        Self {
            callees,
            work,
            opened: Vec::new(),
            found: Vec::new(),
        }
    }

    fn through(mut self, root: &Node, source: &Arc<Source>) -> Option<AgentWorkflow> {
        let defaults = Variables::defaults_of(root);
        // What was left unread may hold an agent, so a file cannot hide one by being costly.
        if self.file(root, source, &defaults, None).is_err() {
            let client = self
                .found
                .first()
                .map_or(Client::Unknown, |agent| agent.client);
            self.found = vec![unreadable(source, client, &self.opened)];
        }
        (!self.found.is_empty()).then_some(AgentWorkflow { steps: self.found })
    }

    fn file(
        &mut self,
        root: &Node,
        source: &Arc<Source>,
        inherited: &Variables,
        caller: Option<&Site>,
    ) -> Bounded<()> {
        let wants_only_calls = self.callees.is_some() && caller.is_none();
        for job in Job::all_in(root, source) {
            let found_before = self.found.len();
            let mut key_holders = Vec::new();
            for step in job.steps() {
                self.work.spend(STEPS_PER_SITE)?;
                let Some(command) = step.get("uses").or_else(|| step.get("run")) else {
                    continue;
                };
                let local = step.get("uses").and_then(local_path);
                if wants_only_calls && local.is_none() {
                    continue;
                }
                self.work
                    .spend(root.entries().len() + job.node.entries().len())?;
                let site = Site {
                    job: &job,
                    step,
                    place: source.at(command.span),
                    variables: inherited.within([root, job.node, step], self.work)?,
                    caller,
                };
                if let Some(path) = local {
                    self.call(&site, &path)?;
                    continue;
                }
                self.step(&site, command.as_str().unwrap_or_default())?;
                let client = remote::agent_inheriting_key(job.node, step);
                key_holders.extend(client.map(|client| (site, client)));
            }
            // In a job that has an agent's key and shows no agent, any of these may be one.
            if self.found.len() == found_before {
                for (site, client) in key_holders {
                    self.add(&site, client, |_| Ok(()))?;
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, site: &Site, path: &str) -> Bounded<()> {
        let Some(tree) = self.open(site, path) else {
            return Ok(());
        };
        // GitHub runs nothing that calls itself.
        if site
            .outwards()
            .any(|outer| outer.job.source.path == tree.source.path)
        {
            return Ok(());
        }
        self.work.spend(self.opened.len())?;
        if !self
            .opened
            .iter()
            .any(|known| Arc::ptr_eq(known, &tree.source))
        {
            self.work.spend(tree.source.text.len())?;
            self.opened.push(Arc::clone(&tree.source));
        }
        if site.outwards().count() > DEEPEST {
            return Err(TooComplex);
        }
        match &tree.root {
            Some(root) => {
                let passed = Variables::passed_to(root, site, self.work)?;
                self.file(root, &tree.source, &passed, Some(site))
            }
            None => {
                self.work.spend(tree.source.text.len())?;
                seems_to_start(&tree.source.text).map_or(Ok(()), |_| Err(TooComplex))
            }
        }
    }

    fn open(&mut self, site: &Site, path: &str) -> Option<Rc<Tree>> {
        let callees = self.callees.as_mut()?;
        if site.is_whole_job() {
            return callees.open(path);
        }
        let mut names = ["action.yml", "action.yaml"].into_iter();
        names.find_map(|name| callees.open(&joined(path, name)?))
    }

    /// `command` is the site's `uses` or its `run`.
    fn step(&mut self, site: &Site, command: &str) -> Bounded<()> {
        let work = self.work;
        if site.step.get("uses").is_none() {
            return self.script(site, command);
        }
        if let Some(action) = Action::used_by(command) {
            self.add(site, action.client, |agent| {
                action.read_into(agent, site, work)
            })
        } else if let Some(client) = remote::agent_behind(command, site.step) {
            self.add(site, client, |agent| {
                remote::read_into(agent, command, site, work)
            })
        } else {
            Ok(())
        }
    }

    fn script(&mut self, site: &Site, script: &str) -> Bounded<()> {
        let shell = site
            .step
            .get("shell")
            .and_then(Node::as_str)
            .unwrap_or_default();
        let script = site.variables.expand(script, self.work)?;
        let may_name_agent =
            programs::are_named_in(&script) || site.variables.name_agent(self.work)?;
        let is_shell = !shell.starts_with("python") && !shell.starts_with("node");
        let mut lines = Vec::new();
        if may_name_agent && is_shell {
            lines = script::agents_in(&script, &site.variables, self.work)?;
        }
        if lines.is_empty()
            && let Some(client) = remote::agent_inheriting_key(site.step, site.step)
        {
            return self.add(site, client, |_| Ok(()));
        }
        for line in lines {
            self.add(site, line.program.client, |agent| {
                line.read_into(agent, site);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        site: &Site,
        client: Client,
        read_own: impl FnOnce(&mut AgentStep) -> Bounded<()>,
    ) -> Bounded<()> {
        if self.found.len() == MOST_AGENTS {
            return Err(TooComplex);
        }
        let first = site.outwards().last().unwrap_or(site);
        let mut agent = AgentStep::new(client, first.job.name, first.place.clone());
        site.read_into(&mut agent, self.work)?;
        read_own(&mut agent)?;
        if site.caller.is_some() {
            agent.place = first.place.clone();
        }
        let files = std::mem::take(&mut agent.files).into_iter();
        agent.files = files.filter_map(|file| file.located(site)).collect();
        for (inner, caller) in site.outwards().zip(site.outwards().skip(1)) {
            agent.callees.push(Arc::clone(inner.job.source));
            agent
                .inputs
                .extend(caller.inputs().iter().map(|input| PassedInput {
                    value: as_given(&input.value).value,
                    place: caller.job.source.at(input.value.span),
                }));
        }
        self.found.push(agent);
        Ok(())
    }
}

fn local_path(uses: &Node) -> Option<String> {
    joined("", uses.as_str()?.trim().strip_prefix("./")?)
}
