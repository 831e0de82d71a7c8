//! Finding the landed unit that a failing task clashes with.

use std::sync::Arc;

use accede_core::records::{Task, Unit};
use accede_core::state::Records;
use accede_core::validate::{Judgement, waits_for};
use accede_core::{Code, Oid, Policy, Result};
use accede_git::{Merge, Repository};

use super::pass::Pass;
use super::{Search, in_parallel};
use crate::checks::{Checker, Failure, Subject};
use crate::jobs::NO_WORKER;
use crate::plan::{Culprit, Planned, Work, culprits, repair};

/// A task that turned a passing tree into a failing one.
pub struct Loser {
    pub planned: Planned,
    pub failure: Failure,
    pub policy: Arc<Policy>,
}

/// With whom a task fails.
pub(super) enum Partner {
    Nobody,
    Found(Culprit),
    /// It fails on a trunk too far back to search, or on one where the check cannot be compared.
    Untraced,
}

impl Loser {
    /// Tries the task on ever later trunks. Most failures are the task's own, so the earliest comes first.
    pub(super) fn partner(&self, repository: &Repository, checker: &Checker) -> Result<Partner> {
        let Planned { work, before, .. } = &self.planned;
        let heads: Vec<&Oid> = work.units.iter().flat_map(Unit::head).collect();
        let mut landed = Vec::new();
        for head in &heads {
            let since = culprits(repository, head, before, &[])?;
            landed = std::cmp::max_by_key(landed, since, Vec::len);
        }
        landed.reverse();
        let Some(start) = landed
            .first()
            .map(|first| repository.resolve(&format!("{}^", first.commit)))
            .transpose()?
            .flatten()
        else {
            return Ok(Partner::Nobody);
        };
        let passes = |count: usize| -> Result<Option<bool>> {
            let last = count.checked_sub(1).map(|index| &landed[index]);
            let mut commit = last.map_or(&start, |last| &last.commit).clone();
            for head in &heads {
                let Merge::Clean(tree) = repository.merge(&commit, head)? else { return Ok(None) };
                commit = repository.scratch_commit(&tree, &[&commit, head], "Merge")?;
            }
            let setting = last.map_or("alone".to_owned(), |last| format!("after {}", last.name));
            let label = format!("{} {setting}", work.task.name);
            let subject = Subject { label, ..Subject::of(&commit, std::slice::from_ref(&self.planned)) };
            match checker.run(&self.policy, &self.failure.required, &subject) {
                Err(error) if error.code == NO_WORKER => Ok(None),
                run => Ok(Some(run?.passed)),
            }
        };
        match passes(0)? {
            Some(true) => {}
            Some(false) if repository.is_ancestor(&start, heads[0])? => return Ok(Partner::Nobody),
            _ => return Ok(Partner::Untraced),
        }
        let mut search = Search::new(landed.len());
        search.record(landed.len(), false);
        while let counts @ [_, ..] = &search.next(checker.width()?)[..] {
            for (count, passed) in in_parallel(counts, counts.len(), |&count| Ok((count, passes(count)?)))? {
                let Some(passed) = passed else { return Ok(Partner::Untraced) };
                search.record(count, passed);
            }
        }
        Ok(Partner::Found(landed.swap_remove(search.good())))
    }

    pub(super) fn finding(&self, repository: &Repository, partner: Partner) -> Result<accede_core::Finding> {
        let describe = |setting: &str| self.failure.finding(Code::CheckFailed, setting);
        let Work { task, units } = &self.planned.work;
        let change = match units.iter().flat_map(Unit::head).count() {
            0 | 1 => "this change".to_owned(),
            _ => format!("the joint change of task {}", task.name),
        };
        Ok(match partner {
            Partner::Nobody => describe(&format!("on {change} alone")),
            Partner::Untraced => describe(&format!("with {change} on the trunk")),
            Partner::Found(culprit) => {
                let mut finding = describe(&format!("together with {}, and passes without it", culprit.name));
                finding.change = culprit.change(repository, &[], &finding)?;
                finding.with([culprit.name])
            }
        })
    }
}

impl Pass<'_> {
    pub(super) fn explain(&self, loser: &Loser) -> Result<Vec<Judgement>> {
        let work = &loser.planned.work;
        let finding = match loser.failure.required.task.as_ref().filter(|task| **task != work.task.name) {
            Some(task) => {
                let units = self
                    .engine
                    .read(|state| state.get::<Task>(task))?
                    .map_or(vec![task.clone()], |task| task.units);
                loser
                    .failure
                    .finding(Code::CheckFailed, &format!("with this change, and is a condition of {task}"))
                    .with(units)
            }
            None => loser.finding(self.repository, loser.partner(self.repository, &self.checker)?)?,
        };
        let with_code: Vec<String> =
            work.units.iter().filter(|unit| unit.head().is_some()).map(|unit| unit.name.clone()).collect();
        let judge = |unit: &Unit| {
            let finding = match unit.head() {
                Some(_) => {
                    let finding =
                        finding.clone().hint(repair(unit, &format!("make `{}` pass", loser.failure.run.run)));
                    let unchanged = format!("if the fault is another unit's: accede submit {}", unit.name);
                    if with_code.len() > 1 { finding.hint(unchanged) } else { finding }
                }
                None if with_code.is_empty() => {
                    finding.clone().hint("submit again once it passes on the trunk")
                }
                None => waits_for(&work.task.name, &with_code),
            };
            Judgement::of(unit, vec![finding])
        };
        Ok(work.units.iter().map(judge).collect())
    }
}
