//! Identifiers in plain text.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character| !is_word(character)).filter(|word| !word.is_empty())
}

/// Stands for a word in sets that only decide what deserves a closer look.
pub fn hash(word: &str) -> u64 {
    FxBuildHasher.hash_one(word)
}

/// The offsets at which `needle` stands in `text` without being part of a longer word.
pub fn occurrences<'a>(text: &'a str, needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), needle).filter(move |&start| {
        let joins_before = needle.starts_with(is_word) && text[..start].ends_with(is_word);
        let joins_after = needle.ends_with(is_word) && text[start + needle.len()..].starts_with(is_word);
        !joins_before && !joins_after
    })
}

pub fn holds(text: &str, needle: &str) -> bool {
    occurrences(text, needle).next().is_some()
}

/// Whether a list that is written with spaces between its items has `item`.
pub fn listed(list: &str, item: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == item)
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

pub fn is_comment(line: &str) -> bool {
    let line = line.trim_ascii();
    line == "*" || ["//", "#", "/*", "* ", "*/", "-- ", "<!--"].iter().any(|mark| line.starts_with(mark))
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The pieces of a type without the modules that qualify them, which differ with where it is written.
pub fn unqualified(written: &str) -> impl Iterator<Item = &str> {
    let pieces = written.split_inclusive(|letter| !is_word(letter));
    pieces.filter(|piece| !piece.ends_with(['.', ':'])).map(str::trim).filter(|piece| !piece.is_empty())
}

/// Whether a name is made of several words, and so is unlikely to be a library's by chance.
pub fn is_compound(name: &str) -> bool {
    name.trim_matches('_').contains('_') || humps(name).next().is_some()
}

/// The offsets at which a capital follows a small letter.
pub fn humps(name: &str) -> impl Iterator<Item = usize> {
    let bytes = name.as_bytes();
    (1..bytes.len()).filter(|&at| bytes[at - 1].is_ascii_lowercase() && bytes[at].is_ascii_uppercase())
}
