//! Front matter is read leniently so that no grant hides in it. But a limit holds only if the client
//! reads it too, and an approval that the client does not read has not been granted yet.

use crate::grant::{GrantKind, Level, Power, digest_of_text};
use crate::inputs::client::format::Keys;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Setting;
use crate::inputs::client::topic::{List, Topic};
use crate::syntax::front_matter::strictest_reading;
use crate::syntax::{Entry, Language, Node};

/// The item of the grant that says whether the client reads a key.
pub const HEEDED_ITEM: &str = "(heeded)";

/// These could mask the file's own approvals, so they are dropped where the client may drop them.
const DENIALS: Keys = &["disallowed-tools", "disallowedTools"];

/// These are still compared where the client may drop them, since another client may not.
#[rustfmt::skip]
const OTHER_LIMITS: Keys = &[
    "tools", "agents", "permission", "permissions", "permissionMode", "readonly", "hooks",
    super::INVOCATION_KEY,
];

const APPROVALS: Keys = &["allowed-tools", "permissionMode", "hooks", super::FORK_KEY];

pub fn weigh(reader: &mut ConfigReader, root: &Node) {
    if reader.format.language != Language::FrontMatter || reader.grants.is_empty() {
        return;
    }
    let mut keys = DENIALS.iter().chain(OTHER_LIMITS).chain(APPROVALS);
    if !keys.any(|key| root.get(key).is_some()) {
        return;
    }
    let mut strict = strictest_reading(&reader.source.text);
    reader.subagent.is_faulty |= strict.is_broken;
    let root = Setting::root(root);
    for approval in APPROVALS.iter().filter_map(|key| root.get(key)) {
        if strict.is_broken || !is_among(&approval, &strict.entries) {
            // Clients forgive some faults and not others, so any edit may bring it into force.
            let front_matter = reader.source.text.get(..root.value.span.range().end);
            let form = digest_of_text(front_matter.unwrap_or(&reader.source.text));
            reader.doubt_approvals_in(approval.span(), &form);
        }
    }
    // A subagent that goes by its `name` is lost along with its limits.
    if strict.is_broken && reader.subagent.name.is_none() {
        strict.entries.clear();
    }
    let mut denials = DENIALS.iter().filter_map(|key| root.get(key));
    if !denials.all(|denial| is_among(&denial, &strict.entries)) {
        reader.grants.retain(|grant| !is_denial(&grant.topic));
    }
    for limit in OTHER_LIMITS.iter().filter_map(|key| root.get(key)) {
        note_whether_heeded(reader, &limit, is_among(&limit, &strict.entries));
    }
}

fn is_among(setting: &Setting, entries: &[Entry]) -> bool {
    let last = entries.iter().rfind(|entry| entry.name() == setting.key());
    last.is_some_and(|entry| entry.value.same(&setting.value))
}

fn is_denial(topic: &Topic) -> bool {
    matches!(topic, Topic::Rules { list, .. } if *list == List::Overrides)
}

fn note_whether_heeded(reader: &mut ConfigReader, limit: &Setting, is_heeded: bool) {
    let power = Power::Level(Level {
        rank: u64::from(!is_heeded),
        default: 1,
    });
    let state = if is_heeded {
        "in force"
    } else {
        "lost in faulty front matter"
    };
    let item = Some(HEEDED_ITEM.into());
    reader.grade(GrantKind::Tool, limit, item, power, state, limit.key_span);
}
