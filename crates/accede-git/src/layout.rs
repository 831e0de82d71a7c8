//! Recognising an ordinary checkout or worktree without starting git, which is a third of a hook's time.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::git_dir_of;

/// The common directory, the git directory and the top of the worktree that holds `directory`.
/// `None` wherever git might answer otherwise: git must then be asked.
pub(crate) fn ordinary(directory: &Path) -> Option<[PathBuf; 3]> {
    let directory = directory.canonicalize().ok()?;
    // A folder with a HEAD may be a git directory itself.
    let is_marked =
        |folder: &&Path| [".git", "HEAD"].iter().any(|name| folder.join(name).symlink_metadata().is_ok());
    let top = directory.ancestors().find(is_marked)?;
    let git_dir = git_dir_of(top)?.canonicalize().ok()?;
    let common_dir = match fs::read_to_string(git_dir.join("commondir")) {
        Ok(pointer) => git_dir.join(pointer.trim_end()).canonicalize().ok()?,
        Err(_) => git_dir.clone(),
    };
    let config = fs::read_to_string(common_dir.join("config")).ok()?.to_ascii_lowercase();
    let (user, device) = (rustix::process::geteuid().as_raw(), directory.metadata().ok()?.dev());
    let is_ours =
        |path: &Path| path.metadata().is_ok_and(|found| found.uid() == user && found.dev() == device);
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let is_fenced = std::env::split_paths(&ceilings).any(|ceiling| ceiling.starts_with(top));
    let is_ordinary = [top, &git_dir.join("HEAD"), &common_dir.join("objects")].into_iter().all(is_ours)
        && config.contains("bare = false")
        && !config.contains("worktree")
        && !is_fenced;
    is_ordinary.then(|| [common_dir, git_dir, top.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Git;

    #[test]
    fn it_answers_as_git_does_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let git = |at: &str, line: &str| {
            let git =
                Git::new(&folder.path().join(at), ["-c", "user.name=T", "-c", "user.email=t@example.com"]);
            git.args(line.split(' ')).env("GIT_CONFIG_GLOBAL", "/dev/null").text().unwrap()
        };
        for line in
            ["init plain", "init --bare plain/bare", "init --separate-git-dir apart split", "init moved"]
        {
            git("", line);
        }
        git("plain", "commit --allow-empty -m First");
        git("plain", "worktree add ../linked");
        git("moved", "config core.worktree ../../plain");
        fs::create_dir_all(folder.path().join("linked/deep/er")).unwrap();
        for at in ["plain", "linked", "linked/deep/er", "split"] {
            let asked =
                git(at, "rev-parse --path-format=absolute --git-common-dir --git-dir --show-toplevel");
            let asked: Vec<PathBuf> = asked.lines().map(PathBuf::from).collect();
            assert_eq!(ordinary(&folder.path().join(at)).unwrap()[..], asked, "{at}");
        }
        for at in ["plain/.git/refs", "plain/bare", "plain/bare/refs", "moved"] {
            assert_eq!(ordinary(&folder.path().join(at)), None, "{at}");
        }
    }
}
