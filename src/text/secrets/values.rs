//! Tells a real credential from a placeholder, a variable, a path or a setting.

use std::ops::Range;

use super::Bar;
use super::legible::{is_digest, must_be_shown};
use super::names::{self, Holds};
use super::public::has_public_shape;

/// How a provider's tokens start, and the least number of characters that follow.
#[rustfmt::skip]
const PROVIDERS: &[(&str, usize)] = &[
    ("ghp_", 20), ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 22), ("glpat-", 20),
    ("sk-", 20), ("sk_live_", 16), ("sk_test_", 16), ("rk_live_", 16), ("whsec_", 24), ("xoxb-", 20),
    ("xoxp-", 20), ("xoxa-", 20), ("xoxc-", 20), ("xoxs-", 20), ("xapp-", 20), ("AIza", 35), ("ya29.", 30),
    ("GOCSPX-", 24), ("npm_", 36), ("pypi-", 50), ("hf_", 30), ("ntn_", 30), ("lin_api_", 30), ("sbp_", 30),
    ("sb_secret_", 20), ("sntrys_", 30), ("sntryu_", 30), ("figd_", 30), ("tvly-", 24), ("pplx-", 30),
    ("gsk_", 30), ("xai-", 40), ("ctx7sk-", 30), ("dop_v1_", 40), ("dckr_pat_", 24), ("shpat_", 30),
    ("glsa_", 30), ("ATATT3", 40), ("SG.", 60),
];

/// A value with one of these words in it asks to be replaced.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "your", "yours", "here", "todo", "tbd", "fixme", "replace", "insert", "enter", "paste", "change", "dummy",
    "sample", "fake", "mock", "xxx", "optional", "unused", "not",
];
const PLACEHOLDER_PARTS: &[&str] = &[
    "xxxxx",
    "example",
    "placeholder",
    "changeme",
    "replaceme",
    "redacted",
    "0000000000",
    "***",
    "...",
    "…",
];
/// Settings, and the passwords that local databases come with.
#[rustfmt::skip]
const COMMON_VALUES: &[&str] = &[
    "required", "disabled", "enabled", "default", "include", "same-origin", "string", "undefined", "postgres",
    "mysql", "mongodb", "rabbitmq", "minioadmin", "elastic", "testing", "prompt", "keyring", "hidden",
    "true", "false", "null", "none", "always", "inherit", "approve",
];

/// The part of `value` that is a credential: all of it, less a scheme such as `Bearer`. Of
/// `${NAME:-default}` it is the default.
pub fn credential(value: &str, holds: Holds, bar: Bar) -> Option<Range<usize>> {
    let value = value.trim_end();
    let token = without_scheme(value);
    let default = token
        .strip_prefix("${")
        .and_then(|inner| inner.strip_suffix('}')?.split_once(":-"));
    let (token, end) = match default {
        Some((_, default)) => (without_scheme(default), value.len() - 1),
        None => (token, value.len()),
    };
    is_credible(token, holds, bar).then(|| end - token.len()..end)
}

pub fn without_scheme(value: &str) -> &str {
    let value = value.trim_start();
    let is_scheme = |word: &str| {
        let schemes = [
            "bearer",
            "basic",
            "token",
            "apikey",
            "api-key",
            "key",
            "bot",
            "sentry-bearer",
        ];
        schemes
            .iter()
            .any(|scheme| word.eq_ignore_ascii_case(scheme))
    };
    value
        .split_once(' ')
        .filter(|(word, _)| is_scheme(word))
        .map_or(value, |(_, rest)| rest.trim_start())
}

pub fn is_credible(value: &str, holds: Holds, bar: Bar) -> bool {
    let is_suspect_password = holds == Holds::Password && bar == Bar::Suspicion;
    let shortest = match holds {
        _ if is_suspect_password => 4,
        Holds::Password => 6,
        Holds::Token | Holds::Perhaps => 8,
    };
    if value.len() < shortest || !is_literal(value) || is_public(value, holds, bar) {
        return false;
    }
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let (digits, letters) = (has(u8::is_ascii_digit), has(u8::is_ascii_alphabetic));
    if is_suspect_password && (digits || !value.is_ascii()) {
        return true;
    }
    if has_placeholder_part(value) {
        return false;
    }
    if holds != Holds::Password && value.contains(char::is_whitespace) {
        return false;
    }
    // A placeholder in another script, such as `你的密钥`.
    if !value.is_ascii() && (holds != Holds::Password || !digits) {
        return false;
    }
    if has_random_run(value) {
        return true;
    }
    let among =
        |word: &str, list: &[&str]| list.iter().any(|known| word.eq_ignore_ascii_case(known));
    // Such as `GITHUB_TOKEN` or `my-api-key`: the name of a credential, not one.
    // As a password, `topsecret` is no such name.
    let is_name = !digits
        && (!is_suspect_password || value.contains(['_', '-', '.', ' ']))
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || b"_-. ".contains(&byte))
        && names::holds(value).is_some();
    if is_name
        || among(value, COMMON_VALUES)
        || names::words(value).any(|word| among(word, PLACEHOLDER_WORDS))
    {
        return false;
    }
    match holds {
        Holds::Password => true,
        Holds::Token if digits => letters || value.len() >= 16,
        Holds::Token => value.split(['-', '_', '.']).any(|part| part.len() >= 16),
        Holds::Perhaps => value.len() >= 32 && is_hexadecimal(value),
    }
}

fn is_hexadecimal(value: &str) -> bool {
    value
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether the value could be a credential itself, and need not be read.
pub fn is_literal(value: &str) -> bool {
    let is_path = value.starts_with('/') && !has_random_run(value);
    !is_path && !value.starts_with("--") && !is_reference(value) && !must_be_shown(value)
}

/// Whether the value is more likely an id, an address or a public key than a secret.
fn is_public(value: &str, holds: Holds, bar: Bar) -> bool {
    match (bar, holds) {
        (_, Holds::Password) => false,
        (Bar::Suspicion, _) => holds == Holds::Perhaps && value.len() == 40 && is_digest(value),
        (Bar::Prose, Holds::Perhaps) => true,
        (Bar::Evidence, Holds::Perhaps) if is_hexadecimal(value) => true,
        _ => has_public_shape(value),
    }
}

/// Whether the value says where the credential is: a variable, a template, a file or a vault.
fn is_reference(value: &str) -> bool {
    let is_identifier = |name: &str| {
        let is_one_case = name == name.to_ascii_uppercase() || name == name.to_ascii_lowercase();
        is_one_case
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    ["{{", "{env:", "{file:", "://", ":\\"]
        .iter()
        .any(|mark| value.contains(mark))
        || ["<", "[", "{", "./", "../", "~/", "$env:", "env:", "arn:"]
            .iter()
            .any(|start| value.starts_with(start))
        || (value.contains('<') && value.ends_with('>'))
        || value.rsplit_once('$').is_some_and(|(before, name)| {
            is_identifier(name) && (before.is_empty() || names::holds(name).is_some())
        })
        || value
            .strip_prefix('%')
            .and_then(|rest| rest.strip_suffix('%'))
            .is_some_and(is_identifier)
        || value.ends_with(".p12")
}

fn has_placeholder_part(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    PLACEHOLDER_PARTS.iter().any(|part| lower.contains(part))
}

fn runs(value: &str) -> impl Iterator<Item = &[u8]> {
    value.as_bytes().split(|byte| !byte.is_ascii_alphanumeric())
}

fn has_random_run(value: &str) -> bool {
    runs(value).any(|run| {
        run.len() >= 16
            && run.iter().any(u8::is_ascii_digit)
            && run.iter().any(u8::is_ascii_alphabetic)
    })
}

/// Whether `word` is a credential by its shape alone.
pub fn is_provider_token(word: &str) -> bool {
    if word.len() < 20 {
        return false;
    }
    let is_aws = word.len() == 20
        && (word.starts_with("AKIA") || word.starts_with("ASIA"))
        && word
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let is_jwt =
        word.starts_with("eyJ") && word.split('.').filter(|part| part.len() >= 10).count() >= 3;
    let is_prefixed = PROVIDERS.iter().any(|&(prefix, least)| {
        word.strip_prefix(prefix)
            .is_some_and(|body| body.len() >= least && is_token_body(body))
    });
    (is_aws || is_jwt || is_prefixed) && !has_placeholder_part(word)
}

/// Tells a token's body from the rest of a name such as `sk-learn-model-selection-server`.
fn is_token_body(body: &str) -> bool {
    let is_mixed = [
        u8::is_ascii_digit,
        u8::is_ascii_uppercase,
        u8::is_ascii_lowercase,
    ]
    .iter()
    .all(|test| body.as_bytes().iter().any(test));
    has_random_run(body)
        || ((is_mixed || is_hexadecimal(body) || runs(body).any(|run| run.len() >= 20))
            && is_credible(body, Holds::Password, Bar::Evidence))
}
