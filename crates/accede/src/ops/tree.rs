//! Who works in which worktree, and what they have announced.

use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use accede_core::{Error, Result, check_key};
use accede_workspace::{Liveness, Tree, TreeLock, Warning, list_trees};

use super::{Access, Operation, Report, request, response};
use crate::{Caller, text};

request! {
    /// Free a worktree for another agent. Its holder can, and so can any person.
    pub struct TreeRelease {
        /// Defaults to this worktree
        pub path: Option<PathBuf>,
    }
}

request! {
    /// Announce that some paths in this worktree are not to be trusted for now.
    pub struct TreeWarn {
        #[arg(required_unless_present = "clear")]
        #[serde(default)]
        pub paths: Vec<String>,
        /// Why, such as "broken on purpose, to see a test fail"
        #[arg(long, value_name = "TEXT", required_unless_present = "clear")]
        pub reason: Option<String>,
        /// Withdraw this tree's announcements
        #[arg(long, conflicts_with_all = ["paths", "reason"])]
        #[serde(default)]
        pub clear: bool,
    }
}

response! {
    pub struct Trees {
        pub trees: Vec<Tree>,
    }
}

impl Operation for TreeRelease {
    const NAME: &'static str = "tree release";
    const ACCESS: Access = Access::Write;
    type Response = Trees;

    fn run(&self, caller: &Caller) -> Result<Trees> {
        let top = match &self.path {
            Some(path) => caller.directory.join(path),
            None => caller.work_tree()?.to_owned(),
        };
        if describe(caller, &top)?.trees.is_empty() {
            let message = format!("{} is not the top of a worktree of this repository", top.display());
            return Err(Error::input("no-worktree", message).hint("accede status --all lists them"));
        }
        TreeLock::of(&top)?.release(caller.engine.project.repository()?, &caller.actor)?;
        describe(caller, &top)
    }
}

impl Operation for TreeWarn {
    const NAME: &'static str = "tree warn";
    const ACCESS: Access = Access::Write;
    type Response = Trees;

    fn run(&self, caller: &Caller) -> Result<Trees> {
        let top = caller.work_tree()?;
        let lock = TreeLock::of(top)?;
        lock.take(caller.engine.project.repository()?, &caller.actor, None)?;
        let mut warnings = Vec::new();
        if !self.clear {
            let reason = self.reason.clone().unwrap_or_default();
            check_key("a reason", &reason)?;
            let from_top = |path: &String| {
                // Readers' paths are compared once `..` and links are resolved.
                let path = caller.directory.join(path);
                let path = path.canonicalize().unwrap_or(path);
                path.strip_prefix(top).unwrap_or(&path).display().to_string()
            };
            let (paths, by) = (self.paths.iter().map(from_top).collect(), caller.actor.name.clone());
            warnings = lock.warnings()?;
            warnings.push(Warning { paths, reason, by, since: jiff::Timestamp::now() });
        }
        lock.set_warnings(&warnings)?;
        describe(caller, top)
    }
}

fn describe(caller: &Caller, top: &Path) -> Result<Trees> {
    let top = top.canonicalize().ok();
    let mut trees = list_trees(caller.engine.project.repository()?)?;
    trees.retain(|tree| top.is_some() && tree.path.canonicalize().ok() == top);
    Ok(Trees { trees })
}

impl Caller {
    pub(crate) fn work_tree(&self) -> Result<&Path> {
        let top = self.engine.project.repository()?.work_tree.as_deref();
        top.ok_or_else(|| Error::input("no-worktree", "this needs a checkout, and the folder is in none"))
    }
}

impl Report for Trees {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.trees.iter().try_for_each(|tree| tree.write(out))
    }
}

impl Report for Tree {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let mut notes = vec![self.branch.clone().unwrap_or("detached".to_owned())];
        notes.push(self.holder.as_ref().map_or("no holder".to_owned(), |holder| format!("held by {holder}")));
        notes.extend(self.since.map(text::ago));
        notes.push(match (self.liveness, self.processes.first()) {
            (_, Some(process)) => format!("running {process}"),
            (Liveness::Unknown, _) => "no process".to_owned(),
            (liveness, _) => liveness.to_string(),
        });
        writeln!(out, "tree       {}{}", self.path.display(), text::aside(&notes))?;
        self.problem.iter().try_for_each(|problem| writeln!(out, "  {problem}"))?;
        self.warnings.iter().try_for_each(|Warning { paths, reason, by, since }| {
            writeln!(out, "  do not trust {}: {reason} ({by}, {})", paths.join(", "), text::ago(*since))
        })
    }
}
