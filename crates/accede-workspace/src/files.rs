//! Files that accede keeps in git's directories.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use accede_core::{Context, Error, Result};
use accede_git::Repository;

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).context(format_args!("create {}", parent.display()))
}

/// Replaces a file whole, so that no reader and no crash sees half of it.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
    create_parent(path)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(contents.as_ref())?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    write().context(format_args!("write {}", path.display()))
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.context(format_args!("remove {}", path.display())),
    }
}

/// The repository as seen from the worktree whose top is `top`.
pub(crate) fn open_tree(top: &Path) -> Result<Repository> {
    let found = if top.join(".git").exists() { Repository::discover(top)? } else { None };
    found.ok_or_else(|| {
        Error::failed("unreadable-tree", format!("{} is not a readable worktree", top.display()))
    })
}
