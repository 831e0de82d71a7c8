//! Merging and committing in memory, with no index and no worktree.

use std::collections::BTreeSet;
use std::fs;

use accede_core::{Error, Oid, Result};

use crate::command::{fields_of, text_of};
use crate::{Repository, version};

/// An earlier git reads attributes from the checkout, whatever commit it is told to read them from.
const ATTRIBUTE_SOURCE_SINCE: [u32; 2] = [2, 41];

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
            (Some(0), Some(tree)) => Ok(match self.merged_by_other_rules(ours, theirs, &tree)? {
                doubtful if doubtful.is_empty() => Merge::Clean(Oid::new(tree)),
                doubtful => Merge::Conflicts(doubtful),
            }),
            (Some(1), Some(_)) => Ok(Merge::Conflicts(fields.collect())),
            _ if self.merge_base(ours, theirs)?.is_none() => Err(self.unrelated(ours, theirs)),
            _ => Err(Error::failed("git", format!("git could not merge: {}", output.stderr))),
        }
    }

    /// The files whose contents an old git has merged, perhaps with a driver that `ours` does not name.
    fn merged_by_other_rules(&self, ours: &str, theirs: &str, merged: &str) -> Result<Vec<String>> {
        if !version::is_before(self.root(), ATTRIBUTE_SOURCE_SINCE)? {
            return Ok(Vec::new());
        }
        let Some(base) = self.merge_base(ours, theirs)? else { return Ok(Vec::new()) };
        let paths = |old: &str, new: &str| -> Result<BTreeSet<String>> {
            Ok(self.diff(old, new)?.into_iter().map(|change| change.path).collect())
        };
        // The second set has the files that we renamed and they edited.
        let brought = &paths(&base, theirs)? | &paths(ours, merged)?;
        let mut doubtful = Vec::new();
        for path in paths(&base, ours)?.intersection(&brought) {
            if !self.checkout_has_drivers_of(ours, path)? {
                doubtful.push(path.clone());
            }
        }
        Ok(doubtful)
    }

    /// Whether the main checkout's attributes and the commit's say the same about merging, in each folder above `path`.
    fn checkout_has_drivers_of(&self, commit: &str, path: &str) -> Result<bool> {
        let rules = |bytes: Option<Vec<u8>>| -> Vec<String> {
            let text = text_of(&bytes.unwrap_or_default());
            let is_about_merging =
                |line: &&str| ["merge", "binary", "[attr]"].iter().any(|word| line.contains(word));
            text.lines().filter(is_about_merging).map(str::to_owned).collect()
        };
        for end in path.match_indices('/').map(|(slash, _)| slash + 1).chain([0]) {
            let file = format!("{}.gitattributes", &path[..end]);
            if rules(fs::read(self.root().join(&file)).ok()) != rules(self.read_file(commit, &file)?) {
                return Ok(false);
            }
        }
        Ok(true)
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
