//! What a worktree holds that no commit does.
//!
//! Git alone calls a path changed. We only rule paths out, which is quicker than `git status`: no
//! ignore file is looked for in each folder, and with nanosecond times a fresh checkout is not read again.

mod tree;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use accede_core::{Error, Result};
use accede_git::{Git, look};

pub use tree::uncommitted_tree;

/// Git tries each named path against each file, so past this many it is quicker to ask about all.
const MOST_SUSPECTS: usize = 48;

/// The staged, unstaged and untracked paths of the worktree whose top is `path`. Writes nothing.
pub fn uncommitted(path: &Path) -> Result<Vec<String>> {
    match suspects(path) {
        Some(suspects) if suspects.is_empty() => Ok(Vec::new()),
        Some(suspects) if suspects.len() <= MOST_SUSPECTS => status(path, &suspects, &[]),
        _ => status(path, &[], &[]),
    }
}

pub(crate) fn status(path: &Path, only: &[Vec<u8>], options: &[&str]) -> Result<Vec<String>> {
    let output = Git::new(path, ["--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames"])
        .args(options)
        .args(["--untracked-files=all", "--"])
        .args(only.iter().map(|name| OsStr::from_bytes(name)))
        .env("LC_ALL", "C")
        .output()?;
    // Git only warns of a folder that it cannot read, and calls the rest clean.
    if output.code != Some(0) || output.stderr.contains("could not open directory") {
        return Err(Error::failed(
            "unreadable-tree",
            format!("could not read {}: {}", path.display(), output.stderr),
        ));
    }
    let rows = String::from_utf8_lossy(&output.stdout);
    let mut paths: Vec<String> = rows.split('\0').filter_map(|row| row.get(3..)).map(str::to_owned).collect();
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The only paths that can have changed, or `None` if anything is staged or unusual.
fn suspects(path: &Path) -> Option<Vec<Vec<u8>>> {
    let head_tree = Git::new(path, ["rev-parse", "--quiet", "--verify", "HEAD^{tree}"]).answer().ok()??;
    let found = look(path, &head_tree, false)?;
    let ignored = ignored_among(path, &found.untracked).ok()?;
    Some(found.untracked.into_iter().filter(|name| !ignored.contains(name)).chain(found.changed).collect())
}

/// Notes that a tree which git has only just checked out holds nothing untracked, to speed the first look.
pub(crate) fn note_fresh(top: &Path, head_tree: &str) {
    look(top, head_tree, true);
}

/// Those of some untracked paths that the worktree at `top` ignores.
pub(crate) fn ignored_among(top: &Path, paths: &[Vec<u8>]) -> Result<BTreeSet<Vec<u8>>> {
    if paths.is_empty() {
        return Ok(BTreeSet::new());
    }
    // The leading `./` keeps a name that starts with a colon from being read as pathspec magic.
    let asked: Vec<u8> = paths.iter().flat_map(|name| [b"./", &name[..], b"\0"].concat()).collect();
    let output = Git::new(top, ["check-ignore", "--no-index", "-z", "--stdin"]).stdin(asked).output()?;
    if !matches!(output.code, Some(0 | 1)) {
        return Err(Error::failed("git", format!("git could not say what is ignored: {}", output.stderr)));
    }
    Ok(output
        .stdout
        .split(|&byte| byte == 0)
        .filter_map(|name| Some(name.strip_prefix(b"./")?.to_vec()))
        .collect())
}
