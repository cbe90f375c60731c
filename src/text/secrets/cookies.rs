//! The values of cookies. Any of them may be a session's, whatever its name or length.

/// The value of each `name=value` that `text` starts with, as a `Cookie` header lists them.
pub fn values(text: &str) -> Vec<&str> {
    let is_of_name = |next: char| next.is_ascii_alphanumeric() || "_-.".contains(next);
    let ends = |next: char| next.is_whitespace() || "\"'`\\,;|&<>)".contains(next);
    let (mut found, mut rest) = (Vec::new(), Some(text));
    while let Some(value) = rest.and_then(|it| it.trim_start_matches(is_of_name).strip_prefix('='))
    {
        let (value, after) = value.split_at(value.find(ends).unwrap_or(value.len()));
        found.push(value);
        rest = (after.strip_prefix(';')).map(|next| next.trim_start_matches(' '));
    }
    found
}
