//! Changes to what only some clients are shown.

use std::collections::{BTreeMap, HashMap};

use super::edit::Edit;
use super::server_text::{self, Scope};
use super::{Compared, Difference, PairKind, kept_or_added, removal};
use crate::inputs::catalog::{Catalog, Tool};
use crate::inputs::shown::{self, Audience, Item, Key, Section, Variant, Viewer};

/// One item, as one viewer is shown it.
#[derive(Clone, Copy, Default)]
struct Seen<'a> {
    item: Option<&'a Item>,
    tool: Option<&'a Tool>,
    /// `None` if it is the pin file's own.
    variant: Option<&'a Variant>,
}

/// One item in one catalog.
struct Forms<'a> {
    own: Seen<'a>,
    variants: &'a [Variant],
}

impl<'a> Forms<'a> {
    fn of(catalog: Option<&'a Catalog>, (section, name): &Key) -> Self {
        let is_tool = *section == Section::Tools;
        Self {
            own: Seen {
                item: catalog.and_then(|catalog| catalog.item(*section, name)),
                tool: catalog.and_then(|catalog| catalog.tool(name).filter(|_| is_tool)),
                variant: None,
            },
            variants: catalog.map_or(&[], |catalog| catalog.variants_of(*section, name)),
        }
    }

    fn seen_by(&self, viewer: &Viewer) -> Seen<'a> {
        let mut variants = self.variants.iter();
        let variant = variants.find(|variant| variant.audience.contains(viewer));
        variant.map_or(self.own, |variant| Seen {
            item: variant.shown(),
            tool: variant.tool.as_ref(),
            variant: Some(variant),
        })
    }
}

impl Seen<'_> {
    fn is_there(&self) -> bool {
        self.item.is_some() || self.tool.is_some()
    }

    /// Tells apart the forms of one item in one file.
    fn position(&self) -> Option<usize> {
        self.variant
            .map(|variant| variant.item.name.span.range().start)
    }
}

/// `told` has the changes to the catalogs' own items, which are not told again.
pub(super) fn compare<'a>(
    old: Option<&'a Catalog>,
    new: Option<&'a Catalog>,
    pair_kind: PairKind,
    told: &[Compared<'a>],
) -> Vec<Compared<'a>> {
    let variants = old.into_iter().chain(new).flat_map(|side| &side.variants);
    let mut audiences: BTreeMap<Key, Audience> = BTreeMap::new();
    for variant in variants {
        let audience = audiences.entry(variant.item.key()).or_default();
        audience.extend(variant.audience.iter().cloned());
    }
    let Some(catalog) = new.or(old).filter(|_| !audiences.is_empty()) else {
        return Vec::new();
    };
    let told: HashMap<_, _> = told
        .iter()
        .filter_map(|one| Some((one.key()?, one)))
        .collect();
    let scope = Scope::new(old, new, pair_kind);
    let mut compared = Vec::new();
    for (key, audience) in audiences {
        let (was, now) = (Forms::of(old, &key), Forms::of(new, &key));
        for (before, after, viewers) in grouped(&was, &now, audience) {
            // For an item that is new to all, it is enough to say how the variant differs.
            let is_new_to_all = !was.own.is_there() && !before.is_there() && after.is_there();
            let before = if is_new_to_all { now.own } else { before };
            let Some(mut one) = between(catalog, before, after, &scope, pair_kind) else {
                continue;
            };
            if let Some(own) = told.get(&key) {
                one.differences
                    .retain(|difference| !repeats(difference, own));
            }
            for difference in &mut one.differences {
                difference.shown_to = shown::spell(&viewers);
                let variant_span = after.variant.map(|variant| variant.item.name.span);
                difference.span = difference.span.or(variant_span);
                difference.old_span = difference.old_span.filter(|_| !is_new_to_all);
            }
            compared.push(one);
        }
    }
    compared
}

/// The viewers, by which old and which new form they see.
fn grouped<'a>(
    was: &Forms<'a>,
    now: &Forms<'a>,
    audience: Audience,
) -> impl Iterator<Item = (Seen<'a>, Seen<'a>, Audience)> + use<'a> {
    let mut groups = BTreeMap::new();
    for viewer in audience {
        let (before, after) = (was.seen_by(&viewer), now.seen_by(&viewer));
        let group = groups.entry((before.position(), after.position()));
        let (.., viewers) = group.or_insert((before, after, Audience::new()));
        viewers.insert(viewer);
    }
    groups.into_values()
}

fn between<'a>(
    catalog: &'a Catalog,
    before: Seen<'a>,
    after: Seen<'a>,
    scope: &Scope,
    pair_kind: PairKind,
) -> Option<Compared<'a>> {
    match (before.tool, after.tool) {
        (twin, Some(tool)) => Some(kept_or_added(catalog, twin, tool, None, pair_kind)),
        (Some(tool), None) => Some(removal(catalog, tool, None)),
        (None, None) => server_text::between(catalog, before.item, after.item, scope),
    }
}

fn repeats(difference: &Difference, own: &Compared) -> bool {
    if matches!(difference.edit, Edit::ToolRemoved { .. }) {
        return own.new.is_none();
    }
    let mut told = own.differences.iter();
    told.any(|told| {
        (&told.edit, &told.passages) == (&difference.edit, &difference.passages)
            && told.seriousness() == difference.seriousness()
    })
}
