//! Would these refs land together? The queue's own steps, with nothing recorded and nothing moved.

use accede_core::records::{Proposal, Task, Unit};
use accede_core::state::Records;
use accede_core::{Actor, Code, Error, Finding, Manifest, Oid, Result};
use accede_git::Repository;

use super::partner::Loser;
use crate::Engine;
use crate::checks::{self, Checker, Failure, Subject};
use crate::jobs::NO_WORKER;
use crate::plan::{Planned, Planner, Work};

impl Engine {
    /// `onto` defaults to the trunk, and gives the policy. With `run` false, no check is run.
    pub fn trial(
        &self,
        actor: &Actor,
        refs: &[String],
        onto: Option<&str>,
        run: bool,
    ) -> Result<Vec<Finding>> {
        let repository = self.project.repository()?;
        let (policy, onto) = match onto.map(|onto| self.revision(repository, onto)).transpose()? {
            Some(onto) => {
                (self.policy_at(repository, &onto)?.map_or_else(|| self.folder_policy(), Ok)?, onto)
            }
            None => {
                self.rules().and_then(|rules| Ok((rules.policy.clone(), rules.trunk(self)?.1.clone())))?
            }
        };
        let mut planner = Planner::new(self, repository, &policy);
        planner.may_run = run;
        let (mut batch, mut findings) = (Vec::<Planned>::new(), Vec::new());
        for (index, name) in refs.iter().enumerate() {
            let work = work_of(actor, name, self.revision(repository, name)?);
            let mut planned = planner.stage(work, batch.last().map_or(&onto, |last| &last.after))?;
            let member = &mut planned.candidate.members[0];
            let merges = member.code.is_some();
            findings.extend(member.findings.drain(..).map(|finding| for_ref(name, finding)));
            for path in member.code.iter().flat_map(|code| &code.protected) {
                let message = format!("{name} changes {path}, so it would wait for an owner");
                findings.push(Finding::warn(Code::PolicyChange, path, message).at(path, None));
            }
            if merges && (run || index + 1 < refs.len()) {
                planner.seal_for_trial(&mut planned)?;
                batch.push(planned);
            }
        }
        if !run || findings.iter().any(Finding::blocks) {
            return Ok(findings);
        }
        let checker = Checker::new(self, repository, None);
        let required = checks::required(&policy, &batch);
        if let Some(Finding { message, hints, .. }) = self.missing_worker()?.filter(|_| !required.is_empty())
        {
            let error = Error { hints, ..Error::refused(NO_WORKER, message) };
            return Err(error.hint("or ask without running the checks: --no-run"));
        }
        let last = batch.last().map_or(&onto, |last| &last.after);
        let Err(mut failure) = checker.run_all(&policy, &required, &Subject::of(last, &batch))? else {
            return Ok(findings);
        };
        for (index, planned) in batch.iter().enumerate().rev() {
            let run = checker.run_now(
                &policy,
                &failure.required,
                &Subject::of(&planned.before, &batch[..index]),
            )?;
            if run.passed {
                let loser = Loser { planned: planned.clone(), failure: *failure, policy };
                let finding = loser.finding(repository, loser.partner(repository, &checker)?)?;
                findings.push(for_ref(&planned.work.task.name, finding));
                return Ok(findings);
            }
            *failure = Failure { run, ..*failure };
        }
        findings.push(failure.finding(Code::TrunkRed, "on the trunk itself"));
        Ok(findings)
    }

    /// A git revision, or the name of a unit.
    fn revision(&self, repository: &Repository, name: &str) -> Result<Oid> {
        if let Some(commit) = repository.resolve(name)? {
            return Ok(commit);
        }
        let unknown = || Error::input("unknown-ref", format!("{name:?} is no commit, branch or unit here"));
        let unit = self.read(|state| state.get::<Unit>(name))?.ok_or_else(unknown)?;
        let branch = unit.branch.as_ref().map(|branch| repository.resolve(&format!("refs/heads/{branch}")));
        if let Some(commit) = branch.transpose()?.flatten() {
            return Ok(commit);
        }
        // Its workspace is on another machine.
        let head = unit.head().ok_or_else(unknown)?;
        self.obtain(std::slice::from_ref(head))?;
        repository.resolve(head)?.ok_or_else(unknown)
    }
}

fn work_of(actor: &Actor, name: &str, head: Oid) -> Work {
    let proposal = Proposal { number: 0, by: actor.clone(), head: Some(head), manifest: Manifest::default() };
    let task = Task { name: name.to_owned(), units: vec![name.to_owned()], accept: Vec::new() };
    Work { task, units: vec![Unit { proposal: Some(proposal), ..Unit::new(name, actor) }] }
}

/// A ref is no unit, so the message names it, and the steps for a unit do not apply.
fn for_ref(name: &str, mut finding: Finding) -> Finding {
    finding.message = format!("{name}: {}", finding.message);
    finding.hints.retain(|hint| !hint.contains("accede submit"));
    finding
}
