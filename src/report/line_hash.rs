//! Code scanning's `primaryLocationLineHash`, by which it knows an alert again after lines move.
//! `upload-sarif` warns when the value differs from its own.

use std::collections::{BTreeMap, BTreeSet};

/// How many UTF-16 units from the start of a line go into its hash, blanks not counted.
const WINDOW: usize = 100;
const END_OF_FILE: u16 = 0xffff;

const BASE: u64 = 37;

/// For each of `lines`, counted from 1: its hash, and how many lines up to it share that hash.
pub fn line_hashes(text: &str, lines: &BTreeSet<usize>) -> BTreeMap<usize, (u64, u32)> {
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace([' ', '\t'], "");
    let units: Vec<u16> = text
        .encode_utf16()
        .chain([END_OF_FILE])
        .chain([0; WINDOW])
        .collect();
    let numbered = || (1..=lines.last().copied().unwrap_or(0)).zip(rolling_hashes(&units));
    let mut counts: BTreeMap<u64, u32> = numbered()
        .filter(|(line, _)| lines.contains(line))
        .map(|(_, hash)| (hash, 0))
        .collect();
    let counted = numbered().filter_map(|(line, hash)| {
        let count = counts.get_mut(&hash)?;
        *count += 1;
        lines.contains(&line).then_some((line, (hash, *count)))
    });
    counted.collect()
}

/// The hash of the window at the start of each line.
fn rolling_hashes(units: &[u16]) -> impl Iterator<Item = u64> {
    let weight_of_oldest = BASE.wrapping_pow(WINDOW as u32);
    let mut hash = 0_u64;
    units.iter().enumerate().filter_map(move |(index, &unit)| {
        let dropped = index.checked_sub(WINDOW).map(|before| units[before]);
        hash = hash.wrapping_mul(BASE).wrapping_add(unit.into());
        hash = hash.wrapping_sub(weight_of_oldest.wrapping_mul(dropped.unwrap_or(0).into()));
        (index + 1 == WINDOW || dropped == Some(b'\n'.into())).then_some(hash)
    })
}

#[cfg(test)]
mod tests {
    fn hashes(text: &str, lines: &[usize]) -> Vec<(u64, u32)> {
        super::line_hashes(text, &lines.iter().copied().collect())
            .into_values()
            .collect()
    }

    /// The expected values are those that github/codeql-action publishes in its tests.
    #[test]
    fn hashes_equal_upload_sarifs() {
        assert_eq!(hashes("", &[1]), [(0xc129715d7a2bc9a3, 1)]);
        let expected = [
            0x271789c17abda88f,
            0x54703d4cd895b18,
            0x180aee12dab6264,
            0xa23a3dc5e078b07b,
        ];
        assert_eq!(
            hashes(" a\nb\n  \t\tc\n d", &[1, 2, 3, 4]),
            expected.map(|hash| (hash, 1))
        );
    }

    #[test]
    fn lines_that_are_alike_are_counted_whether_asked_for_or_not() {
        let found = hashes(&"same\n".repeat(50), &[2, 5]);
        assert_eq!(found, [(found[0].0, 2), (found[0].0, 5)]);
    }
}
