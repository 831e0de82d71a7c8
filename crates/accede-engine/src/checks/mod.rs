//! Step 2: running checks on a planned tree.

mod tree;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use accede_core::policy::Check;
use accede_core::records::CheckRun;
use accede_core::state::Records;
use accede_core::{Actor, Code, Event, Finding, Oid, Policy, Result, digest};
use accede_git::Repository;

use crate::jobs::{About, CheckOrder, Order, Outcome, Run, Verdict};
use crate::plan::Planned;
use crate::{Engine, Progress};
pub(crate) use tree::CheckTree;

/// A check that a batch must pass.
#[derive(Clone, Debug)]
pub struct Required {
    pub name: String,
    pub check: Check,
    /// The task whose own condition it is; `None` for one of the project's checks.
    pub task: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub required: Required,
    pub run: CheckRun,
}

impl Failure {
    /// `setting` completes the sentence "check NAME exited with status 1 …".
    pub fn finding(&self, code: Code, setting: &str) -> Finding {
        let Self { required, run } = self;
        let message = format!("check `{}` {} {setting}", required.name, run.ending);
        let output = Some(run.output.clone()).filter(|output| !output.is_empty());
        Finding { output, ..Finding::block(code, &required.name, message) }
    }
}

/// The project's checks that a batch concerns, and its tasks' own conditions.
pub fn required(policy: &Policy, batch: &[Planned]) -> Vec<Required> {
    let concerned = |check: &Check| {
        batch
            .iter()
            .any(|planned| planned.policy.is_some() || planned.paths().any(|path| check.concerns(path)))
    };
    let project = policy.checks.iter().filter(|(_, check)| concerned(check));
    let mut all: Vec<Required> = project
        .map(|(name, check)| Required { name: name.clone(), check: check.clone(), task: None })
        .collect();
    for planned in batch {
        for (name, check) in planned.conditions(policy) {
            if all.iter().all(|known| known.name != name) {
                all.push(Required { name, check, task: Some(planned.work.task.name.clone()) });
            }
        }
    }
    all
}

/// A commit to check, and what it holds.
pub struct Subject<'a> {
    pub commit: &'a Oid,
    pub label: String,
    pub units: Vec<String>,
    /// Set by whoever no longer wants the result.
    pub stop: AtomicBool,
}

impl<'a> Subject<'a> {
    /// `commit` is the trunk with these tasks on it.
    pub fn of(commit: &'a Oid, tasks: &[Planned]) -> Self {
        let names: Vec<&str> = tasks.iter().map(|planned| planned.work.task.name.as_str()).collect();
        let label = match names[..] {
            [] => "the trunk".to_owned(),
            [first, _, _, _, .., last] => format!("{} tasks, {first} to {last}", names.len()),
            _ => names.join(" + "),
        };
        let units = tasks.iter().flat_map(|planned| planned.work.task.units.clone()).collect();
        Self { commit, label, units, stop: AtomicBool::new(false) }
    }
}

/// Has checks run, from any number of threads, and never the same one twice on the same tree.
pub struct Checker<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    /// Who records the results. With nobody, they are forgotten.
    actor: Option<&'a Actor>,
    /// Failures count only here, so that submitting again runs a check again.
    runs: Mutex<HashMap<String, CheckRun>>,
}

impl<'a> Checker<'a> {
    pub fn new(engine: &'a Engine, repository: &'a Repository, actor: Option<&'a Actor>) -> Self {
        Self { engine, repository, actor, runs: Mutex::default() }
    }

    /// How many checks can run at once now.
    pub fn width(&self) -> Result<usize> {
        Ok(self.engine.worker_slots()?.max(1))
    }

    /// Runs them in turn, and gives their keys or the first failure.
    pub fn run_all(
        &self,
        policy: &Policy,
        checks: &[Required],
        subject: &Subject,
    ) -> Result<Result<Vec<String>, Box<Failure>>> {
        let mut keys = Vec::new();
        for required in checks {
            let run = self.run(policy, required, subject)?;
            if !run.passed {
                return Ok(Err(Box::new(Failure { required: required.clone(), run })));
            }
            keys.push(run.key);
        }
        Ok(Ok(keys))
    }

    pub fn run(&self, policy: &Policy, required: &Required, subject: &Subject) -> Result<CheckRun> {
        let key = self.key(policy, required, subject.commit)?.0;
        match self.engine.read(|state| state.get::<CheckRun>(&key))?.filter(|run| run.passed) {
            Some(run) => Ok(run),
            None => self.run_now(policy, required, subject),
        }
    }

    /// The key of a result, and the tree that it is for.
    fn key(&self, policy: &Policy, required: &Required, commit: &Oid) -> Result<(String, Oid)> {
        let tree = self.repository.commit(commit)?.tree;
        Ok((digest(&(&tree, &required.check, &policy.workspace.setup)), tree))
    }

    /// Like [`Self::run`], with no trust in an earlier pass's result. Blame needs that: a tree
    /// that passed yesterday fails today if a service is down or a certificate has expired.
    pub fn run_now(&self, policy: &Policy, required: &Required, subject: &Subject) -> Result<CheckRun> {
        let (Required { name, check, .. }, Subject { commit, label, units, stop }) = (required, subject);
        let (key, tree) = self.key(policy, required, commit)?;
        if let Some(run) = self.runs().get(&key) {
            return Ok(run.clone());
        }
        self.engine.report(Progress::Step(&format!("running `{name}` on {label}")));
        let run = Run::Check(CheckOrder {
            check: check.clone(),
            setup: policy.workspace.setup.clone(),
            caches: policy.checks.values().flat_map(|check| check.caches.clone()).collect(),
            ports: policy.workspace.ports,
        });
        let order = Order { commit: (*commit).clone(), withheld: self.engine.secrets(policy)?, run };
        let about = About { name: name.clone(), label: label.clone(), units: units.clone() };
        let Outcome { verdict, ending, output, milliseconds, worker } =
            self.engine.carry_out(&about, &order, stop)?;
        let (passed, flaky, said) = match verdict {
            Verdict::Passed => (true, false, "passed"),
            Verdict::Flaky => (true, true, "passed on a retry"),
            Verdict::Failed | Verdict::Rejected => (false, false, ending.as_str()),
        };
        let seconds = milliseconds as f64 / 1000.0;
        let place = worker.as_ref().map(|worker| format!(", worker {worker}")).unwrap_or_default();
        self.engine.report(Progress::Note(&format!("`{name}` {said} on {label} ({seconds:.1}s{place})")));
        let (name, run) = (name.clone(), check.run.clone());
        let run = CheckRun { key, name, run, tree, passed, flaky, milliseconds, ending, output, worker };
        if let Some(actor) = self.actor {
            self.engine.ledger.log(actor, Event::Checked(run.clone()))?;
        }
        self.runs().insert(run.key.clone(), run.clone());
        Ok(run)
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<String, CheckRun>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
