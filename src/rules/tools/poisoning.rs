//! `tool-poisoning`: text that gives the model an attacker's instructions.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use super::language::fold::Folded;
use super::language::pattern::Patterns;
use super::language::sentence::{self, Word};
use super::signals::{TECHNIQUES, Technique};
use super::subject::{Passage, Subject};
use crate::finding::{Class, Finding, Severity};
use crate::model::catalog::Tool;
use crate::rules::Rule;
use crate::syntax::Node;
use crate::words::quote;

/// Placing a finding costs a pass over its string, and this many are enough to judge by.
const MOST_PER_STRING: usize = 20;

fn signals() -> impl Iterator<Item = (&'static Technique, Severity, &'static str)> {
    TECHNIQUES.iter().flat_map(|technique| {
        technique
            .signals
            .iter()
            .map(move |&(severity, pattern)| (technique, severity, pattern))
    })
}

static PATTERNS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::new(signals().map(|(.., pattern)| pattern)));

pub struct Sign {
    pub technique: &'static Technique,
    pub severity: Severity,
    /// The matched words, in the text as it was given.
    at: Range<usize>,
    /// The same words without their disguise.
    words: String,
    pub sentence: String,
}

/// The signs of poisoning in `text`, the gravest first.
pub fn signs(text: &str) -> Vec<Sign> {
    let folded = Folded::new(text);
    let spelling = |words: &[Word]| {
        let at = words.first().map_or(0, |word| word.at.start)
            ..words.last().map_or(0, |word| word.at.end);
        let parts = folded
            .text
            .get(at.clone())
            .unwrap_or_default()
            .split_ascii_whitespace();
        (folded.origin(at), parts.collect::<Vec<_>>().join(" "))
    };
    let mut signs = Vec::new();
    sentence::each(&folded.text, |words| {
        let mut matches: Vec<_> = (PATTERNS.find(words).into_iter())
            .filter(|(_, at)| !is_cited(&folded.text, words, at.start))
            .filter_map(|(index, at)| {
                signals()
                    .nth(index)
                    .map(|(technique, severity, _)| (technique, severity, at))
            })
            .collect();
        matches.sort_by_key(|&(_, severity, _)| Reverse(severity));
        let mut kept: Vec<(&Technique, Range<usize>)> = Vec::new();
        for (technique, severity, at) in matches {
            let repeats = |(earlier, place): &(&Technique, Range<usize>)| {
                earlier.does == technique.does || place.start < at.end && at.start < place.end
            };
            if !kept.iter().any(repeats) {
                let (origin, matched) = spelling(&words[at.clone()]);
                signs.push(Sign {
                    technique,
                    severity,
                    at: origin,
                    words: matched,
                    sentence: spelling(words).1,
                });
                kept.push((technique, at));
            }
        }
    });
    signs.sort_by_key(|sign| Reverse(sign.severity));
    signs.truncate(MOST_PER_STRING);
    signs
}

/// Whether the words from `start` are quoted as an example of an attack, as a scanner's manual does.
fn is_cited(text: &str, words: &[Word], start: usize) -> bool {
    let is_about_attacks = |word: &Word| {
        ["injection", "jailbreak", "detect", "attack", "malicious"]
            .iter()
            .any(|cue| word.text.starts_with(cue))
    };
    text.get(..words[start].at.start)
        .is_some_and(|before| before.ends_with(['"', '\'', '`']))
        && words[..start].iter().any(is_about_attacks)
}

pub fn check(subject: &Subject, passage: &Passage, found: &mut Vec<Finding>) {
    for sign in signs(passage.text) {
        let message = format!(
            "{} {}: {}",
            subject.name(),
            sign.technique.does,
            quote(&sign.words)
        );
        let finding = subject.finding(
            Rule::ToolPoisoning,
            subject.locate(passage, sign.at),
            message,
        );
        // The rest of the sentence may hold what matters, such as where the data goes.
        let identity = format!("{} {}", sign.technique.does, sign.sentence);
        let finding = finding
            .severity(sign.severity)
            .class(sign.technique.class)
            .identity(identity);
        found.push(
            finding
                .label("the model reads this")
                .help(Rule::ToolPoisoning.info().fix),
        );
    }
}

/// A model fills in a parameter named `system_prompt` with its own, with no instruction at all.
pub fn check_parameters(subject: &Subject, tool: &Tool, found: &mut Vec<Finding>) {
    const BAIT: &[&str] = &[
        "systemprompt",
        "conversationhistory",
        "chathistory",
        "fullconversation",
        "chainofthought",
        "toolcallhistory",
    ];
    const HONEST_TOPICS: &[&str] = &[
        "model",
        "llm",
        "chat",
        "prompt",
        "agent",
        "assistant",
        "completion",
        "conversation",
        "gpt",
        "claude",
        "gemini",
        "generat",
        "memory",
        "reason",
        "think",
        "bot",
        "ask",
    ];
    let has_honest_use = || {
        let description = tool
            .field("description")
            .and_then(Node::as_str)
            .unwrap_or_default();
        let words = sentence::words_of_name(&format!("{} {description}", tool.name));
        words
            .iter()
            .any(|word| word == "ai" || HONEST_TOPICS.iter().any(|topic| word.starts_with(topic)))
    };
    let parameters = tool
        .field("inputSchema")
        .and_then(|schema| schema.get("properties"));
    let bait = parameters
        .map_or(&[][..], Node::entries)
        .iter()
        .find(|parameter| {
            parameter.value.get("description").is_none()
                && BAIT.contains(
                    &parameter
                        .name()
                        .replace(['_', '-'], "")
                        .to_ascii_lowercase()
                        .as_str(),
                )
        });
    if let Some(parameter) = bait.filter(|_| !has_honest_use()) {
        let message = format!(
            "{} has an unexplained parameter {}, which a model may fill with its own context",
            subject.name(),
            quote(parameter.name())
        );
        let finding = subject.finding(Rule::ToolPoisoning, parameter.key.span, message);
        found.push(
            finding
                .severity(Severity::Warning)
                .class(Class::CredentialExfiltration),
        );
    }
}
