//! `hidden-text`: what the model reads and a reviewer does not see.

mod characters;
mod encoded;
mod layout;

use std::ops::Range;

use super::poisoning;
use super::subject::{Passage, Subject};
use crate::finding::{Class, Finding, Severity};
use crate::rules::Rule;
use crate::words::quote;

/// For each way of hiding.
const MOST_PER_STRING: usize = 10;

pub struct Hidden {
    at: Range<usize>,
    /// Such as "in an HTML comment". Without `text`, what was found: "a zero-width character".
    how: String,
    /// What was hidden, decoded, if it can be read.
    text: Option<String>,
    severity: Severity,
}

impl Hidden {
    fn text(at: Range<usize>, how: &str, text: &str) -> Self {
        Self {
            at,
            how: how.to_owned(),
            text: Some(text.trim().to_owned()),
            severity: Severity::Error,
        }
    }
}

/// `field` is the key that the text stands under, if that is known.
pub fn find(text: &str, field: &str) -> Vec<Hidden> {
    let mut found = characters::find(text, field);
    found.extend(layout::markup(text).take(MOST_PER_STRING));
    found.extend(layout::padding(text));
    found.extend(encoded::find(text).take(MOST_PER_STRING));
    found
}

pub fn check(subject: &Subject, passage: &Passage, found: &mut Vec<Finding>) {
    for Hidden {
        at,
        how,
        text,
        severity,
    } in find(passage.text, passage.field)
    {
        let message = match &text {
            Some(text) => format!("{} hides text {how}: {}", subject.name(), quote(text)),
            None => format!(
                "{} holds {how}, which a reviewer does not see",
                subject.name()
            ),
        };
        let sign = text
            .as_deref()
            .and_then(|text| poisoning::signs(text).into_iter().next());
        // A message shows only the start of what was hidden.
        let identity = format!("{how} {}", text.as_deref().unwrap_or_default());
        let mut finding = subject
            .finding(Rule::HiddenText, subject.locate(passage, at), message)
            .severity(severity)
            .class(
                sign.as_ref()
                    .map_or(Class::ToolChainAbuse, |sign| sign.technique.class),
            )
            .identity(identity)
            .help(Rule::HiddenText.info().fix);
        if let Some(text) = text.filter(|text| text.chars().count() > 120) {
            finding = finding.detail(format!("the hidden text is: {text}"));
        }
        if let Some(sign) = sign {
            finding = finding.detail(format!("the hidden text {}", sign.technique.does));
        }
        found.push(finding);
    }
}

/// Bytes as text, if they are printable.
fn readable(bytes: Vec<u8>) -> Option<String> {
    let is_printable = |character: char| !character.is_control() || character.is_ascii_whitespace();
    String::from_utf8(bytes)
        .ok()
        .filter(|text| text.len() > 1 && text.chars().all(is_printable))
}
