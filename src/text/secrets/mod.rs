//! Recognises credentials, for the rules that report them and the reports that mask them.

mod generated;
mod loose;
mod names;
mod scan;
mod url_path;
mod values;

use std::ops::Range;

pub use self::loose::in_unparsed;
use self::names::Holds;

/// The parts of any text, such as a line of a file that did not parse, that look like secrets.
/// They are in order and do not overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    scan::find(text)
}

/// The same for prose and code, where most things that look like a secret are examples of one.
pub fn in_prose(text: &str) -> Vec<Range<usize>> {
    let mut found = find(text);
    found.retain(|secret| {
        let value = &text[secret.clone()];
        generated::looks_random(value)
            || values::is_provider_token(value) && !generated::is_made_up(value)
    });
    found
}

/// Whether a variable, header or parameter of this name would hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    matches!(names::holds(name), Some(Holds::Token | Holds::Password))
}

/// Whether `value`, given under `name`, is a real credential, not a placeholder or a variable.
pub fn is_secret(name: &str, value: &str) -> bool {
    !within(name, value).is_empty()
}

/// The secrets in `value`, given under `name`: all of it, or parts such as a URL's password.
pub fn within(name: &str, value: &str) -> Vec<Range<usize>> {
    match names::holds(name).and_then(|holds| values::credential(value, holds)) {
        Some(whole) => vec![whole],
        None => find(value),
    }
}

/// `value`, given under `name`, with `***` for each secret.
pub fn redact(name: &str, value: &str) -> String {
    let (mut shown, mut from) = (String::new(), 0);
    for secret in within(name, value) {
        shown.extend([&value[from..secret.start], "***"]);
        from = secret.end;
    }
    shown + &value[from..]
}

#[cfg(test)]
mod tests;
