//! Proof that a worker is still running, or has gone.
//!
//! A worker locks a file for as long as it lives. The kernel frees the lock however the worker ends, and
//! nothing is guessed from process ids, host names or age.

use std::fs::File;
use std::path::{Path, PathBuf};

use accede_core::{Context, Result};
use accede_git::Repository;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::{create_parent, remove_if_present};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Liveness {
    Running,
    Gone,
    /// It left no means of telling, or works in another clone.
    Unknown,
}

impl std::fmt::Display for Liveness {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

pub struct Presence {
    pub token: String,
    path: PathBuf,
    lock: File,
}

impl Presence {
    pub fn begin(repository: &Repository) -> Result<Self> {
        let folder = repository.state_dir().join("workers");
        create_parent(&folder.join("token"))?;
        let begin = || {
            let (lock, path) =
                tempfile::Builder::new().prefix("").rand_bytes(16).tempfile_in(&folder)?.keep()?;
            lock.lock()?;
            std::io::Result::Ok(Self {
                token: path.file_name().unwrap_or_default().display().to_string(),
                path,
                lock,
            })
        };
        begin().context(format_args!("make a file in {}", folder.display()))
    }

    /// For a worker that has let go of all it held, and so needs no proof of its end.
    pub fn end(self) -> Result<()> {
        remove_if_present(&self.path)
    }

    /// Another handle on the lock, for a process that may outlive this one.
    pub fn share(&self) -> Result<File> {
        self.lock.try_clone().context("share a lock")
    }
}

impl Liveness {
    pub fn of(repository: &Repository, token: Option<&str>) -> Self {
        // A token may come from another clone's claim, so it must not be able to name another file.
        let token = token.filter(|token| token.chars().all(|character| character.is_ascii_alphanumeric()));
        let path = token.map(|token| repository.state_dir().join(Path::new("workers").join(token)));
        match path.and_then(|path| File::open(path).ok()).map(|file| file.try_lock_shared()) {
            Some(Ok(())) => Self::Gone,
            Some(Err(std::fs::TryLockError::WouldBlock)) => Self::Running,
            _ => Self::Unknown,
        }
    }
}
