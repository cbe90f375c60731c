//! Whether two ranges of versions share a release. A range is in npm's spelling or in Python's.

use std::ops::Range;

/// Major, minor and patch. A suffix such as `-rc.1` counts as the release that it belongs to.
type Release = [u64; 3];

const ALL: Range<Release> = [0; 3]..[u64::MAX; 3];
const OPERATORS: [char; 6] = ['<', '>', '=', '~', '^', '!'];

#[derive(Clone, Debug)]
pub struct Versions(Vec<Range<Release>>);

impl Versions {
    /// `None` for what names no numbers, such as a tag or a digest.
    pub fn parse(text: &str) -> Option<Self> {
        let alternatives = text.split("||").map(all_of);
        alternatives.collect::<Option<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Range::is_empty)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let mut own = self.0.iter();
        own.any(|own| other.0.iter().any(|it| !shared(own, it).is_empty()))
    }
}

/// Whether `text` spells one whole version, and no range.
pub fn is_single(text: &str) -> bool {
    let is_wild = |part: &str| matches!(part, "x" | "X" | "*");
    !text.contains(OPERATORS)
        && !text.contains([' ', '|', ','])
        && text.split('.').count() >= 3
        && !text.split('.').any(is_wild)
}

fn shared(first: &Range<Release>, second: &Range<Release>) -> Range<Release> {
    first.start.max(second.start)..first.end.min(second.end)
}

/// As in `>=1.2 <2`, `>= 1.2, < 2` or `1.2 - 1.9`.
fn all_of(comparisons: &str) -> Option<Range<Release>> {
    if let Some((first, last)) = comparisons.split_once(" - ") {
        return Some(compared(">=", first.trim())?.start..compared("<=", last.trim())?.end);
    }
    let (mut range, mut operator) = (ALL, "");
    for word in comparisons.split([' ', ',']).filter(|it| !it.is_empty()) {
        let version = word.trim_start_matches(OPERATORS);
        if version.len() < word.len() {
            operator = &word[..word.len() - version.len()];
        }
        if !version.is_empty() {
            range = shared(&range, &compared(std::mem::take(&mut operator), version)?);
        }
    }
    operator.is_empty().then_some(range)
}

fn compared(operator: &str, version: &str) -> Option<Range<Release>> {
    let version = version.trim_start_matches('v');
    let mut numbers: Vec<u64> = Vec::new();
    for (index, part) in version.split('.').take(3).enumerate() {
        let suffix = part.trim_start_matches(|it: char| it.is_ascii_digit());
        // A commit's id may start with digits too.
        if index > 0 || suffix.is_empty() {
            numbers.extend(part[..part.len() - suffix.len()].parse::<u64>());
        }
        if !suffix.is_empty() {
            break;
        }
    }
    let Some(last) = numbers.len().checked_sub(1) else {
        return matches!(version, "*" | "x" | "X").then_some(ALL);
    };
    let first: Release = std::array::from_fn(|index| numbers.get(index).copied().unwrap_or(0));
    let raised = |position: usize| {
        let mut next = first;
        next[position] = next[position].saturating_add(1);
        next[position + 1..].fill(0);
        next
    };
    Some(match operator {
        "" | "=" | "==" | "===" => first..raised(last),
        ">=" => first..ALL.end,
        ">" => raised(2)..ALL.end,
        "<" => ALL.start..first,
        "<=" => ALL.start..raised(last),
        "~" => first..raised(last.min(1)),
        "~=" => first..raised(last.saturating_sub(1)),
        "^" => first..raised(numbers.iter().position(|&it| it > 0).unwrap_or(last)),
        "!=" => ALL,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_holds_its_ends_and_nothing_beyond() {
        for (range, inside, outside) in [
            ("1.2.3", "1.2.3", "1.2.2 1.2.4"),
            ("1.2", "1.2.0 1.2.9", "1.1.9 1.3.0"),
            ("1.x", "1.0.0 1.9.9", "0.9.9 2.0.0"),
            ("==1.2.*", "1.2.7", "1.3.0"),
            ("^1.2.3", "1.2.3 1.9.0", "1.2.2 2.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("~=1.2", "1.9.0", "1.1.0 2.0.0"),
            (">= 1.2, < 2", "1.2.0 1.5.0rc1 v1.6.0-alpine", "1.1.9 2.0.0"),
            (">1.2.3 <=1.4", "1.2.4 1.4.9", "1.2.3 1.5.0"),
            ("1.2 - 1.4.0", "1.2.0 1.4.0", "1.1.0 1.4.1"),
            ("1.0.1 || 2025.1.14", "1.0.1 2025.1.14.2", "1.0.2"),
        ] {
            let range = Versions::parse(range).unwrap();
            let holds = |version| range.overlaps(&Versions::parse(version).unwrap());
            assert!(inside.split(' ').all(holds), "{range:?}");
            assert!(!outside.split(' ').any(holds), "{range:?}");
        }
    }

    #[test]
    fn a_tag_a_commit_or_a_lone_operator_is_no_range() {
        for text in ["next", "1234abc", "sha256:12", ">=", "=>1.0", "${VERSION}"] {
            assert!(Versions::parse(text).is_none(), "{text}");
        }
    }
}
