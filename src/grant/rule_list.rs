//! A list of rules in which the last match decides, indexed so that long lists compare quickly.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::{Glob, Grant, Level, PatternRule};
use crate::text::work::{Bounded, Work};

pub struct RuleList<'a, Topic> {
    /// The first is the default, which matches everything.
    entries: Vec<Entry<'a, Topic>>,
    /// Positions in `entries`, by the plain text that their patterns start with.
    by_prefix: BTreeMap<String, Vec<usize>>,
    /// The lengths of those prefixes that a wildcard follows.
    open_lengths: BTreeSet<usize>,
}

struct Entry<'a, Topic> {
    rule: Cow<'a, PatternRule>,
    /// `None` for the default.
    grant: Option<&'a Grant<Topic>>,
}

/// Something that one list may allow more of than another. `None` stands for the default.
pub struct Gain<'a, Topic> {
    pub looser: Option<&'a Grant<Topic>>,
    pub stricter: Option<&'a Grant<Topic>>,
    /// The one of the two that matches less.
    pub about: &'a Grant<Topic>,
}

impl PatternRule {
    fn covers(&self, other: &PatternRule, work: &Work) -> Bounded<bool> {
        let always_applies = self.condition.is_none() || self.condition == other.condition;
        Ok(self.pattern.covers(&other.pattern, work)? && always_applies)
    }
}

impl<'a, Topic> RuleList<'a, Topic> {
    pub fn new(grants: impl IntoIterator<Item = &'a Grant<Topic>>, default: u64) -> Self {
        let mut list = Self {
            entries: Vec::new(),
            by_prefix: BTreeMap::new(),
            open_lengths: BTreeSet::new(),
        };
        let fallback = PatternRule {
            pattern: Glob::everything(),
            condition: None,
            level: Level {
                rank: default,
                default,
            },
        };
        list.push(Cow::Owned(fallback), None);
        for grant in grants {
            if let Some(rule) = grant.rule() {
                list.push(Cow::Borrowed(rule), Some(grant));
            }
        }
        list
    }

    fn push(&mut self, rule: Cow<'a, PatternRule>, grant: Option<&'a Grant<Topic>>) {
        let prefix = rule.pattern.prefix();
        if !rule.pattern.is_literal() {
            self.open_lengths.insert(prefix.len());
        }
        self.by_prefix
            .entry(prefix)
            .or_default()
            .push(self.entries.len());
        self.entries.push(Entry { rule, grant });
    }

    /// The most generous rule that decides some use of all that `pattern` matches.
    pub fn most_generous(&self, pattern: &Glob, work: &Work) -> Bounded<Option<&'a Grant<Topic>>> {
        let mut positions = self.may_cover(pattern, work)?;
        positions.sort_unstable();
        let mut deciding: Option<&Entry<Topic>> = None;
        for entry in positions
            .into_iter()
            .map(|position| &self.entries[position])
        {
            let is_looser =
                deciding.is_none_or(|so_far| entry.rule.level.rank > so_far.rule.level.rank);
            if (entry.rule.condition.is_none() || is_looser)
                && entry.rule.pattern.covers(pattern, work)?
            {
                deciding = Some(entry);
            }
        }
        Ok(deciding.and_then(|entry| entry.grant))
    }

    /// Each pair of a rule here and a stricter one in `other` that could both decide one thing.
    ///
    /// Say this list is `allow git*, deny git push*` and `other` is `allow git log*`. Then
    /// `allow git*` pairs with the default of `other`, since `git status` is decided by those two.
    /// If `other` also had `deny git push*`, that would pair with nothing: a later rule here
    /// covers it, so `allow git*` never decides what it matches.
    ///
    /// A pair is ruled out only by a later rule that covers one of the two, so no gain is missed.
    /// One that several later rules cover only between them is reported though it is none.
    pub fn gains_over(&self, other: &Self, work: &Work) -> Bounded<Vec<Gain<'a, Topic>>> {
        let mut gains = Vec::new();
        for (position, looser) in self.entries.iter().enumerate() {
            if self.last_to_cover(&looser.rule, work)? > position {
                continue;
            }
            for stricter in other.stricter_than(&looser.rule, work)? {
                if self.last_to_cover(&stricter.rule, work)? > position {
                    continue;
                }
                let is_part = looser.rule.covers(&stricter.rule, work)?
                    && !stricter.rule.covers(&looser.rule, work)?;
                let about = if is_part {
                    stricter.grant.or(looser.grant)
                } else {
                    looser.grant.or(stricter.grant)
                };
                gains.extend(about.map(|about| Gain {
                    looser: looser.grant,
                    stricter: stricter.grant,
                    about,
                }));
            }
        }
        Ok(gains)
    }

    /// The entries that allow less than `rule`, and may decide something that it matches.
    fn stricter_than(&self, rule: &PatternRule, work: &Work) -> Bounded<Vec<&Entry<'a, Topic>>> {
        let first_heard = self.last_to_cover(rule, work)?;
        let mut stricter = Vec::new();
        for position in self.may_overlap(&rule.pattern, work)? {
            let entry = &self.entries[position];
            if position >= first_heard
                && entry.rule.level.rank < rule.level.rank
                && entry.rule.pattern.may_overlap(&rule.pattern, work)?
                && self.last_to_cover(&entry.rule, work)? == position
            {
                stricter.push(entry);
            }
        }
        Ok(stricter)
    }

    fn last_to_cover(&self, rule: &PatternRule, work: &Work) -> Bounded<usize> {
        let mut last = 0;
        for position in self.may_cover(&rule.pattern, work)?.into_iter().rev() {
            if position > last && self.entries[position].rule.covers(rule, work)? {
                last = position;
            }
        }
        Ok(last)
    }

    /// The entries whose prefix starts that of `pattern`.
    fn may_cover(&self, pattern: &Glob, work: &Work) -> Bounded<Vec<usize>> {
        let prefix = pattern.prefix();
        let mut positions = Vec::new();
        for length in self
            .open_lengths
            .range(..prefix.len())
            .copied()
            .chain([prefix.len()])
        {
            work.spend(1 + length / 16)?;
            let start = prefix
                .get(..length)
                .and_then(|start| self.by_prefix.get(start));
            positions.extend(start.into_iter().flatten());
        }
        work.spend(positions.len())?;
        Ok(positions)
    }

    /// Those, and the entries whose prefix goes on from there.
    fn may_overlap(&self, pattern: &Glob, work: &Work) -> Bounded<Vec<usize>> {
        let mut positions = self.may_cover(pattern, work)?;
        if !pattern.is_literal() {
            let prefix = pattern.prefix();
            let later = self
                .by_prefix
                .range::<str, _>((Bound::Excluded(&*prefix), Bound::Unbounded));
            let inside = later.take_while(|(longer, _)| longer.starts_with(&prefix));
            positions.extend(inside.flat_map(|(_, positions)| positions));
            work.spend(positions.len())?;
        }
        Ok(positions)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::grant::{Power, Wildcards, compare};
    use crate::text::source::{Side, Source, Span};

    const DEFAULT: u64 = 1;

    fn grants(rules: &[(String, u64)]) -> Vec<Grant<()>> {
        let place = Source::new("f", "", Side::Head).at(Span::default());
        let grants = rules.iter().map(|(text, rank)| {
            let rule = PatternRule {
                pattern: Glob::new(text, Wildcards::StarAndQuestionMark),
                condition: None,
                level: Level {
                    rank: *rank,
                    default: DEFAULT,
                },
            };
            Grant::new((), Power::Rule(rule), text, place.clone())
        });
        grants.collect()
    }

    fn matches(pattern: &[u8], name: &[u8]) -> bool {
        match (pattern.split_first(), name.split_first()) {
            (None, found) => found.is_none(),
            (Some((b'*', rest)), _) => (0..=name.len()).any(|taken| matches(rest, &name[taken..])),
            (Some((&wanted, rest)), Some((&found, left))) => {
                (wanted == b'?' || wanted == found) && matches(rest, left)
            }
            (Some(_), None) => false,
        }
    }

    fn rank_of(name: &str, rules: &[(String, u64)]) -> u64 {
        let deciding = rules
            .iter()
            .rfind(|(text, _)| matches(text.as_bytes(), name.as_bytes()));
        deciding.map_or(DEFAULT, |(_, rank)| *rank)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(11), ..ProptestConfig::default() })]

        #[test]
        fn no_name_gains_unless_a_widening_is_reported(
            old in prop::collection::vec(("[ab*?]{0,3}", 0..3_u64), 0..4),
            new in prop::collection::vec(("[ab*?]{0,3}", 0..3_u64), 0..4),
            names in prop::collection::vec("[abc]{0,4}", 40),
        ) {
            let shifts = compare(&grants(&old), &grants(&new), &Work::new(1 << 20)).unwrap();
            let gains = names.iter().any(|name| rank_of(name, &new) > rank_of(name, &old));
            prop_assert!(!gains || shifts.iter().any(|shift| shift.widens()));
        }
    }
}
