//! Reading and moving refs.

use std::path::PathBuf;

use accede_core::{Oid, Result};

use crate::{Git, Repository};

const DURABLE: [&str; 2] = ["-c", "core.fsync=committed,reference"];

impl Repository {
    /// A git command whose objects and refs are on disk when it ends. By default git syncs neither.
    pub fn durable_git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Git {
        self.git(DURABLE).args(arguments)
    }

    /// Like [`Self::durable_git`], in the main checkout. Hooks, merge drivers and remotes with relative
    /// paths are then the project's, and never those of the workspace that accede was started in.
    pub fn trusted_git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Git {
        Git::new(self.root(), DURABLE).args(arguments)
    }

    /// Moves a ref only if it still is `old`; `None` stands for "absent". Says whether it moved.
    pub fn swap_ref(&self, name: &str, old: Option<&Oid>, new: Option<&Oid>, reason: &str) -> Result<bool> {
        let git = self.durable_git(["update-ref", "-m", reason]);
        let git = match new {
            Some(new) => git.args([name, new]),
            None => git.args(["-d", name]),
        };
        match git.arg(old.map_or("", |old| old)).run() {
            Ok(_) => Ok(true),
            Err(_) if self.object_header(name)?.map(|object| object.id).as_ref() != old => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The files of which one changes whenever a ref that all worktrees share does, however refs are stored.
    pub fn files_of_ref(&self, name: &str) -> [PathBuf; 3] {
        [name, "packed-refs", "reftable/tables.list"].map(|file| self.common_dir.join(file))
    }

    /// The refs under a prefix such as `refs/heads/`, by full name.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let text = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).text()?;
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        Ok(rows.map(|(id, name)| (name.to_owned(), Oid::new(id))).collect())
    }
}
