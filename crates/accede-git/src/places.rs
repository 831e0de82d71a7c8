//! Where a repository's worktrees and hooks are, and where accede keeps its own things.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use accede_core::{Context, Oid, Result};

use crate::Repository;

pub struct Worktree {
    pub path: PathBuf,
    /// The full name of the branch that is checked out there.
    pub branch: Option<String>,
}

impl Repository {
    /// The folder for state that all worktrees share.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("accede")
    }

    /// The folder for workspaces and the check tree. It is beside the checkout, because inside it
    /// tools that search upward would find the checkout's files.
    pub fn home(&self) -> PathBuf {
        self.root().with_added_extension("work")
    }

    /// Git fails on a worktree that is half registered, so adding, moving and removing take turns.
    pub fn lock_worktree_list(&self) -> Result<File> {
        lock(&self.state_dir().join("worktrees.lock"))
    }

    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let _turn = self.lock_worktree_list()?;
        let mut worktrees: Vec<Worktree> = Vec::new();
        for field in self.git(["worktree", "list", "--porcelain", "-z"]).fields()? {
            match (field.split_once(' '), worktrees.last_mut()) {
                (Some(("worktree", path)), _) => worktrees.push(Worktree { path: path.into(), branch: None }),
                (Some(("branch", branch)), Some(worktree)) => worktree.branch = Some(branch.to_owned()),
                _ => {}
            }
        }
        Ok(worktrees)
    }

    /// Registers an empty, detached worktree of accede's own, deleting whatever stands at `path`.
    pub fn add_scratch_worktree(&self, path: &Path, commit: &Oid) -> Result<()> {
        if path.exists() {
            fs::remove_dir_all(path).context(format_args!("remove {}", path.display()))?;
        }
        let _turn = self.lock_worktree_list()?;
        let add = ["worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--detach", "--"];
        self.git(add).arg(path).arg(commit).run().map(drop)
    }

    /// Whether a hook may be installed. It saves starting git only to learn that there is none.
    pub fn may_have_hook(&self, name: &str) -> Result<bool> {
        Ok(self.common_dir.join("hooks").join(name).exists() || self.config("core.hookspath")?.is_some())
    }
}

/// Waits for an exclusive lock on a file, which ends when the file is dropped or the process dies.
pub fn lock(path: &Path) -> Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| File::options().read(true).append(true).create(true).open(path))
        .and_then(|file| file.lock().map(|()| file))
        .context(format_args!("lock {}", path.display()))
}
