//! Checking a batch, and on failure finding the first task that breaks it.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::channel;

use accede_core::{Code, Policy, Result};

use super::Search;
use super::partner::Loser;
use super::pass::Pass;
use crate::Rules;
use crate::checks::{self, Failure, Subject};
use crate::jobs::STOPPED;
use crate::plan::Planned;

/// For each prefix that was checked, the keys of its passes or its first failure.
type Results = HashMap<usize, Result<Vec<String>, Box<Failure>>>;

impl Pass<'_> {
    pub(super) fn check_and_land(&mut self, rules: &Rules, batch: &[Planned]) -> Result<()> {
        // A policy change is alone in its batch, and must pass its new checks.
        let policy = batch[0].policy.as_ref().unwrap_or(&rules.policy);
        if self.hold_for_worker(policy, batch)? {
            return Ok(());
        }
        let (mut search, mut results) = (Search::new(batch.len()), Results::new());
        while let prefixes @ [_, ..] = &search.next(self.checker.width()?)[..] {
            self.check_at_once(policy, batch, prefixes, &mut search, &mut results)?;
        }
        let good = search.good();
        let keys = results.remove(&good).and_then(Result::ok).unwrap_or_default();
        let Some(Err(failure)) = results.remove(&(good + 1)) else {
            return self.land(rules, &batch[..good], keys).map(drop);
        };
        // The task is to blame only if this very check was seen to pass just before it.
        let suspect = &batch[good];
        let is_own =
            failure.required.task.as_ref() == Some(&suspect.work.task.name) || suspect.policy.is_some();
        let without = match is_own {
            true => None,
            false => {
                let before = Subject::of(&suspect.before, &batch[..good]);
                Some(self.checker.run_now(policy, &failure.required, &before)?)
            }
        };
        if !self.land(rules, &batch[..good], keys)? {
            return Ok(());
        }
        match without.filter(|run| !run.passed) {
            Some(run) => {
                let name = &rules.trunk(self.engine)?.0.name;
                let finding = Failure { run, ..*failure }
                    .finding(Code::TrunkRed, &format!("on {name} itself, so nobody is blamed"))
                    .hint(format!("land a unit that mends {name}; held units then follow with: accede land"));
                self.tries_alone = true;
                self.judge(&suspect.work, suspect.work.judge(&[finding]))
            }
            None => {
                self.dismiss(&suspect.work);
                self.losers.push(Loser {
                    planned: suspect.clone(),
                    failure: *failure,
                    policy: policy.clone(),
                });
                Ok(())
            }
        }
    }

    /// With nobody to run checks, holds the tasks that need one. Says whether there were any.
    fn hold_for_worker(&mut self, policy: &Policy, batch: &[Planned]) -> Result<bool> {
        let Some(finding) = self.engine.missing_worker()? else { return Ok(false) };
        let needs_check =
            |planned: &&Planned| !checks::required(policy, std::slice::from_ref(planned)).is_empty();
        let held: Vec<Planned> = batch.iter().filter(needs_check).cloned().collect();
        self.hold_all(&held, &finding).map(|()| !held.is_empty())
    }

    /// One round of the search. A run is stopped as soon as another's result makes it needless.
    fn check_at_once(
        &self,
        policy: &Policy,
        batch: &[Planned],
        prefixes: &[usize],
        search: &mut Search,
        results: &mut Results,
    ) -> Result<()> {
        let subject = |&length: &usize| (length, Subject::of(&batch[length - 1].after, &batch[..length]));
        let subjects: Vec<(usize, Subject)> = prefixes.iter().map(subject).collect();
        std::thread::scope(|scope| {
            let (sender, finished) = channel();
            for (length, subject) in &subjects {
                let (sender, required) = (sender.clone(), checks::required(policy, &batch[..*length]));
                scope.spawn(move || {
                    drop(sender.send((*length, self.checker.run_all(policy, &required, subject))))
                });
            }
            drop(sender);
            let mut outcome = Ok(());
            for (length, result) in finished {
                match result {
                    Ok(result) => {
                        search.record(length, result.is_ok());
                        results.insert(length, result);
                    }
                    Err(error) if error.code == STOPPED => {}
                    Err(error) => outcome = outcome.and(Err(error)),
                }
                let needless =
                    subjects.iter().filter(|(length, _)| outcome.is_err() || !search.wants(*length));
                needless.for_each(|(_, subject)| subject.stop.store(true, Ordering::Relaxed));
            }
            outcome
        })
    }
}
