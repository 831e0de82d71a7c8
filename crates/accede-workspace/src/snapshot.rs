//! Turning a worktree's uncommitted work into git trees, without touching the worktree or its index.

use std::path::Path;

use accede_core::{Oid, Result};
use accede_git::{Git, Repository};

use crate::scratch_index::ScratchIndex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// `None` while a merge has unresolved conflicts.
    pub staged: Option<Oid>,
    /// Every file that is not ignored, as it is on disk.
    pub files: Oid,
}

impl Snapshot {
    /// What `git add --all` would take. An edit that git is told to overlook, often a local password, stays out.
    pub fn take(tree: &Repository) -> Result<Self> {
        Self::including(tree, &[])
    }

    /// Like [`Self::take`], with these [`accede_git::hidden_edits`] too.
    pub(crate) fn including(tree: &Repository, hidden: &[String]) -> Result<Self> {
        let index = ScratchIndex::copy_from(&tree.git_dir)?;
        let git = |arguments: &[&'static str]| index.used_by(tree.durable_git(arguments.iter().copied()));
        let staged = git(&["write-tree"]).text().ok().map(Oid::new);
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !hidden.is_empty())
        {
            git(&["update-index", flag, "--"]).args(hidden).run()?;
        }
        git(&["add", "--all", "--sparse"]).run()?;
        Ok(Self { staged, files: Oid::new(git(&["write-tree"]).text()?) })
    }

    /// Only the work at some pathspecs, which are read from `directory`.
    pub fn only(&self, directory: &Path, paths: &[String]) -> Result<Self> {
        let index = ScratchIndex::empty()?;
        let git = |arguments: &[&str]| index.used_by(Git::new(directory, arguments));
        let narrow = |tree: &Oid| {
            git(&["read-tree", "HEAD"]).run()?;
            git(&["reset", "--quiet", "--no-refresh", tree, "--"]).args(paths).run()?;
            git(&["write-tree"]).text().map(Oid::new)
        };
        Ok(Self { staged: self.staged.as_ref().map(narrow).transpose()?, files: narrow(&self.files)? })
    }

    /// Takes this work out of the tree that it came from. Git refuses if any of its files has changed since.
    pub fn take_back(&self, tree: &Repository) -> Result<()> {
        let paths: Vec<String> =
            tree.diff("HEAD", &self.files)?.into_iter().map(|change| change.path).collect();
        if paths.is_empty() {
            return Ok(());
        }
        tree.git(["reset", "--quiet", "--refresh", &self.files]).paths(paths).run()?;
        tree.git(["read-tree", "-m", "-u", &self.files, "HEAD"]).run().map(drop)
    }

    /// Puts the work into a clean worktree of the same head, staged where it was staged.
    pub fn restore(&self, top: &Path) -> Result<()> {
        Git::new(top, ["read-tree", "--reset", "-u", &self.files]).run()?;
        Git::new(top, ["read-tree", "--reset", self.staged.as_deref().unwrap_or("HEAD")]).run().map(drop)
    }
}
