//! A file written another way, with the same meaning.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

/// A number that depends on both arguments and is the same on every run.
fn draw(salt: u64, subject: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (salt, subject).hash(&mut hasher);
    hasher.finish()
}

pub fn file(path: &str, bytes: &[u8], salt: u64) -> Vec<u8> {
    let text = String::from_utf8(bytes.to_vec())
        .unwrap()
        .replace("\r\n", "\n");
    let is_yaml = path.ends_with(".yaml") || path.ends_with(".yml");
    let text = match serde_json::from_str(&text) {
        Ok(value) if keeps_number_spelling(&value, &text) => shuffled_json(&value, salt),
        Err(_) if is_yaml => with_comments(&shuffled_yaml(&text, salt), salt),
        Err(_) if path.ends_with(".toml") => with_comments(&text, salt),
        _ => text,
    };
    text.replace(
        '\n',
        if draw(salt, path).is_multiple_of(2) {
            "\r\n"
        } else {
            "\n"
        },
    )
    .into()
}

/// `serde_json` rounds long numbers, and messages quote a number as it is written.
fn keeps_number_spelling(value: &Value, text: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| keeps_number_spelling(item, text)),
        Value::Object(entries) => entries
            .values()
            .all(|item| keeps_number_spelling(item, text)),
        _ => !value.is_number() || text.contains(&value.to_string()),
    }
}

fn shuffled_json(value: &Value, salt: u64) -> String {
    let (brackets, members) = match value {
        Value::Array(items) => (
            ['[', ']'],
            Vec::from_iter(items.iter().map(|item| shuffled_json(item, salt))),
        ),
        Value::Object(entries) => {
            let mut entries = Vec::from_iter(entries);
            entries.sort_by_key(|(key, _)| draw(salt, key));
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(&**key), shuffled_json(value, salt))
            };
            (['{', '}'], entries.into_iter().map(member).collect())
        }
        scalar => return scalar.to_string(),
    };
    format!("{}{}{}", brackets[0], members.join(",\n"), brackets[1])
}

/// Reorders the top-level keys of a plain block mapping. An alias must stay after its anchor.
fn shuffled_yaml(text: &str, salt: u64) -> String {
    let starts_with_key = |line: &str| line.starts_with(char::is_alphabetic);
    if !starts_with_key(text)
        || !text.ends_with('\n')
        || text.contains(['&', '\r'])
        || text.contains("\n...")
    {
        return text.to_owned();
    }
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let mut entries = Vec::from_iter(lines.chunk_by(|_, next| !starts_with_key(next)));
    entries.sort_by_key(|entry| draw(salt, entry[0]));
    entries.concat().concat()
}

/// Puts a comment before some of the lines that start with a key.
fn with_comments(text: &str, salt: u64) -> String {
    let commented = |line: &str| {
        let is_chosen = line.starts_with(char::is_alphabetic) && draw(salt, line).is_multiple_of(3);
        format!(
            "{}{line}",
            if is_chosen { "# é, key: [value\n" } else { "" }
        )
    };
    text.split_inclusive('\n').map(commented).collect()
}
