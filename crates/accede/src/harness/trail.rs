//! What the hook remembers between calls: each unit's reads and edits, and what each agent was told.
//!
//! These are plain files beside the ledger, since a durable write would cost more than a whole call may.
//! `submit` copies the reads into the ledger.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use accede_core::records::Unit;
use accede_core::{Context, Result, digest};
use accede_engine::Project;

use super::worker::Worker;

/// The number is the format's version.
const FOLDER: &str = "hook-1";

/// A set of texts in a file, each ended by a zero byte.
pub struct List(PathBuf);

impl List {
    pub fn entries(&self) -> BTreeSet<String> {
        let bytes = fs::read(&self.0).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
    }

    /// Gives the entries that were new. Of two calls at once, only one sees an entry as new.
    pub fn add<'a>(&self, entries: impl IntoIterator<Item = &'a String>) -> Result<BTreeSet<&'a String>> {
        let mut new: BTreeSet<&String> = entries.into_iter().collect();
        if !new.is_empty() {
            let mut file = accede_git::lock(&self.0)?;
            let known = self.entries();
            new.retain(|entry| !known.contains(*entry));
            let text: String = new.iter().flat_map(|entry| [entry, "\0"]).collect();
            file.write_all(text.as_bytes()).context(format_args!("write {}", self.0.display()))?;
        }
        Ok(new)
    }

    pub fn clear(&self) {
        // What stays is only told again, or not at all.
        let _ = fs::remove_file(&self.0);
    }
}

/// What was seen of one unit.
pub struct Trail {
    pub read: List,
    pub edited: List,
    /// The subagents whose working directory was its workspace.
    pub residents: List,
    /// The heads whose changes are in `edited`.
    pub heads: List,
    /// Tips of the trunk, and at least the changes up to them that the workspace lacked.
    pub behind: List,
}

impl Trail {
    pub fn of(project: &Project, unit: &str) -> Self {
        let list = |name| List(trails(project).join(unit).join(name));
        Self {
            read: list("read"),
            edited: list("edited"),
            residents: list("residents"),
            heads: list("heads"),
            behind: list("behind"),
        }
    }

    /// Deletes the trails of all other units.
    pub fn keep_only(project: &Project, live: &[Unit]) {
        for trail in fs::read_dir(trails(project)).into_iter().flatten().flatten() {
            if live.iter().all(|unit| trail.file_name() != *unit.name) {
                let _ = fs::remove_dir_all(trail.path());
            }
        }
    }
}

/// The keys of the notes that a worker has had. Each subagent has a context of its own, and so a list.
pub fn told(project: &Project, worker: &Worker) -> List {
    List(session_folder(project, worker).join(&digest(&worker.subagent)[..16]))
}

/// How the files stood when the project was last found to have no facts.
pub fn signs_of_no_facts(project: &Project) -> List {
    List(project.state_dir.join(FOLDER).join("no-facts"))
}

pub fn forget_session(project: &Project, worker: &Worker) {
    let _ = fs::remove_dir_all(session_folder(project, worker));
}

fn trails(project: &Project) -> PathBuf {
    project.state_dir.join(FOLDER).join("units")
}

fn session_folder(project: &Project, worker: &Worker) -> PathBuf {
    let session = worker.session.as_ref().unwrap_or(&worker.actor.name);
    project.state_dir.join(FOLDER).join("sessions").join(&digest(session)[..16])
}
