//! What flows do once they are joined to each other and to their tools. The rules, `plan` and the
//! summary all read this one analysis.

pub mod composition;
pub mod context;
pub mod hazards;
pub mod impact;
mod labels;
mod lineage;
pub mod plan;
pub mod ruling;
pub mod servers;
pub mod taint;
pub mod tools;
pub mod trail;

use self::composition::Composition;
use self::tools::{ToolFacts, Toolbox};
use crate::inputs::Project;
use crate::inputs::flow::{Flow, Step};
use crate::policy::{DataLabel, Permission, Policy, SideEffect};
use crate::text::source::{Place, Text};
use crate::text::words::{quote, word_enum};

word_enum! {
    /// How a step comes to call a tool.
    Role { Tool = "tool", Candidate = "candidate", Fallback = "fallback" }
}

/// A tool that a step may call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub flow: &'a Flow,
    pub step: usize,
    pub role: Role,
    pub name: &'a Text,
    /// `None` for a local tool of which nothing is known.
    pub tool: Option<&'a ToolFacts<'a>>,
}

impl Call<'_> {
    pub fn place(&self) -> Place {
        self.flow.source.at(self.name.span)
    }

    pub fn side_effects(&self) -> Option<SideEffect> {
        self.tool?.side_effects.as_ref().map(|known| known.value)
    }

    pub fn permission(&self) -> Option<Permission> {
        self.tool?.permission.as_ref().map(|known| known.value)
    }
}

/// "step 3 of `checkout`", or by its id in a DAG.
pub fn describe_step(flow: &Flow, index: usize) -> String {
    let step = flow.steps[index]
        .id
        .as_ref()
        .map_or_else(|| (index + 1).to_string(), |id| quote(id));
    format!("step {step} of {}", quote(flow.display_name()))
}

/// The names of the tools that a step may call.
pub fn tool_names(step: &Step) -> impl Iterator<Item = (Role, &Text)> {
    let others = step
        .candidates
        .iter()
        .filter(|name| step.tool.as_deref() != Some(name));
    let names = step.tool.iter().map(|name| (Role::Tool, name));
    names
        .chain(others.map(|name| (Role::Candidate, name)))
        .chain(step.fallback.iter().map(|name| (Role::Fallback, name)))
}

/// A call, known by its flow, step and place among that step's tools.
type CallId = (usize, usize, usize);

/// The merged contract of a flow and its sub-flows, as the calls that decide each part of it.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    strongest: Option<(SideEffect, CallId)>,
    not_idempotent: Option<CallId>,
    denied: Option<CallId>,
    prompted: Option<CallId>,
    /// Destructive, and with no word from the policy on approving it.
    unvetted: Option<CallId>,
    /// Whether data can do harm here, so that it is worth following.
    pub has_hazard: bool,
}

impl Reach {
    pub fn side_effects(&self) -> Option<SideEffect> {
        self.strongest.map(|(level, _)| level)
    }

    fn merge(&mut self, other: Reach) {
        if other.side_effects() > self.side_effects() {
            self.strongest = other.strongest;
        }
        self.not_idempotent = self.not_idempotent.or(other.not_idempotent);
        self.denied = self.denied.or(other.denied);
        self.prompted = self.prompted.or(other.prompted);
        self.unvetted = self.unvetted.or(other.unvetted);
        self.has_hazard |= other.has_hazard;
    }

    fn of(id: CallId, tool: &ToolFacts) -> Self {
        let level = tool.side_effects.as_ref().map(|known| known.value);
        let permission = tool.permission.as_ref().map(|known| known.value);
        Self {
            strongest: level.map(|level| (level, id)),
            not_idempotent: tool
                .idempotent
                .as_ref()
                .is_some_and(|known| !known.value)
                .then_some(id),
            denied: (permission == Some(Permission::Deny)).then_some(id),
            prompted: (permission == Some(Permission::Prompt)).then_some(id),
            unvetted: tool.is_unvetted().then_some(id),
            has_hazard: level == Some(SideEffect::Destructive)
                || tool.label(DataLabel::Sink).is_some(),
        }
    }
}

pub struct Analysis<'a> {
    pub policy: &'a Policy,
    pub composition: Composition<'a>,
    pub toolbox: Toolbox<'a>,
    /// By flow.
    pub reach: Vec<Reach>,
}

impl<'a> Analysis<'a> {
    pub fn new(project: &'a Project<'a>, policy: &'a Policy) -> Self {
        let composition = Composition::new(&project.flows);
        let mut analysis = Self {
            policy,
            composition,
            toolbox: Toolbox::new(project, policy),
            reach: Vec::new(),
        };
        let mut reach = vec![Reach::default(); project.flows.len()];
        if !analysis.toolbox.is_empty() {
            for (flow, own) in reach.iter_mut().enumerate() {
                for step in 0..project.flows[flow].steps.len() {
                    let tools = analysis
                        .calls(flow, step)
                        .enumerate()
                        .filter_map(|(nth, call)| Some((nth, call.tool?)));
                    tools.for_each(|(nth, tool)| own.merge(Reach::of((flow, step, nth), tool)));
                }
            }
        }
        // A flow that leads into a cycle is refused before its first step, so it reaches no further.
        for &flow in &analysis.composition.order {
            for &callee in &analysis.composition.callees[flow] {
                let inner = reach[callee];
                reach[flow].merge(inner);
            }
        }
        analysis.reach = reach;
        analysis
    }

    pub fn flows(&self) -> &'a [&'a Flow] {
        self.composition.flows
    }

    pub fn calls(&self, flow: usize, step: usize) -> impl Iterator<Item = Call<'_>> {
        let model = self.flows()[flow];
        let names = tool_names(&model.steps[step]);
        names.map(move |(role, name)| Call {
            flow: model,
            step,
            role,
            name,
            tool: self.toolbox.get(flow, name),
        })
    }

    fn call(&self, id: Option<CallId>) -> Option<Call<'_>> {
        id.and_then(|(flow, step, nth)| self.calls(flow, step).nth(nth))
    }

    /// The call that gives a flow its side-effect level.
    pub fn strongest(&self, flow: usize) -> Option<Call<'_>> {
        self.call(self.reach[flow].strongest.map(|(_, id)| id))
    }

    /// The first call in a flow or its sub-flows that the policy wants a person to approve.
    pub fn prompted(&self, flow: usize) -> Option<Call<'_>> {
        self.call(self.reach[flow].prompted)
    }

    pub fn not_idempotent(&self, flow: usize) -> Option<Call<'_>> {
        self.call(self.reach[flow].not_idempotent)
    }

    /// The calls in a flow and its sub-flows that stand for all that a caller of it must answer for.
    pub fn notable_calls(&self, flow: usize) -> impl Iterator<Item = Call<'_>> {
        let Reach {
            strongest,
            denied,
            prompted,
            unvetted,
            ..
        } = self.reach[flow];
        let ids = std::collections::BTreeSet::from([
            strongest.map(|(_, id)| id),
            denied,
            prompted,
            unvetted,
        ]);
        ids.into_iter().filter_map(|id| self.call(id))
    }
}
