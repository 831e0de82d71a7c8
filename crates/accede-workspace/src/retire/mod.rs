//! Retiring a workspace: deleting it only when that loses nothing.

mod ignored;
mod landed;
mod survey;

use std::path::{Path, PathBuf};

use accede_core::{Context, Error, Oid, Result};
use accede_git::Repository;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use landed::has_landed;
use survey::Survey;
pub use survey::{Question, Risk};

use crate::copy::copy;
use crate::files::{create_parent, open_tree};
use crate::snapshot::Snapshot;

pub struct Retirement<'a> {
    pub repository: &'a Repository,
    pub name: &'a str,
    pub path: &'a Path,
    pub branch: Option<&'a str>,
    /// Whether accede made the branch, and so deletes it once it has landed.
    pub owns_branch: bool,
    pub trunk: &'a Oid,
    /// A head that the ledger knows to have landed, perhaps squashed.
    pub landed: Option<&'a Oid>,
    /// The policy's caches, which are not work.
    pub caches: &'a [String],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Retired {
    pub removed: bool,
    /// Why the workspace was kept or, if it was removed, what was saved first.
    pub risks: Vec<Risk>,
    pub recovery_branch: Option<String>,
    /// Holds ignored files, which may be secrets and so stay out of git, and a bundle of each inner repository.
    pub recovery_folder: Option<PathBuf>,
    pub branch_deleted: bool,
}

impl Retirement<'_> {
    /// Removes the workspace if nothing is at risk, or if `save` and all of it could be saved.
    pub fn run(&self, save: bool) -> Result<Retired> {
        let mut retired = Retired::default();
        if self.path.try_exists().context(format_args!("read {}", self.path.display()))? {
            let surveys = self.survey()?;
            retired.risks = surveys.iter().flat_map(|survey| survey.risks.clone()).collect();
            retired.risks.sort();
            if retired.risks.iter().any(|risk| !save || risk.question == Question::Processes) {
                return Ok(retired);
            }
            let contents = self.contents(&surveys)?;
            if !retired.risks.is_empty() {
                self.save(&surveys, &contents, &mut retired)?;
            }
            // Asking and saving take time, in which someone may have come back to the tree.
            let _turn = self.repository.lock_worktree_list()?;
            if self.contents(&surveys)? != contents || self.survey()? != surveys {
                let message =
                    format!("{} changed while it was being retired, so it was kept", self.path.display());
                return Err(
                    Error::refused("tree-changed", message).hint(format!("accede retire {}", self.name))
                );
            }
            self.remove()?;
        } else if let Some(head) = self.detached_head_of_missing_tree()? {
            let message =
                format!("{} is missing, and only git's record of it holds {head}", self.path.display());
            return Err(Error::refused("tree-missing", message)
                .hint(format!("git branch NAME {head} && git worktree prune")));
        } else if self.repository.worktrees()?.iter().any(|tree| tree.path == self.path) {
            self.repository.lock_worktree_list().and_then(|_turn| self.remove())?;
        }
        Ok(Retired { removed: true, branch_deleted: self.delete_branch()?, ..retired })
    }

    fn has_landed(&self, tip: &Oid) -> Result<bool> {
        Ok(self.landed == Some(tip) || has_landed(self.repository, tip, self.trunk)?)
    }

    fn detached_head_of_missing_tree(&self) -> Result<Option<String>> {
        let fields = self.repository.git(["worktree", "list", "--porcelain", "-z"]).fields()?;
        let ours = format!("worktree {}", self.path.display());
        let record = fields.windows(3).find(|record| record[0] == ours && record[2] == "detached");
        Ok(record.map(|record| record[1].replacen("HEAD ", "", 1)))
    }

    /// The contents of each repository that has something to save.
    fn contents(&self, surveys: &[Survey]) -> Result<Vec<Option<Contents>>> {
        let read = |survey: &Survey| {
            let top = self.path.join(&survey.place);
            let stamp = |name| top.join(name).symlink_metadata().and_then(|file| file.modified()).ok();
            Ok(Contents {
                snapshot: Snapshot::including(&open_tree(&top)?, &accede_git::hidden_edits(&top, &[])?)?,
                ignored: survey.ignored.iter().map(stamp).collect(),
            })
        };
        surveys.iter().map(|survey| (!survey.risks.is_empty()).then(|| read(survey)).transpose()).collect()
    }

    fn save(&self, surveys: &[Survey], contents: &[Option<Contents>], retired: &mut Retired) -> Result<()> {
        let name = format!("recovered/{}-{}", self.name, jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%3f"));
        let (branch, folder) = (format!("accede/{name}"), self.repository.state_dir().join(&name));
        for (survey, contents) in surveys.iter().zip(contents) {
            let Some(Contents { snapshot, .. }) = contents else { continue };
            let top = self.path.join(&survey.place);
            let tree = open_tree(&top)?;
            let commit = recovery_commit(&tree, snapshot, survey, self.name)?;
            tree.durable_git(["update-ref", &format!("refs/heads/{branch}"), &commit, ""]).run()?;
            let keep = |name: &Path| {
                let kept = folder.join(name);
                create_parent(&kept).map(|()| kept)
            };
            if survey.is_inner() {
                let bundle = keep(&survey.place.with_added_extension("bundle"))?;
                tree.git(["bundle", "create", "--quiet"]).arg(bundle).args(["--branches", "--tags"]).run()?;
                // The second asking must find the repository as it was.
                tree.swap_ref(&format!("refs/heads/{branch}"), Some(&commit), None, "accede: bundled")?;
            } else {
                retired.recovery_branch = Some(branch.clone());
            }
            for name in &survey.ignored {
                copy(&top.join(name), &keep(&survey.place.join(name))?)
                    .context(format_args!("save {}", name.display()))?;
            }
        }
        retired.recovery_folder = folder.exists().then_some(folder);
        // The copies must be on disk before the originals go.
        rustix::fs::sync();
        Ok(())
    }

    /// One `--force` allows for submodules and for what was saved. A tree that the user has locked still stays.
    fn remove(&self) -> Result<()> {
        self.repository.git(["worktree", "remove", "--force", "--"]).arg(self.path).run().map(drop)
    }

    fn delete_branch(&self) -> Result<bool> {
        let Some(branch) = self.branch.filter(|_| self.owns_branch) else { return Ok(false) };
        let reference = format!("refs/heads/{branch}");
        let Some(tip) = self.repository.resolve(&reference)? else { return Ok(false) };
        let is_in_use =
            self.repository.worktrees()?.iter().any(|tree| tree.branch.as_ref() == Some(&reference));
        Ok(!is_in_use
            && self.has_landed(&tip)?
            && self.repository.swap_ref(&reference, Some(&tip), None, "accede: retire")?)
    }
}

#[derive(PartialEq)]
struct Contents {
    snapshot: Snapshot,
    /// When each ignored file was last written.
    ignored: Vec<Option<std::time::SystemTime>>,
}

/// The files as they were, on top of the head. What was staged, stashed or left detached hangs from it as further parents.
fn recovery_commit(tree: &Repository, snapshot: &Snapshot, survey: &Survey, name: &str) -> Result<Oid> {
    let commit = |files: &Oid, parents: &[Oid], message: &str| {
        let git = tree.durable_git(["commit-tree", files, "-m", message]);
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        let git = ["AUTHOR", "COMMITTER"].iter().fold(git, |git, role| {
            git.env(&format!("GIT_{role}_NAME"), "accede").env(&format!("GIT_{role}_EMAIL"), "")
        });
        git.text().map(Oid::new)
    };
    let mut parents = Vec::from_iter(tree.resolve("HEAD")?);
    let head_files = parents.first().map(|head| tree.commit(head)).transpose()?.map(|head| head.tree);
    if let Some(staged) = snapshot
        .staged
        .as_ref()
        .filter(|&staged| *staged != snapshot.files && Some(staged) != head_files.as_ref())
    {
        parents.push(commit(staged, &parents, &format!("What was staged in {name}"))?);
    }
    let others: Vec<Oid> = survey.commits.iter().filter(|other| !parents.contains(other)).cloned().collect();
    commit(&snapshot.files, &[parents, others].concat(), &format!("Save the work left in {name}"))
}
