//! Shifts of every origin in the one shape that reports list.

use std::collections::HashSet;

use smol_str::{SmolStr, format_smolstr};

use super::agent::AgentChange;
use super::flows::Analysis;
use super::flows::impact::FlowChange;
use super::flows::plan::Posture;
use super::reach::{self, Cause, FileChange, Holder};
use crate::grant::{Direction, GrantKind, Shift};
use crate::inputs::client::{Client, Part, Topic, Verdict, client_folder_of};
use crate::text::secrets;
use crate::text::source::Place;

#[derive(Clone, Debug)]
pub struct GrantChange {
    pub direction: Direction,
    pub kind: GrantKind,
    /// `None` for a flow.
    pub client: Option<Client>,
    pub target: SmolStr,
    /// For what runs by itself, what starts it, as in "the `Stop` hook".
    pub trigger: Option<SmolStr>,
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
            trigger: None,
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
            trigger,
            asks,
            place,
            ..
        } = change.clone();
        seen.insert((
            direction,
            kind,
            target,
            trigger,
            asks,
            place.path().to_owned(),
        ))
    });
    changes
}

/// Each flow of a revision, as if it were new.
pub fn of_flows(analysis: &Analysis) -> Vec<GrantChange> {
    let flows = analysis.flows().iter().enumerate();
    let grants = flows.map(|(index, flow)| GrantChange {
        direction: Direction::Widened,
        kind: GrantKind::Flow,
        client: None,
        target: flow.display_name().into(),
        trigger: None,
        asks: Posture::of(analysis, index).requires_approval,
        place: flow.source.at(flow.anchor()),
    });
    grants.collect()
}

pub fn of_file(file: &FileChange) -> GrantChange {
    let path = &file.item.path;
    let client = match &file.cause {
        Cause::Folder {
            holder: Holder::Client(client),
            ..
        } => *client,
        cause => match cause.caller() {
            Some(caller) => caller.client,
            None => client_folder_of(path).map_or(Client::Unknown, |(_, client)| client),
        },
    };
    GrantChange {
        direction: Direction::Widened,
        kind: GrantKind::Autorun,
        client: Some(client),
        target: match &file.item.part {
            Some(reach::Part::Task(name)) => format_smolstr!("{path} {name}"),
            Some(reach::Part::Main) => format_smolstr!("{path} main"),
            Some(reach::Part::Shared | reach::Part::Includes) | None => path.into(),
        },
        trigger: file
            .cause
            .caller()
            .map(|caller| caller.trigger.as_str().into()),
        asks: false,
        place: file.place(),
    }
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
        | Topic::Ignored { .. }
        | Topic::Server {
            part: Part::Unexplained { .. },
            ..
        } => return None,
        Topic::Server { .. } => GrantKind::Server,
        Topic::Rules { kind, .. } | Topic::Setting { kind, .. } => *kind,
        Topic::Variable { .. } => GrantKind::Environment,
        Topic::Autorun { .. } => GrantKind::Autorun,
        Topic::Code { .. } => GrantKind::Plugin,
    };
    let target = match (&grant.topic, &grant.server) {
        (
            Topic::Setting {
                key, item: None, ..
            },
            _,
        ) => format_smolstr!("{key}={}", grant.target),
        (_, Some(server)) if kind == GrantKind::Tool => {
            format_smolstr!("{server}__{}", grant.target)
        }
        _ => secrets::redact("", &grant.target).into(),
    };
    let asks = match (&grant.topic, looser) {
        (
            Topic::Setting { .. }
            | Topic::Variable { .. }
            | Topic::Autorun { .. }
            | Topic::Code { .. },
            _,
        ) => false,
        (_, Some(rule)) => !Verdict::Allow.is_that_of(rule),
        (_, None) => grant
            .rule()
            .is_none_or(|rule| rule.level.default != Verdict::Allow as u64),
    };
    Some(GrantChange {
        direction: shift.direction,
        kind,
        client: Some(client),
        target,
        trigger: match &grant.topic {
            Topic::Autorun { trigger, .. } => Some(trigger.clone()),
            _ => None,
        },
        asks,
        place: grant.place.clone(),
    })
}
