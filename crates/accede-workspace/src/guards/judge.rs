//! Deciding whether an agent may make the ref changes that git has prepared.

use std::fs;

use accede_core::{Actor, Context, Error, ErrorKind, Result};
use accede_git::Repository;

use crate::files::remove_if_present;
use crate::holder::{HOLDER_FILE, TreeLock};
use crate::processes::command_line;

pub struct GuardedTrunk {
    /// Without `refs/heads/`. Beside the trunk itself, the branch that its pull request goes to.
    pub branches: Vec<String>,
    /// The remote that the trunk is on. A local branch of the same name may follow it.
    pub remote: Option<String>,
}

pub struct HookCall<'a> {
    pub hook: &'a str,
    /// The git process that runs the hook.
    pub git_process: u32,
    /// The caller's variables, as the script will compare them next time.
    pub identity: &'a str,
    pub input: &'a str,
}

pub struct Refusal {
    pub error: Error,
    command: GitCommand,
    /// The commit that git was moving this tree to.
    toward: Option<String>,
    /// The branch that git was changing.
    branch: Option<String>,
}

/// Git tells a hook which refs change but not why, and `pack-refs` looks just like a deletion.
struct GitCommand {
    name: String,
    arguments: Vec<String>,
}

/// `None` lets git go on.
pub fn judge(
    repository: &Repository,
    actor: &Actor,
    trunk: &GuardedTrunk,
    call: &HookCall,
) -> Result<Option<Refusal>> {
    let command = GitCommand::of(call.git_process);
    let rows = call.input.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, new, reference, ..] => Some((reference, new)),
        _ => None,
    });
    // A merge notes ORIG_HEAD before it touches any file, which is the best time to stop it. Others note it after.
    let updates: Vec<(&str, &str)> =
        rows.filter(|(reference, _)| *reference != "ORIG_HEAD" || command.name == "merge").collect();
    let current = repository.git(["symbolic-ref", "--quiet", "HEAD"]).answer()?.unwrap_or("HEAD".to_owned());
    let judge = Judge { repository, trunk, command: &command, current: &current };
    let verdict = match call.hook {
        "pre-push" => updates
            .iter()
            .find(|(reference, _)| judge.is_trunk(reference))
            .map_or(Ok(()), |_| Err(judge.trunk_refusal())),
        _ if matches!(&*command.name, "pack-refs" | "refs" | "worktree") && !judge.resets_trunk(&updates) => {
            Ok(())
        }
        _ => updates
            .iter()
            .try_for_each(|(reference, new)| judge.update(reference, new))
            .and_then(|()| judge.tree(actor, &updates, call)),
    };
    match verdict {
        Ok(()) => Ok(None),
        Err(error) if error.kind == ErrorKind::Refused => {
            let moved = updates.iter().find(|(reference, _)| *reference == "HEAD" || *reference == current);
            // A rebase that is under way holds work that only `git rebase --abort` may give up.
            let moved = moved.filter(|_| command.name != "rebase" || current != "HEAD");
            let toward = moved.map(|(_, new)| new.trim_start_matches("ref:").to_owned());
            let branch = updates.iter().find(|(reference, _)| reference.starts_with("refs/heads/"));
            let branch = branch.map(|(reference, _)| (*reference).to_owned());
            Ok(Some(Refusal { error, command, toward, branch }))
        }
        Err(error) => Err(error),
    }
}

struct Judge<'a> {
    repository: &'a Repository,
    trunk: &'a GuardedTrunk,
    command: &'a GitCommand,
    /// The ref that a commit in this tree would move.
    current: &'a str,
}

impl Judge<'_> {
    fn is_trunk(&self, reference: &str) -> bool {
        reference
            .strip_prefix("refs/heads/")
            .is_some_and(|name| self.trunk.branches.iter().any(|branch| branch == name))
    }

    /// `git worktree add -B` is the one housekeeping command that can set a branch.
    fn resets_trunk(&self, updates: &[(&str, &str)]) -> bool {
        self.command.has(&["-B"]) && updates.iter().any(|(reference, _)| self.is_trunk(reference))
    }

    fn renames_onto_trunk(&self) -> Result<bool> {
        let GitCommand { name, arguments } = self.command;
        let (options, names): (Vec<_>, Vec<_>) = arguments.iter().partition(|word| word.starts_with('-'));
        let moves = |option: &&String| {
            *option == "--move" || (!option.starts_with("--") && option.contains(['m', 'M']))
        };
        let target = names.last().map(|name| format!("refs/heads/{name}")).unwrap_or_default();
        Ok(name == "branch"
            && options.iter().any(moves)
            && self.is_trunk(&target)
            && self.repository.resolve(&target)?.is_some())
    }

    fn update(&self, reference: &str, new: &str) -> Result<()> {
        let command = self.command;
        let allowed = match reference {
            // These two name their entry and take nothing from a tree; lint-staged and autostash rely on them.
            "refs/stash"
                if command.arguments.first().is_some_and(|verb| verb == "store" || verb == "drop") =>
            {
                true
            }
            "refs/stash" => {
                return Err(Error::refused(
                    "shared-stash",
                    "all worktrees share one stash, so an agent may not use it",
                )
                .hint("set work aside with a commit: git add -A && git commit -m wip"));
            }
            "ORIG_HEAD" => !self.is_trunk(self.current) || self.trunk.remote.is_some(),
            // A rebase detaches the head first, and is easiest to stop then.
            "HEAD" if command.name == "rebase" && self.is_trunk(self.current) => {
                self.may_set(self.current, new)?
            }
            // A rename deletes the old name before it asks about the new one.
            _ if self.renames_onto_trunk()? => false,
            _ => !self.is_trunk(reference) || self.may_set(reference, new)?,
        };
        if allowed { Ok(()) } else { Err(self.trunk_refusal()) }
    }

    /// The trunk may stay where it is, be born, or follow its remote.
    fn may_set(&self, reference: &str, new: &str) -> Result<bool> {
        let now = self.repository.resolve(reference)?;
        Ok(match &self.trunk.remote {
            _ if now.as_deref() == Some(new) => true,
            Some(remote) => {
                let theirs = reference.replacen("heads", &format!("remotes/{remote}"), 1);
                self.repository.resolve(&theirs)?.as_deref() == Some(new)
            }
            None => now.is_none() && self.command.name != "branch",
        })
    }

    fn trunk_refusal(&self) -> Error {
        let error = Error::refused(
            "trunk-guarded",
            format!("an agent may not move {}", self.trunk.branches.join(" or ")),
        );
        match self.is_trunk(self.current) {
            true => error.hint("move the paths that you changed into a workspace, and submit there: accede start NAME --carry PATH…"),
            false => error.hint("land your work with: accede submit --wait"),
        }
    }

    /// Moving a tree's head is working in it. The first agent to do so takes the tree.
    fn tree(&self, actor: &Actor, updates: &[(&str, &str)], call: &HookCall) -> Result<()> {
        let moves_head =
            |(reference, _): &(&str, &str)| ["HEAD", "ORIG_HEAD", self.current].contains(reference);
        let Some(top) = self.repository.work_tree.as_deref().filter(|_| updates.iter().any(moves_head))
        else {
            return Ok(());
        };
        let lock = TreeLock::of(top)?;
        let leaves_trunk = |(reference, new): &(&str, &str)| *reference == "HEAD" && new.starts_with("ref:");
        if self.is_trunk(self.current) && lock.holder()?.is_none() && !updates.iter().any(leaves_trunk) {
            return Ok(());
        }
        lock.take(self.repository, actor, None)?;
        if !self.is_trunk(self.current) {
            let holder = fs::read_to_string(self.repository.git_dir.join(HOLDER_FILE))
                .context("read the tree's lock")?;
            let pass = format!("{} {} {holder}", self.current, call.identity);
            fs::write(self.repository.git_dir.join("accede-pass"), pass).context("note the tree's holder")?;
        }
        Ok(())
    }
}

impl Refusal {
    /// Most commands change the files first and the ref last, so a refusal alone would leave their change staged.
    /// This takes that change back and keeps every other edit. A refused `git commit` keeps what it had staged.
    pub fn tidy(&self, repository: &Repository) -> Result<()> {
        let command = &self.command;
        if command.name == "stash" {
            return relist_stash(repository);
        }
        if let Some(branch) = self.branch.as_ref().filter(|_| command.name == "branch") {
            return return_log(repository, branch);
        }
        let Some(toward) = self.toward.as_deref().filter(|_| repository.work_tree.is_some()) else {
            return Ok(());
        };
        let files = match &*command.name {
            _ if command.has(&["--continue", "--soft"]) => return Ok(()),
            "reset" if !command.has(&["--hard", "--keep", "--merge"]) => "-i",
            "merge" | "pull" | "cherry-pick" | "revert" | "am" | "rebase" | "reset" | "checkout"
            | "switch" => "-u",
            _ => return Ok(()),
        };
        repository.git(["read-tree", "-m", files, toward, "HEAD"]).run()?;
        let autostash = repository.git_dir.join("rebase-merge/autostash");
        if let Ok(stashed) = fs::read_to_string(&autostash) {
            repository.git(["stash", "apply", "--quiet", stashed.trim()]).run()?;
            remove_if_present(&autostash)?;
        }
        if matches!(&*command.name, "merge" | "cherry-pick" | "revert" | "am" | "rebase") {
            repository.git([&command.name, "--quit"]).run()?;
        }
        Ok(())
    }
}

/// `git branch --move` sets the branch's log aside before it asks about the ref.
fn return_log(repository: &Repository, branch: &str) -> Result<()> {
    let [aside, log] =
        ["refs/.tmp-renamed-log", branch].map(|name| repository.common_dir.join("logs").join(name));
    if !aside.exists() || log.exists() {
        return Ok(());
    }
    fs::rename(aside, log).context("restore the branch's log")
}

/// `git stash pop` strikes the last entry from the stash's log before it asks about the ref.
fn relist_stash(repository: &Repository) -> Result<()> {
    let log = repository.common_dir.join("logs/refs/stash");
    if !fs::metadata(&log).is_ok_and(|log| log.len() == 0) {
        return Ok(());
    }
    let stash = repository.commit("refs/stash")?;
    let (none, subject) = ("0".repeat(stash.id.len()), stash.message.lines().next().unwrap_or_default());
    fs::write(log, format!("{none} {} {}\t{subject}\n", stash.id, stash.author))
        .context("restore the stash's log")
}

impl GitCommand {
    fn of(process: u32) -> Self {
        let mut words = command_line(process).into_iter().skip(1);
        let mut name = String::new();
        while let Some(word) = words.next() {
            match &*word {
                "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace" | "--config-env" => {
                    drop(words.next())
                }
                option if option.starts_with('-') => {}
                _ => {
                    name = word;
                    break;
                }
            }
        }
        Self { name, arguments: words.collect() }
    }

    fn has(&self, words: &[&str]) -> bool {
        self.arguments.iter().any(|argument| words.contains(&argument.as_str()))
    }
}
