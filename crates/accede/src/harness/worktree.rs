//! Claude Code's worktree events: each worktree that it asks for is a unit.

use std::path::{Path, PathBuf};

use accede_core::{Actor, Error, Result};
use accede_workspace::TreeLock;

use super::payload::Payload;
use super::scene::Scene;
use crate::Caller;
use crate::ops::retire::Retire;
use crate::ops::start::Start;
use crate::ops::status::{Shown, Status};

/// Begins a unit and gives its workspace. The name of one that is still at work goes back to that.
pub fn create(payload: &Payload, wanted: &str) -> Result<PathBuf> {
    let (directory, worker) = (&payload.directory, &payload.worker);
    let caller = Caller::open(directory, worker.actor.clone())?;
    let words = wanted.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let stem: String =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").chars().take(80).collect();
    let stem = Some(stem.trim_start_matches(['_', '-'])).filter(|stem| !stem.is_empty()).unwrap_or("work");
    for number in 1.. {
        let name = if number == 1 { stem.to_owned() } else { format!("{stem}-{number}") };
        match caller.perform(&Status { unit: Some(name.clone()), ..Status::default() }) {
            Err(error) if error.code == "unknown-unit" => {
                let started = caller.perform(&Start { name, ..Start::default() })?;
                return started
                    .workspace
                    .ok_or_else(|| Error::failed("no-workspace", "the unit has no workspace"));
            }
            Err(error) => return Err(error),
            Ok(Shown::Unit(unit)) if !unit.state.is_over() => {
                if let Some(top) = unit.workspace.filter(|top| top.join(".git").exists()) {
                    TreeLock::of(&top)?.take(caller.engine.project.repository()?, &worker.actor, None)?;
                    return Ok(top);
                }
            }
            Ok(_) => {}
        }
    }
    unreachable!("some name is free")
}

/// Retires a workspace that holds nothing. Work that has not landed is committed to the unit's branch,
/// where it is safe whatever the harness does next, and the unit stays open.
pub fn remove(payload: &Payload, path: &Path) -> Result<()> {
    let Some(scene) = Scene::at(path, &payload.worker)? else { return Ok(()) };
    let Some(unit) = &scene.unit else { return Ok(()) };
    super::ownership::admit(&scene, scene.top())?;
    if scene.live_unit().is_some() && !accede_workspace::uncommitted(scene.top())?.is_empty() {
        return accede_workspace::commit_all(scene.top(), &format!("Save the work left in {}", unit.name));
    }
    // The tree is this session's, though an earlier one may have begun the unit.
    let (root, author) = (&scene.project().root, Actor::agent(&unit.author.name));
    Caller::open(root, author)?
        .perform(&Retire { unit: Some(unit.name.clone()), ..Retire::default() })
        .map(drop)
}
