//! Who is here: every worktree of the repository, ours or not. Looking writes to none of them.

use std::fs;
use std::path::PathBuf;

use accede_core::Result;
use accede_git::{Repository, Worktree};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::holder::{TreeLock, Warning};
use crate::presence::Liveness;
use crate::processes::{Processes, RunningProcess};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Tree {
    pub path: PathBuf,
    /// `None` where the head is detached.
    pub branch: Option<String>,
    /// The agent that it belongs to.
    pub holder: Option<String>,
    /// `running` if its holder or any process works there, and `gone` only on proof.
    pub liveness: Liveness,
    pub processes: Vec<RunningProcess>,
    /// When its holder took it or, with none, when it was made, as an RFC 3339 time.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    pub warnings: Vec<Warning>,
    /// Why it or its lock cannot be read.
    pub problem: Option<String>,
}

pub fn list_trees(repository: &Repository) -> Result<Vec<Tree>> {
    let running = Processes::working_folders()?;
    let describe = |Worktree { path, branch }| {
        let read = TreeLock::of(&path).and_then(|lock| Ok((lock.holder()?, lock.warnings()?)));
        let problem = read
            .as_ref()
            .err()
            .map(|error| [std::slice::from_ref(&error.message), &error.hints[..]].concat().join("; "));
        let (holder, warnings) = read.unwrap_or_default();
        let processes = running.within(&path);
        let made =
            || fs::metadata(path.join(".git")).and_then(|made| made.created().or(made.modified())).ok();
        Tree {
            liveness: match processes.is_empty() {
                true => {
                    Liveness::of(repository, holder.as_ref().and_then(|holder| holder.presence.as_deref()))
                }
                false => Liveness::Running,
            },
            since: holder.as_ref().map(|holder| holder.since).or_else(|| made()?.try_into().ok()),
            holder: holder.map(|holder| holder.actor.name),
            path,
            branch: branch.map(|branch| branch.replacen("refs/heads/", "", 1)),
            processes,
            warnings,
            problem,
        }
    };
    let is_bare = |tree: &Worktree| tree.path == repository.common_dir;
    Ok(repository.worktrees()?.into_iter().filter(|tree| !is_bare(tree)).map(describe).collect())
}
