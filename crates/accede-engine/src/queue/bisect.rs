//! Checking a batch, and on failure finding the first task that breaks it.

use accede_core::{Code, Policy, Result};

use super::partner::Loser;
use super::pass::Pass;
use crate::Rules;
use crate::checks::{self, Failure};
use crate::plan::Planned;

impl Pass<'_> {
    pub(super) fn check_and_land(&mut self, rules: &Rules, batch: &[Planned]) -> Result<()> {
        // A policy change is alone in its batch, and must pass its new checks.
        let policy = batch[0].policy.as_ref().unwrap_or(&rules.policy);
        let mut failure = match self.check(policy, batch)? {
            Ok(keys) => return self.land(rules, batch, keys).map(drop),
            Err(failure) => failure,
        };
        let (mut good, mut bad, mut keys) = (0, batch.len(), Vec::new());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            match self.check(policy, &batch[..middle])? {
                Ok(passed) => (good, keys) = (middle, passed),
                Err(failed) => (bad, failure) = (middle, failed),
            }
        }
        // The task is to blame only if this very check was seen to pass just before it.
        let suspect = &batch[good];
        let is_own =
            failure.required.task.as_ref() == Some(&suspect.work.task.name) || suspect.policy.is_some();
        let without = match is_own {
            true => None,
            false => Some(self.checker.run_now(
                policy,
                &failure.required,
                &suspect.before,
                &label(&batch[..good]),
            )?),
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
                self.trunk_is_red = true;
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

    fn check(&mut self, policy: &Policy, prefix: &[Planned]) -> Result<Result<Vec<String>, Box<Failure>>> {
        let commit = &prefix[prefix.len() - 1].after;
        self.checker.run_all(policy, &checks::required(policy, prefix), commit, &label(prefix))
    }
}

pub(super) fn label(prefix: &[Planned]) -> String {
    let names: Vec<&str> = prefix.iter().map(|planned| planned.work.task.name.as_str()).collect();
    match names[..] {
        [] => "the trunk".to_owned(),
        [first, _, _, _, .., last] => format!("{} tasks, {first} to {last}", names.len()),
        _ => names.join(" + "),
    }
}
