//! The ignored files of a worktree that exist nowhere else.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use accede_core::{Context, Result};
use accede_git::Git;

/// What tools make again by themselves, beside the policy's caches and folders that say so.
const REGENERATED: [&str; 5] = ["node_modules", "__pycache__", "*.pyc", "*.egg-info", ".DS_Store"];
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// The ignored files under `top` that are neither caches nor copies of the same file under `original`.
pub fn unique_ignored(top: &Path, original: &Path, caches: &[String]) -> Result<BTreeSet<PathBuf>> {
    let list = |rules: Vec<String>| -> Result<BTreeSet<PathBuf>> {
        let listed =
            Git::new(top, ["ls-files", "-z", "--others", "--ignored", "--directory"]).args(rules).run()?;
        let names = listed.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| PathBuf::from(OsStr::from_bytes(name))).collect())
    };
    let mut pending = list(vec!["--exclude-standard".to_owned()])?;
    let mut unique = BTreeSet::new();
    if pending.is_empty() {
        return Ok(unique);
    }
    let rules = caches.iter().map(String::as_str).chain(REGENERATED);
    let caches = list(rules.map(|rule| format!("--exclude={rule}")).collect())?;
    while let Some(name) = pending.pop_first() {
        let path = top.join(&name);
        let is_marked = |folder: &Path| CACHE_MARKS.iter().any(|mark| top.join(folder).join(mark).exists());
        if name
            .ancestors()
            .any(|above| caches.contains(above) || (above != Path::new("") && is_marked(above)))
        {
            continue;
        }
        let mut look = || {
            let kind = fs::symlink_metadata(&path)?.file_type();
            if kind.is_dir() {
                for entry in fs::read_dir(&path)? {
                    pending.insert(name.join(entry?.file_name()));
                }
            } else if (kind.is_file() || kind.is_symlink()) && !is_copy(&path, &original.join(&name))? {
                unique.insert(name.clone());
            }
            io::Result::Ok(())
        };
        look().context(format_args!("read {}", path.display()))?;
    }
    Ok(unique)
}

fn is_copy(path: &Path, original: &Path) -> io::Result<bool> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(fs::read_link(original).is_ok_and(|other| other == target));
    }
    let length = fs::metadata(path)?.len();
    // The original may be a link to this very file.
    let alike = fs::symlink_metadata(original).is_ok_and(|other| other.is_file() && other.len() == length);
    Ok(alike && fs::read(original).ok() == Some(fs::read(path)?))
}
