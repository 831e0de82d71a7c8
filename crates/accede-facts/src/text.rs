//! When two texts are equal, and which terms a text is found by.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Words that tell no fact from another. None of them is also a unit.
const STOP_WORDS: [&str; 36] = [
    "an", "and", "are", "be", "been", "by", "did", "do", "does", "for", "from", "has", "have", "how", "is",
    "it", "its", "of", "on", "or", "our", "that", "the", "their", "there", "these", "this", "to", "was",
    "we", "were", "what", "when", "where", "which", "with",
];
const TERM_LIMIT: usize = 80;

fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.binary_search(&word).is_ok()
}

pub fn unix_lines(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Removes only what cannot carry meaning: the Unicode spelling of a letter, the spacing of prose,
/// a final full stop, and the capital of an opening word such as "The".
pub fn normalise(text: &str) -> String {
    let text: String = text.trim_end().nfc().collect();
    let spacing_matters = text.contains(['`', '"', '\t'])
        || text.contains(" '")
        || text.lines().any(|line| line.starts_with(' '));
    let mut text = if spacing_matters { text } else { text.split_whitespace().collect::<Vec<_>>().join(" ") };
    if text.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_alphanumeric)) {
        text.pop();
    }
    if let Some((first, _)) = text.split_once(' ')
        && is_stop_word(&first.to_ascii_lowercase())
        && !first[1..].contains(char::is_uppercase)
    {
        text[..1].make_ascii_lowercase();
    }
    text
}

pub fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}

/// The terms of a text, with repeats: stemmed words without case or accents. Scripts without spaces give
/// each character and each neighbouring two, and a run of symbols that stands alone is a term too.
pub fn terms(text: &str) -> Vec<String> {
    let folded = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfkd().filter(|&next| !is_combining_mark(next)).flat_map(char::to_lowercase).collect(),
    };
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    for chunk in folded.split(|next: char| next.is_whitespace() || next.is_control()) {
        if !chunk.contains(char::is_alphanumeric) {
            terms.extend((!chunk.is_empty()).then(|| chunk.chars().take(TERM_LIMIT).collect()));
            continue;
        }
        for word in chunk.split(|next: char| !next.is_alphanumeric() || is_unspaced(next)) {
            if !matches!(word, "" | "a" | "in" | "at" | "as") && !is_stop_word(word) {
                terms.push(stemmer.stem(&word[..word.floor_char_boundary(TERM_LIMIT)]).into_owned());
            }
        }
        let mut previous = None;
        for next in chunk.chars() {
            let current = is_unspaced(next).then_some(next);
            terms.extend(current.map(String::from));
            terms.extend(previous.zip(current).map(|(first, second)| String::from_iter([first, second])));
            previous = current;
        }
    }
    terms
}

pub fn distinct_terms(text: &str) -> BTreeSet<String> {
    terms(text).into_iter().collect()
}

/// Thai, Lao, kana and the Han characters.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// The cosine of two sets of terms.
pub fn overlap(one: &BTreeSet<String>, other: &BTreeSet<String>) -> f32 {
    let shared = one.intersection(other).count() as f32;
    shared / ((one.len() * other.len()).max(1) as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stop_words_are_sorted() {
        assert!(STOP_WORDS.is_sorted());
    }

    #[test]
    fn normalising_equates_spellings() {
        assert_eq!(normalise("The  caf\u{e9} opens\nat 9."), normalise("the cafe\u{301} opens at 9"));
    }

    #[test]
    fn normalising_keeps_signs_symbols_and_units_apart() {
        let pairs = [
            ("The offset is -5", "The offset is 5"),
            ("x > 3", "x < 3"),
            ("Use C++", "Use C#"),
            ("The limit is 5 MB", "The limit is 5 Mb"),
            ("Mbit is the unit", "mbit is the unit"),
            ("It costs $5", "It costs €5"),
            ("The area is 10²", "The area is 102"),
            ("It is 1.5", "It is 15"),
            ("Run git add .", "Run git add"),
            ("Run cd ..", "Run cd ."),
            ("It is 5!", "It is 5"),
            ("IT owns it", "It owns it"),
            ("a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"),
            ("Split on `a  b`", "Split on `a b`"),
        ];
        for (one, other) in pairs {
            assert_ne!(normalise(one), normalise(other));
        }
    }

    #[test]
    fn terms_cover_other_scripts_and_symbols() {
        assert_eq!(terms("The Cafés retried"), ["cafe", "retri"]);
        assert_eq!(terms("東京 ->"), ["東", "京", "東京", "->"]);
    }
}
