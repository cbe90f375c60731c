//! Keywords that are not reasoned about. The wide schema may have one only if the narrow schema
//! has the same.

use super::Subset;
use crate::schema::Compatibility::Unknown;
use crate::schema::document::address;
use crate::schema::scalars::Unmet;
use crate::schema::shape::{Shape, all_exclude, alternatives};
use crate::schema::types::Kind;
use crate::syntax::Node;
use crate::text::work::Bounded;

/// In the groups that take their meaning from each other.
pub(super) const OPAQUE: [&[&str]; 12] = [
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

impl<'d, 'a> Subset<'d, 'a> {
    /// The opaque keywords of `wide` that `narrow` does not share.
    pub(super) fn opaque(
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
