//! opencode merges its files key by key before it reads any rule. So a later file can replace a
//! rule, and an earlier one can change the order of rules.

use std::collections::HashMap;

use indexmap::IndexMap;
use indexmap::map::Entry;
use smol_str::SmolStr;

use super::ClientConfig;
use super::heed::cast_doubt;
use super::opencode_rules::{Permission, READERS_EDIT_KEY, RuleWriter};
use super::topic::{AgentGrant, Topic, Verdict};
use crate::grant::{Grant, GrantKind, Level, Power};
use crate::text::source::Place;

/// The key of the grant for sessions that start in `plan` because `build` is not on offer.
pub const FALLBACK_KEY: &str = "(first agent)";

/// The doubt of a disabled agent's approvals.
const DISABLED: &str = "(disabled)";

pub type Ordered<T> = IndexMap<SmolStr, T>;

/// What one file, or several merged, say of permissions.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub project: Scope,
    pub agents: Ordered<Scope>,
    /// The older name for agents. These are merged last.
    pub modes: Ordered<Scope>,
    pub default_agent: Option<SmolStr>,
    /// For a Markdown file, the agent that it defines.
    pub defines: Option<SmolStr>,
}

/// The rules of a project or of an agent.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The project's older `tools`, which come before all of its `permission`.
    pub switches: Rules,
    pub rules: Rules,
    /// The second layout's rules, each with its tool and input.
    pub listed: Vec<(SmolStr, SmolStr, Action)>,
    /// `disable`, `hidden` and `mode`, each with its place if it keeps sessions from starting here.
    pub barriers: Ordered<Option<Place>>,
}

/// By tool.
#[derive(Clone, Debug, Default)]
pub struct Rules(pub Ordered<Cases>);

#[derive(Clone, Debug)]
pub enum Cases {
    All(Action),
    ByInput(Ordered<Action>),
}

#[derive(Clone, Debug)]
pub struct Action {
    pub verdict: Verdict,
    /// Whether it stands in `tools`, where `true` says no more than that the tool is on offer.
    pub is_switch: bool,
    pub place: Place,
}

impl Rules {
    /// A key keeps its first position and takes its last value.
    pub fn merge(&mut self, later: &Self) {
        for (tool, cases) in &later.0 {
            match (self.0.entry(tool.clone()), cases) {
                (Entry::Occupied(mut entry), Cases::ByInput(added)) => match entry.get_mut() {
                    Cases::ByInput(earlier) => earlier.extend(added.clone()),
                    earlier => *earlier = cases.clone(),
                },
                (entry, _) => drop(entry.insert_entry(cases.clone())),
            }
        }
    }
}

impl Scope {
    fn merge(&mut self, later: &Self) {
        self.switches.merge(&later.switches);
        self.rules.merge(&later.rules);
        self.listed.extend_from_slice(&later.listed);
        self.barriers.extend(later.barriers.clone());
    }

    fn barrier(&self) -> Option<&Place> {
        self.barriers.values().flatten().next()
    }

    fn is_disabled(&self) -> bool {
        self.barriers.get("disable").is_some_and(Option::is_some)
    }

    /// With `agent`, the rules follow the project's for that agent alone.
    pub fn write(&self, agent: Option<&str>, writer: &mut RuleWriter) {
        let mut rules = self.switches.clone();
        rules.merge(&self.rules);
        let mut write = |tool: &str, input: &str, action: &Action| {
            writer.add(&Permission {
                agent,
                tool,
                input,
                action,
            });
        };
        for (tool, cases) in &rules.0 {
            match cases {
                Cases::All(action) => write(tool, "*", action),
                Cases::ByInput(cases) => {
                    cases.iter().for_each(|(input, it)| write(tool, input, it))
                }
            }
        }
        for (tool, input, action) in &self.listed {
            write(tool, input, action);
        }
    }
}

impl Permissions {
    pub fn of_agent(name: &str, scope: Scope) -> Self {
        Self {
            agents: Ordered::from([(name.into(), scope)]),
            ..Self::default()
        }
    }

    fn merge(&mut self, later: &Self) {
        self.project.merge(&later.project);
        merge_scopes(&mut self.agents, &later.agents);
        merge_scopes(&mut self.modes, &later.modes);
        self.default_agent = later.default_agent.clone().or(self.default_agent.take());
    }

    pub fn grants(&self, holder: SmolStr) -> Vec<AgentGrant> {
        let mut agents = self.agents.clone();
        merge_scopes(&mut agents, &self.modes);
        let mut writer = RuleWriter::new(holder, self.default_agent.clone());
        self.project.write(None, &mut writer);
        let barrier = agents.get("build").and_then(Scope::barrier);
        let barrier = barrier.filter(|_| self.default_agent.is_none());
        for (name, scope) in &agents {
            let first = writer.grants.len();
            match barrier {
                Some(_) if name == "build" => scope.write(Some("build, by name"), &mut writer),
                _ => scope.write(Some(name), &mut writer),
            }
            if scope.is_disabled() {
                let is_approval = |grant: &&mut AgentGrant| Verdict::Allow.is_that_of(grant);
                let approvals = writer.grants[first..].iter_mut().filter(is_approval);
                approvals.for_each(|grant| grant.cast_doubt(DISABLED));
            }
        }
        if let Some(barrier) = barrier {
            fall_back(&agents, barrier, &mut writer);
        }
        writer.grants
    }
}

fn merge_scopes(earlier: &mut Ordered<Scope>, later: &Ordered<Scope>) {
    for (name, scope) in later {
        earlier.entry(name.clone()).or_default().merge(scope);
    }
}

/// Without `build`, a session starts in the first agent on offer, whose rules so take its place.
fn fall_back(agents: &Ordered<Scope>, barrier: &Place, writer: &mut RuleWriter) {
    let plan = agents.get("plan");
    if plan.is_some_and(|plan| plan.barrier().is_some()) {
        let mut others = agents.iter().filter(|(name, scope)| {
            scope.barrier().is_none() && !matches!(name.as_str(), "general" | "explore")
        });
        if let Some((_, first)) = others.next() {
            first.write(Some("build"), writer);
        }
        return;
    }
    let topic = Topic::Setting {
        kind: GrantKind::Sandbox,
        holder: writer.holder.clone(),
        key: FALLBACK_KEY.into(),
        item: None,
    };
    let power = Power::Level(Level {
        rank: 0,
        default: 1,
    });
    writer
        .grants
        .push(Grant::new(topic, power, "plan", barrier.clone()));
    if let Some(plan) = plan {
        plan.write(Some("build"), writer);
    }
}

/// The grants of `own`, with the rules of all the files merged.
pub fn grants(above: &[&ClientConfig], own: &[&ClientConfig]) -> Vec<AgentGrant> {
    let mut files = Vec::from_iter(above.iter().chain(own).copied());
    // Every `.opencode` comes after every plain folder, and the outermost of them wins.
    files.sort_by_key(|config| match config.order() {
        (true, _) => usize::MAX - config.session_folder().len(),
        (false, _) => 0,
    });
    let mut definitions: HashMap<_, usize> = HashMap::new();
    for definition in files.iter().filter_map(|config| definition_in(config)) {
        *definitions.entry(definition).or_default() += 1;
    }
    let (mut merged, mut unmerged) = (Permissions::default(), Vec::new());
    for config in files {
        // Of two files in one folder that define an agent, the client keeps whichever it finds last.
        if definition_in(config).is_some_and(|it| definitions[&it] > 1) {
            let mut rivals = config.layer.permissions.grants(SmolStr::default());
            cast_doubt(&mut rivals, &config.path);
            unmerged.append(&mut rivals);
        } else {
            merged.merge(&config.layer.permissions);
        }
    }
    let mut grants = merged.grants(SmolStr::default());
    grants.append(&mut unmerged);
    let others = own.iter().flat_map(|config| &config.grants);
    grants.extend(others.filter(|grant| !is_merged(grant)).cloned());
    grants
}

fn definition_in(config: &ClientConfig) -> Option<(&str, &SmolStr)> {
    Some((&config.project, config.layer.permissions.defines.as_ref()?))
}

/// Whether one file's grant comes from its [`Permissions`].
fn is_merged(grant: &AgentGrant) -> bool {
    let holder = match &grant.topic {
        Topic::Rules { holder, .. } if grant.server.is_none() => holder,
        Topic::Setting { holder, key, .. } if key == READERS_EDIT_KEY || key == FALLBACK_KEY => {
            holder
        }
        _ => return false,
    };
    holder.is_empty()
        && grant
            .doubt
            .as_ref()
            .is_none_or(|doubt| doubt.ends_with(DISABLED))
}
