//! What work branches have done to items that the trunk does not show yet.

use std::collections::BTreeMap;

use accede_core::{Oid, Result};
use accede_git::Repository;

use super::file::{ITEM_FOLDER, item_name};

/// For each item, the branches that changed its file, with the file as they last left it; `None` if deleted.
pub type BranchEdits = BTreeMap<String, BTreeMap<String, Option<Oid>>>;

/// One walk over all unlanded commits. Only those that change an item cost a pass over the folder.
pub fn branch_edits(repository: &Repository, trunk: &Oid) -> Result<BranchEdits> {
    let fields = repository
        .git([
            "log",
            "-z",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--no-merges",
            "--full-history",
            "--date-order",
        ])
        .args(["--no-show-signature", "--no-follow", "--source", "--format=%S"])
        .args([
            "--exclude=accede/recovered/*",
            "--branches",
            "--exclude=*/HEAD",
            "--remotes",
            &format!("^{trunk}"),
        ])
        .paths([ITEM_FOLDER])
        .fields()?;
    let mut edits = BranchEdits::new();
    let (mut fields, mut branch) = (fields.iter(), "");
    while let Some(field) = fields.next() {
        let Some(change) = field.trim_start().strip_prefix(':') else {
            branch = without_remote(repository, field)?;
            continue;
        };
        let file = fields.next().and_then(|path| path.strip_prefix(ITEM_FOLDER)?.strip_prefix('/'));
        if let (Some(item), [.., new, status]) =
            (file.and_then(item_name), &change.split(' ').collect::<Vec<_>>()[..])
        {
            let newest = edits.entry(item.to_owned()).or_default().entry(branch.to_owned());
            newest.or_insert_with(|| (*status != "D").then(|| Oid::new(*new)));
        }
    }
    Ok(edits)
}

/// A branch and its copy on a remote are the same work.
fn without_remote<'a>(repository: &Repository, branch: &'a str) -> Result<&'a str> {
    Ok(match branch.split_once('/') {
        Some((remote, name)) if repository.config(&format!("remote.{remote}.url"))?.is_some() => name,
        _ => branch,
    })
}
