//! The differences between two outlines.

use std::collections::BTreeSet;

use super::keywords::{self, Said, is_wordless};
use crate::analysis::pins::Trust;
use crate::analysis::pins::difference::{Difference, Remark, written};
use crate::analysis::pins::edit::{Member, SchemaEdit, SchemaSide};
use crate::analysis::pins::renames::{self, Candidate, Rename};
use crate::schema::Compatibility;
use crate::schema::company::Alternatives;
use crate::schema::outline::{Fact, Outline, Outlined};
use crate::schema::path::Step;
use crate::schema::types::{Kind, Types};
use crate::syntax::Node;
use crate::text::sentences::{self, Sentence};

/// A difference, and the faults that it would account for.
pub struct Explained<'a> {
    pub difference: Difference,
    /// Two for a rename.
    pub paths: Vec<String>,
    /// `None` for any.
    pub keyword: Option<&'a str>,
}

pub fn explain<'a>(old: &Outlined<'a>, new: &Outlined<'a>, side: SchemaSide) -> Vec<Explained<'a>> {
    let mut explainer = Explainer {
        side,
        before: &old.alternatives,
        after: &new.alternatives,
        found: Vec::new(),
    };
    explainer.compare(&old.root, &new.root, "");
    explainer.found
}

struct Explainer<'o, 'a> {
    side: SchemaSide,
    before: &'o Alternatives,
    after: &'o Alternatives,
    found: Vec<Explained<'a>>,
}

/// A named member that only one side has.
#[derive(Clone, Copy)]
struct Child<'c, 'a> {
    step: Step<'a>,
    outline: &'c Outline<'a>,
}

impl<'a> Explainer<'_, 'a> {
    fn push(&mut self, difference: Difference, path: &str, keyword: Option<&'a str>) {
        self.found.push(Explained {
            difference,
            paths: vec![path.to_owned()],
            keyword,
        });
    }

    fn difference(&self, path: &str, edit: SchemaEdit, trust: Trust) -> Difference {
        Difference::new(self.side.at(path).edit(edit), trust)
    }

    fn both<'f>(
        &'f self,
        old: Option<&'f Vec<Fact<'a>>>,
        new: Option<&'f Vec<Fact<'a>>>,
    ) -> (Said<'f, 'a>, Said<'f, 'a>) {
        (
            Said {
                facts: old.map_or(&[], Vec::as_slice),
                alternatives: self.before,
            },
            Said {
                facts: new.map_or(&[], Vec::as_slice),
                alternatives: self.after,
            },
        )
    }

    fn compare(&mut self, old: &Outline<'a>, new: &Outline<'a>, path: &str) {
        let all: BTreeSet<&str> = old.facts.keys().chain(new.facts.keys()).copied().collect();
        for keyword in all {
            let (before, after) = self.both(old.facts.get(keyword), new.facts.get(keyword));
            if let Some(mut difference) =
                keywords::compare(keyword, before, after, self.side.at(path))
            {
                difference.span = difference.span.or(Some(new.span));
                self.push(difference, path, Some(keyword));
            }
        }
        for (&keyword, labels) in &new.labels {
            let (before, after) = self.both(old.labels.get(keyword), Some(labels));
            if keywords::has_moved(before, after) {
                let edit = SchemaEdit::MovedToValue {
                    keyword: keyword.into(),
                };
                self.push(
                    self.difference(path, edit, Trust::Changed).at(new.span),
                    path,
                    Some(keyword),
                );
            }
        }
        if old.required.is_some() != new.required.is_some() {
            let difference = self.difference(
                path,
                SchemaEdit::Required(new.required.is_some()),
                Trust::Same,
            );
            self.push(
                difference.at(new.required.unwrap_or(new.span)),
                path,
                Some("required"),
            );
        }
        self.compare_children(old, new, path);
    }

    fn compare_children(&mut self, old: &Outline<'a>, new: &Outline<'a>, path: &str) {
        let nothing = Outline {
            span: new.span,
            ..Outline::default()
        };
        let (mut gone, mut added) = (Vec::new(), Vec::new());
        for (&step, outline) in &old.children {
            match new.children.get(&step) {
                Some(after) => self.compare(outline, after, &step.after(path)),
                None if step.name().is_some() => gone.push(Child { step, outline }),
                None => self.compare(outline, &nothing, &step.after(path)),
            }
        }
        for (&step, outline) in new
            .children
            .iter()
            .filter(|(step, _)| !old.children.contains_key(step))
        {
            match step.name() {
                Some(_) => added.push(Child { step, outline }),
                None => self.compare(&nothing, outline, &step.after(path)),
            }
        }

        let renames = renames::suggest(&candidates(&gone), &candidates(&added));
        for rename in &renames {
            self.renamed(gone[rename.old], added[rename.new], rename, new, path);
        }
        for (index, &child) in gone.iter().enumerate() {
            if renames.iter().all(|rename| rename.old != index) {
                self.removed(child, new, path);
            }
        }
        for (index, &child) in added.iter().enumerate() {
            if renames.iter().all(|rename| rename.new != index) {
                self.added(child, path);
            }
        }
    }

    fn renamed(
        &mut self,
        from: Child<'_, 'a>,
        to: Child<'_, 'a>,
        rename: &Rename,
        parent: &Outline,
        path: &str,
    ) {
        let (old_path, new_path) = (from.step.after(path), to.step.after(path));
        let mut difference = self
            .difference(
                &old_path,
                SchemaEdit::Renamed {
                    to: new_path.clone(),
                },
                Trust::Changed,
            )
            .graded(self.loss(from, parent, path))
            .screened("", to.step.name().unwrap_or_default())
            .at(to.outline.span);
        difference.remark = (!rename.is_certain).then_some(Remark::RenameIsGuess);
        self.found.push(Explained {
            difference,
            paths: vec![old_path, new_path.clone()],
            keyword: None,
        });
        self.compare(from.outline, to.outline, &new_path);
    }

    fn removed(&mut self, child: Child, parent: &Outline, parent_path: &str) {
        let path = child.step.after(parent_path);
        let mut difference =
            self.difference(&path, SchemaEdit::Removed(child.member()), Trust::Changed);
        difference.old_span = Some(child.outline.span);
        difference.compatibility = self.loss(child, parent, parent_path);
        self.push(difference.at(parent.span), &path, None);
    }

    fn added(&mut self, child: Child, parent_path: &str) {
        let path = child.step.after(parent_path);
        let mut words = Vec::new();
        collect_words(child.outline, &mut words);
        let shown = words.join(" ");
        let all_text = format!("{}\n{shown}", child.step.name().unwrap_or_default());
        let mut difference = self
            .difference(&path, SchemaEdit::Added(child.member()), Trust::Changed)
            .showing("", &shown)
            .screened("", &all_text);
        difference.added_sentences = sentences_in(child.outline);
        self.push(difference.at(child.outline.span), &path, None);
    }

    /// An open schema still accepts a parameter that it has dropped, but the tool would ignore it.
    /// That is a loss unless the whole object became free-form, or an output's alternative went.
    fn loss(&self, lost: Child, parent: &Outline, parent_path: &str) -> Compatibility {
        let has_properties = parent.children.range(..Step::Item(0)).next().is_some();
        let is_loss = match self.side {
            _ if lost.member() == Member::Unused || parent_path.starts_with("$defs.") => false,
            SchemaSide::Input => parent_path.is_empty() || has_properties,
            SchemaSide::Output => !lost.outline.is_in_branch,
        };
        if is_loss {
            Compatibility::Breaking
        } else {
            Compatibility::Compatible
        }
    }
}

impl<'a> Child<'_, 'a> {
    fn member(&self) -> Member {
        match self.step {
            Step::Definition(_) => Member::Unused,
            _ if self.outline.required.is_some() => Member::Required,
            _ => Member::Optional,
        }
    }

    fn values(&self, keyword: &str) -> impl Iterator<Item = &'a Node> {
        self.outline
            .facts
            .get(keyword)
            .into_iter()
            .flatten()
            .map(|fact| fact.value)
    }

    fn candidate(&self) -> Candidate<'a> {
        let kinds: Vec<Kind> = self
            .values("type")
            .take(8)
            .flat_map(Kind::named)
            .copied()
            .collect();
        let types = Types::of(&kinds);
        Candidate {
            name: self.step.name().unwrap_or_default(),
            description: self
                .values("description")
                .find_map(Node::as_str)
                .unwrap_or_default(),
            shape: Some(format!("{types:?} {:?}", self.member())),
            types,
        }
    }
}

fn candidates<'a>(children: &[Child<'_, 'a>]) -> Vec<Candidate<'a>> {
    children.iter().map(Child::candidate).collect()
}

/// The descriptions of a parameter and of those inside it.
fn sentences_in(outline: &Outline) -> Vec<Sentence> {
    let facts = outline.facts.get("description").into_iter().flatten();
    let own = facts.flat_map(|fact| sentences::added("", &written(fact.value)));
    own.chain(outline.children.values().flat_map(sentences_in))
        .collect()
}

/// All the text of a parameter and of those inside it.
fn collect_words(outline: &Outline, words: &mut Vec<String>) {
    for (&keyword, facts) in &outline.facts {
        let telling = facts
            .iter()
            .filter(|fact| !is_wordless(keyword, fact.value));
        let texts: Vec<String> = telling.map(|fact| written(fact.value)).collect();
        if keyword == "description" {
            words.push(texts.join(", "));
        } else if !texts.is_empty() {
            words.push(format!("({keyword}: {})", texts.join(", ")));
        }
    }
    for (step, child) in &outline.children {
        words.extend(step.name().map(|name| format!("{name}:")));
        collect_words(child, words);
    }
}
