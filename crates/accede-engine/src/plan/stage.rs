//! Merging one task onto the planned trunk, and asking the trees about it.

use accede_conflicts::Detector;
use accede_core::policy::POLICY_FILE;
use accede_core::records::{Landing, Unit};
use accede_core::validate::{Member, gate};
use accede_core::{Change, Code, Error, Finding, Oid, Policy, Proposed, Result};
use accede_git::{Merge, Repository};

use super::{Planned, Work, blame};
use crate::Engine;

pub struct Planner<'a> {
    pub engine: &'a Engine,
    pub repository: &'a Repository,
    pub policy: &'a Policy,
    pub(super) detector: Detector<'a>,
    /// Whether the policy's commands may be run.
    pub may_run: bool,
}

impl<'a> Planner<'a> {
    pub fn new(engine: &'a Engine, repository: &'a Repository, policy: &'a Policy) -> Self {
        Self { engine, repository, policy, detector: Detector::new(repository), may_run: true }
    }

    /// Moves no ref. What stands against the task is in its members' findings.
    pub fn stage(&self, work: Work, onto: &Oid) -> Result<Planned> {
        let tree = self.repository.commit(onto)?.tree;
        let candidate = work.candidate();
        let mut planned =
            Planned { work, candidate, before: onto.clone(), after: onto.clone(), tree, policy: None };
        let merged = self.merge_units(&mut planned)?;
        for (unit, member) in planned.work.units.iter().zip(&mut planned.candidate.members) {
            member.findings.extend(self.engine.stale_reads(self.policy, unit, Some(onto))?);
        }
        if merged {
            self.read_new_policy(&mut planned)?;
            self.check_invariants(&mut planned)?;
            self.find_conflicts(&mut planned)?;
        }
        Ok(planned)
    }

    /// Says whether all of them merged.
    fn merge_units(&self, planned: &mut Planned) -> Result<bool> {
        let commands = planned.work.commands(self.policy);
        let mut previous: Option<(&Unit, &Oid)> = None;
        for (unit, member) in planned.work.units.iter().zip(&mut planned.candidate.members) {
            let Some(head) = unit.head() else { continue };
            if let Some((unit, head)) = previous.replace((unit, head)) {
                let message = format!("Merge\n\n{}: {}\n", blame::UNIT_TRAILER, unit.name);
                planned.after =
                    self.repository.scratch_commit(&planned.tree, &[&planned.after, head], &message)?;
            }
            let tree = match self.merge(unit, head, &planned.after)? {
                Ok(tree) => tree,
                Err(finding) => {
                    member.findings.push(*finding);
                    return Ok(false);
                }
            };
            let changes = self.repository.diff(&planned.tree, &tree)?;
            let read =
                |blob: &Oid| Ok(self.repository.object(blob)?.map(|object| object.data).unwrap_or_default());
            let protected = gate::protected(self.policy, &commands, &changes, &read)?;
            member.findings.extend(undeclared(unit, &changes));
            let paths = changes.into_iter().map(|change| change.path).collect();
            member.code =
                Some(Landing { before: planned.after.clone(), commit: tree.clone(), paths, protected });
            planned.tree = tree;
        }
        Ok(true)
    }

    fn merge(&self, unit: &Unit, head: &Oid, onto: &Oid) -> Result<Result<Oid, Box<Finding>>> {
        let paths = match self.repository.merge(onto, head) {
            Ok(Merge::Clean(tree)) => return Ok(Ok(tree)),
            Ok(Merge::Conflicts(paths)) => paths,
            // One bad head must not stop the queue.
            Err(error) if error.code == "unrelated-history" || self.repository.resolve(head)?.is_none() => {
                let finding = Finding::block(Code::MergeConflict, &unit.name, error.message);
                return Ok(Err(Box::new(Finding { hints: error.hints, ..finding })));
            }
            Err(error) => return Err(error),
        };
        let first = paths.first().map_or("its files", String::as_str);
        let finding = Finding::block(Code::MergeConflict, first, "");
        let finding = paths.iter().take(20).fold(finding, |finding, path| finding.at(path, None));
        let mut finding = blame(self.repository, head, onto, finding)?;
        let more = if paths.len() > 1 { format!(" and {} more", paths.len() - 1) } else { String::new() };
        let other = if finding.with.is_empty() { "the trunk".to_owned() } else { finding.with.join(" and ") };
        finding.message = format!("git cannot merge {first}{more} with the change from {other}");
        let step = match unit.task.is_some() && finding.with.iter().any(|other| self.is_sibling(unit, other))
        {
            true => "git merge that unit's branch, resolve the conflict, commit, then: accede submit --wait"
                .to_owned(),
            false => repair(unit, "resolve the conflict"),
        };
        Ok(Err(Box::new(finding.hint(step))))
    }

    fn is_sibling(&self, unit: &Unit, other: &str) -> bool {
        self.engine.read(|state| Unit::find(state, other)).is_ok_and(|other| other.task == unit.task)
    }

    fn read_new_policy(&self, planned: &mut Planned) -> Result<()> {
        let changes_policy = |member: &&mut Member| {
            member.code.as_ref().is_some_and(|code| code.paths.iter().any(|path| path == POLICY_FILE))
        };
        let Some(member) = planned.candidate.members.iter_mut().find(changes_policy) else { return Ok(()) };
        match self.engine.policy_at(self.repository, &planned.tree) {
            Ok(policy) => planned.policy = Some(policy.unwrap_or_default()),
            Err(Error { code, message, hints, .. }) if code == "bad-policy" => {
                let finding = Finding { hints, ..Finding::block(Code::CheckFailed, POLICY_FILE, message) };
                member
                    .findings
                    .push(finding.at(POLICY_FILE, None).hint("mend it, commit, then: accede submit --wait"));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// The next step for a unit that must be repaired on top of the trunk.
pub fn repair(unit: &Unit, work: &str) -> String {
    format!("accede update {0}, {work}, commit, then: accede submit {0} --wait", unit.name)
}

/// A manifest that lists files at all should list each one that the unit changes.
fn undeclared(unit: &Unit, changes: &[Change]) -> Option<Finding> {
    let proposed = &unit.proposal.as_ref()?.manifest.proposed_effects;
    let declared = proposed.iter().filter_map(|proposed| match proposed {
        Proposed::Modify(pattern) => Some(pattern),
        _ => None,
    });
    declared.clone().next()?;
    let mut omitted =
        changes.iter().filter(|change| !declared.clone().any(|pattern| pattern.matches(&change.path)));
    let first = &omitted.next()?.path;
    let finding =
        Finding::warn(Code::UndeclaredEffect, first, format!("it changes {first}, which its manifest omits"));
    Some(omitted.take(19).fold(finding.at(first, None), |finding, change| finding.at(&change.path, None)))
}
