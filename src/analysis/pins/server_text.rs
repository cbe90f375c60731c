//! A server's instructions and prompts, which the model reads and no fingerprint covers.

use std::collections::{BTreeMap, HashMap};

use super::difference::{Difference, written};
use super::edit::Field;
use super::{ChangeKind, Compared, PairKind};
use crate::inputs::catalog::Catalog;
use crate::schema::Compatibility;
use crate::syntax::Node;
use crate::text::source::Text;

type Prompt = (Text, Node);

pub(super) fn compare<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    pair_kind: PairKind,
) -> Vec<Compared<'a>> {
    let Some(catalog) = new.or(old) else {
        return Vec::new();
    };
    // A file of hashes holds a listing only to the kinds of text that it has itself.
    let hashes: Vec<&Catalog> = old
        .into_iter()
        .chain(new)
        .filter(|side| !side.has_definitions)
        .collect();
    let holds_all = pair_kind == PairKind::PinFiles || hashes.is_empty();

    let mut compared = Vec::new();
    let (was, now) = (instructions_of(old), instructions_of(new));
    let differs = was.map(|text| &text.value) != now.map(|text| &text.value);
    if differs && (holds_all || hashes.iter().any(|side| side.instructions.is_some())) {
        let kind = ChangeKind::between(was.is_some(), now.is_some());
        compared.push(of_server(
            catalog,
            "instructions",
            kind,
            instructions(was, now),
        ));
    }
    if holds_all || hashes.iter().any(|side| !side.prompts.is_empty()) {
        for (name, (was, now)) in prompts_by_name(old, new) {
            if was
                .zip(now)
                .is_none_or(|((_, was), (_, now))| !was.same(now))
            {
                let kind = ChangeKind::between(was.is_some(), now.is_some());
                compared.push(of_server(catalog, "prompts", kind, prompt(name, was, now)));
            }
        }
    }
    compared
}

fn of_server<'a>(
    catalog: &'a Catalog,
    field: &str,
    kind: ChangeKind,
    difference: Difference,
) -> Compared<'a> {
    Compared {
        server: &catalog.server.value,
        kind,
        old: None,
        new: None,
        fields: vec![field.to_owned()],
        differences: vec![difference],
    }
}

fn instructions_of(catalog: Option<&Catalog>) -> Option<&Text> {
    catalog?
        .instructions
        .as_ref()
        .filter(|text| !text.is_empty())
}

fn instructions(was: Option<&Text>, now: Option<&Text>) -> Difference {
    Difference {
        span: now.map(|text| text.span),
        old_span: was.filter(|_| now.is_none()).map(|text| text.span),
        ..Difference::of_text(
            Field::Instructions,
            was.map(|text| &**text),
            now.map(|text| &**text),
        )
    }
}

fn prompts_by_name<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
) -> BTreeMap<&'a str, (Option<&'a Prompt>, Option<&'a Prompt>)> {
    let mut prompts: BTreeMap<&str, (_, _)> = BTreeMap::new();
    for prompt in old.into_iter().flat_map(|catalog| &catalog.prompts) {
        prompts.entry(&prompt.0).or_default().0 = Some(prompt);
    }
    for prompt in new.into_iter().flat_map(|catalog| &catalog.prompts) {
        prompts.entry(&prompt.0).or_default().1 = Some(prompt);
    }
    prompts
}

fn prompt(name: &str, old: Option<&Prompt>, new: Option<&Prompt>) -> Difference {
    let [before, after] = [old, new].map(|prompt| prompt.map(|(_, definition)| definition));
    let (was, now) = (before.map(written), after.map(written));
    let breaks = match (before, after) {
        (Some(old), Some(new)) => breaks_callers(old, new),
        _ => new.is_none(),
    };
    Difference {
        compatibility: if breaks {
            Compatibility::Breaking
        } else {
            Compatibility::Compatible
        },
        span: new.map(|(name, _)| name.span),
        old_span: old.filter(|_| new.is_none()).map(|(name, _)| name.span),
        ..Difference::of_text(Field::Prompt(name.into()), was.as_deref(), now.as_deref())
            .quoting_prose(before, after)
    }
}

fn breaks_callers(old: &Node, new: &Node) -> bool {
    let (before, after) = (arguments(old), arguments(new));
    before.keys().any(|name| !after.contains_key(name))
        || after
            .iter()
            .any(|(name, &is_required)| is_required && before.get(name) != Some(&true))
}

/// Whether each is required, by name.
fn arguments(prompt: &Node) -> HashMap<&str, bool> {
    let mut arguments = HashMap::new();
    for argument in prompt.get("arguments").into_iter().flat_map(Node::items) {
        if let Some(name) = argument.get("name").and_then(Node::as_str) {
            arguments.insert(
                name,
                argument.get("required").and_then(Node::as_bool) == Some(true),
            );
        }
    }
    arguments
}
