//! Uncommitted work as a tree, made without touching the worktree's own index.

use std::path::Path;

use accede_core::{Context, Oid, Result};
use accede_git::{Git, git_dir_of};

use crate::scratch_index::ScratchIndex;

/// Larger files are left as they were staged: storing each version of them would fill the disk.
const LARGEST_FILE: u64 = 2 << 20;

/// The tree that the worktree at `top` would commit if `paths` were staged.
pub fn uncommitted_tree(top: &Path, paths: &[String]) -> Result<Oid> {
    let git_dir =
        git_dir_of(top).ok_or("it is no worktree").context(format_args!("read {}", top.display()))?;
    let index = ScratchIndex::copy_from(&git_dir)?;
    let is_small = |path: &&String| {
        top.join(path).symlink_metadata().map_or(true, |file| !file.is_dir() && file.len() <= LARGEST_FILE)
    };
    let listed: String = paths.iter().filter(is_small).map(|path| format!("{path}\0")).collect();
    let git =
        |arguments: &[&str]| index.used_by(Git::new(top, ["-c", "core.splitIndex=false"]).args(arguments));
    git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).stdin(listed).run()?;
    git(&["write-tree"]).text().map(Oid::new)
}
