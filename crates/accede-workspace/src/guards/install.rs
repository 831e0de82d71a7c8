//! Installing and removing the hooks. No file of the user's is ever moved or changed.
//!
//! Where both names are free in `.git/hooks`, the hooks go there. Otherwise git is pointed at a folder of ours,
//! whose hooks each hand over to the user's.

use std::fs;
use std::path::{Path, PathBuf};

use accede_core::{Context, Result, harness, quoted};
use accede_git::{Repository, lock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::files::{remove_if_present, replace};

const HEADER: &str = "#!/bin/sh\n# Written by accede. `accede guards remove` takes it out.\n";
const GUARDS: [&str; 2] = ["reference-transaction", "pre-push"];
/// The rest of githooks(5), but for those whose mere presence changes what git does.
const OTHER_HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit \
    prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-receive update post-receive \
    post-update pre-auto-gc post-rewrite sendemail-validate";
/// Relative to the repository's configuration file.
const INCLUDE: &str = "accede/hooks.config";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GuardState {
    Installed,
    Absent,
    /// Another tool has replaced a hook, or changed `core.hooksPath`.
    Displaced,
}

/// Installs the guards, or brings them up to date. They will call `program`. Returns their folder.
pub fn install_guards(repository: &Repository, program: &Path) -> Result<PathBuf> {
    let _turn = lock(&repository.state_dir().join("hooks.lock"))?;
    let usual = repository.common_dir.join("hooks");
    let is_free = |name: &&str| fs::symlink_metadata(usual.join(name)).is_err() || is_ours(&usual.join(name));
    let theirs = users_hooks_path(repository)?;
    // A linked hooks folder usually leads into the project's own files.
    if theirs.is_none() && !usual.is_symlink() && GUARDS.iter().all(is_free) {
        write_guards(&usual, "", program)?;
        stop_redirecting(repository)?;
        return Ok(usual);
    }

    let (folder, earlier) = (repository.state_dir().join("hooks"), theirs.map_or(usual, PathBuf::from));
    let earlier_text = earlier.to_string_lossy();
    let present = fs::read_dir(repository.root().join(&earlier)).into_iter().flatten().flatten();
    let present: Vec<String> = present.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    for name in OTHER_HOOKS.split(' ').chain(present.iter().map(String::as_str)) {
        if !GUARDS.contains(&name) && !name.contains('.') {
            let hook = quoted(&format!("{earlier_text}/{name}"));
            replace(&folder.join(name), format!("{HEADER}[ ! -x {hook} ] || exec {hook} \"$@\"\n"), 0o755)?;
        }
    }
    write_guards(&folder, &earlier_text, program)?;
    // An include at the end of the file outranks the user's own setting and leaves it in place,
    // even when a tool such as husky writes that setting again.
    let included = repository.git(["config", "--file"]).arg(repository.common_dir.join(INCLUDE));
    included.arg("core.hooksPath").arg(&folder).run()?;
    repository
        .git(["config", "--local", "--replace-all", "--fixed-value", "include.path", INCLUDE, INCLUDE])
        .run()?;
    remove_from_usual_folder(repository)?;
    Ok(folder)
}

pub fn remove_guards(repository: &Repository) -> Result<()> {
    let _turn = lock(&repository.state_dir().join("hooks.lock"))?;
    stop_redirecting(repository)?;
    remove_from_usual_folder(repository)
}

/// Whether the guards are installed or displaced. Telling which takes git.
pub fn has_guards(repository: &Repository) -> bool {
    folders(repository).iter().any(|folder| GUARDS.iter().any(|name| is_ours(&folder.join(name))))
}

/// Git's usual folder of hooks, and ours.
fn folders(repository: &Repository) -> [PathBuf; 2] {
    [repository.common_dir.join("hooks"), repository.state_dir().join("hooks")]
}

pub fn guard_state(repository: &Repository) -> Result<GuardState> {
    if !has_guards(repository) {
        return Ok(GuardState::Absent);
    }
    let [usual, ours] = folders(repository);
    let active =
        PathBuf::from(repository.git(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).text()?);
    let earlier = match users_hooks_path(repository)? {
        _ if active != ours => String::new(),
        theirs => theirs.unwrap_or_else(|| usual.to_string_lossy().into_owned()),
    };
    let setting = format!("earlier={}\n", quoted(&earlier));
    let is_current =
        |name: &&str| fs::read_to_string(active.join(name)).is_ok_and(|text| text.contains(&setting));
    Ok(if GUARDS.iter().all(is_current) { GuardState::Installed } else { GuardState::Displaced })
}

/// `core.hooksPath` as it would be without us.
fn users_hooks_path(repository: &Repository) -> Result<Option<String>> {
    let values = repository.git(["config", "-z", "--type=path", "--get-all", "core.hooksPath"]).answer()?;
    let values = values.unwrap_or_default();
    Ok(values.split_terminator('\0').rfind(|value| !value.ends_with("/accede/hooks")).map(str::to_owned))
}

fn write_guards(folder: &Path, earlier: &str, program: &Path) -> Result<()> {
    for name in GUARDS {
        let script = include_str!("guard.sh")
            .replace("@NAME@", name)
            .replace("@AGENT@", &expand(harness::markers()))
            .replace("@SESSION@", &expand(harness::variables()))
            .replace(
                "@ACCEDE@ earlier=@EARLIER@",
                &format!("{} earlier={}", quoted(&program.to_string_lossy()), quoted(earlier)),
            );
        replace(&folder.join(name), format!("{HEADER}{script}"), 0o755)?;
    }
    Ok(())
}

fn stop_redirecting(repository: &Repository) -> Result<()> {
    let folder = repository.state_dir().join("hooks");
    if !folder.exists() {
        return Ok(());
    }
    let unset =
        repository.git(["config", "--local", "--fixed-value", "--unset-all", "include.path", INCLUDE]);
    if repository
        .git(["config", "--local", "--fixed-value", "--get", "include.path", INCLUDE])
        .answer()?
        .is_some()
    {
        unset.run()?;
    }
    remove_if_present(&repository.common_dir.join(INCLUDE))?;
    for entry in fs::read_dir(&folder).context("list accede's hooks")?.flatten() {
        remove_if_ours(&entry.path())?;
    }
    // It stays if another tool has put a hook of its own there.
    let _ = fs::remove_dir(folder);
    Ok(())
}

fn remove_from_usual_folder(repository: &Repository) -> Result<()> {
    GUARDS.iter().try_for_each(|name| remove_if_ours(&repository.common_dir.join("hooks").join(name)))
}

fn remove_if_ours(path: &Path) -> Result<()> {
    if is_ours(path) { remove_if_present(path) } else { Ok(()) }
}

fn is_ours(path: &Path) -> bool {
    fs::read(path).is_ok_and(|script| script.starts_with(HEADER.as_bytes()))
}

/// The same rule as a script for a remote that one runs oneself, where no `--no-verify` can skip it.
pub fn pre_receive_hook(branch: &str) -> String {
    let script = include_str!("pre-receive.sh").replace("@AGENT@", &expand(harness::markers()));
    script.replace("@TRUNK@", &quoted(&format!("refs/heads/{branch}")))
}

/// Shell text that is empty only if all the variables are.
fn expand(variables: impl Iterator<Item = &'static str>) -> String {
    variables.map(|name| format!("${name}")).collect()
}
