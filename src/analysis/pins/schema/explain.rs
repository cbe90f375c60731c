//! The differences between two outlines, in words.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Direction;
use crate::analysis::pins::Trust;
use crate::analysis::pins::difference::{Difference, written};
use crate::analysis::pins::renames::{self, Candidate};
use crate::schema::Compatibility;
use crate::schema::company::{Alternatives, Company};
use crate::schema::document::{Dialect, value_key};
use crate::schema::keywords::is_numeric;
use crate::schema::outline::{Fact, Outline, Outlined};
use crate::schema::path::Step;
use crate::schema::types::Kind;
use crate::syntax::Node;
use crate::text::words::{quote, quote_all};

/// A difference, and the faults that it would account for.
pub struct Explained<'a> {
    pub difference: Difference,
    /// Two for a rename.
    pub paths: Vec<String>,
    /// `None` for any.
    pub keyword: Option<&'a str>,
}

pub fn explain<'a>(
    old: &Outlined<'a>,
    new: &Outlined<'a>,
    direction: Direction,
) -> Vec<Explained<'a>> {
    let mut explainer = Explainer {
        direction,
        before: &old.alternatives,
        after: &new.alternatives,
        found: Vec::new(),
    };
    explainer.compare(&old.root, &new.root, "");
    explainer.found
}

struct Explainer<'o, 'a> {
    direction: Direction,
    before: &'o Alternatives,
    after: &'o Alternatives,
    found: Vec<Explained<'a>>,
}

type Child<'o, 'a> = (&'o Step<'a>, &'o Outline<'a>);

impl<'a> Explainer<'_, 'a> {
    fn push(&mut self, difference: Difference, path: &str, keyword: Option<&'a str>) {
        self.found.push(Explained {
            difference,
            paths: vec![path.to_owned()],
            keyword,
        });
    }

    fn compare(&mut self, old: &Outline<'a>, new: &Outline<'a>, path: &str) {
        let keywords: BTreeSet<&str> = old.facts.keys().chain(new.facts.keys()).copied().collect();
        for keyword in keywords {
            let [before, after] =
                [old, new].map(|side| side.facts.get(keyword).map_or(&[][..], Vec::as_slice));
            if let Some(mut difference) = self.facts(keyword, before, after, path) {
                difference.span = difference.span.or(Some(new.span));
                self.push(difference, path, Some(keyword));
            }
        }
        for (keyword, labels) in &new.labels {
            if old
                .labels
                .get(keyword)
                .is_some_and(|earlier| self.has_moved(earlier, labels))
            {
                let headline = format!(
                    "{} of {} moved to another value",
                    quote(keyword),
                    self.direction.name(path)
                );
                self.push(
                    Difference::new(headline, Trust::Changed).at(new.span),
                    path,
                    Some(keyword),
                );
            }
        }
        if old.required.is_some() != new.required.is_some() {
            let now = if new.required.is_some() {
                "is now required"
            } else {
                "is no longer required"
            };
            let difference =
                Difference::new(format!("{} {now}", self.direction.name(path)), Trust::Same);
            self.push(
                difference.at(new.required.unwrap_or(new.span)),
                path,
                Some("required"),
            );
        }
        self.children(old, new, path);
    }

    fn facts(
        &self,
        keyword: &str,
        old: &[Fact<'a>],
        new: &[Fact<'a>],
        path: &str,
    ) -> Option<Difference> {
        let [before, after] = [old, new].map(|facts| {
            BTreeMap::from_iter(facts.iter().map(|fact| (value_key(fact.value), fact.value)))
        });
        let lacking =
            |ours: &BTreeMap<String, &'a Node>, theirs: &BTreeMap<_, _>| -> Vec<&'a Node> {
                ours.iter()
                    .filter(|(key, _)| !theirs.contains_key(*key))
                    .map(|(_, &value)| value)
                    .collect()
            };
        let (gone, added) = (lacking(&before, &after), lacking(&after, &before));
        let is_wordless = gone
            .iter()
            .chain(&added)
            .all(|value| is_wordless(keyword, value));
        let subject = || match keyword {
            "description" | "title" | "default" | "type" | "pattern" | "format" => {
                format!("the {keyword} of {}", self.direction.name(path))
            }
            _ => format!("{} of {}", quote(keyword), self.direction.name(path)),
        };
        if gone.is_empty() && added.is_empty() {
            let is_prose = !matches!(keyword, "type" | "enum" | "pattern" | "format")
                && new
                    .iter()
                    .any(|fact| !self::is_wordless(keyword, fact.value));
            return (is_prose && self.has_moved(old, new)).then(|| {
                Difference::new(
                    format!("{} moved to another alternative", subject()),
                    Trust::Changed,
                )
            });
        }
        let joined = |values: &[&Node]| {
            values
                .iter()
                .map(|value| written(value))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let mut difference = match (keyword, &gone[..], &added[..]) {
            ("type", ..) if is_wordless => {
                let [was, now] = [&before, &after].map(|types| {
                    match quote_all(types.values().map(|word| written(word)), "or") {
                        words if words.is_empty() => "unset".to_owned(),
                        words => words,
                    }
                });
                Difference::new(
                    format!("{} went from {was} to {now}", subject()),
                    Trust::Same,
                )
            }
            ("enum", ..) => {
                let headline = listed_values(&self.direction.name(path), [old, new], &gone, &added);
                let difference = Difference::new(headline, Trust::Changed);
                let is_cut =
                    added.len() > 8 || added.iter().any(|value| written(value).len() > 120);
                if is_cut {
                    difference.with_words("", &joined(&added))
                } else {
                    difference.screened("", &joined(&added))
                }
            }
            (_, [] | [_], [] | [_]) => {
                Difference::of_value(&subject(), gone.first().copied(), added.first().copied())
            }
            _ => Difference::of_text(&subject(), Some(&joined(&gone)), Some(&joined(&added))),
        };
        if is_wordless {
            difference.trust = Trust::Same;
        }
        difference.span = added.first().map(|value| value.anchor());
        difference.old_span = gone
            .first()
            .filter(|_| added.is_empty())
            .map(|value| value.anchor());
        Some(difference)
    }

    /// Whether a text that both sides have now stands beside other values.
    fn has_moved(&self, old: &[Fact], new: &[Fact]) -> bool {
        let (was, now) = (companies(old, self.before), companies(new, self.after));
        was.iter().any(|(text, was)| {
            now.get(text)
                .is_some_and(|now| self.before.moved(was, self.after, now))
        })
    }

    fn children(&mut self, old: &Outline<'a>, new: &Outline<'a>, path: &str) {
        let nothing = Outline {
            span: new.span,
            ..Outline::default()
        };
        let (mut gone, mut added): (Vec<Child>, Vec<Child>) = (Vec::new(), Vec::new());
        for (step, before) in &old.children {
            match new.children.get(step) {
                Some(after) => self.compare(before, after, &step.after(path)),
                None if step.name().is_some() => gone.push((step, before)),
                None => self.compare(before, &nothing, &step.after(path)),
            }
        }
        for (step, after) in new
            .children
            .iter()
            .filter(|(step, _)| !old.children.contains_key(step))
        {
            match step.name() {
                Some(_) => added.push((step, after)),
                None => self.compare(&nothing, after, &step.after(path)),
            }
        }
        let renames = renames::suggest(&candidates(&gone), &candidates(&added));
        for rename in &renames {
            let ((from, before), (to, after)) = (gone[rename.old], added[rename.new]);
            let paths = vec![from.after(path), to.after(path)];
            let headline = format!(
                "{} was renamed to {}",
                self.direction.name(&paths[0]),
                quote(&paths[1])
            );
            let mut difference = Difference::new(headline, Trust::Changed)
                .graded(self.loss(from, before, new, path))
                .screened("", to.name().unwrap_or_default())
                .at(after.span);
            difference
                .passages
                .extend((!rename.is_certain).then(|| "the rename is a guess".to_owned()));
            self.found.push(Explained {
                difference,
                paths,
                keyword: None,
            });
            self.compare(before, after, &to.after(path));
        }
        for (index, (step, before)) in gone.into_iter().enumerate() {
            if renames.iter().all(|rename| rename.old != index) {
                let here = step.after(path);
                let mut difference = Difference::of_tool(
                    format!("no longer {} {}", self.verb(step), quote(&here)),
                    Trust::Changed,
                );
                (difference.span, difference.old_span) = (Some(new.span), Some(before.span));
                self.push(
                    difference.graded(self.loss(step, before, new, path)),
                    &here,
                    None,
                );
            }
        }
        for (index, (step, after)) in added.into_iter().enumerate() {
            if renames.iter().all(|rename| rename.new != index) {
                self.addition(step, after, &step.after(path));
            }
        }
    }

    fn addition(&mut self, step: &Step, added: &Outline<'a>, path: &str) {
        let is_needed = added.required.is_some() && self.direction == Direction::Input;
        let verb = if is_needed {
            "requires"
        } else {
            self.verb(step)
        };
        let mut words = Vec::new();
        collect_words(added, &mut words);
        let difference = Difference::of_tool(format!("now {verb} {}", quote(path)), Trust::Changed);
        let words = words.join(" ");
        let passages = crate::analysis::pins::text::WordDiff::new("", &words).passages();
        let all_text = format!("{}\n{words}", step.name().unwrap_or_default());
        self.push(
            Difference {
                passages,
                ..difference
            }
            .screened("", &all_text)
            .at(added.span),
            path,
            None,
        );
    }

    fn verb(&self, step: &Step) -> &'static str {
        match (step, self.direction) {
            (Step::Definition(_), _) => "has the unused",
            (_, Direction::Input) => "takes",
            (_, Direction::Output) => "returns",
        }
    }

    /// An open schema still accepts a parameter that it has dropped, but the tool would ignore it.
    /// That is a loss unless the whole object became free-form, or an output's alternative went.
    fn loss(
        &self,
        step: &Step,
        lost: &Outline,
        parent: &Outline,
        parent_path: &str,
    ) -> Compatibility {
        let is_loss = match self.direction {
            _ if matches!(step, Step::Definition(_)) || parent_path.starts_with("$defs.") => false,
            Direction::Input => {
                parent_path.is_empty() || parent.children.range(..Step::Item(0)).next().is_some()
            }
            Direction::Output => !lost.is_in_branch,
        };
        if is_loss {
            Compatibility::Breaking
        } else {
            Compatibility::Compatible
        }
    }
}

fn companies(facts: &[Fact], alternatives: &Alternatives) -> HashMap<String, HashSet<Company>> {
    let mut by_text: HashMap<_, HashSet<_>> = HashMap::new();
    for fact in facts {
        by_text
            .entry(value_key(fact.value))
            .or_default()
            .insert(alternatives.companies[fact.branch]);
    }
    by_text
}

/// Whether the value is one of a fixed few, or a number, and so can carry no message to the model.
fn is_wordless(keyword: &str, value: &Node) -> bool {
    match keyword {
        "type" => !Kind::named(value).is_empty(),
        "$schema" => value.as_str().and_then(Dialect::named).is_some(),
        "schema"
        | "items"
        | "additionalItems"
        | "additionalProperties"
        | "uniqueItems"
        | "unevaluatedItems"
        | "unevaluatedProperties" => value.as_bool().is_some(),
        _ => is_numeric(keyword) && (value.as_f64().is_some() || value.as_bool().is_some()),
    }
}

fn listed_values(name: &str, [old, new]: [&[Fact]; 2], gone: &[&Node], added: &[&Node]) -> String {
    let list = |values: &[&Node]| quote_all(values.iter().map(|value| written(value)), "or");
    match (gone, added) {
        _ if old.is_empty() => format!("{name} is now limited to {}", list(added)),
        _ if new.is_empty() => format!("{name} is no longer limited to {}", list(gone)),
        ([], _) => format!("{name} may now be {}", list(added)),
        (_, []) => format!("{name} may no longer be {}", list(gone)),
        _ => format!(
            "{name} may no longer be {}, and may now be {}",
            list(gone),
            list(added)
        ),
    }
}

fn candidates<'a>(children: &[Child<'_, 'a>]) -> Vec<Candidate<'a>> {
    let candidate = |(step, outline): &Child<'_, 'a>| {
        let texts = |keyword| {
            outline
                .facts
                .get(keyword)
                .into_iter()
                .flatten()
                .filter_map(|fact| fact.value.as_str())
        };
        let types = BTreeSet::from_iter(texts("type").take(8));
        let role = (
            matches!(step, Step::Definition(_)),
            outline.required.is_some(),
        );
        Candidate {
            name: step.name().unwrap_or_default(),
            description: texts("description").next().unwrap_or_default(),
            shape: Some(format!("{types:?} {role:?}")),
        }
    };
    children.iter().map(candidate).collect()
}

/// All the text of a parameter and of those inside it.
fn collect_words(outline: &Outline, words: &mut Vec<String>) {
    for (&keyword, facts) in &outline.facts {
        let texts = facts
            .iter()
            .filter(|fact| !is_wordless(keyword, fact.value))
            .map(|fact| written(fact.value));
        match texts.collect::<Vec<_>>().join(", ") {
            text if keyword == "description" => words.push(text),
            _ if facts.iter().all(|fact| is_wordless(keyword, fact.value)) => {}
            text => words.push(format!("({keyword}: {text})")),
        }
    }
    for (step, child) in &outline.children {
        words.extend(step.name().map(|name| format!("{name}:")));
        collect_words(child, words);
    }
}
