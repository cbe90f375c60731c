//! `annotation-mismatch`: a tool that claims `readOnlyHint` while it looks as if it writes.

use smol_str::SmolStr;

use super::subject::Subject;
use crate::detect::language::sentence::words_of_name;
use crate::finding::{Finding, Rule};
use crate::inputs::catalog::Tool;
use crate::syntax::{Entry, Node};
use crate::text::source::Span;
use crate::text::words::quote;

const DESTROYS: &str = "delete destroy erase overwrite purge wipe unlink";
const WRITES: &str = "write create remove drop update insert edit modify rename move set upsert append \
    truncate kill terminate revoke uninstall send add put save rm mkdir";
/// These are as often nouns, as in `merge_request_diff`.
const MAY_WRITE: &str = "commit push merge deploy publish upload post patch reset transfer install cancel \
    approve grant pay refund clear restart replace";
const READS: &str = "get list read search find fetch query show view describe retrieve lookup check count \
    inspect status history log logs diff info details stats validate estimate can is has";
/// A tool that only says what would happen, or that changes only what it returns.
const HARMLESS: &str =
    "preview plan dry simulate explain suggest help docs numbers duplicates whitespace";

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn writes(word: &str) -> bool {
    is_in(DESTROYS, word) || is_in(WRITES, word)
}

pub fn check(subject: &Subject, tool: &Tool) -> Option<Finding> {
    let claim = tool.hint("readOnlyHint").filter(|hint| hint.value)?;
    let name = words_of_name(&tool.name);
    if name.iter().any(|word| is_in(HARMLESS, word)) {
        return None;
    }
    let (span, evidence) = match writing_verb(&name) {
        Some(verb) => (tool.anchor(), format!("its name says `{verb}`")),
        None => writing_parameter(tool, name.iter().any(|word| is_in(READS, word)))?,
    };
    let message = format!(
        "{} claims `readOnlyHint`, but {evidence}, so it may write without approval",
        subject.name()
    );
    let finding = subject.finding(Rule::AnnotationMismatch, claim.span, message);
    let finding = finding.related(subject.catalog.source.at(span), "this suggests a write");
    Some(finding.help(Rule::AnnotationMismatch.info().fix))
}

/// Whether the name of a tool, or of one of its actions, says that it destroys something.
pub fn names_destruction(name: &str) -> bool {
    let name = words_of_name(name);
    !name.iter().any(|word| is_in(HARMLESS, word))
        && writing_verb(&name)
            .is_some_and(|verb| is_in(DESTROYS, verb) || is_in("remove drop", verb))
}

fn writing_verb(name: &[SmolStr]) -> Option<&SmolStr> {
    let reads = name.iter().any(|word| is_in(READS, word));
    let first_verb = name
        .iter()
        .position(|word| writes(word) || is_in(READS, word));
    // In `result_set` and `add` nothing is acted on, whereas `file_delete` is plain enough.
    let acts =
        |&at: &usize| writes(&name[at]) && (at + 1 < name.len() || !is_in("set add", &name[at]));
    let leading = first_verb.filter(acts).map(|at| &name[at]);
    let joined = name.windows(2).find(|pair| {
        is_in("and or then", &pair[0]) && (writes(&pair[1]) || is_in(MAY_WRITE, &pair[1]))
    });
    let ambiguous = name
        .iter()
        .take(2)
        .find(|word| !reads && is_in(MAY_WRITE, word));
    leading.or(joined.map(|pair| &pair[1])).or(ambiguous)
}

fn writing_parameter(tool: &Tool, name_reads: bool) -> Option<(Span, String)> {
    let schema = tool.field("inputSchema")?;
    let required = schema.get("required").map_or(&[][..], Node::items);
    schema
        .get("properties")?
        .entries()
        .iter()
        .find_map(|parameter: &Entry| {
            let words = words_of_name(parameter.name());
            let words: Vec<&str> = words.iter().map(SmolStr::as_str).collect();
            let is_write = match words[..] {
                ["write" | "remove"]
                | ["new", "content" | "contents"]
                | [.., "to", "write" | "delete"] => true,
                [
                    "remove",
                    "source" | "original" | "file" | "files" | "after",
                    ..,
                ] => true,
                [
                    "force" | "confirm" | "auto" | "also" | "and" | "hard",
                    verb,
                    ..,
                ]
                | [verb, ..] => is_in(DESTROYS, verb),
                [] => false,
            };
            if is_write {
                return Some((
                    parameter.key.span,
                    format!("it has the parameter {}", quote(parameter.name())),
                ));
            }
            // On a tool that lists or searches, an optional `action` is a filter.
            let selects_action = is_in("action operation op method mode command", parameter.name())
                && (!name_reads
                    || required
                        .iter()
                        .any(|name| name.as_str() == Some(parameter.name())));
            let choices = parameter
                .value
                .get("enum")
                .filter(|_| selects_action)?
                .items();
            let is_write = |choice: &&Node| {
                words_of_name(choice.as_str().unwrap_or_default())
                    .first()
                    .is_some_and(|verb| writes(verb))
            };
            let choice = choices.iter().find(is_write)?;
            Some((
                choice.span,
                format!("its {} may be {}", quote(parameter.name()), choice.brief()),
            ))
        })
}
