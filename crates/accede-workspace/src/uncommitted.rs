//! What a worktree holds that no commit does.

use std::path::Path;

use accede_core::Result;
use accede_git::Git;

/// The staged, unstaged and untracked paths of the worktree whose top is `path`. Writes nothing.
pub fn uncommitted(path: &Path) -> Result<Vec<String>> {
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
    let rows = Git::new(path, status).fields()?;
    let mut paths: Vec<String> = rows.iter().filter_map(|row| row.get(3..)).map(str::to_owned).collect();
    paths.sort();
    paths.dedup();
    Ok(paths)
}
