//! `consent-bypass`: a tool that needs a person's approval would run without it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::analysis::agent::{Agent, MOST_STEPS, ToolApprovals, agents};
use crate::analysis::flows::ruling::Ruling;
use crate::finding::{Finding, Findings, Rule, Severity};
use crate::grant::{Glob, GrantKind, Wildcards};
use crate::inputs::catalog::{ASK_FLAG, Catalog, Tool};
use crate::inputs::client::{AgentGrant, Topic, Verdict};
use crate::inputs::{Pair, Project};
use crate::policy::{AnnotationTrust, DEFAULT_PATH, Permission, Policy, SideEffect};
use crate::syntax::Node;
use crate::text::source::{Place, Span};
use crate::text::words::quote;
use crate::text::work::{Bounded, Work};

/// Why a tool needs a person, and where that is said.
#[derive(Clone)]
struct Guard {
    reason: String,
    place: Option<Place>,
}

struct Check<'a> {
    policy: &'a Policy,
    /// What `flowpin guard` finds in a checkout: no organisation's policy, and no `--config`.
    guard_policy: &'a Policy,
    catalogs: HashMap<&'a str, Vec<&'a Catalog>>,
    work: Work,
}

pub fn check(project: &Project, policy: &Policy, own_policy: &Policy, findings: &mut Findings) {
    let defaults = Policy::default();
    let is_found = (own_policy.source()).is_some_and(|file| file.path.ends_with(DEFAULT_PATH));
    let mut check = Check {
        policy,
        guard_policy: if is_found { own_policy } else { &defaults },
        catalogs: HashMap::new(),
        work: Work::new(MOST_STEPS),
    };
    for &catalog in &project.catalogs {
        check
            .catalogs
            .entry(&catalog.server)
            .or_default()
            .push(catalog);
    }
    for agent in agents(&project.configs).values() {
        let Some(first) = tool_approvals(agent).next() else {
            continue;
        };
        if check.agent(agent, findings).is_err() {
            let message =
                "there are too many approvals and tools to compare, so these were not all checked";
            let finding = Finding::new(Rule::ConsentBypass, first.place.clone(), message)
                .severity(Severity::Review);
            findings.push(finding.help("approve fewer tools, by name").until_edited());
        }
    }
}

fn rules_of<'a>(
    agent: &Agent<'a>,
    wanted: GrantKind,
    verdict: Verdict,
) -> impl Iterator<Item = &'a AgentGrant> {
    agent.grants().filter(move |grant| {
        matches!(grant.topic, Topic::Rules { kind, .. } if kind == wanted)
            && verdict.is_that_of(grant)
    })
}

fn tool_approvals<'a>(agent: &Agent<'a>) -> impl Iterator<Item = &'a AgentGrant> {
    rules_of(agent, GrantKind::Tool, Verdict::Allow)
}

/// Whether each of the client's entries of that name starts `flowpin guard` with its own pins.
fn is_behind_guard(agent: &Agent, name: &str, work: &Work) -> Bounded<bool> {
    let servers = agent.configs.iter().flat_map(|config| &config.servers);
    work.spend(servers.clone().count())?;
    let mut entries = servers.filter(|entry| entry.name.value == name).peekable();
    Ok(entries.peek().is_some()
        && entries.all(|entry| {
            entry
                .guard
                .as_ref()
                .is_some_and(|guard| guard.is_as_reviewed)
        }))
}

impl<'a> Check<'a> {
    fn agent(&self, agent: &Agent<'a>, findings: &mut Findings) -> Bounded<()> {
        let rules = agent.rules(&self.work)?;
        let approvals = ToolApprovals::new(agent.client, &rules);
        let mut by_server: HashMap<Option<&str>, Vec<&str>> = HashMap::new();
        for approval in tool_approvals(agent) {
            by_server
                .entry(approval.server.as_deref())
                .or_default()
                .push(&approval.target);
        }
        for server in self.running_servers(agent)? {
            let mut named = by_server.get(&Some(server)).cloned().unwrap_or_default();
            let whole_names = by_server.get(&None).map_or(&[][..], Vec::as_slice);
            self.work.spend(1 + whole_names.len())?;
            let prefix = format!("{server}{}", agent.client.dialect().separator);
            named.extend(
                whole_names
                    .iter()
                    .filter_map(|name| name.strip_prefix(&prefix)),
            );

            let is_behind_guard = is_behind_guard(agent, server, &self.work)?;
            for (tool, guard) in self.guarded_tools(server, &named)? {
                self.work.spend(50)?;
                if is_behind_guard && !self.passes_the_guard(server, tool) {
                    continue;
                }
                for approval in approvals.approving(server, tool, &self.work)? {
                    self.work.spend(500)?;
                    findings.push(bypass(server, tool, &guard, approval));
                }
            }
        }
        Ok(())
    }

    /// Whether `flowpin guard` would pass on a call with nobody asked.
    fn passes_the_guard(&self, server: &str, tool: &str) -> bool {
        let mut catalogs = self.catalogs.get(server).into_iter().flatten();
        catalogs.any(|catalog| {
            Ruling::of_name(catalog, tool, self.guard_policy) == Some(Ruling::Allowed)
        })
    }

    fn running_servers(&self, agent: &Agent<'a>) -> Bounded<BTreeSet<&'a str>> {
        let entries: Vec<_> = agent
            .configs
            .iter()
            .flat_map(|config| &config.entries)
            .collect();
        let mut servers: BTreeSet<&str> = tool_approvals(agent)
            .filter_map(|grant| grant.server.as_deref())
            .collect();
        for entry in entries.iter().filter(|entry| entry.is_off) {
            servers.remove(&*entry.name);
        }
        servers.extend(
            entries
                .iter()
                .filter(|entry| !entry.is_off)
                .map(|entry| &*entry.name),
        );
        // With no servers of its own here, the client has them from its user's settings.
        if entries.is_empty() {
            self.work
                .spend(self.catalogs.len() + self.policy.tools.len())?;
            servers.extend(self.catalogs.keys());
            let in_policy = self
                .policy
                .tools
                .iter()
                .filter_map(|entry| entry.pattern.text.split_once("__"));
            servers.extend(
                in_policy
                    .map(|(server, _)| server)
                    .filter(|server| !server.contains(['*', '?'])),
            );
        }
        for stopped in rules_of(agent, GrantKind::Server, Verdict::Deny) {
            servers.remove(stopped.target.as_str());
        }
        Ok(servers)
    }

    /// The server's tools that need a person. A tool that is `named` in an approval need not be
    /// pinned for the policy to speak of it, and with no pins the policy's patterns stand for tools.
    fn guarded_tools(&self, server: &str, named: &[&'a str]) -> Bounded<BTreeMap<&'a str, Guard>> {
        let catalogs = self.catalogs.get(server).map_or(&[][..], Vec::as_slice);
        let mut unpinned = self.tools_in_policy(server)?;
        unpinned.retain(|tool| catalogs.is_empty() || !tool.contains(['*', '?', '[', '{']));
        unpinned.extend(named.iter().filter(|tool| !tool.contains(['*', '?'])));

        let mut guarded = BTreeMap::new();
        for tool in unpinned {
            guarded.extend(self.guard(server, tool, None)?.map(|guard| (tool, guard)));
        }
        for &catalog in catalogs {
            for tool in catalog.every_tool() {
                let guard = self.guard(server, &tool.name, Some((catalog, tool)))?;
                guarded.extend(guard.map(|guard| (&*tool.name, guard)));
            }
        }
        Ok(guarded)
    }

    fn tools_in_policy(&self, server: &str) -> Bounded<Vec<&'a str>> {
        let name = Glob::new(server, Wildcards::None);
        let mut tools = Vec::new();
        for entry in self.policy.tools.iter() {
            let key: &str = &entry.pattern.text;
            self.work.spend(1 + key.len())?;
            match key.split_once("__") {
                Some((own, tool))
                    if Glob::new(own, Wildcards::StarAndQuestionMark)
                        .covers(&name, &self.work)? =>
                {
                    tools.push(tool)
                }
                None if entry.pattern.is_glob() => tools.push(key),
                _ => {}
            }
        }
        Ok(tools)
    }

    fn guard(
        &self,
        server: &str,
        tool: &str,
        pin: Option<(&Catalog, &Tool)>,
    ) -> Bounded<Option<Guard>> {
        self.work.spend(20 + server.len() + tool.len())?;
        let treatment = self.policy.treatment(&format!("{server}__{tool}"));
        let (reason, entry) = match (treatment.permission, treatment.side_effects) {
            (Some((Permission::Allow, _)), _) => return Ok(None),
            (Some((permission, entry)), _) => {
                (format!("the policy marks it `{permission}`"), entry)
            }
            (None, Some((SideEffect::Destructive, entry))) => {
                ("the policy marks it destructive".to_owned(), entry)
            }
            (None, Some(_)) => return Ok(None),
            (None, None) => {
                return Ok(pin.and_then(|(catalog, tool)| self.own_warning(catalog, tool)));
            }
        };
        Ok(Some(Guard {
            reason,
            place: Some(entry.place.clone()),
        }))
    }

    fn own_warning(&self, catalog: &Catalog, tool: &Tool) -> Option<Guard> {
        let hint = tool.hint("destructiveHint")?;
        let is_believed = self.policy.annotation_trust != AnnotationTrust::Ignore;
        (hint.value && is_believed).then(|| Guard {
            reason: "its server marks it destructive".to_owned(),
            place: Some(catalog.source.at(hint.span)),
        })
    }
}

fn bypass(server: &str, tool: &str, guard: &Guard, approval: &AgentGrant) -> Finding {
    let message = format!(
        "{} of {} is approved unasked, but {}",
        quote(tool),
        quote(server),
        guard.reason
    );
    let finding = Finding::new(Rule::ConsentBypass, approval.place.clone(), message)
        .server(server)
        .tool(tool)
        .help("approve only the harmless tools, by name");
    match &guard.place {
        Some(place) => finding.related(place.clone(), "said here"),
        None => finding,
    }
}

fn ask_flag(tool: &Tool) -> Option<Span> {
    let flag: &Node = tool.field("_meta")?.get(ASK_FLAG)?;
    (flag.as_bool() == Some(true)).then_some(flag.span)
}

pub fn check_lost_flags(pair: &Pair<Catalog>, policy: &Policy, findings: &mut Findings) {
    let (Some(old), Some(new)) = (pair.old, pair.new) else {
        return;
    };
    for tool in new
        .tools
        .iter()
        .filter(|tool| tool.definition.is_some() && ask_flag(tool).is_none())
    {
        let Some(flag) = old.tool(&tool.name).and_then(ask_flag) else {
            continue;
        };
        let is_prompt = |catalog: &&Catalog| {
            let permission = policy
                .treatment(&format!("{}__{}", catalog.server, tool.name))
                .permission;
            matches!(permission, Some((Permission::Prompt, _)))
        };
        if [old, new].iter().any(is_prompt) {
            let message = format!(
                "{} of {} loses `{ASK_FLAG}`, so clients may stop asking, but the policy marks it `prompt`",
                quote(&tool.name),
                quote(&new.server)
            );
            findings.push(
                Finding::new(Rule::ConsentBypass, new.source.at(tool.anchor()), message)
                    .server(&new.server)
                    .tool(&tool.name)
                    .related(old.source.at(flag), "it had the flag")
                    .help("keep the release of the server that sets the flag"),
            );
        }
    }
}
