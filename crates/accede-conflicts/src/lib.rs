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

use std::collections::BTreeSet;

use accede_core::{Change, Finding, Result};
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
    /// The trunk when the change began, if the change has since merged or rebased onto a later one.
    /// Taking the trunk in repairs nothing, so the change is judged against all that came after.
    pub started: Option<&'a str>,
    pub trunk: &'a str,
    pub change: &'a str,
    pub merged: &'a str,
}

/// One side's work, read once to be compared with many others.
pub struct Draft<'a> {
    side: Side<'a>,
    paths: BTreeSet<String>,
}

impl Draft<'_> {
    pub fn touches(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        !self.paths.is_disjoint(&other.paths)
    }
}

/// Names the unit or ref that changed a path on the trunk's side, given the path and the subject.
pub trait Behind: Fn(&str, &str) -> Result<String> {}

impl<F: Fn(&str, &str) -> Result<String>> Behind for F {}

/// Keeps what it has read and parsed, so use one for a whole batch and then drop it.
///
/// Findings come with those that block first. The hint of each is its repair, as a phrase.
pub struct Detector<'a> {
    store: Store<'a>,
}

impl<'a> Detector<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        Self { store: Store::new(repository) }
    }

    /// What is sound on each side and broken in their merge.
    pub fn between(&self, merge: Merged, behind: impl Behind) -> Result<Vec<Finding>> {
        if merge.started.unwrap_or(merge.base) == merge.trunk || merge.base == merge.change {
            return Ok(Vec::new());
        }
        let (store, repository) = (&self.store, self.store.repository);
        let change = Side::new(merge.change, store.edits(repository.diff(merge.trunk, merge.merged)?)?);
        if change.edits.is_empty() {
            return Ok(Vec::new());
        }
        let mut brought = repository.diff(merge.started.unwrap_or(merge.change), merge.merged)?;
        if let Some(started) = merge.started {
            let theirs = paths(&repository.diff(started, merge.trunk)?);
            brought.retain(|change| theirs.contains(&change.path));
        }
        let trunk = Side::new(merge.trunk, store.edits(brought)?);
        self.judge(&trunk, &change, Some(merge.base), merge.name, behind)
    }

    pub fn draft<'b>(&self, base: &str, tree: &'b str) -> Result<Draft<'b>> {
        let changes = self.store.repository.diff(base, tree)?;
        Ok(Draft { paths: paths(&changes), side: Side::new(tree, self.store.edits(changes)?) })
    }

    /// Like [`Self::between`] for drafts that do not overlap, which need no merge.
    pub fn alongside(
        &self,
        trunk: &Draft,
        change: &Draft,
        name: &str,
        behind: impl Behind,
    ) -> Result<Vec<Finding>> {
        self.judge(&trunk.side, &change.side, None, name, behind)
    }

    /// The values that one task changes in code and leaves in configuration, or the reverse.
    pub fn left_behind(&self, name: &str, before: &str, after: &str) -> Result<Vec<Finding>> {
        let task = self.draft(before, after)?;
        let clashes = rules::left_behind(&self.store, &task.side)?;
        Ok(clash::gather(clashes).map(|clash| Clash::own_finding(clash, name)).collect())
    }

    fn judge(
        &self,
        trunk: &Side,
        change: &Side,
        base: Option<&str>,
        name: &str,
        behind: impl Behind,
    ) -> Result<Vec<Finding>> {
        let forward = Direction { store: &self.store, mover: trunk, user: change, trunk_moved: true };
        let backward = Direction { mover: change, user: trunk, trunk_moved: false, ..forward };
        let mut clashes = rules::either_way(forward, base)?;
        clashes.extend(rules::one_way(forward)?);
        clashes.extend(rules::one_way(backward)?);
        clash::gather(clashes).map(|clash| clash.finding(name, trunk, &behind)).collect()
    }
}

fn paths(changes: &[Change]) -> BTreeSet<String> {
    changes.iter().map(|change| change.path.clone()).collect()
}
