//! Edits that `git status` does not show, because the file is marked as unchanged or as not checked out.

use std::path::Path;

use accede_core::Result;

use crate::Git;

/// The hidden edits in the worktree whose top is `top`, at the given paths or anywhere.
pub fn hidden_edits(top: &Path, paths: &[&str]) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    for row in Git::new(top, ["ls-files", "-v", "--stage", "-z"]).paths(paths).fields()? {
        let Some((details, path)) = row.split_once('\t').filter(|_| row.starts_with(['h', 'S', 's'])) else {
            continue;
        };
        if top.join(path).is_file() && !details.contains(&Git::new(top, ["hash-object", "--", path]).text()?)
        {
            edited.push(path.to_owned());
        }
    }
    Ok(edited)
}
