//! Clauses about a server's entry, such as "now runs `x` in place of `y`".

use std::collections::{BTreeMap, BTreeSet};

use super::changes::MOST_NAMED;
use super::shown;
use crate::grant::Shift;
use crate::inputs::client::{GuardPart, Part, Topic};
use crate::launch::address::Address;
use crate::launch::command::Behaviour;
use crate::launch::server::{Launch, Server};
use crate::launch::variables::{Origin, Variables};
use crate::rules::agents::is_quoted_whole;
use crate::text::secrets;
use crate::text::source::{Span, Text};
use crate::text::words::{join, quote, quote_all, shorten};

pub struct Clause {
    pub span: Span,
    pub text: String,
}

fn clause(span: Span, text: impl Into<String>) -> Clause {
    Clause {
        span,
        text: text.into(),
    }
}

/// `replaced` is the entry that went as this one came.
pub fn added(server: &Server, replaced: Option<&Server>) -> Vec<Clause> {
    let mut texts = vec!["is added".to_owned()];
    texts.extend(server.launches().map(action));
    for helper in &server.helpers {
        texts.push(format!("runs {} to get its headers", shown(helper)));
    }
    let variables = variables(server);
    if !variables.is_empty() {
        texts.push(hands_over(server, variables.keys()));
    }
    let literals = server.env.iter();
    let mut literals = literals
        .filter(|(_, value)| Variables::Any.references(value).next().is_none())
        .map(|(name, value)| with_value(name, value))
        .peekable();
    if literals.peek().is_some() {
        texts.push(format!("is given {}", join(literals, "and")));
    }
    if let Some(file) = server.entry.get("envFile").and_then(|file| file.as_str()) {
        texts.push(format!("receives the variables in {}", shown(file)));
    }
    texts.extend(replaced.map(|old| replacement(old, server)));
    texts
        .into_iter()
        .map(|text| clause(server.name.span, text))
        .collect()
}

fn replacement(old: &Server, new: &Server) -> String {
    let mut text = format!("replaces {}", quote(&old.name));
    if old.source.path != new.source.path {
        text += &format!(" of {}", quote(&old.source.path));
    } else if old.section != new.section {
        text += &format!(" under {}", quote(&old.section));
    }
    if old.launch.meaning() != new.launch.meaning() {
        text += &format!(", which was {}", written(&old.launch, 0));
    }
    text
}

/// `shifts` are the parts of the entry that widened.
pub fn changed(old: &Server, new: &Server, shifts: &[(&Part, &Shift<Topic>)]) -> Vec<Clause> {
    let has_moved = shifts.iter().any(|(part, _)| **part == Part::Launch);
    let handed_over = newly_handed_over(old, new, has_moved);
    let mut clauses = Vec::new();
    let (mut variables, mut headers, mut settings) =
        (Values::default(), Values::default(), Values::default());
    for (part, shift) in shifts {
        let span = shift.after.as_ref().map(|grant| grant.place.span);
        match part {
            Part::Off { .. } => clauses.push(clause(new.name.span, "is now enabled")),
            Part::Launch => clauses.extend(launch_changes(old, new)),
            Part::Guard(part) => clauses.extend(guard_change(*part, new)),
            Part::Helper { key } => {
                let helper = new.entry.get(key).and_then(|helper| helper.as_str());
                let text = format!(
                    "now runs {} to get its headers",
                    shown(helper.unwrap_or_default())
                );
                clauses.push(clause(span.unwrap_or(new.name.span), text));
            }
            Part::Variable { name, .. } => variables.note(name, span, &new.env, &handed_over),
            Part::Header { name, .. } => headers.note(name, span, &new.headers, &handed_over),
            Part::Input { id } if handed_over.contains_key(id.as_str()) => {}
            Part::Input { id } => settings
                .set
                .push(clause(new.name.span, quote(&format!("inputs.{id}")))),
            Part::Setting { key } => settings
                .set
                .push(clause(span.unwrap_or(new.name.span), quote(key))),
            Part::Exists
            | Part::DefinedElsewhere
            | Part::OffElsewhere
            | Part::Unexplained { .. } => {}
        }
    }
    if let Some(&span) = handed_over.values().min() {
        clauses.push(clause(
            span,
            format!("now {}", hands_over(new, handed_over.keys())),
        ));
    }
    for (noun, values) in [("variable", variables), ("header", headers)] {
        clauses.extend(listed(
            &format!("has a new value for the {noun}"),
            &values.set,
        ));
        if !values.gone.is_empty() {
            let text = format!("no longer gets the {noun} {}", join(values.gone, "or"));
            clauses.push(clause(new.name.span, text));
        }
    }
    clauses.extend(listed("has a different", &settings.set));
    if clauses.is_empty() {
        clauses.push(clause(new.name.span, "is set up differently"));
    }
    clauses
}

/// An option that goes together with the guard is not worth a clause.
fn guard_change(part: GuardPart, new: &Server) -> Option<Clause> {
    let Some(guard) = &new.guard else {
        let text = "is no longer behind `flowpin guard`";
        return (part == GuardPart::Pins).then(|| clause(new.launch.span(), text));
    };
    let text = match part {
        GuardPart::Pins => &format!(
            "is now held to the pins of {}",
            shown(&guard.arguments.server)
        ),
        GuardPart::DryRun => "is no longer held to `--dry-run`",
        GuardPart::Audit => "no longer has the same `--audit` file",
    };
    Some(clause(guard.span, text))
}

/// The names of variables, headers or settings that changed.
#[derive(Default)]
struct Values {
    set: Vec<Clause>,
    gone: BTreeSet<String>,
}

impl Values {
    /// A value that only passes on a variable in `handed_over` is told with that variable.
    fn note(
        &mut self,
        name: &str,
        span: Option<Span>,
        pairs: &[(Text, Text)],
        handed_over: &BTreeMap<&str, Span>,
    ) {
        /// Each name is looked up among the entry's pairs, and a sentence holds only a few.
        const MOST_LOOKED_UP: usize = 100;
        let Some(span) = span else {
            self.gone.insert(shown(name));
            return;
        };
        let mut pairs = pairs.iter().take(MOST_LOOKED_UP);
        let pair = pairs.find(|(written, _)| written.eq_ignore_ascii_case(name));
        let value = pair.map_or("", |(_, value)| value);
        if !Variables::Any
            .references(value)
            .any(|variable| handed_over.contains_key(variable.name))
        {
            let name = pair.map_or(name, |(written, _)| written);
            self.set.push(clause(span, with_value(name, value)));
        }
    }
}

/// The name, and its value unless that could be a secret.
fn with_value(name: &str, value: &str) -> String {
    if value.is_empty() || may_be_secret(name, value) {
        return shown(name);
    }
    format!("{} ({})", shown(name), shown(value))
}

fn may_be_secret(name: &str, value: &str) -> bool {
    secrets::is_secret_name(name) || secrets::is_secret(name, value)
}

fn listed(lead: &str, names: &[Clause]) -> Option<Clause> {
    let text = join(names.iter().map(|name| &name.text), "and");
    Some(clause(names.first()?.span, format!("{lead} {text}")))
}

/// At a new host or program, every variable is newly handed over.
fn newly_handed_over<'s>(
    old: &Server,
    new: &'s Server,
    has_moved: bool,
) -> BTreeMap<&'s str, Span> {
    let mut added = variables(new);
    if !has_moved || recipient(old) == recipient(new) {
        let before = variables(old);
        added.retain(|name, _| !before.contains_key(name));
    }
    added
}

fn launch_changes(old: &Server, new: &Server) -> Vec<Clause> {
    let known: Vec<Vec<String>> = old.launches().map(Launch::meaning).collect();
    let mut clauses = Vec::new();
    for (index, launch) in new.launches().enumerate() {
        let earlier = if index == 0 { &known[..1] } else { &known[..] };
        if earlier.contains(&launch.meaning()) {
            continue;
        }
        let was = old.launches().nth(index);
        let text = match was {
            None if new.guard.is_some() => {
                format!("now starts its guard with {}", written(launch, 0))
            }
            _ => (index == 0)
                .then(|| bump(old, new))
                .flatten()
                .unwrap_or_else(|| launch_change(was.unwrap_or(&old.launch), launch)),
        };
        clauses.push(clause(
            first_difference(was.unwrap_or(&old.launch), launch),
            text,
        ));
    }
    if clauses.is_empty() {
        clauses.push(clause(
            new.launch.span(),
            "may be started or reached in another way",
        ));
    }
    clauses
}

/// How many words two launches start with alike.
fn common_words(old: &Launch, new: &Launch) -> usize {
    old.words()
        .into_iter()
        .zip(new.words())
        .take_while(|(old, new)| old.value == new.value)
        .count()
}

fn first_difference(old: &Launch, new: &Launch) -> Span {
    new.words()
        .get(common_words(old, new))
        .map_or(new.span(), |word| word.span)
}

/// The launch from its word `start`, without secrets.
fn written(launch: &Launch, start: usize) -> String {
    let front = if start > 0 { "… " } else { "" };
    let words = Vec::from_iter(redacted_words(launch).skip(start));
    quote(&format!("{front}{}", words.join(" ")))
}

fn redacted_words(launch: &Launch) -> impl Iterator<Item = String> {
    let mut previous = "";
    launch.words().into_iter().map(move |word| {
        let is_value = previous.starts_with('-') && !word.starts_with('-');
        let redacted = secrets::redact(if is_value { previous } else { "" }, word);
        previous = word;
        redacted
    })
}

/// What an entry ran and what it runs, if clauses cannot quote all that is new in it.
pub fn edit(old: Option<&Server>, new: &Server) -> Option<(String, String)> {
    /// In characters. A report cuts a longer message.
    const MOST_QUOTED: usize = 240;
    let (before, after) = (old.map(lines).unwrap_or_default(), lines(new));
    let known = BTreeSet::from_iter(&before);
    let is_bump = old.is_some_and(|old| bump(old, new).is_some());
    let added = after.iter().skip(usize::from(is_bump));
    let added = Vec::from_iter(added.filter(|line| !known.contains(line)));
    let is_quoted = added.len() <= MOST_NAMED
        && added.iter().all(|line| is_quoted_whole(line))
        && added.iter().map(|line| line.len()).sum::<usize>() <= MOST_QUOTED;
    (!is_quoted).then(|| (before.join("\n"), after.join("\n")))
}

/// The entry's command lines, and then its variables.
fn lines(server: &Server) -> Vec<String> {
    let launches = server.launches();
    let launches = launches.map(|launch| Vec::from_iter(redacted_words(launch)).join(" "));
    let helpers = server.helpers.iter().map(|line| secrets::redact("", line));
    let variables = server.env.iter().map(|(name, value)| {
        let value = if may_be_secret(name, value) {
            "***"
        } else {
            value
        };
        format!("{name}={value}")
    });
    launches.chain(helpers).chain(variables).collect()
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

/// A new version is told by the package alone, so that it reads the same in every client's config.
fn bump(old: &Server, new: &Server) -> Option<String> {
    let (was, is) = (old.launch.words(), new.launch.words());
    let differing = Vec::from_iter(was.iter().zip(&is).filter(|(a, b)| a.value != b.value));
    let ([(before, after)], true) = (&differing[..], was.len() == is.len()) else {
        return None;
    };
    let name = package_named_by(new, after)?;
    let (before_shown, after_shown) = (shown(before), shown(after));
    (package_named_by(old, before)? == name && before_shown != after_shown)
        .then(|| format!("now runs {after_shown} in place of {before_shown}"))
}

fn package_named_by(server: &Server, word: &Text) -> Option<String> {
    let mut packages = Behaviour::of(server).packages.into_iter();
    let package = packages.find(|package| package.spec.value == word.value)?;
    Some(package.name)
}

fn launch_change(old: &Launch, new: &Launch) -> String {
    let common = common_words(old, new);
    let is_far_in = new
        .words()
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
    for text in values.chain(server.launches().flat_map(Launch::words)) {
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
    let behaviour = Behaviour::of(&server.unwrapped());
    let program = server
        .launch
        .words()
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
