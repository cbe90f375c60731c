//! Paths from a value to those inside it.

use crate::text::words::shorten;

/// From a value to one inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step<'a> {
    Property(&'a str),
    Item(usize),
    Items,
    /// The properties that have no name in the schema.
    Others,
    /// An entry of `$defs` that is not shown where it is used.
    Definition(&'a str),
}

impl<'a> Step<'a> {
    pub fn name(self) -> Option<&'a str> {
        if let Self::Property(name) | Self::Definition(name) = self {
            Some(name)
        } else {
            None
        }
    }

    /// A path for people, such as `fields[].ref`. It is cut, so two long ones can be equal.
    pub fn after(self, path: &str) -> String {
        let (path, dot) = (shorten(path, 200), if path.is_empty() { "" } else { "." });
        match self {
            Self::Property(name) => {
                format!(
                    "{path}{dot}{}",
                    if name.is_empty() {
                        "\"\"".into()
                    } else {
                        shorten(name, 120)
                    }
                )
            }
            Self::Item(index) => format!("{path}[{index}]"),
            Self::Items => format!("{path}[]"),
            Self::Others => format!("{path}{dot}*"),
            Self::Definition(name) => format!("$defs.{}", shorten(name, 120)),
        }
    }
}
