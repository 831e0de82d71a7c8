//! Finds merges that are clean for git and wrong for the program.
//!
//! Each side is assumed sound alone. What one side brings to the merge is the difference between
//! the other side and the merged tree, and each rule asks whether that pulls the ground from under
//! a line that the other side brings. Files are skimmed as text first, and parsed only when both
//! sides touch the same name.

mod clash;
mod edit;
mod file;
mod languages;
mod link;
mod rules;
mod skim;
mod store;
mod syntax;
mod values;
mod words;

use accede_core::{Finding, Result};
use accede_git::Repository;

use crate::clash::Clash;
use crate::edit::Side;
use crate::rules::Direction;
use crate::store::Store;

/// A clean merge. Each revision is the id of a commit or a tree.
#[derive(Clone, Copy)]
pub struct Merged<'a> {
    /// What messages call the change: its unit or its branch.
    pub name: &'a str,
    pub base: &'a str,
    pub trunk: &'a str,
    pub change: &'a str,
    pub merged: &'a str,
}

/// Keeps what it has read and parsed, so use one for a whole batch and then drop it.
pub struct Detector<'a> {
    store: Store<'a>,
}

impl<'a> Detector<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self { store: Store::new(repository) }
    }

    /// What is sound on each side and broken in their merge, blocking findings first.
    /// `behind` names the unit or ref that changed a path on the trunk's side.
    pub fn between(&self, merge: Merged, behind: impl Fn(&str) -> Result<String>) -> Result<Vec<Finding>> {
        if merge.base == merge.trunk || merge.base == merge.change {
            return Ok(Vec::new());
        }
        let store = &self.store;
        let change = Side::new(merge.change, false, store.edits(merge.trunk, merge.merged)?);
        if change.edits.is_empty() {
            return Ok(Vec::new());
        }
        let trunk = Side::new(merge.trunk, true, store.edits(merge.change, merge.merged)?);
        let forward = Direction { store, mover: &trunk, user: &change };
        let backward = Direction { store, mover: &change, user: &trunk };

        let mut clashes = rules::either_way(forward, merge.base)?;
        clashes.extend(rules::one_way(forward)?);
        clashes.extend(rules::one_way(backward)?);
        clash::gather(clashes).map(|clash| clash.finding(merge.name, &trunk, &behind)).collect()
    }

    /// The values that one task changes in code and leaves in configuration, or the reverse.
    pub fn left_behind(&self, name: &str, before: &str, after: &str) -> Result<Vec<Finding>> {
        let task = Side::new(after, false, self.store.edits(before, after)?);
        let clashes = rules::left_behind(&self.store, &task)?;
        Ok(clash::gather(clashes).map(|clash| Clash::own_finding(clash, name)).collect())
    }
}
