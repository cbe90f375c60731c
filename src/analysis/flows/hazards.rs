//! What one tool call does with the marked data that it is given.

use super::Call;
use super::tools::Origin;
use super::trail::{Hop, Mark, Marks, Trail};
use crate::policy::{DataLabel, SideEffect};
use crate::schema::signature::Fields;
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

/// An argument that carries a mark, and how it came by it.
#[derive(Clone, Copy)]
struct Carrier<'c, 'a> {
    argument: &'c Argument<'a>,
    mark: Mark,
    trail: &'c Trail<'a>,
}

/// Raises the alarms of one call, and returns the marks on its result.
pub fn call_tool<'a>(
    call: Call<'a>,
    arguments: &[Argument<'a>],
    alarms: &mut Vec<Alarm<'a>>,
) -> Marks<'a> {
    let steering = surest(arguments, Mark::Untrusted, |carrier| acts_on(call, carrier));
    if let Some(is_inferred) = label(call, DataLabel::Sink) {
        let stolen = surest(arguments, Mark::Stolen, |_| true);
        // A tool that declares a credential parameter is meant to be given one.
        let leaked = surest(arguments, Mark::Secret, |carrier| {
            !is_inferred || !is_credential_parameter(call, carrier.argument.name)
        });
        for carrier in stolen.into_iter().chain(leaked) {
            alarms.push(carrier.alarm(call, Hop::Sends(call), is_inferred));
        }
    }
    if let Some(carrier) = steering
        && call.side_effects() == Some(SideEffect::Destructive)
    {
        alarms.push(carrier.alarm(call, Hop::Destroys(call), false));
    }

    let mut result = Marks::default();
    if let Some(is_inferred) = label(call, DataLabel::Untrusted) {
        result.add(
            Mark::Untrusted,
            &Trail::starting(Hop::Fetches(call), is_inferred),
        );
    }
    if let Some((carrier, is_inferred)) = steering.zip(label(call, DataLabel::Private)) {
        result.add(
            Mark::Stolen,
            &carrier.trail.then(Hop::Reads(call), is_inferred),
        );
    }
    // What a tool returns derives from what it was given, but it is not taken to repeat a secret.
    let stolen = surest(arguments, Mark::Stolen, |carrier| acts_on(call, carrier));
    for carrier in steering.into_iter().chain(stolen) {
        result.add(carrier.mark, &carrier.trail.then(Hop::Passes(call), false));
    }
    result
}

/// If the tool has the label, whether that is only inferred.
fn label(call: Call, label: DataLabel) -> Option<bool> {
    Some(call.tool?.label(label)?.origin != Origin::Policy)
}

/// Of the arguments with `mark` that count, one whose trail rests on no guess if there is any.
fn surest<'c, 'a>(
    arguments: &'c [Argument<'a>],
    mark: Mark,
    counts: impl Fn(&Carrier) -> bool,
) -> Option<Carrier<'c, 'a>> {
    let carriers = arguments.iter().filter_map(|argument| {
        Some(Carrier {
            argument,
            mark,
            trail: argument.marks.get(mark)?,
        })
    });
    carriers
        .filter(|carrier| counts(carrier))
        .min_by_key(|carrier| carrier.trail.is_inferred)
}

fn gets_whole_context(call: Call) -> bool {
    call.flow.steps[call.step].inputs().is_empty()
}

fn parameters(call: Call<'_>) -> Option<&Fields<'_>> {
    Some(&call.tool?.signature.as_ref()?.inputs)
}

/// The whole context reaches the server, but only a parameter of the tool acts on it. That a stray
/// key could is believed only of content that the policy itself calls untrusted.
fn acts_on(call: Call, carrier: &Carrier) -> bool {
    match parameters(call) {
        Some(inputs) if gets_whole_context(call) && !inputs.is_open => {
            inputs.get(carrier.argument.name).is_some()
                || !inputs.all.is_empty() && !carrier.trail.is_inferred
        }
        _ => true,
    }
}

fn is_credential_parameter(call: Call, name: &str) -> bool {
    secrets::is_secret_name(name)
        && parameters(call).is_some_and(|inputs| inputs.get(name).is_some())
}

impl<'a> Carrier<'_, 'a> {
    fn alarm(self, call: Call<'a>, harm: Hop<'a>, is_inferred: bool) -> Alarm<'a> {
        Alarm {
            mark: self.mark,
            trail: self.trail.then(harm, is_inferred),
            step: call.step,
            span: self.argument.span,
            through_empty_mapping: gets_whole_context(call),
        }
    }
}
