//! The values that a client accepts. With any other, it may drop a rule, a hook or a whole file.

use super::settings::Setting;
use crate::syntax::Node;
use crate::text::words::{is_among, quote, quote_all};

/// Paths with dots, and the shape of each value that is there. `*` is any key of a mapping or item
/// of a list, `.` is the value itself, and spaces separate several paths.
pub type Shapes = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
pub enum Shape {
    Switch,
    Number,
    Positive,
    /// A whole number above zero.
    Count,
    Text,
    Texts,
    TextOrTexts,
    /// One of these words, with spaces between them.
    OneOf(&'static str),
    Mapping,
    /// A mapping that has these keys, with spaces between them.
    Having(&'static str),
    /// A mapping that has no other keys than these.
    Only(&'static str),
    List,
    /// Null, or that shape.
    Optional(&'static Shape),
    /// What the function accepts, which the text describes.
    Such(&'static str, fn(&Node) -> bool),
    /// Whatever fits these further shapes.
    Nested(Shapes),
}

/// A value that its client refuses.
pub struct Misfit {
    pub setting: Setting,
    pub shape: Shape,
}

impl Shape {
    pub fn fits(self, value: &Node) -> bool {
        let number = value.as_f64().unwrap_or(f64::NAN);
        match self {
            Self::Switch => value.as_bool().is_some(),
            Self::Number => number.is_finite(),
            Self::Positive => number.is_finite() && number > 0.0,
            Self::Count => is_whole(value) && number > 0.0,
            Self::Text => value.as_str().is_some(),
            Self::Texts => {
                Self::List.fits(value) && value.items().iter().all(|item| Self::Text.fits(item))
            }
            Self::TextOrTexts => Self::Text.fits(value) || Self::Texts.fits(value),
            Self::OneOf(words) => value.as_str().is_some_and(|word| is_among(word, words)),
            Self::Mapping => value.as_map().is_some(),
            Self::Having(keys) => keys.split(' ').all(|key| value.get(key).is_some()),
            Self::Only(keys) => value
                .as_map()
                .is_some_and(|entries| entries.iter().all(|entry| is_among(entry.name(), keys))),
            Self::List => value.as_list().is_some(),
            Self::Optional(shape) => value.is_null() || shape.fits(value),
            Self::Such(_, fits) => fits(value),
            Self::Nested(shapes) => misfit_in(&Setting::root(value), shapes).is_none(),
        }
    }

    fn in_words(self) -> String {
        let words = match self {
            Self::Switch => "`true` or `false`",
            Self::Number => "a number",
            Self::Positive => "a number above zero",
            Self::Count => "a whole number above zero",
            Self::Text => "a string",
            Self::Texts => "a list of strings",
            Self::TextOrTexts => "a string or a list of strings",
            Self::Mapping | Self::Nested(_) => "a mapping",
            Self::List => "a list",
            Self::Such(words, _) => words,
            Self::Optional(shape) => return shape.in_words(),
            Self::OneOf(words) => return quote_all(words.split(' '), "or"),
            Self::Having(keys) => {
                return format!("a mapping with {}", quote_all(keys.split(' '), "and"));
            }
            Self::Only(keys) => {
                return format!("only the keys {}", quote_all(keys.split(' '), "and"));
            }
        };
        words.to_owned()
    }
}

/// Whether JavaScript holds it exactly, and it is not negative.
pub fn is_whole(value: &Node) -> bool {
    const LARGEST: f64 = 9_007_199_254_740_991.0;
    value
        .as_f64()
        .is_some_and(|number| (0.0..=LARGEST).contains(&number) && number.fract() == 0.0)
}

impl Misfit {
    pub fn cause(&self) -> String {
        let name = quote(&self.setting.path());
        match (self.shape, self.missing_key()) {
            (_, Some(key)) => format!("`{key}` is missing"),
            _ if self.setting.keys.is_empty() => "this is not valid".to_owned(),
            (Shape::Only(_), _) => format!("it does not know {name}"),
            _ => format!("{name} is not valid"),
        }
    }

    pub fn fix(&self) -> String {
        match self.missing_key() {
            Some(key) => format!("add `{key}`"),
            None => format!("use {}", self.shape.in_words()),
        }
    }

    fn missing_key(&self) -> Option<&'static str> {
        let value = &self.setting.value;
        match self.shape {
            Shape::Having(keys) if value.as_map().is_some() => {
                keys.split(' ').find(|key| value.get(key).is_none())
            }
            _ => None,
        }
    }
}

/// The first value in `parent` that does not have its shape.
pub fn misfit_in(parent: &Setting, shapes: Shapes) -> Option<Misfit> {
    shapes.iter().find_map(|&(paths, shape)| {
        let mut paths = paths.split_ascii_whitespace();
        paths.find_map(|path| misfit_at(parent, path, shape))
    })
}

fn misfit_at(setting: &Setting, path: &str, shape: Shape) -> Option<Misfit> {
    match (path.split_once('.').unwrap_or((path, "")), shape) {
        (("", _), Shape::Nested(shapes)) => misfit_in(setting, shapes),
        (("", _), _) if shape.fits(&setting.value) => None,
        (("", _), _) => {
            let surplus = match shape {
                Shape::Only(keys) => setting.entries().find(|it| !is_among(it.key(), keys)),
                _ => None,
            };
            let setting = surplus.unwrap_or_else(|| setting.clone());
            Some(Misfit { setting, shape })
        }
        (("*", rest), _) => {
            let mut parts = setting.entries().chain(setting.items());
            parts.find_map(|part| misfit_at(&part, rest, shape))
        }
        ((key, rest), _) => misfit_at(&setting.get(key)?, rest, shape),
    }
}
