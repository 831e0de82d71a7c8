//! The names of the branches, and moving them to and from the remote.

use accede_core::{Error, Oid, Result};
use accede_git::Git;

use crate::{Facts, text};

const PROJECT_PREFIX: &str = "accede-facts/";
const CONSENSUS: &str = "main";
const WRITERS: &str = "agent/";

/// Where the branches are. A repository of facts alone names them as knomit does.
pub(crate) struct Place {
    prefix: &'static str,
    /// What git is told to reach, and the name under `refs/remotes/` that it is fetched to.
    remote: Option<(String, String)>,
    url: String,
}

impl Place {
    pub fn in_project(remote: Option<&str>) -> Self {
        Self {
            prefix: PROJECT_PREFIX,
            remote: remote.map(|name| (name.to_owned(), name.to_owned())),
            url: String::new(),
        }
    }

    pub fn separate(url: Option<&str>) -> Self {
        Self { prefix: "", remote: url.map(|url| (url.to_owned(), "origin".to_owned())), url: String::new() }
            .at(url)
    }

    pub fn at(self, url: Option<&str>) -> Self {
        Self { url: url.unwrap_or_default().to_owned(), ..self }
    }

    pub fn is_in_project(&self) -> bool {
        !self.prefix.is_empty()
    }

    pub fn has_remote(&self) -> bool {
        self.remote.is_some()
    }

    pub fn branch(&self, writer: &str) -> String {
        format!("{}{WRITERS}{writer}", self.prefix)
    }

    pub fn consensus_branch(&self) -> String {
        format!("{}{CONSENSUS}", self.prefix)
    }

    /// The local ref that shows a shared branch. With no remote, the branches here are the shared ones.
    pub fn shared_ref(&self, branch: &str) -> String {
        match &self.remote {
            Some((_, name)) => format!("refs/remotes/{name}/{branch}"),
            None => format!("refs/heads/{branch}"),
        }
    }

    pub fn consensus_ref(&self) -> String {
        self.shared_ref(&self.consensus_branch())
    }

    /// A ref that remembers how far things got with this remote. Another remote's consensus is no rewind of this one's.
    pub fn watermark(&self, name: &str) -> String {
        format!("refs/accede/facts/{}/{name}", &text::digest(&[&self.url])[..8])
    }
}

impl Facts {
    pub(crate) fn consensus(&self) -> Result<Option<Oid>> {
        self.repository.resolve(&self.place.consensus_ref())
    }

    /// Each writer's name and head, as last fetched.
    pub(crate) fn writers(&self) -> Result<Vec<(String, Oid)>> {
        let prefix = self.place.shared_ref(&self.place.branch(""));
        Ok(self
            .repository
            .refs(&prefix)?
            .into_iter()
            .map(|(name, head)| (name[prefix.len()..].to_owned(), head))
            .collect())
    }

    pub(crate) fn set_ref(&self, name: &str, commit: &Oid) -> Result<()> {
        if self.repository.resolve(name)?.as_ref() != Some(commit) {
            self.repository.durable_git(["update-ref", name, commit]).run()?;
        }
        Ok(())
    }

    fn network(&self, arguments: &[&str]) -> Git {
        let patience = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"];
        self.repository.durable_git(patience).args(arguments).env("GIT_TERMINAL_PROMPT", "0")
    }

    pub(crate) fn fetch(&self) -> Result<()> {
        let Some((target, _)) = &self.place.remote else { return Ok(()) };
        let pattern = format!("{}*", self.place.prefix);
        let options = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-prune-tags",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ];
        let refspec = format!("+refs/heads/{pattern}:{}", self.place.shared_ref(&pattern));
        self.network(&options).args(["--", target, &refspec]).run().map(drop).map_err(unreachable)
    }

    /// Moves a shared branch if it still is `old`. Says whether it moved.
    pub(crate) fn publish(&self, branch: &str, old: Option<&Oid>, new: &Oid) -> Result<bool> {
        let Some((target, _)) = &self.place.remote else {
            return self.repository.swap_ref(
                &self.place.shared_ref(branch),
                old,
                Some(new),
                "accede: promote facts",
            );
        };
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", old.map_or("", |old| old));
        let push = self.network(&["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", &lease]);
        match push.args(["--", target, &format!("{new}:refs/heads/{branch}")]).run() {
            Ok(_) => self.set_ref(&self.place.shared_ref(branch), new).map(|()| true),
            Err(error) => {
                self.fetch()?;
                match self.repository.resolve(&self.place.shared_ref(branch))?.as_ref() == old {
                    true => Err(unreachable(error)),
                    false => Ok(false),
                }
            }
        }
    }
}

fn unreachable(error: Error) -> Error {
    Error::failed("sync-failed", error.message)
        .hint("the facts are safe here, and the next `accede fact sync` sends them")
}
