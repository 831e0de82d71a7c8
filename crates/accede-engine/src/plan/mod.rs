//! Step 1: merging tasks in memory, and all that can be learned from the trees without running anything.

mod advisor;
mod blame;
mod conflicts;
mod dependencies;
mod excerpt;
mod invariants;
mod reads;
mod seal;
mod stage;
mod tree;

use std::sync::Arc;

use accede_core::policy::Check;
use accede_core::records::{Task, Unit};
use accede_core::state::{Records, State};
use accede_core::validate::{Candidate, Judgement, Member};
use accede_core::{Finding, Oid, Policy, Result};

pub use blame::{Culprit, blame, culprits};
pub(crate) use conflicts::{behind, fork_point};
pub(crate) use dependencies::Abandoned;
pub use dependencies::Dependencies;
pub use stage::{Planner, repair};

/// A task and the units of it that exist.
#[derive(Clone, Debug)]
pub struct Work {
    pub task: Task,
    pub units: Vec<Unit>,
}

impl Work {
    pub fn of(state: &dyn State, unit: &Unit) -> Result<Self> {
        let task = Task::of(state, unit)?;
        let units =
            task.units.iter().filter_map(|name| state.get(name).transpose()).collect::<Result<_>>()?;
        Ok(Self { task, units })
    }

    /// The units that have no proposal waiting.
    pub fn missing(&self) -> Vec<String> {
        let is_proposed =
            |name: &String| self.units.iter().any(|unit| unit.name == *name && unit.state.is_proposed());
        self.task.units.iter().filter(|name| !is_proposed(name)).cloned().collect()
    }

    /// The names of the policy's checks and invariants that it asks for, and its prose and commands.
    pub fn conditions(&self) -> impl Iterator<Item = &String> {
        let proposals = self.units.iter().flat_map(|unit| &unit.proposal);
        self.task.accept.iter().chain(proposals.flat_map(|proposal| proposal.manifest.conditions()))
    }

    /// The task's conditions that are commands. A manifest's never are: there, other text is prose.
    pub fn commands<'a>(&'a self, policy: &Policy) -> Vec<&'a str> {
        let is_command =
            |text: &&String| !policy.checks.contains_key(*text) && !policy.invariants.contains_key(*text);
        self.task.accept.iter().filter(is_command).map(String::as_str).collect()
    }

    /// Whether it has code, or a condition that must hold on a tree.
    pub fn needs_queue(&self, policy: &Policy) -> bool {
        let on_tree = |name: &String| {
            policy.checks.contains_key(name)
                || policy.invariants.get(name).is_some_and(|invariant| !invariant.files().is_empty())
        };
        self.units.iter().any(|unit| unit.head().is_some())
            || self.conditions().any(on_tree)
            || !self.commands(policy).is_empty()
    }

    /// A candidate with no code and no findings yet.
    pub fn candidate(&self) -> Candidate {
        let member = |unit: &Unit| Member {
            unit: unit.name.clone(),
            proposal: unit.proposal.as_ref().map_or(0, |proposal| proposal.number),
            code: None,
            findings: Vec::new(),
        };
        Candidate { task: self.task.clone(), members: self.units.iter().map(member).collect() }
    }

    /// The same findings for each of its units.
    pub fn judge(&self, findings: &[Finding]) -> Vec<Judgement> {
        self.units.iter().map(|unit| Judgement::of(unit, findings.to_vec())).collect()
    }
}

/// A task merged onto the tasks before it.
#[derive(Clone, Debug)]
pub struct Planned {
    pub work: Work,
    pub candidate: Candidate,
    pub before: Oid,
    /// The planned trunk with the task on it, once the task is sealed.
    pub after: Oid,
    pub tree: Oid,
    /// The policy that it brings, if it changes the policy.
    pub policy: Option<Arc<Policy>>,
}

impl Planned {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.candidate.members.iter().flat_map(|member| &member.code).flat_map(|code| &code.paths)
    }

    /// The checks that the task itself asks for, by name.
    pub fn conditions(&self, policy: &Policy) -> Vec<(String, Check)> {
        let named =
            self.work.conditions().filter_map(|name| Some((name.clone(), policy.checks.get(name)?.clone())));
        let commands =
            self.work.commands(policy).into_iter().map(|run| (run.to_owned(), Check::command(run)));
        named.chain(commands).collect()
    }
}
