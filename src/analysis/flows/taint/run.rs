//! One pass through a flow: the marks in its context, and what each step reads and writes.

use std::collections::{BTreeSet, HashSet};

use super::{INHERITED, MarksByKey, UNNAMED};
use crate::analysis::flows::Analysis;
use crate::analysis::flows::context::{Context, key_read_by};
use crate::analysis::flows::hazards::{Alarm, Argument};
use crate::analysis::flows::trail::Marks;
use crate::inputs::flow::{Flow, Step};
use crate::text::secrets::is_secret_name;
use crate::text::source::Span;
use crate::text::work::{Bounded, Work};

pub struct Run<'a> {
    analysis: &'a Analysis<'a>,
    pub flow: usize,
    pub model: &'a Flow,
    /// With branches, no step is sure to run.
    has_branches: bool,
    context: Context<'a, Marks<'a>>,
    /// The keys that have ever held something marked, in the order in which they first did.
    marked: Vec<&'a str>,
    written_by_steps: BTreeSet<&'a str>,
    /// Every mark that has been written.
    all_marks: Marks<'a>,
    pub alarms: Vec<Alarm<'a>>,
}

impl<'a> Run<'a> {
    pub fn start(analysis: &'a Analysis<'a>, flow: usize, inputs: MarksByKey<'a>) -> Self {
        let model = analysis.flows()[flow];
        let mut run = Self {
            analysis,
            flow,
            model,
            has_branches: model.steps.iter().any(|step| !step.predicates.is_empty()),
            context: Context::new(model),
            marked: Vec::new(),
            written_by_steps: BTreeSet::new(),
            all_marks: Marks::default(),
            alarms: Vec::new(),
        };
        for (key, marks) in inputs {
            run.write(key, None, marks);
        }
        run.mark_supplied_secrets();
        run
    }

    fn mark_supplied_secrets(&mut self) {
        let model = self.model;
        for (key, span) in supplied_keys(model) {
            if !self.context.has(key) && is_secret_name(key) {
                self.write(key, None, Marks::secret(model, key, span));
            }
        }
        let calls_sub_flows = !self.analysis.composition.callees[self.flow].is_empty();
        if calls_sub_flows
            && let Some(key) = model.dynamic_params.iter().find(|key| is_secret_name(key))
        {
            self.write(INHERITED, None, Marks::secret(model, key, key.span));
        }
    }

    /// `step` is `None` for the flow's input.
    fn write(&mut self, key: &'a str, step: Option<usize>, marks: Marks<'a>) {
        self.all_marks.join(&marks);
        if !self.context.has(key) {
            if marks.is_empty() {
                return;
            }
            self.marked.push(key);
        }
        let is_sure_to_run =
            step.is_some_and(|step| !self.model.steps[step].may_be_skipped) && !self.has_branches;
        self.context
            .write(key, step, is_sure_to_run && key != UNNAMED, marks);
    }

    /// With no `reader`, what is there when the flow ends.
    fn read(&self, key: &str, reader: Option<usize>, work: &Work) -> Bounded<Marks<'a>> {
        let mut marks = Marks::default();
        work.spend(1)?;
        for (_, written) in self.context.read(key, reader) {
            work.spend(1)?;
            marks.join(written);
        }
        Ok(marks)
    }

    fn argument(&self, name: &'a str, index: usize, work: &Work) -> Bounded<Argument<'a>> {
        let step = &self.model.steps[index];
        let callee = step.tool.as_ref().or(step.sub_flow.as_ref());
        Ok(Argument {
            name,
            span: callee.map_or(step.anchor, |name| name.span),
            marks: self.read(name, Some(index), work)?,
        })
    }

    pub fn arguments(&self, index: usize, work: &Work) -> Bounded<Vec<Argument<'a>>> {
        let step = &self.model.steps[index];
        if step.inputs().is_empty() {
            return self.whole_context(index, work);
        }
        let mut arguments = Vec::new();
        if step.sub_flow.is_some() {
            arguments.push(self.argument(INHERITED, index, work)?);
        }
        for entry in step.inputs() {
            let Some(source) = entry.value.as_str() else {
                continue;
            };
            let span = entry.value.span;
            let mut marks = self.read(&key_read_by(source).0, Some(index), work)?;
            if points_at_secret(source) {
                marks.join(&Marks::secret(self.model, source, span));
            }
            arguments.push(Argument {
                name: entry.name(),
                span,
                marks,
            });
        }
        Ok(arguments)
    }

    /// To a tool, the keys that it does not declare are all alike. So those are read only until
    /// every mark in the context has turned up, which keeps a long flow near linear.
    fn whole_context(&self, index: usize, work: &Work) -> Bounded<Vec<Argument<'a>>> {
        let declared: BTreeSet<&'a str> =
            declared_inputs(self.analysis, self.flow, index).collect();
        let mut arguments = Vec::new();
        for &name in &declared {
            arguments.push(self.argument(name, index, work)?);
        }
        let needs_every_key = self.model.steps[index].sub_flow.is_some();
        let mut seen = Marks::default();
        for &name in self.marked.iter().filter(|name| !declared.contains(*name)) {
            if !needs_every_key && seen.pattern() == self.all_marks.pattern() {
                break;
            }
            let argument = self.argument(name, index, work)?;
            seen.join(&argument.marks);
            arguments.push(argument);
        }
        Ok(arguments)
    }

    pub fn store_outputs(&mut self, index: usize, outputs: MarksByKey<'a>) {
        let step = &self.model.steps[index];
        let Some(mapping) = &step.output_mapping else {
            for (key, marks) in outputs {
                self.store(index, key, key, step.anchor, marks);
            }
            return;
        };
        for (key, output) in mapping {
            let marks = outputs.get(&**output).or_else(|| outputs.get(UNNAMED));
            self.store(
                index,
                key,
                output,
                key.span,
                marks.cloned().unwrap_or_default(),
            );
        }
    }

    /// Either name can show the value to be a secret.
    fn store(
        &mut self,
        index: usize,
        key: &'a str,
        output: &'a str,
        span: Span,
        mut marks: Marks<'a>,
    ) {
        if let Some(name) = [key, output].into_iter().find(|name| is_secret_name(name)) {
            marks.join(&Marks::secret(self.model, name, span));
        }
        self.written_by_steps.insert(key);
        self.write(key, Some(index), marks);
    }

    pub fn final_outputs(&self, work: &Work) -> Bounded<MarksByKey<'a>> {
        self.written_by_steps
            .iter()
            .map(|&key| Ok((key, self.read(key, None, work)?)))
            .collect()
    }
}

/// A key that a step reads and none writes is in the context, whether or not any file declares it.
fn supplied_keys(flow: &Flow) -> Vec<(&str, Span)> {
    let mappings = flow
        .steps
        .iter()
        .flat_map(|step| step.output_mapping.iter().flatten());
    let written: HashSet<&str> = mappings.map(|(key, _)| &**key).collect();
    let mut supplied: Vec<_> = flow
        .dynamic_params
        .iter()
        .map(|key| (&**key, key.span))
        .collect();
    for entry in flow.steps.iter().flat_map(Step::inputs) {
        if let Some(key) = entry.value.as_str()
            && !key.starts_with('/')
            && !written.contains(key)
        {
            supplied.push((key, entry.value.span));
        }
    }
    supplied
}

/// A pointer is as secret as the last name in it: `/credentials/user` is not.
fn points_at_secret(source: &str) -> bool {
    source.starts_with('/') && source.rsplit('/').next().is_some_and(is_secret_name)
}

/// The parameters of every tool that a step may call.
pub fn declared_inputs<'a>(
    analysis: &'a Analysis<'a>,
    flow: usize,
    step: usize,
) -> impl Iterator<Item = &'a str> {
    let signatures = analysis
        .calls(flow, step)
        .filter_map(|call| call.tool?.signature.as_ref());
    signatures.flat_map(|signature| signature.inputs.names())
}
