//! What one tool call does with the marked data that it is given.

use super::Call;
use super::tools::Origin;
use super::trail::{Hop, Mark, Marks, Trail};
use crate::policy::{DataLabel, SideEffect};
use crate::text::secrets;
use crate::text::source::Span;

/// Marked data arriving where it does harm.
#[derive(Clone)]
pub struct Alarm<'a> {
    pub mark: Mark,
    /// It ends at the harmful call, which may be in a sub-flow.
    pub trail: Trail<'a>,
    /// The step of the traced flow that passes the data on, and the text that does so.
    pub step: usize,
    pub span: Span,
    pub through_empty_mapping: bool,
}

/// One input of a step.
pub struct Argument<'a> {
    /// The tool's name for it. With an empty mapping, the context key.
    pub name: &'a str,
    pub span: Span,
    pub marks: Marks<'a>,
}

/// Raises the alarms of one call, and returns the marks on its result.
pub fn call_tool<'a>(
    call: Call<'a>,
    arguments: &[Argument<'a>],
    alarms: &mut Vec<Alarm<'a>>,
) -> Marks<'a> {
    let through_empty_mapping = call.flow.steps[call.step].inputs().is_empty();
    let inputs = call
        .tool
        .and_then(|tool| tool.signature.as_ref())
        .map(|signature| &signature.inputs);
    let is_inferred = |label| Some(call.tool?.label(label)?.origin != Origin::Policy);
    let best = |mark: Mark, counts: &dyn Fn(&Argument, &Trail) -> bool| {
        let trails = arguments
            .iter()
            .filter_map(|argument| Some((argument, argument.marks.get(mark)?)));
        trails
            .filter(|(argument, trail)| counts(argument, trail))
            .min_by_key(|(_, trail)| trail.is_inferred)
    };
    // The whole context reaches the server, but only a parameter of the tool acts on it. That a
    // stray key could, is believed only of content that the policy itself calls untrusted.
    let acts = |argument: &Argument, trail: &Trail| match inputs
        .filter(|inputs| through_empty_mapping && !inputs.is_open)
    {
        Some(inputs) => {
            inputs.get(argument.name).is_some() || !inputs.all.is_empty() && !trail.is_inferred
        }
        None => true,
    };
    let mut raise = |mark, (argument, trail): (&Argument, &Trail<'a>), hop, inferred| {
        alarms.push(Alarm {
            mark,
            trail: trail.then(hop, inferred),
            step: call.step,
            span: argument.span,
            through_empty_mapping,
        });
    };
    let steering = best(Mark::Untrusted, &acts);
    if let Some(inferred) = is_inferred(DataLabel::Sink) {
        // A tool that declares a credential parameter is meant to be given one.
        let is_stray = |argument: &Argument, _: &Trail| {
            !inferred
                || !secrets::is_secret_name(argument.name)
                || inputs.is_none_or(|inputs| inputs.get(argument.name).is_none())
        };
        best(Mark::Stolen, &|_, _| true)
            .into_iter()
            .for_each(|found| raise(Mark::Stolen, found, Hop::Sends(call), inferred));
        best(Mark::Secret, &is_stray)
            .into_iter()
            .for_each(|found| raise(Mark::Secret, found, Hop::Sends(call), inferred));
    }
    if let Some(found) = steering.filter(|_| call.side_effects() == Some(SideEffect::Destructive)) {
        raise(Mark::Untrusted, found, Hop::Destroys(call), false);
    }
    let mut result = Marks::default();
    if let Some(inferred) = is_inferred(DataLabel::Untrusted) {
        result.add(
            Mark::Untrusted,
            &Trail::starting(Hop::Fetches(call), inferred),
        );
    }
    if let Some(((_, trail), inferred)) = steering.zip(is_inferred(DataLabel::Private)) {
        result.add(Mark::Stolen, &trail.then(Hop::Reads(call), inferred));
    }
    // What a tool returns derives from what it was given, but it is not taken to repeat a secret.
    for (mark, found) in [
        (Mark::Untrusted, steering),
        (Mark::Stolen, best(Mark::Stolen, &acts)),
    ] {
        found
            .into_iter()
            .for_each(|(_, trail)| result.add(mark, &trail.then(Hop::Passes(call), false)));
    }
    result
}
