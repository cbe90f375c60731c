//! What a server's pin file is called.

use crate::inputs::{PIN_FOLDER, PIN_SUFFIX};

const LONGEST_NAME: usize = 60;

/// A name comes from a config, and may hold `/` or anything else.
pub fn default_path(server: &str) -> String {
    let name: String = server
        .chars()
        .take(LONGEST_NAME)
        .map(file_name_character)
        .collect();
    let name = name.trim_start_matches(['.', '-']);
    format!("{PIN_FOLDER}/{name}{PIN_SUFFIX}")
}

fn file_name_character(character: char) -> char {
    if character.is_alphanumeric() || "._".contains(character) {
        character
    } else {
        '-'
    }
}
