//! The three calls to GitHub's `gh` program.

use std::path::Path;
use std::time::Duration;

use accede_core::{Context, Error, Oid, Result};
use serde::Deserialize;

use crate::process::Process;

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub body: String,
    /// For one that is closed or merged, the head as it then was.
    pub head_ref_oid: Oid,
    pub merge_commit: Option<MergeCommit>,
    is_cross_repository: bool,
}

#[derive(Debug, Deserialize)]
pub struct MergeCommit {
    pub oid: Oid,
}

/// The pull requests from one branch to another.
pub struct Gh<'a> {
    pub directory: &'a Path,
    /// The remote's URL.
    pub repository: &'a str,
    pub head: &'a str,
    pub base: &'a str,
}

impl Gh<'_> {
    /// Newest first.
    pub fn list(&self) -> Result<Vec<PullRequest>> {
        let fields = "number,url,state,body,headRefOid,mergeCommit,isCrossRepository";
        let arguments = [
            "list", "--head", self.head, "--base", self.base, "--state", "all", "--limit", "10", "--json",
            fields,
        ];
        let mut pulls: Vec<PullRequest> =
            serde_json::from_str(&self.call(&arguments, "")?).context("read what gh printed")?;
        // `--head` also matches a fork's branch of the same name, which anyone can make.
        pulls.retain(|pull| !pull.is_cross_repository);
        Ok(pulls)
    }

    /// Returns its URL.
    pub fn create(&self, title: &str, body: &str) -> Result<String> {
        self.call(
            &["create", "--head", self.head, "--base", self.base, "--title", title, "--body-file", "-"],
            body,
        )
    }

    pub fn edit(&self, number: u64, title: &str, body: &str) -> Result<()> {
        self.call(&["edit", &number.to_string(), "--title", title, "--body-file", "-"], body).map(drop)
    }

    fn call(&self, arguments: &[&str], input: &str) -> Result<String> {
        let words = [&["gh", "pr"], arguments, &["--repo", self.repository]].concat();
        let process =
            Process::program(&words.into_iter().map(String::from).collect::<Vec<_>>(), self.directory);
        let process = process.without(["GH_FORCE_TTY", "CLICOLOR_FORCE"]).stdin(input).timeout(TIMEOUT);
        let finished =
            process.run().map_err(|error| error.hint("install GitHub's gh program, then: gh auth login"))?;
        match finished.succeeded() {
            true => Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned()),
            false => Err(Error::failed(
                "gh",
                format!("`gh pr {}` {}: {}", arguments[0], finished.ending, finished.tail.trim()),
            )),
        }
    }
}
