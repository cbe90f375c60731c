//! `server-changed`: one sentence for each server that is added, or does or receives something new.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use smol_str::SmolStr;

use super::wildcard::Matcher;
use super::{shown, widening};
use crate::finding::{Finding, Findings, Rule};
use crate::inputs::Pair;
use crate::inputs::client::{ClientConfig, is_disabled};
use crate::launch::address::Address;
use crate::launch::command::Behaviour;
use crate::launch::server::{Launch, Server};
use crate::launch::variables::{Origin, Variables};
use crate::text::secrets;
use crate::text::source::{Span, Text};
use crate::text::words::{join, quote, quote_all, shorten};

#[derive(Default)]
struct Sentence {
    /// Where the first thing that it says is written.
    span: Option<Span>,
    clauses: Vec<String>,
}

impl Sentence {
    fn say(&mut self, span: Span, clause: impl Into<String>) {
        self.span.get_or_insert(span);
        self.clauses.push(clause.into());
    }
}

pub fn check(pair: &Pair<ClientConfig>, matcher: &mut Matcher, findings: &mut Findings) {
    let Some(config) = pair.new.or(pair.old) else {
        return;
    };
    let mut sentences: BTreeMap<Option<SmolStr>, Sentence> = BTreeMap::new();
    let old_servers = pair.old.iter().flat_map(|old| &old.servers);
    let old_servers: HashMap<_, _> = old_servers
        .map(|server| ((server.section, &*server.name), server))
        .collect();
    for server in pair.new.iter().flat_map(|new| &new.servers) {
        let sentence = sentences
            .entry(Some(server.name.value.clone()))
            .or_default();
        match old_servers.get(&(server.section, &*server.name)) {
            Some(old) => compare(old, server, sentence),
            None => describe(server, sentence),
        }
    }
    let old_entries = pair.old.iter().flat_map(|old| &old.entries);
    let old_entries: HashMap<_, _> = old_entries
        .map(|entry| ((entry.section, &*entry.name), &entry.node))
        .collect();
    for entry in pair
        .new
        .iter()
        .flat_map(|new| &new.entries)
        .filter(|entry| entry.is_defined_elsewhere)
    {
        let clause = match old_entries.get(&(entry.section, &*entry.name)) {
            _ if is_disabled(&entry.node) => continue,
            Some(old) if old.same(&entry.node) => continue,
            Some(_) => "has new settings, with its program defined elsewhere",
            None => "is added, with its program defined elsewhere",
        };
        sentences
            .entry(Some(entry.name.value.clone()))
            .or_default()
            .say(entry.name.span, clause);
    }
    for widening in widening::between(pair.old, pair.new, matcher) {
        let sentence = sentences.entry(widening.server).or_default();
        sentence.span = sentence.span.or(widening.span);
        sentence.clauses.push(widening.clause);
    }
    let names: HashMap<&str, Span> = config
        .entries
        .iter()
        .map(|entry| (&*entry.name, entry.name.span))
        .collect();
    for (server, sentence) in sentences
        .into_iter()
        .filter(|(_, sentence)| !sentence.clauses.is_empty())
    {
        let span = sentence
            .span
            .or_else(|| names.get(server.as_deref()?).copied())
            .unwrap_or_default();
        let subject = server
            .as_deref()
            .map_or_else(|| "the client".to_owned(), quote);
        let message = format!("{subject} {}", join(&sentence.clauses, "and"));
        findings.push(Finding {
            server,
            ..Finding::new(Rule::ServerChanged, config.source.at(span), message)
        });
    }
}

fn describe(server: &Server, sentence: &mut Sentence) {
    let span = server.name.span;
    sentence.say(span, "is added");
    server
        .launches()
        .for_each(|launch| sentence.say(span, action(launch)));
    if let Some(helper) = &server.helper {
        sentence.say(span, format!("runs {} to get its headers", shown(helper)));
    }
    let variables = variables(server);
    if !variables.is_empty() {
        sentence.say(span, hands_over(server, variables.keys()));
    }
    if let Some(file) = server.entry.get("envFile").and_then(|file| file.as_str()) {
        sentence.say(span, format!("receives the variables in {}", shown(file)));
    }
}

fn compare(old: &Server, new: &Server, sentence: &mut Sentence) {
    if old.disabled && !new.disabled {
        sentence.say(new.name.span, "is now enabled");
    }
    let was: Vec<Vec<String>> = old.launches().map(meaning).collect();
    let is_first_same = meaning(&old.launch) == meaning(&new.launch);
    let mut has_moved = false;
    for (index, launch) in new.launches().enumerate() {
        if !was.contains(&meaning(launch)) || (index == 0 && !is_first_same) {
            has_moved = true;
            sentence.say(
                first_difference(&old.launch, launch),
                launch_change(&old.launch, launch),
            );
        }
    }
    if let Some(helper) = new
        .helper
        .as_ref()
        .filter(|helper| old.helper.as_deref() != Some(&***helper))
    {
        sentence.say(
            helper.span,
            format!("now runs {} to get its headers", shown(helper)),
        );
    }
    // At a new host, every variable is newly handed over.
    let (before, mut added) = (variables(old), variables(new));
    if !has_moved || recipient(old) == recipient(new) {
        added.retain(|name, _| !before.contains_key(name));
    }
    if let Some(&span) = added.values().min() {
        sentence.say(span, format!("now {}", hands_over(new, added.keys())));
    }
    let is_told = |value: &str| {
        Variables::Any
            .references(value)
            .any(|variable| added.contains_key(variable.name))
    };
    for (noun, is_header, old_pairs, new_pairs) in [
        ("variable", false, &old.env, &new.env),
        ("header", true, &old.headers, &new.headers),
    ] {
        let [was, is] = [old_pairs, new_pairs].map(|pairs| by_name(pairs, is_header));
        let values = |pairs: &[&(Text, Text)]| {
            pairs
                .iter()
                .map(|pair| pair.1.value.clone())
                .collect::<Vec<_>>()
        };
        let set = is.iter().filter(|(name, pairs)| {
            was.get(*name)
                .is_none_or(|earlier| values(earlier) != values(pairs))
        });
        let set: Vec<&Text> = set
            .flat_map(|(_, pairs)| pairs)
            .filter(|pair| !is_told(&pair.1))
            .map(|pair| &pair.0)
            .collect();
        if let Some(first) = set.first() {
            sentence.say(
                first.span,
                format!(
                    "has a new value for the {noun} {}",
                    join(set.iter().map(|name| shown(name)), "and")
                ),
            );
        }
        // Dropping a variable such as `READ_ONLY` can widen what a server does.
        let gone: Vec<String> = was
            .keys()
            .filter(|name| !is.contains_key(*name))
            .map(|name| shown(name))
            .collect();
        if !gone.is_empty() {
            sentence.say(
                new.name.span,
                format!("no longer gets the {noun} {}", join(gone, "or")),
            );
        }
    }
    let [was, is] = [old, new].map(|server| {
        BTreeSet::from_iter(
            server
                .settings
                .iter()
                .map(|(name, digest)| (&**name, digest)),
        )
    });
    let is_new_input = |name: &str| {
        name.strip_prefix("inputs.")
            .is_some_and(|id| !before.contains_key(id))
    };
    let changed: BTreeSet<&str> = was
        .symmetric_difference(&is)
        .map(|&(name, _)| name)
        .filter(|name| !is_new_input(name))
        .collect();
    if !changed.is_empty() {
        let span = new
            .settings
            .iter()
            .find(|(name, _)| changed.contains(&**name))
            .map_or(new.name.span, |(name, _)| name.span);
        sentence.say(
            span,
            format!("has a different {}", quote_all(changed, "and")),
        );
    }
}

fn by_name(pairs: &[(Text, Text)], ignore_case: bool) -> BTreeMap<String, Vec<&(Text, Text)>> {
    let mut named: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for pair in pairs {
        named
            .entry(if ignore_case {
                pair.0.to_ascii_lowercase()
            } else {
                pair.0.to_string()
            })
            .or_default()
            .push(pair);
    }
    named
}

fn words(launch: &Launch) -> Vec<&Text> {
    match launch {
        Launch::Stdio { command, args } => std::iter::once(command).chain(args).collect(),
        Launch::Remote { url, .. } => vec![url],
    }
}

/// Equal for two spellings of one launch.
fn meaning(launch: &Launch) -> Vec<String> {
    match launch {
        Launch::Remote { url, .. } => {
            let is_plain = !url.contains(['$', '{', '\\']);
            let parsed = url::Url::parse(url).ok().filter(|_| is_plain);
            vec![
                String::new(),
                parsed.map_or_else(|| url.to_string(), String::from),
            ]
        }
        Launch::Stdio { .. } => words(launch).into_iter().map(ToString::to_string).collect(),
    }
}

/// How many words two launches start with alike.
fn common_words(old: &Launch, new: &Launch) -> usize {
    words(old)
        .into_iter()
        .zip(words(new))
        .take_while(|(old, new)| old.value == new.value)
        .count()
}

fn first_difference(old: &Launch, new: &Launch) -> Span {
    words(new)
        .get(common_words(old, new))
        .map_or(new.span(), |word| word.span)
}

/// The launch from its word `start`, without secrets.
fn written(launch: &Launch, start: usize) -> String {
    let words = words(launch);
    let redacted = words
        .iter()
        .enumerate()
        .skip(start)
        .take(40)
        .map(|(index, word)| {
            let option = index
                .checked_sub(1)
                .map(|before| &**words[before])
                .filter(|word| word.starts_with('-'));
            secrets::redact(
                option
                    .filter(|_| !word.starts_with('-'))
                    .unwrap_or_default(),
                word,
            )
        });
    let front = if start > 0 { "… " } else { "" };
    quote(&format!(
        "{front}{}",
        redacted.collect::<Vec<_>>().join(" ")
    ))
}

fn action(launch: &Launch) -> String {
    let Launch::Remote { url, .. } = launch else {
        return format!("runs {}", written(launch, 0));
    };
    // The real host, where the way the URL is written could pass for another.
    let host = Address::of(url).ok().and_then(|address| address.host);
    let is_evident =
        |host: &String| !url.contains('@') && shorten(url, 100).contains(host.as_str());
    let real = host
        .filter(|host| !is_evident(host))
        .map_or_else(String::new, |host| format!(" (host {})", quote(&host)));
    format!("connects to {}{real}", written(launch, 0))
}

fn launch_change(old: &Launch, new: &Launch) -> String {
    let common = common_words(old, new);
    let is_far_in = words(new)
        .iter()
        .take(common)
        .map(|word| word.len() + 1)
        .sum::<usize>()
        > 60;
    let start = if is_far_in { common - 1 } else { 0 };
    match (written(old, start), written(new, start)) {
        (was, is) if was == is => format!("has a changed credential or ending in {is}"),
        (was, is) if is_far_in => format!("now runs {is} in place of {was}"),
        (was, _) => format!("now {} in place of {was}", action(new)),
    }
}

/// The variables, inputs and files whose values the server gets, each with its first use.
fn variables(server: &Server) -> BTreeMap<&str, Span> {
    let values = server
        .env
        .iter()
        .chain(&server.headers)
        .map(|(_, value)| value);
    let mut variables = BTreeMap::new();
    for text in values.chain(server.launches().flat_map(words)) {
        for variable in Variables::Any
            .references(text)
            .filter(|variable| variable.origin != Origin::Editor)
        {
            variables.entry(variable.name).or_insert(text.span);
        }
    }
    variables
}

/// The verb, and who gets what the entry passes on.
fn recipient(server: &Server) -> (&'static str, String) {
    let behaviour = Behaviour::of(server);
    let program = words(&server.launch)
        .first()
        .map(|word| shown(word))
        .unwrap_or_default();
    match (behaviour.urls.first(), behaviour.packages.last()) {
        (Some(url), _) => (
            "sends",
            Address::of(url).map_or(program, |address| address.shown()),
        ),
        (None, Some(package)) => ("passes", shown(&package.name)),
        (None, None) => ("passes", program),
    }
}

fn hands_over<T: AsRef<str>>(server: &Server, variables: impl Iterator<Item = T>) -> String {
    let (verb, recipient) = recipient(server);
    format!("{verb} {} to {recipient}", quote_all(variables, "and"))
}
