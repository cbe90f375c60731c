//! Where a value that one file calls a secret is masked in the rest of a report.
//!
//! The change's author writes that file. If the value were masked wherever it turns up, then
//! `PASSWORD=publish` would hide what `npm publish` does.

use std::ops::Range;

use super::generated::looks_random;
use super::legible::{before_code, is_digest, is_host_or_file};
use super::unnamed::BEFORE_NAMES;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn stands_as_secret(text: &str, place: Range<usize>) -> bool {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let value = &text[place];
    let is_wordy = |next: char| next.is_ascii_alphabetic() || " -_".contains(next);
    let is_of_word = |next: char| next.is_alphanumeric() || "-_./".contains(next);
    let lead = before.trim_end_matches(' ');
    if is_digest(value) || value.chars().all(is_wordy) {
        let is_led = before.ends_with(QUOTES) || lead.ends_with(['=', ':', '-']);
        let ends = after.trim().is_empty() || after.starts_with(['"', '\'', '`', '\\', '@', '\n']);
        is_led && ends
    } else if looks_random(value) {
        true
    } else {
        let starts_command = lead.is_empty() || before.ends_with(QUOTES);
        let is_command =
            lead.ends_with([';', '|', '&', '(']) || starts_command && after.starts_with(' ');
        let goes_on = after.trim_start_matches('.').starts_with(is_of_word);
        !is_command && !before.ends_with(is_of_word) && !goes_on
    }
}

/// Whether a shell would find no second word or command in `value`.
pub fn is_one_word(value: &str) -> bool {
    !value.contains(char::is_whitespace) && before_code(value) == value
}

/// Whether `value` would tell a reviewer nothing as an argument.
pub fn is_generated(value: &str) -> bool {
    is_one_word(value) && looks_random(value) && !is_digest(value)
}

/// Whether what stands at `place` in a command, a rule or a script must be shown, whatever else calls
/// it a secret. What `is_generated` must be only where it says which program, file or host is meant.
pub fn must_be_read(text: &str, place: Range<usize>, is_generated: bool) -> bool {
    const NEARBY: usize = 100;
    let before = &text[text.floor_char_boundary(place.start.saturating_sub(NEARBY))..place.start];
    let after = &text[place.end..text.floor_char_boundary(place.end + NEARBY)];
    if !is_generated {
        return !before.ends_with(char::is_alphanumeric)
            && !after.starts_with(char::is_alphanumeric);
    }
    let is_of_name = |next: char| next.is_ascii_alphanumeric() || "-_.".contains(next);
    let lead = before.trim_end_matches(is_of_name);
    let ending = after.split(|next| !is_of_name(next)).next();
    let earlier = lead.trim_end_matches(' ');
    let previous_word = earlier.rsplit([' ', '`', '\n']).next();
    lead.ends_with("./")
        || ending.is_some_and(is_host_or_file)
        || earlier.is_empty()
        || lead.ends_with('`')
        || earlier.ends_with([';', '|', '&', '(', '\n'])
        || previous_word.is_some_and(|word| BEFORE_NAMES.contains(&word))
}
