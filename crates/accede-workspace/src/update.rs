//! Committing in a workspace, and bringing the trunk into it.

use std::fs;
use std::path::Path;

use accede_core::{Error, Oid, Result};
use accede_git::{Git, git_dir_of};

use crate::copy::refuse_exposed;
use crate::files::{open_tree, remove_if_present};
use crate::{Processes, uncommitted};

/// Refuses a workspace whose HEAD is only a stop on the way, and so holds part of the work.
pub fn require_finished(path: &Path) -> Result<()> {
    let Some(git_dir) = git_dir_of(path) else { return Ok(()) };
    let operations = [
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase or am"),
        ("sequencer", "cherry-pick or revert"),
        ("BISECT_LOG", "bisect"),
    ];
    match operations.iter().find(|(marker, _)| git_dir.join(marker).exists()) {
        Some((_, operation)) => {
            Err(Error::refused("unfinished", format!("a git {operation} is half done in {}", path.display()))
                .hint("finish or abort it (git status says how), then submit again"))
        }
        None => Ok(()),
    }
}

/// Commits all uncommitted work, if there is any, as `git commit` would by hand.
pub fn commit_all(path: &Path, message: &str) -> Result<()> {
    commit_found(path, &uncommitted(path)?, message)
}

/// Like [`commit_all`], for a caller that has just `found` what is [`uncommitted`].
pub fn commit_found(path: &Path, found: &[String], message: &str) -> Result<()> {
    // Adding a conflicted file tells git that it is resolved, markers and all.
    let has_markers = |file: &String| {
        let text = fs::read(path.join(file)).unwrap_or_default();
        text.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<< "))
    };
    let conflicts = conflicted(path)?;
    let unresolved: Vec<String> = conflicts.iter().filter(|file| has_markers(file)).cloned().collect();
    if !unresolved.is_empty() {
        let message = format!("conflict markers remain in {}", unresolved.join(", "));
        return Err(Error::refused("unresolved-conflict", message).hint("resolve them, then submit again"));
    }
    refuse_untouched(path, &conflicts)?;
    // Git would commit only a pointer to such a folder, and its files would exist nowhere else.
    if let Some(nested) = found.iter().find(|name| name.ends_with('/')) {
        return Err(Error::refused("nested-repository", format!("{nested} is a git repository of its own"))
            .hint(format!(
                "remove {nested}.git to commit its files, or ignore it, or add it as a submodule"
            )));
    }
    refuse_exposed(path, found)?;
    Git::new(path, ["add", "--all"]).run()?;
    // The index nearly always settles it, which spares a look at every file.
    let is_staged =
        Git::new(path, ["diff-index", "--cached", "--quiet", "HEAD", "--"]).output()?.code == Some(1);
    if !is_staged && uncommitted(path)?.is_empty() && !is_merging(path)? {
        return Ok(());
    }
    commit(Git::new(path, ["commit", "--quiet", "--file=-"]), message)
}

/// A binary or deleted file's conflict has no markers. Left as the merge made it, one side's change would be dropped.
fn refuse_untouched(path: &Path, conflicts: &[String]) -> Result<()> {
    if conflicts.is_empty() {
        return Ok(());
    }
    let edited = Git::new(path, ["diff", "--name-only", "-z", "--no-renames", "AUTO_MERGE", "--"]).fields();
    let Some(file) = edited.ok().and_then(|edited| conflicts.iter().find(|file| !edited.contains(file)))
    else {
        return Ok(());
    };
    Err(Error::refused(
        "unresolved-conflict",
        format!("both sides changed {file}, and nobody has chosen between them"),
    )
    .hint(
        "keep it as it is with git add, take the trunk's with git checkout --theirs, or drop it with git rm",
    ))
}

/// Commits one file as it now is, or its removal, and leaves all other work where it is.
pub fn commit_path(top: &Path, file: &str, message: &str, runs_hooks: bool) -> Result<()> {
    if top.join(file).exists() {
        Git::new(top, ["add"]).paths([file]).run()?;
    }
    let git = Git::new(top, ["commit", "--quiet", "--file=-", "--only"]);
    commit(git.args((!runs_hooks).then_some("--no-verify")).paths([file]), message)
}

fn commit(git: Git, message: &str) -> Result<()> {
    let output = git.as_caller().stdin(message).output()?;
    match output.code {
        Some(0) => Ok(()),
        _ => {
            let said = format!("{}{}", String::from_utf8_lossy(&output.stdout), output.stderr);
            Err(Error::refused("commit-refused", format!("git did not commit: {}", said.trim())))
        }
    }
}

/// Merges the trunk into the workspace. Returns the conflicted paths, left for the author to resolve.
pub fn update(path: &Path, trunk: &Oid, trunk_name: &str) -> Result<Vec<String>> {
    let conflicts = conflicted(path)?;
    if !conflicts.is_empty() {
        return Ok(conflicts);
    }
    if is_merging(path)? {
        return Err(
            Error::refused("merging", "an earlier merge is resolved but not committed").hint("git commit")
        );
    }
    refuse_to_overwrite(path, trunk)?;
    // Options that override any `merge.ff=only` or `merge.autoStash`, which would use the shared stash.
    let merge = Git::new(path, ["merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit"]);
    let output =
        merge.as_caller().args(["--no-autostash", "-m", &format!("Merge {trunk_name}"), trunk]).output()?;
    let conflicts = conflicted(path)?;
    if output.code == Some(0) || !conflicts.is_empty() {
        return Ok(conflicts);
    }
    // Git's advice is to stash, which an agent may not.
    let said = output.stderr.split("\nPlease commit your changes or stash").next().unwrap_or_default();
    let error = Error::refused("update-refused", format!("git did not merge {trunk_name}: {said}"));
    Err(match uncommitted(path)?.is_empty() {
        true => error,
        false => error.hint("commit your work first: git add -A && git commit, then accede update"),
    })
}

/// Git refuses to overwrite edits and untracked files, but overwrites ignored files silently.
fn refuse_to_overwrite(path: &Path, trunk: &Oid) -> Result<()> {
    let range = format!("HEAD...{trunk}");
    let added =
        Git::new(path, ["diff", "--name-only", "-z", "--no-renames", "--diff-filter=A", &range]).fields()?;
    let in_the_way = |file: &String| {
        let exists = |place: &&Path| fs::symlink_metadata(path.join(place)).is_ok();
        let place = Path::new(file).ancestors().find(exists)?;
        (place == Path::new(file) || !path.join(place).is_dir()).then(|| place.to_string_lossy().into_owned())
    };
    let present: Vec<String> = added.iter().filter_map(in_the_way).collect();
    if present.is_empty() {
        return Ok(());
    }
    let list = Git::new(path, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]);
    let ignored = list.paths(present).fields()?;
    match ignored.is_empty() {
        true => Ok(()),
        false => {
            let message = format!("the trunk would overwrite ignored files: {}", ignored.join(", "));
            Err(Error::refused("update-refused", message).hint("move them away, then accede update"))
        }
    }
}

fn conflicted(path: &Path) -> Result<Vec<String>> {
    let rows = Git::new(path, ["ls-files", "--unmerged", "-z"]).fields()?;
    let mut paths: Vec<String> =
        rows.iter().filter_map(|row| Some(row.split_once('\t')?.1.to_owned())).collect();
    paths.dedup();
    Ok(paths)
}

fn is_merging(path: &Path) -> Result<bool> {
    Ok(Git::new(path, ["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]).answer()?.is_some())
}

/// Removes the lock files that git leaves in a workspace when it is killed, if nothing works there any more.
pub fn clear_dead_locks(top: &Path, branch: &str) -> Result<()> {
    let tree = open_tree(top)?;
    let own = ["index", "HEAD", "ORIG_HEAD", "AUTO_MERGE"].map(|name| tree.git_dir.join(name));
    let files = own.into_iter().chain([tree.common_dir.join("refs/heads").join(branch)]);
    let locks: Vec<_> =
        files.map(|file| file.with_added_extension("lock")).filter(|lock| lock.exists()).collect();
    if locks.is_empty() || !Processes::list()?.within(top).is_empty() {
        return Ok(());
    }
    locks.iter().try_for_each(|lock| remove_if_present(lock))
}
