//! The items of an array and the properties of an object.

use std::collections::BTreeSet;

use super::{Fault, Subset, doubted, located, worst};
use crate::schema::Compatibility::Breaking;
use crate::schema::path::Step;
use crate::schema::shape::Shape;
use crate::text::work::Bounded;

impl<'d, 'a> Subset<'d, 'a> {
    pub(super) fn items(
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

    pub(super) fn properties(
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
}
