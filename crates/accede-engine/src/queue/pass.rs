//! One pass over the queue: every task that was waiting when it began lands, is returned or is held.

use std::collections::HashSet;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use accede_core::records::UnitState;
use accede_core::validate::Judgement;
use accede_core::{Actor, Code, Error, Finding, Result};
use accede_git::Repository;

use super::in_parallel;
use super::partner::Loser;
use crate::checks::Checker;
use crate::commit::{self, Batch, Published};
use crate::jobs::NO_WORKER;
use crate::plan::{Planned, Work};
use crate::{Engine, Progress, Rules};

/// After so many rounds in a row that were checked and then came to nothing, the rest is held.
const MOST_WASTED_ROUNDS: u32 = 8;
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub struct Pass<'a> {
    pub engine: &'a Engine,
    pub actor: &'a Actor,
    pub repository: &'a Repository,
    pub checker: Checker<'a>,
    /// One unit of each task that is still undecided, oldest first.
    pub waiting: Vec<String>,
    /// Tasks that have gone to the back once, to follow what they depend on.
    pub postponed: HashSet<String>,
    /// The trunk itself fails, and one task may mend it; or workers cannot run a batch, and one task may be why.
    pub tries_alone: bool,
    pub losers: Vec<Loser>,
    wasted_rounds: u32,
    landed: bool,
}

impl<'a> Pass<'a> {
    /// Needs the queue's lease. Says whether anything landed.
    pub fn run(engine: &'a Engine, actor: &'a Actor) -> Result<bool> {
        let recovered = engine.recover(actor)? == Some(Published::Settled);
        let Some(first) = Self::decide(engine, actor, &|_| true)? else { return Ok(recovered) };
        // Looking for partners costs check runs, so it comes after the good work has landed.
        let later = if first.losers.is_empty() { Vec::new() } else { first.return_losers_meanwhile()? };
        later.iter().try_for_each(Self::return_losers)?;
        Ok(recovered || first.landed || later.iter().any(|pass| pass.landed))
    }

    fn return_losers(&self) -> Result<()> {
        let tell = |loser: &Loser| self.engine.record(self.actor, self.explain(loser)?);
        in_parallel(&self.losers, self.checker.width()?, tell).map(drop)
    }

    /// Returns the losers, and until that is done decides what arrives, which would otherwise wait for it.
    fn return_losers_meanwhile(&self) -> Result<Vec<Self>> {
        std::thread::scope(|scope| {
            let (working, ended) = channel::<()>();
            let returning = scope.spawn(move || (self.return_losers(), working).0);
            let mut later: Vec<Self> = Vec::new();
            while ended.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                let is_new = |work: &Work| {
                    let mut losers = [self].into_iter().chain(&later).flat_map(|pass| &pass.losers);
                    work.units.iter().any(|unit| unit.state == UnitState::Queued)
                        && losers.all(|loser| loser.planned.work.task.name != work.task.name)
                };
                let pass = Self::decide(self.engine, self.actor, &is_new)?;
                later.extend(pass);
            }
            returning.join().expect("returning does not panic").map(|()| later)
        })
    }

    /// Lands, holds or returns the chosen tasks that wait now, but for those that fail a check: they become `losers`.
    fn decide(
        engine: &'a Engine,
        actor: &'a Actor,
        is_chosen: &dyn Fn(&Work) -> bool,
    ) -> Result<Option<Self>> {
        let policy = engine.rules()?.policy;
        let work =
            engine.waiting_work()?.into_iter().filter(|work| work.needs_queue(&policy) && is_chosen(work));
        let waiting: Vec<String> = work.map(|work| work.units[0].name.clone()).collect();
        if waiting.is_empty() {
            return Ok(None);
        }
        // The checks should see what has reached a protected branch meanwhile.
        engine.tend_pull_request(actor)?;
        let repository = engine.project.repository()?;
        let mut pass = Self {
            engine,
            actor,
            repository,
            checker: Checker::new(engine, repository, Some(actor)),
            waiting,
            postponed: HashSet::new(),
            tries_alone: false,
            losers: Vec::new(),
            wasted_rounds: 0,
            landed: false,
        };
        while !pass.waiting.is_empty() {
            engine.recover(actor)?;
            let rules = engine.fetch_rules()?;
            let batch = pass.plan(&rules)?;
            if batch.is_empty() {
                continue;
            }
            match pass.check_and_land(&rules, &batch) {
                Err(error) if error.code == NO_WORKER => pass.put_off(&batch, &error)?,
                outcome => outcome?,
            }
        }
        Ok(Some(pass))
    }

    /// Takes a task off this pass.
    pub fn dismiss(&mut self, work: &Work) {
        self.waiting.retain(|name| !work.task.units.contains(name));
    }

    pub fn judge(&mut self, work: &Work, judgements: Vec<Judgement>) -> Result<()> {
        self.dismiss(work);
        self.engine.record(self.actor, judgements)
    }

    /// Workers could not check this batch, which blames nobody.
    fn put_off(&mut self, batch: &[Planned], error: &Error) -> Result<()> {
        self.tries_alone = true;
        if batch.len() > 1 {
            return Ok(());
        }
        let (message, output) = error.message.split_once(":\n").unwrap_or((&error.message, ""));
        let finding = Finding::block(Code::NoWorker, &batch[0].work.task.name, message);
        let finding = finding.hint("mend the workers, then: accede land");
        self.hold_all(batch, &Finding { output: Some(output.to_owned()), ..finding })
    }

    pub fn hold_all(&mut self, batch: &[Planned], finding: &Finding) -> Result<()> {
        batch.iter().try_for_each(|planned| {
            self.judge(&planned.work, planned.work.judge(std::slice::from_ref(finding)))
        })
    }

    /// Steps 3 to 5 for a batch that passed `checks`. Says whether it landed.
    pub fn land(&mut self, rules: &Rules, batch: &[Planned], checks: Vec<String>) -> Result<bool> {
        let (engine, (trunk, old)) = (self.engine, rules.trunk(self.engine)?);
        let Some(last) = batch.last() else { return Ok(true) };
        let busy = trunk.busy(&self.repository.diff(old, &last.after)?)?;
        if !busy.is_empty() {
            for planned in batch {
                let mine = |finding: &&Finding| {
                    finding.locations.is_empty() || planned.paths().any(|path| *path == finding.subject)
                };
                let findings: Vec<Finding> = busy.iter().filter(mine).take(5).cloned().collect();
                if !findings.is_empty() {
                    self.judge(&planned.work, planned.work.judge(&findings))?;
                }
            }
            return Ok(false);
        }
        let mut candidates = Vec::new();
        for planned in batch {
            let mut candidate = planned.candidate.clone();
            for (unit, member) in planned.work.units.iter().zip(&mut candidate.members) {
                member.findings.extend(engine.stale_outside_reads(
                    &rules.policy,
                    unit,
                    Some(&planned.before),
                )?);
            }
            candidates.push(candidate);
        }
        let (new, tree) = (last.after.clone(), last.tree.clone());
        // Whoever finds the intent open must be able to repeat the swap.
        engine.share(std::slice::from_ref(&new))?;
        let checked = Batch { trunk: trunk.name.clone(), old: old.clone(), new, tree, checks, candidates };
        // A policy that lives in the folder can change with no move of the trunk.
        let intent = match engine.rules()?.policy.digest == rules.policy.digest {
            true => engine
                .ledger
                .write(self.actor, |transaction| commit::decide(transaction, &rules.policy, checked))?,
            false => None,
        };
        match intent.map(|intent| commit::publish(&engine.ledger, self.actor, trunk, &intent)).transpose()? {
            Some(Published::Settled) => {
                batch.iter().for_each(|planned| self.dismiss(&planned.work));
                (self.landed, self.tries_alone, self.wasted_rounds) = (true, false, 0);
                return Ok(true);
            }
            Some(Published::Refused(reason)) => {
                let finding =
                    Finding::block(Code::TrunkBusy, &trunk.name, format!("{} refused to move", trunk.name));
                self.hold_all(
                    batch,
                    &Finding { output: Some(reason), ..finding.hint("clear the cause, then: accede land") },
                )?;
            }
            _ if self.wasted_rounds == MOST_WASTED_ROUNDS => {
                let message =
                    format!("{} or the ledger changes faster than the checks can finish", trunk.name);
                self.hold_all(
                    batch,
                    &Finding::block(Code::TrunkBusy, &trunk.name, message).hint("later: accede land"),
                )?;
            }
            _ => {
                self.wasted_rounds += 1;
                engine.report(Progress::Note("something changed while the checks ran, so planning again"));
            }
        }
        Ok(false)
    }
}
