//! Doing the coordinator's work with no daemon: for everyone, or until one unit has its answer.

use std::collections::HashSet;
use std::time::Duration;

use accede_core::records::{Unit, UnitState};
use accede_core::{Actor, Code, Finding, Result};

use super::QUEUE_LEASE;
use super::pass::Pass;
use crate::plan::Work;
use crate::{Engine, Progress};

const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// Waits a little longer each time.
#[derive(Default)]
pub(crate) struct Pause(Duration);

impl Pause {
    pub fn wait(&mut self) {
        self.0 = (self.0 + self.0 / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        std::thread::sleep(self.0);
    }
}

/// Whether a landing can have freed a held unit. One that a reviewer has just failed on stays as it is.
fn may_have_waited(unit: &Unit) -> bool {
    let is_unanswered = |finding: &Finding| finding.code == Code::ReviewNeeded && finding.output.is_some();
    unit.state == UnitState::Held && !unit.findings.iter().any(is_unanswered)
}

impl Engine {
    /// Recovers, decides all that waits, and sends the effects. Returns the units that it looked at.
    pub fn land(&self, actor: &Actor) -> Result<Vec<String>> {
        let names = self.drain(actor, &|| self.send_effects(actor, None, Duration::ZERO))?;
        self.send_effects(actor, None, crate::outbox::PATIENCE)?;
        Ok(names)
    }

    /// Decides the waiting tasks that need no queue.
    pub fn decide_ledger_only(&self, actor: &Actor) -> Result<()> {
        let policy = self.rules()?.policy;
        let waiting = self.waiting_work()?;
        waiting
            .iter()
            .filter(|work| !work.needs_queue(&policy))
            .try_for_each(|work| self.take_direct(actor, work))
    }

    /// Recovers and decides all that waits, calling `send` whenever effects may have been released.
    pub fn drain(&self, actor: &Actor, send: &dyn Fn() -> Result<()>) -> Result<Vec<String>> {
        let mut names: Vec<String> = Vec::new();
        let mut reviewed = HashSet::new();
        self.tend_pull_request(actor)?;
        loop {
            let waiting = self.waiting_work()?;
            let proposed =
                waiting.iter().flat_map(|work| &work.units).filter(|unit| unit.state.is_proposed());
            let new: Vec<_> =
                proposed.map(|unit| unit.name.clone()).filter(|name| !names.contains(name)).collect();
            names.extend(new);
            let policy = self.rules()?.policy;
            let (queued, direct): (Vec<&Work>, Vec<&Work>) =
                waiting.iter().partition(|work| work.needs_queue(&policy));
            for work in direct {
                self.take_direct(actor, work)?;
            }
            let mut pause = Pause::default();
            let landed = !queued.is_empty()
                && loop {
                    match self.try_pass(actor)? {
                        Some(landed) => break landed,
                        None => pause.wait(),
                    }
                };
            if landed {
                self.tend_pull_request(actor)?;
            }
            let units = self.waiting_units()?;
            // Reviewers are slow, and what has landed must not wait for them.
            send()?;
            // A verdict queues its unit again. Without one, another pass would only hide why it is held.
            let units = match self.run_reviewers(actor, &units, &mut reviewed)? {
                true => self.waiting_units()?,
                false => units,
            };
            let any = |state| units.iter().any(|unit| unit.state == state);
            if !(any(UnitState::Queued) || (landed && units.iter().any(may_have_waited))) {
                break;
            }
        }
        Ok(names)
    }

    /// Does the queue's work, or waits for whoever is doing it, until the unit is held,
    /// returned, or committed with its effects sent.
    pub fn wait_for(&self, actor: &Actor, name: &str) -> Result<()> {
        let (mut pause, mut reviewed, mut told) = (Pause::default(), HashSet::new(), false);
        // What held it last time may have passed, so a held unit is judged once more.
        let mut is_stale = self.read(|state| Unit::find(state, name))?.state == UnitState::Held;
        loop {
            let work = self.read(|state| Work::of(state, &Unit::find(state, name)?))?;
            let any = |state| work.units.iter().any(|unit| unit.state == state);
            if any(UnitState::Queued) || (is_stale && any(UnitState::Held)) {
                if !work.needs_queue(&self.rules()?.policy) {
                    self.take_direct(actor, &work)?;
                } else if let Some(landed) = self.try_pass(actor)? {
                    self.follow_up(actor, landed)?;
                } else {
                    if !std::mem::replace(&mut told, true) {
                        self.report(Progress::Step("waiting for the accede that is working on the queue"));
                    }
                    pause.wait();
                    continue;
                }
                is_stale = false;
            } else if any(UnitState::Committed) {
                return self.send_effects(actor, Some(&work), crate::outbox::PATIENCE);
            } else if !self.run_reviewers(actor, &work.units, &mut reviewed)? {
                return Ok(());
            }
        }
    }

    /// After a pass that landed something: the units that only waited for it, and its effects.
    fn follow_up(&self, actor: &Actor, mut landed: bool) -> Result<()> {
        let sends = landed;
        let is_unblocked = |unit: &Unit| unit.findings.iter().any(|finding| finding.code == Code::TrunkRed);
        while landed && self.waiting_units()?.iter().any(is_unblocked) {
            landed = self.try_pass(actor)? == Some(true);
        }
        if !sends {
            return Ok(());
        }
        self.tend_pull_request(actor)?;
        self.send_effects(actor, None, Duration::ZERO)
    }

    fn waiting_units(&self) -> Result<Vec<Unit>> {
        Ok(self.waiting_work()?.into_iter().flat_map(|work| work.units).collect())
    }

    fn take_direct(&self, actor: &Actor, work: &Work) -> Result<()> {
        if self.hold_if_incomplete(actor, work)? { Ok(()) } else { self.decide_directly(actor, work) }
    }

    /// One pass, unless another process is making one. Says whether anything landed.
    fn try_pass(&self, actor: &Actor) -> Result<Option<bool>> {
        self.ledger.try_lease(QUEUE_LEASE)?.map(|_lease| Pass::run(self, actor)).transpose()
    }
}
