//! Finding the project that a folder belongs to.

use std::path::{Path, PathBuf};

use accede_core::policy::POLICY_FILE;
use accede_core::{Context, Error, Result};
use accede_git::Repository;

const STATE_FOLDER: &str = ".accede";

/// A git repository, or a plain folder.
pub struct Project {
    pub repository: Option<Repository>,
    /// The main checkout, or the folder that holds `accede.toml`.
    pub root: PathBuf,
    /// Where the ledger lives.
    pub state_dir: PathBuf,
}

impl Project {
    pub fn discover(directory: &Path) -> Result<Self> {
        let directory = directory.canonicalize().context(format_args!("open {}", directory.display()))?;
        let repository = Repository::discover(&directory)?;
        let marked = |folder: &&Path| folder.join(POLICY_FILE).exists() || folder.join(STATE_FOLDER).exists();
        let root = match &repository {
            Some(repository) => repository.root(),
            None => directory.ancestors().find(marked).unwrap_or(&directory),
        };
        // A folder that became a repository keeps its ledger, and with it all that was spent and sent.
        let plain = root.join(STATE_FOLDER);
        let state_dir = match &repository {
            Some(repository) if !accede_ledger::Ledger::exists(&plain) => repository.state_dir(),
            _ => plain,
        };
        Ok(Self { root: root.to_owned(), repository, state_dir })
    }

    /// The repository, for work on code.
    pub fn repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            Error::input("no-repository", format!("{} is not in a git repository", self.root.display()))
                .hint("work on code needs one: git init, and make a first commit")
        })
    }
}
