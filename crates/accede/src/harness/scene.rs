//! The worktree that an event is about, and what the ledger says of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use accede_core::policy::POLICY_FILE;
use accede_core::records::{TrunkPosition, Unit};
use accede_core::state::{Records, Select};
use accede_core::{Oid, Result};
use accede_engine::{Engine, Project};
use accede_git::Repository;

use super::tools::{Files, resolve};
use super::trail::Trail;
use super::worker::Worker;
use crate::Caller;
use crate::remote::glimpse::Glimpse;

pub struct Scene<'a> {
    pub worker: &'a Worker,
    /// Its directory is the top of the worktree.
    pub caller: Caller,
    /// The unit whose workspace this is.
    pub unit: Option<Unit>,
    /// Without it, as when a server's units were never seen from here, only the trees' locks are known.
    pub has_ledger: bool,
    /// What the tool call read and edited here, relative to the top.
    pub read: Vec<String>,
    pub edited: Vec<String>,
}

/// The top of the innermost worktree that holds a resolved path.
pub fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

impl<'a> Scene<'a> {
    /// `None` outside the repositories that use accede. A repository inside a worktree is part of that tree.
    pub fn at(path: &Path, worker: &'a Worker) -> Result<Option<Self>> {
        let path = resolve(path);
        for top in std::iter::successors(top_of(&path), |top| top_of(top.parent()?)) {
            let mut engine = Engine::open(top)?;
            if let Some(glimpse) = Glimpse::last(&engine.project) {
                engine.elsewhere = Some(Box::new(glimpse));
                Glimpse::renew(&engine.project).unwrap_or_else(|error| super::hook::complain(&error));
            }
            if engine.elsewhere.is_some()
                || !engine.ledger.is_new()
                || engine.project.root.join(POLICY_FILE).exists()
            {
                engine.use_database(std::env::var(crate::caller::DATABASE_VARIABLE).ok().as_deref())?;
                // Looking for a server would mean reading the policy from git, and a scene writes to no ledger.
                let caller = Caller::alone(engine, top, worker.actor.clone())?;
                let found = caller.unit_here().inspect_err(super::hook::complain);
                let is_workspace = top.starts_with(caller.engine.project.repository()?.home());
                let has_ledger = found.as_ref().is_ok_and(|unit| unit.is_some() || !is_workspace);
                let unit = found.ok().flatten().filter(|unit| unit.workspace.as_deref() == Some(top));
                return Ok(Some(Self {
                    worker,
                    unit,
                    has_ledger,
                    caller,
                    read: Vec::new(),
                    edited: Vec::new(),
                }));
            }
        }
        Ok(None)
    }

    /// One for each worktree that holds some of the files.
    pub fn around(files: &Files, worker: &'a Worker) -> Result<Vec<Self>> {
        let mut trees: BTreeMap<&Path, [Vec<&PathBuf>; 2]> = BTreeMap::new();
        for (kind, paths) in [&files.read, &files.edited].into_iter().enumerate() {
            for (top, path) in paths.iter().filter_map(|path| Some((top_of(path)?, path))) {
                trees.entry(top).or_default()[kind].push(path);
            }
        }
        let mut scenes = Vec::new();
        for (top, paths) in trees {
            let Some(scene) = Self::at(top, worker)? else { continue };
            let relative =
                |path: &PathBuf| Some(path.strip_prefix(scene.top()).ok()?.to_string_lossy().into_owned());
            let [read, edited] = paths.map(|paths| paths.into_iter().filter_map(relative).collect());
            scenes.push(Self { read, edited, ..scene });
        }
        Ok(scenes)
    }

    pub fn top(&self) -> &Path {
        &self.caller.directory
    }

    pub fn project(&self) -> &Project {
        &self.caller.engine.project
    }

    pub fn repository(&self) -> Result<&Repository> {
        self.project().repository()
    }

    pub fn is_main_checkout(&self) -> bool {
        self.top() == self.project().root
    }

    /// This tree's unit, unless it has committed or was withdrawn.
    pub fn live_unit(&self) -> Option<&Unit> {
        self.unit.as_ref().filter(|unit| !unit.state.is_over())
    }

    pub fn trail(&self) -> Option<Trail> {
        self.live_unit().map(|unit| Trail::of(self.project(), &unit.name))
    }

    pub fn all_live_units(&self) -> Result<Vec<Unit>> {
        match self.has_ledger {
            true => self.caller.engine.read(|state| state.select(Select::Lists(Unit::LIVE))),
            false => Ok(Vec::new()),
        }
    }

    /// Where the ledger last saw the trunk. Asking git would start a process.
    pub fn trunk_tip(&self) -> Result<Option<Oid>> {
        self.caller.engine.read(|state| Ok(state.only::<TrunkPosition>()?.map(|position| position.tip)))
    }
}
