//! Whether every value of one schema is a value of another. No faults is a proof that it is, for
//! values that use only the properties which their schema declares.

use std::collections::BTreeSet;

use super::Compatibility::{self, Breaking, Unknown};
use super::document::{Document, MOST_DEPTH, address};
use super::likeness::Likeness;
use super::path::Step;
use super::scalars::{Unmet, unmet_by_kind, unmet_by_value};
use super::shape::{Shape, all_exclude, alternatives};
use super::types::Kind;
use crate::syntax::{Node, Value};
use crate::text::work::{Bounded, TooComplex, Work};

/// Keywords that are not reasoned about, in the groups that take their meaning from each other.
/// The wide schema may have one only if the narrow schema has the same.
const OPAQUE: [&[&str]; 12] = [
    &["not"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
    &["patternProperties"],
    &["propertyNames"],
    &["dependencies"],
    &["dependentRequired"],
    &["dependentSchemas"],
    &["$dynamicRef"],
    &["$recursiveRef"],
    &["$ref"],
    &["oneOf"],
];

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

    fn items(
        &mut self,
        narrow: &Shape<'d, 'a>,
        wide: &Shape<'d, 'a>,
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        let leading = narrow.leading_items().max(wide.leading_items());
        let most = narrow.most_items();
        let mut faults = Vec::new();
        for index in (0..=leading).take_while(|&index| (index as f64) < most) {
            self.budget.spend(narrow.parts.len() + wide.parts.len())?;
            let step = if index < leading {
                Step::Item(index)
            } else {
                Step::Items
            };
            faults.extend(self.schemas(
                &narrow.item(index),
                &wide.item(index),
                &step.after(path),
            )?);
        }
        Ok(faults)
    }

    fn properties(
        &mut self,
        narrow: &Shape<'d, 'a>,
        wide: &Shape<'d, 'a>,
        path: &str,
    ) -> Bounded<Vec<Fault>> {
        let required: BTreeSet<&str> = narrow.required().collect();
        let mut faults = Vec::new();
        for name in wide.required().filter(|name| !required.contains(name)) {
            faults.extend(located(
                &Step::Property(name).after(path),
                [("required", Breaking)],
            ));
        }
        let declared: BTreeSet<&str> = narrow.properties().chain(required).collect();
        let offered: BTreeSet<&str> = wide.properties().collect();
        let has_patterns = narrow.has("patternProperties") || wide.has("patternProperties");
        for &name in declared.union(&offered) {
            self.budget.spend(narrow.parts.len() + wide.parts.len())?;
            let ours = narrow.property(Some(name), false);
            let is_described = ours
                .iter()
                .any(|schema| self.narrow.constraints(schema).next().is_some());
            let is_used = declared.contains(name) || is_described;
            let may_be_used =
                has_patterns || self.overlaps && self.narrow.property_names.contains(name);
            if is_used || may_be_used {
                let found = self.schemas(
                    &ours,
                    &wide.property(Some(name), true),
                    &Step::Property(name).after(path),
                )?;
                let is_sure =
                    is_used && (!has_patterns || declared.contains(name) && offered.contains(name));
                faults.extend(if is_sure { found } else { doubted(found) });
            }
        }
        // `opaque` has made sure that the wide side's patterns are the narrow side's too.
        let shares_patterns = [narrow, wide]
            .iter()
            .all(|side| side.parts.len() == 1 && side.has("patternProperties"));
        let (ours, theirs) = (
            narrow.property(None, shares_patterns),
            wide.property(None, true),
        );
        let mut others = self.schemas(&ours, &theirs, &Step::Others.after(path))?;
        if theirs.iter().any(|schema| schema.as_bool() == Some(false)) {
            others = located(
                path,
                worst(&others).map(|verdict| ("additionalProperties", verdict)),
            );
        }
        faults.extend(if has_patterns && !shares_patterns {
            doubted(others)
        } else {
            others
        });
        Ok(faults)
    }

    /// The opaque keywords of `wide` that `narrow` does not share.
    fn opaque(
        &self,
        narrow: &Shape<'d, 'a>,
        wide: &Shape<'d, 'a>,
        kind: Kind,
    ) -> Bounded<Vec<Unmet>> {
        let mut unmet = Vec::new();
        for &part in &wide.parts {
            self.budget.spend(1)?;
            for group in OPAQUE {
                let Some(value) = self.wide.keyword(part, group[0]) else {
                    continue;
                };
                let is_understood = match group[0] {
                    "$ref" => self.wide.resolve(value).is_some(),
                    "oneOf" => self.is_plain_choice(value, wide, kind)?,
                    _ => false,
                };
                if !is_understood && !self.shares(narrow, part, group)? {
                    unmet.push((group[0], Unknown));
                }
            }
            // These depend on all else that the schema says.
            for (keyword, of) in [
                ("unevaluatedProperties", Kind::Object),
                ("unevaluatedItems", Kind::Array),
            ] {
                let limits = self
                    .wide
                    .keyword(part, keyword)
                    .is_some_and(|value| value.as_bool() != Some(true));
                unmet.extend((limits && kind == of).then_some((keyword, Unknown)));
            }
        }
        Ok(unmet)
    }

    fn shares(&self, narrow: &Shape<'d, 'a>, part: &Node, group: &[&str]) -> Bounded<bool> {
        for ours in &narrow.parts {
            self.budget.spend(1)?;
            let mut is_alike = true;
            for keyword in group {
                is_alike &= match (
                    self.narrow.keyword(ours, keyword),
                    self.wide.keyword(part, keyword),
                ) {
                    (Some(a), Some(b)) => self.likeness().values(keyword, a, b, 0)?,
                    (a, b) => a.is_none() && b.is_none(),
                };
            }
            if is_alike {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether no value of `kind` fits both the branch that `chosen` took and another, so that
    /// `oneOf` asks no more than `anyOf`.
    fn is_plain_choice(
        &self,
        branches: &'a Node,
        chosen: &Shape<'d, 'a>,
        kind: Kind,
    ) -> Bounded<bool> {
        let mut overlapping = 0;
        for branch in branches.items() {
            let mut shapes = alternatives(self.wide, &[branch], self.budget)?;
            shapes
                .iter_mut()
                .for_each(|shape| shape.kinds.retain(|&other| other == kind));
            let is_taken = chosen
                .parts
                .iter()
                .any(|&part| address(part) == address(branch));
            self.budget.spend(chosen.parts.len())?;
            overlapping += usize::from(
                is_taken || !all_exclude(std::slice::from_ref(chosen), &shapes, self.budget, 0)?,
            );
        }
        Ok(overlapping <= 1)
    }
}
