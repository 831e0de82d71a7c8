//! The five questions, each asked on its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use accede_core::{Oid, Result};
use accede_git::{Repository, hidden_edits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Retirement;
use super::ignored::unique_ignored;
use crate::files::open_tree;
use crate::processes::Processes;
use crate::uncommitted::status;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    /// Edits, untracked files and edited ignored files.
    Uncommitted,
    /// Commits that no branch, tag or remote holds.
    Commits,
    Stashes,
    /// Branches that have not landed, and that no other branch or remote carries.
    Branches,
    Processes,
}

/// One thing that deleting the tree would lose, strand or pull away.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    pub question: Question,
    pub subject: String,
}

/// What one repository holds: the workspace itself, or a submodule or clone inside it.
#[derive(Default, PartialEq)]
pub struct Survey {
    /// From the top of the workspace.
    pub place: PathBuf,
    pub risks: Vec<Risk>,
    /// The commits behind those risks.
    pub commits: BTreeSet<Oid>,
    pub ignored: BTreeSet<PathBuf>,
}

impl Retirement<'_> {
    /// The workspace first, then each repository inside it.
    pub(super) fn survey(&self) -> Result<Vec<Survey>> {
        let mut surveys = Vec::new();
        let mut pending = vec![PathBuf::new()];
        while let Some(place) = pending.pop() {
            let mut survey = Survey { place, ..Survey::default() };
            let top = self.path.join(&survey.place);
            let tree = open_tree(&top)?;
            let inner = survey.uncommitted(&tree, &top, self)?;
            pending.extend(inner.iter().map(|name| survey.place.join(name)));
            survey.history(&tree, self)?;
            surveys.push(survey);
        }
        for process in Processes::list()?.within(self.path) {
            surveys[0].note(Question::Processes, process.to_string());
        }
        Ok(surveys)
    }
}

impl Survey {
    pub fn is_inner(&self) -> bool {
        self.place != Path::new("")
    }

    fn note(&mut self, question: Question, subject: String) {
        let subject =
            if self.is_inner() { format!("{subject} in {}", self.place.display()) } else { subject };
        self.risks.push(Risk { question, subject });
    }

    /// Returns the repositories inside this one.
    fn uncommitted(
        &mut self,
        tree: &Repository,
        top: &Path,
        retirement: &Retirement,
    ) -> Result<BTreeSet<String>> {
        let changed = status(top, &[], &["--ignore-submodules=dirty"])?;
        let original = retirement.repository.root().join(&self.place);
        self.ignored = unique_ignored(top, &original, retirement.caches)?;

        let rows = tree.git(["ls-files", "--stage", "-z"]).fields()?;
        let submodules = rows.iter().filter_map(|row| Some(row.strip_prefix("160000")?.split_once('\t')?.1));
        let clones = changed.iter().filter_map(|path| path.strip_suffix('/'));
        let (inner, hollow): (Vec<_>, Vec<_>) =
            submodules.chain(clones).partition(|name| top.join(name).join(".git").exists());
        // Git shows nothing of what is put into the folder of a submodule that is not checked out.
        let holds_files =
            |name: &&str| std::fs::read_dir(top.join(name)).is_ok_and(|mut files| files.next().is_some());
        self.ignored.extend(hollow.into_iter().filter(holds_files).map(PathBuf::from));

        let ignored: Vec<String> =
            self.ignored.iter().map(|path| format!("{} (ignored)", path.display())).collect();
        for subject in changed.iter().cloned().chain(hidden_edits(top, &[])?).chain(ignored) {
            self.note(Question::Uncommitted, subject);
        }
        Ok(inner.into_iter().map(str::to_owned).collect())
    }

    fn history(&mut self, tree: &Repository, retirement: &Retirement) -> Result<()> {
        // Where the head has been: `checkout: moving from A to B`, and now.
        let log = match tree.resolve("HEAD")? {
            Some(_) => tree
                .git(["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--"])
                .text()?,
            None => String::new(),
        };
        let moves =
            log.lines().filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next());
        let current = tree.git(["branch", "--show-current"]).text()?;
        let own = retirement.branch.filter(|_| !self.is_inner());
        let mut visited: BTreeSet<String> = moves.chain(own).map(str::to_owned).collect();
        visited.insert(if current.is_empty() { "HEAD".to_owned() } else { current });
        // An inner repository goes with the tree, branches and all. Only its remotes outlive it.
        let doomed = tree.refs(if self.is_inner() { "refs/heads/" } else { "refs/worktree/" })?;
        visited.extend(doomed.into_iter().map(|(name, _)| name.replacen("refs/heads/", "", 1)));

        for name in &visited {
            let branch = tree.resolve(&format!("refs/heads/{name}"))?;
            let Some(tip) = branch.clone().map_or_else(|| tree.resolve(name), |tip| Ok(Some(tip)))? else {
                continue;
            };
            let beyond = tree.git(["rev-list", "--max-count=1", &tip, "--not", "--remotes"]);
            let beyond = match self.is_inner() {
                true => beyond,
                false => beyond.args([
                    &format!("--exclude={name}"),
                    "--exclude=accede/recovered/*",
                    "--branches",
                    "--tags",
                    retirement.trunk,
                ]),
            };
            if beyond.text()?.is_empty() || (!self.is_inner() && retirement.has_landed(&tip)?) {
                continue;
            }
            match branch {
                Some(_) => self.note(Question::Branches, name.clone()),
                None => self.note(Question::Commits, tip.short().to_owned()),
            }
            self.commits.insert(tip);
        }

        let stashes = tree.git(["stash", "list", "--no-show-signature", "--format=%H %gd: %gs"]).text()?;
        for (id, description) in stashes.lines().filter_map(|line| line.split_once(' ')) {
            // Git notes the branch and not the tree: `stash@{0}: WIP on NAME: …` or `On NAME: …`.
            let branch = description.split(": ").nth(1).and_then(|words| words.rsplit(' ').next());
            if self.is_inner() || branch.is_some_and(|branch| visited.contains(branch)) {
                self.note(Question::Stashes, description.to_owned());
                self.commits.insert(Oid::new(id));
            }
        }
        Ok(())
    }
}
