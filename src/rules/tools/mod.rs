//! Rules for tool definitions, and for the other text that a server shows to a model.

mod annotations;
mod dropped;
mod hidden;
mod names;
mod poisoning;
mod schema;
mod shadowing;
mod subject;

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::annotations::names_destruction;
pub use self::dropped::has_invalid_header;
use self::subject::{Part, Subject};
use crate::finding::{Finding, Findings};
use crate::inputs::catalog::Catalog;
use crate::policy::Policy;

/// Fewer subjects than this are not worth waking another thread for.
const BATCH: usize = 8;

pub fn check_catalog(catalog: &Catalog, policy: &Policy, findings: &mut Findings) {
    names::check_collisions(catalog, findings);
    check_each(&Subject::all(catalog), findings, |subject, found| {
        if let Part::Tool(tool) = subject.part {
            found.extend(names::check_pattern(subject, tool, policy));
            found.extend(annotations::check(subject, tool));
            schema::check(subject, tool, &policy.limits, found);
            dropped::check(subject, tool, found);
            poisoning::check_parameters(subject, tool, found);
        }
        for passage in subject.passages() {
            hidden::check(subject, &passage, found);
            poisoning::check(subject, &passage, found);
        }
    });
}

pub fn check_together(catalogs: &[&Catalog], findings: &mut Findings) {
    if catalogs
        .windows(2)
        .all(|pair| pair[0].server.value == pair[1].server.value)
    {
        return;
    }
    names::check_lookalikes(catalogs, findings);
    let owners = shadowing::Owners::new(catalogs);
    let subjects: Vec<Subject> = catalogs
        .iter()
        .flat_map(|catalog| Subject::all(catalog))
        .collect();
    check_each(&subjects, findings, |subject, found| {
        shadowing::check(subject, &owners, found)
    });
}

/// Text that is repeated, as in `properties` and `required` or in a tool's variants, is reported once.
fn check_each(
    subjects: &[Subject],
    findings: &mut Findings,
    check: impl Fn(&Subject, &mut Vec<Finding>) + Sync,
) {
    let check_one = |subject| {
        let mut found = Vec::new();
        check(subject, &mut found);
        found
    };
    let found: Vec<Vec<Finding>> = subjects
        .par_iter()
        .with_min_len(BATCH)
        .map(check_one)
        .collect();
    let mut seen = HashSet::new();
    findings.extend(found.into_iter().flatten().filter(|finding| {
        let file = Arc::as_ptr(&finding.place.source);
        let said = (finding.message.clone(), finding.identity.clone());
        seen.insert((file, finding.tool.clone(), said))
    }));
}
