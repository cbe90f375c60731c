//! Whether every value of one schema is a value of another. No faults is a proof that it is, for
//! values that use only the properties which their schema declares.

mod members;
mod opaque;

use self::opaque::OPAQUE;
use super::Compatibility::{self, Breaking, Unknown};
use super::document::{Document, MOST_DEPTH, address};
use super::likeness::Likeness;
use super::scalars::{Unmet, unmet_by_kind, unmet_by_value};
use super::shape::{Shape, alternatives};
use super::types::Kind;
use crate::syntax::{Node, Value};
use crate::text::work::{Bounded, TooComplex, Work};

pub struct Fault {
    pub path: String,
    pub keyword: &'static str,
    pub verdict: Compatibility,
}

/// `root_kind` is what the protocol lets the whole value be, whatever the schemas say.
pub fn faults<'a>(
    narrow: &Document<'a>,
    wide: &Document<'a>,
    root_kind: Option<Kind>,
    budget: &Work,
) -> Bounded<Vec<Fault>> {
    let mut subset = Subset {
        narrow,
        wide,
        budget,
        root_kind,
        open: Vec::new(),
        overlaps: false,
    };
    subset.schemas(&[narrow.root], &[wide.root], "")
}

struct Subset<'d, 'a> {
    narrow: &'d Document<'a>,
    wide: &'d Document<'a>,
    budget: &'d Work,
    root_kind: Option<Kind>,
    /// The comparisons under way. Meeting one again is recursion, which adds no fault of its own.
    open: Vec<([Vec<usize>; 2], bool)>,
    /// Whether a value here may use a property that only another part of its schema declares.
    overlaps: bool,
}

fn worst(faults: &[Fault]) -> Option<Compatibility> {
    faults.iter().map(|fault| fault.verdict).max()
}

fn doubted(faults: Vec<Fault>) -> Vec<Fault> {
    faults
        .into_iter()
        .map(|fault| Fault {
            verdict: Unknown,
            ..fault
        })
        .collect()
}

fn located(path: &str, unmet: impl IntoIterator<Item = Unmet>) -> Vec<Fault> {
    unmet
        .into_iter()
        .map(|(keyword, verdict)| Fault {
            path: path.to_owned(),
            keyword,
            verdict,
        })
        .collect()
}

impl<'d, 'a> Subset<'d, 'a> {
    fn likeness(&self) -> Likeness<'d, 'a> {
        Likeness::new([self.narrow, self.wide], self.budget)
    }

    /// Each side is a list of schemas that all apply.
    fn schemas(
        &mut self,
        narrow: &[&'a Node],
        wide: &[&'a Node],
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        self.budget.spend(1 + self.open.len() / 8)?;
        let key = (
            [narrow, wide].map(|side| side.iter().copied().map(address).collect()),
            self.overlaps,
        );
        if wide.is_empty() || self.open.contains(&key) {
            return Ok(Vec::new());
        }
        if let ([ours], [theirs]) = (narrow, wide)
            && self.likeness().schemas(ours, theirs, 0)?
        {
            return Ok(Vec::new());
        }
        if self.open.len() > MOST_DEPTH {
            return Err(TooComplex);
        }
        let only_kind = self.root_kind.filter(|_| self.open.is_empty());
        let mut ours = alternatives(self.narrow, narrow, self.budget)?;
        for shape in &mut ours {
            shape
                .kinds
                .retain(|&kind| only_kind.is_none_or(|only| only == kind));
        }
        let theirs = alternatives(self.wide, wide, self.budget)?;
        let overlapped = self.overlaps;
        self.overlaps = overlapped || self.may_overlap(&ours)?;
        self.open.push(key);
        let mut faults = Vec::new();
        for shape in &ours {
            faults.extend(self.shape(shape, &theirs, path)?);
        }
        self.open.pop();
        self.overlaps = overlapped;
        Ok(faults)
    }

    fn may_overlap(&self, shapes: &[Shape<'d, 'a>]) -> Bounded<bool> {
        let is_compound = |shape: &&Shape| {
            shape.kinds.contains(&Kind::Object) || shape.kinds.contains(&Kind::Array)
        };
        let compound: Vec<&Shape> = shapes.iter().filter(is_compound).collect();
        for (index, shape) in compound.iter().enumerate() {
            if ["if", "dependentSchemas", "dependencies", "not", "contains"]
                .iter()
                .any(|keyword| shape.has(keyword))
            {
                return Ok(true);
            }
            for other in &compound[..index] {
                if !shape.excludes(other, self.budget, 0)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn shape(
        &mut self,
        shape: &Shape<'d, 'a>,
        wide: &[Shape<'d, 'a>],
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        let mut faults = Vec::new();
        let constants = [Value::Null, Value::Bool(true), Value::Bool(false)].map(Node::detached);
        let listed: Vec<&Node> = match &shape.values {
            Some(values) => values.values().copied().collect(),
            None => constants.iter().collect(),
        };
        for value in listed
            .into_iter()
            .filter(|value| shape.kinds.contains(&Kind::of(value)))
        {
            faults.extend(self.value(value, shape, wide, path)?);
        }
        if shape.values.is_none() {
            for &kind in shape
                .kinds
                .iter()
                .filter(|kind| !matches!(kind, Kind::Null | Kind::Boolean))
            {
                faults.extend(self.kind(kind, shape, wide, path)?);
            }
        }
        if faults.is_empty() {
            return Ok(faults);
        }
        // What only the narrow side has, and is not understood, may rule out the values at fault.
        self.budget.spend(wide.len() + shape.parts.len())?;
        let is_dropped =
            |keyword: &str| shape.has(keyword) && !wide.iter().any(|other| other.has(keyword));
        let is_unresolved = shape
            .each("$ref")
            .any(|reference| self.narrow.resolve(reference).is_none());
        let keywords = OPAQUE
            .iter()
            .map(|group| group[0])
            .filter(|keyword| !matches!(*keyword, "$ref" | "oneOf"));
        let is_unclear = is_unresolved
            || keywords
                .chain(["unevaluatedProperties", "unevaluatedItems"])
                .any(is_dropped);
        Ok(if is_unclear { doubted(faults) } else { faults })
    }

    fn value(
        &self,
        value: &Node,
        shape: &Shape<'d, 'a>,
        wide: &[Shape<'d, 'a>],
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        let own = unmet_by_value(value, shape, self.budget)?;
        if own.iter().any(|&(_, verdict)| verdict == Breaking) {
            return Ok(Vec::new());
        }
        let mut best: Option<Vec<Fault>> = None;
        for other in wide {
            let mut unmet = unmet_by_value(value, other, self.budget)?;
            let is_kept = |keyword| {
                let kept: Vec<&Node> = shape.each(keyword).take(8).collect();
                keyword != "enum"
                    && other.has(keyword)
                    && other
                        .each(keyword)
                        .all(|asked| kept.iter().any(|kept| kept.same(asked)))
            };
            unmet.retain(|&(keyword, verdict)| verdict == Breaking || !is_kept(keyword));
            if unmet.iter().all(|&(_, verdict)| verdict != Breaking) {
                unmet.extend(self.opaque(shape, other, Kind::of(value))?);
            }
            let faults = located(path, unmet);
            if faults.is_empty() {
                return Ok(faults);
            }
            best = best
                .into_iter()
                .chain([faults])
                .min_by_key(|faults| worst(faults));
        }
        Ok(best.unwrap_or_else(|| located(path, [("type", Breaking)])))
    }

    /// The shape's values of one kind must all fit one alternative.
    fn kind(
        &mut self,
        kind: Kind,
        shape: &Shape<'d, 'a>,
        wide: &[Shape<'d, 'a>],
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        self.budget.spend(wide.len())?;
        let mut candidates: Vec<&Shape> = wide
            .iter()
            .filter(|other| other.kinds.contains(&kind))
            .collect();
        let mut keyword = if wide.iter().any(|other| other.values.is_some()) {
            "enum"
        } else {
            "type"
        };
        if candidates.len() > 1 {
            let mut kept = Vec::new();
            for other in candidates {
                kept.extend((!shape.excludes(other, self.budget, 0)?).then_some(other));
            }
            (candidates, keyword) = (kept, "anyOf");
        }
        let mut outcomes = Vec::new();
        for other in &candidates {
            let faults = self.within(kind, shape, other, path)?;
            if faults.is_empty() {
                return Ok(faults);
            }
            outcomes.push(faults);
        }
        let nearest = outcomes
            .into_iter()
            .min_by_key(|faults| (worst(faults), faults.len()));
        let faults = nearest.unwrap_or_else(|| located(path, [(keyword, Breaking)]));
        // Several alternatives may cover together what none covers alone, unless all are lists.
        let may_combine =
            candidates.len() > 1 && candidates.iter().any(|other| other.values.is_none());
        Ok(if may_combine { doubted(faults) } else { faults })
    }

    fn within(
        &mut self,
        kind: Kind,
        narrow: &Shape<'d, 'a>,
        wide: &Shape<'d, 'a>,
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        self.budget.spend(narrow.cost() + wide.cost())?;
        if let Some(values) = &wide.values {
            return Ok(located(
                path,
                self.unmet_by_list(kind, narrow, wide, values.len())?,
            ));
        }
        let mut faults = located(path, unmet_by_kind(narrow, wide, kind));
        faults.extend(located(path, self.opaque(narrow, wide, kind)?));
        match kind {
            Kind::Array => faults.extend(self.items(narrow, wide, path)?),
            Kind::Object => faults.extend(self.properties(narrow, wide, path)?),
            _ => {}
        }
        Ok(faults)
    }

    /// Only a short range of integers can be shown to lie within a list of values.
    fn unmet_by_list(
        &self,
        kind: Kind,
        narrow: &Shape<'d, 'a>,
        wide: &Shape<'d, 'a>,
        listed: usize,
    ) -> Bounded<Vec<Unmet>> {
        let range = narrow
            .bound("minimum", true)
            .zip(narrow.bound("maximum", true));
        let range = range.map(|(low, high)| (low.limit as i64, -high.limit as i64));
        let Some((low, high)) =
            range.filter(|&(low, high)| kind == Kind::Integer && high.abs_diff(low) <= 64)
        else {
            let may_be_few =
                narrow.has("pattern") || narrow.has("multipleOf") || range.is_some() && listed > 64;
            return Ok(vec![("enum", if may_be_few { Unknown } else { Breaking })]);
        };
        let mut unmet = Vec::new();
        for number in low..=high {
            let value = Node::detached(Value::Int(number.to_string().into()));
            let faults = self.value(&value, narrow, std::slice::from_ref(wide), "")?;
            unmet.extend(faults.iter().map(|fault| (fault.keyword, fault.verdict)));
        }
        Ok(unmet)
    }
}
