//! Both sides add a migration with one number, or on one parent.

use std::collections::BTreeMap;

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::Side;
use crate::file::{File, extension, file_name, folder};
use crate::values::values;
use crate::words::words;

/// What only one migration in a folder may take.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Claim<'a> {
    Number(&'a str),
    Parent(&'a str),
}

pub fn taken_twice(direction: Direction) -> Vec<Clash> {
    let ours = claims(direction.user);
    let theirs = if ours.is_empty() { BTreeMap::new() } else { claims(direction.mover) };
    let mut clashes: Vec<Clash> = Vec::new();
    for (key, &(file, line)) in &ours {
        let Some(&(other, other_line)) = theirs.get(key).filter(|(other, _)| stem(other) != stem(file))
        else {
            continue;
        };
        // Renumbering mends the parent too, so one finding is enough.
        if clashes.iter().any(|clash| clash.places[0].path == file.path) {
            continue;
        }
        let (subject, does, repair) = match key.1 {
            Claim::Number(_) => {
                let number = number(stem(file)).unwrap_or_default();
                (
                    number,
                    format!("takes migration number {number}"),
                    "give the later migration the next free number",
                )
            }
            Claim::Parent(parent) => (
                stem(file),
                format!("follows migration {parent}"),
                "make the later migration follow the earlier",
            ),
        };
        clashes.push(Clash {
            severity: block_if(true),
            subject: subject.to_owned(),
            places: vec![place(file, line)],
            does,
            cause: place(other, other_line),
            did: "also took".to_owned(),
            repair: repair.to_owned(),
            trunk_moved: direction.trunk_moved,
        });
    }
    clashes
}

fn claims<'a>(side: &'a Side) -> BTreeMap<(&'a str, Claim<'a>), (&'a File, usize)> {
    let mut claims = BTreeMap::new();
    for file in side.all().filter(|edit| !edit.old.exists).map(|edit| &*edit.new) {
        // Some tools give each migration a folder, which then carries the number.
        let home = if is_in_own_folder(file) { folder(folder(&file.path)) } else { folder(&file.path) };
        let is_migration = words(&home.to_ascii_lowercase())
            .any(|word| word.contains("migrat") || word == "alembic" || word == "evolutions")
            || extension(&file.path) == "sql" && !crate::file::is_test(&file.path)
            || file.text.contains("down_revision");
        if !is_migration {
            continue;
        }
        // Revisions that name their parent are ordered by that, and their names may be hashes or dates.
        if let Some(number) = number(stem(file)).filter(|_| !file.text.contains("down_revision")) {
            claims.insert((home, Claim::Number(number.trim_start_matches('0'))), (file, 0));
        }
        claims.extend(parents(file).map(|(parent, line)| ((home, Claim::Parent(parent)), (file, line))));
    }
    claims
}

fn is_in_own_folder(file: &File) -> bool {
    matches!(file_name(&file.path), "up.sql" | "down.sql" | "migration.sql")
}

fn stem(file: &File) -> &str {
    let name = file_name(if is_in_own_folder(file) { folder(&file.path) } else { &file.path });
    let end = name.find(|letter: char| letter.is_alphabetic() && letter != 'V').unwrap_or(0);
    &name[..name[end..].find('.').map_or(name.len(), |dot| end + dot)]
}

/// The `0012` of `0012_add_users`, the `1.2` of `V1.2__users`, or all of a date and time.
fn number(stem: &str) -> Option<&str> {
    let rest = stem.strip_prefix(['V', 'v', 'm']).unwrap_or(stem);
    let end =
        rest.find(|letter: char| !letter.is_ascii_digit() && !"._-".contains(letter)).unwrap_or(rest.len());
    let number = if end == rest.len() { rest } else { &rest[..rest[..end].rfind(['_', '-', '.'])?] };
    let number = number.trim_end_matches(['_', '-', '.']);
    // A bare date orders migrations, and two of one day do not collide.
    let digits = number.bytes().filter(u8::is_ascii_digit).count();
    (digits > 0 && !(digits == 8 && number.starts_with("20"))).then_some(number)
}

/// Alembic's `down_revision`, and Django's dependencies within the migration's own app.
fn parents(file: &File) -> impl Iterator<Item = (&str, usize)> {
    let application = file_name(folder(folder(&file.path)));
    (0..file.line_count()).filter_map(move |number| {
        let line = file.line(number);
        match values(line, file.kind).as_slice() {
            [parent] if line.starts_with("down_revision") => Some((parent.text, number)),
            [owner, parent]
                if owner.text == application
                    && parent.text.starts_with(|first: char| first.is_ascii_digit()) =>
            {
                Some((parent.text, number))
            }
            _ => None,
        }
    })
}
