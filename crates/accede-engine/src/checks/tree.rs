//! The worktree in which checks run: warm, but never dirty.

use std::fs::{self, File};
use std::path::PathBuf;

use accede_core::validate::gate;
use accede_core::{Context, Oid, Result};
use accede_git::{Found, Git, Repository, git_dir_of, lock, look};
use serde::{Deserialize, Serialize};

use crate::jobs::{CheckOrder, Outcome, Running, Verdict};
use crate::process::{CANNOT_START, Process};
use crate::units::ports;

/// A change to a file with such a name means that the set-up must run again.
const LOCK_FILES: [&str; 10] = [
    ".lock",
    ".lockb",
    "-lock.json",
    "-lock.yaml",
    "shrinkwrap.json",
    "package.json",
    "go.sum",
    "go.mod",
    "pyproject.toml",
    "setup.py",
];

/// How git reports a failure that is no fault of the tree.
const DISK_TROUBLE: [&str; 4] = ["unable to write", "No space left", "File too large", "quota exceeded"];

/// No hooks: with `core.hooksPath` inside the tree they would be proposed code, run with our secrets.
const OWN_OPTIONS: [&str; 6] =
    ["-c", "core.hooksPath=/dev/null", "-c", "checkout.workers=0", "-c", "core.sparseCheckout=false"];

/// How a command failed, and the end of its output.
type Failed = (String, String);

/// The last set-up that succeeded.
#[derive(Serialize, Deserialize)]
struct Setup {
    command: String,
    commit: Oid,
    /// What it left untracked. If any of it is gone, it runs again.
    made: Vec<String>,
}

pub struct CheckTree<'a> {
    running: Running<'a>,
    repository: &'a Repository,
    order: &'a CheckOrder,
    path: PathBuf,
}

impl<'a> CheckTree<'a> {
    pub(crate) fn new(running: Running<'a>, order: &'a CheckOrder) -> Self {
        Self { running, repository: running.site.repository, order, path: running.site.tree(".check") }
    }

    pub fn run_with_retries(&self) -> Result<Outcome> {
        let commit = &self.running.order.commit;
        let (mut failure, mut retries) = (self.run(commit)?, 0);
        while failure.is_some() && retries < self.order.check.retries && !self.running.is_stopped() {
            (failure, retries) = (self.run(commit)?, retries + 1);
        }
        let verdict = match (&failure, retries) {
            (Some(_), _) => Verdict::Failed,
            (None, 0) => Verdict::Passed,
            (None, _) => Verdict::Flaky,
        };
        let (ending, output) = failure.unwrap_or_default();
        Ok(Outcome::new(verdict, ending, output))
    }

    fn state_file(&self, ending: &str) -> PathBuf {
        self.repository.state_dir().join(self.running.site.own("check") + ending)
    }

    /// Runs the check once. `None` is a pass.
    fn run(&self, commit: &Oid) -> Result<Option<Failed>> {
        // The last check's processes hold this lock until they are dead, even if their accede was killed.
        let turn = lock(&self.state_file(".lock"))?;
        if !self.path.join(".git").is_file() || self.prepare(commit).is_err() {
            self.repository.add_scratch_worktree(&self.path, commit)?;
            match self.prepare(commit) {
                Ok(()) => {}
                Err(error) if DISK_TROUBLE.iter().any(|words| error.message.contains(words)) => {
                    return Err(error);
                }
                // Such as a submodule's commit that was never pushed. It must not stop the queue.
                Err(error) => {
                    return Ok(Some((
                        "could not start, as git cannot check it out,".to_owned(),
                        error.message,
                    )));
                }
            }
        }
        if let Some((ending, output)) = self.set_up(commit, &turn)? {
            return Ok(Some((format!("could not start, as the set-up {ending},"), output)));
        }
        let failed = self.execute(&self.order.check.run, &turn)?;
        if failed.is_some() || self.unchanged(commit).is_some() {
            return Ok(failed);
        }
        let changed = self.git(["diff", "--name-only", "-z", "--no-ext-diff", commit, "--"]).fields();
        Ok(match changed.unwrap_or_else(|error| vec![error.message]) {
            changed if changed.is_empty() => None,
            changed => {
                Some(("changed tracked files, so its result does not count,".to_owned(), changed.join("\n")))
            }
        })
    }

    fn git<'b>(&self, arguments: impl IntoIterator<Item = &'b str>) -> Git {
        // A check may have deleted `.git`; git must then not find a repository further up.
        Git::new(&self.path, arguments)
            .env("GIT_CEILING_DIRECTORIES", self.repository.home())
            .env("LANGUAGE", "en")
    }

    /// What is untracked, if every tracked file is certainly as `commit` has it.
    fn unchanged(&self, commit: &str) -> Option<Vec<Vec<u8>>> {
        let Found { changed, untracked, .. } =
            look(&self.path, &self.repository.commit(commit).ok()?.tree, false)?;
        changed.is_empty().then_some(untracked)
    }

    /// The usual case: the last check left its commit alone, so only the difference needs touching.
    fn advance(&self, commit: &Oid) -> Option<()> {
        let head = fs::read_to_string(git_dir_of(&self.path)?.join("HEAD")).ok()?;
        let head = Some(head.trim_end()).filter(|head| !head.starts_with("ref:"))?;
        if !self.unchanged(head)?.is_empty() {
            self.clean().ok()?;
        }
        if head != &**commit {
            self.git(OWN_OPTIONS).args(["read-tree", "-m", "-u", head, commit]).run().ok()?;
            self.git(OWN_OPTIONS).args(["update-ref", "--no-deref", "HEAD", commit]).run().ok()?;
        }
        Some(())
    }

    fn clean(&self) -> Result<()> {
        let caches = self.order.caches.iter();
        self.git(["clean", "-ffdxq"]).args(caches.map(|cache| format!("--exclude={cache}"))).run().map(drop)
    }

    fn prepare(&self, commit: &Oid) -> Result<()> {
        if self.advance(commit).is_none() {
            // Detaching keeps a check that switched branches from having that branch moved.
            self.git(OWN_OPTIONS).args(["checkout", "--quiet", "--force", "--detach", commit]).run()?;
            self.clean()?;
        }
        if self.path.join(".gitmodules").exists() {
            self.git(["submodule", "update", "--quiet", "--init", "--recursive", "--force"]).run()?;
            self.git(["submodule", "foreach", "--quiet", "--recursive", "git clean -ffdxq"]).run()?;
        }
        Ok(())
    }

    fn set_up(&self, commit: &Oid, turn: &File) -> Result<Option<Failed>> {
        let Some(command) = &self.order.setup else { return Ok(None) };
        let marker = self.state_file("-setup.json");
        let last = fs::read(&marker).ok().and_then(|bytes| serde_json::from_slice::<Setup>(&bytes).ok());
        if last.is_some_and(|last| last.command == *command && self.still_serves(&last, commit)) {
            return Ok(None);
        }
        fs::write(&marker, "").context("note the check tree's set-up")?;
        let failed = self.execute(command, turn)?;
        if failed.is_none() {
            let made = self.git(["ls-files", "--others", "--directory", "-z"]).fields()?;
            let setup = serde_json::to_vec(&Setup { command: command.clone(), commit: commit.clone(), made });
            fs::write(&marker, setup.context("note the set-up")?).context("note the check tree's set-up")?;
        }
        Ok(failed)
    }

    fn still_serves(&self, setup: &Setup, commit: &Oid) -> bool {
        let is_lock_file = |path: &str| {
            LOCK_FILES.iter().any(|ending| path.ends_with(ending))
                || (path.contains("requirements") && path.ends_with(".txt"))
        };
        let scripts = gate::scripts(&setup.command);
        let matters =
            |path: &str| is_lock_file(path) || scripts.iter().any(|script| script.files.matches(path));
        let changes = self.repository.diff(&setup.commit, commit);
        setup.made.iter().all(|path| self.path.join(path).exists())
            && changes.is_ok_and(|changes| !changes.iter().any(|change| matters(&change.path)))
    }

    fn execute(&self, command: &str, turn: &File) -> Result<Option<Failed>> {
        let held = turn.try_clone().context("share the check tree's lock")?;
        let mut process = Process::shell(command, &self.path).timeout(self.order.check.timeout.0).hold(held);
        let slot = self.running.site.slot.unwrap_or(0);
        let ports = ports::for_checks(self.repository.root(), slot, self.order.ports);
        for (name, value) in ports::environment(&self.path, &ports) {
            process = process.env(name, value);
        }
        Ok(match self.running.confine(process, "check").run() {
            Ok(finished) if finished.succeeded() => None,
            Ok(finished) => Some((finished.ending.to_string(), finished.tail)),
            Err(error) if error.code == CANNOT_START => Some(("could not start".to_owned(), error.message)),
            Err(error) => return Err(error),
        })
    }
}
