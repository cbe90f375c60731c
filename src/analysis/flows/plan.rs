//! A dry run that runs nothing: what each step of a flow would do.

use std::collections::HashSet;

use serde::Serialize;

use super::tools::Origin;
use super::{Analysis, Call, Role};
use crate::policy::{Permission, SideEffect};
use crate::text::words::{Word, word_enum};

word_enum! { DryRun { Run = "run", Preview = "preview", Skip = "skip", Abort = "abort", Unknown = "unknown" } }

/// A flow's merged contract, as far as its tools are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Posture {
    /// The strongest of its tools.
    pub side_effects: Option<SideEffect>,
    /// What its `safety` block says.
    pub declared_side_effects: Option<SideEffect>,
    pub requires_approval: bool,
}

impl Posture {
    pub fn of(analysis: &Analysis, flow: usize) -> Self {
        let safety = analysis.flows()[flow].safety.as_ref();
        Self {
            side_effects: analysis.reach[flow].side_effects(),
            declared_side_effects: safety
                .and_then(|safety| Some(safety.side_effects.as_ref()?.value)),
            requires_approval: safety
                .and_then(|safety| safety.requires_approval.as_ref())
                .is_some_and(|flag| flag.value),
        }
    }

    pub fn level(&self) -> Option<SideEffect> {
        self.side_effects.max(self.declared_side_effects)
    }
}

#[derive(Debug, Serialize)]
pub struct Plan {
    pub flow: String,
    pub path: String,
    #[serde(flatten)]
    pub posture: Posture,
    /// In the order in which they run. A sub-flow's steps follow the first step that calls it.
    pub steps: Vec<Row>,
}

/// One tool or sub-flow that a step may call.
#[derive(Debug, Serialize)]
pub struct Row {
    /// Counts from 1 in file order; "3.1" is the first step of the sub-flow that step 3 calls.
    pub step: String,
    pub step_id: Option<String>,
    /// The steps that it directly follows.
    pub after: Vec<String>,
    /// `tool`, `candidate`, `fallback` or `sub-flow`.
    pub role: &'static str,
    /// As the flow writes it.
    pub tool: String,
    pub server: Option<String>,
    pub side_effects: Option<SideEffect>,
    pub source: Option<Origin>,
    pub idempotent: Option<bool>,
    pub policy: Permission,
    pub above_ceiling: bool,
    pub dry_run: DryRun,
}

impl Row {
    pub fn is_main(&self) -> bool {
        ![Role::Candidate, Role::Fallback]
            .map(Word::word)
            .contains(&self.role)
    }
}

impl Plan {
    /// `unsupported` is what a dry run does with a step that has side effects and no preview.
    pub fn of(analysis: &Analysis, flow: usize, unsupported: DryRun) -> Self {
        let model = analysis.flows()[flow];
        let mut planner = Planner {
            analysis,
            unsupported,
            rows: Vec::new(),
            expanded: HashSet::from([flow]),
        };
        planner.add_flow(flow, None);
        Self {
            flow: model.display_name().to_owned(),
            path: model.source.path.clone(),
            posture: Posture::of(analysis, flow),
            steps: planner.rows,
        }
    }
}

struct Planner<'a> {
    analysis: &'a Analysis<'a>,
    unsupported: DryRun,
    rows: Vec<Row>,
    /// Listing each sub-flow once keeps a plan no longer than its files.
    expanded: HashSet<usize>,
}

impl Planner<'_> {
    fn add_flow(&mut self, flow: usize, caller: Option<&str>) {
        let analysis = self.analysis;
        let model = analysis.flows()[flow];
        let number = |index: usize| {
            caller.map_or_else(
                || (index + 1).to_string(),
                |caller| format!("{caller}.{}", index + 1),
            )
        };
        for &index in &model.order {
            let step = &model.steps[index];
            let parents = if model.is_dag {
                step.parents.clone()
            } else {
                Vec::from_iter(index.checked_sub(1))
            };
            let after = if parents.is_empty() {
                Vec::from_iter(caller.map(str::to_owned))
            } else {
                parents.into_iter().map(number).collect()
            };
            let blank = |role, tool: &str| Row {
                step: number(index),
                step_id: step.id.as_ref().map(ToString::to_string),
                after: after.clone(),
                role,
                tool: tool.to_owned(),
                server: None,
                side_effects: None,
                source: None,
                idempotent: None,
                policy: Permission::Allow,
                above_ceiling: false,
                dry_run: DryRun::Unknown,
            };
            if let Some(name) = &step.sub_flow {
                let callee = analysis.composition.callee(flow, step);
                let permissions = callee
                    .into_iter()
                    .flat_map(|callee| analysis.notable_calls(callee))
                    .map(|call| self.permission(call));
                self.rows.push(Row {
                    side_effects: callee.and_then(|callee| analysis.reach[callee].side_effects()),
                    policy: permissions.max().unwrap_or(Permission::Allow),
                    dry_run: if callee.is_some() {
                        DryRun::Run
                    } else {
                        DryRun::Unknown
                    },
                    ..blank("sub-flow", name)
                });
                let is_too_deep = caller.is_some_and(|caller| caller.matches('.').count() >= 10);
                if let Some(callee) =
                    callee.filter(|&callee| !is_too_deep && self.expanded.insert(callee))
                {
                    self.add_flow(callee, Some(&number(index)));
                }
            }
            for call in analysis.calls(flow, index) {
                let row = self.row(call, blank(call.role.word(), call.name));
                self.rows.push(row);
            }
        }
    }

    fn is_above_ceiling(&self, call: Call) -> bool {
        self.analysis
            .policy
            .max_side_effect_level
            .is_some_and(|ceiling| call.side_effects() > Some(ceiling))
    }

    fn permission(&self, call: Call) -> Permission {
        if self.is_above_ceiling(call) {
            Permission::Deny
        } else {
            call.permission().unwrap_or(Permission::Allow)
        }
    }

    fn row(&self, call: Call, blank: Row) -> Row {
        let Some(tool) = call.tool else { return blank };
        let dry_run = match call.side_effects() {
            Some(level) if level.is_read_only() => DryRun::Run,
            Some(_) if tool.supports_dry_run => DryRun::Preview,
            Some(_) => self.unsupported,
            // An MCP tool whose annotations are disregarded gets the contract of a harmless one.
            None if tool
                .pinned()
                .is_some_and(|pinned| pinned.tool.definition.is_some()) =>
            {
                DryRun::Run
            }
            None => DryRun::Unknown,
        };
        Row {
            server: tool
                .pinned()
                .map(|pinned| pinned.catalog)
                .or(tool.missing_from)
                .map(|catalog| catalog.server.to_string()),
            side_effects: call.side_effects(),
            source: tool.side_effects.as_ref().map(|known| known.origin),
            idempotent: tool.idempotent.as_ref().map(|known| known.value),
            policy: self.permission(call),
            above_ceiling: self.is_above_ceiling(call),
            dry_run,
            ..blank
        }
    }
}
