//! The lists of rules on commands and hosts, of every client, skill and CI agent, in one form.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::model::{Thing, Trust, Use, User};
use super::{expressions, lines};
use crate::analysis::agent::{Agent, agents};
use crate::grant::{Glob, Grant, GrantKind, PatternRule, Power, RuleList, Wildcards};
use crate::inputs::agent_workflow::{AgentStep, Aspect};
use crate::inputs::client::{
    AgentGrant, Client, ClientConfig, List, Topic, Verdict, command_pattern, host_pattern,
    listed_form,
};
use crate::policy::forbid::Subject;
use crate::shell::Walk;
use crate::text::secrets;
use crate::text::source::{Place, Text};
use crate::text::words::{is_among, quote};
use crate::text::work::{Bounded, Work};

/// Under a mode with one of these names, a client runs whatever no rule denies.
const OPEN_MODES: &str = "bypassPermissions yolo danger-full-access :danger-full-access";
/// Stands for the name of the tool, where a list has none of its own.
const SHELL: &str = "Bash";
const FETCH: &str = "WebFetch";
const STEPS_PER_RULE: usize = 500;
const STEPS_PER_EXPRESSION: usize = 50_000;
pub const STEPS_PER_FINDING: usize = 1000;

/// Its topic says only what it is a rule on.
type Rule = Grant<GrantKind>;

#[derive(Default)]
pub struct Approvals {
    lists: Vec<OneList>,
}

/// The last match decides.
struct OneList {
    client: Client,
    kind: GrantKind,
    rules: Vec<Rule>,
}

impl Approvals {
    pub fn of(configs: &[&ClientConfig], steps: &[&AgentStep], work: &Work) -> Bounded<Self> {
        let mut approvals = Self::default();
        for agent in agents(configs).values() {
            approvals.add_agent(agent, work)?;
        }
        for step in steps {
            approvals.add_step(step);
        }
        Ok(approvals)
    }

    fn add_agent(&mut self, agent: &Agent, work: &Work) -> Bounded<()> {
        let grants = agent.rules(work)?;
        let mut lists: BTreeMap<(&str, GrantKind, &List), Vec<Rule>> = BTreeMap::new();
        let mut modes = Vec::from_iter(agent.grants().filter(|it| is_open_mode(it)));
        for grant in &grants {
            match &grant.topic {
                Topic::Rules { kind, holder, list } if *kind != GrantKind::Tool => {
                    let rules = lists.entry((holder, *kind, list)).or_default();
                    rules.push(grant.clone().with_topic(*kind));
                }
                // In these editors, approving every tool approves the terminal too.
                _ if matches!(agent.client, Client::VsCode | Client::Zed)
                    && Verdict::Allow.is_that_of(grant)
                    && grant
                        .rule()
                        .is_some_and(|it| it.pattern == Glob::everything()) =>
                {
                    modes.push(grant);
                }
                _ => {}
            }
        }
        // The project's denials win over its modes, and over its skills and subagents.
        let heeded = List::HEEDED;
        let denials = |kind: GrantKind| -> Bounded<Vec<Rule>> {
            let own = lists
                .get(&("", kind, &heeded))
                .map_or(&[][..], Vec::as_slice);
            work.spend(50 * own.len())?;
            let denials = own.iter().filter(|rule| has(rule, Verdict::Deny));
            Ok(denials
                .filter(|_| agent.client != Client::OpenCode)
                .cloned()
                .collect())
        };
        for (&(holder, kind, _), rules) in &lists {
            let mut rules = rules.clone();
            if !holder.is_empty() && agent.client == Client::Claude {
                rules.extend(denials(kind)?);
            }
            work.spend(STEPS_PER_RULE * rules.len())?;
            self.add(agent.client, kind, rules);
        }
        for mode in modes {
            for kind in [GrantKind::Shell, GrantKind::Web] {
                let all = approval(kind, Glob::everything(), &mode.target, &mode.place);
                self.add(agent.client, kind, [vec![all], denials(kind)?].concat());
            }
        }
        for config in &agent.configs {
            let likely = config.mentions.likely_approvals.iter().map(|command| {
                let (pattern, place) = (
                    command_pattern(SHELL, command),
                    config.source.at(command.span),
                );
                approval(GrantKind::Shell, pattern, command, &place)
            });
            self.add(agent.client, GrantKind::Shell, likely.collect());
        }
        Ok(())
    }

    fn add_step(&mut self, step: &AgentStep) {
        for kind in [GrantKind::Shell, GrantKind::Web] {
            let modes = step.grants.iter().filter(|grant| {
                matches!(grant.topic, Aspect::Mode(_)) && is_among(&grant.target, OPEN_MODES)
            });
            let mut rules = Vec::from_iter(
                modes.map(|mode| approval(kind, Glob::everything(), &mode.target, &mode.place)),
            );
            let has_open_mode = !rules.is_empty();
            for grant in step.grants.iter().filter(|it| it.topic == Aspect::Tools) {
                let (own_kind, shown) = listed_form(&grant.target);
                let host = shown
                    .strip_prefix("WebFetch(domain:")
                    .and_then(|it| it.strip_suffix(')'));
                let pattern = match (kind, host) {
                    _ if grant.target == "*" && !has_open_mode => Glob::everything(),
                    _ if own_kind != kind => continue,
                    (GrantKind::Shell, _) => command_pattern(SHELL, &shown),
                    (_, Some(host)) => host_pattern(FETCH, host),
                    _ if is_fetching(&shown) => host_pattern(FETCH, "*"),
                    _ => continue,
                };
                let verdict = AgentStep::verdict_of(&grant.power);
                rules.push(rule(kind, pattern, verdict, &shown, &grant.place));
            }
            self.add(step.client, kind, rules);
        }
    }

    fn add(&mut self, client: Client, kind: GrantKind, written: Vec<Rule>) {
        let is_wanted = matches!(kind, GrantKind::Shell | GrantKind::Web);
        if !is_wanted || !written.iter().any(|it| has(it, Verdict::Allow)) {
            return;
        }
        let (mut rules, mut seen) = (Vec::new(), HashSet::new());
        for rule in written {
            // opencode's `*` stands for its shell under the names of both layouts. One is enough.
            let key = (
                rule.place.path().to_owned(),
                rule.place.span,
                rule.target.clone(),
            );
            if client == Client::OpenCode && !seen.insert(key) {
                continue;
            }
            if kind == GrantKind::Shell && has(&rule, Verdict::Allow) {
                rules.extend(commands_behind(&rule));
            }
            rules.push(rule);
        }
        self.lists.push(OneList {
            client,
            kind,
            rules,
        });
    }

    /// For each subject, the approvals that reach it.
    pub fn reaching(&self, subjects: &[&Subject], work: &Work) -> Bounded<Vec<Vec<Use>>> {
        let mut found = vec![Vec::new(); subjects.len()];
        for list in &self.lists {
            let index = RuleList::new(&list.rules, Verdict::Unset as u64);
            let tools = list.tools();
            for (subject, found) in subjects.iter().zip(&mut found) {
                for tool in &tools {
                    found.extend(list.reaching(&index, tool, subject, work)?);
                }
            }
        }
        Ok(found)
    }

    /// The approvals of commands that no denial takes back whole.
    pub fn of_commands(&self, work: &Work) -> Bounded<Vec<Use>> {
        let mut found = self.reaching(&[&Subject::Shell("*".to_owned())], work)?;
        Ok(found.pop().unwrap_or_default())
    }
}

impl OneList {
    /// The names of the tools that its rules are about.
    fn tools(&self) -> BTreeSet<String> {
        let starts = self
            .rules
            .iter()
            .filter_map(|it| Some(it.rule()?.pattern.prefix()));
        let named = starts.filter_map(|start| Some(start.split_once(':')?.0.to_owned()));
        let mut tools: BTreeSet<String> = named.collect();
        tools.retain(|tool| self.kind == GrantKind::Shell || is_fetching(tool));
        if tools.is_empty() {
            tools.insert(String::new());
        }
        tools
    }

    fn reaching(
        &self,
        index: &RuleList<GrantKind>,
        tool: &str,
        subject: &Subject,
        work: &Work,
    ) -> Bounded<Vec<Use>> {
        let pattern = match (subject, self.kind) {
            (Subject::Shell(command), GrantKind::Shell) => under_tool(tool, command),
            (Subject::Host(host), GrantKind::Web) => host_pattern(tool, host),
            _ => return Ok(Vec::new()),
        };
        let mut found = Vec::new();
        for rule in index.deciding(&pattern, Verdict::Allow as u64, work)? {
            let is_conditional = rule.rule().is_some_and(|it| it.condition.is_some());
            if let Subject::Shell(command) = subject
                && is_conditional
                && rule.target.starts_with('/')
                && rule
                    .rule()
                    .is_some_and(|it| it.pattern == under_tool(tool, "*"))
            {
                work.spend(STEPS_PER_EXPRESSION)?;
                if !expressions::may_match(&rule.target, self.client != Client::VsCode, command) {
                    continue;
                }
            }
            work.spend(STEPS_PER_FINDING)?;
            let name = match &*rule.target {
                "*" => "a blanket approval".to_owned(),
                target => format!("the approval {}", quote(&secrets::redact("", target))),
            };
            found.push(Use {
                thing: Thing::Approval,
                shown: rule.target.to_string(),
                user: User::new(name, self.kind, self.client),
                place: rule.place.clone(),
                trust: Trust::Exempt,
            });
        }
        Ok(found)
    }
}

fn under_tool(tool: &str, command: &str) -> Glob {
    let start = Glob::new(&format!("{tool}:"), Wildcards::None);
    start.followed_by(lines::pattern_of(command, Wildcards::Star))
}

/// What else an approval lets run: `sudo git push *` approves `git push *`, and `bash *` anything.
fn commands_behind(approval: &Rule) -> Vec<Rule> {
    let Some(written) = approval.rule() else {
        return Vec::new();
    };
    let start = written.pattern.prefix();
    let Some((tool, _)) = start
        .split_once(':')
        .filter(|(_, program)| !program.is_empty())
    else {
        return Vec::new();
    };
    let mut commands = Vec::new();
    for invocation in lines::started_by(&Walk::of(&Text::detached(&approval.target))) {
        if lines::runs_anything(&invocation) {
            commands.push("*".to_owned());
        } else if !invocation.program.contains('*') && !invocation.name.is_empty() {
            commands.extend(lines::spellings_of(&invocation));
        }
    }
    commands.retain(|command| *command != approval.target);
    let behind = commands.iter().map(|command| Rule {
        power: Power::Rule(PatternRule {
            pattern: under_tool(tool, command),
            ..written.clone()
        }),
        ..approval.clone()
    });
    behind.collect()
}

fn is_open_mode(grant: &AgentGrant) -> bool {
    matches!(grant.topic, Topic::Setting { .. }) && is_among(&grant.target, OPEN_MODES)
}

fn is_fetching(tool: &str) -> bool {
    tool.to_lowercase().contains("fetch")
}

fn has(rule: &Rule, verdict: Verdict) -> bool {
    rule.rule()
        .is_some_and(|it| it.level.rank == verdict as u64)
}

fn approval(kind: GrantKind, pattern: Glob, shown: &str, place: &Place) -> Rule {
    rule(kind, pattern, Verdict::Allow, shown, place)
}

fn rule(kind: GrantKind, pattern: Glob, verdict: Verdict, shown: &str, place: &Place) -> Rule {
    let power = Power::Rule(PatternRule {
        pattern,
        condition: None,
        level: verdict.level(),
    });
    Grant::new(kind, power, shown, place.clone())
}
