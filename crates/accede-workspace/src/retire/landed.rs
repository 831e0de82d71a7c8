//! Whether a branch's work is on the trunk, under its own commits or squashed.

use accede_core::{Oid, Result};
use accede_git::{Merge, Repository};

/// Past this many trunk commits to the same files, a squash goes unrecognised and the branch is kept.
const MOST_CANDIDATES: usize = 200;

pub fn has_landed(repository: &Repository, head: &Oid, trunk: &Oid) -> Result<bool> {
    let Some(base) = repository.merge_base(head, trunk)? else { return Ok(false) };
    if base == *head {
        return Ok(true);
    }
    // A squash is a trunk commit to which merging the branch adds nothing. The tip cannot tell,
    // since the same lines may have changed again.
    let changes = repository.diff(&base, head)?;
    if changes.is_empty() {
        return Ok(false);
    }
    let candidates = repository.git(["rev-list", "--first-parent", "--reverse", &format!("{base}..{trunk}")]);
    let candidates =
        candidates.paths(changes.iter().take(MOST_CANDIDATES).map(|change| &change.path)).text()?;
    for candidate in candidates.lines().take(MOST_CANDIDATES).chain([&**trunk]) {
        if matches!(repository.merge(candidate, head)?, Merge::Clean(tree) if tree == repository.commit(candidate)?.tree)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
