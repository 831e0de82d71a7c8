//! Files that accede keeps in git's directories.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use accede_core::{Context, Result};
use accede_git::Repository;

/// A path under the state folder that all worktrees share.
pub(crate) fn state_path(repository: &Repository, name: impl AsRef<Path>) -> PathBuf {
    repository.common_dir.join("accede").join(name)
}

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).context(format_args!("create {}", parent.display()))
}

/// Waits for an exclusive lock on a file, which ends when the file is dropped or the process dies.
pub(crate) fn lock(path: &Path) -> Result<File> {
    create_parent(path)?;
    let file = File::options().read(true).append(true).create(true).open(path);
    file.and_then(|file| file.lock().map(|()| file)).context(format_args!("lock {}", path.display()))
}

/// Git fails on a worktree that is half registered, so adding, moving and removing take turns.
pub(crate) fn lock_worktree_list(repository: &Repository) -> Result<File> {
    lock(&state_path(repository, "worktrees.lock"))
}
