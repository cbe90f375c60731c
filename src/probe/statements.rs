//! Whether SQL or a shell command destroys something, or only speaks of that.

use std::sync::LazyLock;

use regex::Regex;

use super::roles::Role;

struct Language {
    /// Text that is not run: a comment, or a string that is only compared, searched for or printed.
    inert: Regex,
    destructive: Regex,
}

impl Language {
    #[allow(clippy::expect_used, reason = "the patterns are constants")]
    fn new(inert: &str, destructive: &str) -> Self {
        let compile = |pattern| Regex::new(pattern).expect("a valid pattern");
        Self {
            inert: compile(inert),
            destructive: compile(destructive),
        }
    }
}

static SQL: LazyLock<Language> = LazyLock::new(|| {
    Language::new(
        r"(?i)--.*|/\*([^!](?s:.*?))??\*/|(=|like|select)\s*'[^']*'",
        r"(?i)\b(drop\s+(table|database|schema|view|index|column)\b|delete\s+from\b|truncate\s|update\s+\S+\s+set\b)",
    )
});

static SHELL: LazyLock<Language> = LazyLock::new(|| {
    Language::new(
        r#"(?m)\b(echo|printf|grep)( +-\w+)* +('[^']*'|"[^"$`]*") *($|[;&]|[\w./])"#,
        r"\b(rm|rmdir|unlink|shred|truncate)[ \t]+\S|\bfind\s.*\s-delete\b|\bxargs\s.*\brm\b",
    )
});

/// Whether `text` destroys something when a tool in `role` runs it.
pub fn destroys(role: Role, text: &str) -> bool {
    let language = if role == Role::Shell { &SHELL } else { &SQL };
    (language.destructive).is_match(&language.inert.replace_all(text, " "))
}
