//! One side rewrites a phrase throughout its expected output, and the other adds the old phrase.

use std::collections::BTreeMap;

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::file::{Kind, extension, is_test};
use crate::words::{is_word, occurrences, words};

/// Fewer rewrites than this do not show that a format has changed.
const LEAST_REWRITES: usize = 5;
/// The old phrase may survive once for each this many rewrites.
const REWRITES_FOR_EACH_SURVIVOR: usize = 20;
const WORDS_OF_CONTEXT: usize = 3;

pub fn rewritten(direction: Direction) -> Vec<Clash> {
    let is_output = |edit: &&Edit| {
        edit.new.kind == Kind::Text
            && (is_test(edit.path())
                || edit.path().contains("golden")
                || edit.path().contains("expected")
                || edit.path().ends_with(".snap"))
    };
    if !direction.user.all().any(|edit| is_output(&edit)) {
        return Vec::new();
    }
    let mut phrases: BTreeMap<(&str, &str), Vec<(&Edit, usize)>> = BTreeMap::new();
    for edit in direction.mover.all().filter(is_output) {
        for (old, new) in edit.rewritten() {
            if let Some(phrase) = first_difference(edit.old.line(old), edit.new.line(new)) {
                phrases.entry((extension(edit.path()), phrase)).or_default().push((edit, new));
            }
        }
    }
    let mut clashes = Vec::new();
    for ((ending, phrase), rewrites) in
        phrases.into_iter().filter(|(_, rewrites)| rewrites.len() >= LEAST_REWRITES)
    {
        let is_alike = |edit: &&Edit| extension(edit.path()) == ending;
        let users = direction.user.adding(phrase).into_iter().filter(is_alike);
        let places: Vec<_> = users
            .flat_map(|edit| {
                edit.added()
                    .filter(|(_, line)| crate::words::holds(line, phrase))
                    .map(|(number, _)| place(&edit.new, number))
            })
            .collect();
        if places.is_empty() {
            continue;
        }
        let is_users = |edit: &Edit, offset| {
            direction.user.edit(edit.path()).is_some_and(|own| own.adds_line(edit.new.line_at(offset)))
        };
        let survivors = direction.mover.all().filter(is_alike).map(|edit| {
            occurrences(&edit.new.text, phrase).filter(|&offset| !is_users(edit, offset)).count()
        });
        if survivors.sum::<usize>() * REWRITES_FOR_EACH_SURVIVOR > rewrites.len() {
            continue;
        }
        let (example, line) = rewrites[0];
        clashes.push(Clash {
            severity: block_if(false),
            subject: phrase.to_owned(),
            places,
            does: format!("expects `{phrase}`"),
            cause: place(&example.new, line),
            did: format!("rewrote {} times, as", rewrites.len()),
            repair: "write the expected output in the new form".to_owned(),
            trunk_moved: direction.trunk_moved,
        });
    }
    clashes
}

/// The first word or mark of `old` that `new` lacks, after the few words that lead up to it.
fn first_difference<'a>(old: &'a str, new: &str) -> Option<&'a str> {
    let (at, letter) = old.char_indices().zip(new.chars()).find(|((_, old), new)| old != new)?.0;
    let mut end = at + letter.len_utf8();
    if is_word(letter) {
        end = old.len() - old[end..].trim_start_matches(is_word).len();
        end += usize::from(old[end..].starts_with(['[', '(', '<', ':', '=']));
    }
    let lead = old[..at].rmatch_indices(' ').nth(WORDS_OF_CONTEXT).map_or(0, |(space, _)| space);
    let phrase = old[lead..end].trim_start();
    (phrase.len() >= 6 && words(phrase).any(|word| word.len() > 2 && word.starts_with(char::is_alphabetic)))
        .then_some(phrase)
}
