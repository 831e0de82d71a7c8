//! Finding a repository, and reading its configuration.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use accede_core::{Error, Result};

use crate::Git;
use crate::objects::Reader;
use crate::recent::Recent;

/// A repository, as seen from one of its worktrees.
pub struct Repository {
    /// Shared by all worktrees.
    pub common_dir: PathBuf,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The top of this worktree; `None` in a bare repository.
    pub work_tree: Option<PathBuf>,
    pub(crate) reader: Mutex<Option<Reader>>,
    /// By their own id, or by that of a commit.
    pub(crate) recent_trees: Recent,
    pub(crate) written_blobs: Recent,
    config: OnceLock<HashMap<String, String>>,
}

impl Repository {
    /// The repository that holds `directory`, or `None` outside of one.
    pub fn discover(directory: &Path) -> Result<Option<Self>> {
        let at = |common_dir, git_dir, work_tree| {
            Ok(Some(Self {
                common_dir,
                git_dir,
                work_tree,
                reader: Mutex::default(),
                recent_trees: Recent::default(),
                written_blobs: Recent::default(),
                config: OnceLock::new(),
            }))
        };
        if let Some([common_dir, git_dir, top]) = crate::layout::ordinary(directory) {
            return at(common_dir, git_dir, Some(top));
        }
        let output = Git::new(directory, ["rev-parse", "--path-format=absolute"])
            .args(["--git-common-dir", "--git-dir", "--show-toplevel"])
            .env("LC_ALL", "C")
            .output()?;
        // In a bare repository git prints the first two answers and fails on the third.
        let lines = output.stdout.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let mut paths = lines.map(|line| PathBuf::from(OsStr::from_bytes(line)));
        match (paths.next(), paths.next()) {
            (Some(common_dir), Some(git_dir)) => at(common_dir, git_dir, paths.next()),
            _ if output.stderr.contains("not a git repository (or any") => Ok(None),
            _ => Err(Error::failed("git", output.stderr)),
        }
    }

    /// A git command that runs at the top of this worktree.
    pub fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        Git::new(self.work_tree.as_deref().unwrap_or(&self.git_dir), arguments)
    }

    /// The main checkout, or the repository itself if it has none.
    pub fn root(&self) -> &Path {
        match (&self.work_tree, self.common_dir.parent()) {
            (Some(top), _) if self.git_dir == self.common_dir => top,
            (_, Some(parent)) if self.common_dir.ends_with(".git") => parent,
            _ => &self.common_dir,
        }
    }

    /// A configuration value, read once. Section and variable names are in lower case.
    pub fn config(&self, key: &str) -> Result<Option<&str>> {
        if self.config.get().is_none() {
            let entries = self.git(["config", "--list", "-z"]).fields()?;
            let pairs = entries.iter().map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
            self.config.get_or_init(|| pairs.map(|(key, value)| (key.into(), value.into())).collect());
        }
        Ok(self.config.get().and_then(|config| config.get(key)).map(String::as_str))
    }

    /// Whether a boolean configuration value is set and true.
    pub fn config_flag(&self, key: &str) -> Result<bool> {
        let value = self.config(key)?.unwrap_or_default().to_ascii_lowercase();
        Ok(!matches!(value.as_str(), "" | "false" | "no" | "off" | "0"))
    }
}
