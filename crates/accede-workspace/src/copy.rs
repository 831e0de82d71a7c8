//! Carrying ignored files, such as `.env` or `node_modules`, into a new tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::{fs, io};

use accede_core::{Context, Error, Result};
use accede_git::Git;

use crate::files::create_parent;
use crate::uncommitted::ignored_among;

/// Copies what `patterns` name and both trees ignore. A file that the new tree did not ignore would be
/// swept into its next commit, secrets and all.
pub(crate) fn carry_ignored(from: &Path, to: &Path, patterns: &[String]) -> Result<()> {
    if patterns.is_empty() || !from.join(".git").exists() {
        return Ok(());
    }
    let mut list = Git::new(from, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]);
    for pattern in patterns {
        if !Path::new(pattern)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(Error::input(
                "bad-copy",
                format!("workspace.copy names {pattern}, outside the checkout"),
            ));
        }
        let pattern = pattern.trim_end_matches('/');
        list = list.args([format!(":(glob){pattern}"), format!(":(glob){pattern}/**")]);
    }
    let listed = list.run()?;
    let names = listed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    for name in ignored_among(to, &names.map(<[u8]>::to_vec).collect::<Vec<_>>())? {
        let name = Path::new(OsStr::from_bytes(&name));
        if fs::symlink_metadata(to.join(name)).is_ok() {
            // The new tree's branch tracks it.
            continue;
        }
        create_parent(&to.join(name))?;
        copy(&from.join(name), &to.join(name)).context(format_args!("copy {}", name.display()))?;
    }
    Ok(())
}

/// Links stay links, so nothing outside the checkout is read. Git lists a nested repository as one folder.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if metadata.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else if metadata.is_file() {
        reflink_copy::reflink_or_copy(from, to)?;
    }
    Ok(())
}
