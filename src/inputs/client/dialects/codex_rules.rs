//! Codex's `.rules` files. One faulty rule makes it drop the rules of all of them.

use super::TESTED_CODEX;
use crate::grant::GrantKind::Shell;
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::format::Format;
use crate::inputs::client::heed::{Flaw, Heed};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::Read;
use crate::inputs::client::settings::Setting;
use crate::inputs::client::shapes::Shape::{Having, List as AnyList, OneOf, Only, Such, Texts};
use crate::inputs::client::shapes::{Shapes, misfit_in};
use crate::inputs::client::topic::{List, Verdict};
use crate::syntax::{Language, Node, one_or_many};
use crate::text::paths::file_name;
use crate::text::source::Span;
use crate::text::words::quote;

pub const FILE: Format = Format {
    language: Language::Starlark,
    tested_with: TESTED_CODEX,
    then: Some(check_link),
    ..Format::of_settings(
        ".codex/rules",
        &["*.rules"],
        &[("prefix_rule", Read(prefix_rules))],
    )
};

const RULE: Shapes = &[
    (".", Only("pattern decision justification match not_match")),
    (".", Having("pattern")),
    ("pattern", Such("a list of at least one word", is_pattern)),
    ("decision", OneOf("allow prompt forbidden")),
    ("justification", Such("a text that is not empty", has_text)),
    ("match not_match", AnyList),
    (
        "match.* not_match.*",
        Such("a command", |it| words_of(it).is_some()),
    ),
];

/// Alternatives multiply.
const MOST_PREFIXES: usize = 256;

fn check_link(reader: &mut ConfigReader, _: &Node) {
    // Under its own name, the file may as well be in a linked folder, which Codex does read.
    if file_name(&reader.path) != file_name(&reader.source.path) {
        reader.skip_file(
            Span::default(),
            "it is a symbolic link",
            "commit the file itself",
        );
    } else if reader.is_linked() {
        reader.doubt_file("behind a link");
    }
}

fn prefix_rules(reader: &mut ConfigReader, rules: &Setting) {
    for rule in rules.value.items() {
        if let Some(flaw) = flaw_of(rule).filter(|_| !reader.layer.spoils_rules) {
            reader.layer.spoils_rules = true;
            reader.warn(flaw);
        }
        read_rule(reader, rule);
    }
}

/// The strictest rule that matches decides. One with no `decision` allows.
fn read_rule(reader: &mut ConfigReader, rule: &Node) {
    let (list, verdict) = match rule.get("decision").map_or(Some("allow"), Node::as_str) {
        Some("allow") => (List::HEEDED, Verdict::Allow),
        Some("prompt") => (List::Overrides, Verdict::Ask),
        Some("forbidden") => (List::Overrides, Verdict::Deny),
        _ => return reader.unreadable(),
    };
    let pattern = rule.get("pattern").unwrap_or(rule);
    let Some(prefixes) = prefixes_of(pattern) else {
        return reader.unreadable();
    };
    reader.read_as(heed_of(pattern), |reader| {
        for prefix in prefixes {
            let matched = Matched::command_prefix("shell", prefix.trim_start());
            reader.rule(Shell, list.clone(), matched, verdict, pattern.span);
        }
    });
}

/// A pattern is a list of plain words, and not a line with wildcards.
fn heed_of(pattern: &Node) -> Heed {
    let program = pattern.items().first().and_then(Node::as_str);
    if let Some(words) = program.filter(|it| it.trim().contains(' ') && !it.contains('/')) {
        let effect = format!("takes {} for the name of one program", quote(words));
        let rest = pattern.items()[1..].iter().map_while(Node::as_str);
        let mut mended = shlex::split(words).unwrap_or_else(|| vec![words.to_owned()]);
        mended.extend(rest.map(str::to_owned));
        let mended = mended.iter().take_while(|word| *word != "*");
        let fix = format!("write `{:?}`", Vec::from_iter(mended));
        return Heed::ignored(pattern.span, effect, fix);
    }
    match pattern.items() {
        [_, .., last] if last.as_str() == Some("*") => {
            let fix = "remove it: a pattern matches every command that starts with it";
            Heed::ignored(last.span, "takes `*` for a word, and not a wildcard", fix)
        }
        _ => Heed::Obeyed,
    }
}

fn flaw_of(rule: &Node) -> Option<Flaw> {
    let flaw = |span, cause: &str, fix: String| {
        let effect = format!("drops every rule of the project, because {cause}");
        Some(Flaw::new(span, effect, fix))
    };
    if let Some(misfit) = misfit_in(&Setting::root(rule), RULE) {
        return flaw(misfit.setting.key_span, &misfit.cause(), misfit.fix());
    }
    let pattern = rule.get("pattern")?.items();
    for (key, should_match) in [("match", true), ("not_match", false)] {
        let mut examples = rule.get(key).map(Node::items).unwrap_or_default().iter();
        if let Some(wrong) = examples.find(|example| matches(pattern, example) != should_match) {
            let cause = format!("this example in `{key}` is wrong");
            return flaw(wrong.span, &cause, "mend or remove the example".to_owned());
        }
    }
    None
}

fn matches(pattern: &[Node], example: &Node) -> bool {
    let words = words_of(example).unwrap_or_default();
    let mut pairs = pattern.iter().zip(&words).enumerate();
    pattern.len() <= words.len()
        && pairs.all(|(position, (wanted, word))| {
            let is_program_path = position == 0 && word.starts_with('/');
            let mut choices = one_or_many(wanted).iter().filter_map(Node::as_str);
            choices.any(|choice| choice == word || is_program_path && choice == file_name(word))
        })
}

fn words_of(example: &Node) -> Option<Vec<String>> {
    let words = match example.as_str() {
        Some(line) => shlex::split(line),
        None => example
            .items()
            .iter()
            .map(|it| it.as_str().map(Into::into))
            .collect(),
    };
    words.filter(|words| !words.is_empty())
}

fn has_text(value: &Node) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// A list, each item of which is a word or a list of alternatives.
fn is_pattern(pattern: &Node) -> bool {
    let is_position = |it: &Node| it.as_str().is_some() || Texts.fits(it) && !it.items().is_empty();
    !pattern.items().is_empty() && pattern.items().iter().all(is_position)
}

fn prefixes_of(pattern: &Node) -> Option<Vec<String>> {
    let mut prefixes = vec![String::new()];
    for position in pattern
        .as_list()
        .filter(|words| words.len() <= MOST_PREFIXES)?
    {
        let alternatives = one_or_many(position);
        if prefixes.len() * alternatives.len() > MOST_PREFIXES {
            return None;
        }
        let mut longer = Vec::new();
        for word in alternatives {
            let word = shlex::try_quote(word.as_str().filter(|word| word.len() < 1024)?).ok()?;
            longer.extend(prefixes.iter().map(|start| format!("{start} {word}")));
        }
        prefixes = longer;
    }
    Some(prefixes)
}
