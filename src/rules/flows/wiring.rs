//! `unknown-tool` and `step-wiring`: whether each step fits the tool that it calls.

use std::collections::HashSet;

use super::{about, near_miss};
use crate::analysis::flows::context::{Context, key_read_by};
use crate::analysis::flows::{Analysis, Call, describe_step};
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::catalog::Catalog;
use crate::schema::signature::{Field, Signature};
use crate::syntax::{Entry, Node};
use crate::text::source::Span;
use crate::text::words::{nearest, quote, quote_all, suggestion};

/// Suggestions compare names in pairs, so they stop at this many.
const MOST_COMPARED: usize = 100;

/// The output that a context key holds.
struct Produced<'a> {
    by: Call<'a>,
    field: &'a Field<'a>,
}

pub fn check(analysis: &Analysis, flow: usize, findings: &mut Findings) {
    let model = analysis.flows()[flow];
    // Each value has the position in the run at which it was written.
    let mut context: Context<(usize, Option<Produced>)> = Context::new(model);
    // A step whose outputs are unknown may have overwritten any key before it.
    let mut trusted_from = 0;
    for (position, &index) in model.order.iter().enumerate() {
        let step = &model.steps[index];
        let mut only_call = None;
        for (nth, call) in analysis
            .calls(flow, index)
            .enumerate()
            .filter(|_| !step.is_capability)
        {
            let signature = call.tool.and_then(|tool| tool.signature.as_ref());
            only_call = signature
                .filter(|_| nth == 0 && step.tool.is_some())
                .map(|signature| (call, signature));
            if let Some(catalog) = call.tool.and_then(|tool| tool.missing_from) {
                findings.push(unknown_tool(call, catalog));
            }
            findings.extend(near_miss::check(analysis, call));
            // A sub-flow's inputs are not those of its fallback.
            let Some(signature) = signature.filter(|_| step.sub_flow.is_none()) else {
                continue;
            };
            let mut wiring = Wiring {
                call,
                signature,
                findings,
            };
            wiring.check_inputs(&|key| {
                context
                    .latest(key, index)
                    .filter(|(written, _)| *written >= trusted_from)?
                    .1
                    .as_ref()
            });
            wiring.check_outputs();
        }
        let mut write = |key, output: &str| {
            let produced = only_call.and_then(|(by, signature)| {
                Some(Produced {
                    by,
                    field: signature.outputs.get(output)?,
                })
            });
            context.write(key, Some(index), true, (position, produced));
        };
        match (&step.output_mapping, only_call) {
            (Some(mapping), _) => mapping.iter().for_each(|(key, output)| write(key, output)),
            (None, Some((_, signature))) => signature
                .outputs
                .names()
                .take(MOST_COMPARED)
                .for_each(|name| write(name, name)),
            (None, None) => {}
        }
        if step.output_mapping.is_none()
            && only_call.is_none_or(|(_, signature)| {
                signature.outputs.is_open || signature.outputs.all.len() > MOST_COMPARED
            })
        {
            trusted_from = position;
        }
    }
}

fn unknown_tool(call: Call, catalog: &Catalog) -> Finding {
    let name = call
        .name
        .get(catalog.server.len() + 2..)
        .unwrap_or_default();
    let hint = suggestion(
        name,
        catalog
            .tools
            .iter()
            .take(MOST_COMPARED)
            .map(|tool| &*tool.name),
    );
    let message = format!(
        "the server {} has no tool {}{hint}",
        quote(&catalog.server),
        quote(name)
    );
    Finding::new(Rule::UnknownTool, call.place(), message)
        .label(format!("{} calls it", describe_step(call.flow, call.step)))
        .related(catalog.tools_place(), "the tools that are pinned")
        .identity("")
        .server(&catalog.server)
        .tool(name)
}

/// Whether the value of `entry` would suit `field`, as far as either's type is known.
fn could_take<'p>(
    field: Option<&Field>,
    entry: &Entry,
    produced: &dyn Fn(&str) -> Option<&'p Produced<'p>>,
) -> bool {
    let Some(field) = field else { return true };
    let Some(source) = entry.value.as_str() else {
        return field.refusal(&entry.value).is_none();
    };
    let given = produced(source).and_then(|output| output.field.types.as_ref());
    given
        .zip(field.types.as_ref())
        .is_none_or(|(given, wanted)| given.can_match(wanted))
}

struct Wiring<'a, 'f> {
    call: Call<'a>,
    signature: &'a Signature<'a>,
    findings: &'f mut Findings,
}

impl<'a> Wiring<'a, '_> {
    fn inputs(&self) -> &'a [Entry] {
        self.call.flow.steps[self.call.step].inputs()
    }

    /// `fault` completes "`tool` …". `declared` is where the pin file says what the tool wants.
    fn report(
        &mut self,
        span: Span,
        fault: &str,
        declared: (Option<Span>, &str),
        finish: impl FnOnce(Finding) -> Finding,
    ) {
        let Call {
            flow,
            step,
            name,
            tool,
            ..
        } = self.call;
        let message = format!(
            "{} {fault}, which breaks {}",
            quote(name),
            describe_step(flow, step)
        );
        let mut finding =
            Finding::new(Rule::StepWiring, flow.source.at(span), message).identity(fault);
        if let Some(pinned) = tool.and_then(|tool| tool.pinned()) {
            finding = finding.related(
                declared
                    .0
                    .map_or_else(|| pinned.place(), |span| pinned.catalog.source.at(span)),
                declared.1,
            );
        }
        self.findings.push(about(self.call, finish(finding)));
    }

    fn check_inputs<'p>(&mut self, produced: &dyn Fn(&str) -> Option<&'p Produced<'p>>) {
        self.check_names(produced);
        self.check_values(produced);
    }

    /// With an empty mapping the flow's own input may supply anything, so nothing is certain.
    fn check_names<'p>(&mut self, produced: &dyn Fn(&str) -> Option<&'p Produced<'p>>) {
        let (fields, inputs) = (&self.signature.inputs, self.inputs());
        let Some(mapping) = self.call.flow.steps[self.call.step]
            .input_mapping
            .as_ref()
            .filter(|_| !inputs.is_empty())
        else {
            return;
        };
        let mapped: HashSet<&str> = inputs.iter().map(Entry::name).collect();
        let mut missing: Vec<&Node> = fields
            .required
            .iter()
            .copied()
            .filter(|name| name.as_str().is_some_and(|name| !mapped.contains(name)))
            .take(MOST_COMPARED)
            .collect();
        let declaration = |name: &Node| {
            fields
                .get(name.as_str()?)
                .and_then(|field| field.span)
                .or(Some(name.span))
        };
        let undeclared: Vec<&Entry> = inputs
            .iter()
            .filter(|entry| !fields.is_open && fields.get(entry.name()).is_none())
            .take(MOST_COMPARED)
            .collect();
        for entry in &undeclared {
            let key = entry.key.brief();
            let unused = fields
                .names()
                .filter(|name| !mapped.contains(name))
                .take(MOST_COMPARED);
            let fitting = unused.filter(|name| could_take(fields.get(name), entry, produced));
            let likely = nearest(entry.name(), fitting);
            let is_only_swap = undeclared.len() == 1
                && likely.is_none()
                && missing.len() == 1
                && could_take(
                    missing[0].as_str().and_then(|name| fields.get(name)),
                    entry,
                    produced,
                );
            if let Some(at) = missing
                .iter()
                .position(|name| is_only_swap || name.as_str() == likely)
            {
                let wanted = missing.remove(at);
                let fault = format!("does not take {key} and requires {}", wanted.brief());
                let help = format!(
                    "if it is the same value, rename {key} to {}",
                    wanted.brief()
                );
                self.report(
                    entry.key.span,
                    &fault,
                    (declaration(wanted), "required here"),
                    |found| found.label("this step passes it").help(help),
                );
                continue;
            }
            let help = match likely {
                Some(name) => format!("did you mean {}?", quote(name)),
                None if fields.all.is_empty() => "it takes no inputs".to_owned(),
                None => format!("it takes {}", quote_all(fields.names(), "and")),
            };
            self.report(
                entry.key.span,
                &format!("does not take {key}"),
                (None, "the pinned definition"),
                |found| found.label("this step passes it").help(help),
            );
        }
        for name in missing {
            let label = format!("{} is not mapped", name.brief());
            self.report(
                mapping.key.span,
                &format!("requires {}", name.brief()),
                (declaration(name), "required here"),
                |found| found.label(label),
            );
        }
    }

    fn check_values<'p>(&mut self, produced: &dyn Fn(&str) -> Option<&'p Produced<'p>>) {
        let (fields, step) = (
            &self.signature.inputs,
            &self.call.flow.steps[self.call.step],
        );
        if self.inputs().is_empty() {
            for field in fields.all.iter().take(MOST_COMPARED) {
                self.check_source(field, field.name, step.anchor, produced);
            }
        }
        for entry in self.inputs() {
            let Some(field) = fields.get(entry.name()) else {
                continue;
            };
            let literal = &entry.value;
            if let Some(source) = literal.as_str() {
                self.check_source(field, source, literal.span, produced);
                continue;
            }
            // ChainWeaver sends null for every optional input that is left out, so null is no worse.
            let is_omission = literal.is_null() && !fields.requires(field.name);
            if let Some(why) = (!is_omission).then(|| field.refusal(literal)).flatten() {
                let fault = format!("refuses this value for {} ({why})", quote(field.name));
                self.report(
                    literal.anchor(),
                    &fault,
                    (field.span, "its schema"),
                    |found| found,
                );
            }
        }
    }

    fn check_source<'p>(
        &mut self,
        field: &Field,
        source: &str,
        span: Span,
        produced: &dyn Fn(&str) -> Option<&'p Produced<'p>>,
    ) {
        let (key, pointer) = key_read_by(source);
        let Some(output) = produced(&key) else { return };
        let (mut slot, mut types, mut has_no_parts) =
            (output.field.slot.clone(), output.field.types.clone(), false);
        for part in pointer {
            has_no_parts = types.as_ref().is_some_and(|types| types.is_scalar());
            if has_no_parts {
                break;
            }
            slot = slot.and_then(|slot| slot.child(&part));
            types = slot.as_ref().and_then(|slot| slot.types());
        }
        let (Some(given), name) = (types, field.name) else {
            return;
        };
        let fault = match &field.types {
            _ if has_no_parts => format!(
                "gets nothing for {}, as {} points inside a value of type {given}",
                quote(name),
                quote(source)
            ),
            Some(wanted) if !given.can_match(wanted) => {
                format!(
                    "takes {wanted} for {}, but {} is {given}",
                    quote(name),
                    quote(source)
                )
            }
            _ => return,
        };
        self.report(span, &fault, (field.span, "its schema"), |found| {
            found.related(output.by.place(), "the value comes from here")
        });
    }

    fn check_outputs(&mut self) {
        let fields = &self.signature.outputs;
        let mapping = self.call.flow.steps[self.call.step]
            .output_mapping
            .iter()
            .flatten();
        for (key, output) in mapping
            .filter(|(_, output)| !fields.is_open && fields.get(output).is_none())
            .take(MOST_COMPARED)
        {
            let help = match fields.get(key) {
                Some(_) => {
                    format!(
                        "`output_mapping` maps a context key to an output: write `{output}: {key}`"
                    )
                }
                None => format!("it returns {}", quote_all(fields.names(), "and")),
            };
            self.report(
                output.span,
                &format!("has no output {}", quote(output)),
                (None, "the pinned definition"),
                |found| found.help(help),
            );
        }
    }
}
