//! The approvals that a finding's message only counts, told so that an odd one stands out.

use std::collections::{BTreeMap, HashMap};

use super::Row;
use crate::analysis::grants::GrantChange;
use crate::grant::{Direction, GrantKind};
use crate::text::words::quote;

/// A message names this many.
const NAMED_IN_MESSAGE: usize = 8;
/// A row names this many, and then goes by family.
const NAMED_IN_ROW: usize = 16;
/// How many of a file's rows are searched for a grant's name.
const MOST_SEARCHED: usize = 20;

/// `rows`, with a row of further grants beneath the last one about each file that has many.
pub fn add_untold<'r>(rows: Vec<Row<'r>>, grants: &'r [GrantChange]) -> Vec<Row<'r>> {
    let mut by_file: HashMap<&str, Vec<&GrantChange>> = HashMap::new();
    for grant in grants.iter().filter(|grant| is_new_approval(grant)) {
        by_file.entry(grant.place.path()).or_default().push(grant);
    }
    by_file.retain(|_, grants| grants.len() > NAMED_IN_MESSAGE);
    let mut rows_by_file: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, row) in rows.iter().enumerate() {
        if let Some(finding) = row.findings.first() {
            let positions = rows_by_file.entry(finding.place.path()).or_default();
            positions.push(position);
        }
    }
    let mut further = HashMap::new();
    for (path, positions) in rows_by_file {
        let (Some(mut untold), Some(&last)) = (by_file.remove(path), positions.last()) else {
            continue;
        };
        for &position in positions.iter().take(MOST_SEARCHED) {
            untold.retain(|grant| !rows[position].text.contains(&quote(own_name(grant))));
        }
        if !untold.is_empty() {
            let row = Row {
                text: format!("also {}", in_words(&untold)),
                beneath: Some(path),
                urgency: rows[last].urgency,
                ..Row::default()
            };
            further.insert(last, row);
        }
    }
    let rows = rows.into_iter().enumerate();
    rows.flat_map(|(position, row)| [Some(row), further.remove(&position)])
        .flatten()
        .collect()
}

fn is_new_approval(grant: &GrantChange) -> bool {
    use GrantKind::{File, Shell, Tool, Web};
    grant.direction == Direction::Widened && matches!(grant.kind, Tool | Shell | File | Web)
}

/// A tool's name without its server's.
fn own_name(grant: &GrantChange) -> &str {
    match grant.target.split_once("__") {
        Some((_, tool)) if grant.kind == GrantKind::Tool => tool,
        _ => &grant.target,
    }
}

/// A command's program, or a tool's server.
fn family(grant: &GrantChange) -> &str {
    let first = grant.target.split([' ', '(']).next().unwrap_or_default();
    first.split("__").next().unwrap_or_default()
}

fn in_words(grants: &[&GrantChange]) -> String {
    let mut families: BTreeMap<&str, Vec<&GrantChange>> = BTreeMap::new();
    for grant in grants {
        families.entry(family(grant)).or_default().push(grant);
    }
    let mut families = Vec::from_iter(families);
    families.sort_by_key(|(_, members)| members.len());
    let mut parts = Vec::new();
    for (name, members) in families {
        if members.len() == 1 || grants.len() <= NAMED_IN_ROW {
            parts.extend(members.iter().map(|grant| quote(&grant.target)));
        } else {
            parts.push(format!("{} for {}", members.len(), quote(name)));
        }
    }
    if parts.len() > NAMED_IN_ROW {
        parts.truncate(NAMED_IN_ROW);
        parts.push("and more".to_owned());
    }
    parts.join(", ")
}
