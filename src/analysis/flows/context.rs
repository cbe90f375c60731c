//! A flow's context as its steps run: which earlier step each key can have come from.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::inputs::flow::Flow;
use crate::syntax::json::pointer_key;

/// The context key that an `input_mapping` string reads, and the rest of its JSON pointer.
pub fn key_read_by(source: &str) -> (Cow<'_, str>, impl Iterator<Item = Cow<'_, str>>) {
    let mut tokens = source
        .strip_prefix('/')
        .into_iter()
        .flat_map(|pointer| pointer.split('/').map(pointer_key));
    (tokens.next().unwrap_or(Cow::Borrowed(source)), tokens)
}

struct Write<T> {
    /// `None` for the flow's input.
    step: Option<usize>,
    /// Whether it always hides the earlier writes.
    is_certain: bool,
    value: T,
}

/// Writes must come in the order in which the steps run.
pub struct Context<'a, T> {
    writes: HashMap<&'a str, Vec<Write<T>>>,
    /// For each step of a DAG, one bit for each of its ancestors. Empty for a linear flow.
    ancestors: Vec<Vec<u64>>,
}

impl<'a, T> Context<'a, T> {
    pub fn new(flow: &Flow) -> Self {
        let count = if flow.is_dag { flow.steps.len() } else { 0 };
        let mut ancestors = vec![vec![0_u64; count.div_ceil(64)]; count];
        for &step in flow.order.iter().take(count) {
            let mut bits = std::mem::take(&mut ancestors[step]);
            for &parent in &flow.steps[step].parents {
                bits.iter_mut()
                    .zip(&ancestors[parent])
                    .for_each(|(own, inherited)| *own |= inherited);
                bits[parent / 64] |= 1 << (parent % 64);
            }
            ancestors[step] = bits;
        }
        Self {
            writes: HashMap::new(),
            ancestors,
        }
    }

    pub fn write(&mut self, key: &'a str, step: Option<usize>, is_certain: bool, value: T) {
        self.writes.entry(key).or_default().push(Write {
            step,
            is_certain,
            value,
        });
    }

    pub fn has(&self, key: &str) -> bool {
        self.writes.contains_key(key)
    }

    fn is_visible(&self, write: &Write<T>, reader: Option<usize>) -> bool {
        let bits = reader.and_then(|reader| self.ancestors.get(reader));
        write
            .step
            .zip(bits)
            .is_none_or(|(writer, bits)| bits[writer / 64] & (1 << (writer % 64)) != 0)
    }

    /// The values that `reader` may find under `key`, newest first, each with the step that wrote it.
    /// With no reader, those that are there when the flow ends.
    pub fn read(
        &self,
        key: &str,
        reader: Option<usize>,
    ) -> impl Iterator<Item = (Option<usize>, &T)> {
        let visible = self
            .writes
            .get(key)
            .into_iter()
            .flatten()
            .rev()
            .filter(move |write| self.is_visible(write, reader));
        visible.scan(false, |hidden, write| {
            (!std::mem::replace(hidden, write.is_certain)).then_some((write.step, &write.value))
        })
    }

    /// The last value written under `key`, if `reader` is sure to see that one.
    pub fn latest(&self, key: &str, reader: usize) -> Option<&T> {
        self.writes
            .get(key)?
            .last()
            .filter(|write| self.is_visible(write, Some(reader)))
            .map(|write| &write.value)
    }
}
