//! Keeping a checkout of the trunk in step with it, and never at the cost of a person's edits.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use accede_core::{Change, Code, Finding, Oid, Result};
use accede_git::{Git, Repository, Worktree, git_dir_of, hidden_edits, may_hide_edits};

use super::GitTrunk;
use crate::queue::Pause;

/// Past this many paths, asking git about the whole tree is cheaper than naming them.
const MOST_NAMED: usize = 200;
/// Editors lock the index for moments, to refresh it.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

impl GitTrunk<'_> {
    pub(super) fn checkouts(&self) -> Result<Vec<PathBuf>> {
        Ok(self.worktrees()?.into_iter().filter(|tree| self.is_on(tree)).map(|tree| tree.path).collect())
    }

    /// The worktrees that a move of the trunk could concern.
    fn worktrees(&self) -> Result<Vec<Worktree>> {
        if self.is_remote() { Ok(Vec::new()) } else { self.repository.worktrees() }
    }

    fn is_on(&self, tree: &Worktree) -> bool {
        tree.branch.as_ref() == Some(&self.branch) && tree.path.join(".git").exists()
    }

    /// A rebase detaches the head, and `git rebase --abort` puts the branch back whatever has landed since.
    fn is_rebased_in(&self, tree: &Worktree) -> bool {
        let git_dir = tree.branch.is_none().then(|| git_dir_of(&tree.path)).flatten();
        git_dir.is_some_and(|git_dir| {
            let names = ["rebase-merge/head-name", "rebase-apply/head-name"].map(|file| git_dir.join(file));
            names.iter().flat_map(fs::read_to_string).any(|name| name.trim_end() == self.branch)
        })
    }

    /// A `trunk-busy` finding for each path that landing `changes` would overwrite in a checkout,
    /// and one with no path for a checkout that cannot follow at all.
    pub fn busy(&self, changes: &[Change]) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let worktrees = self.worktrees()?;
        for tree in worktrees.iter().filter(|tree| self.is_rebased_in(tree)) {
            let message = format!("{} is being rebased in {}", self.name, tree.path.display());
            let finding = Finding::block(Code::TrunkBusy, &self.name, message);
            findings.push(finding.hint("finish or abort that rebase, then: accede land"));
        }
        for checkout in worktrees.into_iter().filter(|tree| self.is_on(tree)).map(|tree| tree.path) {
            if let Some(lock) = lasting_lock(&checkout)? {
                let message = format!("a git command is at work in {}", checkout.display());
                let hint =
                    format!("finish it or, if none runs, remove {}; then: accede land", lock.display());
                findings.push(Finding::block(Code::TrunkBusy, &self.name, message).hint(hint));
            }
            for path in overlap(&checkout, changes)? {
                let message =
                    format!("landing would overwrite uncommitted work on {path} in {}", checkout.display());
                let finding = Finding::block(Code::TrunkBusy, &path, message).at(path, None);
                findings.push(finding.hint("commit, move or undo that work, then: accede land"));
            }
        }
        Ok(findings)
    }
}

/// Waits a little for the checkout's index to be free, and gives its lock if it is not.
fn lasting_lock(checkout: &Path) -> Result<Option<PathBuf>> {
    let lock = match checkout.join(".git") {
        folder if folder.is_dir() => folder.join("index.lock"),
        _ => Git::new(checkout, ["rev-parse", "--path-format=absolute", "--git-path", "index.lock"])
            .text()?
            .into(),
    };
    let (started, mut pause) = (Instant::now(), Pause::default());
    while lock.exists() && started.elapsed() < LOCK_PATIENCE {
        pause.wait();
    }
    Ok(lock.exists().then_some(lock))
}

/// The changed paths at which a checkout holds something that git does not.
fn overlap(checkout: &Path, changes: &[Change]) -> Result<BTreeSet<String>> {
    let paths: BTreeSet<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let mut busy = BTreeSet::new();
    if paths.is_empty() {
        return Ok(busy);
    }
    // A name that is not UTF-8 can only be recognised in a full listing.
    let is_nameable = paths.iter().all(|path| !path.contains(char::REPLACEMENT_CHARACTER));
    let status = Git::new(checkout, ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"]);
    let status = if is_nameable { status.arg("-uno") } else { status.args(["-uall", "--ignored"]) };
    let rows = status.paths(paths.iter().filter(|_| is_nameable && paths.len() <= MOST_NAMED)).fields()?;
    busy.extend(
        rows.iter().filter_map(|row| row.get(3..)).filter(|path| paths.contains(path)).map(String::from),
    );
    busy.extend(hidden(checkout, changes)?);
    busy.extend(in_the_way(checkout, changes)?);
    Ok(busy)
}

/// The changed paths with an edit that neither `git status` nor `git diff` shows.
fn hidden(checkout: &Path, changes: &[Change]) -> Result<Vec<String>> {
    if !changes.iter().find_map(|change| change.old.as_ref()).is_some_and(|id| may_hide_edits(checkout, id)) {
        return Ok(Vec::new());
    }
    let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let mut edited = hidden_edits(checkout, if paths.len() <= MOST_NAMED { &paths } else { &[] })?;
    edited.retain(|path| paths.contains(&path.as_str()));
    Ok(edited)
}

/// The new paths where an untracked or ignored file stands. Git would overwrite the ignored ones.
fn in_the_way(checkout: &Path, changes: &[Change]) -> Result<Vec<String>> {
    let removed: BTreeSet<&str> =
        changes.iter().filter(|change| change.new.is_none()).map(|change| change.path.as_str()).collect();
    let is_folder = |path: &str| fs::symlink_metadata(checkout.join(path)).ok().map(|found| found.is_dir());
    let mut paths = Vec::new();
    for Change { path, .. } in changes.iter().filter(|change| change.old.is_none()) {
        let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let file = parents.chain([path.as_str()]).find(|step| is_folder(step) == Some(false));
        let blocked = match file {
            Some(file) => !removed.contains(file),
            None if is_folder(path).is_some() => {
                !Git::new(checkout, ["ls-files", "--others", "--directory", "--no-empty-directory"])
                    .paths([path])
                    .run()?
                    .is_empty()
            }
            None => false,
        };
        paths.extend(blocked.then(|| path.clone()));
    }
    Ok(paths)
}

pub(super) fn follow(repository: &Repository, checkout: &Path, old: &Oid, new: &Oid) -> Result<()> {
    let changes = repository.diff(old, new)?;
    lasting_lock(checkout)?;
    let whole = || Git::new(checkout, ["read-tree", "-m", "-u", "--no-recurse-submodules", old, new]).run();
    if !in_the_way(checkout, &changes)?.is_empty() || whole().is_err() {
        follow_around_edits(checkout, &changes, old, new).map_err(|error| {
            error
                .hint(format!("the trunk has moved, but not its checkout in {}", checkout.display()))
                .hint("clear the cause, then finish with: accede land")
        })?;
    }
    if repository.may_have_hook("post-merge")? {
        // As after `git merge`, its verdict changes nothing.
        Git::new(checkout, ["hook", "run", "--ignore-missing", "post-merge", "--", "0"]).output()?;
    }
    Ok(())
}

/// For a checkout that was edited after Decide, or half updated before a crash. Only a file
/// that is exactly its old version, or the start of its new one, is replaced; any other stays, and shows as an edit.
fn follow_around_edits(checkout: &Path, changes: &[Change], old: &Oid, new: &Oid) -> Result<()> {
    let differing = |arguments: &[&str]| -> Result<BTreeSet<String>> {
        let git = Git::new(checkout, ["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff"]);
        Ok(git.args(arguments).arg("--").fields()?.into_iter().collect())
    };
    let (staged, mut edited) = (differing(&["--cached", old])?, differing(&[old])?);
    edited.extend(hidden(checkout, changes)?);
    let occupied: BTreeSet<String> = in_the_way(checkout, changes)?.into_iter().collect();
    let unstaged = changes.iter().filter(|change| !staged.contains(&change.path));
    let is_kept = |change: &&Change| {
        let differs = occupied.contains(&change.path)
            || (edited.contains(&change.path) && checkout.join(&change.path).exists());
        differs && !is_half_written(checkout, &change.path, new)
    };
    let (kept, replaced): (Vec<&Change>, Vec<&Change>) = unstaged.partition(is_kept);
    for (changes, command) in [(replaced, &["checkout", "--no-overlay"][..]), (kept, &["reset"][..])] {
        let paths: String = changes.iter().map(|change| format!(":(top,literal){}\0", change.path)).collect();
        if !paths.is_empty() {
            let git = Git::new(checkout, command).args([
                "--quiet",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
                new,
            ]);
            git.stdin(paths).run()?;
        }
    }
    Ok(())
}

/// A full disk or a kill can cut git's write short. Kept as an edit, the stump might be committed.
fn is_half_written(checkout: &Path, path: &str, new: &Oid) -> bool {
    let whole = || Git::new(checkout, ["cat-file", "--filters", &format!("{new}:{path}")]).run();
    fs::read(checkout.join(path)).is_ok_and(|written| whole().is_ok_and(|whole| whole.starts_with(&written)))
}
