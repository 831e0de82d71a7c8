//! Offering facts, at no cost in a project that has none.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use accede_core::{Result, digest};

use super::advice::Note;
use super::scene::Scene;
use super::trail;
use crate::facts;

pub fn at_start(scene: &Scene) -> Result<Vec<Note>> {
    let text = if may_exist(scene)? { facts::at_start(&scene.caller)? } else { None };
    Ok(Vec::from_iter(text.map(|text| Note { key: "facts".to_owned(), text })))
}

pub fn of_edits(scene: &Scene) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if !scene.edited.is_empty() && may_exist(scene)? {
        for path in &scene.edited {
            let text = facts::about_file(&scene.caller, path)?;
            notes.extend(text.map(|text| Note { key: format!("facts {}", digest(&text)), text }));
        }
    }
    Ok(notes)
}

/// Finding out starts git, so a no stands while the files that it rests on are as they were.
fn may_exist(scene: &Scene) -> Result<bool> {
    let (engine, list) = (&scene.caller.engine, trail::signs_of_no_facts(scene.project()));
    let holds =
        |entry: &String| entry.split_once(' ').is_some_and(|(_, path)| stamped(Path::new(path)) == *entry);
    let known = list.entries();
    if !known.is_empty() && known.iter().all(holds) {
        return Ok(false);
    }
    // Stamped before the question, so that a change during it is seen by the next call.
    let signs: Vec<String> = facts::signs(engine)?.iter().map(|path| stamped(path)).collect();
    let may_exist = facts::may_exist(engine)?;
    list.clear();
    if !may_exist {
        list.add(&signs)?;
    }
    Ok(may_exist)
}

fn stamped(path: &Path) -> String {
    let stamp = path.metadata().map(|file| format!("{}:{}.{}", file.ino(), file.ctime(), file.ctime_nsec()));
    format!("{} {}", stamp.unwrap_or_default(), path.display())
}
