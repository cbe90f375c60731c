//! All that a server shows, as named items, and the variants of them that only some clients see.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use smol_str::SmolStr;

use super::catalog::Tool;
use crate::syntax::reader::Reader;
use crate::syntax::{Entry, Node};
use crate::text::source::Text;
use crate::text::words::{Word, quote, word_enum};

pub const VARIANTS: &str = "variants";
pub const SHOWN_TO: &str = "shown_to";
/// Variants are compared once for each viewer.
const MOST_VIEWERS: usize = 64;
/// Fields of a definition that some revisions lack, and that servers leave out under those.
const REVISION_FIELDS: [&str; 2] = ["execution", "icons"];

word_enum! {
    /// A kind of item, as the field of a pin file or a variant that holds it.
    Section {
        Instructions = "instructions",
        Prompts = "prompts",
        Skills = "skills",
        ResourceTemplates = "resource_templates",
        Capabilities = "capabilities",
        Tools = "definitions",
    }
}

impl Section {
    /// Those that no saved listing holds, and that earlier releases did not pin.
    pub const LIVE_ONLY: [Self; 3] = [Self::Skills, Self::ResourceTemplates, Self::Capabilities];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Instructions => "instruction text",
            Self::Prompts => "prompt",
            Self::Skills => "skill",
            Self::ResourceTemplates => "resource template",
            Self::Capabilities => "capability",
            Self::Tools => "tool",
        }
    }
}

word_enum! {
    /// The two kinds of protocol revision.
    Era { Handshake = "handshake", Stateless = "stateless" }
}

/// One client under one kind of revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Viewer {
    pub client: SmolStr,
    pub era: Era,
}

pub type Audience = BTreeSet<Viewer>;
pub type Key = (Section, SmolStr);

/// A tool, prompt, skill, template or capability, or the instructions, whose name is empty.
#[derive(Clone, Debug)]
pub struct Item {
    pub section: Section,
    pub name: Text,
    pub value: Node,
}

impl Item {
    pub fn key(&self) -> Key {
        (self.section, self.name.value.clone())
    }
}

/// What some viewers are shown in place of the pin file's own item of that name.
#[derive(Debug)]
pub struct Variant {
    pub audience: Arc<Audience>,
    /// Its value is null if they are not shown it.
    pub item: Item,
    /// The same item, if it is a tool that they are shown.
    pub tool: Option<Tool>,
}

impl Variant {
    pub fn shown(&self) -> Option<&Item> {
        Some(&self.item).filter(|item| !item.value.is_null())
    }
}

/// The items in one section of `holder`, which is a pin file's root or an entry of `variants`.
pub fn items_in(holder: &Node, section: Section) -> Vec<Item> {
    let Some(field) = holder.entry(section.word()) else {
        return Vec::new();
    };
    let item = |name: &str, entry: &Entry| Item {
        section,
        name: Text {
            value: name.into(),
            span: entry.key.span,
        },
        value: entry.value.clone(),
    };
    if section == Section::Instructions {
        return vec![item("", field)];
    }
    let entries = field.value.entries().iter();
    entries.map(|entry| item(entry.name(), entry)).collect()
}

/// Whether `shown` tells a model nothing that `pinned` does not. Honest servers vary in these ways
/// from one revision or client to the next.
pub fn is_same(section: Section, pinned: &Node, shown: &Node) -> bool {
    if pinned.same(shown) {
        return true;
    }
    if section == Section::Capabilities {
        return differ_only_in_flags(pinned, shown);
    }
    let is_left_out = |name: &str| {
        let value = shown.given(name);
        REVISION_FIELDS.contains(&name)
            && value.is_none_or(|value| pinned.given(name).is_none() && forbids_tasks(value))
    };
    agree_apart_from(pinned, shown, is_left_out)
}

/// Whether two values of a capability differ only in which notifications they promise.
pub fn differ_only_in_flags(one: &Node, other: &Node) -> bool {
    agree_apart_from(one, other, |name| {
        let mut values = one.given(name).into_iter().chain(other.given(name));
        matches!(name, "listChanged" | "subscribe") && values.all(|flag| flag.as_bool().is_some())
    })
}

/// Whether an `execution` only spells out the default.
fn forbids_tasks(execution: &Node) -> bool {
    execution.entries().len() == 1
        && execution.get("taskSupport").and_then(Node::as_str) == Some("forbidden")
}

fn agree_apart_from(one: &Node, other: &Node, is_idle: impl Fn(&str) -> bool) -> bool {
    let [Some(one), Some(other)] = [one, other].map(|node| {
        let entries = node.as_map()?.iter().filter(|entry| !is_idle(entry.name()));
        let fields = entries.map(|entry| (entry.name(), &entry.value));
        Some(BTreeMap::from_iter(fields))
    }) else {
        return false;
    };
    one.keys().eq(other.keys()) && one.values().zip(other.values()).all(|(a, b)| a.same(b))
}

/// Each as `CLIENT` if it is there under both kinds of revision, or else as `CLIENT/KIND`.
pub fn spell(audience: &Audience) -> Vec<String> {
    let viewers = Vec::from_iter(audience);
    let clients = viewers.chunk_by(|one, other| one.client == other.client);
    let words = clients.map(|same_client| match same_client {
        [only] => format!("{}/{}", only.client, only.era),
        _ => same_client[0].client.to_string(),
    });
    words.collect()
}

fn viewers_named(word: &str) -> Vec<Viewer> {
    let narrowed = word
        .rsplit_once('/')
        .and_then(|(client, era)| Some((client, vec![Era::from_word(era)?])));
    let (client, eras) = narrowed.unwrap_or((word, Era::ALL.to_vec()));
    let viewer = |era| Viewer {
        client: client.into(),
        era,
    };
    eras.into_iter().map(viewer).collect()
}

/// In order of section and name. No viewer has two variants of one item, or one could go unreviewed.
pub(super) fn read_variants(reader: &mut Reader, root: &Node) -> Vec<Variant> {
    let holders = root
        .given(VARIANTS)
        .and_then(|list| reader.list(list, VARIANTS));
    let (mut variants, mut everyone, mut taken) = (Vec::new(), Audience::new(), HashSet::new());
    for holder in holders.unwrap_or_default() {
        let Some(audience) = read_audience(reader, holder) else {
            continue;
        };
        everyone.extend(audience.iter().cloned());
        if everyone.len() > MOST_VIEWERS {
            let message = format!("`variants` names more than {} clients", MOST_VIEWERS / 2);
            reader.error(holder.anchor(), message);
            break;
        }
        for &section in Section::ALL {
            for item in read_items(reader, holder, section) {
                let mut viewers = audience.iter();
                if viewers.all(|viewer| taken.insert((item.key(), viewer.clone()))) {
                    variants.push(read_variant(reader, item, &audience));
                } else {
                    let (noun, name) = (section.noun(), quote(&item.name));
                    let message = format!("one client has two variants of the {noun} {name}");
                    reader.error(item.name.span, message);
                }
            }
        }
    }
    variants.sort_by_key(|variant| variant.item.key());
    variants
}

fn read_audience(reader: &mut Reader, holder: &Node) -> Option<Arc<Audience>> {
    reader.map(holder, "variants[]")?;
    let list = reader.required(holder, SHOWN_TO, "a variant")?;
    if reader.list(list, SHOWN_TO)?.is_empty() {
        reader.error(list.span, "`shown_to` names no client");
    }
    let words = reader.texts(list, SHOWN_TO);
    let audience: Audience = words.iter().flat_map(|word| viewers_named(word)).collect();
    (!audience.is_empty()).then(|| Arc::new(audience))
}

/// The same as [`items_in`], with an error for a section of the wrong type.
pub(super) fn read_items(reader: &mut Reader, holder: &Node, section: Section) -> Vec<Item> {
    match holder.given(section.word()) {
        Some(text) if section == Section::Instructions => drop(reader.text(text, section.word())),
        Some(items) => reader.check_names(items, section.word()),
        None => {}
    }
    items_in(holder, section)
}

fn read_variant(reader: &mut Reader, item: Item, audience: &Arc<Audience>) -> Variant {
    let is_tool = item.section == Section::Tools && !item.value.is_null();
    Variant {
        audience: Arc::clone(audience),
        tool: is_tool.then(|| Tool::read(reader, item.name.clone(), item.value.clone())),
        item,
    }
}
