//! What the name of a variable, header, option or parameter says about its value.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// A credential only if the value looks random, as under `key` or `auth`.
    Perhaps,
    Token,
    /// Chosen by a person, so it may be short and made of words.
    Password,
}

const LONGEST: usize = 100;

const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "pgpass", "sshpass"];
#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "token", "secret", "apikey", "accesskey", "secretkey", "privatekey", "credential", "credentials",
    "authorization", "cookie", "bearer", "jwt", "authkey",
];
/// Before `key`, these make it a credential.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "access", "secret", "private", "auth", "license", "signing", "encryption", "master", "admin",
    "service", "subscription", "app", "application", "account", "role", "client", "ssh", "deploy", "functions",
];
/// Before `key` or `token`, these make it ordinary data.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "public", "publishable", "anon", "site", "project", "issue", "space", "sort", "primary", "foreign",
    "partition", "cache", "idempotency", "object", "row", "page", "next", "continuation", "pagination",
    "cursor", "sync", "resume", "progress", "cancellation", "max", "eos", "bos", "pad", "stop", "design",
];
/// Words that may follow the noun without changing what it names.
const SUFFIXES: &[&str] = &[
    "value",
    "prod",
    "production",
    "staging",
    "dev",
    "test",
    "b",
    "base",
];

pub fn holds(name: &str) -> Option<Holds> {
    if name.len() > LONGEST || is_switch(name) {
        return None;
    }
    let among =
        |word: &str, list: &[&str]| list.iter().any(|known| word.eq_ignore_ascii_case(known));
    let (mut before, mut last) = ("", "");
    for word in words(name).filter(|word| !among(word, SUFFIXES)) {
        (before, last) = (last, word);
    }
    let ends_in = |nouns: &[&str]| {
        nouns
            .iter()
            .any(|noun| crate::text::paths::has_suffix(last, noun))
    };
    let is_variable = !before.is_empty() && !name.bytes().any(|byte| byte.is_ascii_lowercase());
    if ends_in(PASSWORDS) || (among(last, &["pass", "pwd", "pw"]) && is_variable) {
        Some(Holds::Password)
    } else if among(last, &["key", "token"]) && among(before, ORDINARY) {
        None
    } else if ends_in(TOKENS)
        || (among(last, &["key"]) && (is_variable || among(before, SECRET_KEYS)))
        || (among(last, &["pat"]) && !before.is_empty())
    {
        Some(Holds::Token)
    } else {
        let is_auth_header = among(last, &["header"]) && among(before, &["auth", "authorization"]);
        let doubtful = [
            "key",
            "keys",
            "tokens",
            "auth",
            "pat",
            "pass",
            "pwd",
            "sig",
            "signature",
            "session",
        ];
        (is_auth_header || among(last, &doubtful)).then_some(Holds::Perhaps)
    }
}

/// Options such as `--no-password` and `--ask-pass` take no value.
fn is_switch(name: &str) -> bool {
    let verb = name.trim_start_matches('-').split_once('-');
    verb.is_some_and(|(verb, _)| matches!(verb, "no" | "ask"))
}

/// Whether a person may have chosen the value, as under `db_pass` or a variable such as `SECRET`.
pub fn may_hold_password(name: &str) -> bool {
    let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let last = words(name).last().unwrap_or_default();
    is_variable && holds(name) == Some(Holds::Token)
        || name == "REDISCLI_AUTH"
        || !is_switch(name)
            && ["pass", "pwd", "pw", "requirepass"]
                .iter()
                .any(|short| last.eq_ignore_ascii_case(short))
}

/// The runs of letters, split again where camelCase starts a word.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    crate::text::names::split(name, |character| character.is_ascii_alphabetic())
}
