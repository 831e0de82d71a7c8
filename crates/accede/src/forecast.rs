//! Adds to the units that `status` shows what they are heading for.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use accede_core::records::{Observation, Unit};
use accede_core::state::{Records, Select};
use accede_core::validate::observed::undeclared;
use accede_core::{Finding, Oid, Result, digest};
use accede_engine::forecast::UnderWay;
use accede_engine::view::UnitView;

use crate::Caller;

type Warnings = BTreeMap<String, Vec<Finding>>;

/// The uncommitted paths of each unit that has been looked at.
pub type Looked = HashMap<String, Vec<String>>;

/// A forecast that fails must not hide the status.
pub fn warn(caller: &Caller, views: &mut [UnitView], looked: Looked) {
    if views.iter().all(|view| view.state.is_over()) {
        return;
    }
    match warnings(caller, looked) {
        Err(error) => caller.note(&format!("no early warning: {error}")),
        Ok(mut warnings) => {
            for view in views {
                let mut new = warnings.remove(&view.unit).unwrap_or_default();
                new.retain(|new| {
                    !view.findings.iter().any(|old| (old.code, &old.subject) == (new.code, &new.subject))
                });
                view.findings.extend(new);
            }
        }
    }
}

fn warnings(caller: &Caller, mut looked: Looked) -> Result<Warnings> {
    let engine = &caller.engine;
    let (Some(repository), Some(tip)) = (&engine.project.repository, engine.rules()?.tip) else {
        return Ok(Warnings::new());
    };
    let mut units = engine.read(|state| state.select::<Unit>(Select::Lists(Unit::LIVE)))?;
    units.sort_by_key(|unit| unit.started);
    let observed = |unit: &Unit| engine.read(|state| state.get::<Observation>(&unit.name));

    // A head from another machine that cannot be had now is left out.
    let _ = engine.obtain(&units.iter().filter_map(|unit| unit.head().cloned()).collect::<Vec<_>>());

    let mut working = Vec::new();
    let mut undeclared_by_unit = Vec::new();
    for unit in &units {
        let top = caller.may_open(&unit.name, unit.workspace.as_deref());
        // The server has said what it knows of the others.
        let seen = if top.is_none() && caller.asks_a_server() { None } else { observed(unit)? };
        undeclared_by_unit
            .extend(seen.iter().map(|seen| (unit.name.clone(), undeclared(unit, &seen.accesses))));
        let branch = unit.branch.as_ref().map(|branch| repository.resolve(&format!("refs/heads/{branch}")));
        let proposed = || unit.head().and_then(|head| repository.resolve(head).ok()?);
        let Some(head) = branch.transpose()?.flatten().or_else(proposed) else { continue };
        let look = || top.and_then(|top| accede_workspace::uncommitted(top).ok());
        let paths = looked.remove(&unit.name).or_else(look).unwrap_or_default();
        if unit.base.as_ref() != Some(&head) || !paths.is_empty() || seen.is_some() {
            let stamps = top.map(|top| stamps(top, &paths));
            working.push((unit, head, paths, digest(&(stamps, seen.map(|seen| seen.entry)))));
        }
    }
    let mut warnings = match working.as_slice() {
        [] => Warnings::new(),
        [(unit, ..)] if unit.base.as_ref() == Some(&tip) => Warnings::new(),
        _ => forecast(caller, &tip, &working)?,
    };
    for (name, findings) in undeclared_by_unit {
        warnings.entry(name).or_default().extend(findings);
    }
    Ok(warnings)
}

/// Changes whenever one of the files does.
fn stamps(top: &Path, paths: &[String]) -> String {
    let stamp =
        |path| top.join(path).symlink_metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
    format!("{:?}", paths.iter().map(|path| (path, stamp(path))).collect::<Vec<_>>())
}

/// What the last forecast saw and said. Losing it only costs time.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Memory {
    key: String,
    warnings: Warnings,
    /// Trees of uncommitted work, by the state of their workspace.
    trees: BTreeMap<String, Oid>,
}

/// `working` holds each unit with its head, its uncommitted paths and a digest of their state.
fn forecast(caller: &Caller, tip: &Oid, working: &[(&Unit, Oid, Vec<String>, String)]) -> Result<Warnings> {
    let (engine, repository) = (&caller.engine, caller.engine.project.repository()?);
    let states: Vec<String> =
        working.iter().map(|(unit, head, _, state)| digest(&(&unit.name, head, state))).collect();
    let key = digest(&(env!("CARGO_PKG_VERSION"), tip, &states));
    let file = engine.project.state_dir.join("forecast.json");
    let last: Memory =
        fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    if last.key == key {
        return Ok(last.warnings);
    }
    let (mut trees, mut units) = (BTreeMap::new(), Vec::new());
    for ((unit, head, paths, _), state) in working.iter().zip(states) {
        let kept = last
            .trees
            .get(&state)
            .filter(|tree| repository.object_header(tree).is_ok_and(|tree| tree.is_some()));
        // A workspace in the middle of a merge has no tree, and is judged by its commits.
        let make = || {
            accede_workspace::uncommitted_tree(
                unit.workspace.as_deref().filter(|_| !paths.is_empty())?,
                paths,
            )
            .ok()
        };
        let uncommitted = kept.cloned().or_else(make);
        trees.extend(uncommitted.clone().map(|tree| (state, tree)));
        units.push(UnderWay { unit, head: head.clone(), uncommitted });
    }
    let memory = Memory { key, warnings: engine.forecast(tip, &units)?, trees };
    let _ = serde_json::to_vec(&memory).map(|bytes| fs::write(file, bytes));
    Ok(memory.warnings)
}
