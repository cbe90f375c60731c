//! The words of a name in any style: `getTinyImage` and `get-tiny-image` are alike.

/// Each run of characters that `is_in_word` accepts, split again where camelCase starts a word.
pub fn split(name: &str, is_in_word: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character| !is_in_word(character));
        let (word, after) = rest.split_at(word_length(rest, is_in_word));
        rest = after;
        (!word.is_empty()).then_some(word)
    })
}

fn word_length(text: &str, is_in_word: fn(char) -> bool) -> usize {
    let mut follows_lower_case = false;
    for (offset, character) in text.char_indices() {
        if !is_in_word(character) || follows_lower_case && character.is_uppercase() {
            return offset;
        }
        follows_lower_case = character.is_lowercase();
    }
    text.len()
}

/// In lower case, with digits counting as letters.
pub fn words_in(name: &str) -> Vec<String> {
    split(name, char::is_alphanumeric)
        .map(str::to_lowercase)
        .collect()
}
