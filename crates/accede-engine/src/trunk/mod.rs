//! The branch that work lands on, here or on a remote.

mod checkout;
mod remote;

use accede_core::{Error, Oid, Result};
use accede_git::Repository;

/// Set to the new tip for the git command that moves the trunk, so that hooks know it as a landing.
pub const PUBLISHING_VARIABLE: &str = "ACCEDE_PUBLISHING";

/// What one attempt to move the trunk proves.
#[derive(Clone, Debug, PartialEq)]
pub enum Swap {
    Moved,
    /// This attempt certainly did not move it, and never will.
    Refused(String),
    /// It may have moved it, or may yet.
    Unknown(String),
}

/// All that the commit needs of a trunk, so that a simulation can stand in for git.
pub trait Trunk {
    /// Where it is now.
    fn tip(&self) -> Result<Oid>;

    /// Whether `commit` is `tip` or one of its ancestors.
    fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool>;

    /// Moves it to `new` only if it is at `old`.
    fn swap(&self, old: &Oid, new: &Oid) -> Swap;

    /// Brings a checkout of the trunk forward, keeping its edits. Safe to repeat.
    fn follow(&self, old: &Oid, new: &Oid) -> Result<()>;
}

pub struct GitTrunk<'a> {
    pub repository: &'a Repository,
    /// As the policy spells it.
    pub name: String,
    pub remote: Option<String>,
    branch: String,
}

impl<'a> GitTrunk<'a> {
    pub fn new(repository: &'a Repository, name: &str) -> Result<Self> {
        let (remote, branch) = match name.split_once('/') {
            Some((remote, branch)) if repository.config(&format!("remote.{remote}.url"))?.is_some() => {
                (Some(remote.to_owned()), branch)
            }
            _ => (None, name),
        };
        Ok(Self { repository, name: name.to_owned(), remote, branch: format!("refs/heads/{branch}") })
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// Without the remote's name.
    pub fn branch_name(&self) -> &str {
        self.branch.strip_prefix("refs/heads/").unwrap_or(&self.branch)
    }

    /// The ref in this repository that is the trunk, or that tracks it.
    pub fn local_ref(&self) -> String {
        if self.is_remote() { format!("refs/remotes/{}", self.name) } else { self.branch.clone() }
    }

    /// Where it was when this machine last looked.
    pub fn known_tip(&self) -> Result<Option<Oid>> {
        self.repository.resolve(&self.local_ref())
    }
}

impl Trunk for GitTrunk<'_> {
    fn tip(&self) -> Result<Oid> {
        if let Some(remote) = &self.remote {
            self.fetch(remote)?;
        }
        let missing = || Error::input("no-trunk", format!("the trunk, {}, does not exist", self.name));
        self.known_tip()?.ok_or_else(missing)
    }

    fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        Ok(self.repository.resolve(commit)?.is_some() && self.repository.is_ancestor(commit, tip)?)
    }

    fn swap(&self, old: &Oid, new: &Oid) -> Swap {
        let attempt = match &self.remote {
            Some(remote) => self.push(remote, old, new),
            None => {
                let git =
                    self.repository.trusted_git(["update-ref", "-m", "accede: land", &self.branch, new, old]);
                git.env(PUBLISHING_VARIABLE, new).output().map(|output| match output.code {
                    Some(0) => Swap::Moved,
                    Some(_) => Swap::Refused(output.stderr),
                    None => Swap::Unknown("git was killed".to_owned()),
                })
            }
        };
        attempt.unwrap_or_else(|error| Swap::Unknown(error.message))
    }

    fn follow(&self, old: &Oid, new: &Oid) -> Result<()> {
        self.checkouts()?
            .iter()
            .try_for_each(|checkout| checkout::follow(self.repository, checkout, old, new))
    }
}
