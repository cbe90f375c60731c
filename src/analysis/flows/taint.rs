//! Follows untrusted content, private data and secrets along a flow's real data edges.
//!
//! A sub-flow is traced once for each pattern of marks on its inputs, not once for each call. Its
//! trails then start at an input, and each caller puts its own trail in front.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::context::{Context, key_read_by};
use super::hazards::{Alarm, Argument, call_tool};
use super::trail::{Marks, Trail};
use super::{Analysis, Call};
use crate::inputs::flow::Step;
use crate::text::secrets;
use crate::text::source::Span;

/// Stands for the outputs of a tool whose keys are unknown. Only an empty mapping is sure to get them.
const UNNAMED: &str = "\0";
/// Stands for `dynamic_params`, which every sub-flow inherits whatever the mapping says.
const INHERITED: &str = "\u{1}";
/// Deeper nesting is refused by the runtime.
const MAX_DEPTH: usize = 10;
const MOST_ALARMS_PASSED_UP: usize = 8;

/// The work allowed ran out, so the flow is not known to be safe.
pub struct TooComplex;

type Inputs<'a> = BTreeMap<&'a str, Marks<'a>>;
type Pattern<'a> = (usize, Vec<(&'a str, [Option<bool>; 3])>);

#[derive(Default)]
struct Trace<'a> {
    alarms: Vec<Alarm<'a>>,
    /// Every key that a step wrote.
    outputs: Inputs<'a>,
}

pub struct Tracer<'a> {
    analysis: &'a Analysis<'a>,
    traces: HashMap<Pattern<'a>, Rc<Trace<'a>>>,
    /// The keys that some sub-flow reads by name. To a sub-flow all other keys are alike.
    keys_read: Option<HashSet<String>>,
    work_left: usize,
}

struct Run<'a> {
    flow: usize,
    context: Context<'a, Marks<'a>>,
    /// The keys that have ever held something marked, in the order in which they first did.
    marked: Vec<&'a str>,
    /// Every mark that has been written.
    all_marks: Marks<'a>,
    alarms: Vec<Alarm<'a>>,
}

impl<'a> Run<'a> {
    fn write(&mut self, key: &'a str, step: Option<usize>, is_certain: bool, marks: Marks<'a>) {
        self.all_marks.join(&marks);
        let is_tracked = self.context.has(key);
        if !is_tracked && !marks.is_empty() {
            self.marked.push(key);
        }
        if is_tracked || !marks.is_empty() {
            self.context
                .write(key, step, is_certain && key != UNNAMED, marks);
        }
    }
}

impl<'a> Tracer<'a> {
    pub fn new(analysis: &'a Analysis<'a>, work: usize) -> Self {
        Self {
            analysis,
            traces: HashMap::new(),
            keys_read: None,
            work_left: work,
        }
    }

    pub fn alarms(&mut self, flow: usize) -> Result<Vec<Alarm<'a>>, TooComplex> {
        Ok(self.trace(flow, Inputs::new(), 0)?.alarms)
    }

    fn spend(&mut self, work: usize) -> Result<(), TooComplex> {
        self.work_left = self.work_left.saturating_sub(work);
        if self.work_left == 0 {
            Err(TooComplex)
        } else {
            Ok(())
        }
    }

    fn trace(
        &mut self,
        flow: usize,
        inputs: Inputs<'a>,
        depth: usize,
    ) -> Result<Trace<'a>, TooComplex> {
        let model = self.analysis.flows()[flow];
        let mut run = Run {
            flow,
            context: Context::new(model),
            marked: Vec::new(),
            all_marks: Marks::default(),
            alarms: Vec::new(),
        };
        for (key, marks) in inputs {
            run.write(key, None, false, marks);
        }
        // A key that a step reads is in the context, whether or not any file declares it.
        let read = model
            .steps
            .iter()
            .flat_map(Step::inputs)
            .filter_map(|entry| Some((entry.value.as_str()?, entry.value.span)));
        let written: HashSet<&str> = model
            .steps
            .iter()
            .flat_map(|step| step.output_mapping.iter().flatten())
            .map(|(key, _)| &**key)
            .collect();
        let supplied = read.filter(|(key, _)| !key.starts_with('/') && !written.contains(key));
        for (key, span) in model
            .dynamic_params
            .iter()
            .map(|key| (&**key, key.span))
            .chain(supplied)
        {
            if !run.context.has(key) && secrets::is_secret_name(key) {
                run.write(key, None, false, Marks::secret(model, key, span));
            }
        }
        let is_caller = !self.analysis.composition.callees[flow].is_empty();
        if let Some(key) = model
            .dynamic_params
            .iter()
            .find(|key| is_caller && secrets::is_secret_name(key))
        {
            run.write(INHERITED, None, false, Marks::secret(model, key, key.span));
        }
        let has_branches = model.steps.iter().any(|step| !step.predicates.is_empty());
        let mut written = Vec::new();
        for &index in &model.order {
            let step = &model.steps[index];
            let arguments = self.arguments(&run, index)?;
            let outputs = match self
                .analysis
                .composition
                .callee(flow, step)
                .filter(|_| depth < MAX_DEPTH)
            {
                Some(callee) => self.call_flow(&mut run, index, callee, &arguments, depth)?,
                None => self.call_tools(&mut run, index, &arguments),
            };
            self.spend(1 + outputs.len() + step.candidates.len() * arguments.len())?;
            let is_certain = !step.may_be_skipped && !has_branches;
            let mut write = |key: &'a str, output: &'a str, span: Span, mut marks: Marks<'a>| {
                if let Some(name) = [key, output]
                    .into_iter()
                    .find(|name| secrets::is_secret_name(name))
                {
                    marks.join(&Marks::secret(model, name, span));
                }
                written.push(key);
                run.write(key, Some(index), is_certain, marks);
            };
            match &step.output_mapping {
                None => outputs
                    .into_iter()
                    .for_each(|(key, marks)| write(key, key, step.anchor, marks)),
                Some(mapping) => mapping.iter().for_each(|(key, output)| {
                    let marks = outputs.get(&**output).or_else(|| outputs.get(UNNAMED));
                    write(key, output, key.span, marks.cloned().unwrap_or_default());
                }),
            }
        }
        let mut outputs = Inputs::new();
        for key in written.into_iter().filter(|_| depth > 0) {
            if !outputs.contains_key(key) {
                outputs.insert(key, self.read(&run, key, None)?);
            }
        }
        Ok(Trace {
            alarms: run.alarms,
            outputs,
        })
    }

    fn read(
        &mut self,
        run: &Run<'a>,
        key: &str,
        reader: Option<usize>,
    ) -> Result<Marks<'a>, TooComplex> {
        let mut marks = Marks::default();
        let writes = run
            .context
            .read(key, reader)
            .map(|(_, written)| marks.join(written))
            .count();
        self.spend(1 + writes).map(|()| marks)
    }

    fn arguments(&mut self, run: &Run<'a>, index: usize) -> Result<Vec<Argument<'a>>, TooComplex> {
        let model = self.analysis.flows()[run.flow];
        let step = &model.steps[index];
        let mut arguments = Vec::new();
        let span = step
            .tool
            .as_ref()
            .or(step.sub_flow.as_ref())
            .map_or(step.anchor, |name| name.span);
        if step.inputs().is_empty() {
            arguments = self.whole_context(run, index, span)?;
        } else if step.sub_flow.is_some() {
            arguments.push(Argument {
                name: INHERITED,
                span,
                marks: self.read(run, INHERITED, Some(index))?,
            });
        }
        for entry in step.inputs() {
            let Some(source) = entry.value.as_str() else {
                continue;
            };
            let mut marks = self.read(run, &key_read_by(source).0, Some(index))?;
            // A pointer is as secret as the last name in it: `/credentials/user` is not.
            if let Some((_, last)) = source.rsplit_once('/').filter(|_| source.starts_with('/'))
                && secrets::is_secret_name(last)
            {
                marks.join(&Marks::secret(model, source, entry.value.span));
            }
            arguments.push(Argument {
                name: entry.name(),
                span: entry.value.span,
                marks,
            });
        }
        Ok(arguments)
    }

    /// To a tool, the keys that it does not declare are all alike. So those are read only until
    /// every mark in the context has turned up, which keeps a long flow near linear.
    fn whole_context(
        &mut self,
        run: &Run<'a>,
        index: usize,
        span: Span,
    ) -> Result<Vec<Argument<'a>>, TooComplex> {
        let analysis = self.analysis;
        let signatures = analysis
            .calls(run.flow, index)
            .filter_map(|call| call.tool?.signature.as_ref());
        let declared: BTreeSet<&'a str> = signatures
            .flat_map(|signature| signature.inputs.names())
            .collect();
        let mut arguments = Vec::new();
        for &name in &declared {
            arguments.push(Argument {
                name,
                span,
                marks: self.read(run, name, Some(index))?,
            });
        }
        let needs_all = analysis.flows()[run.flow].steps[index].sub_flow.is_some();
        let mut seen = Marks::default();
        for &name in run.marked.iter().filter(|name| !declared.contains(*name)) {
            if !needs_all && seen.pattern() == run.all_marks.pattern() {
                break;
            }
            let marks = self.read(run, name, Some(index))?;
            seen.join(&marks);
            arguments.push(Argument { name, span, marks });
        }
        Ok(arguments)
    }

    fn call_tools(
        &self,
        run: &mut Run<'a>,
        index: usize,
        arguments: &[Argument<'a>],
    ) -> Inputs<'a> {
        let mut outputs = Inputs::new();
        let step = &self.analysis.flows()[run.flow].steps[index];
        for call in self.analysis.calls(run.flow, index) {
            let marks = call_tool(call, arguments, &mut run.alarms);
            let fields = call
                .tool
                .and_then(|tool| tool.signature.as_ref())
                .map(|signature| &signature.outputs);
            let fields = fields.filter(|_| step.output_mapping.is_none());
            let unnamed = fields
                .is_none_or(|fields| fields.is_open)
                .then_some(UNNAMED);
            // An error flag says nothing that the content's author chose.
            for key in fields
                .into_iter()
                .flat_map(|fields| fields.names())
                .filter(|&key| key != "is_error")
                .chain(unnamed)
            {
                outputs.entry(key).or_default().join(&marks);
            }
        }
        // A sub-flow that no file defines is as opaque as a local tool.
        if let Some(name) = &step.sub_flow {
            let call = Call {
                flow: self.analysis.flows()[run.flow],
                step: index,
                role: super::Role::Tool,
                name,
                tool: None,
            };
            outputs
                .entry(UNNAMED)
                .or_default()
                .join(&call_tool(call, arguments, &mut run.alarms));
        }
        outputs
    }

    fn call_flow(
        &mut self,
        run: &mut Run<'a>,
        index: usize,
        callee: usize,
        arguments: &[Argument<'a>],
        depth: usize,
    ) -> Result<Inputs<'a>, TooComplex> {
        let analysis = self.analysis;
        let keys_read = self
            .keys_read
            .get_or_insert_with(|| keys_read_by_sub_flows(analysis));
        let mut passed: BTreeMap<&'a str, Argument<'a>> = BTreeMap::new();
        for argument in arguments
            .iter()
            .filter(|argument| !argument.marks.is_empty())
        {
            let name = if keys_read.contains(argument.name) {
                argument.name
            } else {
                UNNAMED
            };
            passed
                .entry(name)
                .or_insert(Argument {
                    name,
                    span: argument.span,
                    marks: Marks::default(),
                })
                .marks
                .join(&argument.marks);
        }
        let pattern = (
            callee,
            passed
                .iter()
                .map(|(&key, argument)| (key, argument.marks.pattern()))
                .collect(),
        );
        let trace = match self.traces.get(&pattern) {
            Some(trace) => Rc::clone(trace),
            None => {
                let inputs = passed
                    .iter()
                    .map(|(&key, argument)| (key, argument.marks.as_input(key)))
                    .collect();
                let mut trace = self.trace(callee, inputs, depth + 1)?;
                // What a sub-flow does by itself is reported in that flow.
                trace.alarms.retain(|alarm| alarm.trail.input().is_some());
                trace.alarms.sort_by_key(|alarm| alarm.trail.is_inferred);
                trace.alarms.truncate(MOST_ALARMS_PASSED_UP);
                Rc::clone(self.traces.entry(pattern).or_insert(Rc::new(trace)))
            }
        };
        let complete = |trail: &Trail<'a>| match trail.input() {
            Some((key, mark)) => Some(passed.get(key)?.marks.get(mark)?.followed_by(trail)),
            None => Some(trail.clone()),
        };
        for alarm in &trace.alarms {
            let argument = alarm.trail.input().and_then(|(key, _)| passed.get(key));
            let Some((argument, trail)) = argument.zip(complete(&alarm.trail)) else {
                continue;
            };
            run.alarms.push(Alarm {
                trail,
                step: index,
                span: argument.span,
                ..*alarm
            });
        }
        // A sub-flow returns its whole context, inputs included.
        let step = &analysis.flows()[run.flow].steps[index];
        let returns_news = !step.inputs().is_empty() || step.output_mapping.is_some();
        let returned = arguments
            .iter()
            .filter(|_| returns_news)
            .map(|argument| (argument.name, argument.marks.clone()));
        Ok(returned
            .chain(
                trace
                    .outputs
                    .iter()
                    .map(|(&key, marks)| (key, marks.map(complete))),
            )
            .collect())
    }
}

fn keys_read_by_sub_flows(analysis: &Analysis) -> HashSet<String> {
    let called: HashSet<usize> = analysis
        .composition
        .callees
        .iter()
        .flatten()
        .copied()
        .collect();
    let mut keys = HashSet::from([INHERITED.to_owned()]);
    for flow in called {
        for (index, step) in analysis.flows()[flow].steps.iter().enumerate() {
            keys.extend(
                step.inputs()
                    .iter()
                    .filter_map(|entry| Some(key_read_by(entry.value.as_str()?).0.into_owned())),
            );
            let signatures = analysis
                .calls(flow, index)
                .filter_map(|call| call.tool?.signature.as_ref());
            keys.extend(
                signatures
                    .filter(|_| step.inputs().is_empty())
                    .flat_map(|signature| signature.inputs.names())
                    .map(str::to_owned),
            );
        }
    }
    keys
}
