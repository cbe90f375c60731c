//! Instruction files, and the prose of skills and subagents. They are meant to give orders, and
//! comments and emphasis are ordinary in them, so what they say is never a finding.

use std::sync::Arc;

use super::servers::inline_secrets;
use crate::detect::hidden::{self, Hidden};
use crate::finding::{Class, Finding, Findings, Rule};
use crate::text::source::{Source, Span};
use crate::text::words::quote;

pub fn check(source: &Arc<Source>, findings: &mut Findings) {
    inline_secrets::check_prose(source, findings);
    check_characters(source, findings);
}

pub fn check_characters(source: &Arc<Source>, findings: &mut Findings) {
    let found = hidden::in_prose(&source.text).into_iter();
    findings.extend(found.map(|hidden| hidden_text(source, hidden)));
}

fn hidden_text(source: &Arc<Source>, hidden: Hidden) -> Finding {
    let Hidden {
        at,
        how,
        text,
        severity,
    } = hidden;
    let message = match &text {
        Some(text) => format!("this file hides text {how}: {}", quote(text)),
        None => format!("this file holds {how}, which a reviewer does not see"),
    };
    Finding::new(
        Rule::HiddenText,
        source.at(Span::new(at.start, at.end)),
        message,
    )
    .severity(severity)
    .class(Class::ToolChainAbuse)
    // A message shows only the start of what was hidden.
    .identity(format!("{how} {}", text.unwrap_or_default()))
    .help("remove the invisible characters, and find out who added them")
}
