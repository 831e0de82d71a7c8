//! A trunk that reaches a protected branch through one pull request.
//!
//! The trunk is then an integration branch. It follows the protected branch by merging, and is never forced.

mod body;
mod gh;

use accede_core::policy::Forge;
use accede_core::records::{Effect, Task, Unit};
use accede_core::state::{Record, Records, Select, State};
use accede_core::{Actor, Error, Event, Oid, Policy, Result};
use accede_git::{Git, Merge, Repository, lock};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::trunk::{GitTrunk, Swap, Trunk};
use crate::{Engine, Progress};
use gh::{Gh, PullRequest, PullState};

/// A landed commit that has reached the protected branch.
#[derive(Serialize, Deserialize)]
struct Merged {
    commit: Oid,
}

impl Record for Merged {
    const TABLE: &'static str = "merged";

    fn key(&self) -> String {
        self.commit.to_string()
    }
}

/// How the pull request stood when accede last looked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// The open pull request.
    pub url: Option<String>,
    /// What a person must put right.
    pub problem: Option<String>,
}

impl Record for Delivery {
    const TABLE: &'static str = "delivery";

    fn key(&self) -> String {
        String::new()
    }
}

/// The commits of an effect's task that have yet to reach the protected branch.
pub(crate) fn unmerged(state: &dyn State, policy: &Policy, effect: &Effect) -> Result<Vec<Oid>> {
    let mut commits = Vec::new();
    if policy.forge.is_some() {
        for name in Task::of(state, &Unit::find(state, &effect.unit)?)?.units {
            if let Some(commit) = Unit::find(state, &name)?.landed
                && state.get::<Merged>(&commit)?.is_none()
            {
                commits.push(commit);
            }
        }
    }
    Ok(commits)
}

/// The integration branch and the protected branch, on one remote.
pub(crate) struct Branches<'a> {
    trunk: &'a GitTrunk<'a>,
    base: GitTrunk<'a>,
    repository: &'a Repository,
}

impl<'a> Branches<'a> {
    pub fn new(trunk: &'a GitTrunk<'a>, forge: &Forge) -> Result<Self> {
        let Some(remote) = trunk.remote.as_ref().filter(|_| trunk.branch_name() != forge.base) else {
            let message =
                format!("with [forge], the trunk must be a remote's branch other than {}", forge.base);
            return Err(
                Error::input("bad-policy", message).hint("for example: trunk = \"origin/accede-landing\"")
            );
        };
        let base = GitTrunk::new(trunk.repository, &format!("{remote}/{}", forge.base))?;
        Ok(Self { trunk, base, repository: trunk.repository })
    }

    /// Fetches the integration branch. It is made where it is missing: at first, and after a forge deletes it on merging.
    pub fn tip(&self) -> Result<Oid> {
        self.trunk.tip().or_else(|_| {
            // An empty `old` lets the push through only while there is no such branch.
            self.trunk.swap(&Oid::new(""), &self.trunk.known_tip()?.map_or_else(|| self.base.tip(), Ok)?);
            self.trunk.tip()
        })
    }

    fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        self.trunk.contains(tip, commit)
    }

    /// Merges the protected branch in. `merged` is the last pull request that it took.
    fn follow(&self, tip: &Oid, base: &Oid, merged: Option<&PullRequest>) -> Result<Oid> {
        if self.contains(tip, base)? {
            return Ok(tip.clone());
        }
        let mut new = base.clone();
        if !self.contains(base, tip)? {
            // After a squash or a rebase git cannot see that the protected branch has the old head, so it is told.
            let mut theirs = base.clone();
            if let Some(pull) = merged
                && let Some(commit) = &pull.merge_commit
                && !self.contains(tip, &commit.oid)?
                && self.contains(tip, &pull.head_ref_oid)?
            {
                let files = self.repository.commit(base)?.tree;
                theirs = self.repository.scratch_commit(&files, &[base, &pull.head_ref_oid], "Squashed")?;
            }
            let tree = match self.repository.merge(tip, &theirs)? {
                Merge::Clean(tree) => tree,
                Merge::Conflicts(paths) => {
                    let (trunk, base) = (&self.trunk.name, &self.base.name);
                    let message = format!(
                        "{base} conflicts with {trunk} in {}: merge it into that branch by hand",
                        paths.join(", ")
                    );
                    return Err(Error::refused("merge-conflict", message));
                }
            };
            new = self.repository.commit_tree(
                &tree,
                &[tip, base],
                &format!("Merge branch '{}'\n", self.base.branch_name()),
                None,
            )?;
        }
        match self.trunk.swap(tip, &new) {
            Swap::Moved => Ok(new),
            Swap::Refused(reason) | Swap::Unknown(reason) => Err(Error::failed(
                "git",
                format!("could not bring {} into {}: {reason}", self.base.name, self.trunk.name),
            )),
        }
    }

    /// The landings that no pull request has delivered, oldest first.
    fn undelivered(&self, tip: &Oid, delivered: &[Oid]) -> Result<Vec<Oid>> {
        let list = Git::args(
            self.repository.git(["rev-list", "--first-parent", "--reverse", tip, "--not"]),
            delivered,
        );
        Ok(list.text()?.lines().map(Oid::new).collect())
    }
}

impl Engine {
    /// Follows the protected branch, frees the effects of what has merged, and opens or updates the pull request.
    /// What has landed stays landed if this fails, so a failure is recorded and told, and not returned.
    pub(crate) fn tend_pull_request(&self, actor: &Actor) -> Result<()> {
        let rules = self.rules()?;
        let (Some(forge), Some(trunk)) = (&rules.policy.forge, &rules.trunk) else { return Ok(()) };
        let _turn = lock(&self.project.state_dir.join("forge.lock"))?;
        let known = self.read(|state| state.only::<Delivery>())?.unwrap_or_default();
        let delivery =
            self.deliver(actor, &rules.policy, &Branches::new(trunk, forge)?).unwrap_or_else(|error| {
                let problem = [vec![error.message], error.hints].concat().join("; ");
                Delivery { url: known.url.clone(), problem: Some(problem) }
            });
        delivery.problem.iter().for_each(|problem| self.report(Progress::Note(problem)));
        if delivery != known {
            self.ledger.log(actor, Event::record(&delivery))?;
            let opened = delivery.url.as_ref().map(|url| format!("{url} waits to be merged"));
            if let Some(news) = delivery.problem.clone().or(opened) {
                self.notify(&rules.policy, &news, &[], serde_json::json!({"pull_request": delivery}));
            }
        }
        Ok(())
    }

    fn deliver(&self, actor: &Actor, policy: &Policy, branches: &Branches) -> Result<Delivery> {
        let Branches { trunk, repository, .. } = branches;
        let url =
            repository.config(&format!("remote.{}.url", trunk.remote.as_deref().unwrap_or_default()))?;
        let (head, base) = (trunk.branch_name(), branches.base.branch_name());
        let gh = Gh { directory: repository.root(), repository: url.unwrap_or_default(), head, base };
        // Asked first, so that the branches which are fetched next hold every merge that it reports.
        let pulls = gh.list()?;
        let (tip, base) = (branches.tip()?, branches.base.tip()?);
        let merged: Vec<&PullRequest> = pulls.iter().filter(|pull| pull.state == PullState::Merged).collect();
        let mut delivered = vec![base.clone()];
        for pull in &merged {
            delivered.extend(repository.resolve(&pull.head_ref_oid)?);
        }
        self.release_effects(actor, policy, branches, &delivered)?;

        let followed = branches.follow(&tip, &base, merged.first().copied());
        let (problem, tip) = (followed.as_ref().err().map(ToString::to_string), followed.unwrap_or(tip));
        let open = pulls.iter().find(|pull| pull.state == PullState::Open);
        let Some((title, body)) = self.describe_landings(policy, &branches.undelivered(&tip, &delivered)?)?
        else {
            return Ok(Delivery { url: open.map(|pull| pull.url.clone()), problem });
        };
        let url = match (open, pulls.first()) {
            (Some(pull), _) => {
                if pull.body.replace("\r\n", "\n").trim() != body.trim() {
                    gh.edit(pull.number, &title, &body)?;
                }
                pull.url.clone()
            }
            // A person said no. It is proposed again only once there is a new landing.
            (None, Some(last))
                if last.state == PullState::Closed
                    && last.body.replace("\r\n", "\n").trim() == body.trim() =>
            {
                return Ok(Delivery {
                    url: None,
                    problem: Some(format!("{} was closed without merging", last.url)),
                });
            }
            (None, _) => gh.create(&title, &body)?,
        };
        Ok(Delivery { url: Some(url), problem })
    }

    fn release_effects(
        &self,
        actor: &Actor,
        policy: &Policy,
        branches: &Branches,
        delivered: &[Oid],
    ) -> Result<()> {
        let mut waiting = std::collections::BTreeSet::new();
        self.read(|state| {
            for effect in state.select::<Effect>(Select::Lists(Effect::OPEN))? {
                waiting.extend(unmerged(state, policy, &effect)?);
            }
            Ok(())
        })?;
        for commit in waiting {
            let holds =
                delivered.iter().map(|tip| branches.contains(tip, &commit)).collect::<Result<Vec<_>>>()?;
            if holds.contains(&true) {
                self.ledger.log(actor, Event::record(&Merged { commit }))?;
            }
        }
        Ok(())
    }
}
