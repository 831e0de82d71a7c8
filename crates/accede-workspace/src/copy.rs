//! Carrying ignored files, such as `.env` or `node_modules`, into a new tree.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};
use std::{fs, io};

use accede_core::{Context, Error, Result};
use accede_git::{Git, git_dir_of};

use crate::files::{create_parent, open_tree};
use crate::uncommitted::ignored_among;

/// In a tree's git directory: the names that were copied into the tree, each ended by a NUL.
const COPIED_FILE: &str = "accede-copied";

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
    let mut copied = Vec::new();
    for name in ignored_among(to, &names.map(<[u8]>::to_vec).collect::<Vec<_>>())? {
        let name = Path::new(OsStr::from_bytes(&name));
        if fs::symlink_metadata(to.join(name)).is_ok() {
            // The new tree's branch tracks it.
            continue;
        }
        create_parent(&to.join(name))?;
        copy(&from.join(name), &to.join(name)).context(format_args!("copy {}", name.display()))?;
        copied.extend([name.as_os_str().as_bytes(), b"\0"].concat());
    }
    git_dir_of(to)
        .map_or(Ok(()), |git_dir| fs::write(git_dir.join(COPIED_FILE), copied))
        .context("note what was copied")
}

/// Refuses if any of the `uncommitted` paths was copied in as ignored, and no commit has it yet.
/// A tool that writes a new `.gitignore` is enough to expose one.
pub(crate) fn refuse_exposed(top: &Path, uncommitted: &[String]) -> Result<()> {
    let copied =
        git_dir_of(top).and_then(|git_dir| fs::read(git_dir.join(COPIED_FILE)).ok()).unwrap_or_default();
    let copied: HashSet<&[u8]> = copied.split(|&byte| byte == 0).collect();
    for name in uncommitted.iter().filter(|name| copied.contains(name.as_bytes())) {
        let is_present = top.join(name).symlink_metadata().is_ok();
        if is_present && open_tree(top)?.object_header(&format!("HEAD:{name}"))?.is_none() {
            let message = format!("{name} was copied here as an ignored file, and is no longer ignored");
            return Err(Error::refused("commit-refused", message)
                .hint("ignore it again and unstage it or, if it holds no secret, commit it with git"));
        }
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
