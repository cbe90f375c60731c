//! Shifts of every origin in the one shape that reports list.

use std::collections::HashSet;

use smol_str::{SmolStr, format_smolstr};

use super::agents::AgentChange;
use super::flows::impact::FlowChange;
use crate::grant::{Direction, GrantKind, Shift};
use crate::inputs::client::{Client, Part, Topic, Verdict};
use crate::text::source::Place;

#[derive(Clone, Debug)]
pub struct GrantChange {
    pub direction: Direction,
    pub kind: GrantKind,
    /// `None` for a flow.
    pub client: Option<Client>,
    pub target: SmolStr,
    /// Whether a person is asked first: now if it widened, and until now if it narrowed.
    pub asks: bool,
    pub place: Place,
}

/// Each once, however many of its parts moved.
pub fn list(agents: &[AgentChange], flows: &[FlowChange]) -> Vec<GrantChange> {
    let mut changes = Vec::new();
    for agent in agents {
        let shifts = agent.shifts.iter().flatten();
        changes.extend(shifts.filter_map(|shift| of_agent(agent.after.client, shift)));
    }
    for flow in flows {
        changes.extend(flow.shifts.iter().map(|shift| GrantChange {
            direction: shift.direction,
            kind: GrantKind::Flow,
            client: None,
            target: flow.flow.as_str().into(),
            asks: flow.after.is_some_and(|posture| posture.requires_approval),
            place: shift.about.place.clone(),
        }));
    }
    let mut seen = HashSet::new();
    changes.retain(|change| {
        let GrantChange {
            direction,
            kind,
            target,
            asks,
            place,
            ..
        } = change.clone();
        seen.insert((direction, kind, target, asks, place.path().to_owned()))
    });
    changes
}

fn of_agent(client: Client, shift: &Shift<Topic>) -> Option<GrantChange> {
    let grant = &shift.about;
    let looser = if shift.widens() {
        &shift.after
    } else {
        &shift.before
    };
    let kind = match &grant.topic {
        Topic::Unexplained { .. }
        | Topic::Server {
            part: Part::Unexplained { .. },
            ..
        } => return None,
        Topic::Server { .. } => GrantKind::Server,
        Topic::Rules { kind, .. } => *kind,
    };
    let target = match (kind, &grant.server) {
        (GrantKind::Tool, Some(server)) => format_smolstr!("{server}__{}", grant.target),
        _ => grant.target.clone(),
    };
    Some(GrantChange {
        direction: shift.direction,
        kind,
        client: Some(client),
        target,
        asks: !looser
            .as_ref()
            .is_some_and(|rule| Verdict::Allow.is_that_of(rule)),
        place: grant.place.clone(),
    })
}
