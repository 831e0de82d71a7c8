//! Merging and committing in memory, with no index and no worktree.

use accede_core::{Error, Oid, Result};

use crate::Repository;
use crate::command::fields_of;

pub enum Merge {
    /// The merged tree.
    Clean(Oid),
    /// The paths that git could not merge.
    Conflicts(Vec<String>),
}

impl Repository {
    /// Merges two commits. Merge drivers are chosen by the attributes of `ours`.
    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let output = self
            .trusted_git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs])
            .env("GIT_ATTR_SOURCE", ours)
            .output()?;
        let mut fields = fields_of(&output.stdout).into_iter();
        match (output.code, fields.next()) {
            (Some(0), Some(tree)) => Ok(Merge::Clean(Oid::new(tree))),
            (Some(1), Some(_)) => Ok(Merge::Conflicts(fields.collect())),
            _ if self.merge_base(ours, theirs)?.is_none() => Err(self.unrelated(ours, theirs)),
            _ => Err(Error::failed("git", format!("git could not merge: {}", output.stderr))),
        }
    }

    /// The error for two commits with no common ancestor here.
    pub fn unrelated(&self, one: &str, other: &str) -> Error {
        let error = Error::input("unrelated-history", format!("{one} and {other} share no history"));
        match self.is_shallow() {
            true => error.hint("this clone is shallow: git fetch --unshallow"),
            false => error,
        }
    }

    /// Makes a commit as the user would: under their name, and signed if `commit.gpgSign` says so.
    /// `author` is a commit's `author` line, to credit someone else.
    pub fn commit_tree(
        &self,
        tree: &str,
        parents: &[&Oid],
        message: &str,
        author: Option<&str>,
    ) -> Result<Oid> {
        let mut git = self.durable_git(["commit-tree", tree]).stdin(message);
        for parent in parents {
            git = git.args(["-p", parent]);
        }
        if self.config_flag("commit.gpgsign")? {
            git = git.arg("-S");
        }
        if let Some((name, rest)) = author.and_then(|author| author.split_once(" <")) {
            let email = rest.split('>').next().unwrap_or_default();
            git = git.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
        }
        Ok(Oid::new(git.text()?))
    }

    /// Makes a commit that will never be published, so it needs no identity and no signature.
    pub fn scratch_commit(&self, tree: &str, parents: &[&Oid], message: &str) -> Result<Oid> {
        let git =
            self.git(["-c", "user.name=accede", "-c", "user.email=accede@invalid", "commit-tree", tree]);
        let git = parents.iter().fold(git, |git, parent| git.args(["-p", parent]));
        Ok(Oid::new(git.stdin(message).text()?))
    }
}
