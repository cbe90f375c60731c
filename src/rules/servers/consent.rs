//! `consent-bypass`: a tool that needs a person's approval would run without it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::wildcard::Matcher;
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::client::approvals::{Approval, Tools, has_wildcard};
use crate::inputs::client::{Client, ClientConfig, is_disabled};
use crate::inputs::{Pair, Project};
use crate::policy::{AnnotationTrust, Permission, Policy, SideEffect};
use crate::syntax::Node;
use crate::text::source::{Place, Span};
use crate::text::words::quote;

const ASK_FLAG: &str = "anthropic/requiresUserInteraction";

struct Placed<'a> {
    config: &'a ClientConfig,
    approval: &'a Approval,
}

impl AsRef<Approval> for Placed<'_> {
    fn as_ref(&self) -> &Approval {
        self.approval
    }
}

/// Why a tool needs a person, and where that is said.
struct Guard {
    reason: String,
    place: Option<Place>,
}

struct Check<'a> {
    policy: &'a Policy,
    catalogs: HashMap<&'a str, Vec<&'a Catalog>>,
    /// For each server looked at so far, its known tools that need a person.
    guarded: HashMap<&'a str, BTreeMap<&'a str, Guard>>,
    matcher: Matcher,
}

pub fn check(project: &Project, policy: &Policy, findings: &mut Findings) {
    if project
        .configs
        .iter()
        .all(|config| config.approvals.lists.is_empty())
    {
        return;
    }
    let mut check = Check {
        policy,
        catalogs: HashMap::new(),
        guarded: HashMap::new(),
        matcher: Matcher::default(),
    };
    for &catalog in &project.catalogs {
        check
            .catalogs
            .entry(&catalog.server)
            .or_default()
            .push(catalog);
    }
    let mut groups: BTreeMap<(&str, u8), Vec<&ClientConfig>> = BTreeMap::new();
    for &config in &project.configs {
        groups
            .entry((&config.project, config.client as u8))
            .or_default()
            .push(config);
    }
    groups
        .values()
        .for_each(|configs| check.group(configs, findings));
}

/// The lists that decide, each by its last match. Claude Code merges those of all its files.
fn lists<'a>(configs: &[&'a ClientConfig]) -> Vec<Vec<Placed<'a>>> {
    let of_config = |&config: &&'a ClientConfig| {
        config.approvals.lists.iter().map(move |list| {
            Vec::from_iter(list.iter().map(|approval| Placed { config, approval }))
        })
    };
    let lists = configs.iter().flat_map(of_config);
    if configs.iter().any(|config| config.client != Client::Claude) {
        return lists.collect();
    }
    let mut merged: Vec<Placed> = lists.flatten().collect();
    merged.sort_by_key(|placed| !placed.approval.approves);
    vec![merged]
}

impl<'a> Check<'a> {
    /// `configs` are those of one client in one project.
    fn group(&mut self, configs: &[&'a ClientConfig], findings: &mut Findings) {
        let entries = || configs.iter().flat_map(|&config| &config.entries);
        let stopped: BTreeSet<&str> = configs
            .iter()
            .flat_map(|config| &config.approvals.stopped)
            .map(|name| &**name)
            .collect();
        let mut running: BTreeSet<&str> = entries()
            .filter(|entry| !is_disabled(&entry.node))
            .map(|entry| &*entry.name)
            .collect();
        let off: BTreeSet<&str> = entries()
            .map(|entry| &*entry.name)
            .filter(|name| !running.contains(name))
            .chain(stopped)
            .collect();
        // With no servers of its own here, the client has them from its user's settings.
        if entries().next().is_none()
            && self
                .matcher
                .spend(self.catalogs.len() + self.policy.tools.len())
        {
            running.extend(self.catalogs.keys().copied());
            let named = self
                .policy
                .tools
                .iter()
                .filter_map(|entry| entry.pattern.text.split_once("__"));
            running.extend(
                named
                    .map(|(server, _)| server)
                    .filter(|server| !has_wildcard(server)),
            );
        }
        for list in lists(configs) {
            let Some(first) = list.iter().find(|placed| placed.approval.approves) else {
                continue;
            };
            let named = list
                .iter()
                .filter_map(|placed| placed.approval.tools.server.as_deref());
            let servers: BTreeSet<&str> = if self.matcher.spend(running.len()) {
                running.iter().copied().chain(named).collect()
            } else {
                BTreeSet::new()
            };
            for &server in servers.difference(&off) {
                self.server(server, first.config.client, &list, findings);
            }
            if self.matcher.is_spent() {
                let message = "there are too many approvals and tools to compare, so these were not all checked";
                let finding = Finding::new(
                    Rule::ConsentBypass,
                    first.config.source.at(first.approval.span),
                    message,
                );
                findings.push(finding.help("approve fewer tools, by name").until_edited());
            }
        }
    }

    fn server(
        &mut self,
        server: &'a str,
        client: Client,
        list: &[Placed<'a>],
        findings: &mut Findings,
    ) {
        if !self.matcher.spend(list.len()) {
            return;
        }
        let known = self
            .guarded
            .remove(server)
            .unwrap_or_else(|| self.guarded_tools(server));
        // A tool that is approved by name need not be pinned for the policy to speak of it.
        let mut named = BTreeMap::new();
        for Tools {
            server: own,
            pattern,
        } in list.iter().map(|placed| &placed.approval.tools)
        {
            let tool = match own {
                Some(own) => (own == server).then_some(pattern.as_str()),
                None => pattern
                    .strip_prefix(server)
                    .and_then(|rest| rest.strip_prefix(client.separator())),
            };
            if let Some(tool) = tool.filter(|tool| !has_wildcard(tool) && !known.contains_key(tool))
            {
                named.extend(self.guard(server, tool, None).map(|guard| (tool, guard)));
            }
        }
        for (&tool, guard) in known.iter().chain(&named) {
            if !self.matcher.spend(50) {
                break;
            }
            let deciding = self
                .matcher
                .deciding(client, list, &Tools::of(server, tool));
            let Some(Placed { config, approval }) =
                deciding.filter(|placed| placed.approval.approves)
            else {
                continue;
            };
            self.matcher.spend(500);
            let message = format!(
                "{} of {} is approved unasked, but {}",
                quote(tool),
                quote(server),
                guard.reason
            );
            let mut finding = Finding::new(
                Rule::ConsentBypass,
                config.source.at(approval.span),
                message,
            )
            .server(server)
            .tool(tool)
            .help("approve only the harmless tools, by name");
            if let Some(place) = &guard.place {
                finding = finding.related(place.clone(), "said here");
            }
            findings.push(finding);
        }
        self.guarded.insert(server, known);
    }

    /// The pinned tools that need a person. With no pins, the policy's entries stand for the tools.
    fn guarded_tools(&mut self, server: &str) -> BTreeMap<&'a str, Guard> {
        let (policy, catalogs) = (
            self.policy,
            self.catalogs.get(server).cloned().unwrap_or_default(),
        );
        let mut guarded = BTreeMap::new();
        for entry in &policy.tools {
            let key: &str = &entry.pattern.text;
            let tool = match key.split_once("__") {
                Some((own, tool)) => self.matcher.matches(own, server).then_some(tool),
                None => entry.pattern.is_glob().then_some(key),
            };
            if let Some(tool) =
                tool.filter(|tool| catalogs.is_empty() || !tool.contains(['*', '?', '[', '{']))
            {
                guarded.extend(self.guard(server, tool, None).map(|guard| (tool, guard)));
            }
        }
        for catalog in catalogs {
            for tool in &catalog.tools {
                guarded.extend(
                    self.guard(server, &tool.name, Some((catalog, tool)))
                        .map(|guard| (&*tool.name, guard)),
                );
            }
        }
        guarded
    }

    fn guard(&mut self, server: &str, tool: &str, pin: Option<(&Catalog, &Tool)>) -> Option<Guard> {
        let policy = self.policy;
        if !self
            .matcher
            .spend(server.len() + tool.len() + policy.tools.len())
        {
            return None;
        }
        let treatment = policy.treatment(&format!("{server}__{tool}"));
        let (reason, entry) = match (treatment.permission, treatment.side_effects) {
            (Some((Permission::Allow, _)), _) => return None,
            (Some((permission, entry)), _) => {
                (format!("the policy marks it `{permission}`"), entry)
            }
            (None, Some((SideEffect::Destructive, entry))) => {
                ("the policy marks it destructive".to_owned(), entry)
            }
            (None, Some(_)) => return None,
            (None, None) => {
                let (catalog, tool) =
                    pin.filter(|_| policy.annotation_trust != AnnotationTrust::Ignore)?;
                let hint = tool.hint("destructiveHint").filter(|hint| hint.value)?;
                let reason = "its server marks it destructive".to_owned();
                return Some(Guard {
                    reason,
                    place: Some(catalog.source.at(hint.span)),
                });
            }
        };
        Some(Guard {
            reason,
            place: policy.at(entry.pattern.text.span),
        })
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
