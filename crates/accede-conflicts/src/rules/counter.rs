//! Both sides raise one count by the same step, so git keeps one of the two raises.

use accede_core::{Change, Result};

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::file::Kind;
use crate::skim::head;
use crate::words::{indentation, is_comment, words};

pub fn raised_twice(direction: Direction, base: &str) -> Result<Vec<Clash>> {
    let Direction { store, mover, user, .. } = direction;
    let mut clashes = Vec::new();
    for change in store.repository.diff(base, user.tree)? {
        if Kind::of(&change.path) != Some(Kind::Code) || change.old.is_none() {
            continue;
        }
        let theirs = store.repository.object_header(&format!("{}:{}", mover.tree, change.path))?;
        let theirs = Change { new: theirs.map(|object| object.id), ..change.clone() };
        if theirs.new == theirs.old {
            continue;
        }
        let (Some(ours), Some(theirs)) = (store.edit(change)?, store.edit(theirs)?) else { continue };
        let shared: Vec<_> = ours
            .hunks
            .iter()
            .filter(|hunk| {
                let lines = |edit: &'_ Edit, new: &std::ops::Range<usize>| {
                    new.clone().map(|number| edit.new.line(number).to_owned()).collect::<Vec<_>>()
                };
                let twin = theirs
                    .hunks
                    .binary_search_by_key(&hunk.old.start, |other| other.old.start)
                    .map(|index| &theirs.hunks[index]);
                twin.is_ok_and(|twin| {
                    twin.old == hunk.old && lines(&theirs, &twin.new) == lines(&ours, &hunk.new)
                })
            })
            .collect();
        let raises: Option<Vec<_>> = shared
            .iter()
            .map(|hunk| {
                let one_line = hunk.old.len() == 1 && hunk.new.len() == 1;
                raise(ours.old.line(hunk.old.start), ours.new.line(hunk.new.start))
                    .filter(|_| one_line)
                    .map(|raise| (hunk, raise))
            })
            .collect();
        // Sides that share more than counts share a commit, and so count the same thing.
        for (hunk, (from, to)) in raises.unwrap_or_default() {
            let line = hunk.new.start;
            let enclosing = (0..=line)
                .rev()
                .map(|number| ours.new.line(number))
                .find(|line| indentation(line) == 0 && line.starts_with(char::is_alphabetic));
            let subject = enclosing.and_then(|line| words(head(line)).next_back()).unwrap_or(ours.path());
            let their_line =
                theirs.rewritten().find(|(old, _)| *old == hunk.old.start).map_or(line, |(_, new)| new);
            clashes.push(Clash {
                severity: block_if(false),
                subject: subject.to_owned(),
                places: vec![place(&ours.new, line)],
                does: format!("raises {from} to {to}"),
                cause: place(&theirs.new, their_line),
                did: "also did".to_owned(),
                repair: format!("make it {} if each side counts something of its own", to + (to - from)),
                trunk_moved: direction.trunk_moved,
            });
        }
    }
    Ok(clashes)
}

/// The two numbers, if the lines differ only in a whole number that grows a little.
fn raise(old: &str, new: &str) -> Option<(u64, u64)> {
    let common = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let before = old.get(..common)?.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let split = |line: &'_ str| {
        let rest = &line[before.len()..];
        let after = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        Some((rest[..rest.len() - after.len()].parse::<u32>().ok()?, after.to_owned()))
    };
    let ((from, after), (to, same)) = (split(old)?, split(new)?);
    let stands_alone = before.ends_with([' ', '(', '[', '=']) && !after.starts_with('.') && !is_comment(old);
    (stands_alone && after == same && to > from && to - from <= 10).then_some((from.into(), to.into()))
}
