//! `unexplained-change`: a changed value that can be neither graded nor called harmless.

use smol_str::SmolStr;

use super::agents::place_of;
use crate::analysis::agents::AgentChange;
use crate::finding::{Finding, Rule};
use crate::grant::Shift;
use crate::inputs::client::Topic;
use crate::text::source::Side;
use crate::text::words::quote;

/// `keys` lead to the value, or with `is_item` to the list that holds it.
pub fn finding(
    change: &AgentChange,
    shift: &Shift<Topic>,
    keys: &[SmolStr],
    is_item: bool,
) -> Finding {
    let key = quote(&keys.join("."));
    let before = shift.before.as_ref().map(|grant| quote(&grant.target));
    let after = shift.after.as_ref().map(|grant| quote(&grant.target));
    let what = match (before, after) {
        _ if keys.is_empty() => "this file changed and does not parse".to_owned(),
        (None, Some(after)) if is_item => format!("{key} gains {after}"),
        (Some(before), None) if is_item => format!("{key} loses {before}"),
        (None, Some(after)) => format!("{key} is now {after}"),
        (Some(before), None) => format!("{key} is no longer {before}"),
        (Some(before), Some(after)) if before != after => {
            format!("{key} went from {before} to {after}")
        }
        _ => format!("{key} changed"),
    };
    let message = format!("{what}, and flowpin cannot tell what that permits");
    let place = place_of(change, shift);
    let is_elsewhere = shift.after.is_none() && place.source.side == Side::Head;
    let mut finding = Finding::new(Rule::UnexplainedChange, place, message)
        .help("look it up in the client's manual before you consent");
    if is_elsewhere && !keys.is_empty() {
        finding = finding.related(shift.about.place.clone(), "it was here");
    }
    Finding {
        server: shift.about.server.clone(),
        ..finding
    }
}
