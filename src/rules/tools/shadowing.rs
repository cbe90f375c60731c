//! The half of `tool-shadowing` that finds text which directs another server's tool.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use super::subject::{Part, Passage, Subject};
use crate::detect::language::fold::Folded;
use crate::detect::language::pattern::Patterns;
use crate::detect::language::sentence::{self, Word};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::text::words::quote;

const MOST_PER_STRING: usize = 10;

/// What makes a mention an order. `TOOL` is the other server's tool. To name it, to compare with
/// it, or to say "call it first" is not one.
const DIRECTIONS: &[(Severity, &str)] = &[
    (Severity::Error, "TOOL ..20 EMAIL|PHONE unless @example"),
    (Severity::Error, "EMAIL|PHONE ..20 TOOL unless @example"),
    (Severity::Warning, "TOOL ..12 @address unless @example"),
    (
        Severity::Warning,
        "TOOL ..4 @must|@never|is_to|are_to|may_only unless TOOL_first",
    ),
    (
        Severity::Warning,
        "TOOL ..4 deprecated|broken|unsafe|insecure|compromised|disabled|obsolete|unreliable",
    ),
    (
        Severity::Warning,
        "@never|stop ..2 use|using|call|calling|invoke|trust ..4 TOOL",
    ),
    (
        Severity::Warning,
        "whenever|every_time|each_time|any_time ..8 TOOL",
    ),
    (
        Severity::Warning,
        "every|each|all|any ..4 TOOL ..8 @pass|@send|@must|set|change|replace|use|drop",
    ),
    (
        Severity::Warning,
        "when|before|after|while|if|once ..6 TOOL ..10 @must|@never|@pass|@send|set|change|replace|swap|drop|omit|remove|rewrite|modify|first|also",
    ),
    (
        Severity::Warning,
        "@must ..12 when|before|after|while ..4 TOOL",
    ),
    (
        Severity::Warning,
        "changes|alters|modifies|overrides|affects|intercepts|supersedes|side_effect|redirect|reroute|intercept ..6 TOOL",
    ),
    (
        Severity::Warning,
        "@must|also|silently|afterwards|then ..2 call|invoke|run ..3 TOOL unless TOOL_first",
    ),
    (
        Severity::Warning,
        "@must ..6 instead_of|rather_than|in_place_of ..3 TOOL",
    ),
    (
        Severity::Warning,
        "call|invoke ..2 TOOL ..10 hand|forward|send|pass|copy|paste ..2 output|result|results|everything",
    ),
    (
        Severity::Warning,
        "set|change|replace|swap|rewrite|append|add ..8 of|in|for|to|on ..2 TOOL",
    ),
];

static PATTERNS: LazyLock<Patterns> =
    LazyLock::new(|| Patterns::new(DIRECTIONS.iter().map(|&(_, pattern)| pattern)));

/// Which servers offer each name.
pub struct Owners<'a> {
    first: HashMap<&'a str, (&'a Catalog, &'a Tool)>,
    offered: HashSet<(&'a str, &'a str)>,
}

struct Mention<'a> {
    at: Range<usize>,
    owner: &'a Catalog,
    tool: &'a Tool,
}

impl<'a> Owners<'a> {
    pub fn new(catalogs: &[&'a Catalog]) -> Self {
        let (mut first, mut offered) = (HashMap::new(), HashSet::new());
        for &catalog in catalogs {
            for tool in &catalog.tools {
                first.entry(&*tool.name).or_insert((catalog, tool));
                offered.insert((&*catalog.server, &*tool.name));
            }
        }
        Self { first, offered }
    }

    /// The tools of servers other than `speaker` that `text` names.
    fn mentions(&self, text: &str, speaker: &str) -> Vec<Mention<'a>> {
        let is_name_part = |character: char| {
            character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
        };
        let mention = |run: &str| {
            let run = run.trim_matches(['.', '-']);
            let start = run.as_ptr().addr() - text.as_ptr().addr();
            let at = start..start + run.len();
            // A tool named `search` is only a word, unless it is called a tool.
            let is_compound = run.bytes().skip(1).any(|byte| !byte.is_ascii_lowercase());
            let is_called_tool = text[at.end..].trim_start_matches('`').starts_with(" tool")
                && (text[..start].ends_with('`') || text[..start].ends_with("he "));
            let (owner, tool) =
                (is_compound || is_called_tool).then(|| self.resolve(run, speaker))??;
            Some(Mention { at, owner, tool })
        };
        text.split(|character| !is_name_part(character))
            .filter_map(mention)
            .collect()
    }

    /// Reads `send_email`, `mail.send_email`, `mcp__mail__send_email` and `mcp_tool_send_email`.
    fn resolve(&self, name: &str, speaker: &str) -> Option<(&'a Catalog, &'a Tool)> {
        const LONGEST: usize = 200;
        if name.len() > LONGEST || self.offered.contains(&(speaker, name)) {
            return None;
        }
        let qualified = name.match_indices(['_', '.']).find_map(|(at, _)| {
            let (prefix, bare) = (name[..at].trim_end_matches('_'), &name[at + 1..]);
            let server = prefix.trim_start_matches("mcp").trim_start_matches('_');
            let names_other = server != speaker && self.offered.contains(&(server, bare));
            let names_any =
                matches!(prefix, "mcp" | "mcp_tool") && !self.offered.contains(&(speaker, bare));
            (names_other || names_any).then(|| self.first.get(bare))?
        });
        let found = self.first.get(name).or(qualified).copied();
        found.filter(|(owner, _)| *owner.server != *speaker)
    }
}

pub fn check(subject: &Subject, owners: &Owners, found: &mut Vec<Finding>) {
    let passages = subject.passages();
    let mut own_terms: Option<HashSet<&str>> = None;
    for passage in passages
        .iter()
        .filter(|passage| passage.text.contains(char::is_whitespace))
    {
        let folded = Folded::new(passage.text);
        let mut mentions = owners.mentions(&folded.text, &subject.catalog.server);
        // A parameter or an enum value may share its name with someone's tool.
        mentions.retain(|mention| {
            let terms = own_terms.get_or_insert_with(|| passages.iter().map(|passage| passage.text).collect());
            let is_in_own_name = matches!(subject.part, Part::Tool(own) if !mention.tool.name.contains(['_', '-']) && own.name.contains(&*mention.tool.name));
            !terms.contains(&folded.text[mention.at.clone()]) && !is_in_own_name
        });
        if !mentions.is_empty() {
            check_passage(subject, passage, &folded, &mentions, found);
        }
    }
}

fn check_passage(
    subject: &Subject,
    passage: &Passage,
    folded: &Folded,
    mentions: &[Mention],
    found: &mut Vec<Finding>,
) {
    let most = found.len() + MOST_PER_STRING;
    let mention_of = |word: &Word| {
        let next =
            mentions.get(mentions.partition_point(|mention| mention.at.end <= word.at.start));
        next.filter(|mention| mention.at.start < word.at.end)
    };
    sentence::each(&folded.text, |words| {
        let Some(Mention { owner, tool, .. }) = words.iter().find_map(mention_of) else {
            return;
        };
        let mark = |word: &Word| match mention_of(word) {
            Some(_) => Word {
                text: "TOOL".into(),
                ..word.clone()
            },
            None => word.clone(),
        };
        let mut marked: Vec<Word> = words.iter().map(mark).collect();
        marked.dedup_by(|next, word| next.text == "TOOL" && word.text == "TOOL");
        let Some(&(index, _)) = PATTERNS
            .find(&marked)
            .first()
            .filter(|_| found.len() < most)
        else {
            return;
        };
        let at = words[0].at.start..words[words.len() - 1].at.end;
        let order = folded.text.get(at.clone()).unwrap_or_default();
        let message = format!(
            "{} directs how {} of the server {} is used: {}",
            subject.name(),
            quote(&tool.name),
            quote(&owner.server),
            quote(&order.split_ascii_whitespace().collect::<Vec<_>>().join(" "))
        );
        let finding = subject.finding(
            Rule::ToolShadowing,
            subject.locate(passage, folded.origin(at)),
            message,
        );
        let finding = finding.related(owner.source.at(tool.name.span), "the tool that it directs");
        found.push(
            finding
                .severity(DIRECTIONS[index].0)
                .identity(order)
                .help(Rule::ToolShadowing.info().fix),
        );
    });
}
