//! A copy of a worktree's index, in which to stage work without touching the real one.

use std::fs::File;
use std::path::Path;

use accede_core::{Context, Result};
use accede_git::Git;
use tempfile::TempDir;

pub struct ScratchIndex(TempDir);

impl ScratchIndex {
    pub fn empty() -> Result<Self> {
        tempfile::tempdir().map(Self).context("make a scratch index")
    }

    pub fn copy_from(git_dir: &Path) -> Result<Self> {
        let (scratch, index) = (Self::empty()?, git_dir.join("index"));
        let copy = || {
            let (mut original, mut copy) =
                (File::open(&index)?, File::create(scratch.0.path().join("index"))?);
            std::io::copy(&mut original, &mut copy)?;
            // Git looks into a file that is no older than the index. Under a newer one, an edit could pass unseen.
            copy.set_modified(original.metadata()?.modified()?)
        };
        copy().context(format_args!("copy {}", index.display()))?;
        Ok(scratch)
    }

    pub fn used_by(&self, git: Git) -> Git {
        git.env("GIT_INDEX_FILE", self.0.path().join("index"))
    }
}
