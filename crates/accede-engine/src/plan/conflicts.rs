//! Asking whether a clean merge is wrong, before any check runs.

use accede_conflicts::Merged;
use accede_core::records::{Landing, Observation, Unit};
use accede_core::state::Records;
use accede_core::{Code, Finding, Oid, Result};
use accede_git::Repository;

use super::{Planned, Planner, blame, culprits, repair};
use crate::Engine;

const MOST_READS_SHOWN: usize = 20;

impl Planner<'_> {
    pub(super) fn find_conflicts(&self, planned: &mut Planned) -> Result<()> {
        for (unit, member) in planned.work.units.iter().zip(&mut planned.candidate.members) {
            let (Some(head), Some(code)) = (unit.head(), &member.code) else { continue };
            let Some(base) = fork_point(self.repository, unit, head, &code.before)? else { continue };
            let mut findings = self.between(unit, head, &base, code, &code.commit)?;
            // A later unit of the task may mend what this one leaves.
            if !findings.is_empty() && code.commit != planned.tree {
                let lasting = self.between(unit, head, &base, code, &planned.tree)?;
                findings.retain(|finding| lasting.iter().any(|other| other.subject == finding.subject));
            }
            findings.extend(self.advise(unit, head, &base, &code.before, &findings)?);
            member.findings.extend(findings.into_iter().map(|finding| with_steps(unit, finding, true)));
            member.findings.extend(self.engine.changed_reads(unit, &base, &code.before)?);
        }
        let (task, members) = (&planned.work.task.name, &mut planned.candidate.members);
        for finding in self.detector.left_behind(task, &planned.before, &planned.tree)? {
            let is_told = |other: &Finding| {
                other.code == finding.code && other.subject == finding.subject && other.blocks()
            };
            if members.iter().any(|member| member.findings.iter().any(is_told)) {
                continue;
            }
            // It goes to the unit that wrote the stale file or, failing that, to the one that changed the value.
            let wrote = finding.locations.iter().find_map(|place| {
                members
                    .iter()
                    .rposition(|member| member.code.iter().any(|code| code.paths.contains(&place.path)))
            });
            if let Some(index) = wrote {
                members[index].findings.push(with_steps(&planned.work.units[index], finding, false));
            }
        }
        Ok(())
    }

    fn between(
        &self,
        unit: &Unit,
        head: &Oid,
        base: &Oid,
        code: &Landing,
        merged: &Oid,
    ) -> Result<Vec<Finding>> {
        let started = started_before(self.repository, unit, base)?;
        let merge = Merged {
            name: &unit.name,
            base,
            started: started.map(|id| &**id),
            trunk: &code.before,
            change: head,
            merged,
        };
        self.detector.between(merge, |path, subject| {
            behind(self.repository, started.unwrap_or(base), &code.before, path, subject)
        })
    }
}

/// Where a head leaves the trunk.
pub(crate) fn fork_point(
    repository: &Repository,
    unit: &Unit,
    head: &Oid,
    trunk: &Oid,
) -> Result<Option<Oid>> {
    match &unit.base {
        // The usual case needs no process.
        Some(base) if base == head || repository.commit(head)?.parents == [base.clone()] => {
            Ok(Some(base.clone()))
        }
        _ => repository.merge_base(head, trunk),
    }
}

/// Where the unit began, if it has taken in a later trunk since.
fn started_before<'a>(repository: &Repository, unit: &'a Unit, base: &Oid) -> Result<Option<&'a Oid>> {
    let Some(started) = unit.base.as_ref().filter(|started| *started != base) else { return Ok(None) };
    Ok((repository.resolve(started)?.is_some() && repository.is_ancestor(started, base)?).then_some(started))
}

/// The unit that changed `subject` in a file: of several that changed the file, the latest to touch it.
pub(crate) fn behind(
    repository: &Repository,
    since: &Oid,
    trunk: &Oid,
    path: &str,
    subject: &str,
) -> Result<String> {
    let found = culprits(repository, since, trunk, &[path])?;
    let name = subject.rsplit('.').next().unwrap_or(subject);
    for culprit in found.iter().filter(|_| found.len() > 1) {
        let patch = repository.patch(&format!("{}^", culprit.commit), &culprit.commit, &[path])?;
        if patch.lines().any(|line| line.starts_with(['+', '-']) && line.contains(name)) {
            return Ok(culprit.name.clone());
        }
    }
    Ok(found.into_iter().next().map_or_else(|| trunk.short().to_owned(), |culprit| culprit.name))
}

/// Wraps the repair that a finding names in the commands that a unit needs.
fn with_steps(unit: &Unit, mut finding: Finding, needs_trunk: bool) -> Finding {
    let is_ref = unit.proposal.as_ref().is_none_or(|proposal| proposal.number == 0);
    if is_ref || !finding.blocks() {
        return finding;
    }
    let (name, work) = (&unit.name, finding.hints.pop().unwrap_or_else(|| "repair it".to_owned()));
    let step = if needs_trunk {
        repair(unit, &work)
    } else {
        format!("{work}, commit, then: accede submit {name} --wait")
    };
    let subject = shlex::try_quote(&finding.subject).unwrap_or_default().into_owned();
    finding.hint(step).hint(format!(
        "if it is harmless, a reviewer or an owner runs: accede waive {name} {subject} --reason TEXT"
    ))
}

impl Engine {
    /// A warning about the files that the unit was seen to read, and that the trunk has changed since.
    pub(crate) fn changed_reads(&self, unit: &Unit, base: &Oid, trunk: &Oid) -> Result<Option<Finding>> {
        if base == trunk || unit.started == 0 {
            return Ok(None);
        }
        let Some(seen) = self.read(|state| state.get::<Observation>(&unit.name))? else { return Ok(None) };
        let repository = self.project.repository()?;
        let mut changes = repository.diff(base, trunk)?;
        changes.retain(|change| seen.accesses.reads.contains(&change.path));
        let Some(first) = changes.first() else { return Ok(None) };
        let finding = Finding::warn(Code::StaleRead, &first.path, "");
        let finding = changes
            .iter()
            .take(MOST_READS_SHOWN)
            .fold(finding, |finding, change| finding.at(&change.path, None));
        let mut finding = blame(repository, base, trunk, finding)?;
        finding.message = format!(
            "it was seen to read {}, which {} has since changed",
            first.path,
            finding.with.join(" and ")
        );
        Ok(Some(finding.hint("see whether that changes what this unit should do")))
    }
}
