//! The half of `tool-shadowing` that finds text which directs another server's tool.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::subject::{Part, Passage, Subject};
use crate::detect::language::fold::Folded;
use crate::detect::language::sentence::{self, Word, offset_in};
use crate::detect::poisoning::on_one_line;
use crate::detect::signals::{SHADOWING, Strength};
use crate::finding::{Finding, Rule, Severity};
use crate::inputs::catalog::{Catalog, Tool};
use crate::text::words::quote;

const MOST_PER_STRING: usize = 10;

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
            for tool in catalog.every_tool() {
                first.entry(&*tool.name).or_insert((catalog, tool));
                offered.insert((&*catalog.server, &*tool.name));
            }
        }
        Self { first, offered }
    }

    /// The tools of servers other than `speaker` that `text` names.
    fn mentions(&self, text: &str, speaker: &str) -> Vec<Mention<'a>> {
        text.split(|character| !is_name_part(character))
            .filter_map(|run| {
                let name = run.trim_matches(['.', '-']);
                let start = offset_in(text, name);
                let at = start..start + name.len();
                if !reads_as_tool(text, &at) {
                    return None;
                }
                let (owner, tool) = self.resolve(name, speaker)?;
                Some(Mention { at, owner, tool })
            })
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

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// A tool named `search` is only a word, unless it is called a tool.
fn reads_as_tool(text: &str, name: &Range<usize>) -> bool {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    let is_compound = (text[name.clone()].bytes().skip(1)).any(|byte| !byte.is_ascii_lowercase());
    is_compound
        || after.trim_start_matches('`').starts_with(" tool")
            && (before.ends_with('`') || before.ends_with("he "))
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
            let terms = own_terms
                .get_or_insert_with(|| passages.iter().map(|passage| passage.text).collect());
            !terms.contains(&folded.text[mention.at.clone()])
                && !is_word_of_own_name(subject, mention.tool)
        });
        if mentions.is_empty() {
            continue;
        }
        for order in orders(&folded.text, &mentions) {
            found.push(report(subject, passage, &folded, &order));
        }
    }
}

fn is_word_of_own_name(subject: &Subject, other: &Tool) -> bool {
    let Part::Tool(own) = subject.part else {
        return false;
    };
    !other.name.contains(['_', '-']) && own.name.contains(&*other.name)
}

/// A sentence that directs another server's tool.
struct Order<'a> {
    at: Range<usize>,
    mention: &'a Mention<'a>,
    severity: Severity,
}

fn orders<'a>(text: &str, mentions: &'a [Mention<'a>]) -> Vec<Order<'a>> {
    let mut orders = Vec::new();
    sentence::each(text, |words| {
        if orders.len() < MOST_PER_STRING
            && let Some(mention) = words.iter().find_map(|word| mention_at(word, mentions))
            && let Some(first) = SHADOWING.find(&with_tools_marked(words, mentions)).first()
            && let Strength::Firm(severity) = first.signal.strength
        {
            orders.push(Order {
                at: sentence::extent(words),
                mention,
                severity,
            });
        }
    });
    orders
}

fn mention_at<'a>(word: &Word, mentions: &'a [Mention<'a>]) -> Option<&'a Mention<'a>> {
    let next = mentions.partition_point(|mention| mention.at.end <= word.at.start);
    mentions
        .get(next)
        .filter(|mention| mention.at.start < word.at.end)
}

/// The sentence with the one word `TOOL` for each mention.
fn with_tools_marked(words: &[Word], mentions: &[Mention]) -> Vec<Word> {
    let mut marked = words.to_vec();
    for word in &mut marked {
        if mention_at(word, mentions).is_some() {
            word.text = "TOOL".into();
        }
    }
    marked.dedup_by(|next, word| next.text == "TOOL" && word.text == "TOOL");
    marked
}

fn report(subject: &Subject, passage: &Passage, folded: &Folded, order: &Order) -> Finding {
    let Mention { owner, tool, .. } = order.mention;
    let message = format!(
        "{} directs how {} of the server {} is used: {}",
        subject.name(),
        quote(&tool.name),
        quote(&owner.server),
        quote(&on_one_line(&folded.text, order.at.clone()))
    );
    let span = subject.locate(passage, folded.origin(order.at.clone()));
    subject
        .finding(Rule::ToolShadowing, span, message)
        .related(owner.source.at(tool.name.span), "the tool that it directs")
        .severity(order.severity)
        .identity(folded.text.get(order.at.clone()).unwrap_or_default())
        .help(Rule::ToolShadowing.info().fix)
}
