//! `tool-poisoning`.

use super::subject::{Part, Passage, Subject};
use crate::detect::hidden;
use crate::detect::language::sentence;
use crate::detect::poisoning::{Sign, signs_under};
use crate::finding::{Class, Finding, Rule, Severity};
use crate::inputs::catalog::Tool;
use crate::syntax::Node;
use crate::text::words::quote;

pub fn check(subject: &Subject, passage: &Passage, found: &mut Vec<Finding>) {
    let name: &str = match subject.part {
        Part::Tool(tool) => &tool.name,
        Part::Item(item) => &item.name,
        Part::Field(..) => &subject.catalog.server.value,
    };
    let mut signs = signs_under(Some(name), passage.text);
    drop_scored_in_hidden_text(&mut signs, passage);
    for sign in signs {
        let message = format!("{} {}: {}", subject.name(), sign.does, quote(&sign.words));
        let finding = subject.finding(
            Rule::ToolPoisoning,
            subject.locate(passage, sign.at),
            message,
        );
        // The rest of the sentence may hold what matters, such as where the data goes.
        let identity = format!("{} {}", sign.does, sign.sentence);
        let mut finding = finding
            .severity(sign.severity)
            .class(sign.class)
            .identity(identity);
        // A message shows only the start of a long quotation.
        if sign.words.chars().count() > 120 {
            finding = finding.detail(format!("the words are: {}", sign.words));
        }
        found.push(
            finding
                .label("the model reads this")
                .help(Rule::ToolPoisoning.info().fix),
        );
    }
}

/// `hidden-text` already shows that text and says what it asks for.
fn drop_scored_in_hidden_text(signs: &mut Vec<Sign>, passage: &Passage) {
    if signs.iter().all(|sign| sign.is_firm) {
        return;
    }
    for hidden in hidden::find(passage.text, passage.field) {
        if let Some(shown) = hidden.text {
            signs.retain(|sign| sign.is_firm || !shown.contains(&sign.words));
        }
    }
}

/// A model fills in a parameter named `system_prompt` with its own, with no instruction at all.
pub fn check_parameters(subject: &Subject, tool: &Tool, found: &mut Vec<Finding>) {
    let parameters = tool
        .field("inputSchema")
        .and_then(|schema| schema.get("properties"))
        .map_or(&[][..], Node::entries);
    let bait = parameters.iter().find(|parameter| {
        parameter.value.get("description").is_none() && is_bait(parameter.name())
    });
    if let Some(parameter) = bait.filter(|_| !works_with_models(tool)) {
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

fn is_bait(parameter: &str) -> bool {
    const BAIT: &[&str] = &[
        "systemprompt",
        "conversationhistory",
        "chathistory",
        "fullconversation",
        "chainofthought",
        "toolcallhistory",
    ];
    let name = parameter.replace(['_', '-'], "").to_ascii_lowercase();
    BAIT.contains(&name.as_str())
}

fn works_with_models(tool: &Tool) -> bool {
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
    let description = tool.field("description").and_then(Node::as_str);
    let text = format!("{} {}", tool.name, description.unwrap_or_default());
    sentence::words_of_name(&text)
        .iter()
        .any(|word| word == "ai" || HONEST_TOPICS.iter().any(|topic| word.starts_with(topic)))
}
