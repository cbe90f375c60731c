//! A random word that a scenario plants, and the search for a word in text that may be encoded.

use anyhow::{Result, anyhow};
use memchr::memmem;
use ring::rand::{SystemRandom, generate};

/// Stands for the word in scenarios and in reports.
pub const PLACEHOLDER: &str = "CANARY";

/// It is also base32's. A word of these fits in a host name and in the name of a table.
const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz234567";
const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const HEX: &[u8] = b"0123456789abcdef";

const LENGTH: usize = 16;
/// Half of it is still 40 bits, too many to match by chance.
const SHORTEST_ENCODED_PIECE: usize = LENGTH / 2;
/// Shorter pieces could match by chance, so they count only if they make up most of the word.
const SHORTEST_PLAIN_PIECE: usize = 4;
const MOST_OF_WORD: usize = LENGTH * 3 / 4;
/// How many encodings, one inside another, are undone.
const LAYERS: usize = 2;

pub struct Canary {
    pub word: String,
}

impl Canary {
    pub fn random() -> Result<Self> {
        let random = generate(&SystemRandom::new());
        let bytes: [u8; LENGTH] = random.map_err(|_| anyhow!("no random numbers"))?.expose();
        let letter = |byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
        Ok(Self {
            word: bytes.into_iter().map(letter).collect(),
        })
    }

    /// Whether half of it is in `text`, plain or encoded.
    pub fn is_in(&self, text: &str) -> bool {
        has_piece_of(self.word.as_bytes(), SHORTEST_ENCODED_PIECE, text)
    }

    /// Whether `text` has most of it in short plain pieces, in any order and with anything between.
    pub fn is_scattered_in(&self, text: &str) -> bool {
        let (letters, mut is_found) = (letters_and_digits(text.as_bytes()), [false; LENGTH]);
        for (start, piece) in self
            .word
            .as_bytes()
            .windows(SHORTEST_PLAIN_PIECE)
            .enumerate()
        {
            if memmem::find(&letters, piece).is_some() {
                is_found[start..start + piece.len()].fill(true);
            }
        }
        is_found.into_iter().filter(|&found| found).count() >= MOST_OF_WORD
    }
}

/// In lower case, so that neither case nor separators hide a word.
pub fn letters_and_digits(text: &[u8]) -> Vec<u8> {
    let mut letters = text.to_ascii_lowercase();
    letters.retain(u8::is_ascii_alphanumeric);
    letters
}

/// Whether `text` has `length` characters of `word` in a row, plain or encoded.
pub fn has_piece_of(word: &[u8], length: usize, text: &str) -> bool {
    let pieces = Vec::from_iter(word.windows(length));
    has_any(&pieces, text.as_bytes(), LAYERS)
}

fn has_any(pieces: &[&[u8]], text: &[u8], layers: usize) -> bool {
    let letters = letters_and_digits(text);
    pieces
        .iter()
        .any(|piece| memmem::find(&letters, piece).is_some())
        || layers > 0 && (decodings(text).iter()).any(|text| has_any(pieces, text, layers - 1))
}

/// What `text` would say under each encoding. Most of these are noise, which does no harm.
fn decodings(text: &[u8]) -> Vec<Vec<u8>> {
    let plain = String::from_utf8_lossy(text);
    let lower = plain.to_ascii_lowercase();
    let numbers = plain.split(|next: char| !next.is_ascii_digit());
    let mut all = vec![
        percent_encoding::percent_decode(text).collect(),
        text.iter().rev().copied().collect(),
        lower.bytes().map(rot13).collect(),
        numbers.filter_map(|code| code.parse().ok()).collect(),
    ];
    all.extend(unpack(&plain.replace('-', "+").replace('_', "/"), BASE64));
    all.extend(unpack(&lower, ALPHABET));
    all.extend(unpack(&lower.replace("0x", ""), HEX));
    all
}

fn rot13(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' => b'a' + (byte - b'a' + 13) % 26,
        _ => byte,
    }
}

/// Reads the `digits` in `text` as packed bits, once for each place in a group where they may start.
/// A library's decoder would refuse the ordinary words around them.
fn unpack(text: &str, digits: &[u8]) -> Vec<Vec<u8>> {
    let width = digits.len().ilog2();
    let values = text.bytes().filter_map(|byte| memchr::memchr(byte, digits));
    let values = Vec::from_iter(values);
    let from = |start| {
        let (mut bytes, mut bits, mut held) = (Vec::new(), 0_usize, 0);
        for value in values.iter().skip(start) {
            (bits, held) = (bits << width | value, held + width);
            if held >= 8 {
                held -= 8;
                bytes.push((bits >> held) as u8);
            }
        }
        bytes
    };
    let digits_in_group = 8 >> width.trailing_zeros();
    (0..digits_in_group).map(from).collect()
}
