//! Uncommitted work as a tree, made without touching the worktree's own index.

use std::fs;
use std::path::Path;

use accede_core::{Context, Oid, Result};
use accede_git::Git;

use accede_git::git_dir_of;

/// Larger files are left as they were staged: storing each version of them would fill the disk.
const LARGEST_FILE: u64 = 2 << 20;

/// The tree that the worktree at `top` would commit if `paths` were staged.
pub fn uncommitted_tree(top: &Path, paths: &[String]) -> Result<Oid> {
    let git_dir =
        git_dir_of(top).ok_or("it is no worktree").context(format_args!("read {}", top.display()))?;
    let scratch = tempfile::tempdir().context("make a scratch index")?;
    let index = scratch.path().join("index");
    copy_with_time(&git_dir.join("index"), &index).context("copy the index")?;
    let is_small = |path: &&String| {
        top.join(path).symlink_metadata().map_or(true, |file| !file.is_dir() && file.len() <= LARGEST_FILE)
    };
    let listed: String = paths.iter().filter(is_small).map(|path| format!("{path}\0")).collect();
    let git = |arguments: &[&str]| {
        Git::new(top, ["-c", "core.splitIndex=false"]).args(arguments).env("GIT_INDEX_FILE", &index)
    };
    git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).stdin(listed).run()?;
    git(&["write-tree"]).text().map(Oid::new)
}

/// Git looks into a file that is no older than the index. Under a newer index, an edit of the same size could pass unseen.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let (mut original, mut copy) = (fs::File::open(from)?, fs::File::create(to)?);
    std::io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}
