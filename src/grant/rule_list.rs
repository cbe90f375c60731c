//! A list of rules in which the last match decides, indexed so that long lists compare quickly.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use super::{Glob, Grant, Level, PatternRule};
use crate::text::work::{Bounded, TooComplex, Work};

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

impl<Topic> Entry<'_, Topic> {
    fn rank(&self) -> u64 {
        self.rule.level.rank
    }
}

impl<'a, Topic> Gain<'a, Topic> {
    fn of(looser: Option<&'a Grant<Topic>>, stricter: Option<&'a Grant<Topic>>) -> Option<Self> {
        Some(Self {
            looser,
            stricter,
            about: looser.or(stricter)?,
        })
    }

    fn between(
        looser: &Entry<'a, Topic>,
        stricter: &Entry<'a, Topic>,
        work: &Work,
    ) -> Bounded<Option<Self>> {
        let is_part = looser.rule.covers(&stricter.rule, work)?
            && !stricter.rule.covers(&looser.rule, work)?;
        Ok(Self::of(looser.grant, stricter.grant).map(|gain| Self {
            about: stricter.grant.filter(|_| is_part).unwrap_or(gain.about),
            ..gain
        }))
    }
}

impl PatternRule {
    fn covers(&self, other: &PatternRule, work: &Work) -> Bounded<bool> {
        let always_applies = self.condition.as_deref().is_none_or(|own| {
            let further = other.condition.as_ref().and_then(|it| it.strip_prefix(own));
            further.is_some_and(|lines| lines.is_empty() || lines.starts_with('\n'))
        });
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

    /// The rules of at least `rank` that may decide something that `pattern` matches. One is ruled
    /// out only by a later, stricter rule that covers either it or the pattern.
    pub fn deciding(
        &self,
        pattern: &Glob,
        rank: u64,
        work: &Work,
    ) -> Bounded<Vec<&'a Grant<Topic>>> {
        let mut positions = self.may_overlap(pattern, work)?;
        positions.sort_unstable();
        let mut deciding = Vec::new();
        for position in positions {
            let Entry { rule, grant } = &self.entries[position];
            if rule.level.rank < rank || !rule.pattern.may_overlap(pattern, work)? {
                continue;
            }
            let asked = PatternRule {
                pattern: pattern.clone(),
                condition: rule.condition.clone(),
                level: rule.level,
            };
            if !self.is_overruled(&asked, position, work)?
                && !self.is_overruled(rule, position, work)?
            {
                deciding.extend(*grant);
            }
        }
        Ok(deciding)
    }

    fn is_overruled(&self, rule: &PatternRule, position: usize, work: &Work) -> Bounded<bool> {
        for rival in self.may_cover(&rule.pattern, work)? {
            let later = &self.entries[rival];
            if rival > position
                && later.rank() < rule.level.rank
                && later.rule.covers(rule, work)?
            {
                return Ok(true);
            }
        }
        Ok(false)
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
    /// So is any edit that could be a gain, if `work` runs out.
    pub fn gains_over(&self, other: &Self, work: &Work) -> Vec<Gain<'a, Topic>> {
        self.exact_gains_over(other, work)
            .unwrap_or_else(|TooComplex| self.edits_that_may_gain(other))
    }

    fn exact_gains_over(&self, other: &Self, work: &Work) -> Bounded<Vec<Gain<'a, Topic>>> {
        // For each rule of `other` that decides anything there, the last rule here that covers it.
        let mut covered_at = Vec::new();
        for (position, entry) in other.entries.iter().enumerate() {
            let decides = other.last_to_cover(&entry.rule, work)? == position;
            let last = decides.then(|| self.last_to_cover(&entry.rule, work));
            covered_at.push(last.transpose()?);
        }
        let mut gains = Vec::new();
        for (position, looser) in self.entries.iter().enumerate() {
            if self.last_to_cover(&looser.rule, work)? > position {
                continue;
            }
            let first_heard = other.last_to_cover(&looser.rule, work)?;
            for rival in other.may_overlap(&looser.rule.pattern, work)? {
                let stricter = &other.entries[rival];
                if rival >= first_heard
                    && stricter.rank() < looser.rank()
                    && covered_at[rival].is_some_and(|last| last <= position)
                    && (stricter.rule.pattern).may_overlap(&looser.rule.pattern, work)?
                {
                    gains.extend(Gain::between(looser, stricter, work)?);
                }
            }
        }
        Ok(gains)
    }

    /// Needs no matching. Two rules that both lists have in the same order cannot make a gain, so
    /// every gain involves a rule that was added, removed or moved.
    fn edits_that_may_gain(&self, other: &Self) -> Vec<Gain<'a, Topic>> {
        let (own_edits, other_edits) = self.without_shared_rules(other);
        let loosest = self.entries.iter().map(Entry::rank).max();
        let strictest = other.entries.iter().map(Entry::rank).min();
        let added = own_edits
            .into_iter()
            .filter(|entry| Some(entry.rank()) > strictest)
            .filter_map(|entry| Gain::of(entry.grant, None));
        let removed = other_edits
            .into_iter()
            .filter(|entry| Some(entry.rank()) < loosest)
            .filter_map(|entry| Gain::of(None, entry.grant));
        added.chain(removed).collect()
    }

    /// What is left of each list without a series of rules that both have in the same order.
    fn without_shared_rules<'l>(
        &'l self,
        other: &'l Self,
    ) -> (Vec<&'l Entry<'a, Topic>>, Vec<&'l Entry<'a, Topic>>) {
        let mut positions: HashMap<&PatternRule, Vec<usize>> = HashMap::new();
        for (position, entry) in other.entries.iter().enumerate() {
            positions.entry(&entry.rule).or_default().push(position);
        }
        let (mut own, mut theirs, mut next) = (Vec::new(), Vec::new(), 0);
        for entry in &self.entries {
            let twins = positions.get(&*entry.rule).map_or(&[][..], Vec::as_slice);
            match twins.get(twins.partition_point(|&twin| twin < next)) {
                Some(&twin) => {
                    theirs.extend(&other.entries[next..twin]);
                    next = twin + 1;
                }
                None => own.push(entry),
            }
        }
        theirs.extend(&other.entries[next..]);
        (own, theirs)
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
            steps in prop::sample::select(vec![0, 30, 1 << 20]),
        ) {
            let shifts = compare(&grants(&old), &grants(&new), &Work::new(steps));
            let gains = names.iter().any(|name| rank_of(name, &new) > rank_of(name, &old));
            prop_assert!(!gains || shifts.iter().any(|shift| shift.widens()));
        }
    }
}
