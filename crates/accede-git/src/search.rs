//! Searching a tree that is not checked out.

use accede_core::{Error, Result};

use crate::Repository;
use crate::command::fields_of;

impl Repository {
    /// The text files of a commit or tree that hold any of `needles`, none of which spans lines.
    /// `patterns` such as `*.go` limit the search; with none it covers every file.
    pub fn files_with(&self, tree: &str, needles: &[&str], patterns: &[String]) -> Result<Vec<String>> {
        let output = self
            .trusted_git([
                "grep",
                "-I",
                "-F",
                "-l",
                "-z",
                "--no-color",
                "--full-name",
                "--no-recurse-submodules",
            ])
            .args(["-f", "-", tree, "--"])
            .args(patterns)
            .stdin(needles.join("\n"))
            .output()?;
        if !matches!(output.code, Some(0 | 1)) {
            return Err(Error::failed("git", format!("git could not search {tree}: {}", output.stderr)));
        }
        Ok(fields_of(&output.stdout).iter().map(|name| name[tree.len() + 1..].to_owned()).collect())
    }
}
