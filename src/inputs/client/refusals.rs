//! Guards that do nothing but print a fixed refusal, so that running one more often gives no power.

use std::sync::LazyLock;

use regex::Regex;

use super::autoruns::{is_only_command_lines, lines_of};
use crate::grant::Power;
use crate::syntax::Node;

/// The power to run such a guard, which is the same at every tool and whether or not it is obeyed.
pub const ONLY_REFUSES: Power = Power::Gives(smol_str::SmolStr::new_static("a fixed refusal"));

/// A message and status 2, or a denial in JSON. No shell gives these characters a meaning there.
#[allow(clippy::expect_used, reason = "the pattern is a constant")]
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let (bare, quoted) = ("[a-zA-Z0-9 _,.:/-]*", "[a-zA-Z0-9 _,.:/()?-]*");
    let message = format!(r#"echo ({bare}|'{quoted}'|"{quoted}")( >&2)? ?(;|&&) ?"#);
    let denial = r#""(permissionDecision|decision)": ?"(deny|block)""#;
    let remark = format!(r#""(permissionDecisionReason|reason|hookEventName)": ?"{quoted}""#);
    let json = format!(r#"([{{}}, ]|"hookSpecificOutput":|{denial}|{remark})+"#);
    Regex::new(&format!("^(({message})?exit 2|echo '{json}')$")).expect("a valid pattern")
});

pub fn only_refuses(handler: &Node) -> bool {
    let lines = lines_of(handler);
    // Most guards are scripts, and need not pay for compiling the pattern.
    let is_refusal =
        |line: &str| (line.starts_with("echo ") || line == "exit 2") && REFUSAL.is_match(line);
    is_only_command_lines(handler) && !lines.is_empty() && lines.iter().all(|it| is_refusal(it))
}
