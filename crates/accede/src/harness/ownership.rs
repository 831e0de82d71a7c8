//! Keeping an agent's edits out of other agents' trees.

use std::path::Path;

use accede_core::{Error, Result};
use accede_workspace::{Holder, TreeLock};

use super::scene::{Scene, top_of};
use super::tools::resolve;

/// Refuses the scene's edits, or makes sure that the tree is now its worker's.
pub fn admit(scene: &Scene, directory: &Path) -> Result<()> {
    keep_subagent_home(scene, directory)?;
    let (lock, worker) = (TreeLock::of(scene.top())?, scene.worker);
    match lock.holder()? {
        // People come and go in trees that are no unit's, so an edit alone does not take one.
        None if scene.live_unit().is_none() => Ok(()),
        Some(Holder { actor, presence, .. }) if worker.may_be(&actor) => {
            let learns_session = actor.session.is_none() && worker.session.is_some() && presence.is_none();
            if learns_session { lock.give(&worker.actor, None) } else { Ok(()) }
        }
        _ => lock.take(scene.repository()?, &worker.actor, None),
    }
}

pub fn is_anothers(scene: &Scene) -> Result<bool> {
    Ok(TreeLock::of(scene.top())?.holder()?.is_some_and(|holder| !scene.worker.may_be(&holder.actor)))
}

/// Subagents share their parent's session, so only their working directories tell them apart.
/// One that was given a workspace stays out of the main checkout, and out of those given to others.
fn keep_subagent_home(scene: &Scene, directory: &Path) -> Result<()> {
    let Some(subagent) = &scene.worker.subagent else { return Ok(()) };
    if top_of(&resolve(directory)) == Some(scene.top()) {
        return scene.trail().map_or(Ok(()), |trail| trail.residents.add([subagent]).map(drop));
    }
    let residents = scene.trail().map(|trail| trail.residents.entries()).unwrap_or_default();
    let place = if scene.is_main_checkout() {
        "the main checkout"
    } else if !residents.is_empty() && !residents.contains(subagent) {
        "another subagent's workspace"
    } else {
        return Ok(());
    };
    let home = Scene::at(directory, scene.worker)?;
    let Some(home) =
        home.filter(|home| home.project().root == scene.project().root && home.top() != scene.top())
    else {
        return Ok(());
    };
    let (Some(unit), Some(file)) = (home.live_unit(), scene.edited.first()) else { return Ok(()) };
    let message =
        format!("{} is in {place}, and you work on {}", scene.top().join(file).display(), unit.name);
    Err(Error::refused("outside-workspace", message)
        .hint(format!("edit {}", home.top().join(file).display())))
}

/// A session that has ended needs no tree. The next one, as after `/clear`, can then go on there.
pub fn release_all(scene: &Scene) -> Result<()> {
    let workspaces = scene.all_live_units()?.into_iter().filter_map(|unit| unit.workspace);
    let tops: Vec<_> = workspaces.chain([scene.top().to_owned()]).collect();
    for lock in tops.iter().filter_map(|top| TreeLock::of(top).ok()) {
        if let Ok(Some(Holder { actor, presence: None, .. })) = lock.holder()
            && scene.worker.shares_session_with(&actor)
        {
            lock.release(scene.repository()?, &actor)?;
        }
    }
    Ok(())
}
