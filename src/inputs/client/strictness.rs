//! Claude Code skips a settings file that is not plain JSON, or has a value that it refuses.

use serde::de::IgnoredAny;

use super::reader::ConfigReader;
use super::settings::Setting;
use super::shapes::{Shape, is_newly_accepted, misfit_in};
use super::topic::{AgentGrant, Topic};
use crate::grant::Power;
use crate::syntax::Node;
use crate::text::source::{Span, Text};
use crate::text::words::quote;

impl ConfigReader<'_> {
    pub fn require_shape(&mut self, setting: &Setting, shape: Shape) {
        if !shape.fits(&setting.value) {
            self.note_misfit(setting);
        }
    }

    pub fn note_misfit(&mut self, setting: &Setting) {
        let fault = if is_newly_accepted(setting) {
            "older releases refuse"
        } else {
            "is not valid"
        };
        self.misfit.get_or_insert(Text {
            value: format!("{} has a value that {fault}", quote(&setting.path())).into(),
            span: setting.span(),
        });
    }
}

/// Other clients may read the file anyway, so all its grants stay. What it would hold back is part
/// of the finding's value, so that a rule added to a skipped file cannot mask an approval unseen.
pub fn note_if_skipped(reader: &mut ConfigReader, root: &Node) {
    if let Some(setting) = misfit_in(root) {
        reader.note_misfit(&setting);
    }
    let Some(cause) = syntax_fault(&reader.source.text).or(reader.misfit.take()) else {
        return;
    };
    let held = reader.grants.iter().filter(|grant| holds_back(grant));
    let mut held: Vec<&str> = held.map(|grant| grant.target.as_str()).collect();
    if !held.is_empty() {
        held.sort_unstable();
        let power = Power::Gives(held.join("\n").into());
        let topic = Topic::Skipped {
            file: reader.path.clone(),
        };
        reader.grant(topic, power, cause.value, cause.span);
    }
}

fn syntax_fault(text: &str) -> Option<Text> {
    let json = text.trim_start_matches('\u{feff}');
    let fault = serde_json::from_str::<IgnoredAny>(json).err()?;
    let lines = json.split_inclusive('\n');
    let before: usize = lines
        .clone()
        .take(fault.line().saturating_sub(1))
        .map(str::len)
        .sum();
    let line = json[before..].lines().next().unwrap_or_default();
    let end = text.len() - json.len() + before + line.len();
    Some(Text {
        value: "a comment or a trailing comma is not plain JSON".into(),
        span: Span::new(end - line.trim_start().len(), end),
    })
}

fn holds_back(grant: &AgentGrant) -> bool {
    match &grant.power {
        _ if matches!(grant.topic, Topic::Autorun { role, .. } if role.qualifies_guard()) => false,
        Power::Restrains(_) => true,
        Power::Level(level) => level.rank < level.default,
        Power::Rule(rule) => rule.level.rank < rule.level.default,
        Power::Gives(_) | Power::Decides(_) => false,
    }
}
