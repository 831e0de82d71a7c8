//! Making a workspace.
//!
//! The tree is built in a staging folder and moved into place when it is whole. So whatever a failed
//! or killed attempt leaves is ours to delete, and whatever stands at the final path is the user's.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use accede_core::{Context, Error, Oid, Result};
use accede_git::{Git, Repository, lock};
use serde::{Deserialize, Serialize};

use crate::copy;
use crate::files::create_parent;
use crate::uncommitted::note_fresh;

pub struct NewWorkspace<'a> {
    pub path: &'a Path,
    /// Without `refs/heads/`.
    pub branch: &'a str,
    /// Where to make the branch; `None` adopts one that exists.
    pub start: Option<&'a Oid>,
    /// Ignored files and folders to carry over from the main checkout, as globs.
    pub copy: &'a [String],
}

/// What an attempt is about to make, recorded first so that the next attempt can undo it.
#[derive(Serialize, Deserialize)]
struct Attempt {
    staging: PathBuf,
    new_branch: Option<(String, Oid)>,
}

/// Makes one worktree. Repeating a call that got as far as the tree keeps that tree as it is.
pub fn create(repository: &Repository, new: &NewWorkspace) -> Result<()> {
    let (Some(parent), Some(name)) = (new.path.parent(), new.path.file_name()) else {
        return Err(Error::input("bad-path", format!("{} cannot hold a workspace", new.path.display())));
    };
    let record_path = repository.state_dir().join("creating").join(name);
    let mut record = lock(&record_path)?;
    if let Ok(mut earlier) = serde_json::from_reader::<_, Attempt>(&record) {
        // A caller that saw the branch of the earlier attempt adopts it.
        earlier.new_branch.take_if(|_| new.start.is_none());
        earlier.undo(repository, new.path)?;
    }
    let doing = format!("write {}", record_path.display());
    record.set_len(0).context(&doing)?;

    let head = starting_point(repository, new)?;
    if !is_in_place(repository, new)? {
        let attempt = Attempt {
            staging: parent.join(format!(".new-{}-{}", std::process::id(), name.display())).join(name),
            new_branch: new.start.map(|start| (format!("refs/heads/{}", new.branch), start.clone())),
        };
        if new.start.is_some() && repository.resolve(&format!("refs/heads/{}", new.branch))?.is_some() {
            return Err(Error::input("branch-exists", format!("the branch {} exists already", new.branch))
                .hint(format!("choose another name, or adopt it with --branch {}", new.branch)));
        }
        record.write_all(&serde_json::to_vec(&attempt).context(&doing)?).context(&doing)?;
        let built = build(repository, new, &attempt.staging);
        match built {
            Ok(()) => attempt.remove_staging()?,
            Err(_) => attempt.undo(repository, new.path)?,
        }
        record.set_len(0).context(&doing)?;
        built?;
    }
    // As `git worktree add` calls it: from no commit to the head, a change of branch.
    let hook = Git::new(new.path, ["hook", "run", "--ignore-missing", "post-checkout", "--"]);
    hook.args([&"0".repeat(head.len()), &*head, "1"]).run().map(drop)
}

fn starting_point(repository: &Repository, new: &NewWorkspace) -> Result<Oid> {
    match new.start {
        Some(start) => Ok(start.clone()),
        None => repository
            .resolve(&format!("refs/heads/{}", new.branch))?
            .ok_or_else(|| Error::input("no-branch", format!("there is no local branch {}", new.branch))),
    }
}

/// Whether the wanted worktree stands at its path. Anything else there is an error.
fn is_in_place(repository: &Repository, new: &NewWorkspace) -> Result<bool> {
    if fs::symlink_metadata(new.path).is_err() || fs::remove_dir(new.path).is_ok() {
        return Ok(false);
    }
    if new.path.join(".git").is_file()
        && let Some(there) = Repository::discover(new.path)?
        && there.common_dir == repository.common_dir
        && there.git(["branch", "--show-current"]).text()? == new.branch
    {
        return Ok(true);
    }
    Err(Error::input("path-taken", format!("{} exists and holds something else", new.path.display()))
        .hint("move it away, or choose another name"))
}

fn build(repository: &Repository, new: &NewWorkspace, staging: &Path) -> Result<()> {
    create_parent(staging)?;
    let add = repository.git(["worktree", "add", "--quiet", "--no-checkout"]);
    let add = match new.start {
        Some(start) => add.args(["--no-track", "-b", new.branch, "--"]).arg(staging).arg(start),
        None => add.arg("--").arg(staging).arg(new.branch),
    };
    repository.lock_worktree_list().and_then(|_turn| add.run())?;

    let checkout =
        ["-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
    Git::new(staging, checkout).run()?;
    note_fresh(staging, &repository.commit(&format!("refs/heads/{}", new.branch))?.tree);
    copy::carry_ignored(repository.root(), staging, new.copy)?;

    let _turn = repository.lock_worktree_list()?;
    repository.git(["worktree", "move", "--"]).args([staging, new.path]).run().map(drop)
}

impl Attempt {
    fn undo(&self, repository: &Repository, path: &Path) -> Result<()> {
        let _turn = repository.lock_worktree_list()?;
        if path.join(".git").is_file() {
            // The tree was moved into place, perhaps without git noting where.
            repository.git(["worktree", "repair"]).arg(path).run()?;
            return self.remove_staging();
        }
        // By hand, because git cannot remove a worktree that it had only begun to register.
        let folder = self.staging.parent().and_then(Path::file_name).unwrap_or_default();
        for entry in fs::read_dir(repository.common_dir.join("worktrees")).into_iter().flatten().flatten() {
            let target = fs::read_to_string(entry.path().join("gitdir")).unwrap_or_default();
            if Path::new(&target).iter().any(|component| component == folder) {
                fs::remove_dir_all(entry.path()).context("unregister an unfinished workspace")?;
            }
        }
        self.remove_staging()?;
        if let Some((branch, start)) = &self.new_branch {
            repository.swap_ref(branch, Some(start), None, "accede: undo an unfinished start")?;
        }
        Ok(())
    }

    fn remove_staging(&self) -> Result<()> {
        match self.staging.parent().filter(|folder| folder.exists()) {
            Some(folder) => fs::remove_dir_all(folder).context(format_args!("remove {}", folder.display())),
            None => Ok(()),
        }
    }
}
