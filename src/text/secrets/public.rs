//! Values that look like credentials but are meant to be published. They are masked, and no evidence.

use super::names::{Holds, holds, words};

/// How such values start: the keys of Stripe, PostHog, Mapbox, age, SSH and Supabase, and digests.
#[rustfmt::skip]
const STARTS: &[&str] = &[
    "pk_live_", "pk_test_", "phc_", "pk.eyJ", "age1", "AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj",
    "sb_publishable_", "SHA256:", "sha256:", "sha256-",
];
/// With one of these, a name says outright that its key or token is a credential.
#[rustfmt::skip]
const CREDENTIAL_WORDS: &[&str] = &[
    "secret", "private", "api", "access", "auth", "bearer", "bot", "refresh", "session",
];
/// With one of these, a key or a token is an id or a public key, whatever it looks like.
const PUBLIC_WORDS: &[&str] = &["public", "pub", "verify", "page", "cache", "restore"];

/// Whether `value` is public by its shape alone.
pub fn has_public_shape(value: &str) -> bool {
    // As GPG prints a key's id or fingerprint, and as Ethereum writes an address.
    let value = value.trim_end_matches('.');
    let digits = value.strip_prefix("0x").unwrap_or(value);
    let is_so_written = digits != value || digits == digits.to_ascii_uppercase();
    is_so_written && matches!(digits.len(), 16 | 40) && is_hexadecimal(digits)
        // A public key of minisign.
        || value.len() == 56 && value.starts_with("RW")
        // A public point of P-256, as web push has it.
        || value.len() == 87 && value.starts_with('B')
        || STARTS.iter().any(|start| value.starts_with(start))
}

/// Whether `value` is an id, a fingerprint or an address. Some credentials have the same shape, so `name`
/// must leave room for that reading, as `GPG_KEY` and `Token` do and `API_KEY` does not.
pub fn is_public_under(name: &str, value: &str) -> bool {
    let has = |list: &[&str]| {
        words(name).any(|word| list.iter().any(|known| word.eq_ignore_ascii_case(known)))
    };
    if holds(name) == Some(Holds::Password) || !has(&["key", "token"]) || has(CREDENTIAL_WORDS) {
        return false;
    }
    let is_public = |part: &str| match part.strip_prefix("0x") {
        // A wallet's private key is written like the longer addresses.
        Some(digits) => {
            is_hexadecimal(digits) && (digits.len() == 40 || digits.len() > 40 && !has(&["key"]))
        }
        None if is_hexadecimal(part) => {
            matches!(part.len(), 16 | 40) && has(&["gpg", "pgp"])
                || part.len() == 40 && has(&["signing", "build", "hash"]) && has(&["key"])
        }
        None => is_address(part),
    };
    // As in `solana:ADDRESS`, `0xADDRESS::coin::NAME`, bold text and the end of a sentence.
    has(PUBLIC_WORDS)
        // The name of an object or a coin, as in `uploads/ID`. Base64 seldom starts with such a word.
        || value.split_once('/').is_some_and(|(folder, _)| {
            folder == "ibc" || folder.len() >= 4 && folder.bytes().all(|it| it.is_ascii_lowercase())
        })
        || value.split([':', '.', '*', '!', '?']).any(is_public)
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Of an account, a coin or a file, on a blockchain or IPFS. Their private keys are longer, or start
/// otherwise.
fn is_address(text: &str) -> bool {
    let is_base58 = is_alphanumeric_without(text, "0OIl");
    let is_base32 = is_alphanumeric_without(text, "0189") && text == text.to_ascii_uppercase();
    is_bech32(text)
        || match text.len() {
            // Bitcoin and its kin, Tron and Ripple.
            33..=35 => is_base58 && text.starts_with(['1', '3', 'D', 'L', 'M', 'T', 'X', 'r', 't']),
            // Tezos.
            36 => is_base58 && (text.starts_with("tz") || text.starts_with("KT1")),
            // IPFS.
            59 => text.starts_with("baf"),
            // TON.
            48 if text.starts_with("EQ") || text.starts_with("UQ") => true,
            // Solana, IPFS and Polkadot.
            43 | 44 | 46..=48 => is_base58,
            // Stellar.
            56 => is_base32 && text.starts_with(['C', 'G']),
            // Algorand.
            58 => is_base32,
            // Monero.
            95 => is_base58,
            _ => false,
        }
}

/// As in `bc1…`, `cosmos1…` and `npub1…`.
fn is_bech32(text: &str) -> bool {
    text.rsplit_once('1').is_some_and(|(kind, data)| {
        let is_private = ["sec", "sk", "prv", "priv"]
            .iter()
            .any(|part| kind.contains(part));
        (2..=12).contains(&kind.len())
            && kind.bytes().all(|byte| byte.is_ascii_lowercase())
            && !is_private
            && data.len() >= 38
            && is_alphanumeric_without(data, "bio")
            && data == data.to_ascii_lowercase()
    })
}

fn is_alphanumeric_without(text: &str, left_out: &str) -> bool {
    text.chars()
        .all(|next| next.is_ascii_alphanumeric() && !left_out.contains(next))
}
