//! A value or a configuration key is replaced in one place and relied on in another.

use std::collections::BTreeMap;
use std::rc::Rc;

use accede_core::{Location, Result};

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::{Edit, Side};
use crate::file::{File, Kind, is_test};
use crate::store::Store;
use crate::values::{Character, Label, Replacement, values};
use crate::words::{holds, is_comment, occurrences};

/// A value that stands in more files than this has not been retired.
const MOST_FILES: usize = 200;

/// A replacement outside tests, and the file that it was made in.
#[derive(Clone, Copy)]
struct Retired<'a> {
    file: &'a File,
    replacement: &'a Replacement,
}

/// A line that holds the old value.
struct Holder {
    place: Location,
    line: usize,
    kind: Kind,
    is_key: bool,
    /// Whether it gives the value a name like the one it had where it was replaced.
    is_alike: bool,
    /// Whether the new value stands beside it, as in a list of those accepted.
    has_both: bool,
}

impl<'a> Retired<'a> {
    /// One for each value and kind of file.
    fn by(side: &'a Side) -> Vec<Self> {
        let mut retired = BTreeMap::new();
        for edit in side.all().filter(|edit| !edit.hunks.is_empty()) {
            for replacement in edit.replacements().iter().filter(|_| !is_test(edit.path())) {
                retired
                    .entry((&replacement.old, edit.new.kind as u8))
                    .or_insert(Self { file: &edit.new, replacement });
            }
        }
        retired.into_values().filter(|retired| retired.replacement.character != Character::Version).collect()
    }

    fn holders(self, file: &File) -> Vec<Holder> {
        let Replacement { old, new, label, character, .. } = self.replacement;
        let mut lines: Vec<usize> = occurrences(&file.text, old).map(|offset| file.line_at(offset)).collect();
        lines.dedup();
        let holder = |number: usize| {
            let line = file.line(number);
            let (start, is_key) = match values(line, file.kind).iter().find(|value| value.text == old) {
                Some(value) => (value.start, value.is_key),
                None if *character == Character::Sentence && !is_comment(line) && !line.contains(new) => {
                    (line.find(old)?, false)
                }
                None => return None,
            };
            let is_alike = !is_key && label.resembles(&Label::of(file, number, start));
            let is_listed = |other: usize| {
                line.trim_start().starts_with(['-', '"', '\''])
                    && file.line(other).replace(new, old).trim_end_matches(',') == line.trim_end_matches(',')
                    && holds(file.line(other), new)
            };
            let has_both = values(line, file.kind).iter().any(|value| value.text == new)
                || is_listed(number + 1)
                || is_listed(number.saturating_sub(1));
            Some(Holder {
                place: place(file, number),
                line: number,
                kind: file.kind,
                is_key,
                is_alike,
                has_both,
            })
        };
        lines.into_iter().filter_map(holder).collect()
    }

    /// Whether a line shows that the kind of file which changed still stands by the old value.
    fn is_upheld_by(self, holder: &Holder) -> bool {
        holder.kind == self.file.kind
            && !is_test(&holder.place.path)
            && (holder.is_alike || self.replacement.character != Character::Plain)
    }

    /// Whether the side's own edits show that, which spares a search.
    fn is_upheld_in(self, side: &Side, is_foreign: impl Fn(&Location) -> bool) -> bool {
        let mut files =
            side.adding(&self.replacement.old).into_iter().map(|edit| &*edit.new).chain([self.file]);
        files.any(|file| {
            self.holders(file).iter().any(|holder| self.is_upheld_by(holder) && !is_foreign(&holder.place))
        })
    }

    fn clash(self, holders: Vec<Holder>, is_precise: bool, verb: &str, trunk_moved: bool) -> Clash {
        let Replacement { old, new, line, .. } = self.replacement;
        Clash {
            severity: block_if(is_precise),
            subject: old.clone(),
            places: holders.into_iter().map(|holder| holder.place).collect(),
            does: format!("{verb} \"{old}\""),
            cause: place(self.file, *line),
            did: format!("replaced with \"{new}\""),
            repair: format!("change \"{old}\" to \"{new}\""),
            trunk_moved,
        }
    }
}

/// The lines of a tree that hold each value, but for those that `user` brings,
/// or `None` for a value that is all over it.
fn search(
    store: &Store,
    tree: &str,
    retired: &[Retired],
    patterns: &[String],
    user: Option<&Side>,
) -> Result<Vec<Option<Vec<Holder>>>> {
    if retired.is_empty() {
        return Ok(Vec::new());
    }
    let needles: Vec<&str> = retired.iter().map(|retired| retired.replacement.old.as_str()).collect();
    let mut files: Vec<Rc<File>> = Vec::new();
    for path in store.repository.files_with(tree, &needles, patterns)? {
        files.extend(store.file(tree, &path)?);
    }
    let holders = |retired: &Retired| {
        let by_file: Vec<_> = files
            .iter()
            .map(|file| {
                let mut holders = retired.holders(file);
                holders.retain(|holder| !user.is_some_and(|user| user.brings(file, holder.line)));
                holders
            })
            .filter(|holders| !holders.is_empty())
            .take(MOST_FILES + 1)
            .collect();
        (by_file.len() <= MOST_FILES).then(|| by_file.into_iter().flatten().collect())
    };
    Ok(retired.iter().map(holders).collect())
}

/// One side replaces a value, and the other adds the old one.
pub fn replaced(direction: Direction) -> Result<Vec<Clash>> {
    let Direction { store, mover, user, .. } = direction;
    let is_new = |place: &Location| {
        user.edit(&place.path).zip(place.line).is_some_and(|(edit, line)| edit.adds_line(line - 1))
    };
    let (mut suspects, mut uses) = (Vec::new(), Vec::new());
    for retired in Retired::by(mover) {
        let old = &retired.replacement.old;
        // A line that was only moved or reworded is no new use.
        let gains = |edit: &&Edit| {
            edit.added().filter(|(_, line)| holds(line, old)).count()
                > edit.removed().filter(|(_, line)| holds(line, old)).count()
        };
        let mut holders: Vec<Holder> =
            user.adding(old).into_iter().filter(gains).flat_map(|edit| retired.holders(&edit.new)).collect();
        let is_plain = retired.replacement.character == Character::Plain;
        let crosses = |holder: &Holder| [holder.kind, retired.file.kind].contains(&Kind::Configuration);
        holders.retain(|holder| {
            is_new(&holder.place) && !holder.has_both && (!is_plain || holder.is_alike && crosses(holder))
        });
        if !holders.is_empty() && !retired.is_upheld_in(mover, is_new) {
            suspects.push(retired);
            uses.push(holders);
        }
    }
    let mut clashes = Vec::new();
    for ((retired, mut holders), survivors) in
        suspects.iter().zip(uses).zip(search(store, mover.tree, &suspects, &[], Some(user))?)
    {
        let Some(survivors) =
            survivors.filter(|survivors| !survivors.iter().any(|holder| retired.is_upheld_by(holder)))
        else {
            continue;
        };
        let is_gone = survivors.is_empty();
        holders.retain(|holder| is_gone || holder.is_alike && !is_test(&holder.place.path));
        let is_precise = |holder: &Holder| {
            let configures = [holder.kind, retired.file.kind].contains(&Kind::Configuration);
            let is_telling = match retired.replacement.character {
                Character::Distinctive => holder.is_alike || configures,
                Character::Plain => {
                    holder.kind != retired.file.kind
                        || retired.replacement.old.contains(|letter: char| letter.is_ascii_digit())
                }
                Character::Version | Character::Sentence => false,
            };
            is_telling && !is_test(&holder.place.path)
        };
        holders.sort_by_key(|holder| !is_precise(holder));
        if let Some(is_precise) = holders.first().map(is_precise) {
            clashes.push(retired.clash(holders, is_precise, "uses", direction.trunk_moved));
        }
    }
    Ok(clashes)
}

/// One task replaces a value in code and leaves it in configuration, or the reverse.
pub fn left_behind(store: &Store, task: &Side) -> Result<Vec<Clash>> {
    let mut clashes = Vec::new();
    let retired = Retired::by(task);
    for (changed, other) in [(Kind::Code, Kind::Configuration), (Kind::Configuration, Kind::Code)] {
        let is_candidate = |retired: &Retired| {
            let Replacement { character, is_key, .. } = *retired.replacement;
            retired.file.kind == changed
                && character != Character::Sentence
                && !(is_key && character == Character::Plain)
                && !retired.is_upheld_in(task, |_| false)
        };
        let candidates: Vec<Retired> = retired.iter().copied().filter(is_candidate).collect();
        let (mut suspects, mut stale) = (Vec::new(), Vec::new());
        for (retired, holders) in
            candidates.iter().zip(search(store, task.tree, &candidates, &other.patterns(), None)?)
        {
            let Replacement { old, is_key, .. } = retired.replacement;
            // A variable's name is a key in configuration and a string in code.
            let is_variable = old.contains('_') && !old.contains(char::is_lowercase);
            let mut holders = holders.unwrap_or_default();
            holders.retain(|holder| {
                let matches = holder.is_alike && !is_key || is_variable && (holder.is_key || *is_key);
                matches && holder.kind == other && !holder.has_both && !is_test(&holder.place.path)
            });
            if !holders.is_empty() {
                suspects.push(*retired);
                stale.push(holders);
            }
        }
        let survivors = search(store, task.tree, &suspects, &changed.patterns(), None)?;
        for ((retired, holders), survivors) in suspects.into_iter().zip(stale).zip(survivors) {
            if survivors.is_some_and(|survivors| !survivors.iter().any(|holder| retired.is_upheld_by(holder)))
            {
                // Configuration is there to override a default, so a plain word or number may differ on purpose.
                let Replacement { old, character, .. } = retired.replacement;
                let is_precise = *character == Character::Distinctive
                    || old.contains(char::is_alphabetic) && old.contains(char::is_numeric);
                clashes.push(retired.clash(holders, is_precise, "still has", false));
            }
        }
    }
    Ok(clashes)
}
