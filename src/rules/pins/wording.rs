//! A difference between two definitions, in English.

use crate::analysis::pins::edit::{Edit, Field, Gap, Location, Member, SchemaEdit, SchemaSide};
use crate::analysis::pins::{ChangeKind, Difference, Remark};
use crate::inputs::shown::Section;
use crate::policy::SideEffect;
use crate::text::words::{Word, quote, quote_all};

impl Difference {
    /// It names no tool.
    pub fn headline(&self) -> String {
        let mut edit = edit_in_words(&self.edit);
        if !self.shown_to.is_empty() {
            edit += &format!(", as shown to {}", quote_all(&self.shown_to, "and"));
        }
        if self.tripped.is_empty() {
            return edit;
        }
        let rules = quote_all(self.tripped.iter().map(|rule| rule.word()), "and");
        format!("{edit}, and the new text trips {rules}")
    }

    /// Whether the headline reads on from the tool's name, as "is now destructive" does.
    pub fn continues_name(&self) -> bool {
        match &self.edit {
            Edit::Value { .. } | Edit::Text { .. } | Edit::UnsetOtherwise { .. } => false,
            Edit::Package(_) => false,
            Edit::Schema { edit, .. } => {
                matches!(edit, SchemaEdit::Added(_) | SchemaEdit::Removed(_))
            }
            _ => true,
        }
    }

    /// A sentence about `name`, which is already quoted.
    pub fn about(&self, name: &str) -> String {
        let joint = if self.continues_name() { "" } else { ":" };
        format!("{name}{joint} {}", self.headline())
    }

    /// What there is to say after the headline, one line each.
    pub fn notes(&self) -> Vec<String> {
        let remark = match (&self.remark, &self.edit) {
            (Some(Remark::ProbablyRenamedFrom(name)), _) => {
                Some(format!("it is probably {} renamed", quote(name)))
            }
            (Some(Remark::RenameIsGuess), _) => Some("the rename is a guess".to_owned()),
            (None, Edit::SideEffects { was, now }) => {
                Some(format!("its side effects went from `{was}` to `{now}`"))
            }
            (None, Edit::Package(edit)) => return edit.unnamed(),
            (None, _) => None,
        };
        remark
            .into_iter()
            .chain(self.passages.iter().cloned())
            .collect()
    }

    /// The headline with its first note, then each further note.
    pub fn lines(&self) -> Vec<String> {
        let mut notes = self.notes().into_iter();
        let first = match notes.next() {
            Some(note) => format!("{}: {note}", self.headline()),
            None => self.headline(),
        };
        std::iter::once(first)
            .chain(notes.map(|note| format!("  and {note}")))
            .collect()
    }
}

fn edit_in_words(edit: &Edit) -> String {
    match edit {
        Edit::ToolAdded {
            is_destructive: true,
        } => "is a new destructive tool".to_owned(),
        Edit::ToolAdded { .. } => "is a new tool".to_owned(),
        Edit::ToolRemoved { renamed_to: None } => "was removed".to_owned(),
        Edit::ToolRemoved {
            renamed_to: Some(name),
        } => format!("was removed, and probably renamed to {}", quote(name)),
        Edit::Unclear(gap) => gap_in_words(*gap).to_owned(),
        Edit::SideEffects { was, now } => side_effects(*was, *now).to_owned(),
        Edit::StopsAsking(flag) => format!(
            "no longer asks a person before each call: {}",
            edit_in_words(flag)
        ),
        Edit::Value { of, was, now } => {
            let field = field_name(of);
            match (was.as_deref().map(quote), now.as_deref().map(quote)) {
                (Some(was), Some(now)) => format!("{field} went from {was} to {now}"),
                (None, Some(now)) => format!("{field} is now {now}"),
                (was, None) => format!("{field} is no longer {}", was.unwrap_or_default()),
            }
        }
        Edit::Text {
            of,
            kind: ChangeKind::Changed,
        } => format!("{} changed", field_name(of)),
        Edit::Text { of, kind } => format!("{} was {kind}", field_name(of)),
        Edit::UnsetOtherwise { field } => format!("{} is unset in another way", quote(field)),
        Edit::OutputSchemaAdded => "now has an output schema".to_owned(),
        Edit::OutputSchemaRemoved => "no longer has an output schema".to_owned(),
        Edit::Schema { at, edit } => schema_edit(at, edit),
        Edit::Package(edit) => edit.in_words(),
    }
}

fn gap_in_words(gap: Gap) -> &'static str {
    match gap {
        Gap::LostFingerprint => "lost its fingerprint, so it is no longer checked",
        Gap::LostDefinition => {
            "lost its definition, so changes to its text and annotations would go unseen"
        }
        Gap::OldPinIsHash => "has other schemas, and the old pin is only a hash",
        Gap::NewPinIsHash => "has other schemas, and a hash cannot show how they differ",
        Gap::FirstDefinition => {
            "now shows a definition whose text no pin covered, so nobody has reviewed it"
        }
        Gap::FingerprintIsUntrue => "has a fingerprint that is not that of the definition shown",
        Gap::FingerprintWasUntrue => "had a fingerprint that was not that of the definition shown",
    }
}

fn side_effects(was: SideEffect, now: SideEffect) -> &'static str {
    match (was, now) {
        (_, SideEffect::Destructive) => "is now destructive",
        (SideEffect::Destructive, SideEffect::Read) => {
            "now claims to be read-only, where it was destructive"
        }
        (SideEffect::Destructive, _) => "is no longer marked destructive",
        (_, SideEffect::Read) => "now claims to be read-only",
        _ => "is no longer read-only",
    }
}

fn field_name(field: &Field) -> String {
    match field {
        Field::Named(name) if matches!(name.as_str(), "description" | "title") => {
            format!("the {name}")
        }
        Field::Named(name) => quote(name),
        Field::InputSchema => "the input schema".to_owned(),
        Field::Item(Section::Instructions, _) => "the text of its instructions".to_owned(),
        Field::Item(section, name) => format!("the {} {}", section.noun(), quote(name)),
        Field::Keyword { keyword, at } => keyword_name(keyword, at),
    }
}

fn keyword_name(keyword: &str, at: &Location) -> String {
    match keyword {
        "description" | "title" | "default" | "type" | "pattern" | "format" => {
            format!("the {keyword} of {}", location_name(at))
        }
        _ => format!("{} of {}", quote(keyword), location_name(at)),
    }
}

fn location_name(at: &Location) -> String {
    match (at.side, at.path.as_str()) {
        (SchemaSide::Input, "") => "the input".to_owned(),
        (SchemaSide::Output, "") => "the output".to_owned(),
        (SchemaSide::Input, path) => quote(path),
        (SchemaSide::Output, path) => format!("output {}", quote(path)),
    }
}

fn schema_edit(at: &Location, edit: &SchemaEdit) -> String {
    let (name, path) = (location_name(at), quote(&at.path));
    match edit {
        SchemaEdit::Added(Member::Required) if at.side == SchemaSide::Input => {
            format!("now requires {path}")
        }
        SchemaEdit::Added(member) => format!("now {} {path}", verb(*member, at.side)),
        SchemaEdit::Removed(member) => format!("no longer {} {path}", verb(*member, at.side)),
        SchemaEdit::Renamed { to } => format!("{name} was renamed to {}", quote(to)),
        SchemaEdit::Required(true) => format!("{name} is now required"),
        SchemaEdit::Required(false) => format!("{name} is no longer required"),
        SchemaEdit::Types { was, now } => format!(
            "the type of {name} went from {} to {}",
            types(was),
            types(now)
        ),
        SchemaEdit::Values {
            added,
            was_limited: false,
            ..
        } => format!("{name} is now limited to {}", quote_all(added, "or")),
        SchemaEdit::Values {
            gone,
            is_limited: false,
            ..
        } => format!("{name} is no longer limited to {}", quote_all(gone, "or")),
        SchemaEdit::Values { gone, added, .. } => format!("{name} {}", values(gone, added)),
        SchemaEdit::MovedToAlternative { keyword } => {
            format!("{} moved to another alternative", keyword_name(keyword, at))
        }
        SchemaEdit::MovedToValue { keyword } => {
            format!("{} moved to another value", keyword_name(keyword, at))
        }
        SchemaEdit::Incompatible {
            keyword,
            is_certain,
        } => format!(
            "{name} {}, by its {}",
            harm(at.side, *is_certain),
            quote(keyword)
        ),
        SchemaEdit::DefinitionNames(names) => {
            format!("`$defs` now has {}", quote_all(names, "and"))
        }
        SchemaEdit::Rewritten => format!("{name} schema was rewritten, and breaks no caller"),
        SchemaEdit::TooComplex => {
            format!("{name} schema is too complex to tell whether callers still work")
        }
    }
}

fn verb(member: Member, side: SchemaSide) -> &'static str {
    match (member, side) {
        (Member::Unused, _) => "has the unused",
        (_, SchemaSide::Input) => "takes",
        (_, SchemaSide::Output) => "returns",
    }
}

fn types(words: &[String]) -> String {
    if words.is_empty() {
        "unset".to_owned()
    } else {
        quote_all(words, "or")
    }
}

fn values(gone: &[String], added: &[String]) -> String {
    let (was, now) = (quote_all(gone, "or"), quote_all(added, "or"));
    match (gone, added) {
        ([], _) => format!("may now be {now}"),
        (_, []) => format!("may no longer be {was}"),
        _ => format!("may no longer be {was}, and may now be {now}"),
    }
}

fn harm(side: SchemaSide, is_certain: bool) -> &'static str {
    match (side, is_certain) {
        (SchemaSide::Input, true) => "no longer accepts all that it did",
        (SchemaSide::Input, false) => "may no longer accept all that it did",
        (SchemaSide::Output, true) => "can hold values that it could not",
        (SchemaSide::Output, false) => "may hold values that it could not",
    }
}
