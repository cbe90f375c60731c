//! Turns most paths away at a glance, as few files of a large repository are of any kind.

use std::sync::LazyLock;

use super::{FLOW_SUFFIXES, PIN_SUFFIX, client, instructions};
use crate::text::paths::has_suffix;

/// How the checked files outside hidden folders end, by the last byte in lower case.
static ENDINGS: LazyLock<[Vec<&str>; 256]> = LazyLock::new(|| {
    let mut endings = [const { Vec::new() }; 256];
    let all = client::plain_endings()
        .chain(instructions::NAMES.iter().copied())
        .chain(FLOW_SUFFIXES)
        .chain([&PIN_SUFFIX[1..]]);
    for ending in all {
        let namesakes = &mut endings[last_byte(ending)];
        if !namesakes.contains(&ending) {
            namesakes.push(ending);
        }
    }
    endings
});

/// If not, the path is no workflow and has no [`Kind`](super::Kind).
pub fn may_have_kind(path: &str) -> bool {
    let mut endings = ENDINGS[last_byte(path)].iter();
    endings.any(|ending| has_suffix(path, ending)) || has_hidden_part(path)
}

fn last_byte(text: &str) -> usize {
    let last = text.as_bytes().last();
    last.map_or(0, |last| last.to_ascii_lowercase().into())
}

fn has_hidden_part(path: &str) -> bool {
    let mut dots = memchr::memchr_iter(b'.', path.as_bytes());
    dots.any(|dot| dot == 0 || path.as_bytes()[dot - 1] == b'/')
}
