//! Step 2: running checks on a planned tree.

mod tree;

use std::collections::HashMap;
use std::time::Instant;

use accede_core::policy::Check;
use accede_core::records::CheckRun;
use accede_core::state::Records;
use accede_core::{Actor, Code, Event, Finding, Oid, Policy, Result, digest};
use accede_git::Repository;

use crate::plan::Planned;
use crate::{Engine, Progress};
use tree::CheckTree;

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

/// Runs checks in the warm tree, and never the same one twice on the same tree.
pub struct Checker<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    /// Who records the results. With nobody, they are forgotten.
    actor: Option<&'a Actor>,
    /// Failures count only here, so that submitting again runs a check again.
    runs: HashMap<String, CheckRun>,
}

impl<'a> Checker<'a> {
    pub fn new(engine: &'a Engine, repository: &'a Repository, actor: Option<&'a Actor>) -> Self {
        Self { engine, repository, actor, runs: HashMap::new() }
    }

    /// Runs them in turn on a commit, and gives their keys or the first failure. `label` says what the commit holds.
    pub fn run_all(
        &mut self,
        policy: &Policy,
        checks: &[Required],
        commit: &Oid,
        label: &str,
    ) -> Result<Result<Vec<String>, Box<Failure>>> {
        let mut keys = Vec::new();
        for required in checks {
            let run = self.run(policy, required, commit, label)?;
            if !run.passed {
                return Ok(Err(Box::new(Failure { required: required.clone(), run })));
            }
            keys.push(run.key);
        }
        Ok(Ok(keys))
    }

    pub fn run(
        &mut self,
        policy: &Policy,
        required: &Required,
        commit: &Oid,
        label: &str,
    ) -> Result<CheckRun> {
        let key = self.key(policy, required, commit)?.0;
        match self.engine.read(|state| state.get::<CheckRun>(&key))?.filter(|run| run.passed) {
            Some(run) => Ok(run),
            None => self.run_now(policy, required, commit, label),
        }
    }

    /// The key of a result, and the tree that it is for.
    fn key(&self, policy: &Policy, required: &Required, commit: &Oid) -> Result<(String, Oid)> {
        let tree = self.repository.commit(commit)?.tree;
        Ok((digest(&(&tree, &required.check, &policy.workspace.setup)), tree))
    }

    /// Like [`Self::run`], with no trust in an earlier pass's result. Blame needs that: a tree
    /// that passed yesterday fails today if a service is down or a certificate has expired.
    pub fn run_now(
        &mut self,
        policy: &Policy,
        required: &Required,
        commit: &Oid,
        label: &str,
    ) -> Result<CheckRun> {
        let Required { name, check, .. } = required;
        let (key, tree) = self.key(policy, required, commit)?;
        if let Some(run) = self.runs.get(&key) {
            return Ok(run.clone());
        }
        self.engine.report(Progress::Step(&format!("running `{name}` on {label}")));
        let started = Instant::now();
        let check_tree = CheckTree::new(self.engine, self.repository, policy);
        let (mut failure, mut retries) = (check_tree.run(check, commit)?, 0);
        while failure.is_some() && retries < check.retries {
            (failure, retries) = (check_tree.run(check, commit)?, retries + 1);
        }
        let passed = failure.is_none();
        let (ending, output) = failure.unwrap_or_default();
        let milliseconds = started.elapsed().as_millis() as u64;
        let (name, run, flaky) = (name.clone(), check.run.clone(), passed && retries > 0);
        let run = CheckRun { key, name, run, tree, passed, flaky, milliseconds, ending, output };
        let verdict = if flaky {
            "passed on a retry"
        } else if passed {
            "passed"
        } else {
            &run.ending
        };
        let seconds = started.elapsed().as_secs_f64();
        self.engine.report(Progress::Note(&format!("`{}` {verdict} on {label} ({seconds:.1}s)", run.name)));
        if let Some(actor) = self.actor {
            self.engine.ledger.log(actor, Event::Checked(run.clone()))?;
        }
        self.runs.insert(run.key.clone(), run.clone());
        Ok(run)
    }
}
