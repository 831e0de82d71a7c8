//! Ruling out the paths of a worktree that cannot have changed, without starting git.

mod index;
mod scan;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use index::Index;
pub use scan::Found;

/// The git directory of the worktree whose top is `top`, without starting git.
pub fn git_dir_of(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    match fs::read_to_string(&dot_git) {
        Ok(pointer) => Some(top.join(pointer.strip_prefix("gitdir: ")?.trim_end_matches(['\n', '\r']))),
        Err(_) => dot_git.is_dir().then_some(dot_git),
    }
}

/// Compares a worktree with its index. `None` if that index is not exactly `head_tree`, or is unusual.
/// `is_fresh` says that git has only just made the tree, so that only its folders need noting.
pub fn look(top: &Path, head_tree: &str, is_fresh: bool) -> Option<Found> {
    let (git_dir, head_tree) = (git_dir_of(top)?, hex::decode(head_tree).ok()?);
    let mut file = File::open(git_dir.join("index")).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let index = Index::parse(&bytes, head_tree.len()).filter(|index| index.tree == head_tree)?;

    // Each fingerprint is true on its own, so a torn, lost or outdated file only costs time.
    let memory = git_dir.join("accede-tidy-folders");
    let known = fs::read(&memory).unwrap_or_default();
    let tidy = (!is_fresh).then_some(known.as_chunks().0);
    let found = scan::scan(top, &index.entries, &rustix::fs::fstat(&file).ok()?, tidy)?;
    if found.tidy.as_flattened() != known {
        let _ = fs::write(memory, found.tidy.as_flattened());
    }
    Some(found)
}

/// Whether [`crate::hidden_edits`] could find any. `id` is any object id of the repository, for its length.
pub fn may_hide_edits(top: &Path, id: &str) -> bool {
    let bytes = git_dir_of(top).and_then(|git_dir| fs::read(git_dir.join("index")).ok()).unwrap_or_default();
    Index::parse(&bytes, id.len() / 2).is_none_or(|index| index.has_marks)
}
