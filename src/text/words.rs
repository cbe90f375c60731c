//! Small pieces of English that messages share.

use std::borrow::Cow;

/// Declares an enum whose values are spelt as fixed words in files, flags and reports.
macro_rules! word_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$value_meta:meta])* $value:ident = $word:literal),+ $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $(#[$meta])*
        pub enum $name { $($(#[$value_meta])* $value),+ }

        impl $crate::text::words::Word for $name {
            const ALL: &'static [Self] = &[$(Self::$value),+];

            fn word(self) -> &'static str {
                match self { $(Self::$value => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad($crate::text::words::Word::word(*self))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str($crate::text::words::Word::word(*self))
            }
        }
    };
}
pub(crate) use word_enum;

pub trait Word: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|value| value.word() == word)
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|value| value.word()).collect()
    }
}

/// Whether `word` is one of `names`, which spaces separate.
pub fn is_among(word: &str, names: &str) -> bool {
    // Most words are in no list, and one search shows that faster than splitting the list does.
    names.contains(word) && names.split_ascii_whitespace().any(|name| name == word)
}

/// `text` cut to `most` characters, ending in `…` if it was longer.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((cut, _)) => Cow::Owned(format!("{}…", &text[..cut])),
        None => Cow::Borrowed(text),
    }
}

/// Untrusted text as a message shows it: short and in backticks.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 120;
    let mut text = shorten(text, 4 * LONGEST).into_owned();
    // A report might not know a secret once it is cut or respelt, so it is masked before that.
    if text.len() > LONGEST || text.contains('`') {
        text = super::secrets::masked(&text, []);
    }
    format!("`{}`", shorten(&text, LONGEST).replace('`', "'"))
}

/// "a, b and c", with `last` in place of "and". A long list ends in a count.
pub fn join<T: AsRef<str>>(items: impl IntoIterator<Item = T>, last: &str) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("{more} more")),
    }
    match shown.split_last() {
        Some((tail, [])) => tail.clone(),
        Some((tail, rest)) => format!("{} {last} {tail}", rest.join(", ")),
        None => String::new(),
    }
}

/// "`a`, `b` and `c`".
pub fn quote_all<T: AsRef<str>>(items: impl IntoIterator<Item = T>, last: &str) -> String {
    join(items.into_iter().map(|item| quote(item.as_ref())), last)
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `typed` is most likely a slip for, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 80;
    if typed.len() > LONGEST {
        return None;
    }
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= LONGEST)
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let shares_start = typed.len().min(lower.len()) >= 4
                && (lower.starts_with(&typed) || typed.starts_with(&lower));
            if !shares_start && typed.len().abs_diff(lower.len()) > allowed {
                return None;
            }
            let distance = strsim::osa_distance(&typed, &lower);
            (shares_start || distance <= allowed).then_some((distance, candidate))
        })
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// "; did you mean `x`?" for the end of a message, or nothing.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map_or_else(String::new, |name| {
        format!("; did you mean {}?", quote(name))
    })
}
