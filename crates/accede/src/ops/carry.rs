//! Taking a worktree's uncommitted work along into a new workspace.

use std::path::Path;

use accede_core::{Error, Oid, Result};
use accede_workspace::Snapshot;

use crate::Caller;

pub struct Carried {
    pub head: Oid,
    work: Snapshot,
    /// Only named paths are known to be the caller's, and so are taken out of the old tree.
    is_moved: bool,
}

impl Carried {
    pub fn gather(caller: &Caller, paths: &[String]) -> Result<Self> {
        if caller.is_client() {
            return Err(Error::refused("not-served", "a server cannot carry work out of a client's tree"));
        }
        let (top, tree) = (caller.work_tree()?, caller.engine.project.repository()?);
        let (head, all) = (tree.commit("HEAD")?, Snapshot::take(tree)?);
        let work = if paths.is_empty() { all } else { all.only(&caller.directory, paths)? };
        if !paths.is_empty() && work.files == head.tree {
            return Err(Error::input(
                "nothing-to-carry",
                format!("nothing is changed at those paths in {}", top.display()),
            ));
        }
        Ok(Self { head: head.id, work, is_moved: !paths.is_empty() })
    }

    pub fn deliver(&self, caller: &Caller, path: &Path, branch: &str) -> Result<()> {
        let tree = caller.engine.project.repository()?;
        if tree.commit(&format!("refs/heads/{branch}"))?.id != self.head
            || !accede_workspace::uncommitted(path)?.is_empty()
        {
            return Err(Error::refused(
                "name-taken",
                format!("{} has work of its own, so nothing was carried", path.display()),
            ));
        }
        self.work.restore(path)?;
        if self.is_moved {
            return self.work.take_back(tree);
        }
        let from = caller.work_tree()?.display();
        caller.note(&format!(
            "{from} keeps its copy of the work, since some of it may not be yours: take your part out there"
        ));
        Ok(())
    }
}
